"""A compiled forest whose smaller relatives can be cut from it instead of grown."""

from prognofuse.learn.forest.classifier import Forest

__all__ = ["Forest"]
