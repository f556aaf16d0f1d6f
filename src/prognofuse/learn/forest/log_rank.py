"""The compiled loops that judge a survival tree's splits.

A row has a period in which its event fell, if any, and the events *expected* of it in each
period, had it the whole cohort's hazard (LeBlanc and Crowley, Biometrics 1992;48:411). A node
rescales these to its own events, period by period, so observed less expected is nearly its
log-rank score. A second score, weighted by time, finds hazards that cross. However many the
periods, a row then adds just four numbers to a histogram.
"""

import math
from typing import Any

from numba import int64, uint64

from prognofuse.learn.forest.kernels import Array, helper, lowest_bit

ROWS, EXPECTED, EXCESS, TREND = range(4)  # The columns of `here` and of a histogram.
_TREND_WEIGHT = 0.5  # Hazards differ in level more often than they cross.


@helper
def open_node(
    hazards: Any, rows: Array, weight: Array, y: Array, sums: Any, value: Array, may_split: bool
) -> tuple[int, bool]:
    """Write a node's mean events and expected events to `value`, and its rows' scores to `here`.

    Returns its weight, and whether it is to be split.
    """
    expected, least_events = hazards
    here, total, scratch = sums[0], sums[1], sums[2]
    n_periods = expected.shape[1]
    observed, due = total[: n_periods + 1], total[n_periods + 1 :]
    for k in range(len(total)):
        total[k] = 0
    mass = 0
    for i in range(len(rows)):
        row = rows[i]
        mass += weight[row]
        observed[y[row]] += weight[row]
        for k in range(n_periods):
            due[k] += weight[row] * expected[row, k]
    for k in range(n_periods):
        value[k], value[n_periods + k] = observed[k] / mass, due[k] / mass

    events = mass - observed[n_periods]
    if not may_split or events < 2 * least_events:
        return mass, False
    ratio, time = scratch[:n_periods], scratch[n_periods:]
    for k in range(n_periods):
        ratio[k] = observed[k] / max(due[k], 1e-300)
    _standard_times(observed[:n_periods], events, time)
    _score_rows(rows, weight, y, expected, ratio, time, here)
    total[0] = events  # Where `best_cut` looks for them.
    return mass, True


@helper
def fill_histogram(hazards: Any, codes: Array, n_bins: int, rows: Array, sums: Any) -> None:
    """Sum a node's rows by bin, and set a bit for each bin that they occupy."""
    here, histogram, present = sums[0], sums[3], sums[4]
    for i in range(len(rows)):
        code = uint64(codes[rows[i]])
        _add_row(here, i, histogram, code)
        present[code >> uint64(6)] |= uint64(1) << (code & uint64(63))


@helper
def fill_sides(hazards: Any, local: Array, last: int, sums: Any) -> None:
    """Sum a node's rows into bins 0 and 1: up to bin `last`, and beyond it."""
    here, histogram, present = sums[0], sums[3], sums[4]
    for i in range(len(local)):
        side = uint64(last - local[i]) >> uint64(63)
        _add_row(here, i, histogram, side)
        present[0] |= side + uint64(1)


@helper
def _standard_times(observed: Array, events: float, time: Array) -> None:
    """Give the periods' ranks mean 0 and variance 1 over a node's events, and no event 0."""
    mean = variance = 0.0
    for k in range(len(observed)):
        mean += k * observed[k] / events
    for k in range(len(observed)):
        variance += (k - mean) * (k - mean) * observed[k] / events
    for k in range(len(observed)):
        time[k] = (k - mean) / math.sqrt(max(variance, 1e-9))
    time[len(observed)] = 0


@helper
def _score_rows(
    rows: Array, weight: Array, y: Array, expected: Array, ratio: Array, time: Array, here: Array
) -> None:
    n_periods = len(ratio)
    for i in range(len(rows)):
        row = rows[i]
        due = timed = 0.0
        for k in range(n_periods):
            due += ratio[k] * expected[row, k]
            timed += ratio[k] * expected[row, k] * time[k]
        here[i, EXPECTED] = weight[row] * due
        here[i, EXCESS] = weight[row] * ((y[row] < n_periods) - due)
        here[i, TREND] = weight[row] * (time[y[row]] - timed)


@helper
def _add_row(here: Array, i: int, histogram: Array, code: Any) -> None:
    histogram[code, ROWS] += 1
    histogram[code, EXPECTED] += here[i, EXPECTED]
    histogram[code, EXCESS] += here[i, EXCESS]
    histogram[code, TREND] += here[i, TREND]


@helper
def best_cut(hazards: Any, n_bins: int, sums: Any, mass: int, sizes: Any) -> tuple[float, int, int]:
    """The best gain and the bins on either side of it; clears `histogram` and `present`.

    The gain is a weighted sum of the two scores' chi-squares, up to a factor. It is -1 if no cut
    leaves enough rows and expected events on each side, and -2 if all rows share a bin.
    """
    least_events, events, histogram, present = hazards[1], sums[1][0], sums[3], sums[4]
    best, below, above, previous = -1.0, 0, 0, 0
    passed = n_left = due = excess = trend = 0.0
    for block in range((n_bins + 63) >> 6):
        word, present[block] = present[block], 0
        while word:
            code = uint64(block * 64) + lowest_bit(word)  # type: ignore[call-arg]
            word &= word - uint64(1)
            n_left = passed
            if sizes[0] <= n_left <= sizes[1] and least_events <= due <= events - least_events:
                gain = (excess * excess + _TREND_WEIGHT * trend * trend) / (due * (events - due))
                if gain > best:
                    best, below, above = gain, previous, int64(code)
            passed += histogram[code, ROWS]
            due += histogram[code, EXPECTED]
            excess += histogram[code, EXCESS]
            trend += histogram[code, TREND]
            for k in range(4):
                histogram[code, k] = 0
            previous = int64(code)
    return (best if n_left else -2.0), below, above
