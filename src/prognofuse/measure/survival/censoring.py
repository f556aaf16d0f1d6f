"""Inverse probability of censoring weights, and what estimating them does to a measure.

Each censored patient passes their weight to those of their stratum who are followed for longer
(Efron's redistribution to the right). The result is one over the Kaplan-Meier chance of
being followed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from prognofuse.measure.statistic import Codes, Flags, Floats, Statistic
from prognofuse.measure.survival import CENSORED, EVENT
from prognofuse.measure.survival.completion import Completion

FEWEST_FOLLOWED = 5  # So few cannot stand in for the others.
_FEW_LOST = 0.501  # With this chance of being followed, it does not matter how few are left.
_THIN = 1 / 3  # A stratum's follow-up runs out at this share of all strata's chance.
_HEAP = 0.2  # If this share of those who reach a horizon end there, follow-up was cut at it.


class _Queue:
    """Rows by stratum and time, events before censoring. Taken one at a time, ties need no care."""

    def __init__(self, time: Floats, status: Codes, strata: Codes) -> None:
        self.rows = np.lexsort((status == CENSORED, time, strata))
        self.position = np.argsort(self.rows)
        self.time, self.censored = time[self.rows], status[self.rows] == CENSORED
        self.sizes = np.bincount(strata)
        self.sizes = self.sizes[self.sizes > 0]
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.spans = list(map(slice, self.starts, self.starts + self.sizes))

    def before(self, values: Floats) -> Floats:
        """For each row, the sum over the earlier rows of its stratum."""
        sums = np.cumsum(values) - values
        return sums if len(self.sizes) == 1 else sums - np.repeat(sums[self.starts], self.sizes)

    def after(self, values: Floats) -> Floats:
        totals = np.repeat(np.add.reduceat(values, self.starts), self.sizes)
        return totals - self.before(values) - values


@dataclass(frozen=True)
class Censoring:
    """How long some rows were followed. Build it with `of`."""

    time: Floats
    status: Codes
    weights: Floats  # of the rows in a sample
    queue: _Queue
    observed: "Censoring | None" = None  # of all strata as one, before anything was imputed
    completion: Completion | None = None

    @classmethod
    def of(
        cls,
        time: Floats,
        status: Codes,
        weights: Floats | None = None,
        strata: Codes | None = None,
    ) -> Self:
        """Within each of the `strata` of follow-up, censoring must be unrelated to risk."""
        weights = np.ones(len(time)) if weights is None else weights
        pooled = cls(time, status, weights, _Queue(time, status, np.zeros(len(time), np.intp)))
        if strata is None or len(np.unique(strata)) < 2:
            return pooled
        return cls(time, status, weights, _Queue(time, status, strata), pooled)

    @property
    def strata(self) -> Codes:
        return np.repeat(np.arange(len(self.queue.sizes)), self.queue.sizes)[self.queue.position]

    @cached_property
    def remaining(self) -> Floats:
        """In the queue's order: the weight that is followed for longer than each row."""
        return np.maximum(self.queue.after(self.weights[self.queue.rows]), 0)

    @cached_property
    def chances(self) -> Floats:
        """In the queue's order: the chance of still being followed after each row."""
        lost = self.weights[self.queue.rows] * self.queue.censored
        kept = np.divide(self.remaining, self.remaining + lost, np.ones(len(lost)), where=lost > 0)
        return np.concatenate([np.cumprod(kept[span]) for span in self.queue.spans])

    def chance(self, stratum: int, times: Floats | float, *, after: bool = False) -> Floats:
        """A stratum's chance of being followed up to these times, or beyond them."""
        span = self.queue.spans[stratum]
        passed = np.searchsorted(self.queue.time[span], times, "right" if after else "left")
        return np.where(passed > 0, self.chances[span][passed - 1], 1.0)

    def stranded(self, until: float) -> Flags:
        """Rows censored by `until`, when their stratum's follow-up alone had run out."""
        found = np.zeros(len(self.time), dtype=bool)
        if self.observed is None:
            return found
        for stratum, span in enumerate(self.queue.spans):
            time, censored = self.queue.time[span], self.queue.censored[span]
            overall = self.observed.chance(0, time, after=True)
            thin = self.chance(stratum, time, after=True) < _THIN * overall
            few = len(time) - np.searchsorted(time, time, "right") < FEWEST_FOLLOWED
            run_out = np.logical_or.accumulate(censored & (thin | few))
            found[self.queue.rows[span]] = run_out & censored & (time <= until) & (overall > 0)
        return found

    def completed(self, risk: Floats, until: float) -> Self:
        """With the stranded rows followed on to `until`, as others of their `risk` were."""
        stranded, end = self.stranded(until), min(until, self.time.max())
        if not (stranded.any() and end > 0):
            return self
        done = Completion((self.time, self.status), self.weights, self.strata, risk, stranded, end)
        queue = _Queue(done.time, done.status, self.strata)
        return replace(self, time=done.time, status=done.status, queue=queue, completion=done)

    def reaches(self, horizon: float) -> bool:
        """Whether enough rows were followed so far, or so few were lost that it does not matter."""
        seen = self.observed or self
        followed = np.count_nonzero(seen.weights[seen.time >= horizon])
        return bool(followed >= FEWEST_FOLLOWED or seen.chance(0, horizon) >= _FEW_LOST)

    def at(self, horizon: float) -> "Followed":
        return Followed(self, horizon)


