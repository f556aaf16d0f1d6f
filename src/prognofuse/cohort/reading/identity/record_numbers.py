"""Telling numbers that were handed out to records from numbers that were measured.

Patients share a measured value by chance, about as often as they have neighbouring values. A
record number is handed out once, so it has neighbours but no ties, however many gaps it has.
"""

import re

import numpy as np
import scipy
from numpy.typing import NDArray

from prognofuse.tables.blocks import column_ranges, count_distinct, tally
from prognofuse.tables.values.infer import FEW_VALUES
from prognofuse.tables.values.names import names_row_number, words

Numbers = NDArray[np.float64]

_CHANCE = 1e-5  # Small, since a table of counts may have thousands of columns.
_LEAST_PHONE_NUMBER = 1e8  # Nine digits, once a leading 0 is lost.
_FEWEST_PAIRS = 15  # Of neighbouring numbers, to judge how evenly they occur.
_SERIAL = re.compile(
    r"(?:serial|seq|sequence|running|row|s|sl|sr|lfd|laufende) ?(?:no|nr|num|number|nummer)"
    r"|serial|seqn|.*(?:序号|序號|行号)"
)
_QUANTITY = re.compile(
    r"\b(?:platelets?|plt|years?|months?|weeks?|days?|hours?|minutes?|dose|score)\b"
    r"|血小板|年份|天数|周数|剂量|评分"
)


def are_record_numbers(header: str, values: Numbers, share_used: float) -> bool:
    """Whether a column's filled cells, in the file's order, number the records.

    They come from `share_used` of the table's rows, as patients who are left out leave gaps.
    """
    if (values % 1).any():
        return False
    distinct = np.unique(values)
    if len(distinct) <= FEW_VALUES:
        return False
    if names_serial(header):
        return True
    low, high = distinct[0], distinct[-1]
    all_differ = len(distinct) == len(values)
    running = high < low + 1.25 * len(values) / share_used
    long = low >= 1e6 and high / 10 < low and (values % 10).any()
    if all_differ and (running or long):
        return True
    if _QUANTITY.search(words(header)) or 1900 <= low < high <= 2100:
        return False
    return (
        bool(_avoids_ties(np.diff(np.sort(values))))
        or _counts_along(values, names_row_number(header))
        or bool(_restart_in_any_order(values[:, None], len(distinct))[0])
        or (all_differ and _drawn_from_a_register(values))
    )


def may_be_record_numbers(X: Numbers) -> NDArray[np.bool_]:
    """Which columns have values that `are_record_numbers` or `are_phone_numbers` might accept."""
    ordered = np.sort(X, axis=0)
    sorted_steps, n_distinct = np.diff(ordered, axis=0), count_distinct(ordered)
    filled_first = np.take_along_axis(X, np.argsort(np.isnan(X), axis=0, kind="stable"), axis=0)
    steps, high = np.diff(filled_first, axis=0), np.fmax.reduce(X)
    signs = [
        ~(sorted_steps == 0).any(axis=0),
        *map(_avoids_ties, (sorted_steps, steps, -steps)),
        _restart_in_any_order(X, n_distinct),
    ]
    return (high >= _LEAST_PHONE_NUMBER) | ((n_distinct > FEW_VALUES) & np.any(signs, axis=0))


def names_serial(header: str) -> bool:
    """Whether the header promises a serial number."""
    return bool(_SERIAL.fullmatch(words(header)))


def are_phone_numbers(values: Numbers) -> bool:
    """Whether filled cells hold numbers that reach a person, be they few, shared or among zeros.

    These are long, exact to the last digit and of one length. An amount that large is rounded,
    or spreads over several lengths.
    """
    written = np.unique(values[values != 0])
    long = written[(written >= _LEAST_PHONE_NUMBER) & (written % 1 == 0) & (written % 1000 != 0)]
    n_of_one_length = np.bincount(np.log10(long).astype(np.intp), minlength=1).max()
    return bool(n_of_one_length > 0.75 * len(written))


def _avoids_ties(steps: Numbers) -> NDArray[np.bool_]:
    """Whether steps of 0 are far too rare beside steps of 1. Chance gives at least half as many."""
    n_ties, n_neighbours = (np.count_nonzero(steps == size, axis=0) for size in (0, 1))
    chance = scipy.special.bdtr(n_ties, n_ties + n_neighbours, 1 / 3)
    return (10 * n_ties < n_neighbours) & (chance < _CHANCE)


def _counts_along(values: Numbers, headed_so: bool) -> bool:
    """Whether the numbers run up or down the file, and perhaps start again in each cohort or site.

    The runs must be long: an age also rises by one from each of a patient's rows to the next.
    """
    steps, most_restarts = np.diff(values), 0.3 if headed_so else 0.1
    return any(np.mean(s < 0) <= most_restarts and _avoids_ties(s) for s in (steps, -steps))


def _restart_in_any_order(X: Numbers, n_distinct: NDArray[np.intp] | int) -> NDArray[np.bool_]:
    """Whether 1, 2, 3 and so on occur once in each cohort: more evenly than counts of chance do."""
    low, high = column_ranges(X)
    restarts: NDArray[np.bool_] = (low >= 0) & (low <= 3) & (high <= 2 * n_distinct)
    # Empty cells are counted with the zeros, which belong to no pair.
    each = tally(np.nan_to_num(X[:, restarts]).astype(np.intp), np.ones(len(X)))
    first, second = each[1:-1:2], each[2::2]
    is_whole = np.arange(2, len(each), 2)[:, None] <= high[restarts]
    total = (first + second) * is_whole
    # The index of dispersion within pairs of neighbours: chi-squared if the counts are Poisson.
    dispersion = np.sum(is_whole * (first - second) ** 2 / np.maximum(total, 1), axis=0)
    n_pairs = np.count_nonzero(total, axis=0)
    even = (dispersion < n_pairs / 2) & (scipy.special.chdtr(n_pairs, dispersion) < _CHANCE)
    restarts[restarts] = (n_pairs >= _FEWEST_PAIRS) & even
    return restarts


def _drawn_from_a_register(values: Numbers) -> bool:
    """Whether sparse numbers spread evenly, and order the file or lie in a narrow band.

    A measurement has tails, even if the file is sorted by it.
    """
    low, high, steps = values.min(), values.max(), np.diff(values)
    in_order = (steps > 0).all() or (steps < 0).all()
    if len(values) < 80 or not (in_order or low >= max(10_000, 2 * (high - low))):
        return False
    scaled = np.sort(values - low) / (high - low)
    kuiper_distance = np.ptp(scaled - np.linspace(0, 1, len(values)))
    # An even spread gives about 0 and 0.29; a bell curve about 0.3 and 0.2.
    return bool(kuiper_distance < 0.2 and scaled.std() > 0.265)
