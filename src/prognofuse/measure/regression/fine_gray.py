"""Regression of the subdistribution hazard (Fine and Gray, JASA 1999;94:496).

A patient with a competing event stays at risk, weighted by the chance of being still uncensored.
That weight is a ratio G(t) / G(own time), so every sum over such patients is a running sum, and
no row is ever repeated (Kawaguchi and others, J Comput Graph Stat 2021;30:685).
"""

from typing import NamedTuple

import numpy as np

from prognofuse.measure.regression.likelihoods import CoxLikelihood
from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.cox import RiskSets


def _running(values: np.ndarray) -> Floats:
    """The sums of the first 0, 1, 2, ... values along the last axis."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=sums[..., 1:])
    return sums


def _remaining(values: Floats) -> Floats:
    """The sums of the values from each position on, and then 0."""
    return _running(values[..., ::-1])[..., ::-1]


class _Stratum(NamedTuple):
    """Patients who share a distribution of censoring. Rows are everyone's, latest first."""

    members: Flags
    censored: Codes  # The rows of members who were censored.
    n_followed: Floats  # Members who are followed at least to each row's time; never 0.
    uncensored: Floats  # Their chance of being uncensored just before it.
    staying: Codes  # The rows of members with a competing event.
    n_staying: Codes  # How many of them are followed at least to each row's time.

    def stayed(self, values: Floats, rows: Codes) -> Floats:
        """For each of `rows`, the sum over earlier competing events of value / `uncensored`."""
        weighted = values.take(self.staying, axis=-1) / self.uncensored[self.staying]
        return _remaining(weighted).take(self.n_staying[rows], axis=-1)


class SubdistributionRiskSets(RiskSets):
    """Risk sets that keep those who had a competing event, with Breslow's rule for ties.

    Censoring is estimated within `strata`, as by `cengroup` in R's `crr`.
    """

    def __init__(self, time: Floats, status: Codes, strata: Codes | None = None) -> None:
        super().__init__(time, status == EVENT, ties="breslow")
        falling = -time[self.rows]
        self.n_later = np.searchsorted(falling, falling, side="left")
        self.n_followed = np.searchsorted(falling, falling, side="right")
        self._n_events = np.searchsorted(self.events, np.arange(len(time) + 1))  # In first rows.
        labels = np.zeros(len(time), np.intp) if strata is None else strata[self.rows]
        self.strata = [
            self._stratum(labels == each, status[self.rows]) for each in np.unique(labels)
        ]

    def _stratum(self, members: Flags, status: Codes) -> _Stratum:
        censored = members & (status == CENSORED)
        n_followed = _running(members)[self.n_followed]
        # Kaplan and Meier's estimate. Tied rows are censored one after another, which gives the
        # same product.
        so_far = _running(censored)
        left = n_followed - (so_far[:-1] - so_far[self.n_later])
        factors = 1 - censored / np.maximum(left, 1)
        uncensored = np.append(np.cumprod(factors[::-1])[::-1], 1)[self.n_followed]
        uncensored[n_followed == 0] = 0  # The stratum's follow-up is over.
        staying = np.flatnonzero(members & (status == COMPETING))
        n_staying = np.searchsorted(staying, self.n_followed)
        n_followed = np.maximum(n_followed, 1)
        return _Stratum(
            members, np.flatnonzero(censored), n_followed, uncensored, staying, n_staying
        )

    def sums(self, values: Floats) -> Floats:
        sums = super().sums(values)
        for each in self.strata:
            sums += each.uncensored[self.events] * each.stayed(values, self.events)
        return sums

    def spread(self, terms: Floats) -> Floats:
        totals = super().spread(terms)
        for each in self.strata:
            later = self.weighted_events(terms, each, self.n_later[each.staying])
            totals[each.staying] += later / each.uncensored[each.staying]
        return totals

    def weighted_events(self, terms: Floats, stratum: _Stratum, n_rows: Codes) -> Floats:
        """Sums, over the events in so many first rows, of term x the chance of being uncensored."""
        sums = _running(terms * stratum.uncensored[self.events])
        return sums.take(self._n_events[n_rows], axis=-1)


class FineGrayLikelihood(CoxLikelihood):
    """The weighted partial likelihood. Only a sandwich gives its coefficients' covariance."""

    is_pseudo = True
    sets: SubdistributionRiskSets

    def row_scores(self, coefficients: Floats) -> Floats:
        """The paper's eta + psi. The second part allows for the weights being estimated."""
        sets, (weighted,) = self.sets, self.problem.weighted(coefficients)
        ratios, totals, means = weighted.ratios, weighted.totals, weighted.means(self.design)
        scores = super().row_scores(coefficients)
        for each in sets.strata:
            # The paper's q(u) pairs competing events before u with events from u on.
            u = each.censored
            hazard = sets.weighted_events(1 / totals, each, sets.n_followed[u])
            mean_hazard = sets.weighted_events(means / totals, each, sets.n_followed[u])
            q = each.stayed(self.design * ratios, u) * hazard - each.stayed(ratios, u) * mean_hazard
            jumps = q / each.n_followed[u]
            n_later = np.searchsorted(u, sets.n_later)
            psi = -_remaining(jumps / each.n_followed[u]).take(n_later, axis=1)
            psi[:, u] += jumps
            scores[sets.rows] += (each.members * psi).T
        return scores
