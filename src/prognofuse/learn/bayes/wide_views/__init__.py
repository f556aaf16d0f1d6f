"""What `auto` adds in a small cohort with wide views: models of many weak, correlated columns."""

from prognofuse.learn.bayes.wide_views.flattened_ridge import fit_flattened_ridge
from prognofuse.learn.bayes.wide_views.shares import Shares

__all__ = ["Shares", "fit_flattened_ridge"]
