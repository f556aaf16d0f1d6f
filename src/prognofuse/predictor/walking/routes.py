"""Trees as the arrays by which rows are walked down them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from prognofuse.predictor.arrays import Floats


class Routes(NamedTuple):
    """A leaf leads to itself, and reads column 0, so a walk may overshoot it without harm."""

    is_split: NDArray[np.bool_]
    feature: NDArray[np.int64]
    threshold: Floats
    children: NDArray[np.int64]  # Node i's are at 2i and 2i + 1: left, then right.

    @classmethod
    def of(cls, feature: NDArray, threshold: Floats, left: NDArray, right: NDArray) -> Self:
        """A leaf is a node whose `left` is negative."""
        is_split, itself = left >= 0, np.arange(len(left), dtype=np.int64)
        children = np.column_stack([np.where(is_split, side, itself) for side in (left, right)])
        feature = np.where(is_split, feature, 0).astype(np.int64)
        return cls(is_split, feature, np.array(threshold), children.ravel())
