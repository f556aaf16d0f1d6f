"""The rows between a text file's ends, where there is neither a header nor a total to look for."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from prognofuse.errors import InputError
from prognofuse.tables.cache import stamp_of
from prognofuse.tables.formats.delimited import DelimitedFile
from prognofuse.tables.formats.splitting import Block, Positions
from prognofuse.tables.read import refusing_unreadable
from prognofuse.tables.streaming.parsing import parse_block
from prognofuse.tables.streaming.spool import Spool, TextSpool
from prognofuse.tables.streaming.threads import in_threads
from prognofuse.tables.values.cells import Meaning
from prognofuse.tables.values.numeric.plain import PlainColumns


class Middle:
    """Blocks from the one numbered `first` on. Of the `numeric` columns it keeps only `numbers`.

    If their text is asked for after all, the file is read again. So a wrong guess at which columns
    are numbers costs time, and changes no answer.
    """

    def __init__(
        self, file: DelimitedFile, first: int, numeric: Sequence[int], point: Meaning
    ) -> None:
        self._file, self._first, self.point = file, first, point
        self._on_disk = isinstance(file.path, Path)  # An upload must leave nothing there.
        self._stamp, self._n_blocks = self._stamp_now(), 0
        self._numeric = np.array(numeric, dtype=np.intp)
        self.places = {column: place for place, column in enumerate(numeric)}  # Among `numbers`.
        self.numbers = Spool(np.float64, (len(numeric),), on_disk=self._on_disk)
        self.is_plain = np.ones(len(numeric), dtype=bool)
        self._texts = TextSpool(on_disk=self._on_disk)
        self._read_again: dict[int, TextSpool] = {}

    def extend(self, blocks: Iterable[Block]) -> None:
        for (values, is_plain), others, cells in in_threads(self._convert, blocks):
            self.numbers.append(values)
            self.is_plain = self.is_plain & is_plain  # A thread may be reading the old array.
            self._texts.append(others, len(values), cells)
            self._n_blocks += 1

    def chunks(self, column: int) -> list[pa.Array]:
        """A column's text in each block."""
        if column not in self.places:
            return self._texts.chunks(column)
        if column not in self._read_again:
            # First for all that will surely be wanted, and then for the rest: twice at most.
            likely = {column, *self._numeric[~self.is_plain].tolist()}
            wanted = self.places.keys() - self._read_again.keys() if self._read_again else likely
            self._read_again |= dict.fromkeys(wanted, self._texts_of(np.array(sorted(wanted))))
        return self._read_again[column].chunks(column)

    def _convert(self, block: Block) -> tuple[PlainColumns, Positions, pa.Array]:
        others = np.setdiff1d(np.arange(block.width), self._numeric, assume_unique=True)
        numbers = parse_block(
            block, self._numeric, np.arange(len(block)), self.point, self.is_plain
        )
        return numbers, others, block.cells(others)

    def _texts_of(self, columns: Positions) -> TextSpool:
        texts, last = TextSpool(on_disk=self._on_disk), self._first + self._n_blocks
        with refusing_unreadable(self._file.path):
            for block in islice(self._file.blocks(held_whole=False), self._first, last):
                texts.append(columns, len(block), block.cells(columns))
        if self._stamp_now() != self._stamp:
            raise InputError("tables.changed", source=self._file.path.name)
        return texts

    def _stamp_now(self) -> object:
        return stamp_of(path) if isinstance(path := self._file.path, Path) else None
