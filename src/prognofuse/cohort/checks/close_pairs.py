"""Finding the rows that are close in nearly every column, in time near linear in rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import Floats

Rows = NDArray[np.intp]

_CLOSE = 0.1  # Values are close if their ranks differ by at most this share of the patients.
_SORTINGS, _BINS, _BATCH = 24, 12, 10_000


class Ranks(NamedTuple):
    """For each cell, the shares of patients `below` its value and `up_to` it: 0 and 1 if empty."""

    below: NDArray[np.float32]
    up_to: NDArray[np.float32]

    def closeness(self, first: Rows | slice | int, second: Rows | slice) -> NDArray[np.float32]:
        """The sum over columns of -log(the share of patients between the two rows' values)."""
        between = np.maximum(self.up_to[first], self.up_to[second])
        between -= np.minimum(self.below[first], self.below[second])
        return -np.log(between, out=between).sum(axis=1)


def rank_cells(X: Floats) -> Ranks:
    """Each cell's place in its column."""
    below, up_to = np.zeros(X.T.shape, np.float32), np.ones(X.T.shape, np.float32)
    for j, column in enumerate(X.T):
        filled = ~np.isnan(column)
        _, codes, counts = np.unique(column[filled], return_inverse=True, return_counts=True)
        running = np.cumsum(counts)
        below[j, filled] = ((running - counts) / filled.sum())[codes]
        up_to[j, filled] = (running / filled.sum())[codes]
    return Ranks(np.ascontiguousarray(below.T), np.ascontiguousarray(up_to.T))


def close_pairs(ranks: Ranks, empty: NDArray[np.bool_], units: Rows) -> Rows:
    """Pairs that are close in all but two, or a fifth, of their filled columns; closest first.

    Comparing all pairs would take quadratic time. The rows are sorted several times, by coarse
    values of the columns in a random order, and each is compared with the next one (the sorted
    neighbourhood method: Hernandez and Stolfo, SIGMOD 1995).
    """
    n_rows = len(empty)
    percentiles = np.where(empty, -1, 50 * (ranks.below + ranks.up_to)).astype(np.int8)
    by_column = np.ascontiguousarray(percentiles.T)
    rng = np.random.default_rng(0)
    found = []
    for _ in range(_SORTINGS):
        order = np.argsort(_sort_key(by_column, rng), kind="stable")
        rows = percentiles[order]
        filled = (rows[1:] >= 0) & (rows[:-1] >= 0)
        apart = (np.abs(rows[1:] - rows[:-1]) > 100 * _CLOSE) & filled
        n_filled = filled.sum(axis=1, dtype=np.int16)
        allowed = np.minimum(np.maximum(2, n_filled // 5), n_filled // 3)
        close = np.flatnonzero(apart.sum(axis=1, dtype=np.int16) <= allowed)
        first, second = np.sort([order[close], order[close + 1]], axis=0)
        found.append((first * n_rows + second)[units[first] != units[second]])
    pairs = np.column_stack(np.divmod(pd.unique(np.concatenate(found)), n_rows))
    batches = np.array_split(pairs, len(pairs) // _BATCH + 1)
    closeness = np.concatenate([ranks.closeness(*batch.T) for batch in batches])
    return pairs[np.argsort(-closeness, kind="stable")]


def _sort_key(by_column: NDArray[np.int8], rng: np.random.Generator) -> NDArray[np.int64]:
    """Each row's bins in as many columns as one integer holds. The bins' edges vary."""
    key, room = np.zeros(by_column.shape[1], dtype=np.int64), 2**62
    for j in rng.permutation(len(by_column)):
        bins = np.append((np.arange(101) * _BINS + rng.integers(100)) // 100 + 1, 0)  # 0 if empty.
        used = np.unique(bins[by_column[j, :1000]])
        room //= len(used) + 1
        if not room:
            break
        key = key * (len(used) + 1) + np.searchsorted(used, bins)[by_column[j]]
    return key
