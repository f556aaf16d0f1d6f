"""How much say each column has before the outcome is seen."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from prognofuse.learn.bayes.columns import WIDE, Columns, View
from prognofuse.learn.core.data import Floats, Integers

_MOST_ROWS = 1000  # With more, the regression has the evidence to weigh columns itself.
_CLEAR_LEVEL = 0.001  # The chance that a view of noise has a column that seems clear.
_FAMILY = re.compile(r"shape|firstorder|gl(?:cm|dm|dzm|rlm|szm)|ng[lt]dm")


class Shares(NamedTuple):
    """The views that count, and each one's shares of its columns, which add up to 1.

    `is_wide` marks the views of many correlated columns.
    """

    views: list[Integers]
    of_columns: list[Floats]
    is_wide: list[bool]

    @classmethod
    def of(cls, data: Columns, names: Sequence[str]) -> Self | None:
        """None unless the cohort is small and a view has many correlated columns."""
        if len(data.values) > _MOST_ROWS:
            return None
        views, is_wide = [], []
        for view in data.views:
            if len(columns := _columns_that_count(data, view)):
                views.append(columns)
                is_wide.append(_has_many_correlated(data, view))
        if not any(is_wide):
            return None
        return cls(views, [shares_by_name([names[j] for j in view]) for view in views], is_wide)

    @property
    def wide_share(self) -> float:
        """The share of the views that are wide."""
        return float(np.mean(self.is_wide))

    def draw(self, size: int, z_scores: Floats) -> Integers:
        """A systematic sample of columns, in proportion to share times `1 + z**2`, with repeats."""
        columns = np.concatenate(self.views)
        ends = np.cumsum(np.concatenate(self.of_columns) * (1 + z_scores[columns] ** 2))
        return columns[np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1])]


def _columns_that_count(data: Columns, view: View) -> Integers:
    """A view that may be mere noise counts only by its leading columns, and if one is clear."""
    if data.shows_small_effects(view):
        return view.columns
    clear_z = -ndtri(_CLEAR_LEVEL / (2 * len(view.columns)))
    if data.z_scores[view.columns].max() > clear_z:
        return np.intersect1d(view.columns, data.leading)
    return view.columns[:0]


def _has_many_correlated(data: Columns, view: View) -> bool:
    """Beside rare findings or levels, any measurement is wide enough to pass for a factor.

    So a view of few measurements must also have factors when all its columns have one variance.
    """
    if len(view.columns) <= WIDE or not view.n_factors:
        return False
    if np.count_nonzero(data.continuous[view.columns]) > WIDE:
        return True
    values = data.values[:, view.columns]
    standardised = values / np.maximum(values.std(axis=0), 1e-9)
    return View.of(standardised, np.arange(len(view.columns))).n_factors > 0


def shares_by_name(names: Sequence[str]) -> Floats:
    """Equal shares for each source of radiomic features, and within it for each family.

    The sources are shape, the original image, the filtered images, and any other columns. Filters
    multiply the texture features, which would otherwise drown the few that describe size and shape.
    Where most names are not those of radiomics, all columns are equal.
    """
    sources, families = np.array([_source_and_family(name.lower()) for name in names]).T
    if np.mean(families != "") < 0.5:
        return np.full(len(names), 1 / len(names))
    shares = np.empty(len(names))
    for source in np.unique(sources):
        _, family, sizes = np.unique(
            families[sources == source], return_inverse=True, return_counts=True
        )
        shares[sources == source] = 1 / (len(sizes) * sizes[family])
    return shares / shares.sum()


def _source_and_family(name: str) -> tuple[str, str]:
    if not (found := _FAMILY.search(name)):
        return "other", ""
    if found.group() == "shape":
        return "shape", "shape"
    return "original" if "original" in name else "filtered", found.group()
