"""What lets the parts of a table, such as a hold-out, share its cells and their parsing."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prognofuse.tables.blocks import column_blocks
from prognofuse.tables.values.cells import Meaning
from prognofuse.tables.values.numeric.plain import PlainColumns, read_plain

if TYPE_CHECKING:
    from prognofuse.tables.table import Table

Rows = NDArray[np.intp]


class NumberRows(NamedTuple):
    """`take` gives any rows of the columns that are plain numbers."""

    take: Callable[[Rows], NDArray[np.float64]]
    is_plain: NDArray[np.bool_]


class TextInRows(Sequence[pa.Array]):
    """Columns whose cells lie row after row. To parse them there is quicker than to gather them."""

    @property
    @abstractmethod
    def is_held(self) -> bool:
        """Whether all the text is in memory, as the other methods need."""

    @abstractmethod
    def parse(self, places: Rows, point: Meaning) -> Iterator[PlainColumns]:
        """Some columns, a run of rows at a time. The last run's `is_plain` holds for them all."""

    @abstractmethod
    def cells_in(self, rows: Rows) -> Iterator[pa.Array]:
        """All the cells of these rows, which are in order, in any arrangement."""

    @abstractmethod
    def part_of(self, place: int, rows: Rows) -> pa.Array:
        """Some rows of one column, which are in order. There must be at least one."""


class ByHeader(Mapping[str, pa.Array]):
    """Columns under their names. None is touched until it is asked for, as it may be on disk."""

    def __init__(self, columns: Sequence[pa.Array], positions: dict[str, int]) -> None:
        self.columns, self.positions = columns, positions

    def __getitem__(self, header: str) -> pa.Array:
        return self.columns[self.positions[header]]

    def __contains__(self, header: object) -> bool:
        return header in self.positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.positions)

    def __len__(self) -> int:
        return len(self.positions)


class SomeRows(Mapping[str, pa.Array]):
    """The columns of part of a table. Cells are copied only when a column is asked for."""

    def __init__(self, whole: "Table", rows: Rows) -> None:
        self.whole, self.rows = whole, rows

    def __getitem__(self, header: str) -> pa.Array:
        return self.whole.arrays[header].take(self.rows)

    def __contains__(self, header: object) -> bool:
        return header in self.whole.arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole.arrays)

    def __len__(self) -> int:
        return len(self.whole.arrays)


class ParsedNumbers:
    """A table's plain numbers under one meaning of the point. Each column is parsed on demand."""

    def __init__(self, arrays: Mapping[str, pa.Array], n_rows: int, point: Meaning) -> None:
        self._arrays, self._point = arrays, point
        self._positions = {header: j for j, header in enumerate(arrays)}
        self._columns = np.zeros((len(arrays), n_rows))  # It takes up memory only once written.
        self._is_parsed, self._is_plain = np.zeros((2, len(arrays)), dtype=bool)

    def read(self, headers: Sequence[str], rows: Rows | None) -> PlainColumns:
        """Some rows of these columns, or else all."""
        wanted = np.array([self._positions[header] for header in headers], dtype=np.intp)
        if (is_new := ~self._is_parsed[wanted]).any():
            self._parse(list(compress(headers, is_new.tolist())), wanted[is_new])
            self._is_parsed[wanted] = True
        if rows is None:
            side_by_side = len(wanted) and (np.diff(wanted) == 1).all()  # These need no copy.
            values = self._columns[slice(wanted[0], wanted[-1] + 1) if side_by_side else wanted]
            values.flags.writeable = False
            return PlainColumns(values.T, self._is_plain[wanted])
        values = np.empty((len(wanted), len(rows)))
        for some in column_blocks(self._columns.shape[1], len(wanted)):
            values[some] = self._columns[wanted[some]].take(rows, axis=1)
        return PlainColumns(values.T, self._is_plain[wanted])

    def _parse(self, headers: list[str], positions: Rows) -> None:
        match self._arrays:
            case ByHeader(columns=TextInRows(is_held=True) as text, positions=places):
                first, wanted = 0, np.array([places[header] for header in headers])
                for run in text.parse(wanted, self._point):
                    self._columns[positions, first : first + len(run.values)] = run.values.T
                    first += len(run.values)
                self._is_plain[positions] = run.is_plain  # Only now, as threads may share a table.
            case arrays:
                for some, block in read_plain([arrays[h] for h in headers], self._point):
                    self._columns[positions[some]] = block.values.T
                    self._is_plain[positions[some]] = block.is_plain
