"""Rows that copy another row except for a few changed, emptied or rounded cells.

A patient's nearest neighbours follow each other closely, whereas a copy stands far ahead of them.
Related columns inflate any measure of likeness, so none is read as a probability: a pair's *lead*
over the next neighbours is judged by the steps between those neighbours. There are two measures.

Closeness
    The sum over columns of -log(the share of patients whose values lie between the pair's). It
    draws on every column, however coarse, and forgives small changes.
Shared values
    The number of rare values that are equal, up to rounding. It tells a copy from a similar
    patient where the columns are strongly correlated, as radiomics are.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import Floats
from prognofuse.cohort.checks.copies.close_pairs import Ranks, Rows, close_pairs, rank_cells

FALSE_STOP_CHANCE = 0.001
_MOST_COPIES, _NEIGHBOURS = 10, 20
_MOST_EXAMINED, _FEWEST_EXAMINED, _EXAMINED_CELLS = 300, 30, 1e8
_RARE = 0.05  # The largest share of patients who may have a value that counts as shared.
_MARGIN = 1.1  # The steps are only roughly exponential, so their scale is widened.
# One or two pairs may share no more than a rare condition that fills several columns.
_FEWEST_PAIRS, _LONE_LEAD = 3, 15
_SAMPLED_ROWS = 2_000


class _Lead(NamedTuple):
    """The nearest `n_copies` neighbours are ahead of the next one by `size`."""

    size: float
    n_copies: int


class _Leads(NamedTuple):
    """Examined pairs, with their leads by each measure."""

    pairs: Rows
    by_closeness: Floats
    by_values: Floats

    def copies(self, n_rows: int) -> Rows:
        """The pairs that chance does not explain, if they are the likeliest of `n_rows` rows."""
        found = [
            *_beyond_chance(self.by_values, n_rows),
            *_beyond_chance(self.by_closeness, n_rows),
            *np.flatnonzero(self.by_values >= _LONE_LEAD),
        ]
        return self.pairs[list(dict.fromkeys(found))]


def near_copies(X: Floats, units: Rows) -> Rows:
    """Pairs of rows of different `units`, if they are too alike for chance; the clearest first.

    A row occurs in one pair at most. Only the likeliest pairs are examined, so there may be more.
    """
    pairs = _search(X, units)
    if len(pairs) and (derived := _derived_columns(X)).any():
        return _search(X[:, ~derived], units)
    return pairs


def _search(X: Floats, units: Rows) -> Rows:
    if len(X) < _NEIGHBOURS:
        return np.empty((0, 2), dtype=np.intp)
    ranks = rank_cells(X)
    pairs = close_pairs(ranks, np.isnan(X), units)
    most = int(np.clip(_EXAMINED_CELLS / X.size, _FEWEST_EXAMINED, _MOST_EXAMINED))
    leads = _examine(X, ranks, units, pairs, most)
    if len(copies := leads.copies(len(X))) or len(leads.pairs) < most:
        return copies

    # In a coarse table close pairs abound, and copies stand out only among the unusual patients.
    rarity = ranks.closeness(slice(None), slice(None))
    place = np.argsort(np.argsort(-rarity, kind="stable"), kind="stable")
    pairs = pairs[np.argsort(place[pairs].min(axis=1), kind="stable")]
    leads = _examine(X, ranks, units, pairs, most)
    return leads.copies(int(place[leads.pairs].min(axis=1).max()) + 1)


def _examine(X: Floats, ranks: Ranks, units: Rows, pairs: Rows, most: int) -> _Leads:
    """The leads of the first `most` pairs that have no patient in common."""
    if not len(pairs):
        return _Leads(pairs, np.empty(0), np.empty(0))
    means = pd.DataFrame(X, copy=False).mean().to_numpy()
    mean_ranks = (means > X).sum(axis=0) / np.maximum(np.isfinite(X).sum(axis=0), 1)
    seen = np.zeros(len(X), dtype=bool)
    examined: list[Rows] = []
    by_closeness, by_values = [], []
    for pair in pairs:
        if len(examined) == most:
            break
        if seen[pair].any():
            continue
        # Seen from the emptier row, no neighbour gains by columns that the pair cannot use.
        other, row = pair[np.argsort(np.isnan(X[pair]).sum(axis=1), kind="stable")]
        closeness = ranks.closeness_to(row)
        nearest = _nearest(closeness, units != units[row])
        lead = _lead(closeness[nearest], closeness[other])
        own = _own_values(ranks, row, mean_ranks)
        value_lead = _lead_in_values(X[[row, other, *nearest]], own)
        seen[pair] = seen[nearest[: lead.n_copies]] = True
        examined.append(pair)
        by_closeness.append(0 if value_lead is None else lead.size)
        by_values.append(value_lead or 0)
    found = np.array(examined, dtype=np.intp).reshape(-1, 2)
    return _Leads(found, np.array(by_closeness), np.array(by_values))


def _nearest(likeness: NDArray[np.float32], allowed: NDArray[np.bool_]) -> Rows:
    """The allowed rows of most likeness, in falling order."""
    rows = np.flatnonzero(allowed)
    n_nearest = min(_MOST_COPIES + _NEIGHBOURS + 1, len(rows))
    rows = rows[np.argpartition(-likeness[rows], n_nearest - 1)[:n_nearest]]
    return rows[np.argsort(-likeness[rows], kind="stable")]


def _own_values(ranks: Ranks, row: int, mean_ranks: Floats) -> NDArray[np.bool_]:
    """Where a row's value is rare, and is not a mean or median that may have filled a gap."""
    below, up_to = ranks.below[row], ranks.up_to[row]
    central = [(below - 0.02 <= rank) & (rank <= up_to + 0.02) for rank in (mean_ranks, 0.5)]
    return (up_to - below <= _RARE + 2 / len(ranks.below)) & ~np.any(central, axis=0)


