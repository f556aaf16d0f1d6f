"""Finding the rows that are close in nearly every column, in time near linear in rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import Floats
from prognofuse.tables.blocks import dense_ranks

Rows = NDArray[np.intp]

_CLOSE = 0.1  # Values are close if their ranks differ by at most this share of the patients.
_SORTINGS, _BINS, _BATCH = 24, 12, 10_000
_CACHED_ROWS = 2**15
_FACTORS = 5  # So many shares, each of at least one in ten million, have a product in float32.


class Ranks(NamedTuple):
    """For each cell, the shares of patients `below` its value and `up_to` it: 0 and 1 if empty."""

    below: NDArray[np.float32]
    up_to: NDArray[np.float32]

    def closeness(self, first: Rows | slice | int, second: Rows | slice) -> NDArray[np.float32]:
        """The sum over columns of -log(the share of patients between the two rows' values)."""
        total: NDArray[np.float32] = np.zeros(1, np.float32)
        for start in range(0, self.below.shape[1], _FACTORS):
            product = np.ones(1, np.float32)
            for j in range(self.below.shape[1])[start : start + _FACTORS]:
                below, up_to = self.below[:, j], self.up_to[:, j]
                between = np.maximum(up_to[first], up_to[second])
                between -= np.minimum(below[first], below[second])
                product = np.multiply(between, product, out=between)
            total = total - np.log(product)
        return total

    def closeness_to(self, row: int) -> NDArray[np.float32]:
        """Of every row to this one, in pieces that stay in a processor's cache."""
        starts = range(0, len(self.below), _CACHED_ROWS)
        return np.hstack([self.closeness(row, slice(i, i + _CACHED_ROWS)) for i in starts])


def rank_cells(X: Floats) -> Ranks:
    """Each cell's place in its column."""
    below, up_to = np.empty_like(X, np.float32, "F"), np.empty_like(X, np.float32, "F")
    for j in range(X.shape[1]):
        ranks = dense_ranks(X[:, j : j + 1])[:, 0]
        running = np.cumsum(np.bincount(ranks)[1:])
        shares = np.append(0, running / running.max(initial=1))
        below[:, j], up_to[:, j] = np.append(0, shares[:-1])[ranks], np.append(1, shares[1:])[ranks]
    return Ranks(below, up_to)


def close_pairs(ranks: Ranks, empty: NDArray[np.bool_], units: Rows) -> Rows:
    """Pairs that are close in all but two, or a fifth, of their filled columns; closest first.

    Comparing all pairs would take quadratic time. The rows are sorted several times, by coarse
    values of the columns in a random order, and each is compared with the next one (the sorted
    neighbourhood method: Hernandez and Stolfo, SIGMOD 1995).
    """
    n_rows = len(empty)
    percentiles = (50 * (ranks.below + ranks.up_to)).astype(np.int8)
    percentiles[empty] = -1
    by_row, by_column = np.ascontiguousarray(percentiles), np.ascontiguousarray(percentiles.T)
    rng = np.random.default_rng(0)
    found = []
    for _ in range(_SORTINGS):
        order = _stable_order(_sort_key(by_column, rng))
        batches = (order[start : start + _BATCH + 1] for start in range(0, n_rows, _BATCH))
        close = np.flatnonzero(np.hstack([_near_next(by_row.take(rows, 0)) for rows in batches]))
        first, second = np.sort([order[close], order[close + 1]], axis=0)
        found.append((first * n_rows + second)[units[first] != units[second]])
    pairs = np.column_stack(np.divmod(pd.unique(np.concatenate(found)), n_rows))
    return pairs[np.argsort(-ranks.closeness(*pairs.T), kind="stable")]


def _near_next(rows: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Whether each row of percentiles is close to the next one."""
    filled = (rows[1:] | rows[:-1]) >= 0
    apart = (np.abs(rows[1:] - rows[:-1]) > round(100 * _CLOSE)) & filled
    # Along short rows, this is several times as quick as `sum`. There are under 256 columns.
    n_filled, n_apart = (np.einsum("ij->i", each.view(np.uint8)) for each in (filled, apart))
    return n_apart <= np.minimum(np.maximum(2, n_filled // 5), n_filled // 3)


def _stable_order(keys: NDArray[np.int64]) -> Rows:
    """As NumPy's stable sort gives it, which takes several times as long as its default."""
    order = np.argsort(keys)
    is_new = np.diff(keys[order], prepend=0) != 0
    return order if is_new.all() else np.sort(np.cumsum(is_new) * len(keys) + order) % len(keys)


def _sort_key(by_column: NDArray[np.int8], rng: np.random.Generator) -> NDArray[np.int64]:
    """Each row's bins in as many columns as one integer holds. The bins' edges vary."""
    key, room = np.zeros(by_column.shape[1], dtype=np.int64), 2**62
    for j in rng.permutation(len(by_column)):
        bins = np.append((np.arange(101) * _BINS + rng.integers(100)) // 100 + 1, 0)  # 0 if empty.
        used = np.unique(bins[by_column[j, :1000]])
        room //= len(used) + 1
        if not room:
            break
        key *= len(used) + 1
        key += np.searchsorted(used, bins).take(by_column[j])
    return key
