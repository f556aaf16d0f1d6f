"""The table of risks as a file, and which files it may replace."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from prognofuse.errors import InputError
from prognofuse.files import atomic_path
from prognofuse.messages import Fix
from prognofuse.outcomes.target import CLASS_PREFIX
from prognofuse.scoring.predict import ID, Scores
from prognofuse.tables.write import csv_bytes, workbook_bytes

_SHEET = "Risks"
_SHEET_ROWS = 1_048_575  # Below the header.


def risks_bytes(scores: Scores, format: str) -> bytes:
    """The file's content, in the format "csv" or "xlsx"."""
    if format == "csv":
        return csv_bytes(scores.table())
    if len(scores.risks) > _SHEET_ROWS:
        raise InputError("predict.sheet_full", most=_SHEET_ROWS, n=len(scores.risks))
    return workbook_bytes(scores.table(), _SHEET)


def write_risks(scores: Scores, out: Path) -> None:
    """Write the file, in the format that its name gives."""
    content = risks_bytes(scores, _format(out))
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(out) as scratch:
        scratch.write_bytes(content)


def require_replaceable(out: Path, inputs: Iterable[Path]) -> None:
    """Refuse an `out` whose loss could matter: anything but an earlier table of risks."""
    if out.is_dir():
        raise InputError("predict.out_is_folder", fix=Fix("out"), path=out)
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError("predict.out_is_input", fix=Fix("out"), path=out)
    format = _format(out)
    if out.exists() and out.stat().st_size and not _holds_only_risks(out, format):
        raise InputError("predict.out_holds_more", fix=Fix("out"), path=out)


def _format(out: Path) -> str:
    if (format := out.suffix.lower().removeprefix(".")) not in ("csv", "xlsx"):
        raise InputError("predict.out_format", fix=Fix("out"), path=out)
    return format


def _holds_only_risks(path: Path, format: str) -> bool:
    """A column, row or sheet that someone has added makes the file theirs."""
    try:
        if format == "csv":
            rows = pd.read_csv(path, dtype=str, header=None, encoding="utf-8").to_numpy()
        else:
            with CalamineWorkbook.from_path(path) as book:
                if book.sheet_names != [_SHEET]:
                    return False
                sheet = book.get_sheet_by_name(_SHEET, load_merged_cells=False)
                rows = np.array(sheet.to_python(), dtype=object)
        first, *others = map(str, rows[0])
        totals = rows[1:, 1:].astype(np.float64).sum(axis=1)
    except (ValueError, IndexError, TypeError, CalamineError):
        return False
    named = first == ID and len(others) > 1 and all(h.startswith(CLASS_PREFIX) for h in others)
    return named and np.allclose(totals, 1, atol=1e-4)
