"""Splitting delimited text into blocks of rows. Where the blocks end changes no cell.

Arrow's own reader takes no ragged rows, and copies every column, which takes twice as long in a
wide file. Here the text stays where it is, under an Arrow array whose offsets are the separators.
"""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from prognofuse.errors import InputError
from prognofuse.tables.buffers import Bytes, Flags, as_bits
from prognofuse.tables.formats.decoding import TRAILING

Positions = NDArray[np.intp]

_LINE_FEED, _RETURN, _SPACE, _QUOTE = b'\n\r "'


@dataclass(frozen=True)
class Block:
    """Consecutive rows, with `widths` cells in each.

    Row after row, every `step`-th of the `texts` is a cell. `is_filled` marks those that are not
    empty. It has a last entry, False, for the cells that a short row lacks.
    """

    texts: pa.Array
    step: int
    is_filled: NDArray[np.bool_]
    widths: NDArray[np.int64]
    may_hold_separator: bool = True

    @classmethod
    def of_rows(cls, rows: list[list[str]]) -> Self:
        texts = pa.array(list(chain.from_iterable(rows)), pa.string())
        is_filled = np.append(pc.binary_length(texts).to_numpy() > 0, False)
        return cls(texts, 1, is_filled, np.array(list(map(len, rows)), dtype=np.int64))

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def width(self) -> int:
        """That of the longest row."""
        return int(self.widths.max(initial=0))

    def cells(self, columns: ArrayLike, rows: Positions | slice = slice(None)) -> pa.Array:
        """These columns end to end, with null for an empty cell."""
        cells = self._numbers_of(columns, rows).ravel()
        is_valid = as_bits(self.is_filled.take(cells))
        cells *= self.step
        indices = pa.Array.from_buffers(pa.int64(), len(cells), [is_valid, pa.py_buffer(cells)])
        return pc.take(self.texts, indices, boundscheck=False)

    def only(self, rows: Positions, columns: Positions | None = None) -> pa.Array:
        """The `texts`, null but for these cells. With `columns`, all rows must be of one width."""
        is_wanted = self.is_filled[:-1] & np.repeat(_marked(rows, len(self)), self.widths)
        if columns is not None:
            is_wanted &= np.tile(_marked(columns, self.width), len(self))
        is_valid = np.zeros(len(self.texts), dtype=bool)
        is_valid[:: self.step] = is_wanted
        buffers = [as_bits(is_valid), *self.texts.buffers()[1:]]
        return pa.Array.from_buffers(pa.string(), len(self.texts), buffers)

    def has_cells(self, columns: ArrayLike) -> NDArray[np.bool_]:
        """Which of these columns are not wholly empty."""
        return np.count_nonzero(self.is_filled[self._numbers_of(columns, slice(None))], axis=1) > 0

    def _numbers_of(self, columns: ArrayLike, rows: Positions | slice) -> NDArray[np.int64]:
        """The places of cells in `is_filled`: columns x rows."""
        wanted, widths = np.asarray(columns, dtype=np.intp)[:, None], self.widths[rows]
        cells = self._first_cells[rows] + wanted
        if cells.size and wanted.max() >= widths.min():
            cells[wanted >= widths] = len(self.is_filled) - 1
        return cells

    @cached_property
    def _first_cells(self) -> Positions:
        return np.cumsum(self.widths) - self.widths


def _marked(positions: Positions | list[int], size: int) -> Flags:
    marks = np.zeros(size, dtype=bool)
    marks[positions] = True
    return marks


def split_blocks(source: str, pieces: Iterable[bytes], separator: str) -> Iterator[Block]:
    """Each piece's complete rows. A stray quotation mark, which would swallow rows, is refused."""
    waiting: list[bytes] = []
    n_rows = width = 0
    for piece, following in pairwise(chain(pieces, [None])):
        assert piece is not None
        waiting.append(piece)
        if not (following is None or b"\n" in piece or b"\r" in piece):
            continue
        data = b"".join(waiting)
        end = len(data.rstrip(TRAILING))
        if following is not None:  # The last line waits: it may be unfinished, or the file's last.
            after_feed = data.rfind(b"\n", 0, end) + 1
            end = max(after_feed, data.rfind(b"\r", after_feed, end) + 1)
        elif end:
            data, end = data[:end] + b"\n", end + 1
        is_last = following is None
        block, n_used = _split_at_once(data, end, separator, is_last) or _split_by_line(
            source, data[:end], separator, n_rows, width, is_last
        )
        waiting, n_rows, width = [data[n_used:]], n_rows + len(block), max(width, block.width)
        if len(block):
            yield block


