"""Writing tables that open properly in a spreadsheet, with users' text kept as text."""

import csv
import math
import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from prognofuse.files import atomic_path
from prognofuse.tables.values.cells import plain_values

# A spreadsheet would run these. Plain numbers and bare signs such as "++" are harmless.
_FORMULA = re.compile(r"(?![-+]+$|[-+]\d*\.?\d+(?:[eE][-+]?\d+)?$)\s*[=+\-@]")


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `csv_bytes` to a file."""
    with atomic_path(Path(path)) as scratch:
        scratch.write_bytes(csv_bytes(frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8, with the mark that Excel needs if any text is not ASCII.

    Text that would be a formula gets a leading apostrophe, which `read_tables` takes off again.
    """
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    header = [_escape_formula(str(label)) for label in frame.columns]
    texts = list(header)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufb":
            safe[j] = safe[j].astype(object).map(_escape_formula)
            texts += [text for text in safe[j].unique() if isinstance(text, str)]
    joined = "".join(map(str, texts))
    content = BytesIO()
    safe.to_csv(
        content,
        header=header,
        index=False,
        encoding="utf-8" if joined.isascii() else "utf-8-sig",
        lineterminator="\r\n",
        # Where the list separator is ";", an unquoted "a;=1+1" would split into a formula.
        quoting=csv.QUOTE_NONNUMERIC if re.search("[;\t]", joined) else csv.QUOTE_MINIMAL,
    )
    return content.getvalue()


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def workbook_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """One sheet for each frame. Text is stored as text, so ids keep every digit."""
    import xlsxwriter

    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:  # No temporary files.
        bold = book.add_format({"bold": True, "bottom": 1})
        for title, frame in sheets.items():
            sheet = book.add_worksheet(_sheet_title(title, [s.name for s in book.worksheets()]))
            for j, (label, series) in enumerate(frame.items()):
                sheet.write_string(0, j, str(label), bold)
                for i, value in enumerate(plain_values(series), start=1):
                    if isinstance(value, bool | np.bool_):
                        sheet.write_boolean(i, j, bool(value))
                    elif isinstance(value, int | float | np.number) and math.isfinite(value):
                        sheet.write_number(i, j, value)
                    elif value is not None:
                        sheet.write_string(i, j, str(value))
            sheet.freeze_panes(1, 0)
            sheet.autofit(400)
    return content.getvalue()


def _sheet_title(title: str, taken: list[str]) -> str:
    """Excel allows 31 characters, none of []:*?/\\, and ignores case."""
    base = re.sub(r"[\[\]:*?/\\]", " ", title)[:31].strip(" '") or "Sheet"
    name, copy = base, 1
    while name.lower() in map(str.lower, taken):
        copy += 1
        name = f"{base[:27]} {copy}"
    return name