def _lead_in_values(rows: Floats, own: NDArray[np.bool_]) -> float | None:
    """The lead in shared values of `rows`: a patient, the suspected copy, and the neighbours.

    None if the pair shares some columns and plainly not others, as patients of one village do.
    """
    differences = np.abs(rows - rows[0])
    first_digit, last_digit = _digits(rows)
    tolerance = np.maximum(last_digit, last_digit[0]) / 2
    n_unequal = np.count_nonzero(differences[1] > tolerance[1])
    # Rounding to a single digit leaves too little to know a value by.
    tolerance = np.minimum(tolerance, np.maximum(first_digit, first_digit[0]) / 20)
    # A value that stands in several columns, as 0 or 999 may, counts once.
    columns = np.flatnonzero(own)[np.unique(rows[0, own], return_index=True)[1]]
    shared = (differences <= tolerance)[:, columns]
    counts = shared.sum(axis=1).astype(float)
    lead = _lead(np.sort(counts[2:])[::-1], counts[1]).size
    if lead >= 3 and n_unequal > max(2, np.isfinite(differences[1]).sum() / 4):
        return None
    # Along a smooth curve, such as a DVH, one coincidence makes many rounded values equal. So they
    # count for no more than the directions in which the neighbours differ by more than rounding.
    equal = columns[shared[1]]
    in_last_digits = np.nan_to_num(rows[2:, equal] - rows[0, equal]) / (2 * tolerance[1, equal])
    spreads = np.linalg.svd(in_last_digits, compute_uv=False) / np.sqrt(len(in_last_digits))
    return min(lead, float(np.count_nonzero(spreads > 1)))


def _digits(values: Floats) -> tuple[Floats, Floats]:
    """The place values of the first and last digits: 10 and 0.01 for 31.42."""
    first = 10 ** np.floor(np.log10(np.abs(values), where=values != 0, out=0 * values))
    last = first / 1e12
    for n_digits in range(12, 0, -1):
        unit = first / 10 ** (n_digits - 1)
        if n_digits == 1:
            unit = np.minimum(unit, 1)
        ends_here = np.abs(values / unit - np.round(values / unit)) < 1e-3
        last[ends_here] = unit[ends_here]
    return first, last


def _lead(falling: NDArray[np.floating], own: float) -> _Lead:
    """How far the neighbours with at least one's `own` likeness are ahead of the others.

    If likeness has an exponential tail, then k times the step from the k-th neighbour to the next
    is exponential with one scale for all k (Renyi, 1953). The lead is the largest step behind the
    pair, in units of that scale, which the later steps estimate. It is at least 1, as it is for
    independent columns.
    """
    steps = -np.diff(falling)
    scaled = steps * np.arange(1, len(falling))
    lead = _Lead(size=0.0, n_copies=0)
    for k in range(int(np.sum(falling > own)), min(_MOST_COPIES, len(falling) // 3)):
        scale = max(1.0, float(scaled[k + 1 : k + 1 + _NEIGHBOURS].mean()))
        if falling[k + 1] < own and steps[k] / scale > lead.size:
            lead = _Lead(float(steps[k] / scale), k + 1)
    return lead


def _beyond_chance(leads: Floats, n_rows: int) -> Rows:
    """The positions of the leads that are copies', largest first: none if chance gives as many."""
    order = np.argsort(leads, kind="stable")[::-1]
    n_larger = np.arange(len(order))
    # An exponential divided by the mean of others has the tail of an F distribution.
    expected = n_rows * (1 + leads[order] / _MARGIN / _NEIGHBOURS) ** -_NEIGHBOURS
    surprise = scipy.special.pdtrc(n_larger, expected)[_FEWEST_PAIRS - 1 :]
    if not (surprise * len(order) < FALSE_STOP_CHANCE).any():
        return order[:0]
    # Pairs are added for as long as chance would explain under a third of the added ones.
    return order[: max(_FEWEST_PAIRS, np.argmax(n_larger - 3 * expected) + 1)]


def _derived_columns(X: Floats) -> NDArray[np.bool_]:
    """Columns that follow from two others, as body mass index does from height and weight.

    Copies also agree in one column whenever they do in two others. But they agree in those two
    far more often than chance would have it.
    """
    sample = X[:: -(-len(X) // _SAMPLED_ROWS)]
    codes = np.array([pd.factorize(column, use_na_sentinel=False)[0] for column in sample.T])
    n_pairs = len(sample) * (len(sample) - 1) / 2
    tie_chance = [n_equal_pairs(column) / 2 / n_pairs for column in codes]
    derived = np.zeros(len(codes), dtype=bool)
    for j, k in combinations(np.argsort(tie_chance)[::-1], 2):
        by_chance = n_pairs * tie_chance[j] * tie_chance[k]
        if derived[j] or derived[k] or by_chance < _FEWEST_PAIRS:
            continue
        both = codes[j] * len(sample) + codes[k]
        # If most ties of the finer column are ties of both, they may be copies.
        most = min(3 * by_chance, n_pairs * tie_chance[k] / 4)
        if _FEWEST_PAIRS <= n_equal_pairs(both) / 2 <= most:
            order = np.argsort(both)
            ties = np.flatnonzero(np.diff(both[order]) == 0)
            follows = (codes[:, order[ties]] == codes[:, order[ties + 1]]).all(axis=1)
            follows[[j, k]] = False
            derived |= follows & (np.array(tie_chance) < _RARE)
    return derived


def n_equal_pairs(codes: Rows) -> int:
    """The ordered pairs of rows that have the same code."""
    counts = np.bincount(pd.factorize(codes)[0])
    return int(counts @ (counts - 1))
