"""From blocks of rows to whole columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from prognofuse.tables.formats.splitting import Block

_CELLS_WORTH_A_CALL = 2**12  # From one block.


class BlockColumns(Sequence[pa.Array]):
    """The first `width` columns of consecutive blocks, with null where a row is short.

    A run of neighbours is put together when one of them is first asked for, and is then kept.
    """

    def __init__(self, blocks: Sequence[Block], width: int) -> None:
        self._blocks, self._width = blocks, width
        self._heights = np.array([len(block) for block in blocks], dtype=np.intp)
        self._n_rows = int(self._heights.sum())
        self._run_width = max(1, _CELLS_WORTH_A_CALL * len(blocks) // max(self._n_rows, 1))
        self._runs: dict[int, pa.Array] = {}

    def __len__(self) -> int:
        return self._width

    def __getitem__(self, j: Any) -> pa.Array:
        run, place = divmod(range(self._width)[j], self._run_width)
        if run not in self._runs:
            first = run * self._run_width
            self._runs[run] = self._join(range(first, min(first + self._run_width, self._width)))
        return self._runs[run].slice(place * self._n_rows, self._n_rows)

    def _join(self, columns: range) -> pa.Array:
        """These columns end to end."""
        pieces = [block.cells(columns) for block in self._blocks] or [pa.nulls(0, pa.string())]
        by_block = pa.concat_arrays(pieces)
        if len(columns) == 1 or len(pieces) == 1:
            return by_block
        heights = self._heights
        rows_above = np.repeat(np.cumsum(heights) - heights, heights)  # Above each row's block.
        first_column = len(columns) * rows_above + np.arange(self._n_rows) - rows_above
        places = first_column + np.outer(np.arange(len(columns)), np.repeat(heights, heights))
        return by_block.take(places.ravel())
