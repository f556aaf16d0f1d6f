"""Cox regression (JRSS B 1972), with Efron's rule for ties (JASA 1977), by Newton's method."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import scipy

from prognofuse.measure.logistic import solve_least_squares
from prognofuse.measure.statistic import Codes, Flags, Floats

_MOST_STEPS = 50
_CELLS_AT_ONCE = 2**19
Ties = Literal["efron", "breslow"]


class RiskSets:
    """Who is at risk at each event, in one stratum. Arrays of rows are in the order of `rows`.

    Of d tied events, the k-th sees a risk set from which k/d of each of them has left. By
    Breslow's rule, none has.
    """

    def __init__(
        self, time: Floats, event: Flags, rows: Codes | None = None, ties: Ties = "efron"
    ) -> None:
        order = np.argsort(-time, kind="stable")  # Latest first, so a risk set is a running sum.
        self.rows = order if rows is None else rows[order]
        falling = -time[order]
        self.events = np.flatnonzero(event[order])
        distinct, self.tie_starts, self.tie, sizes = np.unique(
            falling[self.events], return_index=True, return_inverse=True, return_counts=True
        )
        self.times = -distinct
        self.share_gone = (np.arange(len(self.tie)) - self.tie_starts[self.tie]) / sizes[self.tie]
        if ties == "breslow":
            self.share_gone[:] = 0
        self.last_at_risk = np.searchsorted(falling, falling[self.events], side="right") - 1
        # The rows that join the risk set at each of `times` lie between two of these edges.
        self._joining = np.append(0, self.last_at_risk[self.tie_starts] + 1)
        self.latest_seen = np.searchsorted(distinct, falling)  # Each row's, among `times`.

    def sums(self, values: Floats) -> Floats:
        """For each event, the sum over its risk set. Rows run along the last axis."""
        joining = np.add.reduceat(values[..., : self._joining[-1]], self._joining[:-1], axis=-1)
        at_risk = joining.cumsum(axis=-1)
        if len(self.times) == len(self.events):
            return at_risk
        tied = np.add.reduceat(values.take(self.events, axis=-1), self.tie_starts, axis=-1)
        return at_risk.take(self.tie, axis=-1) - self.share_gone * tied.take(self.tie, axis=-1)

    def spread(self, terms: Floats) -> Floats:
        """For each row, the sum of the events' terms over the risk sets that it was in."""
        by_time = np.bincount(self.tie, terms, len(self.times) + 1)  # Some rows see no event.
        totals = by_time[::-1].cumsum()[::-1][self.latest_seen]
        totals[self.events] -= np.bincount(self.tie, terms * self.share_gone)[self.tie]
        return totals

    def log_likelihood(self, log_ratios: Floats) -> float:
        log_ratios = _below_zero(log_ratios)
        return log_ratios[self.events].sum() - np.log(self.sums(np.exp(log_ratios))).sum()

    def expected(self, log_ratios: Floats) -> Floats:
        """Each row's cumulative hazard at the end of its follow-up."""
        return Weighted(self, _below_zero(log_ratios)).expected

    def baseline(self, log_ratios: Floats) -> tuple[Floats, Floats]:
        """The event times in rising order, and the hazard at each for a log ratio of 0."""
        hazards = np.bincount(self.tie, 1 / self.sums(np.exp(log_ratios[self.rows])))
        return self.times[::-1], hazards[::-1].astype(np.float64)


class Weighted:
    """Risk sets, in which each row weighs as its hazard ratio."""

    def __init__(self, sets: RiskSets, log_ratios: Floats) -> None:
        self.sets, self.ratios = sets, np.exp(log_ratios)
        self.totals = sets.sums(self.ratios)  # Of each event's risk set.
        self.expected = np.maximum(self.shares(1.0), 0)  # Each row's cumulative hazard.

    def means(self, design: Floats) -> Floats:
        """Terms x events: each term's mean over the risk set."""
        means = np.empty((len(design), len(self.totals)))
        step = _CELLS_AT_ONCE // len(self.ratios) + 1
        for first in range(0, len(design), step):
            means[first : first + step] = self.sets.sums(design[first : first + step] * self.ratios)
        means /= self.totals
        return means

    def shares(self, terms: Floats | float) -> Floats:
        """What each row gets, if each event's term is shared out over its risk set."""
        return self.ratios * self.sets.spread(terms / self.totals)


def weighted_gram(X: Floats, weights: Floats) -> Floats:
    """`X' diag(weights) X`, a block of rows at a time."""
    gram, step = np.zeros((X.shape[1], X.shape[1])), _CELLS_AT_ONCE // max(1, X.shape[1]) + 1
    for first in range(0, len(X), step):
        scaled = X[first : first + step] * np.sqrt(weights[first : first + step, None])
        gram += scaled.T @ scaled  # A product with its own transpose costs half.
    return gram


