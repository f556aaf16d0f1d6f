"""Columns as byte codes, so that growing a tree counts instead of sorting."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.forest import kernels

MAX_BINS = 256


class Bins(NamedTuple):
    """One row per column of the data."""

    codes: NDArray[np.uint8]  # Each value's bin.
    lowest: NDArray[np.float64]  # The least value in each bin.
    highest: NDArray[np.float64]  # The greatest.
    n_used: NDArray[np.int64]


def bin_columns(X: NDArray[np.float64]) -> Bins:
    """Give each distinct value a bin, or use quantiles where there are more than 256."""
    n_rows, n_columns = X.shape
    bins = Bins(
        np.empty((n_columns, n_rows), np.uint8),
        np.empty((n_columns, MAX_BINS)),
        np.empty((n_columns, MAX_BINS)),
        np.empty(n_columns, np.int64),
    )
    step = max(8, 2**17 // n_rows)
    for first in range(0, n_columns, step):
        block = slice(first, first + step)
        columns = X[:, block].T.copy()
        kernels.bin_values(columns, np.argsort(columns), *(array[block] for array in bins))
    return bins
