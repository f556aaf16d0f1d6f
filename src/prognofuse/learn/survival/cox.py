"""Ridge Cox regression of each cause's hazard, which chooses its own penalties."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator

from prognofuse.learn.core.data import Floats, Integers, unit_codes
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.ridge import checking_penalty, effective_parameters, principal_axes
from prognofuse.learn.survival.baseline import fit_incidence, n_causes
from prognofuse.measure.survival.cox import CoxProblem, RiskSets, weighted_gram
from prognofuse.predictor.nodes import Linear, Node, chain

PENALTIES = np.logspace(6, -1, 22)
_MOST_COPIED_CELLS = 2**20
_PATIENCE = 3
_LAST_DECREMENT, _FINAL_DECREMENT = 1e-3, 1e-7  # A Newton step leaves about their square.
_USUAL_VARIANCE = 4  # The prior mean of the variance of patients' log hazard ratios.
_INTERCEPT_PENALTY = 1e-6  # Next to none.


class _Fit(NamedTuple):
    penalty: float
    coefficients: Floats
    held_out: Floats
    merit: float
    effective_parameters: float = 0.0


@dataclass(eq=False, repr=False, kw_only=True)
class RidgeCox(BaseEstimator):
    """Cause-specific Cox regression of centred columns, with Efron's rule for ties.

    Each cause's penalty maximises the partial likelihood of held-out log hazard ratios (Dai and
    Breheny, arXiv:1905.10432), plus a weak prior that decides only where events are very few.
    `y` is an array of `follow_up.FIELDS`.

    Parameters
    ----------
    penalty : float, default=None
        A fixed penalty: half of it times the squared log hazard ratios is taken from the log
        partial likelihood.
    n_splits : int, default=10
        Inner folds. They keep groups together.
    random_state : int, default=None

    Attributes
    ----------
    penalties_ : list of float
        For the event, then for any competing event.
    effective_parameters_ : float
        What the penalty leaves of the event's coefficients.
    coef_ : ndarray of shape (n_causes, n_features)
    held_out_ : ndarray of shape (n_rows, n_causes)
        Each training row's log hazard ratios, from a fit without its fold, kept within the range
        of the full fit's.
    """

    penalty: float | None = None
    n_splits: int = 10
    random_state: int | None = None

    def fit(self, X: Floats, y: NDArray, groups: NDArray | None = None) -> Self:
        """Learn from the training rows; inner splits keep each group together."""
        tall = X.size > _MOST_COPIED_CELLS and len(X) > 10 * X.shape[1]  # Axes would gain nothing.
        scores, axes = (X, np.eye(X.shape[1])) if tall else principal_axes(X)
        events = (y["status"] == cause + 1 for cause in range(n_causes(y)))
        with checking_penalty(self.penalty):
            fits = [self._fit_cause(scores, y["time"], event, groups) for event in events]
        self.penalties_ = [fit.penalty for fit in fits]
        self.effective_parameters_ = fits[0].effective_parameters
        self.coef_ = np.array([axes @ fit.coefficients for fit in fits])
        self.held_out_ = np.column_stack([fit.held_out for fit in fits])
        ratios = Linear(weights=self.coef_.T, intercept=np.zeros(len(fits)))
        self.node_ = chain(ratios, fit_incidence(ratios(X), y))
        return self

    def to_node(self) -> Node:
        return self.node_

    def _fit_cause(self, X: Floats, time: Floats, event: NDArray, groups: NDArray | None) -> _Fit:
        """Walk from strong penalties to weak ones until the merit keeps falling."""
        penalties = PENALTIES if self.penalty is None else [self.penalty]
        if X.shape[1] == 0:  # No column varies.
            return _Fit(float(penalties[0]), np.zeros(0), np.zeros(len(X)), 0)
        if len(np.unique(unit_codes(groups, len(X))[event])) < 2:
            penalties = penalties[:1]  # A lone event cannot be held out to test a weaker one.
        sets = RiskSets(time, event)
        problem, total_variance = CoxProblem(X, [sets]), X.var(axis=0).sum()
        tests = [test for _, test in inner_splits(event, groups, self.n_splits, self.random_state)]

        fits: list[_Fit] = []
        for penalty in penalties:
            start = fits[-1].coefficients if fits else None
            coefficients = problem.solve(penalty, start, _LAST_DECREMENT).coefficients
            held_out = held_out_ratios(X, coefficients, event, sets, penalty, tests)
            # One mistyped value, once held out, would swamp every risk set that it is in, and so
            # call for a penalty that flattens all the columns' effects.
            fitted = X @ coefficients
            held_out = held_out.clip(fitted.min(), fitted.max())
            # A penalty is the precision of a normal prior on each coefficient, and so implies a
            # variance of the log hazard ratios. That variance has an exponential prior.
            log_prior = -total_variance / penalty / _USUAL_VARIANCE
            merit = sets.log_likelihood(held_out[sets.rows]) + log_prior
            fits.append(_Fit(float(penalty), coefficients, held_out, merit))
            best = int(np.argmax([fit.merit for fit in fits]))
            if len(fits) - best > _PATIENCE:
                break
        exact = problem.solve(fits[best].penalty, fits[best].coefficients, _FINAL_DECREMENT)
        left = effective_parameters(exact.information, fits[best].penalty * np.eye(X.shape[1]))
        return fits[best]._replace(coefficients=exact.coefficients, effective_parameters=left)


def held_out_ratios(
    X: Floats,
    coefficients: Floats,
    event: NDArray,
    sets: RiskSets,
    penalty: float,
    tests: list[Integers],
) -> Floats:
    """Each row's log hazard ratio, after one Newton step towards the fit without its fold.

    With the baseline's shape fixed, the model is a Poisson regression, whose rows can be taken
    out (Meijer and Goeman, Biom J 2013;55:141). Its first term is an intercept.
    """
    log_ratios, expected = X @ coefficients, np.empty(len(X))
    expected[sets.rows] = sets.expected(log_ratios[sets.rows])
    penalties = np.append(_INTERCEPT_PENALTY, np.full(len(coefficients), penalty))
    information = _poisson_information(X, expected) + np.diag(penalties)
    for test in tests:
        rows, residuals = X[test], event[test] - expected[test]
        without = information - _poisson_information(rows, expected[test])
        score = np.append(residuals.sum(), residuals @ rows)
        log_ratios[test] -= rows @ cho_solve(cho_factor(without, check_finite=False), score)[1:]
    return log_ratios


def _poisson_information(X: Floats, expected: Floats) -> Floats:
    information = np.empty((X.shape[1] + 1, X.shape[1] + 1))
    information[0] = information[:, 0] = np.append(expected.sum(), expected @ X)
    information[1:, 1:] = weighted_gram(X, expected)
    return information
