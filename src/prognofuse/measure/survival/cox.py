"""Cox regression (JRSS B 1972), with Efron's rule for ties (JASA 1977), by Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prognofuse.measure.logistic import solve_least_squares
from prognofuse.measure.statistic import Codes, Flags, Floats

_MOST_STEPS = 50


class RiskSets:
    """Who is at risk at each event, in one stratum. Arrays of rows are in the order of `rows`.

    Of d tied events, the k-th sees a risk set from which k/d of each of them has left.
    """

    def __init__(self, time: Floats, event: Flags, rows: Codes | None = None) -> None:
        order = np.argsort(-time, kind="stable")  # Latest first, so a risk set is a running sum.
        self.rows = order if rows is None else rows[order]
        falling = -time[order]
        self.events = np.flatnonzero(event[order])
        distinct, self.tie_starts, self.tie, sizes = np.unique(
            falling[self.events], return_index=True, return_inverse=True, return_counts=True
        )
        self.times = -distinct
        self.share_gone = (np.arange(len(self.tie)) - self.tie_starts[self.tie]) / sizes[self.tie]
        self.last_at_risk = np.searchsorted(falling, falling[self.events], side="right") - 1
        self.latest_seen = np.searchsorted(distinct, falling)  # Each row's, among `times`.

    def sums(self, values: Floats) -> Floats:
        """For each event, the sum over its risk set. Rows run along the last axis."""
        at_risk = np.cumsum(values, axis=-1)[..., self.last_at_risk]
        if len(self.times) == len(self.events):
            return at_risk
        tied = np.add.reduceat(values[..., self.events], self.tie_starts, axis=-1)
        return at_risk - self.share_gone * tied[..., self.tie]

    def spread(self, terms: Floats) -> Floats:
        """For each row, the sum of the events' terms over the risk sets that it was in."""
        by_time = np.bincount(self.tie, terms, len(self.times))
        totals = np.append(np.cumsum(by_time[::-1])[::-1], 0)[self.latest_seen]
        totals[self.events] -= np.bincount(self.tie, terms * self.share_gone)[self.tie]
        return totals

    def baseline(self, log_ratios: Floats) -> tuple[Floats, Floats]:
        """The event times in rising order, and the hazard at each for a log ratio of 0."""
        hazards = np.bincount(self.tie, 1 / self.sums(np.exp(log_ratios[self.rows])))
        return self.times[::-1], hazards[::-1].astype(np.float64)


def stratified(time: Floats, event: Flags, strata: Codes | None = None) -> list[RiskSets]:
    """The risk sets of each stratum that has an event."""
    strata = np.zeros(len(time), dtype=np.intp) if strata is None else strata
    members = (np.flatnonzero(strata == each) for each in np.unique(strata[event]))
    return [RiskSets(time[rows], event[rows], rows) for rows in members]


class CoxFit(NamedTuple):
    coefficients: Floats
    information: Floats  # Of the penalised likelihood.
    log_likelihood: float  # Penalised, too.
    converged: bool


class CoxProblem:
    """The partial likelihood of a design (rows x terms), with an offset to the log hazard."""

    def __init__(self, X: Floats, strata: Sequence[RiskSets], offset: Floats | None = None) -> None:
        self.n_terms, self.strata = X.shape[1], strata
        centred = X - X.mean(axis=0)
        self.designs = [np.ascontiguousarray(centred[sets.rows].T) for sets in strata]
        self.offsets = [0.0 if offset is None else offset[sets.rows] for sets in strata]

    def solve(
        self, penalty: Floats | float = 0.0, start: Floats | None = None, stop_below: float = 1e-12
    ) -> CoxFit:
        """Maximise the log likelihood less `sum(penalty * b**2) / 2`.

        It stops once the squared Newton decrement is under `stop_below`.
        """

        def objective(coefficients: Floats) -> float:
            return self.log_likelihood(coefficients) - np.sum(penalty * coefficients**2) / 2

        coefficients = np.zeros(self.n_terms) if start is None else start
        value = objective(coefficients)
        for _ in range(_MOST_STEPS):
            score, information = self.derivatives(coefficients)
            score -= penalty * coefficients
            information[np.diag_indices(self.n_terms)] += penalty
            step = solve_least_squares(information, score)
            if step @ score < stop_below:
                return CoxFit(coefficients + step, information, value, converged=True)
            while not (trial := objective(coefficients + step)) >= value - 1e-12 * abs(value):
                step /= 2
            coefficients, value = coefficients + step, trial
        return CoxFit(coefficients, information, value, converged=False)

    def log_likelihood(self, coefficients: Floats) -> float:
        total = 0.0
        for sets, log_ratios in zip(self.strata, self.log_ratios(coefficients), strict=True):
            total += log_ratios[sets.events].sum() - np.log(sets.sums(np.exp(log_ratios))).sum()
        return total

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The score and the observed information."""
        score, information = np.zeros(self.n_terms), np.zeros((self.n_terms, self.n_terms))
        parts = zip(self.strata, self.designs, self.log_ratios(coefficients), strict=True)
        for sets, design, log_ratios in parts:
            ratios = np.exp(log_ratios)
            totals = sets.sums(ratios)
            expected = ratios * np.maximum(sets.spread(1 / totals), 0)
            means = sets.sums(design * ratios) / totals
            scaled = design * np.sqrt(expected)
            score += design[:, sets.events].sum(axis=1) - design @ expected
            information += scaled @ scaled.T - means @ means.T
        return score, information

    def log_ratios(self, coefficients: Floats) -> list[Floats]:
        """Each stratum's log hazard ratios, less their largest, so that nothing overflows."""
        pairs = zip(self.designs, self.offsets, strict=True)
        scores = (coefficients @ design + offset for design, offset in pairs)
        return [np.maximum(score - score.max(), -300) for score in scores]
