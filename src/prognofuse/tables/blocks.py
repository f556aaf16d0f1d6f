"""Work on a block of columns at a time: few calls for a wide table, little memory for a tall."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_CELLS = 2**16  # As floats, a block and its temporaries stay in a processor's cache.


def column_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Consecutive columns, at least one in each block."""
    width = max(1, _CELLS // max(n_rows, 1))
    return [slice(start, start + width) for start in range(0, n_columns, width)]


def by_blocks(function: Callable[[NDArray], NDArray], X: NDArray) -> NDArray:
    """`function(X)`, for a function whose result has the columns of X on its last axis."""
    blocks = column_blocks(*X.shape) or [slice(0)]
    return np.concatenate([function(np.asfortranarray(X[:, block])) for block in blocks], axis=-1)


def column_ranges(X: Floats) -> Floats:
    """Each column's least and greatest value, as two rows. NaN where it has none."""
    return np.array([np.fmin.reduce(X, initial=np.nan), np.fmax.reduce(X, initial=np.nan)])


def marked_cells(marks: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """`np.nonzero`, which is several times slower on a matrix than on a vector."""
    return np.divmod(np.flatnonzero(marks), max(marks.shape[1], 1))


def count_distinct(ordered: Floats) -> NDArray[np.intp]:
    """The number of different values in each sorted column."""
    has_any = ~np.isnan(ordered[:1]).all(axis=0)
    return np.count_nonzero(ordered[1:] > ordered[:-1], axis=0) + has_any


def sorted_quantiles(ordered: Floats, shares: Sequence[float]) -> Floats:
    """`np.nanquantile` of sorted columns, which would itself take them one by one."""
    if not len(ordered):
        return np.full((len(shares), ordered.shape[1]), np.nan)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    weight, position = np.modf(np.outer(shares, last))
    before = position.astype(np.intp)
    low, high = (np.take_along_axis(ordered, i, 0) for i in (before, np.minimum(before + 1, last)))
    return np.where(weight < 0.5, low + (high - low) * weight, high - (high - low) * (1 - weight))


def dense_ranks(X: Floats) -> NDArray[np.intp]:
    """Each cell's place among its column's different values, from 1. An empty cell gets 0."""
    empty = np.isnan(X)
    filled = np.where(empty, np.inf, X).T  # NumPy's quickest sort does not take NaN.
    order = np.argsort(filled)
    order += len(X) * np.arange(len(order))[:, None]
    ordered = filled.ravel()[order]
    is_new = np.ones(ordered.shape, dtype=bool)
    is_new[:, 1:] = ordered[:, 1:] > ordered[:, :-1]
    ranks = np.empty(X.size, dtype=np.intp)
    ranks[order] = np.cumsum(is_new, axis=1)
    return ranks.reshape(X.shape, order="F") * ~empty


def tally(ranks: NDArray[np.intp], weights: NDArray) -> Floats:
    """The sum of the rows' weights at each of the `dense_ranks`, with a column for each column."""
    height, width = ranks.max(initial=0) + 1, ranks.shape[1]
    rows = np.flatnonzero(weights)
    bins = ranks.T.take(rows, axis=1) + height * np.arange(width)[:, None]
    sums = np.bincount(bins.ravel(), np.tile(weights[rows] * 1.0, width), height * width)
    return sums.astype(np.float64, copy=False).reshape(width, height).T
