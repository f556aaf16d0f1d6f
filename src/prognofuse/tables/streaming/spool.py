"""Arrays that grow in memory while they are small, and then in a temporary file.

The system deletes such a file when it is closed, even if the process is killed. It is read by
ordinary calls, since pages that are mapped would count as the process's memory.
"""

import math
import tempfile
import weakref
from contextlib import suppress
from itertools import pairwise
from threading import Lock
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from prognofuse.errors import InputError, system_reason
from prognofuse.tables.buffers import as_bits, bytes_of, offsets_of
from prognofuse.tables.formats.splitting import Positions

_BYTES_IN_MEMORY = 2**21
_BYTES_WORTH_A_CALL = 2**11  # To read so many that are not wanted is as quick as to skip them.


class Spool:
    """An array to which rows are added. Without `on_disk`, it never leaves memory."""

    def __init__(self, dtype: DTypeLike, row_shape: tuple[int, ...] = (), *, on_disk: bool) -> None:
        self._dtype, self._row_shape, self._n_rows = np.dtype(dtype), row_shape, 0
        self._row_bytes = self._dtype.itemsize * math.prod(row_shape)
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY if on_disk else 0)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, _discard, self._file)

    def __len__(self) -> int:
        return self._n_rows

    def append(self, rows: NDArray) -> None:
        content = np.ascontiguousarray(rows, self._dtype).reshape(-1).data
        try:
            with self._lock:
                self._file.seek(self._n_rows * self._row_bytes)
                self._file.write(content)
                self._file.flush()
        except OSError as error:
            folder, reason = tempfile.tempdir or "", system_reason(error)
            raise InputError("tables.no_scratch", path=folder, reason=reason) from None
        self._n_rows += len(rows)

    def read(self, start: int, stop: int) -> NDArray:
        rows = np.empty((stop - start, *self._row_shape), self._dtype)
        with self._lock:
            self._file.seek(start * self._row_bytes)
            self._file.readinto(rows.reshape(-1).view(np.uint8).data)
        return rows

    def take(self, positions: Positions) -> NDArray:
        """Any rows, in any order. Those that lie close together are read at once."""
        if not len(positions):
            return self.read(0, 0)
        if (np.diff(positions) == 1).all():
            return self.read(positions[0], positions[-1] + 1)
        order = np.argsort(positions)
        rising = positions[order]
        apart = (np.diff(rising) - 1) * self._row_bytes > _BYTES_WORTH_A_CALL
        bounds = [0, *(np.flatnonzero(apart) + 1).tolist(), len(rising)]
        rows = np.empty((len(positions), *self._row_shape), self._dtype)
        for first, last in pairwise(bounds):
            near = rising[first:last]
            rows[order[first:last]] = self.read(near[0], near[-1] + 1)[near - near[0]]
        return rows


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries the failed write again.
        file.close()


class TextSpool:
    """Some columns of text, which are added a block of rows at a time and read one at a time."""

    def __init__(self, *, on_disk: bool) -> None:
        self._offsets = Spool(np.int32, on_disk=on_disk)
        self._bytes = Spool(np.uint8, on_disk=on_disk)
        # For each block: its columns, its rows, and where its offsets and its bytes begin.
        self._blocks: list[tuple[Positions, int, int, int]] = []

    def append(self, columns: Positions, n_rows: int, cells: pa.Array) -> None:
        """`cells` are from `Block.cells`, for these columns in rising order."""
        self._blocks.append((columns, n_rows, len(self._offsets), len(self._bytes)))
        if len(cells):
            self._offsets.append(offsets := offsets_of(cells))
            self._bytes.append(bytes_of(cells)[: offsets[-1]])

    def chunks(self, column: int) -> list[pa.Array]:
        """Its cells in each block. They are empty where the block lacks the column."""
        chunks = []
        for columns, n_rows, first_offset, first_byte in self._blocks:
            place = int(np.searchsorted(columns, column))
            if place == len(columns) or columns[place] != column:
                chunks.append(pa.nulls(n_rows, pa.string()))
                continue
            first = first_offset + place * n_rows
            offsets = self._offsets.read(first, first + n_rows + 1)
            text = self._bytes.read(first_byte + int(offsets[0]), first_byte + int(offsets[-1]))
            buffers = [
                as_bits(np.diff(offsets) > 0),
                *map(pa.py_buffer, (offsets - offsets[0], text)),
            ]
            chunks.append(pa.Array.from_buffers(pa.string(), n_rows, buffers))
        return chunks
