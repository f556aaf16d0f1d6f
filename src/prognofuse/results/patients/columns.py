"""Summaries of single predictors."""

from typing import NamedTuple, Self

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Floats
from prognofuse.results.schema import Description
from prognofuse.tables.blocks import by_blocks, count_distinct, sorted_quantiles
from prognofuse.tables.values.pooling import FEWEST_PATIENTS
from prognofuse.tables.values.rules import ColumnRule

WIDE_VIEW = 50  # More columns than this are measured features, not characteristics.
_MOST_CODES = 5


def column_levels(cohort: Cohort, key: str) -> dict[float, str]:
    """A category's levels, or a number's values if they are a few whole codes; else nothing."""
    return levels_of(cohort.column_values(key), cohort.columns[key].rule)


def levels_of(values: Floats, rule: ColumnRule) -> dict[float, str]:
    values = known(values)
    if len(values) < FEWEST_PATIENTS or (values != np.floor(values)).any():
        return {}
    if rule.kind == "category":
        return dict(enumerate(rule.levels))
    codes = np.unique(values)
    return {code: f"{code:.0f}" for code in codes.tolist()} if len(codes) <= _MOST_CODES else {}


def known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


class Moments(NamedTuple):
    """What is told of one column's numbers."""

    n: float
    mean: float
    sd: float
    q1: float
    median: float
    q3: float
    skewed: float  # 1 if a mean would mislead: the skewness is beyond 1 either way
    few_values: float  # 1 if there are so few different values that they may be codes

    @classmethod
    def of_columns(cls, X: Floats) -> list[Self]:
        return list(map(cls._make, by_blocks(_moments, X).T.tolist()))

    def described(self, values: Floats, levels: dict[float, str], numeric: bool) -> Description:
        """Counts of the levels, if any; for a number, also its moments and quartiles.

        Of a few values, only their number is told.
        """
        n = int(self.n)
        if 0 < n < FEWEST_PATIENTS:
            return Description(n=n, missing=len(values) - n)
        counts = [int(np.count_nonzero(values == level)) for level in levels]
        shares = [count / n if n else None for count in counts]
        if not (numeric and n):
            return Description(n=n, missing=len(values) - n, counts=counts, shares=shares)
        return Description(
            n=n,
            missing=len(values) - n,
            counts=counts,
            shares=shares,
            mean=self.mean,
            sd=self.sd,
            q1=self.q1,
            median=self.median,
            q3=self.q3,
        )


def _moments(X: Floats) -> Floats:
    """The fields of `Moments` as rows."""
    ordered, empty = np.sort(X, axis=0), np.isnan(X)
    n, n_distinct = len(X) - np.count_nonzero(empty, axis=0), count_distinct(ordered)
    centred = np.where(empty, 0, X)
    mean = centred.sum(axis=0) / np.maximum(n, 1)
    np.subtract(centred, mean, out=centred, where=~empty)
    squares = centred**2
    second, third = squares.sum(axis=0), (squares * centred).sum(axis=0)
    varies, enough = n_distinct > 1, n >= FEWEST_PATIENTS
    sd = np.sqrt(second / np.maximum(n - 1, 1)) * varies
    skewed = enough & varies & (np.abs(third) * np.sqrt(n) > second**1.5)
    quartiles = sorted_quantiles(ordered, [0.25, 0.5, 0.75])
    return np.array([n, mean, sd, *quartiles, skewed, enough & (n_distinct <= _MOST_CODES)])


def describe(values: Floats, levels: dict[float, str], *, numeric: bool) -> Description:
    """`Moments.described`, for a single column."""
    return Moments.of_columns(values[:, None])[0].described(values, levels, numeric)
