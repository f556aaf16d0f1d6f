"""A matrix, told by how it differs from rows of a known one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prognofuse.predictor.arrays import Floats, Positions


class Change(NamedTuple):
    """These rows of the known matrix, with `values` in these distinct columns."""

    rows: Positions
    columns: Positions
    values: Floats

    def applied_to(self, known: Floats) -> Floats:
        """The whole matrix."""
        whole = known[self.rows]
        whole[:, self.columns] = self.values
        return whole

    def places(self, width: int) -> Positions:
        """For each column of the known matrix, its place in `values`, or -1."""
        places = np.full(width, -1)
        places[self.columns] = np.arange(len(self.columns))
        return places

    def former(self, known: Floats) -> Floats:
        """What `values` replace."""
        return known.take(self.columns, axis=1)[self.rows]

    def read(self, known: Floats, columns: Positions) -> Floats:
        """Some columns of the whole matrix, whether changed or not."""
        values = known.take(columns, axis=1)[self.rows]
        places = self.places(known.shape[1])[columns]
        values[:, places >= 0] = self.values[:, places[places >= 0]]
        return values

    def to_all(self, values: Floats) -> "Change":
        """The same rows of another matrix, with every column changed."""
        return Change(self.rows, np.arange(values.shape[1]), values)


class Followed(NamedTuple):
    """What a node gave for known rows, and how it turns a change in them into one in that."""

    output: Floats
    pass_on: Callable[[Change], Change]
