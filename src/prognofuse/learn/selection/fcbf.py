"""The fast correlation-based filter (Yu and Liu, ICML 2003)."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from sklearn.utils import check_scalar

from prognofuse.learn.selection.base import Selector, best_first

_ROUNDING = 1e-12


@dataclass(eq=False, repr=False, kw_only=True)
class FCBF(Selector):
    """Keep columns that tell more of the outcome than any better column tells of them.

    Parameters
    ----------
    n_bins : int, default=4
        Columns with more distinct values are cut at their quantiles into this many bins.
    threshold : float, default=0
        A column's symmetrical uncertainty with the outcome must exceed this.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Symmetrical uncertainty with the outcome, from 0 to 1.
    """

    n_bins: int = 4
    threshold: float = 0.0

    def _choose(self, X: NDArray, y: NDArray, groups: NDArray | None) -> list[int]:
        check_scalar(self.n_bins, "n_bins", Integral, min_val=2)
        bins = _quantile_bins(X, self.n_bins)
        self.scores_ = symmetrical_uncertainty(bins, y)
        waiting = best_first(self.scores_)[: np.sum(self.scores_ > self.threshold + _ROUNDING)]
        kept = []
        while len(waiting):
            best, waiting = waiting[0], waiting[1:]
            kept.append(best)
            overlap = symmetrical_uncertainty(bins[:, waiting], bins[:, best])
            waiting = waiting[overlap < self.scores_[waiting] - _ROUNDING]
        return kept


def symmetrical_uncertainty(columns: NDArray, other: NDArray) -> NDArray:
    """``2 I(A;B) / (H(A) + H(B))`` of each column of codes with one other vector of codes."""
    n_rows, n_columns = columns.shape
    shape = (n_columns, columns.max(initial=0) + 1, other.max() + 1)
    cells = (np.arange(n_columns) * shape[1] + columns) * shape[2] + other[:, None]
    joint = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape) / n_rows
    summed_entropy = entr(joint.sum(axis=2)).sum(axis=1) + entr(joint.sum(axis=1)).sum(axis=1)
    mutual_information = summed_entropy - entr(joint).sum(axis=(1, 2))
    return 2 * mutual_information / np.where(summed_entropy > _ROUNDING, summed_entropy, np.inf)


def _quantile_bins(X: NDArray, n_bins: int) -> NDArray[np.intp]:
    """Codes from 0. A column with few values keeps them apart, however rare one is."""
    ordered = np.sort(X, axis=0)
    edges = np.quantile(ordered, np.arange(1, n_bins) / n_bins, axis=0)
    bins = np.sum(edges[:, None] < X, axis=0)
    n_values = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    for column in np.flatnonzero(n_values <= n_bins):
        bins[:, column] = np.searchsorted(np.unique(ordered[:, column]), X[:, column])
    return bins