def sandwich(scores: Floats, information: Floats, clusters: Codes) -> Floats:
    """The coefficients' covariance from each row's score, if only clusters are independent.

    For Cox's model, see Lin and Wei, JASA 1989.
    """
    by_cluster = np.zeros((clusters.max() + 1, len(information)))
    np.add.at(by_cluster, clusters, scores)
    influence = by_cluster @ np.linalg.pinv(information)
    return influence.T @ influence


def _below_zero(log_ratios: Floats) -> Floats:
    """Less their largest, so that nothing overflows."""
    return np.maximum(log_ratios - log_ratios.max(), -300)


def stratified(
    time: Floats, event: Flags, strata: Codes | None = None, ties: Ties = "efron"
) -> list[RiskSets]:
    """The risk sets of each stratum that has an event."""
    strata = np.zeros(len(time), dtype=np.intp) if strata is None else strata
    members = (np.flatnonzero(strata == each) for each in np.unique(strata[event]))
    return [RiskSets(time[rows], event[rows], rows, ties) for rows in members]


class CoxFit(NamedTuple):
    coefficients: Floats
    information: Floats  # Of the penalised likelihood.
    log_likelihood: float  # Penalised, too.
    converged: bool


class CoxProblem:
    """The partial likelihood of a design (rows x terms), with an offset to the log hazard."""

    def __init__(self, X: Floats, strata: Sequence[RiskSets], offset: Floats | None = None) -> None:
        (self.n_rows, self.n_terms), self.strata = X.shape, strata
        self.designs, centre = [X.T.take(sets.rows, axis=1) for sets in strata], X.mean(axis=0)
        for design in self.designs:
            design -= centre[:, None]
        self.offsets = [0.0 if offset is None else offset[sets.rows] for sets in strata]

    def solve(
        self, penalty: Floats | float = 0.0, start: Floats | None = None, stop_below: float = 1e-12
    ) -> CoxFit:
        """Maximise the log likelihood less `sum(penalty * b**2) / 2`.

        It stops once the squared Newton decrement is under `stop_below`.
        """

        def objective(coefficients: Floats) -> float:
            cost = float(penalty * coefficients @ coefficients) / 2
            return self.log_likelihood(coefficients) - cost

        definite = bool(np.min(penalty) > 0)
        coefficients = np.zeros(self.n_terms) if start is None else start
        value = objective(coefficients)
        for _ in range(_MOST_STEPS):
            score, information = self.derivatives(coefficients)
            score -= penalty * coefficients
            information.flat[:: self.n_terms + 1] += penalty
            step = newton_step(information, score, definite)
            if step @ score < stop_below:
                return CoxFit(coefficients + step, information, value, converged=True)
            while not (trial := objective(coefficients + step)) >= value - 1e-12 * abs(value):
                step /= 2
            coefficients, value = coefficients + step, trial
        return CoxFit(coefficients, information, value, converged=False)

    def log_likelihood(self, coefficients: Floats) -> float:
        return sum(map(RiskSets.log_likelihood, self.strata, self.log_ratios(coefficients)))

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The score and the observed information."""
        score, information = np.zeros(self.n_terms), np.zeros((self.n_terms, self.n_terms))
        for design, weighted in zip(self.designs, self.weighted(coefficients), strict=True):
            residuals = -weighted.expected
            residuals[weighted.sets.events] += 1
            score += design @ residuals
            means = weighted.means(design)
            information += weighted_gram(design.T, weighted.expected) - means @ means.T
        return score, information

    def score_residuals(self, coefficients: Floats) -> Floats:
        """Rows x terms: a row's distance from the risk sets' means, observed less expected."""
        by_row = np.zeros((self.n_rows, self.n_terms))
        for design, weighted in zip(self.designs, self.weighted(coefficients), strict=True):
            sets, means = weighted.sets, weighted.means(design)
            residuals = np.array([weighted.shares(mean) for mean in means])
            residuals -= design * weighted.expected
            tied_means = np.add.reduceat(means, sets.tie_starts, axis=1) / np.bincount(sets.tie)
            residuals[:, sets.events] += design[:, sets.events] - tied_means[:, sets.tie]
            by_row[sets.rows] = residuals.T
        return by_row

    def weighted(self, coefficients: Floats) -> list[Weighted]:
        """Each stratum's risk sets under these coefficients."""
        return list(map(Weighted, self.strata, self.log_ratios(coefficients)))

    def log_ratios(self, coefficients: Floats) -> list[Floats]:
        """Each stratum's log hazard ratios, less their largest, so that nothing overflows."""
        pairs = zip(self.designs, self.offsets, strict=True)
        return [_below_zero(coefficients @ design + offset) for design, offset in pairs]


def newton_step(information: Floats, score: Floats, definite: bool) -> Floats:
    """Cholesky's method is far quicker, but only a penalty makes sure that it applies."""
    if definite:
        _, step, failed = scipy.linalg.lapack.dposv(information, score)
        if not failed:
            return step
    return solve_least_squares(information, score)
