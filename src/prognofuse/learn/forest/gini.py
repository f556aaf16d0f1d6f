"""The compiled loops that judge a classification tree's splits.

A *tally* packs a number of rows (high bits) and their whole-number weight (low bits) into one
integer. One addition updates both, and sums are exact whatever the order of the rows.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from prognofuse.learn.forest.kernels import Array, helper, lowest_bit

_WEIGHT_BITS = 40
_ONE_ROW = 1 << _WEIGHT_BITS
_WEIGHT = _ONE_ROW - 1
_ONE = np.uint64(1)


@helper
def open_node(
    _: None, rows: Array, weight: Array, y: Array, sums: Any, value: Array, may_split: bool
) -> tuple[int, bool]:
    """Write a node's class shares to `value`, and its rows' tallies and classes to `here`.

    Returns its weight, and whether it is to be split.
    """
    here, total = sums[0], sums[1]
    for k in range(len(total)):
        total[k] = 0
    mass = 0
    for i in range(len(rows)):
        amount, label = weight[rows[i]], y[rows[i]]
        here[i, 0], here[i, 1] = _ONE_ROW + amount, label
        total[label] += amount
        mass += amount
    for k in range(len(total)):
        value[k] = total[k] / mass
        may_split &= total[k] < mass
    return mass, may_split


@helper
def try_column(
    _: None, codes: Array, n_bins: int, rows: Array, sums: Any, mass: int, sizes: Any
) -> tuple[float, int, int]:
    """The best gain of any cut, and the bins on either side of it."""
    here, total, left, histogram, present = sums
    _fill_histogram(codes, n_bins, rows, here, histogram, present)
    return _best_cut(histogram, present[: (n_bins + 63) >> 6], total, left, mass, sizes)


@helper
def try_cut(_: None, local: Array, last: int, sums: Any, mass: int, sizes: Any) -> float:
    """The gain of cutting a node's `local` codes after bin `last`."""
    here, total, left, histogram, present = sums
    _fill_sides(local, last, here, histogram, present)
    return _best_cut(histogram, present[:1], total, left, mass, sizes)[0]


@helper
def _fill_histogram(
    codes: Array, n_bins: int, rows: Array, here: Array, histogram: Array, present: Array
) -> None:
    """Tally a node's rows by bin and class, and set a bit for each bin that they occupy."""
    if n_bins <= 64:
        word = uint64(0)
        for i in range(len(rows)):
            code = uint64(codes[rows[i]])
            histogram[code, uint64(here[i, 1])] += here[i, 0]
            word |= _ONE << code
        present[0] = word
    else:
        for i in range(len(rows)):
            code = uint64(codes[rows[i]])
            histogram[code, uint64(here[i, 1])] += here[i, 0]
            present[code >> uint64(6)] |= _ONE << (code & uint64(63))


@helper
def _fill_sides(local: Array, last: int, here: Array, histogram: Array, present: Array) -> None:
    """Tally a node's rows into bins 0 and 1: up to bin `last`, and beyond it."""
    word = uint64(0)
    for i in range(len(local)):
        side = uint64(last - local[i]) >> uint64(63)
        histogram[side, uint64(here[i, 1])] += here[i, 0]
        word |= side + _ONE
    present[0] = word


@helper
def _best_cut(
    histogram: Array, present: Array, total: Array, left: Array, mass: int, sizes: Any
) -> tuple[float, int, int]:
    """The best gain and the bins on either side of it; clears `histogram` and `present`.

    The gain is proportional to the fall in Gini impurity. It is -1 if no cut leaves between
    `sizes[0]` and `sizes[1]` rows on the left, and -2 if all rows share a bin.
    """
    n_classes = len(total)
    best, below, above, previous = -1.0, 0, 0, 0
    passed = events = n_left = 0
    for k in range(n_classes):
        left[k] = 0
    for block in range(len(present)):
        word, present[block] = present[block], 0
        while word:
            code = uint64(block * 64) + lowest_bit(word)  # type: ignore[call-arg]
            word &= word - _ONE
            n_left = passed >> _WEIGHT_BITS
            if sizes[0] <= n_left <= sizes[1]:
                mass_left = float(passed & _WEIGHT)
                if n_classes == 2:
                    gap = float(events & _WEIGHT) * mass - mass_left * total[1]
                    spread = gap * gap
                else:
                    spread = 0.0
                    for k in range(n_classes):
                        gap = float(left[k] & _WEIGHT) * mass - mass_left * total[k]
                        spread += gap * gap
                gain = spread / (mass_left * (mass - mass_left))
                if gain > best:
                    best, below, above = gain, previous, int64(code)
            if n_classes == 2:
                passed += histogram[code, 0] + histogram[code, 1]
                events += histogram[code, 1]
                histogram[code, 0] = histogram[code, 1] = 0
            else:
                for k in range(n_classes):
                    passed += histogram[code, k]
                    left[k] += histogram[code, k]
                    histogram[code, k] = 0
            previous = int64(code)
    return (best if n_left else -2.0), below, above
