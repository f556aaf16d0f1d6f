"""A compiled forest, for classes or hazards. Smaller classifiers can be cut from a larger."""

from prognofuse.learn.forest.classifier import Forest
from prognofuse.learn.forest.survival import SurvivalForest

__all__ = ["Forest", "SurvivalForest"]
