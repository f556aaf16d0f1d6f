"""Which of many columns of numbers `FollowUpJudge` needs to see, unless their names say so.

Each test is a necessary condition of one of its verdicts, and takes a block of columns at once.
"""

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import Floats, may_tie_to_classes
from prognofuse.cohort.checks.follow_up_leaks import (
    COPIES_TIME,
    FOLLOWS_TIME,
    MARKED_EVENTS,
    ORDERS_EVENTS,
    SAME_RATIO,
    STRAY_SHARE,
    FollowUpJudge,
)
from prognofuse.measure.statistic import Flags
from prognofuse.tables.blocks import column_ranges, dense_ranks, sorted_quantiles, tally
from prognofuse.tables.values.infer import FEW_VALUES

Ranks = NDArray[np.intp]

_FIRST_YEAR, _LAST_DAY = 1950, 100_000  # Any date that is written as a number lies between.
_ROUNDING = 1e-9


def may_follow_outcome(judge: FollowUpJudge, X: Floats) -> Flags:
    """False for each column in which the judge would find nothing."""
    ranks, filled, (low, high) = dense_ranks(X), ~np.isnan(X), column_ranges(X)
    signs = [(low >= _FIRST_YEAR) & (high < _LAST_DAY), _may_equal_time(X, judge.time)]
    for happened, _ in judge.divisions:
        signs.append(may_tie_to_classes(ranks, happened.astype(np.intp)))
        signs.append(filled[~happened].sum(axis=0) <= STRAY_SHARE * filled.sum(axis=0))
    event = judge.event
    events = tally(ranks, event)
    only_events = (events >= MARKED_EVENTS * event.sum()) & (tally(ranks, ~event) == 0)
    signs.append(only_events[1:].any(axis=0))

    order = np.abs(_order_of_events(judge, ranks, events[1:])) + _ROUNDING
    signs.append(order >= FOLLOWS_TIME)
    may_copy = order >= ORDERS_EVENTS
    own, time = X[:, may_copy], judge.time
    may_copy[may_copy] = _may_copy_time(own, time) | _may_copy_time(own[event], time[event])
    return np.any([*signs, may_copy], axis=0)


def _order_of_events(judge: FollowUpJudge, ranks: Ranks, counts: Floats) -> Floats:
    """The correlation of a column's midranks among the events with the ranks of their times."""
    time_ranks = np.zeros(len(ranks))
    time_ranks[judge.event] = judge.event_ranks
    n, sums = np.maximum(counts.sum(axis=0), 1), tally(ranks, time_ranks)[1:]
    centred = np.cumsum(counts, axis=0) - counts / 2 - n / 2
    of_times = time_ranks**2 @ (ranks > 0) - sums.sum(axis=0) ** 2 / n
    spread = np.sqrt((counts * centred**2).sum(axis=0) * np.maximum(of_times, 0))
    return (sums * centred).sum(axis=0) / np.maximum(spread, _ROUNDING)


def _may_copy_time(X: Floats, time: Floats) -> Flags:
    """Splitting both at their medians shows some pairs to be concordant, and some discordant.

    Neither tau nor gamma can exceed 1 less twice the share of the rarer kind among all pairs.
    """
    high = sorted_quantiles(np.sort(X, axis=0), [0.5]) < X
    low, late = ~high & ~np.isnan(X), time > np.median(time if len(time) else 0)
    (a, b), (c, d) = ([side[rows].sum(axis=0) for rows in (late, ~late)] for side in (high, low))
    n = a + b + c + d
    return 2 * np.minimum(a * d, b * c) <= (1 - COPIES_TIME + _ROUNDING) * n * (n - 1) / 2


def _may_equal_time(X: Floats, time: Floats) -> Flags:
    """Whether a quarter of at least half of the patients share nearly one ratio to the time."""
    fewest = max(2 * FEW_VALUES, len(time) // 8)
    if len(time) < fewest:
        return np.zeros(X.shape[1], dtype=bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.sort(np.where(X > 0, X, np.nan) / time[:, None], axis=0)
        spans = ratios[fewest - 1 :] / ratios[: len(ratios) - fewest + 1]
    return (spans < np.exp(SAME_RATIO) + _ROUNDING).any(axis=0)
