"""Feature selectors. Each takes finite numbers and class labels, and keeps at least one column."""

from prognofuse.learn.selection.base import Selector
from prognofuse.learn.selection.elimination import RecursiveElimination
from prognofuse.learn.selection.fcbf import FCBF
from prognofuse.learn.selection.lasso import LassoSelector
from prognofuse.learn.selection.pearson import PearsonFilter
from prognofuse.learn.selection.relieff import ReliefF
from prognofuse.learn.selection.trace_ratio import TraceRatio

__all__ = [
    "FCBF",
    "LassoSelector",
    "PearsonFilter",
    "RecursiveElimination",
    "ReliefF",
    "Selector",
    "TraceRatio",
]
