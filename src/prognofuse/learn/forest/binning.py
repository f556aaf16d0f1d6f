"""Columns as byte codes, so that growing a tree counts instead of sorting."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_BINS = 256


class Bins(NamedTuple):
    """One row per column of the data."""

    codes: NDArray[np.uint8]  # Each value's bin.
    lowest: NDArray[np.float64]  # The least value in each bin.
    highest: NDArray[np.float64]  # The greatest.
    count: NDArray[np.int64]  # Bins in use.


def bin_columns(X: NDArray[np.float64]) -> Bins:
    """Give each distinct value a bin, or use quantiles where there are more than 256."""
    n_rows, n_columns = X.shape
    bins = Bins(
        np.empty((n_columns, n_rows), np.uint8),
        np.zeros((n_columns, MAX_BINS)),
        np.zeros((n_columns, MAX_BINS)),
        np.empty(n_columns, np.int64),
    )
    step = max(1, 2**18 // n_rows)
    for first in range(0, n_columns, step):
        block = slice(first, first + step)
        _fill(np.ascontiguousarray(X[:, block].T), Bins._make(array[block] for array in bins))
    return bins


def _fill(columns: NDArray[np.float64], bins: Bins) -> None:
    n_rows = columns.shape[1]
    order = np.argsort(columns, axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    opens = np.ones(columns.shape, bool)
    opens[:, 1:] = ordered[:, 1:] != ordered[:, :-1]

    # Equal values share the quantile of the first of them.
    crowded = opens.sum(axis=1) > MAX_BINS
    quantile = np.maximum.accumulate(
        opens[crowded] * (np.arange(n_rows) * MAX_BINS // n_rows), axis=1
    )
    opens[crowded, 1:] = quantile[:, 1:] != quantile[:, :-1]

    codes = np.cumsum(opens, axis=1) - 1
    np.put_along_axis(bins.codes, order, codes, axis=1)
    bins.count[:] = codes[:, -1] + 1
    used = np.arange(MAX_BINS) < bins.count[:, None]
    bins.lowest[used] = ordered[opens]
    bins.highest[used] = ordered[np.roll(opens, -1, axis=1)]
