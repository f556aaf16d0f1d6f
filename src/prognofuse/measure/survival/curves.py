"""Kaplan-Meier and Aalen-Johansen curves, and the times at which they reach one half."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.measure.intervals import Interval
from prognofuse.measure.statistic import Codes, Floats, as_weights
from prognofuse.measure.survival import CENSORED, EVENT

_Z = NormalDist().inv_cdf(0.975)


class LifeTable(NamedTuple):
    """What happened at each distinct time, in rising order."""

    times: Floats
    events: Floats
    competing: Floats
    censored: Floats
    at_risk: Floats

    @classmethod
    def of(cls, time: ArrayLike, status: ArrayLike, weights: ArrayLike | None = None) -> Self:
        times, rank = np.unique(np.asarray(time, dtype=np.float64), return_inverse=True)
        cells = 3 * rank + np.asarray(status, dtype=np.intp)
        counts = np.bincount(cells, as_weights(weights, len(rank)), 3 * len(times))
        censored, events, competing = counts.astype(np.float64).reshape(-1, 3).T
        at_risk = np.cumsum((censored + events + competing)[::-1])[::-1]
        return cls(times, events, competing, censored, at_risk)

    def hazard(self, counts: Floats) -> Floats:
        return np.divide(counts, self.at_risk, out=np.zeros(len(counts)), where=counts > 0)

    @property
    def event_free(self) -> Floats:
        """The Kaplan-Meier share with no event of either kind: at the start and after each time."""
        return np.append(1, np.cumprod(1 - self.hazard(self.events + self.competing)))

    @property
    def incidence(self) -> Floats:
        """The event's cumulative incidence (Aalen and Johansen, Scand J Stat 1978), likewise."""
        return np.append(0, np.cumsum(self.event_free[:-1] * self.hazard(self.events)))

    def steps(self, at: ArrayLike) -> Codes:
        """The positions of these times in `event_free` and `incidence`."""
        return np.searchsorted(self.times, at, side="right")


@dataclass(frozen=True)
class Curve:
    """A cumulative incidence at some times, with log-log 95% limits."""

    incidence: Floats
    error: Floats
    low: Floats
    high: Floats
    at_risk: Codes


def cumulative_incidence(
    time: ArrayLike, status: ArrayLike, at: ArrayLike, inflation: float = 1.0
) -> Curve:
    """The share with the event by each time. With no competing events, 1 - Kaplan-Meier.

    The standard error is the delta method's (Marubini and Valsecchi, 1995), which is then
    Greenwood's. `inflation` multiplies the variance, for rows that are not independent.
    """
    table, wanted = LifeTable.of(time, status), np.atleast_1d(np.asarray(at, dtype=np.float64))
    steps, n, ended = table.steps(wanted), table.at_risk, table.events + table.competing
    before, after, incidence = table.event_free[:-1], table.incidence[1:], table.incidence[steps]

    def total(terms: Floats) -> Floats:
        return np.append(0, np.cumsum(terms))[steps]

    greenwood = np.divide(ended, n * (n - ended), out=np.zeros(len(n)), where=n > ended)
    own, shared = before**2 * table.events * (n - table.events) / n**3, before * table.events / n**2
    variance = (
        incidence**2 * total(greenwood)
        - 2 * incidence * total(after * greenwood + shared)
        + total(after**2 * greenwood + own + 2 * after * shared)
    )
    error = np.sqrt(inflation * np.maximum(variance, 0))
    free = np.where(incidence < 1 - 1e-12, 1 - incidence, 0)  # At 0 or 1 there are no limits.
    with np.errstate(divide="ignore", invalid="ignore"):
        stretch = np.exp(_Z * error / (free * -np.log(free)))
    at_risk = np.append(n, 0)[np.searchsorted(table.times, wanted)].astype(np.intp)
    return Curve(incidence, error, 1 - free ** (1 / stretch), 1 - free**stretch, at_risk)


def median_time(time: ArrayLike, status: ArrayLike, inflation: float = 1.0) -> Interval:
    """When the incidence reaches one half, with Brookmeyer and Crowley's limits on the log scale.

    NaN stands for not reached.
    """
    times = np.unique(np.asarray(time, dtype=np.float64)[np.asarray(status) == EVENT])
    curve = cumulative_incidence(time, status, times, inflation)
    free = 1 - curve.incidence
    stretch = np.exp(_Z * curve.error / np.where(free > 1e-12, free, np.nan))
    return Interval(*(_halfway(times, each) for each in (free, free / stretch, free * stretch)))


def median_follow_up(time: ArrayLike, status: ArrayLike, inflation: float = 1.0) -> Interval:
    """By the reverse Kaplan-Meier method (Schemper and Smith, Control Clin Trials 1996)."""
    return median_time(time, np.asarray(status) == CENSORED, inflation)


def _halfway(times: Floats, free: Floats) -> float:
    """The first time at or below one half; the middle of a stretch that lies exactly there."""
    reached, passed = (np.flatnonzero(free <= 0.5 + margin) for margin in (1e-9, -1e-9))
    if not len(reached):
        return np.nan
    return float(times[[reached[0], passed[0] if len(passed) else reached[0]]].mean())
