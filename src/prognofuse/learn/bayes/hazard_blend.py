"""A Bayesian Cox regression and a survival forest, weighted by their held-out hazard ratios."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from prognofuse.learn.bayes import gibbs, hazard_regression
from prognofuse.learn.bayes.columns import Columns, forest_inputs, prepare_views
from prognofuse.learn.bayes.hazard_regression import Member, Patients, drift_terms, fit_score
from prognofuse.learn.bayes.terms import all_terms
from prognofuse.learn.core.data import Floats, Layout, unit_codes
from prognofuse.learn.forest.survival import SurvivalForest
from prognofuse.learn.survival.baseline import fit_incidence, n_causes
from prognofuse.learn.survival.periods import Periods, choose_cuts
from prognofuse.measure.survival import EVENT
from prognofuse.predictor.nodes import Concat, Linear, Node, chain

PRIOR_WEIGHTS = np.array([0.6, 0.45, 0.7, 0.5])
_PRIOR_AXES = np.array([[0.1, -0.1, 0, 0], [0.06, 0.045, 0, 0], [0, 0, 0.3, 0], [0, 0, 0, 0.3]])
_PRIOR_PRECISION = np.linalg.inv(_PRIOR_AXES.T @ _PRIOR_AXES)


@dataclass(eq=False, repr=False)
class HazardBlend(BaseEstimator):
    layout: Layout | None = None
    _: KW_ONLY
    effort: float = 1.0
    random_state: int | None = None

    def fit(self, X: Floats, y: NDArray, groups: NDArray | None = None) -> Self:
        seed = check_random_state(self.random_state).randint(2**30)
        prepare, views = prepare_views(X, self.layout)
        units = unit_codes(groups, len(y))
        cuts = choose_cuts(y["time"][y["status"] == EVENT])
        causes = [Periods(y, cause + 1, cuts) for cause in range(n_causes(y))]
        residuals = np.array([(c.observed - c.expected()).sum(axis=1) for c in causes])
        patients = Patients(units, _effective_counts(residuals, units))
        data = Columns.learn(prepare.transform(X), residuals, views, patients.counts.sum())
        budget = self.effort * np.clip(np.sqrt(1000 / len(y)), 0.15, 1)
        sweeps = max(20, int(400 * budget))
        terms, drifting = all_terms(data), drift_terms(data)
        reduce = forest_inputs(data)
        reduced = reduce(data.values)
        gibbs.set_seed(seed)
        nodes, held_out, weights = [], [], []
        for status, periods in enumerate(causes, 1):
            steady = fit_score(
                terms,
                Periods(y, status),
                patients,
                sweeps,
                loading=np.ones(1),
                scale=hazard_regression.SCALE,
            )
            drift = fit_score(
                drifting,
                periods,
                patients,
                sweeps // 2,
                offset=steady.held_out,
                loading=periods.clock,
            )
            forest = SurvivalForest(
                max(10, int(300 * budget)),
                min_samples_leaf=max(5, int(0.4 * np.sqrt(len(y)))),
                max_features=int(np.clip(round(0.3 * reduced.shape[1]), 1, 20)),
                oob_risks=True,
                random_state=seed,
                status=status,
                cuts=cuts,
            ).fit(reduced, y, groups=units)
            members = [
                steady,
                drift,
                Member(chain(reduce, forest.to_node()), forest.oob_log_ratios_),
            ]
            scores = np.hstack([member.held_out for member in members])
            own, pool = _fit_pool(scores, periods, patients.counts.mean())
            nodes.append(chain(Concat(parts=tuple(member.node for member in members)), pool))
            held_out.append(pool(scores))
            weights.append(own)
        self.weights_ = weights[0][:2]
        incidence = fit_incidence(np.hstack(held_out), y, cuts)
        self.node_ = chain(prepare.to_node(), data.curves, Concat(parts=tuple(nodes)), incidence)
        return self

    def to_node(self) -> Node:
        return self.node_


def _effective_counts(residuals: Floats, units: NDArray) -> Floats:
    sizes = np.bincount(units)
    n_pairs = (sizes * (sizes - 1)).sum()
    if n_pairs == 0:
        return np.ones(len(units))
    products = sum(np.square(np.bincount(units, each)).sum() - each @ each for each in residuals)
    icc = np.clip(products / n_pairs / max(residuals.var(axis=1).sum(), 1e-12), 0, 1)
    return 1 / (1 + icc * (sizes[units] - 1))


def _fit_pool(scores: Floats, periods: Periods, worth: float) -> tuple[Floats, Linear]:
    n_periods = len(periods.clock)
    events = periods.observed.sum(axis=0)
    mean = np.outer(events / max(events.sum(), 1), np.ones(n_periods))
    parts = np.zeros((4, 2 + n_periods, n_periods))
    parts[0, 0], parts[1, 2:], parts[2, 1], parts[3, 2:] = (
        1,
        mean,
        periods.clock,
        np.eye(n_periods) - mean,
    )

    def cost(weights: Floats) -> tuple[float, Floats]:
        log_likelihood, expected = periods.evaluate(scores @ np.tensordot(weights, parts, 1))
        slope = np.tensordot(parts, scores.T @ (periods.observed - expected), 2)
        deviation = weights - PRIOR_WEIGHTS
        distance = deviation @ _PRIOR_PRECISION @ deviation
        return 4 * np.log1p(
            distance / 4
        ) - worth * log_likelihood, 8 * _PRIOR_PRECISION @ deviation / (
            4 + distance
        ) - worth * slope

    weights = minimize(cost, PRIOR_WEIGHTS, jac=True, method="L-BFGS-B", bounds=[(0, None)] * 4).x
    return weights, Linear(weights=np.tensordot(weights, parts, 1), intercept=np.zeros(n_periods))
