"""SPSS, Stata and SAS files."""

import codecs
import re
import struct
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.stored import as_typed
from prognofuse.tables.formats.upload import File
from prognofuse.tables.formats.value_labels import apply_labels
from prognofuse.tables.table import Table
from prognofuse.tables.values.cells import to_array
from prognofuse.tables.values.numeric.durations import clock_text
from prognofuse.tables.values.numeric.numbers import origin_of
from prognofuse.tables.values.text import excerpt

_READERS = {".sav": "read_sav", ".zsav": "read_sav", ".dta": "read_dta"}
_READERS |= {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}
SUFFIXES = tuple(_READERS)
_BYTE_FOR_BYTE = "ISO-8859-1"
# The formats of times, which the library would start again at midnight. Stata counts in ms.
_TIME_FORMAT = re.compile(r"(?:[DM]?TIME|HHMM|MMSS|HOUR)[\d.]*|%tc\+?HH:MM.*", re.IGNORECASE)


def read_statistics_file(path: File, encoding: str | None) -> Table:
    """Value labels become categories, and missing values become empty cells.

    `encoding` is for files that declare none.
    """
    with path.open("rb") as file:  # The library itself cannot open every path on Windows.
        declared = _declares_encoding(path.suffix.lower(), file)
        frame, meta = _read(path, file, None if declared else _BYTE_FOR_BYTE)
    decode = (lambda text: text) if declared else _decoder(path, encoding)
    names = [decode(name) for name in frame.columns]
    titles = [decode(label or "") for label in meta.column_labels]
    arrays, blanked = [], {}
    for (stored_name, series), name, title in zip(frame.items(), names, titles, strict=True):
        labels = meta.variable_value_labels.get(stored_name, {})
        labels = {decode(code): decode(label) for code, label in labels.items()}
        if meta.readstat_variable_types[stored_name] == "float" and series.dtype.kind == "f":
            series = series.astype(np.float32)
        elif meta.readstat_variable_types[stored_name] == "string":
            series = series.map({text: decode(text) for text in series.dropna().unique()})
        if labels:
            series, blanked[name] = apply_labels(series, labels, f"{name} {title}")
        arrays.append(as_typed(to_array(series)))
    table = Table.from_columns(
        path.stem, origin_of(path.name, arrays), names, arrays, [titles], titles
    )
    return replace(table, with_codes=tuple(name for name in blanked if blanked[name]))


def _read(path: File, file: IO[bytes], encoding: str | None) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    def read(**options: Any) -> tuple[pd.DataFrame, Any]:
        file.seek(0)
        return getattr(pyreadstat, _READERS[path.suffix.lower()])(
            file, encoding=encoding, **options
        )

    try:
        _, meta = read(metadataonly=True)
        require_size(path.name, meta.number_rows or 0, meta.number_columns)
        frame, meta = read()
        formats = meta.original_variable_types
        if times := [name for name in formats if _TIME_FORMAT.fullmatch(formats[name] or "")]:
            counts, _ = read(usecols=times, disable_datetime_conversion=True)
            for name in times:
                seconds = counts[name] / (1000 if formats[name].startswith("%") else 1)
                frame[name] = seconds.map(clock_text, na_action="ignore")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        detail = excerpt(str(error), 120)
        raise InputError("tables.bad_statistics_file", source=path.name, detail=detail) from None
    return frame, meta


def _declares_encoding(suffix: str, file: IO[bytes]) -> bool:
    """Whether the file names its encoding. The library does not say, and assumes Windows-1252."""
    head = file.read(1 << 24)
    if suffix == ".dta":  # From Stata 14 on, which writes format 118, all text is UTF-8.
        release = re.match(rb"<stata_dta><header><release>(\d+)", head)
        return bool(release and int(release[1]) >= 118)
    if suffix == ".sas7bdat":
        return head[70:71] != b"\0"
    for order in "<>" if suffix != ".xpt" else "":
        # SPSS's record of machine details ends with a code page; 2 and 3 only say "ASCII".
        if (start := head.find(struct.pack(f"{order}4i", 7, 3, 4, 8))) >= 0:
            return head[start + 44 : start + 48] not in [
                struct.pack(f"{order}i", n) for n in (2, 3)
            ]
    return False


def _decoder(path: File, encoding: str | None) -> Callable[[Any], Any]:
    """Decodes the text of a file that was read byte for byte."""
    try:
        codec = codecs.lookup(encoding or "utf-8")
        if b"id".decode(codec.name, "replace") != "id":  # No such file is in UTF-16.
            codec, encoding = codecs.lookup("utf-8"), None
    except LookupError:
        raise InputError("tables.no_encoding", fix=Fix("encoding"), name=encoding) from None

    def decode(text: Any) -> Any:
        if not isinstance(text, str) or text.isascii():
            return text
        try:
            # Old programs cut text to its field's width, even within a character.
            whole = encoding is None
            return codec.incrementaldecoder().decode(text.encode(_BYTE_FOR_BYTE), whole)
        except UnicodeError:
            about = {"source": path.name, "name": encoding or "UTF-8"}
            raise InputError("tables.undeclared_encoding", fix=Fix("encoding"), **about) from None

    return decode
