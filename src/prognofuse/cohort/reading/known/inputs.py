"""New patients' encoded values, which may be too many to hold at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort.reading.join import Rows
from prognofuse.tables.blocks import Floats
from prognofuse.tables.streaming.spool import Spool
from prognofuse.tables.values.numeric.numbers import without_codes

_CELLS_AT_ONCE = 2**20


class _Numbers(NamedTuple):
    """Columns that stay in their table. `rows` has each patient's row there, or -1."""

    positions: NDArray[np.intp]
    take: Callable[[Rows], Floats]
    rows: Rows
    missing: tuple[str, ...]

    def of(self, patients: Rows | slice) -> Floats:
        rows = self.rows[patients]
        values = self.take(rows[rows >= 0])
        if self.missing:
            values = without_codes(values, self.missing)
        if len(values) == len(rows):
            return values
        spread = np.full((len(rows), len(self.positions)), np.nan)
        spread[rows >= 0] = values
        return spread


class Inputs:
    """A matrix with a row for each patient, of which `inputs[patients]` fetches some rows."""

    def __init__(self, n_patients: int, n_columns: int, *, on_disk: bool) -> None:
        self.shape, self._on_disk = (n_patients, n_columns), on_disk
        self._numbers: list[_Numbers] = []
        self._others = Spool(np.float64, on_disk=on_disk)  # Whole columns, end to end.
        self._starts: dict[int, int] = {}

    def add_numbers(
        self,
        positions: Sequence[int],
        take: Callable[[Rows], Floats],
        rows: Rows,
        missing: tuple[str, ...],
    ) -> None:
        """Columns of which `take` gives any `rows` of their table."""
        if positions:
            self._numbers.append(_Numbers(np.array(positions), take, rows, missing))

    def add_column(self, position: int, values: Floats) -> None:
        self._starts[position] = len(self._others)
        self._others.append(values)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, patients: Rows | slice) -> Floats:
        if isinstance(patients, slice):
            patients = np.arange(*patients.indices(len(self)))
        if len(self._numbers) == 1 and not self._starts:
            return np.ascontiguousarray(self._numbers[0].of(patients))
        values = np.empty((len(patients), self.shape[1]))
        for part in self._numbers:
            first, last = part.positions[[0, -1]]
            together = last - first + 1 == len(part.positions)  # Then copying is far quicker.
            values[:, slice(first, last + 1) if together else part.positions] = part.of(patients)
        for position, start in self._starts.items():
            values[:, position] = self._others.take(start + patients)
        return values

    def columns(self, positions: Sequence[int]) -> Iterator[Floats]:
        """Whole columns, one at a time, after at most one pass over the rows."""
        n_patients, width = self.shape
        step = max(1, _CELLS_AT_ONCE // width)
        runs = [range(i, min(i + step, n_patients)) for i in range(0, n_patients, step)]
        of_tables = {j: i for i, j in enumerate(j for j in positions if j not in self._starts)}
        turned = Spool(np.float64, on_disk=self._on_disk)  # For each run, column after column.
        for run in runs if of_tables else ():
            turned.append(self[run.start : run.stop].T[list(of_tables)].ravel())
        for j in positions:
            if j in self._starts:
                yield self._others.read(self._starts[j], self._starts[j] + n_patients)
                continue
            starts = (run.start * len(of_tables) + of_tables[j] * len(run) for run in runs)
            parts = (turned.read(i, i + len(run)) for i, run in zip(starts, runs, strict=True))
            yield np.concatenate(list(parts))


def whole_columns(values: Floats | Inputs, positions: Sequence[int]) -> Iterator[Floats]:
    if isinstance(values, Inputs):
        return values.columns(positions)
    return (values[:, j] for j in positions)
