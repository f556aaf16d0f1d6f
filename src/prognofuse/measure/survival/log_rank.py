"""Whether groups of patients differ in their curves. Groups are codes from 0, all in use."""

from typing import NamedTuple, Self

import numpy as np
import scipy

from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import COMPETING, EVENT
from prognofuse.measure.survival.curves import LifeTable


class ChiSquare(NamedTuple):
    statistic: float
    df: int

    @classmethod
    def of(cls, score: Floats, variance: Floats) -> Self:
        """The score test. Directions in which the score cannot vary count for nothing."""
        sizes, directions = np.linalg.eigh(variance)
        varies = sizes > 1e-9 * max(sizes.max(), 1)
        statistic = np.sum((score @ directions[:, varies]) ** 2 / sizes[varies])
        return cls(float(statistic) if varies.any() else np.nan, int(varies.sum()))

    @property
    def p(self) -> float:
        return float(scipy.special.chdtrc(self.df, self.statistic))


def log_rank(time: Floats, event: Flags, group: Codes, strata: Codes | None = None) -> ChiSquare:
    """Mantel's test (Cancer Chemother Rep 1966), with the hypergeometric variance."""
    n_groups = group.max() + 1
    score, variance = np.zeros(n_groups), np.zeros((n_groups, n_groups))
    strata = np.zeros(len(time), dtype=np.intp) if strata is None else strata
    for rows in (strata == each for each in np.unique(strata)):
        at_risk, events = _by_time(time[rows], group[rows], n_groups, event[rows])
        shares, total = at_risk / at_risk.sum(axis=0), events.sum(axis=0)
        weighted = shares * _hypergeometric(total, at_risk.sum(axis=0))
        score += events.sum(axis=1) - shares @ total
        variance += np.diag(weighted.sum(axis=1)) - weighted @ shares.T
    return ChiSquare.of(score, variance)


def log_rank_at_each_cut(time: Floats, event: Flags, band: Codes) -> Floats:
    """The chi-square between the bands up to each one and those above it."""
    at_risk, events = (counts.cumsum(0) for counts in _by_time(time, band, band.max() + 1, event))
    shares = at_risk[:-1] / at_risk[-1]
    score = events[:-1].sum(axis=1) - shares @ events[-1]
    variance = (shares * (1 - shares)) @ _hypergeometric(events[-1], at_risk[-1])
    return _ratio(score**2, variance)


def gray(time: Floats, status: Codes, group: Codes) -> ChiSquare:
    """Gray's test of equal cumulative incidence (Ann Stat 1988;16:1141), with rho = 0.

    Arrays are groups x times. The variance is that paper's, with a correction for ties.
    """
    n_groups = group.max() + 1
    at_risk, events, competing = _by_time(
        time, group, n_groups, status == EVENT, status == COMPETING
    )
    free = np.cumprod(1 - _ratio(events + competing, at_risk), axis=1)
    free_before = np.hstack([np.ones((n_groups, 1)), free[:, :-1]])
    followed = _ratio(at_risk, free_before)  # How many there would be if nothing ended follow-up.
    jumps, total = _ratio(events, followed), events.sum(axis=0)
    without_event = followed * (1 - np.cumsum(jumps, axis=1) + jumps)
    score = events.sum(axis=1) - _ratio(without_event, without_event.sum(axis=0)) @ total

    everyone = followed.sum(axis=0)
    pooled_jumps = total / everyone
    spared = 1 - np.cumsum(pooled_jumps)
    pooled_hazard = _ratio(pooled_jumps, spared + pooled_jumps)
    variance = np.zeros((n_groups, n_groups))
    for own in range(n_groups):  # What this group's events, of each cause, add to every score.
        direct = followed * (np.eye(n_groups)[own][:, None] - followed[own] / everyone)
        so_far = np.cumsum(direct * pooled_hazard, axis=1)
        later, stretch = so_far[:, -1:] - so_far, _ratio(spared, free[own])
        by_event, by_competing = direct + (1 - stretch) * later, stretch * later
        ties = 1 - _ratio(total - 1, everyone * free_before[own] - 1)
        variance += by_event * (ties * _ratio(pooled_jumps, followed[own])) @ by_event.T
        spread = _ratio(_hypergeometric(competing[own], at_risk[own]), followed[own] ** 2)
        variance += by_competing * spread @ by_competing.T
    return ChiSquare.of(score[:-1], variance[:-1, :-1])


def martingale_residuals(time: Floats, event: Flags) -> Floats:
    """Each patient's event, less the Nelson-Aalen hazard of the time that they were followed.

    Their sum over a group is its log-rank score.
    """
    table = LifeTable.of(time, event)
    return event - np.append(0, np.cumsum(table.hazard(table.events)))[table.steps(time)]


def _by_time(time: Floats, group: Codes, n_groups: int, *marks: Flags) -> list[Floats]:
    """Groups x distinct times: the patients at risk, then those with each mark."""
    times, rank = np.unique(time, return_inverse=True)
    cells, shape = group * len(times) + rank, (n_groups, len(times))
    leaving, *marked = (
        np.bincount(cells, mark, shape[0] * shape[1]).reshape(shape).astype(np.float64)
        for mark in (None, *marks)
    )
    return [np.cumsum(leaving[:, ::-1], axis=1)[:, ::-1], *marked]


def _hypergeometric(events: Floats, at_risk: Floats) -> Floats:
    """The events, shrunk for being drawn without replacement where they are tied."""
    return events * (1 - _ratio(events - 1, at_risk - 1))


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where there is nothing to divide by."""
    zeros = np.zeros(np.broadcast_shapes(above.shape, below.shape))
    return np.divide(above, below, out=zeros, where=below > 1e-12)
