"""What a recipe learns from: a matrix, and what its columns mean."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Settings = dict[str, Any]  # An estimator's parameters, by name.

MAX_FOREST_ROWS = 8_000_000  # A forest's tally has 23 bits for its rows.


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of an encoded matrix.

    `views` lists each view's column positions. `n_levels` is 0 for a number; a category
    holds the position of its level. Empty cells are NaN.
    """

    names: tuple[str, ...]
    views: dict[str, Integers]
    n_levels: Integers

    @classmethod
    def of_numbers(cls, n_columns: int) -> Self:
        """One view of numeric columns."""
        names = tuple(f"x{column}" for column in range(n_columns))
        return cls(names, {"all": np.arange(n_columns)}, np.zeros(n_columns, dtype=np.int64))

    def columns(self, view: str | None = None) -> Integers:
        """Positions of one view's columns, or of every view's."""
        if view is None:
            return np.unique(np.concatenate(list(self.views.values())))
        return self.views[view]

    def only(self, *views: str) -> Self:
        """The same matrix, with the other views ignored."""
        return replace(self, views={view: self.views[view] for view in views})

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self  # Frozen, and cloned with every estimator that holds it.


@dataclass(frozen=True, eq=False)
class Rows:
    """Patients' rows. `y` is follow-up, or class positions, which all occur in training rows."""

    X: Floats
    y: NDArray[Any]
    groups: Integers | None

    def take(self, rows: Integers) -> "Rows":
        return Rows(self.X[rows], self.y[rows], None if self.groups is None else self.groups[rows])


@dataclass(frozen=True, eq=False)
class Training(Rows):
    """All of a recipe's training rows, with what their columns mean and the seed of the fit."""

    layout: Layout
    seed: int


def class_shares(y: Integers) -> Floats:
    """The share of the rows that each class has."""
    return np.bincount(y) / len(y)


def unit_codes(groups: ArrayLike | None, n_rows: int) -> Integers:
    """Number the groups from 0. Without groups, each row is a unit of its own."""
    return np.arange(n_rows) if groups is None else np.unique(groups, return_inverse=True)[1]
