"""How an undecodable file reads under the likely encodings, for the user to choose from."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from prognofuse.errors import InputError
from prognofuse.tables.formats.decoding import as_utf8
from prognofuse.tables.read import is_text_file, read_tables
from prognofuse.tables.values.text import excerpt

# The code pages in which Excel for Windows saves a CSV file, by region.
LIKELY_ENCODINGS = ("gb18030", "cp950", "cp1252", "cp932", "cp949", "cp1251", "cp1250")
UNMARKED_UTF16 = ("utf-16-le", "utf-16-be")
UNDECODABLE = ("tables.wrong_encoding", "tables.undeclared_encoding", "tables.no_encoding")

_CELL = re.compile(r'[^\t;,|"\r\n]+')
_SAMPLES, _SEARCHED_CELLS = 12, 200_000


class EncodingPreview(NamedTuple):
    """`samples` are the first cells that differ between encodings, or else simply the first."""

    encoding: str
    samples: list[str]


def preview_encodings(path: Path) -> list[EncodingPreview]:
    """A preview for each likely encoding in which the whole file is valid text."""
    with path.open("rb") as file:
        head = file.read(1000)
    encodings: tuple[str, ...] = LIKELY_ENCODINGS
    if is_text_file(path) and head.count(0) > len(head) / 10:  # Half of a digit's bytes are zero.
        encodings = UNMARKED_UTF16
    previews = []
    for encoding in encodings:
        with suppress(InputError):
            previews.append(EncodingPreview(encoding, _samples(_cells(path, encoding))))
    return previews


def as_marked_utf8(path: Path, encoding: str | None = None) -> bytes | None:
    """A text file in a form that declares its encoding, so that no setting can garble it.

    None if it is no text file, or is not in this encoding.
    """
    with suppress(InputError):
        return BOM_UTF8 + as_utf8(path, encoding) if is_text_file(path) else None
    return None


def _cells(path: Path, encoding: str) -> Iterator[str]:
    if is_text_file(path):
        return (found[0] for found in _CELL.finditer(as_utf8(path, encoding).decode()))
    table, *_ = read_tables(path, encoding=encoding)
    texts = (text for header in table.columns for text in table.cells(header).distinct.texts)
    return chain(table.columns, table.captions.values(), texts)


def _samples(cells: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(islice(cells, _SEARCHED_CELLS)))
    telling = [text for text in distinct if not text.isascii()]
    return [excerpt(text, 30) for text in (telling or distinct)[:_SAMPLES]]
