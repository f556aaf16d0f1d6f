"""How much say each column has before the outcome is seen."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from prognofuse.learn.bayes.columns import WIDE, Columns
from prognofuse.learn.core.data import Floats, Integers

_MOST_ROWS = 1000  # With more, the regression has the evidence to weigh columns itself.
_FAMILY = re.compile(r"shape|firstorder|gl(?:cm|dm|dzm|rlm|szm)|ng[lt]dm")


class Shares(NamedTuple):
    """The views that count, and each one's shares of its columns, which add up to 1."""

    views: list[Integers]
    of_columns: list[Floats]

    @classmethod
    def of(cls, data: Columns, names: Sequence[str]) -> Self | None:
        """None unless the cohort is small and a wide view has factors.

        A wide view without factors may be mere noise, so it does not count.
        """
        views = [view.columns for view in data.views if view.n_factors or len(view.columns) <= WIDE]
        if len(data.values) > _MOST_ROWS or all(len(view) <= WIDE for view in views):
            return None
        return cls(views, [shares_by_name([names[j] for j in view]) for view in views])

    @property
    def wide_share(self) -> float:
        """The share of the views that are wide."""
        return float(np.mean([len(view) > WIDE for view in self.views]))

    def draw(self, size: int, z_scores: Floats) -> Integers:
        """A systematic sample of columns, in proportion to share times `1 + z**2`, with repeats."""
        columns = np.concatenate(self.views)
        ends = np.cumsum(np.concatenate(self.of_columns) * (1 + z_scores[columns] ** 2))
        return columns[np.searchsorted(ends, (np.arange(size) + 0.5) / size * ends[-1])]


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
