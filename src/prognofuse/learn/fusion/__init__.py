"""Fusion of classifiers and of views, with weights from held-out scores."""

from prognofuse.learn.fusion.hierarchy import HierarchicalFusion, fuse_views
from prognofuse.learn.fusion.weighted import WeightedFusion, fuse
from prognofuse.learn.fusion.weighting import Rule, weigh

__all__ = ["HierarchicalFusion", "Rule", "WeightedFusion", "fuse", "fuse_views", "weigh"]
