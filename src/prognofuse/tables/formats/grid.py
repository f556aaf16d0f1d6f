"""A sheet or text file as a rectangle of text, before its header is found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest
from operator import methodcaller

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.sheets.markup import Markup
from prognofuse.tables.values.cells import Origin

_BATCH = 1_000  # Rows held as Python objects at one time.


@dataclass(frozen=True)
class Grid:
    """Columns of text, null where empty. `widths` counts each row's cells in a ragged file."""

    origin: Origin
    columns: Sequence[pa.Array]
    widths: NDArray[np.int64] | None = None
    markup: Markup = field(default_factory=Markup)

    def used_columns(self) -> list[int]:
        """The positions of the columns that hold anything."""
        return [j for j, column in enumerate(self.columns) if column.null_count < len(column)]

    def cut(self, columns: Sequence[int], rows: NDArray[np.intp]) -> Sequence[pa.Array]:
        """These columns, each with only these rows, which are in order."""
        return list(map(row_taker(rows), (self.columns[j] for j in columns)))

    def lines(self, columns: Sequence[int], rows: NDArray[np.intp]) -> list[Sequence[str | None]]:
        """The same cells, row by row. They must be among the first or last that are filled."""
        return list(zip(*(array.to_pylist() for array in self.cut(columns, rows)), strict=True))

    def below(self, row: int, columns: Sequence[int]) -> "Grid":
        """These columns, from this row down."""
        origin = replace(self.origin, rows=self.origin.rows[row:])
        return Grid(origin, self.cut(columns, np.arange(row, len(self.origin.rows))))

    def filled_rows(self) -> NDArray[np.intp]:
        """The positions of the rows that hold anything."""
        blank = np.arange(len(self.origin.rows))
        for column in self.columns:
            if len(blank) and column.null_count < len(column):
                blank = blank[is_blank(column.take(blank))]
        return np.delete(np.arange(len(self.origin.rows)), blank)


def row_taker(rows: NDArray[np.intp]) -> Callable[[pa.Array], pa.Array]:
    """Takes these rows, which are in order, from any column. Consecutive ones are not copied."""
    if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return methodcaller("slice", int(rows[0]), len(rows))
    return methodcaller("take", pa.array(rows))


def is_blank(column: pa.Array) -> NDArray[np.bool_]:
    """Which cells are empty or hold only spaces."""
    return pc.utf8_is_space(column).fill_null(True).to_numpy(zero_copy_only=False)


def stack_rows(
    source: str, rows: Iterable[Sequence[str]]
) -> tuple[list[pa.Array], NDArray[np.int64]]:
    """Turn rows of any lengths into columns of one length. Also returns the rows' lengths."""
    chunks: list[list[pa.Array]] = []
    widths: list[int] = []
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        width = max(len(chunks), *map(len, batch))
        require_size(source, len(widths) + len(batch), width)
        chunks += [[pa.nulls(len(widths), pa.string())] for _ in range(width - len(chunks))]
        for column, cells in zip_longest(chunks, zip_longest(*batch), fillvalue=[""] * len(batch)):
            column.append(pa.array([cell or None for cell in cells], pa.string()))
        widths += map(len, batch)
    return [pa.concat_arrays(column) for column in chunks], np.array(widths, dtype=np.int64)
