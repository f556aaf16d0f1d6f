"""What the length of follow-up is tied to, and strata within which it is tied to nothing.

Censoring is modelled as the event (Robins and Finkelstein, Biometrics 2000;56:779). The model only
sorts patients into strata, so its hazards need not be proportional.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy

from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import CENSORED
from prognofuse.measure.survival.cox import CoxProblem, stratified

_LEVEL = 0.01  # The chance of finding a tie where there is none, among all that is searched.
_LEAST_SPREAD = 0.15  # In log hazards of censoring. Smaller differences bias nothing.
_FEWEST_LOST, _FEWEST_IN_STRATUM = 10, 25
_MOST_TERMS, _MOST_SITES, _MOST_STRATA = 5, 12, 20


class Losses(NamedTuple):
    """When follow-up ended, for those who were censored in the time that matters."""

    order: Floats  # of the times, with events before the censoring that ties with them
    lost: Flags

    @classmethod
    def of(cls, time: Floats, status: Codes, until: float) -> Self:
        censored = status == CENSORED
        order = 2.0 * np.unique(time, return_inverse=True)[1] + censored
        return cls(order, censored & (time < until))

    def take(self, rows: Codes) -> "Losses":
        return Losses(self.order[rows], self.lost[rows])

    def score(self, terms: Floats, classes: Codes) -> Floats:
        """Each row's log hazard of being lost, against its class's. The terms are standardised."""
        problem = CoxProblem(terms, stratified(self.order, self.lost, classes))
        return terms @ problem.solve(penalty=1.0, stop_below=1e-4).coefficients

    def expected(self, classes: Codes | None = None, score: Floats | None = None) -> Floats:
        """The hazard of being lost that each row went through."""
        expected = np.zeros(len(self.lost))
        log_ratios = np.zeros(len(expected)) if score is None else np.clip(score, -15, 15)
        for sets in stratified(self.order, self.lost, classes):
            expected[sets.rows] = sets.expected(log_ratios[sets.rows])
        return expected


def differs_between(losses: Losses, sites: Codes) -> bool:
    """Whether follow-up differs beyond chance, by Peto's form of the log-rank test."""
    if losses.lost.sum() < _FEWEST_LOST:
        return False
    observed, expected = np.bincount(sites, losses.lost), np.bincount(sites, losses.expected())
    # The larger count as the variance keeps a small site from seeming extreme by chance.
    telling = np.maximum(observed, expected) >= 1
    variance = np.maximum(expected, (observed + expected) / 2)[telling]
    statistic, freedom = np.sum((observed - expected)[telling] ** 2 / variance), telling.sum() - 1
    spread = np.sqrt(max(statistic - freedom, 0) / expected.sum())
    return bool(scipy.special.chdtrc(freedom, statistic) < _LEVEL and spread > _LEAST_SPREAD / 2)


def site_classes(losses: Losses, sites: Codes) -> Codes:
    """A class for each of the largest sites. The others are sorted by their length of follow-up."""
    sizes = np.bincount(sites)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_SITES]
    small = ~np.isin(sites, largest[sizes[largest] >= _FEWEST_IN_STRATUM])
    # A patient is sorted by the site's other patients, or their own outcome would sort them.
    observed, expected = (
        np.bincount(sites, each)[sites] - each for each in (losses.lost, losses.expected())
    )
    score = np.where(small, np.log((observed + 1) / (expected + 1)), 0.0)
    classes = np.unique(np.where(small, -1, sites), return_inverse=True)[1]
    return divide(classes, score, classes.max() + 4)


def tied_terms(losses: Losses, terms: Floats, classes: Codes) -> list[int]:
    """Forward selection by the score test within classes, at Bonferroni's level."""
    chosen: list[int] = []
    if losses.lost.sum() < _FEWEST_LOST or not terms.shape[1]:
        return chosen
    members = np.eye(classes.max() + 1)[classes].T
    while len(chosen) < _MOST_TERMS:
        score = losses.score(terms[:, chosen], classes) if chosen else None
        expected = losses.expected(classes, score)
        means = (members * expected) @ terms / np.maximum(members @ expected, 1e-12)[:, None]
        squares = (terms - means[classes]) ** 2
        # As for sites: a rare value is judged by the losses that it had, if those are more.
        variance = np.maximum(expected @ squares, (expected + losses.lost) @ squares / 2)
        z = np.abs((losses.lost - expected) @ terms) / np.sqrt(variance + 1e-9)
        z[chosen] = 0
        if z.max() < -scipy.special.ndtri(_LEVEL / 2 / len(z)):
            break
        chosen.append(int(np.argmax(z)))
    return chosen


def divide(classes: Codes, score: Floats, most: int = _MOST_STRATA) -> Codes:
    """Cut the classes, where that gains most, until the score hardly varies within any."""
    strata = classes.copy()
    cuts = [_best_cut(score[strata == each]) for each in range(strata.max() + 1)]
    while len(cuts) < most and max(cuts)[0] > 0:
        best = cuts.index(max(cuts))
        above = (strata == best) & (score > cuts[best][1])
        strata[above] = len(cuts)
        cuts[best] = _best_cut(score[strata == best])
        cuts.append(_best_cut(score[above]))
    return strata


def _best_cut(score: Floats) -> tuple[float, float]:
    """The fall in the sum of squares, and the value after which to cut. No fall means no cut."""
    n, ordered = len(score), np.sort(score)
    below = np.arange(_FEWEST_IN_STRATUM, n - _FEWEST_IN_STRATUM + 1)
    below = below[ordered[below] > ordered[below - 1]]
    if not len(below):
        return 0.0, np.inf
    sums = np.cumsum(ordered - ordered.mean())[below - 1]
    # A small but very different part counts too, however little it adds to the spread.
    gaps = -sums * n / (below * (n - below))
    best = int(np.argmax(gains := -sums * gaps))
    gain = gains[best] if gaps[best] > 2 * _LEAST_SPREAD else 0.0
    return float(gain), float(ordered[below[best] - 1])
