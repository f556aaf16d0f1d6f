"""Recursive feature elimination with a linear SVM (Guyon et al., Mach Learn 2002)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.core.classifier import against_the_rest
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.selection.base import Selector, best_first
from prognofuse.measure import auc

_NEWTON_STEPS = 50


@dataclass(eq=False, repr=False)
class RecursiveElimination(Selector):
    """Fit a linear SVM, drop the columns with the smallest weights, and repeat.

    The SVM has squared hinge loss and weighs the classes equally. Scale the columns first.

    Parameters
    ----------
    n_features : int, optional
        How many columns to keep. By default the number is chosen by held-out AUC, the whole
        elimination being repeated in each inner fold.
    cautious : bool, default=True
        Keep the most columns whose AUC is within one standard error of the best, so that columns
        go only on evidence. If False, keep the number with the best AUC.
    step : float, default=0.2
        The share of the remaining columns that a round drops; always at least one column.
    C : float, default=0.1
        The SVM's cost of errors.
    n_splits : int, default=5
    random_state : int, optional

    Attributes
    ----------
    sizes_ : ndarray of shape (n_rounds,)
        Columns left in each round.
    held_out_auc_ : ndarray of shape (n_folds, n_rounds)
        No rows if ``n_features`` was given.
    """

    n_features: int | None = None
    _: KW_ONLY
    cautious: bool = True
    step: float = 0.2
    C: float = 0.1
    n_splits: int = 5
    random_state: int | None = None

    def _choose(self, X: NDArray, y: NDArray, groups: NDArray | None) -> NDArray:
        least = 1 if self.n_features is None else self.n_features
        if least < 1 or not 0 <= self.step < 1 or self.C <= 0:
            raise ValueError(
                "n_features must be at least 1, step in [0, 1) and C above 0; "
                f"got {self.n_features!r}, {self.step!r} and {self.C!r}."
            )
        sizes = [X.shape[1]]
        while sizes[-1] > least:
            sizes.append(max(least, sizes[-1] - max(1, int(self.step * sizes[-1]))))
        self.sizes_ = np.array(sizes)

        outcomes = against_the_rest(y)
        searching = self.n_features is None
        splits = inner_splits(y, groups, self.n_splits, self.random_state) if searching else []
        scores = [self._held_out_auc(X, outcomes, train, test) for train, test in splits]
        self.held_out_auc_ = np.reshape(scores, (len(splits), len(sizes)))
        size = self._chosen_size() if searching else sizes[-1]
        return next(kept for kept, _ in self._rounds(X, outcomes) if len(kept) == size)

    def _chosen_size(self) -> int:
        n_folds = len(self.held_out_auc_)
        if n_folds == 0:
            return self.sizes_[0]
        means = self.held_out_auc_.mean(axis=0)
        if not self.cautious:
            return self.sizes_[means.argmax()]
        error = self.held_out_auc_[:, means.argmax()].std() / np.sqrt(max(n_folds - 1, 1))
        return self.sizes_[np.argmax(means >= means.max() - error)]

    def _held_out_auc(
        self, X: NDArray, outcomes: NDArray, train: NDArray, test: NDArray
    ) -> NDArray:
        rows, truth = X[test], outcomes[:, test]
        areas = [
            [auc(event, rows[:, kept] @ w) for event, w in zip(truth, weights, strict=True)]
            for kept, weights in self._rounds(X[train], outcomes[:, train])
        ]
        return np.nan_to_num(areas, nan=0.5).mean(axis=1)

    def _rounds(self, X: NDArray, outcomes: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
        """Yield the columns left and their weights. Each SVM starts from the last one's."""
        design = np.column_stack([X - X.mean(axis=0), np.ones(len(X))])
        kept = np.arange(X.shape[1])
        weights = np.zeros((len(outcomes), design.shape[1]))
        for size in self.sizes_:
            survivors = np.sort(best_first(np.sum(weights[:, :-1] ** 2, axis=0))[:size])
            with_intercept = np.append(survivors, -1)
            kept, design = kept[survivors], design[:, with_intercept]
            starts = zip(outcomes, weights[:, with_intercept], strict=True)
            weights = np.array([linear_svm(design, event, self.C, w) for event, w in starts])
            yield kept, weights[:, :-1]


def linear_svm(X: NDArray, event: NDArray, C: float, start: NDArray) -> NDArray:
    """Minimise ``|w|^2 / 2 + sum(cost * max(0, 1 - sign * Xw)^2)`` by Newton's method.

    On the rows inside the margin this is ridge regression, so the answer is exact once that set
    stops changing (Keerthi and DeCoste, JMLR 2005).
    """
    sign = np.where(event, 1.0, -1.0)
    cost = C / (2 * np.where(event, event.mean(), 1 - event.mean()))

    def loss(w: NDArray) -> float:
        return w @ w / 2 + cost @ np.maximum(1 - sign * (X @ w), 0) ** 2

    w = start
    for _ in range(_NEWTON_STEPS):
        inside = sign * (X @ w) < 1
        root = np.sqrt(2 * cost[inside])
        target = _ridge(X[inside] * root[:, None], sign[inside] * root)
        if np.array_equal(sign * (X @ target) < 1, inside):
            return target
        step, current = 1.0, loss(w)
        while step > 1e-6 and loss(w + step * (target - w)) > current:
            step /= 2
        w = w + step * (target - w)
    return w


def _ridge(X: NDArray, y: NDArray) -> NDArray:
    """Ridge weights with penalty 1, from the smaller of the two equivalent systems."""
    n_rows, n_columns = X.shape
    if n_rows < n_columns:
        return X.T @ np.linalg.solve(X @ X.T + np.eye(n_rows), y)
    return np.linalg.solve(X.T @ X + np.eye(n_columns), X.T @ y)
