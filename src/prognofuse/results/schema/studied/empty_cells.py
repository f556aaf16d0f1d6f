"""Which predictors have empty cells, and for how many patients."""

from typing import Literal

from prognofuse.results.schema.base import Part

Fill = Literal["median", "conditional"]


class EmptyColumn(Part):
    column: str
    view: str
    counts: list[int]  # of patients without a value, in each group


class EmptyView(Part):
    """A view in which too many columns have empty cells to list them."""

    view: str
    n_columns: int
    lacking_all: list[int]  # patients, in each group
    lacking_some: list[int]  # others


class EmptyCells(Part):
    """The groups are "training" and the test cohorts or, without those, the outcome's classes."""

    by: Literal["cohort", "outcome"]
    groups: list[str]
    sizes: list[int]
    incomplete: list[int]  # patients who lack any predictor
    columns: list[EmptyColumn]  # those with empty cells, the emptiest first
    wide_views: list[EmptyView]
