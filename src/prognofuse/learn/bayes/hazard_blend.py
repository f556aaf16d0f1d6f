"""A Bayesian Cox regression and a survival forest, weighted by their held-out hazard ratios."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.learn.bayes.blending import budget, columns_tried, row_worth, student_prior
from prognofuse.learn.bayes.columns import Columns, forest_inputs
from prognofuse.learn.bayes.emptiness import learn_columns
from prognofuse.learn.bayes.hazard_regression import (
    Member,
    Patients,
    drifting_terms,
    fit_drift,
    fit_steady,
    steady_terms,
)
from prognofuse.learn.core.data import Floats, Integers, Layout, unit_codes
from prognofuse.learn.forest import SurvivalForest
from prognofuse.learn.survival.baseline import fit_incidence, n_causes
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.learn.survival.periods import LEAST_EVENTS, Periods, choose_cuts
from prognofuse.measure.survival import EVENT
from prognofuse.predictor.nodes import Concat, Linear, Node, WeightedSum, chain

# Of the regression's and the forest's steady parts, then of how each changes between periods.
PRIOR_WEIGHTS = np.array([0.7, 0.35, 0.7, 0.5])
_PRIOR_AXES = np.array(
    [
        [0.15, -0.15, 0, 0],  # Weight passes from one member to the other.
        [0.09, 0.045, 0, 0],  # Both grow or shrink together.
        [0, 0, 0.3, 0],
        [0, 0, 0, 0.3],
    ]
)
# Each half of the trees, and the events that a leaf must expect. Best cuts find thresholds, but
# chase stray events at a column's ends. Random cuts follow smooth effects.
_HALVES = {"random-forest": 3.0, "extra-trees": 1.0}
_MOST_LEAVES = 1000  # Of a tree, which bounds the model file.


@dataclass(eq=False, repr=False)
class HazardBlend(BaseEstimator):
    """Add the log hazard ratios of a Bayesian Cox regression and a survival forest.

    Each cause has its own pair, and a ratio for each period of follow-up. The weights and the
    baseline hazards are fitted to held-out ratios, so they suit new patients. Empty cells are
    allowed.

    Parameters
    ----------
    layout : Layout, default=None
        What the columns are. By default they are one view of numbers.
    effort : float, default=1.0
        Multiplies the sampler's sweeps and the forest's trees.
    random_state : int, default=None

    Attributes
    ----------
    weights_ : ndarray of shape (2,)
        Of the regression and of the forest, in the event's hazard.
    cuts_ : ndarray of shape (n_periods - 1,)
        The times that divide the periods.
    held_out_ : ndarray of shape (n_rows, n_causes * n_periods)
        Each training row's log hazard ratios, from members that were fitted without its group.
    """

    layout: Layout | None = None
    _: KW_ONLY
    effort: float = 1.0
    random_state: int | None = None

    def fit(self, X: ArrayLike, y: Any, groups: ArrayLike | None = None) -> Self:
        """Learn from the training rows. Whatever is held out takes its whole group with it."""
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        y = as_follow_up(y)
        check_consistent_length(rows, y, groups)
        seed = check_random_state(self.random_state).randint(2**30)
        self.cuts_ = choose_cuts(y["time"][y["status"] == EVENT])
        causes = [Periods(y, cause + 1, self.cuts_) for cause in range(n_causes(y))]

        residuals, units = _residuals(causes), unit_codes(groups, len(y))
        patients = Patients(units, row_worth(_agreement(residuals, units), units))
        n_patients = patients.worth.sum()
        prepare, data, units = learn_columns(
            rows, self.layout, y, residuals, units, n_patients, seed
        )
        patients = Patients(units, patients.worth)
        regressions = self._fit_regressions(data, y, causes, patients, seed)
        forests = self._fit_forests(data, y, units, seed)

        pools, weights = [], []
        for periods, regression, forest in zip(causes, regressions, forests, strict=True):
            pool, own = _fit_pool(_side_by_side(regression, forest), periods, patients.worth.mean())
            pools.append(pool)
            weights.append(own)
        ratios = _side_by_side(*pools)
        incidence = fit_incidence(ratios.held_out, y, self.cuts_)
        self.weights_, self.held_out_ = weights[0][:2], ratios.held_out
        self.node_ = chain(prepare.to_node(), data.curves, ratios.node, incidence)
        return self

    def to_node(self) -> Node:
        check_is_fitted(self)
        return self.node_

    def _fit_regressions(
        self, data: Columns, y: NDArray, causes: list[Periods], patients: Patients, seed: int
    ) -> list[Member]:
        """For each cause, the steady part and the drift."""
        sweeps = max(20, int(300 * budget(self.effort, len(y))))
        rng = np.random.default_rng(seed)
        terms, statuses = steady_terms(data), range(EVENT, EVENT + len(causes))
        steady = [
            fit_steady(terms, Periods(y, status), patients, sweeps, rng) for status in statuses
        ]
        del terms  # In a large cohort, it is most of the fit's memory.
        terms, sweeps = drifting_terms(data), max(20, sweeps // 2)
        return [
            _side_by_side(own, fit_drift(terms, periods, own, patients, sweeps, rng))
            for own, periods in zip(steady, causes, strict=True)
        ]

    def _fit_forests(self, data: Columns, y: NDArray, units: Integers, seed: int) -> list[Member]:
        """For each cause, the log hazard ratio in each period."""
        reduce, members = forest_inputs(data, units), []
        reduced = reduce(data.values)
        template = SurvivalForest(
            max(10, int(150 * budget(self.effort, len(y)))),
            min_samples_leaf=max(5, int(0.4 * np.sqrt(len(y))), len(y) // _MOST_LEAVES),
            max_features=columns_tried(0.3, reduced.shape[1]),
            oob_risks=True,
            random_state=np.random.RandomState(seed),
            cuts=self.cuts_,
        )
        for cause in range(n_causes(y)):
            halves = [
                replace(template, status=cause + 1, mode=mode, min_events_leaf=least)
                for mode, least in _HALVES.items()
            ]
            nodes = [half.fit(reduced, y, groups=units).to_node() for half in halves]
            mean = WeightedSum.model_validate({"parts": nodes, "weights": [0.5, 0.5]})
            held_out = np.mean([half.oob_log_ratios_ for half in halves], axis=0)
            members.append(Member(chain(reduce, mean), held_out))
        return members


def _side_by_side(*members: Member) -> Member:
    node = Concat.model_validate({"parts": [member.node for member in members]})
    return Member(node, np.hstack([member.held_out for member in members]))


def _residuals(causes: list[Periods]) -> Floats:
    """Rows of observed less expected events, whose ties to a column are its log-rank tests.

    The event has a plain row and one weighted by time, for hazards that cross. A competing
    cause has a row unless it is so rare that chance would pick its columns.
    """
    event, *others = (periods.observed - periods.expected() for periods in causes)
    rows = [event.sum(axis=1), event @ causes[0].clock]
    for periods, excess in zip(causes[1:], others, strict=True):
        if periods.observed.sum() >= LEAST_EVENTS:
            rows.append(excess.sum(axis=1))
    return np.array(rows)


def _agreement(residuals: Floats, units: Integers) -> float:
    """The intraclass correlation: the mean product of two rows of a group, over the variance."""
    sizes = np.bincount(units)
    n_pairs, variance = (sizes * (sizes - 1)).sum(), residuals.var(axis=1).sum()
    if n_pairs == 0 or variance == 0:
        return 0.0
    products = sum(np.square(np.bincount(units, row)).sum() - row @ row for row in residuals)
    return products / n_pairs / variance


def _fit_pool(members: Member, periods: Periods, worth: float) -> tuple[Member, Floats]:
    """One cause's log hazard ratios, and the weights that maximise their held-out posterior."""
    scores, parts = members.held_out, _pool_parts(periods)

    def cost(weights: Floats) -> tuple[float, Floats]:
        log_likelihood, expected = periods.evaluate(scores @ np.tensordot(weights, parts, 1))
        slope = np.tensordot(parts, scores.T @ (periods.observed - expected), 2)
        penalty, gradient = student_prior(weights - PRIOR_WEIGHTS, _PRIOR_AXES)
        return penalty - worth * log_likelihood, gradient - worth * slope

    bounds = [(0, None)] * len(parts)
    weights = minimize(cost, PRIOR_WEIGHTS, jac=True, method="L-BFGS-B", bounds=bounds).x
    pool = Linear(weights=np.tensordot(weights, parts, 1), intercept=np.zeros(len(periods.clock)))
    return Member(chain(members.node, pool), pool(scores)), weights


def _pool_parts(periods: Periods) -> Floats:
    """For each weight, a matrix from the scores (steady, drift, the forest's) to the periods."""
    n_periods = len(periods.clock)
    mean_over_periods = np.outer(periods.shares, np.ones(n_periods))
    parts = np.zeros((len(PRIOR_WEIGHTS), 2 + n_periods, n_periods))
    parts[0, 0] = 1
    parts[1, 2:] = mean_over_periods
    parts[2, 1] = periods.clock
    parts[3, 2:] = np.eye(n_periods) - mean_over_periods
    return parts
