"""ReliefF (Kononenko, ECML 1994)."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.utils import check_random_state, check_scalar

from prognofuse.learn.core.data import class_shares, unit_codes
from prognofuse.learn.selection.base import Selector, best_first


@dataclass(eq=False, repr=False)
class ReliefF(Selector):
    """Keep columns that differ more between neighbours of unlike class than of like class.

    Parameters
    ----------
    n_features : int, default=10
        The most columns to keep. A column must also score above 0.
    n_neighbors : int, default=5
        Hits, and misses from each other class. Rows of one group are not each other's neighbours.
    max_rows : int, default=500
        Neighbours are found for at most this many rows, drawn at random, but among all rows.
    random_state : int, optional
        Seeds that draw.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Mean range-scaled difference to the misses, less that to the hits.
    """

    n_features: int = 10
    _: KW_ONLY
    n_neighbors: int = 5
    max_rows: int = 500
    random_state: int | None = None

    def _choose(self, X: NDArray, y: NDArray, groups: NDArray | None) -> NDArray:
        for name in ("n_features", "n_neighbors", "max_rows"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        spans = np.ptp(X, axis=0)
        X = (X - X.min(axis=0)) / np.where(spans > 0, spans, 1)
        patients = unit_codes(groups, len(y))
        anchors = check_random_state(self.random_state).permutation(len(y))[: self.max_rows]
        anchors.sort()
        shares = class_shares(y)

        self.scores_ = np.zeros(X.shape[1])
        for label, share in enumerate(shares):
            in_class = y == label
            is_self = patients[anchors, None] == patients[in_class]
            weights = np.where(in_class[anchors], -1, share / (1 - shares[y[anchors]]))
            gaps = self._mean_gaps(X[anchors], X[in_class], is_self)
            self.scores_ += weights @ gaps / len(anchors)
        return best_first(self.scores_)[: min(self.n_features, np.sum(self.scores_ > 0))]

    def _mean_gaps(self, rows: NDArray, candidates: NDArray, barred: NDArray) -> NDArray:
        """Each row's mean absolute difference, by column, to its nearest allowed candidates."""
        distances = cdist(rows, candidates, "cityblock")
        distances[barred] = np.inf
        k = min(self.n_neighbors, len(candidates))
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        allowed = ~np.take_along_axis(barred, nearest, axis=1)
        gaps = sum(np.abs(rows - candidates[nearest[:, j]]) * allowed[:, [j]] for j in range(k))
        return gaps / np.maximum(allowed.sum(axis=1, keepdims=True), 1)
