"""Writing tables that open properly in a spreadsheet, with users' text kept as text."""

import csv
import re
from io import BytesIO
from pathlib import Path

import pandas as pd

from prognofuse.files import atomic_path

# A spreadsheet would run these. Plain numbers and bare signs such as "++" are harmless.
_FORMULA = re.compile(r"(?![-+]+$|[-+]\d*\.?\d+(?:[eE][-+]?\d+)?$)\s*[=+\-@]")


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `csv_bytes` to a file."""
    with atomic_path(Path(path)) as scratch:
        scratch.write_bytes(csv_bytes(frame))


def csv_bytes(frame: pd.DataFrame, *, mark: bool = False) -> bytes:
    """UTF-8, with the mark that Excel needs if any text is not ASCII, or if asked to `mark`.

    Text that would be a formula gets a leading apostrophe, which `read_tables` takes off again.
    """
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    header = [_escape_formula(str(label)) for label in frame.columns]
    texts = list(header)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufb":
            safe[j] = safe[j].astype(object)
            distinct = [text for text in safe[j].unique().tolist() if isinstance(text, str)]
            if any(map(_FORMULA.match, distinct)):
                safe[j] = safe[j].map(_escape_formula)
            texts += distinct
    joined = "".join(map(str, texts))
    content = BytesIO()
    safe.to_csv(
        content,
        header=header,
        index=False,
        encoding="utf-8" if joined.isascii() and not mark else "utf-8-sig",
        lineterminator="\r\n",
        # Where the list separator is ";", an unquoted "a;=1+1" would split into a formula.
        quoting=csv.QUOTE_NONNUMERIC if re.search("[;\t]", joined) else csv.QUOTE_MINIMAL,
    )
    return content.getvalue()


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def workbook_bytes(frame: pd.DataFrame, title: str) -> bytes:
    """One sheet. Text is stored as text, so ids keep every digit."""
    import xlsxwriter

    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:  # No temporary files.
        sheet, bold = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
        for j, (header, column) in enumerate(frame.reset_index(drop=True).items()):
            sheet.write_string(0, j, header, bold)
            write = sheet.write_number if column.dtype.kind in "iuf" else sheet.write_string
            for i, value in column.dropna().items():
                write(i + 1, j, value)
        sheet.freeze_panes(1, 0)
        sheet.autofit(400)
    return content.getvalue()
