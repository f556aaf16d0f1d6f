"""Selection by the trace ratio criterion (Nie, Xiang, Jia, Zhang and Yan, AAAI 2008)."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from prognofuse.learn.selection.base import Selector, best_first, standardised


@dataclass(eq=False, repr=False)
class TraceRatio(Selector):
    """Keep the columns with the largest ratio of summed between- to within-class scatter.

    Parameters
    ----------
    n_features : int, default=10
        How many columns to keep; all, if there are fewer.
    standardise : bool, default=True
        Give each column variance 1 first, so that units do not matter.

    Attributes
    ----------
    between_, within_ : ndarray of shape (n_features_in_,)
        Each column's sums of squares.
    ratio_ : float
        The ratio that the kept columns reach.
    """

    n_features: int = 10
    _: KW_ONLY
    standardise: bool = True

    def _choose(self, X: NDArray, y: NDArray, groups: NDArray | None) -> NDArray:
        check_scalar(self.n_features, "n_features", Integral, min_val=1)
        varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
        X = standardised(X) if self.standardise else X - X.mean(axis=0)
        counts = np.bincount(y)
        means = np.eye(len(counts))[y].T @ X / counts[:, None]
        self.between_ = counts @ means**2
        self.within_ = np.sum((X - means[y]) ** 2, axis=0)

        between, within = self.between_[varying], self.within_[varying]
        self.ratio_ = 0.0
        # The ratio rises in every round until it is the greatest, so this ends.
        while True:
            kept = best_first(between - self.ratio_ * within)[: self.n_features]
            total = between[kept].sum()
            ratio = total / max(within[kept].sum(), 1e-12 * total, np.finfo(float).tiny)
            if ratio <= self.ratio_:
                return varying[kept]
            self.ratio_ = ratio
