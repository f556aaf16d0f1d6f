"""A text file's cells, of which only the first and last rows are in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prognofuse.tables.formats.grid import Grid, row_taker
from prognofuse.tables.formats.splitting import Block, Positions
from prognofuse.tables.parts import NumberRows
from prognofuse.tables.streaming.middle import Middle, parse_block
from prognofuse.tables.values.cells import Meaning


@dataclass(frozen=True)
class FileCells:
    """The blocks at the `head` and `tail` of a file, and any rows between them."""

    head: list[Block]
    middle: Middle | None = None
    tail: list[Block] = field(default_factory=list)

    def column(self, j: int) -> pa.Array:
        head, tail = ([block.cells([j]) for block in end] for end in (self.head, self.tail))
        return pa.concat_arrays([*head, *(self.middle.chunks(j) if self.middle else ()), *tail])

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

    def number_rows(self, columns: Positions, body: Positions, point: Meaning) -> NumberRows:
        """`Table.number_rows` of the table whose rows are the `body`."""
        middle, is_plain = self.middle, np.ones(len(columns), dtype=bool)
        if middle:
            places = np.array([middle.places.get(j, -1) for j in columns.tolist()], dtype=np.intp)
            is_plain = np.append(middle.is_plain, False)[places] & (point == middle.point)
        ends = []
        for block, rows in self.at_ends(body):
            values, is_plain = parse_block(block, columns, rows, point, is_plain)
            ends.append(values)
        held = np.vstack([values.compress(is_plain, axis=1) for values in ends])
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


class FileColumns(Sequence[pa.Array]):
    """Some columns and rows of a file. A column is put together each time it is asked for."""

    def __init__(self, cells: FileCells, positions: Sequence[int], rows: Positions) -> None:
        self.cells, self.positions, self.rows = cells, positions, rows

    def __getitem__(self, j: Any) -> pa.Array:
        return row_taker(self.rows)(self.cells.column(self.positions[j]))

    def __len__(self) -> int:
        return len(self.positions)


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
