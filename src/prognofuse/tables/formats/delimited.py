"""CSV and TSV files."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from prognofuse.errors import InputError
from prognofuse.tables.formats.decoding import TRAILING, utf8_pieces
from prognofuse.tables.formats.limits import MAX_COLUMNS, size_refusal
from prognofuse.tables.formats.splitting import Block, csv_rows, split_blocks
from prognofuse.tables.formats.upload import File
from prognofuse.tables.values.cells import Meaning, Origin
from prognofuse.tables.values.names import names_record
from prognofuse.tables.values.numeric.numbers import MARKED_ROWS, with_evident_mark

SEPARATORS = "\t;,|，"  # On a tie the earlier wins, since commas also occur inside cells.
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
_QUOTED_AND_SPACED = re.compile(rb'"[^"\r\n]*"(?: "[^"\r\n]*")+[\r\n]')  # R's header by default.
_SAMPLE_ROWS, _SAMPLE_SIZE = 60, 10_000_000
# A block has enough rows to repay the work that is done for each of its columns.
# Splitting takes many times a block's size in memory.
_BLOCK_ROWS, _SMALLEST_BLOCK, _LARGEST_BLOCK = 256, 2**19, 2**22


class DelimitedFile:
    """A text file whose first rows have shown how it is to be split."""

    def __init__(self, path: File, encoding: str | None) -> None:
        self.path, self._encoding = path, encoding
        sample = _first_lines(path, encoding)
        self._n_skipped = 0
        if declared := _DECLARED.match(sample):
            self.separator, self._n_skipped = declared[1].decode(), declared.end()
            sample = sample[declared.end() :]
        else:
            self.separator = _likeliest_separator(sample)
        self._may_hold_commas = self.separator != ","  # In the cells that have been read.
        has_row_names = _has_row_names(sample, self.separator)
        self._prefix = b'""' + self.separator.encode() if has_row_names else b""
        row_size = len(sample) // ((sample.count(b"\n") or sample.count(b"\r")) + 1)
        self._block_size = min(max(_BLOCK_ROWS * row_size, _SMALLEST_BLOCK), _LARGEST_BLOCK)

    def blocks(self, *, held_whole: bool) -> Iterator[Block]:
        """All the rows. Unless they are to be `held_whole`, their cells may be any number."""
        pieces = filter(None, utf8_pieces(self.path, self._encoding, self._block_size))
        start = b""
        while len(start) <= self._n_skipped and (piece := next(pieces, b"")):
            start += piece
        text = chain([self._prefix + start[self._n_skipped :]], pieces)
        n_rows = width = 0
        refusal = None
        try:
            for block in split_blocks(self.path.name, text, self.separator):
                n_rows, width = n_rows + len(block), max(width, block.width)
                self._may_hold_commas |= block.may_hold_separator
                n_held = n_rows if held_whole else len(block)
                # Past a limit, the rows are only counted, so that the refusal can say how many.
                refusal = size_refusal(self.path.name, n_rows, width, n_held) or refusal
                if not refusal:
                    yield block
                elif width > MAX_COLUMNS:
                    break
        except InputError:
            deque(pieces, maxlen=0)  # A wrong encoding, wherever it shows, may be the cause.
            raise
        if refusal:
            raise refusal

    def origin(self, blocks: Sequence[Block]) -> Origin:
        """What the separator and the first blocks show of the decimal mark. It has no rows yet."""
        point: Meaning = "doubtful" if self.separator == ";" else "decimal"
        origin = Origin(self.path.name, np.arange(0), point=point)
        if self.separator == ",":
            origin = origin.using(".")
        return with_evident_mark(origin, _first_texts(blocks)) if self._may_hold_commas else origin


def _first_texts(blocks: Sequence[Block]) -> Iterator[pa.Array]:
    n_left = MARKED_ROWS
    for block in blocks:
        yield block.only(np.arange(min(len(block), n_left)))
        if (n_left := n_left - len(block)) <= 0:
            return


def _first_lines(path: File, encoding: str | None) -> bytes:
    sample, n_lines = bytearray(), 0
    for piece in filter(None, utf8_pieces(path, encoding, 2**20)):
        if n_lines > _SAMPLE_ROWS or len(sample) > _SAMPLE_SIZE:
            del sample[max(sample.rfind(b"\n"), sample.rfind(b"\r"), 0) or len(sample) :]
            break
        sample += piece
        n_lines += piece.count(b"\n")
    return bytes(sample).rstrip(TRAILING)


def _likeliest_separator(data: bytes) -> str:
    candidates = SEPARATORS + " " if _QUOTED_AND_SPACED.match(data) else SEPARATORS
    seen = [each for each in candidates if each == "," or each.encode() in data[:100_000]]
    return max(seen, key=lambda each: _regularity(data, each)) if seen[1:] else ","


def _reader(data: bytes, separator: str) -> Iterator[list[str]]:
    return csv_rows(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""), separator)


def _regularity(data: bytes, separator: str) -> int:
    """How many of the first rows this separator splits into the same number of cells."""
    if separator.encode() not in data[:100_000]:
        return 0
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for row in islice(_reader(data, separator), _SAMPLE_ROWS):
            widths[len(row)] += 1
    return max((count for width, count in widths.items() if width > 1), default=0)


def _has_row_names(data: bytes, separator: str) -> bool:
    """Whether the header lacks a cell over a first column of ids, as with R's `write.table`."""
    try:
        lines = islice(_reader(data, separator), _SAMPLE_ROWS)
        header, *rows = islice(lines, 2)
        if rows and len(rows[0]) == len(header) + 1:  # Each row of a wide table takes long.
            rows += lines
    except (csv.Error, ValueError):
        return False
    if not (header and rows and all(len(row) == len(header) + 1 for row in rows)):
        return False
    names = [row[0] for row in rows]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in rows):
        return False
    # Rows can also be too long through a decimal comma, a title, or a last header that is absent.
    quoted = data.startswith(b'"') and f'\n"{names[0]}"'.encode() in data
    if names_record(header[0]):
        return quoted and all(map(str.isdecimal, names))
    return len(header) > 1 and (quoted or separator != ",")
