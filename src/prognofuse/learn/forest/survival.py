"""The forest as a model of one cause's hazard."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.learn.core.data import Floats
from prognofuse.learn.forest.settings import ForestSettings
from prognofuse.learn.forest.trees import Hazards
from prognofuse.learn.survival.periods import Periods, choose_cuts
from prognofuse.measure.survival import EVENT
from prognofuse.predictor.nodes import Linear, Link, Node, chain

TREND = 0.5
PRIOR = 0.05
BORROW = 0.25


@dataclass(eq=False, repr=False)
class SurvivalForest(ForestSettings):
    _: KW_ONLY
    status: int = EVENT
    cuts: ArrayLike | None = None
    min_events_leaf: float = 1.0

    def fit(self, X: ArrayLike, y: NDArray, groups: ArrayLike | None = None) -> Self:
        """Grow the trees. Given `groups`, the bootstrap draws whole groups instead of rows."""
        rows = validate_data(self, X, dtype=np.float64, order="C")
        happened = y["status"] == self.status
        self.cuts_ = choose_cuts(y["time"][happened]) if self.cuts is None else np.array(self.cuts)
        periods = Periods(y, self.status, self.cuts_)
        n_periods = len(self.cuts_) + 1
        period = np.where(happened, periods.observed.argmax(axis=1), n_periods)
        hazards = Hazards(periods.expected(), float(self.min_events_leaf), TREND)
        plan = self.plan(rows, period, n_periods + 1, groups=groups)._replace(hazards=hazards)

        self.trees_ = plan.grow_all(effective_n_jobs(self.n_jobs))
        self.to_log_ratios_ = _log_ratios(periods.observed.mean(axis=0))
        if self.oob_risks:
            votes, n_trees = plan.out_of_bag_votes(self.trees_, rows)
            self.oob_votes_ = votes / np.maximum(n_trees, 1)[:, None]
            self.oob_log_ratios_ = self.to_log_ratios_(self.oob_votes_)
        return self

    def predict_log_ratios(self, X: ArrayLike) -> Floats:
        """Each row's log hazard ratio against the whole cohort, in each period."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return self.to_log_ratios_(self.trees_.votes(rows) / len(self.trees_.root))

    def to_node(self) -> Node:
        return chain(self.trees_.to_node(), self.to_log_ratios_)


def _log_ratios(mean_events: Floats) -> Node:
    """From observed and expected events to the log of their ratio, in each period."""
    n_periods = len(mean_events)
    identity = np.eye(n_periods)
    borrowing = (1 - BORROW) * identity + BORROW
    scale = 1 / np.maximum(mean_events @ borrowing, 1e-12)
    smooth = Linear(
        weights=np.kron(np.eye(2), borrowing * scale), intercept=np.full(2 * n_periods, PRIOR)
    )
    divide = Linear(weights=np.vstack([identity, -identity]), intercept=np.zeros(n_periods))
    return chain(smooth, Link(link="log"), divide)
