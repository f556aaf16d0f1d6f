"""A text file's cells, which are kept in blocks of rows and become columns only on demand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prognofuse.tables.buffers import Flags
from prognofuse.tables.formats.grid import Grid, row_taker
from prognofuse.tables.formats.joining import BlockColumns
from prognofuse.tables.formats.splitting import Block, Positions
from prognofuse.tables.parts import NumberRows, TextInRows
from prognofuse.tables.streaming.parsing import parse_block
from prognofuse.tables.values.cells import Meaning
from prognofuse.tables.values.numeric.plain import PlainColumns

if TYPE_CHECKING:
    from prognofuse.tables.streaming.middle import Middle


@dataclass(frozen=True)
class FileCells:
    """The blocks at the `head` and `tail` of a file, and any rows between them."""

    width: int
    head: Sequence[Block]
    middle: "Middle | None"
    tail: Sequence[Block]

    def column(self, j: int) -> pa.Array:
        head, tail = self._columns_at_ends
        if not (self.middle or self.tail):
            return head[j]
        return pa.concat_arrays([head[j], *(self.middle.chunks(j) if self.middle else ()), tail[j]])

    @cached_property
    def _columns_at_ends(self) -> tuple[BlockColumns, BlockColumns]:
        return BlockColumns(self.head, self.width), BlockColumns(self.tail, self.width)

    def at_ends(self, rows: Positions) -> list[tuple[Block, Positions]]:
        """Each block at an end, and where in it any of these rows are, which are in order."""
        found, start = [], 0
        for number, block in enumerate([*self.head, *self.tail]):
            if number == len(self.head) and self.middle:
                start += len(self.middle.numbers)
            first, last = np.searchsorted(rows, [start, start + len(block)])
            found.append((block, rows[first:last] - start))
            start += len(block)
        return found

    def parse_ends(
        self, columns: Positions, rows: Positions, point: Meaning, is_plain: Flags
    ) -> Iterator[PlainColumns]:
        """The numbers of each block `at_ends`. A column is dropped once it is not plain."""
        for block, own in self.at_ends(rows):
            values, is_plain = parse_block(block, columns, own, point, is_plain)
            yield PlainColumns(values, is_plain)

    def number_rows(self, columns: Positions, body: Positions, point: Meaning) -> NumberRows:
        """`Table.number_rows` of the table whose rows are the `body`."""
        middle, is_plain = self.middle, np.ones(len(columns), dtype=bool)
        if middle:
            places = np.array([middle.places.get(j, -1) for j in columns.tolist()], dtype=np.intp)
            is_plain = np.append(middle.is_plain, False)[places] & (point == middle.point)
        ends = list(self.parse_ends(columns, body, point, is_plain))
        is_plain = ends[-1].is_plain
        held = np.vstack([values.compress(is_plain, axis=1) for values, _ in ends])
        if not middle:
            return NumberRows(held.__getitem__, is_plain)

        start, places = sum(map(len, self.head)), places[is_plain]
        first, last = np.searchsorted(body, [start, start + len(middle.numbers)])
        are_all = np.array_equal(places, np.arange(len(middle.places)))

        def from_middle(rows: Positions) -> NDArray[np.float64]:
            values = middle.numbers.take(body[rows] - start)
            return values if are_all else values.take(places, axis=1)

        def take(rows: Positions) -> NDArray[np.float64]:
            if (within := (rows >= first) & (rows < last)).all():
                return from_middle(rows)
            values, others = np.empty((len(rows), len(places))), rows[~within]
            values[within] = from_middle(rows[within])
            values[~within] = held[np.where(others < first, others, others - (last - first))]
            return values

        return NumberRows(take, is_plain)


class FileColumns(TextInRows):
    """Some columns and rows of a file."""

    def __init__(self, cells: FileCells, positions: Sequence[int], rows: Positions) -> None:
        self.cells, self.positions, self.rows = cells, positions, rows
        self._take_rows = row_taker(rows)

    def __getitem__(self, j: Any) -> pa.Array:
        return self._take_rows(self.cells.column(self.positions[j]))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def is_held(self) -> bool:
        return self.cells.middle is None

    def parse(self, places: Positions, point: Meaning) -> Iterator[PlainColumns]:
        columns, every = np.asarray(self.positions)[places], np.ones(len(places), dtype=bool)
        return self.cells.parse_ends(columns, self.rows, point, every)

    def cells_in(self, rows: Positions) -> Iterator[pa.Array]:
        return (block.only(own) for block, own in self._blocks_with(rows))

    def part_of(self, place: int, rows: Positions) -> pa.Array:
        column = [self.positions[place]]
        parts = [block.cells(column, own) for block, own in self._blocks_with(rows)]
        return pa.concat_arrays(parts)

    def _blocks_with(self, rows: Positions) -> list[tuple[Block, Positions]]:
        return [(block, own) for block, own in self.cells.at_ends(self.rows[rows]) if len(own)]


@dataclass(frozen=True, kw_only=True)
class StreamedGrid(Grid):
    """It answers from what was noted as the rows went by, and from the rows at its ends."""

    cells: FileCells
    used: list[int]
    filled: Positions

    def used_columns(self) -> list[int]:
        return self.used

    def filled_rows(self) -> Positions:
        return self.filled

    def cut(self, columns: Sequence[int], rows: Positions) -> FileColumns:
        return FileColumns(self.cells, columns, rows)

    def lines(self, columns: Sequence[int], rows: Positions) -> list[Sequence[str | None]]:
        lines: list[Sequence[str | None]] = []
        for block, own in self.cells.at_ends(rows):
            texts = block.cells(columns, own).to_pylist()
            lines += [texts[i :: len(own)] for i in range(len(own))]
        return lines
