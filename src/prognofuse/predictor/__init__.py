"""A fitted model as plain arrays: evaluate, save, load."""

from prognofuse.predictor.model import Model, load_model

__all__ = ["Model", "load_model"]
