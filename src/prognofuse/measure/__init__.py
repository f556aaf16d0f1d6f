"""Pure statistics on arrays, with optional row weights."""

from prognofuse.measure.risks.discrimination import auc
from prognofuse.measure.statistic import class_shares

__all__ = ["auc", "class_shares"]
