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
def fill_histogram(_: None, codes: Array, n_bins: int, rows: Array, sums: Any) -> None:
    """Tally a node's rows by bin and class, and set a bit for each bin that they occupy."""
    here, histogram, present = sums[0], sums[3], sums[4]
    if len(rows) > 4 * n_bins:  # It is then quicker to look afterwards for the occupied bins.
        for i in range(len(rows)):
            histogram[codes[rows[i]], uint64(here[i, 1])] += here[i, 0]
        for code in range(uint64(n_bins)):
            for k in range(histogram.shape[1]):
                present[code >> uint64(6)] |= uint64(histogram[code, k] != 0) << (code & uint64(63))
    elif n_bins <= 64:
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
def fill_sides(_: None, local: Array, last: int, sums: Any) -> None:
    """Tally a node's rows into bins 0 and 1: up to bin `last`, and beyond it."""
    here, histogram, present = sums[0], sums[3], sums[4]
    word = uint64(0)
    for i in range(len(local)):
        side = uint64(last - local[i]) >> uint64(63)
        histogram[side, uint64(here[i, 1])] += here[i, 0]
        word |= side + _ONE
    present[0] = word


@helper
def best_cut(_: None, n_bins: int, sums: Any, mass: int, sizes: Any) -> tuple[float, int, int]:
    """The best gain and the bins on either side of it; clears `histogram` and `present`.

    The gain is proportional to the fall in Gini impurity. It is -1 if no cut leaves between
    `sizes[0]` and `sizes[1]` rows on the left, and -2 if all rows share a bin.
    """
    total, left, histogram, present = sums[1], sums[2], sums[3], sums[4]
    n_classes = len(total)
    best, below, above, previous = -1.0, 0, 0, 0
    passed = events = n_left = 0
    for k in range(n_classes):
        left[k] = 0
    for block in range((n_bins + 63) >> 6):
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
