"""How often the patient whose event came first had the higher score.

Harrell's C (JAMA 1982;247:2543) counts the pairs whose order is known. Uno's (Stat Med
2011;30:1105) weights them for censoring. A patient with a competing event never has the event, so
comes after everyone who does (Wolbers and others, Biostatistics 2014;15:526).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prognofuse.measure.risks.discrimination import fold_shares
from prognofuse.measure.statistic import Codes, Floats, Statistic
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.censoring import Censoring


class Pairs(NamedTuple):
    """The weight of the pairs that each row is in, so that every pair is counted twice."""

    concordant: Floats  # a tie in the score counts one half
    comparable: Floats


def harrell_c(
    time: Floats, status: Codes, score: Floats, weights: Floats, folds: Codes
) -> Statistic:
    """Over all follow-up."""
    event = status == EVENT
    place = places(np.where(status == COMPETING, np.inf, time), event)
    pairs = count_pairs(place, score, folds, weights * event, weights)
    return concordance(pairs, weights, folds, int(np.count_nonzero(weights * event)))


def uno_c(censoring: Censoring, score: Floats, folds: Codes, horizon: float) -> Statistic:
    """Over the events up to the horizon. As in R's survival, the weights count as known."""
    time, status, weights = censoring.time, censoring.status, censoring.weights
    known, strata = censoring.at(horizon), censoring.strata
    cases, pairs = known.weights * known.event, np.zeros((2, len(time)))
    # A control is either still followed at the case's event, by its own stratum's chance...
    place = places(time, status != CENSORED)
    for stratum in range(strata.max() + 1):
        rows = np.flatnonzero((cases > 0) | (strata == stratum))
        chance = censoring.chance(stratum, time[rows])
        first = np.divide(cases[rows], chance, np.zeros(len(rows)), where=chance > 1e-9)
        second = weights[rows] * (strata[rows] == stratum)
        pairs[:, rows] += count_pairs(place[rows], score[rows], folds[rows], first, second)
    # ...or has had a competing event by then.
    precluded = known.weights * ((status == COMPETING) & (time <= horizon))
    if precluded.any():
        pairs += count_pairs(places(-time, status == EVENT), score, folds, cases, precluded)
    found = concordance(Pairs(*pairs), weights, folds, int(np.count_nonzero(cases)))
    if censoring.completion is None:
        return found
    return replace(found, influence=censoring.completion.account(found.influence))


def concordance(pairs: Pairs, weights: Floats, folds: Codes, n_events: int) -> Statistic:
    """The mean of the folds' shares of concordant pairs, with the infinitesimal jackknife."""
    concordant, comparable = (np.bincount(folds, each) / 2 for each in pairs)
    usable = comparable > 1e-9
    if not usable.any():
        return Statistic.unknown(len(folds))
    pull = np.zeros(len(usable))
    precision = comparable[usable] / np.bincount(folds, weights)[usable]
    pull[usable] = fold_shares(precision) / comparable[usable]
    value = float(np.clip(pull @ concordant, 0, 1))
    return Statistic(value, pull[folds] * (pairs.concordant - value * pairs.comparable), n_events)


def places(time: Floats, event: np.ndarray) -> Codes:
    """The order of follow-up. Tied events share a place, just before those censored then."""
    return 2 * np.unique(time, return_inverse=True)[1] + ~event


def count_pairs(place: Codes, score: Floats, folds: Codes, first: Floats, second: Floats) -> Pairs:
    """Of pairs in one fold and in different places, in O(n log n).

    A pair weighs the earlier row's `first` times the later row's `second`.
    """
    rank = np.unique(score, return_inverse=True)[1]
    rank = np.unique(folds * len(rank) + rank, return_inverse=True)[1]  # A fold's ranks adjoin.
    n_places = place.max() + 1
    # With ties in either order broken by the other, the concordant pairs are the inversions.
    by_place = np.argsort((folds * n_places + place) * len(rank) + rank)
    by_rank = np.argsort(rank[by_place], kind="stable")
    concordant = np.empty(len(rank))
    concordant[by_place] = _inversions(by_rank, first[by_place], second[by_place])
    tied = _in_different_places(rank, place, first, second, by_place[by_rank])
    return Pairs(concordant + tied / 2, _in_different_places(folds, place, first, second, by_place))


def _in_different_places(
    sets: Codes, place: Codes, first: Floats, second: Floats, order: Codes
) -> Floats:
    """Each row's pairs within its set. `order` sorts by set, then by place."""
    new_set = np.diff(sets[order], prepend=-1) != 0
    set_start, set_end = _runs(new_set)
    place_start, place_end = _runs(new_set | (np.diff(place[order], prepend=-1) != 0))
    firsts, seconds = (np.append(0, np.cumsum(each[order])) for each in (first, second))
    earlier, later = firsts[place_start] - firsts[set_start], seconds[set_end] - seconds[place_end]
    pairs = np.empty(len(order))
    pairs[order] = first[order] * later + second[order] * earlier
    return pairs


def _runs(begins: np.ndarray) -> tuple[Codes, Codes]:
    """Where each position's run starts, and where the next one does."""
    edges, run = np.append(np.flatnonzero(begins), len(begins)), np.cumsum(begins)
    return edges[run - 1], edges[run]


def _inversions(by_rank: Codes, first: Floats, second: Floats) -> Floats:
    """Each row's pairs in which the earlier row ranks higher. `by_rank` lists rows, lowest first.

    The ranks are halved again and again, as in a radix sort, keeping the rows' order. Two rows
    are counted at the step that parts them.
    """
    n = len(by_rank)
    size = 1 << (n - 1).bit_length()  # Weightless rows fill up to a power of two.
    rank = np.arange(size)
    rank[by_rank] = np.arange(n)
    first, second = (np.append(each, np.zeros(size - n)) for each in (first, second))
    pairs, half = np.zeros(size), size // 2
    while half:
        upper = (rank & half) > 0
        highs, lows = np.flatnonzero(upper), np.flatnonzero(~upper)
        above = np.cumsum((first * upper).reshape(-1, 2 * half), axis=1).ravel()
        below = np.cumsum((second * ~upper)[::-1].reshape(-1, 2 * half), axis=1).ravel()[::-1]
        pairs += np.where(upper, first * below, second * above)
        order = np.concatenate([lows, highs])
        rank, first, second, pairs = rank[order], first[order], second[order], pairs[order]
        half //= 2
    found = np.empty(n)
    found[by_rank[rank[rank < n]]] = pairs[rank < n]
    return found
