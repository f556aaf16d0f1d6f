"""How well single columns tell patients with an outcome from the rest."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.measure.statistic import scored_classes
from prognofuse.measure.survival.log_rank import martingale_residuals
from prognofuse.tables.values.infer import FEW_VALUES

Floats = NDArray[np.float64]
Verdict = tuple[str | None, float]  # The code of a finding about a column, if any, and its AUC.

ALMOST_PERFECT, UNUSUAL = 0.95, 0.90
TIED_IF_NAMED = {"plain": 0.65, "vague": 0.70}
FALSE_STOP_CHANCE = 0.01  # For the whole table, however many columns it has.


class Tie(NamedTuple):
    """How closely a column follows a division of the patients."""

    auc: float
    sure_auc: float  # 0.5, unless it is unusual and beyond chance
    one_way: bool  # whether it is a yes-or-no column, and one answer settles the class


def tie_to_classes(values: Floats, y: NDArray[np.intp], is_number: bool, allowed: float) -> Tie:
    """The best of the ways to rank patients by a column. `allowed` is a log probability."""
    auc = sure_auc = 0.5
    one_way = False
    for events, others, choices in _splits(values, y, is_number):
        score = ordered_auc(events, others)
        # Ranking many categories by their own outcomes would flatter the effect size.
        if choices <= math.log(8) and min(events.sum(), others.sum()) >= 3:
            auc = max(auc, score)
        if score >= UNUSUAL and log_chance(events, others) + choices < allowed:
            sure_auc = max(sure_auc, score)
        one_way |= _implies(events, others)
    return Tie(auc, sure_auc, one_way)


def expected_events(time: Floats, event: NDArray[np.bool_]) -> Floats:
    """Each patient's share of the events, were all at equal risk while they are followed."""
    return np.maximum(event - martingale_residuals(time, event), 0)


def log_rank_chi2(observed: Floats, expected: Floats, total: float) -> Floats:
    """For groups, each against all other patients, by the simple form that errs on the low side.

    Peto et al., Br J Cancer 1977;35:1.
    """
    variance = np.asarray(expected * (total - expected) / total)
    zeros = np.zeros(variance.shape)
    return np.divide((observed - expected) ** 2, variance, out=zeros, where=variance > 1e-9)


def tabulate(values: Floats, y: NDArray[np.intp], n_classes: int) -> Floats:
    """Patients by a column's distinct values, in rising order, and class. Gaps are left out."""
    known = ~np.isnan(values)
    distinct, codes = np.unique(values[known], return_inverse=True)
    counts = np.bincount(codes * n_classes + y[known], minlength=len(distinct) * n_classes)
    return counts.reshape(-1, n_classes).astype(np.float64)


def ordered_auc(events: Floats, others: Floats) -> float:
    """The AUC of ordered values, in the better direction, from the counts at each value."""
    return float(ordered_aucs(events, others))


def ordered_aucs(events: Floats, others: Floats) -> Floats:
    """`ordered_auc` for each column of counts."""
    pairs = events.sum(axis=0) * others.sum(axis=0)
    in_order = np.vecdot(events.T, (np.cumsum(others, axis=0) - others / 2).T)
    auc = np.where(pairs > 0, in_order / np.maximum(pairs, 1), 0.5)
    return np.maximum(auc, 1 - auc)


def log_chance(events: Floats, others: Floats) -> float:
    """The log probability that shuffled outcomes would be split as well as by the best cut."""
    n_events, n_others = events.sum(), others.sum()
    gaps = np.cumsum(events) / n_events - np.cumsum(others) / n_others
    cut = int(np.argmax(np.abs(gaps))) + 1
    a, b = events[:cut].sum(), others[:cut].sum()
    exactly = _log_choose(n_events, a) + _log_choose(n_others, b)
    exactly -= _log_choose(n_events + n_others, a + b)
    # Far out, a tail is below twice its first term. It has two ends, and any cut could have won.
    misplaced = min(a + n_others - b, b + n_events - a)
    return exactly + math.log(2 if misplaced == 0 else 4 * (len(events) - 1))


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _implies(events: Floats, others: Floats) -> bool:
    """Whether a yes-or-no column settles the outcome one way, as grade 3+ settles grade 2+."""
    one_way = len(events) == 2 and not (events.all() and others.all())
    if not (one_way and events.any() and others.any()):
        return False
    return log_chance(events, others) < math.log(FALSE_STOP_CHANCE / 10)


def _splits(
    values: Floats, y: NDArray[np.intp], is_number: bool
) -> Iterator[tuple[Floats, Floats, float]]:
    """Ways to rank patients by a column: counts of one class and of the rest along the ranking,
    and the log of the number of rankings from which this one was picked."""
    n_classes = max(int(y.max()) + 1, 2)
    table = tabulate(values, y, n_classes)
    gaps = np.bincount(y, minlength=n_classes) - table.sum(axis=0)
    for k in scored_classes(n_classes):
        events, totals = table[:, k], table.sum(axis=1)
        if is_number:
            yield events, totals - events, 0.0
        if len(table) > FEW_VALUES and is_number:  # Then only whether a cell is filled.
            events, totals = events.sum(keepdims=True), totals.sum(keepdims=True)
        if gaps.any():
            events, totals = np.append(events, gaps[k]), np.append(totals, gaps.sum())
        if len(totals) > 1:
            order = np.argsort(events / totals)
            yield events[order], (totals - events)[order], (len(totals) - 2) * math.log(2)
