"""Selection by least-squares LASSO (Tibshirani, J R Stat Soc B 1996)."""

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from prognofuse.learn.core.classifier import against_the_rest
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.selection.base import Selector, standardised

# Penalties, as shares of the least one that keeps nothing. They are tried a stretch at a time.
_STRETCHES = np.split(np.geomspace(1, 0.005, 40), 8)
_PATIENCE = 6


@dataclass(eq=False, repr=False)
class LassoSelector(Selector):
    """Keep the columns whose LASSO coefficient is not zero.

    The outcome is coded 0 or 1. With several classes, each is regressed against the rest under one
    penalty, and a column is kept if any of them uses it.

    Parameters
    ----------
    alpha : float, optional
        The penalty, as in scikit-learn's ``Lasso``. By default, the one with the least held-out
        squared error; the search stops once six smaller penalties have brought no gain.
    standardise : bool, default=True
        Give each column variance 1 first, so that units do not matter.
    n_splits : int, default=5
        Inner folds for choosing the penalty.
    random_state : int, optional

    Attributes
    ----------
    alpha_ : float
        The penalty that was used.
    alphas_ : ndarray of shape (n_alphas,)
        The penalties that were tried, falling.
    errors_ : ndarray of shape (n_folds, n_alphas)
        Held-out mean squared errors; no rows if ``alpha`` was given.
    path_ : ndarray of shape (n_alphas, n_outcomes, n_features_in_)
        Coefficients at each penalty, on all training rows.
    coef_ : ndarray of shape (n_outcomes, n_features_in_)
        Coefficients at ``alpha_``. Two classes make one outcome.
    """

    alpha: float | None = None
    _: KW_ONLY
    standardise: bool = True
    n_splits: int = 5
    random_state: int | None = None

    def _choose(self, X: NDArray, y: NDArray, groups: NDArray | None) -> NDArray:
        if self.alpha is not None and self.alpha <= 0:
            raise ValueError(f"alpha must be above 0; got {self.alpha!r}.")
        X = standardised(X) if self.standardise else X
        outcomes = against_the_rest(y).astype(float)
        if self.alpha is None:
            splits = inner_splits(y, groups, self.n_splits, self.random_state)
            self.alphas_, self.errors_ = _search(X, outcomes, splits)
            best = int(self.errors_.sum(axis=0).argmin())
        else:
            self.alphas_, self.errors_, best = np.array([self.alpha]), np.empty((0, 1)), 0

        tolerance = 1e-4 if self.alpha is None else 1e-10
        self.path_ = next(_paths(X, outcomes, [self.alphas_], tolerance))
        self.alpha_, self.coef_ = float(self.alphas_[best]), self.path_[best]
        return np.flatnonzero(np.abs(self.coef_).max(axis=0) > 1e-10)


def _search(
    X: NDArray, outcomes: NDArray, splits: list[tuple[NDArray, NDArray]]
) -> tuple[NDArray, NDArray]:
    """Walk down the penalties in all folds together. Return those tried and their errors."""
    largest = max(np.abs(outcomes @ (X - X.mean(axis=0))).max() / len(X), 1e-12)
    stretches = [largest * stretch for stretch in _STRETCHES]
    if not splits:
        return stretches[0], np.empty((0, len(stretches[0])))
    folds = [_held_out_errors(X, outcomes, train, test, stretches) for train, test in splits]
    errors = np.empty((len(folds), 0))
    for stretch_errors in zip(*folds, strict=True):
        errors = np.hstack([errors, stretch_errors])
        if errors.sum(axis=0).argmin() + _PATIENCE < errors.shape[1]:
            break
    return np.concatenate(stretches)[: errors.shape[1]], errors


def _held_out_errors(
    X: NDArray, outcomes: NDArray, train: NDArray, test: NDArray, stretches: list[NDArray]
) -> Iterator[NDArray]:
    rows = X[test] - X[train].mean(axis=0)
    truth = outcomes[:, test] - outcomes[:, train].mean(axis=1, keepdims=True)
    for path in _paths(X[train], outcomes[:, train], stretches, 1e-3):
        yield np.mean((path @ rows.T - truth) ** 2, axis=(1, 2))


def _paths(
    X: NDArray, outcomes: NDArray, stretches: list[NDArray], tolerance: float
) -> Iterator[NDArray]:
    """Coefficients (penalties x outcomes x columns) of each stretch, resuming from the last."""
    X = np.asfortranarray(X - X.mean(axis=0))
    outcomes = np.ascontiguousarray(outcomes - outcomes.mean(axis=1, keepdims=True))
    gram = X.T @ X if X.shape[0] > X.shape[1] else False
    last = np.zeros((len(outcomes), X.shape[1]))
    for alphas in stretches:
        with warnings.catch_warnings():
            # Near copies of a column trade weight for ever, without changing the fit.
            warnings.simplefilter("ignore", ConvergenceWarning)
            paths = [
                lasso_path(
                    X,
                    outcome,
                    alphas=alphas,
                    precompute=gram,
                    Xy=outcome @ X,
                    coef_init=start.copy(),
                    tol=tolerance,
                    check_input=False,
                )[1]
                for outcome, start in zip(outcomes, last, strict=True)
            ]
        path = np.transpose(paths, (2, 0, 1))
        last = path[-1]
        yield path
