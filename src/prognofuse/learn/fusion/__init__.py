"""Fusion of classifiers and of views, with weights from held-out scores."""

from prognofuse.learn.fusion.hierarchy import HierarchicalFusion, fuse_views
from prognofuse.learn.fusion.weighted import WeightedFusion, fuse
from prognofuse.learn.fusion.weighting import Rule, additive_weights, topsis_weights, weigh

__all__ = [
    "HierarchicalFusion",
    "Rule",
    "WeightedFusion",
    "additive_weights",
    "fuse",
    "fuse_views",
    "topsis_weights",
    "weigh",
]
