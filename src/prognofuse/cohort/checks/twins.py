"""The same patient under two ids.

Two equal rows prove little by themselves: a table of yes-or-no columns has many. So each match
gets the probability that two different patients would agree in just those values, and the study
stops only if there are more unlikely matches than a table of its size would have by chance.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import pdtrc

from prognofuse.cohort.checks.association import Floats
from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.messages import Fix
from prognofuse.tables.values.infer import FEW_VALUES

FALSE_STOP_CHANCE = 0.001
_WEIGHED_COLUMNS, _SAMPLED_ROWS, _EXAMINED_MATCHES = 40, 3_000, 200

Codes = NDArray[np.intp]


def duplicated_patients(cohort: Cohort, X: Floats) -> list[Finding]:
    """Rows in different groups that agree in every predictor, too exactly for chance."""
    patterns = pd.factorize(pd.util.hash_pandas_object(cohort.frame, index=False))[0]
    units = cohort.ids if cohort.groups is None else cohort.groups
    members = pd.DataFrame({"pattern": patterns, "unit": units}).drop_duplicates()
    copies = np.bincount(members["pattern"])
    if copies.max() == 1:
        return []

    first = np.unique(patterns, return_index=True)[1]
    matched = np.flatnonzero(copies > 1)
    codes = _telling_columns(X, first)
    chance = _match_chance(codes, matched, copies)
    examined = np.argsort(chance, kind="stable")[:_EXAMINED_MATCHES]
    examined = examined[[_stands_alone(codes, i, copies[i]) for i in matched[examined]]]
    # A match as unlikely as the k-th is expected in at most this many of all pairs.
    expected = len(members) ** 2 * chance[examined]
    surprise = pdtrc(np.arange(len(examined)), expected)
    if not len(examined) or surprise.min() > FALSE_STOP_CHANCE:
        return []
    example = members.index[members["pattern"] == matched[examined[0]]]
    unlikely = matched[chance <= max(chance[examined[np.argmin(surprise)]], 1 / len(members) ** 2)]
    n_rows, ids = int((copies[unlikely] - 1).sum()), cohort.ids[example[:3]]
    return [finding("duplicated_patients", Fix("group"), n_rows=n_rows, ids=ids)]


def _telling_columns(X: Floats, rows: Codes) -> Codes:
    """The columns in which patients agree least often, as codes that are -1 where empty."""
    sample = X[rows[:300]]
    agreement = [_pairs(column) for column in sample.T]
    chosen = np.argsort(agreement, kind="stable")[:_WEIGHED_COLUMNS]
    return np.column_stack([pd.factorize(X[rows, j])[0] for j in chosen])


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
                _pairs(earlier * (len(codes) + 1) + sample[:, j]) / max(_pairs(earlier), 1)
                for earlier in sample.T[:j]
            ),
            default=0,
        )
        chance *= np.where(column[rows] < 0, 1, np.maximum(shares[column[rows] + 1], given_earlier))
    return chance


def _pairs(values: Codes | Floats) -> int:
    """The ordered pairs of rows that agree, or are both empty."""
    counts = np.bincount(pd.factorize(values)[0] + 1)
    return int(counts @ (counts - 1))


def _stands_alone(codes: Codes, row: int, copies: int) -> bool:
    """A common pattern, such as "no" to every question, has near misses or many copies."""
    measured = (codes[:_SAMPLED_ROWS].max(axis=0) >= FEW_VALUES) & (codes[row] >= 0)
    if measured.sum() >= 3:
        return True
    differences = (codes != codes[row]).sum(axis=1)
    near = np.count_nonzero(differences <= max(1, codes.shape[1] // 10))
    return bool(copies <= 3 and near == 1)
