"""Selection by Pearson correlation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.selection.base import Selector, best_first, outcome_correlation, standardised

_Z_FOR_TEN_PERCENT = 1.645


@dataclass(eq=False, repr=False, kw_only=True)
class PearsonFilter(Selector):
    """Keep columns that correlate with the outcome, and one of each set of near copies.

    Parameters
    ----------
    floor : float, optional
        Least absolute correlation with the outcome. By default ``1.645 / sqrt(rows)``, which one
        unrelated column in ten reaches by chance.
    ceiling : float, default=0.9
        Of columns correlated above this, the one closest to the outcome is kept.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        Absolute correlations; with several classes, the largest of one against the rest.
    floor_ : float
        The floor that was applied.
    """

    floor: float | None = None
    ceiling: float = 0.9

    def _choose(self, X: NDArray, y: NDArray, groups: NDArray | None) -> list[int]:
        self.floor_ = _Z_FOR_TEN_PERCENT / len(y) ** 0.5 if self.floor is None else self.floor
        if self.floor_ < 0 or not 0 < self.ceiling <= 1:
            raise ValueError(
                "floor must be at least 0 and ceiling in (0, 1]; "
                f"got {self.floor!r} and {self.ceiling!r}."
            )
        self.scores_ = outcome_correlation(X, y)
        waiting = best_first(self.scores_)[: np.sum(self.scores_ >= self.floor_)]
        columns = standardised(X[:, waiting]).T / np.sqrt(len(y))
        is_kept = np.ones(len(waiting), dtype=bool)
        for rank, column in enumerate(columns):
            if is_kept[rank]:
                similarity = np.minimum(np.abs(columns[rank + 1 :] @ column), 1)
                is_kept[rank + 1 :] &= similarity <= self.ceiling
        return waiting[is_kept].tolist()
