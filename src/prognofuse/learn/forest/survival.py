"""The forest as a model of one cause's hazard."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.learn.core.data import Floats
from prognofuse.learn.forest.settings import ForestSettings
from prognofuse.learn.forest.trees import Hazards
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.learn.survival.periods import Periods, choose_cuts
from prognofuse.measure.survival import EVENT
from prognofuse.predictor.nodes import Linear, Link, Node, chain
from prognofuse.predictor.nodes.base import in_chunks

_BORROWED = 0.1  # The weight that a period gives to each other period's events.
_PRIOR_EVENTS = 0.1  # Added to observed and expected, in units of an average patient's.


@dataclass(eq=False, repr=False)
class SurvivalForest(ForestSettings):
    """Trees that split by log-rank scores, and give a hazard ratio for each period of follow-up.

    A patient's ratio is observed over expected events among those who share the patient's
    leaves. The parameters are those of `Forest`, and these.

    Parameters
    ----------
    status : int, default=1
        The cause to model. Any other ends follow-up as censoring does.
    cuts : array-like, default=None
        The times that divide the periods. By default, quantiles of the events' times.
    min_events_leaf : float, default=1.0
        The events that each side of a split must expect, were its hazard that of the other.

    Attributes
    ----------
    trees_ : Trees
    cuts_ : ndarray of shape (n_periods - 1,)
    oob_log_ratios_ : ndarray of shape (n_rows, n_periods)
        With `oob_risks`: from the trees that drew neither the row nor its group, or 0 if all did.
    """

    _: KW_ONLY
    status: int = EVENT
    cuts: ArrayLike | None = None
    min_events_leaf: float = 1.0

    def fit(self, X: ArrayLike, y: Any, groups: ArrayLike | None = None) -> Self:
        """Grow the trees. Given `groups`, the bootstrap draws whole groups instead of rows."""
        rows, y = validate_data(self, X, dtype=np.float64, order="C"), as_follow_up(y)
        check_consistent_length(rows, y)
        least = self.min_events_leaf
        check_scalar(least, "min_events_leaf", Real, min_val=0, include_boundaries="neither")
        happened = y["status"] == self.status
        self.cuts_ = choose_cuts(y["time"][happened]) if self.cuts is None else np.sort(self.cuts)
        periods, n_periods = Periods(y, self.status, self.cuts_), len(self.cuts_) + 1
        ended_in = np.where(happened, periods.observed.argmax(axis=1), n_periods)
        plan = self.plan(rows, ended_in, n_periods + 1, groups=groups)
        plan = plan._replace(hazards=Hazards(periods.expected(), float(least)))

        self.trees_ = plan.grow_all(effective_n_jobs(self.n_jobs))
        self._event_shares = periods.shares
        self._to_log_ratios = _log_ratios(periods.observed.mean(axis=0))
        if self.oob_risks:
            votes, n_trees = plan.out_of_bag_votes(self.trees_, rows)
            votes /= np.maximum(n_trees, 1)[:, None]
            self.oob_log_ratios_ = in_chunks(self._to_log_ratios, votes, votes.shape[1])
        return self

    def predict_log_ratios(self, X: ArrayLike) -> Floats:
        """Each row's log hazard ratio against the whole cohort, in each period."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return self._to_log_ratios(self.trees_.votes(rows) / len(self.trees_.root))

    def predict(self, X: ArrayLike) -> Floats:
        """The log ratio, averaged over the events' periods. Higher means sooner."""
        return self.predict_log_ratios(X) @ self._event_shares

    def to_node(self) -> Node:
        """The node that gives `predict_log_ratios`."""
        return chain(self.trees_.to_node(), self._to_log_ratios)


def _log_ratios(mean_events: Floats) -> Node:
    """From observed and expected events to the log of their ratio, in each period.

    Where few patients like this one reach a period, the ratio nears that of the other periods.
    """
    n_periods = len(mean_events)
    identity = np.eye(n_periods)
    borrowing = (1 - _BORROWED) * identity + _BORROWED
    borrowing /= np.maximum(mean_events @ borrowing, 1e-12)
    prior = np.full(2 * n_periods, _PRIOR_EVENTS)
    smooth = Linear(weights=np.kron(np.eye(2), borrowing), intercept=prior)
    subtract = Linear(weights=np.vstack([identity, -identity]), intercept=np.zeros(n_periods))
    return chain(smooth, Link(link="log"), subtract)
