"""The content of results.json, and everything that computes it."""

from prognofuse.results.censoring import row_weights
from prognofuse.results.explanation.importance import fold_importance
from prognofuse.results.model_card import model_info
from prognofuse.results.performance.strata import subgroup_keys
from prognofuse.results.summary import summarise

__all__ = [
    "fold_importance",
    "model_info",
    "row_weights",
    "subgroup_keys",
    "summarise",
]
