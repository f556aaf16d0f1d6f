"""Ridge Cox regression of each cause's hazard, which chooses its own penalties."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.ridge import principal_axes
from prognofuse.learn.survival.baseline import fit_incidence, n_causes
from prognofuse.measure.survival.cox import CoxProblem, RiskSets
from prognofuse.predictor.nodes import Linear, Node, chain

PENALTIES = np.logspace(5, -1, 19)
_PATIENCE = 3
_LAST_DECREMENT = 1e-3


class _Fit(NamedTuple):
    penalty: float
    coefficients: Floats
    held_out: Floats
    log_likelihood: float


@dataclass(eq=False, repr=False, kw_only=True)
class RidgeCox(BaseEstimator):
    penalty: float | None = None
    n_splits: int = 10
    random_state: int | None = None

    def fit(self, X: Floats, y: NDArray, groups: NDArray | None = None) -> Self:
        scores, axes = principal_axes(X)
        events = (y["status"] == cause + 1 for cause in range(n_causes(y)))
        fits = [self._fit_cause(scores, y["time"], event, groups) for event in events]
        self.penalties_ = [fit.penalty for fit in fits]
        self.coef_ = np.array([axes @ fit.coefficients for fit in fits])
        self.held_out_ = np.column_stack([fit.held_out for fit in fits])
        ratios = Linear(weights=self.coef_.T, intercept=np.zeros(len(fits)))
        self.node_ = chain(ratios, fit_incidence(ratios(X), y))
        return self

    def _fit_cause(self, X: Floats, time: Floats, event: NDArray, groups: NDArray | None) -> _Fit:
        sets = RiskSets(time, event)
        problem = CoxProblem(X, [sets])
        tests = [test for _, test in inner_splits(event, groups, self.n_splits, self.random_state)]
        fits: list[_Fit] = []
        for penalty in PENALTIES if self.penalty is None else [self.penalty]:
            start = fits[-1].coefficients if fits else None
            coefficients = problem.solve(penalty, start, _LAST_DECREMENT).coefficients
            held_out = _held_out(X, X @ coefficients, event, sets, penalty, tests)
            ordered = (held_out - held_out.max())[sets.rows]
            value = ordered[sets.events].sum() - np.log(sets.sums(np.exp(ordered))).sum()
            fits.append(_Fit(float(penalty), coefficients, held_out, value))
            best = int(np.argmax([fit.log_likelihood for fit in fits]))
            if len(fits) - best > _PATIENCE:
                break
        return fits[best]

    def to_node(self) -> Node:
        return self.node_


def _held_out(
    X: Floats, fitted: Floats, event: NDArray, sets: RiskSets, penalty: float, tests: list[Integers]
) -> Floats:
    ratios, expected = np.exp(fitted - fitted.max())[sets.rows], np.empty(len(X))
    expected[sets.rows] = ratios * np.maximum(sets.spread(1 / sets.sums(ratios)), 0)
    design = np.column_stack([np.ones(len(X)), X])
    scaled = design * np.sqrt(expected)[:, None]
    information = scaled.T @ scaled + np.diag(np.append(1e-6, np.full(X.shape[1], penalty)))
    held_out = fitted.copy()
    for test in tests:
        without = information - scaled[test].T @ scaled[test]
        step = cho_solve(cho_factor(without), (event - expected)[test] @ design[test])
        held_out[test] -= X[test] @ step[1:]
    return held_out