def csv_rows(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    """The dialect that is read: Excel's, but spaces before a cell do not count."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _split_at_once(
    data: bytes, end: int, separator: str, is_last: bool
) -> tuple[Block, int] | None:
    """`csv_rows` of the lines up to `end`, and how many bytes the complete rows take.

    None unless quotation marks only enclose whole cells, as RFC 4180 has it.
    """
    if not (separator.isascii() and 0 < end < 2**31):
        return None
    text, mark = np.frombuffer(data, np.uint8, end), ord(separator)
    is_end, has_spaces = text == mark, separator != " " and b" " in data
    feeds, returns, quotes = _breaks_and_quotes(text, is_end, has_spaces)
    is_paired = text.take(returns + 1, mode="clip") == _LINE_FEED
    breaks = np.sort(np.concatenate([feeds, returns[~is_paired]]), kind="stable")
    is_end[breaks] = True
    ends = np.flatnonzero(is_end)  # Of each cell.
    opening, closing = quotes[::2], quotes[1::2]
    neighbours = np.concatenate([text[opening - 1], text[closing + 1]])
    if not _marked([mark, _LINE_FEED, _RETURN, _QUOTE], 256)[neighbours].all():
        return None
    n_marks, ends = len(ends), _outside_quotes(ends, opening, closing)
    may_hold_separator = len(ends) < n_marks
    breaks = breaks[np.searchsorted(quotes, breaks) % 2 == 0]
    if not len(breaks):
        return None
    if len(opening) > len(closing) and (is_last or end - ends[-1] > csv.field_size_limit()):
        return None
    row_ends = np.searchsorted(ends, breaks)
    ends = ends[: row_ends[-1] + 1]

    offsets = _offsets(ends)
    starts, stops = offsets[:-1:2], offsets[1::2]
    if len(returns):
        stops[row_ends] -= (
            (text[breaks] == _LINE_FEED) & (text[breaks - 1] == _RETURN) & (breaks > 0)
        )
    if has_spaces:
        _skip_spaces(text, starts)
    quoted = np.searchsorted(ends, opening[opening < ends[-1]])
    starts[quoted] += 1
    stops[quoted] -= 1
    longest_row, limit = np.diff(breaks, prepend=0).max(), csv.field_size_limit()
    if longest_row > limit and (stops - starts).max() > limit:
        return None

    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    texts = pa.Array.from_buffers(pa.string(), 2 * len(ends), buffers)
    if (text[closing + 1] == _QUOTE).any():
        texts = pc.replace_substring(texts, '""', '"')
    is_filled, widths = np.append(stops > starts, False), np.diff(row_ends, prepend=-1)
    return Block(texts, 2, is_filled, widths, may_hold_separator), int(ends[-1]) + 1


def _breaks_and_quotes(text: Bytes, is_separator: Flags, has_spaces: bool) -> list[Positions]:
    """Where the line feeds, returns and quotation marks are. One search finds these low codes."""
    is_low = text <= _QUOTE
    np.greater(is_low, is_separator, out=is_low)  # "And not", in one pass: tabs are low too.
    if has_spaces:
        is_low &= text != _SPACE
    low = np.flatnonzero(is_low)
    codes = text.take(low)
    return [low[codes == code] for code in (_LINE_FEED, _RETURN, _QUOTE)]


def _offsets(ends: Positions) -> NDArray[np.int32]:
    """Cells alternate with the byte that ends each: 0, ends[0], ends[0] + 1, ends[1] and so on."""
    offsets = np.zeros(2 * len(ends) + 1, dtype=np.int32)
    offsets[1::2] = ends
    np.add(ends, 1, out=offsets[2::2], casting="same_kind")
    return offsets


def _outside_quotes(ends: Positions, opening: Positions, closing: Positions) -> Positions:
    """Without the separators and line breaks in quoted cells, of which the last may be open."""
    first = np.searchsorted(ends, opening)
    after = np.append(np.searchsorted(ends, closing), len(ends))[: len(first)]
    if not (counts := after - first).any():
        return ends
    inside = np.arange(counts.sum()) + np.repeat(after - np.cumsum(counts), counts)
    return np.delete(ends, inside)


def _skip_spaces(text: Bytes, starts: NDArray[np.int32]) -> None:
    spaced = np.flatnonzero(text.take(starts) == _SPACE)
    while len(spaced):
        starts[spaced] += 1
        spaced = spaced[text[starts[spaced]] == _SPACE]


def _split_by_line(
    source: str, data: bytes, separator: str, n_before: int, width: int, is_last: bool
) -> tuple[Block, int]:
    """The same for any text, such as `5" tall` or `a, "b"`, but ten times slower.

    The `n_before` earlier rows had at most `width` cells.
    """
    lines = data.splitlines(keepends=True)
    rows: list[list[str]] = []
    n_read = n_complete = 0

    def counted() -> Iterator[str]:
        nonlocal n_read
        for line in lines:
            n_read += 1
            yield line.decode()
        n_read += 1  # It asked for more than there is.

    reader = csv_rows(counted(), separator, strict=True)
    while n_complete < len(lines):
        try:
            row: list[str] | None = next(reader)
        except csv.Error:
            if n_read > len(lines) and not is_last:
                break
            is_one_line = n_read == n_complete + 1
            row = _lenient_row(lines[n_complete], separator, width) if is_one_line else None
        if row is None:
            number, limit = n_before + len(rows) + 1, csv.field_size_limit()
            raise InputError("tables.quote", source=source, rows=[number], limit=limit)
        rows.append(row)
        n_complete, width = n_read, max(width, len(row))
    return Block.of_rows(rows), sum(map(len, lines[:n_complete]))


def _lenient_row(line: bytes, separator: str, width: int) -> list[str] | None:
    """Text after a closing mark, as in `"a" b`, does no harm if the row ends with its line.

    A row short of the `width` has lost cells between two stray marks.
    """
    with suppress(csv.Error):
        row, *following = csv_rows([line.decode(), "\n"], separator)
        is_whole = following and len(row) >= width and line.count(b'"') % 2 == 0
        return row if is_whole else None
    return None
