"""Which of many columns of numbers could be leaks, whatever their names, and so need judging.

Each test is a necessary condition of a verdict, and takes a block of columns at once.
"""

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import UNUSUAL, Floats, ordered_aucs
from prognofuse.cohort.checks.follow_up_leaks import (
    COPIES_TIME,
    FOLLOWS_TIME,
    MARKED_EVENTS,
    ORDERS_EVENTS,
    SAME_RATIO,
    STRAY_SHARE,
    FollowUpJudge,
)
from prognofuse.measure.statistic import Codes, Flags, scored_classes
from prognofuse.tables.blocks import (
    column_ranges,
    count_distinct,
    dense_ranks,
    sorted_quantiles,
    tally,
)
from prognofuse.tables.values.infer import FEW_VALUES

Ranks = NDArray[np.intp]

_FIRST_YEAR, _LAST_DAY = 1950, 100_000  # Any date that is written as a number lies between.
_ROUNDING = 1e-9
_SAMPLED_ROWS = 32


def may_tell_classes(y: Codes, X: Floats) -> Flags:
    """False for each column in which `tie_to_classes` would find no `sure_auc`.

    One cut shows that most measurements put many pairs in the wrong order. The rest are ranked.
    """
    sample = np.sort(X[:: -(-len(X) // _SAMPLED_ROWS)], axis=0)
    cut, filled = sorted_quantiles(sample, [0.5]), ~np.isnan(X)
    doubtful: Flags = count_distinct(sample) <= FEW_VALUES
    for k in scored_classes(max(int(y.max()) + 1, 2)):
        misordered, n_events, n_others = _misordered(cut < X, filled, y == k)
        doubtful |= misordered <= (1 - UNUSUAL + _ROUNDING) * n_events * n_others
        gap = n_events / max(np.sum(y == k), 1) - n_others / max(np.sum(y != k), 1)
        doubtful |= (1 + np.abs(gap)) / 2 >= UNUSUAL - _ROUNDING  # The AUC of being filled.
    if doubtful.any():
        doubtful[doubtful] = _may_tie_to_classes(dense_ranks(X[:, doubtful]), y)
    return doubtful


def _misordered(high: Flags, filled: Flags, marked: Flags) -> tuple[Floats, Floats, Floats]:
    """The pairs of a marked and another row that a column's cut orders in the rarer direction.

    Also the numbers of filled cells in the marked rows, and in the others.
    """
    sides = np.array([marked, ~marked], dtype=np.float64)
    high_marked, high_others = sides @ high.astype(np.float64)  # Flags would not go to BLAS.
    n_marked, n_others = sides @ filled.astype(np.float64)
    pairs = high_marked * (n_others - high_others), high_others * (n_marked - high_marked)
    return np.minimum(*pairs), n_marked, n_others


def _may_tie_to_classes(ranks: Ranks, y: Codes) -> Flags:
    """Which columns of numbers, given as `dense_ranks`, could have a `Tie` with a `sure_auc`."""
    n_classes = max(int(y.max()) + 1, 2)
    many = ranks.max(axis=0) > FEW_VALUES
    best = np.zeros(len(many))
    for k in scored_classes(n_classes):
        tables = [tally(ranks, rows) for rows in (y == k, y != k)]
        as_numbers = ordered_aucs(*(table[1:] for table in tables))
        events, others = (_as_categories(table, many) for table in tables)
        order = np.argsort(events / np.maximum(events + others, 1), axis=0)
        as_categories = ordered_aucs(*(np.take_along_axis(t, order, 0) for t in (events, others)))
        best = np.max([best, as_numbers, as_categories], axis=0)
    return best >= UNUSUAL


def _as_categories(table: Floats, many: Flags) -> Floats:
    """A `tally`, in which a column with `many` values tells only whether a cell is filled."""
    categories = table[: FEW_VALUES + 1].copy()
    categories[2:, many] = 0
    categories[1:2, many] = table[1:].sum(axis=0)[many]
    return categories


def may_follow_outcome(judge: FollowUpJudge, X: Floats) -> Flags:
    """False for each column in which `FollowUpJudge` would find nothing."""
    ranks, filled, (low, high) = dense_ranks(X), ~np.isnan(X), column_ranges(X)
    signs = [(low >= _FIRST_YEAR) & (high < _LAST_DAY), _may_equal_time(X, judge.time)]
    for happened, _ in judge.divisions:
        signs.append(_may_tie_to_classes(ranks, happened.astype(np.intp)))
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
    late = time > np.median(time if len(time) else 0)
    misordered, n_late, n_early = _misordered(high, ~np.isnan(X), late)
    n = n_late + n_early
    return 2 * misordered <= (1 - COPIES_TIME + _ROUNDING) * n * (n - 1) / 2


def _may_equal_time(X: Floats, time: Floats) -> Flags:
    """Whether a quarter of at least half of the patients share nearly one ratio to the time."""
    fewest = max(2 * FEW_VALUES, len(time) // 8)
    if len(time) < fewest:
        return np.zeros(X.shape[1], dtype=bool)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.sort(np.where(X > 0, X, np.nan) / time[:, None], axis=0)
        spans = ratios[fewest - 1 :] / ratios[: len(ratios) - fewest + 1]
    return (spans < np.exp(SAME_RATIO) + _ROUNDING).any(axis=0)