@dataclass(frozen=True)
class Followed:
    """Whose outcome is known at a horizon, and for how many each of them stands."""

    censoring: Censoring
    horizon: float

    @cached_property
    def event(self) -> Flags:
        return (self.censoring.status == EVENT) & (self.censoring.time <= self.horizon)

    @cached_property
    def weights(self) -> Floats:
        """0 for the rows lost before the horizon, and for all if follow-up does not reach it."""
        queue, weights = self.censoring.queue, self.censoring.weights
        if not self.censoring.reaches(self.horizon):
            return np.zeros(len(weights))
        known = ~self._lost[queue.position] & (weights > 0)
        growth = np.exp(queue.before(np.log1p(self._passed_on)))[queue.position]
        return np.where(known, weights * growth, 0.0)

    def among(self, rows: Flags) -> "Followed | None":
        """With these rows' own Kaplan-Meier curve, if that reaches and there are no strata."""
        if self.censoring.observed is not None:
            return None
        own = replace(self.censoring, weights=self.censoring.weights * rows)
        return own.at(self.horizon) if own.reaches(self.horizon) else None

    def rates_above(self, risk: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
        """The share of rows from each rising threshold up, and their rate by `among` or NaN."""
        shares, rates = np.zeros(len(thresholds)), np.full(len(thresholds), np.nan)
        censoring, rows = self.censoring, self.censoring.queue.rows
        if censoring.observed is not None:
            return shares, rates
        before, total = censoring.time < self.horizon, censoring.weights.sum()
        lost = censoring.status == CENSORED
        table = np.array([risk, censoring.weights, before, lost, self.event])[:, rows]
        for step, threshold in enumerate(thresholds):
            table = table.compress((table[0] >= threshold) & (table[1] > 0), axis=1)
            if not table.size:
                break
            _, weights, before, lost, event = table
            leaving = weights / np.cumsum(weights[::-1])[::-1]
            followed = len(weights) - before.sum()
            if followed >= FEWEST_FOLLOWED or np.prod(1 - leaving * lost * before) >= _FEW_LOST:
                event_free = np.append(1, np.cumprod(1 - leaving * (1 - lost))[:-1])
                shares[step], rates[step] = weights.sum() / total, event_free @ (leaving * event)
        return shares, rates

    def comparable(self, folds: Codes) -> Codes:
        """The folds, but parting the cases from the controls where follow-up ends too soon.

        Such a fold's only controls had a competing event, and are unlike the survivors.
        """
        censoring, n_folds = self.censoring, folds.max() + 1
        struck = (censoring.status != CENSORED) & (censoring.time <= self.horizon)
        survivors = (self.weights > 0) & ~struck
        lost = self._lost[censoring.queue.position]
        ended = (np.bincount(folds, survivors) == 0) & (np.bincount(folds, lost) > 0)
        return folds + n_folds * (ended[folds] & self.event) if ended.any() else folds

    def account(self, statistic: Statistic) -> Statistic:
        """A statistic of the weighted rows, allowing for the weights being estimated.

        This is the infinitesimal jackknife: a lost row shares in the influence of those who took
        its weight, and each of them gives up as much.
        """
        queue, remaining = self.censoring.queue, self.censoring.remaining
        own, weights = statistic.influence[queue.rows], self.censoring.weights[queue.rows]
        at_risk = np.maximum(remaining + weights, 1e-300)
        shared = self._lost * queue.after(own) / at_risk
        influence = (own + weights * (shared - queue.before(shared * self._passed_on)))[
            queue.position
        ]
        if self.censoring.completion is not None:
            influence = self.censoring.completion.account(influence)
        return replace(statistic, influence=influence)

    @cached_property
    def _lost(self) -> Flags:
        """In the queue's order. As in riskRegression, a control is followed beyond the horizon.

        But where follow-up was cut at the horizon itself, those who reach it are the controls.
        """
        queue = self.censoring.queue
        at = queue.censored & (queue.time == self.horizon)
        if at.any():
            weights, sides = self.censoring.weights[queue.rows], (at, queue.time > self.horizon)
            ended, beyond = (np.add.reduceat(weights * side, queue.starts) for side in sides)
            at &= np.repeat(ended < _HEAP * (ended + beyond), queue.sizes)
        return at | (queue.censored & (queue.time < self.horizon))

    @cached_property
    def _passed_on(self) -> Floats:
        """In the queue's order: by what share each lost row raises the weights after it."""
        lost = self.censoring.weights[self.censoring.queue.rows] * self._lost
        remaining = self.censoring.remaining
        return np.divide(lost, remaining, np.zeros(len(lost)), where=remaining > 1e-6 * lost)


def censoring_weights(time: Floats, status: Codes, horizon: float) -> Floats:
    """The weighted share with an event by the horizon equals the Aalen-Johansen estimate."""
    return Censoring.of(np.asarray(time), np.asarray(status)).at(horizon).weights
