"""The same patient under two ids.

Two equal rows prove little by themselves: a table of yes-or-no columns has many. So each match
gets the probability that two different patients would agree in just those values, and the study
stops only if there are more unlikely matches than a table of its size would have by chance.
Rows that are nearly equal are left to `near_copies`.
"""

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import Floats
from prognofuse.cohort.checks.copies.near_copies import (
    FALSE_STOP_CHANCE,
    n_equal_pairs,
    near_copies,
)
from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.cohort.reading.identity.repeats import ways_on
from prognofuse.tables.blocks import by_blocks, column_blocks, marked_cells
from prognofuse.tables.values.infer import FEW_VALUES

_RANKING_ROWS, _COMPARED_COLUMNS = 300, 60
_WEIGHED_COLUMNS, _SAMPLED_ROWS, _EXAMINED_MATCHES = 40, 3_000, 200

Codes = NDArray[np.intp]


def copies_among(cohort: Cohort) -> list[Finding]:
    """`duplicated_patients`, by all of a cohort's predictors."""
    cohort = cohort.only_predictors()
    return duplicated_patients(cohort, cohort.values())


def duplicated_patients(cohort: Cohort, X: Floats) -> list[Finding]:
    """Rows in different groups that agree in all or nearly all predictors, beyond chance."""
    if any(found.code == "repeated_patients" for found in cohort.findings):
        return []  # Those are the same rows, under a better cure.
    units = pd.factorize(cohort.ids if cohort.groups is None else cohort.groups)[0]
    agreement = by_blocks(_agreement, X[:: -(-len(X) // _RANKING_ROWS)])
    n_rows, example = _exact_copies(X, units, agreement)
    code, details = "duplicated_patients", {"ids": cohort.ids[example]}
    if not n_rows:
        pairs = cohort.ids[near_copies(X[:, _from_each_view(cohort, agreement)], units)]
        if not (n_rows := len(pairs)):
            return []
        code, details = "near_duplicates", {"ids": pairs[0], "pairs": pairs.tolist()}
    if cohort.ids_vouched:
        return [finding("similar_patients", n_rows=n_rows)]
    fixes, vouch = ways_on(None, cohort.sources[0].id_column if cohort.sources else None)
    return [finding(code, fixes, n_rows=n_rows, vouch=vouch, **details)]


def _agreement(sample: Floats) -> Floats:
    """For each column, the number of ordered pairs of rows that agree or hold an empty cell."""
    ordered = np.sort(sample, axis=0)
    column, position = marked_cells((ordered[1:] == ordered[:-1]).T)
    # In a run of ties, the k-th equals k earlier values.
    starts_run = np.diff(column * len(sample) + position, prepend=-2) > 1
    n_earlier = position - position[starts_run][np.cumsum(starts_run) - 1] + 1
    n_filled = np.count_nonzero(~np.isnan(sample), axis=0)
    return 2.0 * np.bincount(column, n_earlier, sample.shape[1]) + len(sample) ** 2 - n_filled**2


def _from_each_view(cohort: Cohort, agreement: Floats) -> Codes:
    """The views' most telling columns in turn, so that a wide view does not speak for all."""
    # Columns that stand side by side are often related, so ties are broken at random.
    shuffled = np.random.default_rng(0).permutation(len(agreement))
    ranked = shuffled[np.argsort(agreement[shuffled], kind="stable")]
    views = pd.Series([column.view for column in cohort.columns.values()]).iloc[ranked]
    turn = views.groupby(views).cumcount().to_numpy()
    return ranked[np.argsort(turn, kind="stable")[:_COMPARED_COLUMNS]]


def _exact_copies(X: Floats, units: Codes, agreement: Floats) -> tuple[int, Codes]:
    """The number of rows that repeat another too exactly for chance, and one patient's rows."""
    none = 0, np.empty(0, dtype=np.intp)
    patterns = _row_patterns(X)
    members = pd.DataFrame({"pattern": patterns, "unit": units}).drop_duplicates()
    copies = np.bincount(members["pattern"])
    if copies.max() == 1:
        return none

    first = np.unique(patterns, return_index=True)[1]
    matched = np.flatnonzero(copies > 1)
    telling = np.argsort(agreement, kind="stable")[:_WEIGHED_COLUMNS]
    codes = np.column_stack([pd.factorize(X[first, j])[0] for j in telling])  # -1 where empty.
    chance = _match_chance(codes, matched, copies)
    examined = np.argsort(chance, kind="stable")[:_EXAMINED_MATCHES]
    examined = examined[[_stands_alone(codes, i, copies[i]) for i in matched[examined]]]
    # A match as unlikely as the k-th is expected in at most this many of all pairs.
    expected = len(members) ** 2 * chance[examined]
    surprise = scipy.special.pdtrc(np.arange(len(examined)), expected)
    if not len(examined) or surprise.min() > FALSE_STOP_CHANCE:
        return none
    example = members.index[members["pattern"] == matched[examined[0]]]
    unlikely = matched[chance <= max(chance[examined[np.argmin(surprise)]], 1 / len(members) ** 2)]
    return int((copies[unlikely] - 1).sum()), example[:3].to_numpy()


def _row_patterns(X: Floats) -> Codes:
    """A code that equal rows share. The first columns mostly show that none are."""
    hashes, patterns = np.zeros(len(X), dtype=np.uint64), np.zeros(len(X), dtype=np.intp)
    multipliers = pd.util.hash_array(np.arange(1, X.shape[1] + 1)) | 1
    for block in column_blocks(*X.shape):
        cells = pd.util.hash_array(X[:, block].ravel("F")).reshape(-1, len(X))
        hashes += multipliers[block] @ cells
        patterns, distinct = pd.factorize(hashes)
        if len(distinct) == len(X):
            break
    return patterns


def _match_chance(codes: Codes, rows: Codes, copies: Codes) -> Floats:
    """For each of these rows, a cautious probability that another patient has the same values.

    A column counts by the share of patients with that value, but never for more than it adds to
    the earlier column that it depends on most. An empty cell does not count.
    """
    sample = codes[:: -(-len(codes) // _SAMPLED_ROWS)] + 1
    chance = np.ones(len(rows))
    for j, column in enumerate(codes.T):
        shares = np.bincount(column + 1, weights=copies) / copies.sum()
        given_earlier = max(
            (
                n_equal_pairs(earlier * (len(codes) + 1) + sample[:, j])
                / max(n_equal_pairs(earlier), 1)
                for earlier in sample.T[:j]
            ),
            default=0,
        )
        chance *= np.where(column[rows] < 0, 1, np.maximum(shares[column[rows] + 1], given_earlier))
    return chance


def _stands_alone(codes: Codes, row: int, copies: int) -> bool:
    """A common pattern, such as "no" to every question, has near misses or many copies."""
    measured = (codes[:_SAMPLED_ROWS].max(axis=0) >= FEW_VALUES) & (codes[row] >= 0)
    if measured.sum() >= 3:
        return True
    differences = (codes != codes[row]).sum(axis=1)
    near = np.count_nonzero(differences <= max(1, codes.shape[1] // 10))
    return bool(copies <= 3 and near == 1)
