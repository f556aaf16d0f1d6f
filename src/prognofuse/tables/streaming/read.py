"""Reading a text file in one pass, into a table that answers as that of `read_tables` does."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import cast

import numpy as np
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.tables.formats.delimited import DelimitedFile, join_blocks
from prognofuse.tables.formats.grid import is_blank
from prognofuse.tables.formats.splitting import Block
from prognofuse.tables.formats.upload import File
from prognofuse.tables.layout.header import HEAD, TAIL, find_table
from prognofuse.tables.parts import ByHeader, NumberRows
from prognofuse.tables.read import is_text_file, read_tables, refusing_unreadable
from prognofuse.tables.streaming.grid import FileCells, FileColumns, StreamedGrid
from prognofuse.tables.streaming.middle import Middle
from prognofuse.tables.table import Table
from prognofuse.tables.values.cells import Origin
from prognofuse.tables.values.names import names_record
from prognofuse.tables.values.numeric.numbers import MARKED_ROWS
from prognofuse.tables.values.rules import Mark
from prognofuse.tables.values.text import clean

_LEADING_COLUMNS = 3  # Their text shows page breaks, and may be ids.


@dataclass(frozen=True, kw_only=True)
class StreamedTable(Table):
    """`in_file` is what `arrays` was, before any column was added."""

    in_file: ByHeader

    def number_rows(self, headers: Sequence[str]) -> NumberRows:
        columns = cast(FileColumns, self.in_file.columns)
        wanted = np.array(self.places(headers), dtype=np.intp)
        return columns.cells.number_rows(wanted, columns.rows, self.origin.point)

    def places(self, headers: Iterable[str]) -> list[int]:
        """Where these columns are in the file."""
        positions = cast(FileColumns, self.in_file.columns).positions
        return [positions[self.in_file.positions[header]] for header in headers]


def stream_tables(
    path: File,
    /,
    *,
    encoding: str | None = None,
    numbers: Sequence[str] = (),
    decimal: Mark | None = None,
) -> list[Table]:
    """`read_tables`, but most of a long text file stays out of memory.

    It saves time to know which columns will be wanted as `numbers`, and with what `decimal` mark.
    """
    if not is_text_file(path):
        return read_tables(path, encoding=encoding)
    with refusing_unreadable(path):
        file = DelimitedFile(path, encoding)
        survey = _Survey()
        blocks = map(survey.note, file.blocks(held_whole=False))
        head = _take_head(blocks)
        origin = file.origin(0, lambda: join_blocks(head)[0])
        of_head = survey.grid(origin, FileCells(head))

        tail: deque[_Noted] = deque()
        middle, between = None, _passing_through(tail, blocks)
        if first := next(between, None):
            point = (origin.using(decimal) if decimal else origin).point
            middle = Middle(file, len(head), _likely_places(of_head, numbers), point)
            middle.extend(chain([first], between))
        cells = FileCells(head, middle, [block for block, _ in tail])
        return [_find_table(clean(path.stem), survey.grid(origin, cells))]


_Noted = tuple[Block, int]  # A block, and how many of its rows hold anything.


class _Survey:
    """What `find_table` must know of every row and column."""

    def __init__(self) -> None:
        self._widths = [np.empty(0, dtype=np.int64)]
        self._is_filled = [np.empty(0, dtype=bool)]
        self._is_used = np.empty(0, dtype=bool)

    def note(self, block: Block) -> _Noted:
        self._is_used = np.pad(self._is_used, (0, max(block.width - len(self._is_used), 0)))
        unused = np.flatnonzero(~self._is_used)
        self._is_used[unused] = block.has_cells(unused)
        self._widths.append(block.widths)
        self._is_filled.append(is_filled := _filled_rows(block))
        if not is_filled.any():  # A spreadsheet may write a million such rows.
            block = Block.of_rows([[]] * len(block))
        return block, int(is_filled.sum())

    def grid(self, origin: Origin, cells: FileCells) -> StreamedGrid:
        """Of the rows so far."""
        widths = np.concatenate(self._widths)
        rows = np.arange(len(widths))
        return StreamedGrid(
            replace(origin, rows=rows + 1),
            FileColumns(cells, range(len(self._is_used)), rows),
            widths,
            cells=cells,
            used=np.flatnonzero(self._is_used).tolist(),
            filled=np.flatnonzero(np.concatenate(self._is_filled)),
        )


def _filled_rows(block: Block) -> NDArray[np.bool_]:
    is_filled = ~is_blank(block.cells([0]))
    if block.width > 1 and len(others := np.flatnonzero(~is_filled)):
        blank = is_blank(block.cells(np.arange(block.width), others))
        is_filled[others] = ~blank.reshape(block.width, -1).all(axis=0)
    return is_filled


def _take_head(blocks: Iterator[_Noted]) -> list[Block]:
    """The blocks that show the header and the decimal mark."""
    head, n_rows, n_filled = [], 0, 0
    for block, n in blocks:
        head.append(block)
        n_rows, n_filled = n_rows + len(block), n_filled + n
        if n_rows >= MARKED_ROWS and n_filled >= HEAD:
            break
    return head


def _passing_through(tail: deque[_Noted], blocks: Iterable[_Noted]) -> Iterator[Block]:
    """Each block, once enough rows have followed it. Those that remain are the `tail`."""
    n_filled = 0
    for block, n in blocks:
        tail.append((block, n))
        n_filled += n
        while n_filled - tail[0][1] >= TAIL:
            earlier, n_earlier = tail.popleft()
            n_filled -= n_earlier
            yield earlier


def _likely_places(head: StreamedGrid, names: Sequence[str]) -> list[int]:
    """Where the first rows put the named columns, but for any whose text will be wanted."""
    with suppress(InputError):
        table = _find_table("", head)
        found = dict.fromkeys(filter(None, map(table.find, names)))
        places = table.places(h for h in found if not (names_record(h) or h in table.repeated))
        return [j for j in places if j not in head.used[:_LEADING_COLUMNS]]
    return []


def _find_table(name: str, grid: StreamedGrid) -> StreamedTable:
    table = find_table(name, grid)
    parts = {each.name: getattr(table, each.name) for each in fields(table)}
    return StreamedTable(**parts, in_file=cast(ByHeader, table.arrays))
