"""Ridge logistic regression that chooses its own penalty."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prognofuse.errors import InputError
from prognofuse.learn.core.classifier import NodeClassifier
from prognofuse.learn.core.data import Floats, Integers, Rows
from prognofuse.learn.core.export import regression_node
from prognofuse.learn.core.one_step import InnerFolds
from prognofuse.learn.core.splits import inner_splits
from prognofuse.measure.logistic import (
    LogisticProblem,
    Matrix,
    Solution,
    invert_positive,
    joined,
)

PENALTIES = np.logspace(4, -1, 16)
_PATIENCE = 4
_NEGLIGIBLE_PARAMETERS = 0.02
_FEW_COLUMNS = 50
_LEAST_RISK = 1e-15  # Below it, 1 less the other classes' risks is rounding error.
_INTERCEPT_PENALTY = 1e-6  # Next to none.
# Sparse matrices are the quicker with under this share of cells filled, and over this many columns.
_SPARSE_SHARE, _SPARSE_COLUMNS = 0.04, 300
_LAST_DECREMENT = 1e-3  # A Newton step leaves about the square of its decrement.


@dataclass(eq=False, repr=False, kw_only=True)
class RidgeLogistic(NodeClassifier):
    """Logistic regression with a ridge penalty chosen by inner log loss.

    The fit without an inner fold is approximated by one Newton step from the fit on all
    training rows (Rad and Maleki, J R Stat Soc B 2020;82:965).

    Parameters
    ----------
    penalty : float, default=None
        A fixed penalty: half of it times the squared log odds ratios is added to the log loss.
    n_splits : int, default=10
        Inner folds. They keep groups together.
    random_state : int, default=None

    Attributes
    ----------
    penalty_ : float
    effective_parameters_ : float
        What the penalty leaves of the slopes, in each class's equation.
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    """

    penalty: float | None = None
    n_splits: int = 10
    random_state: int | None = None

    def fit_chances(self, rows: Rows, chances: Floats) -> Self:
        """Learn from each row's chance of the second of two classes, by which `rows.y` was drawn.

        The draws choose the penalty. Chances that a model gave are smooth in the columns, so they
        would reward a fit for copying that model's noise.
        """
        self.fit(rows.X, rows.y, rows.groups)
        with checking_penalty(self.penalty):
            self._fit_best(rows.X, chances[None], [self.penalty_], tests=[])
        return self

    def _fit(self, X: Floats, y: Integers, groups: np.ndarray | None) -> None:
        tests = [test for _, test in inner_splits(y, groups, self.n_splits, self.random_state)]
        observed = y == np.arange(1, len(self.classes_))[:, None]
        penalties = list(PENALTIES) if self.penalty is None else [self.penalty]
        with checking_penalty(self.penalty):
            self._fit_best(X, observed, penalties, tests)

    def _fit_best(
        self, X: Floats, observed: np.ndarray, penalties: list[float], tests: list[Integers]
    ) -> None:
        """Walk from strong penalties to weak ones until the held-out loss keeps rising."""
        terms, n_classes = _Terms.of(X), len(self.classes_)
        n_terms = terms.design.shape[0]
        problem = LogisticProblem(terms.design, observed, np.ones(len(X)))
        folds = InnerFolds(problem, tests) if tests and len(penalties) > 1 else None
        # The penalty falls on each class's distance from the mean, so it treats all classes alike.
        across_classes = 2 * (np.eye(n_classes - 1) - 1 / n_classes)

        losses: list[float] = []
        fits: list[Floats] = []
        for penalty in penalties:
            by_term = terms.diagonal(np.append(_INTERCEPT_PENALTY, np.full(n_terms - 1, penalty)))
            matrix = joined([[share * by_term for share in row] for row in across_classes])
            start = fits[-1] if fits else None
            solution = problem.solve(matrix, start, _LAST_DECREMENT)
            losses.append(_held_out_loss(solution, folds, X.shape[1]) if folds else 0.0)
            fits.append(solution.coefficients)
            if np.argmin(losses) == len(losses) - 1:
                chosen = solution.hessian, matrix
            if len(losses) - np.argmin(losses) > _PATIENCE or _hardly_shrinks(solution, matrix):
                break
        self.effective_parameters_ = max(effective_parameters(*chosen) / (n_classes - 1) - 1, 0.0)
        self.penalty_ = float(penalties[np.argmin(losses)])
        best = fits[np.argmin(losses)]
        if n_classes > 2:
            best = np.vstack([np.zeros(n_terms), best])
            best -= best.mean(axis=0)
        self.coef_ = best[:, 1:] if terms.axes is None else best[:, 1:] @ terms.axes.T
        self.intercept_ = best[:, 0] - self.coef_ @ terms.origin
        self.node_ = regression_node(self.coef_.T, self.intercept_)


class _Terms(NamedTuple):
    """A row of ones above `((X - origin) @ axes).T`, in the form that is cheapest to fit.

    Neither a shift nor a rotation changes a ridge fit's risks.
    """

    design: Matrix
    origin: Floats
    axes: Floats | None = None

    @classmethod
    def of(cls, X: Floats) -> Self:
        ones, least = np.ones((1, len(X))), X.min(axis=0)
        if X.shape[1] > len(X):
            scores, axes = principal_axes(X)
            return cls(np.vstack([ones, scores.T]), np.zeros(X.shape[1]), axes)
        if X.shape[1] > _SPARSE_COLUMNS and np.mean(least != X) < _SPARSE_SHARE:
            from scipy import sparse  # These are categories of many levels.

            return cls(sparse.vstack([ones, sparse.csr_array(X - least).T], format="csc"), least)
        mean = X.mean(axis=0)
        return cls(np.vstack([ones, (X - mean).T]), mean)

    def diagonal(self, values: Floats) -> Matrix:
        if isinstance(self.design, np.ndarray):
            return np.diag(values)
        from scipy import sparse

        return sparse.diags_array(values, format="csr")


def _held_out_loss(solution: Solution, folds: InnerFolds, n_columns: int) -> float:
    """The folds' log loss, where no class's risk is less than the least that the full fit gives.

    Otherwise one mistyped value, once held out, would call for a penalty that flattens all the
    columns' effects. Among many columns new patients have wild values too, so they count in full.
    """

    def with_first_class(others: np.ndarray) -> Floats:
        return np.vstack([1 - others.sum(axis=0), others])

    least = np.array(_LEAST_RISK)
    if n_columns <= _FEW_COLUMNS:
        least = np.maximum(least, with_first_class(solution.risks).min(axis=1, keepdims=True))
    risks = np.maximum(with_first_class(folds.held_out_risks(solution)), least)
    return -np.sum(with_first_class(folds.observed) * np.log(risks))


def _hardly_shrinks(solution: Solution, penalty: Matrix) -> bool:
    """Whether so many rows outweigh the penalty that a weaker one could change nothing."""
    if (penalty.diagonal() / solution.hessian.diagonal()).sum() > _NEGLIGIBLE_PARAMETERS:
        return False  # That is a cheap lower bound of what the penalty takes.
    taken = penalty.shape[0] - effective_parameters(solution.hessian, penalty)
    return taken < _NEGLIGIBLE_PARAMETERS


@contextmanager
def checking_penalty(penalty: float | None) -> Iterator[None]:
    """Around a fit. A fixed penalty that is lost in rounding can leave the information singular."""
    if penalty is not None and not penalty > 0:
        raise ValueError(f"penalty must be above 0; got {penalty!r}.")
    try:
        yield
    except np.linalg.LinAlgError:
        if penalty is None:
            raise
        raise InputError("recipe.weak_penalty", setting="parameters", penalty=penalty) from None


def effective_parameters(hessian: Matrix, penalty: Matrix) -> float:
    """The trace of information over penalised information (Gray, J Am Stat Assoc 1992;87:942)."""
    if not isinstance(hessian, np.ndarray):
        hessian, penalty = hessian.toarray(), penalty.toarray()
    return float(len(hessian) - np.vdot(invert_positive(hessian), penalty))


def principal_axes(X: Floats) -> tuple[Floats, Floats]:
    """Return `X @ axes` and the orthonormal axes that X spans, widest first.

    A ridge fit is the same on these as on X, and they are never more than the rows.
    """
    wide = X.shape[1] > len(X)
    variances, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = np.flatnonzero(variances > 1e-10 * max(variances[-1], 1e-100))[::-1]
    axes = X.T @ (vectors[:, kept] / np.sqrt(variances[kept])) if wide else vectors[:, kept]
    return X @ axes, axes
