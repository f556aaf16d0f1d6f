"""What is noted of a text file's blocks as they go by, and the grid that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from prognofuse.tables.formats.delimited import DelimitedFile
from prognofuse.tables.formats.grid import is_blank
from prognofuse.tables.formats.splitting import Block
from prognofuse.tables.formats.upload import File
from prognofuse.tables.layout.header import HEAD
from prognofuse.tables.streaming.grid import FileCells, FileColumns, StreamedGrid
from prognofuse.tables.values.cells import Origin
from prognofuse.tables.values.numeric.numbers import MARKED_ROWS

if TYPE_CHECKING:
    from prognofuse.tables.streaming.middle import Middle

Noted = tuple[Block, int]  # A block, and how many of its rows hold anything.


def read_delimited(path: File, encoding: str | None) -> StreamedGrid:
    """Split a text file into cells, all of which stay in memory."""
    file, survey = DelimitedFile(path, encoding), Survey()
    blocks = [block for block, _ in map(survey.note, file.blocks(held_whole=True))]
    return survey.grid(file.origin(blocks), blocks)


class Survey:
    """What `find_table` must know of every row and column."""

    def __init__(self) -> None:
        self._widths = [np.empty(0, dtype=np.int64)]
        self._is_filled = [np.empty(0, dtype=bool)]
        self._is_used = np.empty(0, dtype=bool)

    def note(self, block: Block) -> Noted:
        self._is_used = np.pad(self._is_used, (0, max(block.width - len(self._is_used), 0)))
        unused = np.flatnonzero(~self._is_used)
        self._is_used[unused] = block.has_cells(unused)
        self._widths.append(block.widths)
        self._is_filled.append(is_filled := _filled_rows(block))
        if not is_filled.any():  # A spreadsheet may write a million such rows.
            block = Block.of_rows([[]] * len(block))
        return block, int(is_filled.sum())

    def grid(
        self,
        origin: Origin,
        head: Sequence[Block],
        middle: "Middle | None" = None,
        tail: Sequence[Block] = (),
    ) -> StreamedGrid:
        """Of the rows so far, which lie in these places."""
        cells = FileCells(len(self._is_used), head, middle, tail)
        widths = np.concatenate(self._widths)
        rows = np.arange(len(widths))
        return StreamedGrid(
            replace(origin, rows=rows + 1),
            FileColumns(cells, range(cells.width), rows),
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


def take_head(blocks: Iterator[Noted]) -> list[Block]:
    """The blocks that show the header and the decimal mark."""
    head, n_rows, n_filled = [], 0, 0
    for block, n in blocks:
        head.append(block)
        n_rows, n_filled = n_rows + len(block), n_filled + n
        if n_rows >= MARKED_ROWS and n_filled >= HEAD:
            break
    return head
