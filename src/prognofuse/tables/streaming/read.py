"""Reading a text file in one pass, into a table that answers as that of `read_tables` does."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import chain
from typing import cast

import numpy as np

from prognofuse.errors import InputError
from prognofuse.tables.formats.delimited import DelimitedFile
from prognofuse.tables.formats.splitting import Block
from prognofuse.tables.formats.upload import File
from prognofuse.tables.layout.header import TAIL, find_table
from prognofuse.tables.parts import ByHeader, NumberRows
from prognofuse.tables.read import is_text_file, read_tables, refusing_unreadable
from prognofuse.tables.streaming.grid import FileColumns, StreamedGrid
from prognofuse.tables.streaming.middle import Middle
from prognofuse.tables.streaming.survey import Noted, Survey, take_head
from prognofuse.tables.table import Table
from prognofuse.tables.values.names import names_record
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
        survey = Survey()
        blocks = map(survey.note, file.blocks(held_whole=False))
        head = take_head(blocks)
        origin = file.origin(head)
        of_head = survey.grid(origin, head)

        tail: deque[Noted] = deque()
        middle, between = None, _passing_through(tail, blocks)
        if first := next(between, None):
            point = (origin.using(decimal) if decimal else origin).point
            middle = Middle(file, len(head), _likely_places(of_head, numbers), point)
            middle.extend(chain([first], between))
        grid = survey.grid(origin, head, middle, [block for block, _ in tail])
        return [_find_table(clean(path.stem), grid)]


def _passing_through(tail: deque[Noted], blocks: Iterable[Noted]) -> Iterator[Block]:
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
