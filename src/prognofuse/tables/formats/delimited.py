"""CSV and TSV files."""

import csv
import io
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.tables.formats.grid import Grid, stack_rows
from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.upload import File
from prognofuse.tables.values.cells import Origin
from prognofuse.tables.values.names import names_record
from prognofuse.tables.values.numeric.numbers import with_evident_mark

SEPARATORS = "\t;,|，"  # On a tie the earlier wins, since commas also occur inside cells.
_DECLARED = re.compile(rb'"?sep=([ -~\t])"?[,;\t ]*(?:\r\n|\r|\n)', re.IGNORECASE)
_QUOTED_AND_SPACED = re.compile(rb'"[^"\r\n]*"(?: "[^"\r\n]*")+[\r\n]')  # R's header by default.
_SAMPLE_ROWS = 60


def read_delimited(path: File, encoding: str | None) -> Grid:
    """Split a text file into cells."""
    data = as_utf8(path, encoding)
    if declared := _DECLARED.match(data):
        separator, data = declared[1].decode(), data[declared.end() :]
    else:
        candidates = SEPARATORS + " " if _QUOTED_AND_SPACED.match(data) else SEPARATORS
        seen = [each for each in candidates if each == "," or each.encode() in data[:100_000]]
        separator = max(seen, key=lambda each: _regularity(data, each)) if seen[1:] else ","
    if _has_row_names(data, separator):
        data = b'""' + separator.encode() + data
    widths = None
    columns = _split_regular(path.name, data, separator)
    if columns is None:
        columns, widths = stack_rows(path.name, _split_strictly(path.name, data, separator))

    rows = np.arange(1, len(columns[0]) + 1 if columns else 1)
    origin = Origin(path.name, rows, point="doubtful" if separator == ";" else "decimal")
    if separator == ",":
        origin = origin.using(".")
    if separator != "," or b'"' in data:  # Otherwise no cell can hold a comma.
        origin = with_evident_mark(origin, columns)
    return Grid(origin, columns, widths)


def as_utf8(path: File, encoding: str | None) -> bytes:
    """The text of a file, or a refusal if it is not in this encoding."""
    data = path.read_bytes()
    if data.startswith(BOM_UTF8):  # A file that declares its encoding keeps it.
        encoding = None
    elif data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and data[2:4] != b"\0\0":
        encoding = "utf-16"
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise InputError("tables.no_encoding", fix=Fix("encoding"), name=encoding) from None
    except UnicodeError:
        text = None
    # Every other byte of UTF-16 is zero.
    if text is None or text[:1000].count("\0") > len(text[:1000]) / 4:
        name = encoding or "UTF-8"
        raise InputError("tables.wrong_encoding", fix=Fix("encoding"), source=path.name, name=name)
    data = text.encode() if encoding else data
    del text  # A large file should not be in memory three times.
    return data.removeprefix(BOM_UTF8).rstrip(b"\r\n\x1a")


def _reader(data: bytes, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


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
    quoted = data.startswith(b'"') and f'\n"{names[0]}"'.encode() in data[:10_000_000]
    if names_record(header[0]):
        return quoted and all(map(str.isdecimal, names))
    return len(header) > 1 and (quoted or separator != ",")


def _split_regular(source: str, data: bytes, separator: str) -> list[pa.Array] | None:
    """The fast way, for a file with one row a line and the same number of cells in each."""
    n_lines = (data.count(b"\n") or data.count(b"\r")) + 1
    try:
        width = len(next(_reader(data, separator), []))
    except csv.Error:
        return None
    require_size(source, n_lines, width)
    loose_quotes = b'"' in data and (data.count(b'"') % 2 or f'{separator} "'.encode() in data)
    if loose_quotes or not (width and separator.isascii()):
        return None
    names, block = [str(j) for j in range(width)], max(1 << 22, width << 12)
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                column_names=names, use_threads=len(data) > 4 * block, block_size=block
            ),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != n_lines:
        return None
    columns = table.columns
    del table  # Each column's pieces are now freed as it is joined, and their memory is reused.
    for j, column in enumerate(columns):
        columns[j] = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return columns


def _split_strictly(source: str, data: bytes, separator: str) -> Iterator[list[str]]:
    """The general way. It refuses a stray quotation mark, which would swallow other rows."""
    number = 0
    try:
        for row in _reader(data, separator, strict=True):
            number += 1
            yield row
    except csv.Error:
        limit = csv.field_size_limit()
        raise InputError("tables.quote", source=source, rows=[number + 1], limit=limit) from None
