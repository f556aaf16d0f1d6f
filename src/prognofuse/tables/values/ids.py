"""Ids are text: `007` keeps its zeros, and a long id keeps every digit."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.text import MISSING_MARKS, level_label, normalise, quoted

SPREADSHEET_DIGITS = 15
_TIDY_ID = r"^[A-Za-z_-]*\d[\dA-Za-z_-]*$"
_EXPONENT = re.compile(r"\d(?:[.,]\d*)?e\+\d\d", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")


def read_ids(cells: Cells) -> NDArray[np.object_]:
    """One id a row, ``""`` where there is none. Refuses ids that a spreadsheet has rounded."""
    array = cells.array
    if cells.is_numeric or cells.is_labelled:
        array = pa.array(cells.distinct.texts, pa.string()).take(cells.distinct.codes)
    array = array.fill_null("")
    ids = array.to_numpy(zero_copy_only=False)
    tidy = pc.match_substring_regex(array, _TIDY_ID).to_numpy(zero_copy_only=False)
    for i in np.flatnonzero(~tidy):
        ids[i] = _tidied(ids[i])
        if _EXPONENT.fullmatch(ids[i]):
            ids[i] = _spelt_out(ids[i]) or _refuse(cells, int(i), ids[i])
    wide = np.flatnonzero(pc.binary_length(array).to_numpy() > SPREADSHEET_DIGITS).tolist()
    long = [i for i in wide if len(ids[i]) > SPREADSHEET_DIGITS and ids[i].isdigit()]
    cut = [i for i in long if not ids[i].lstrip("0")[SPREADSHEET_DIGITS:].strip("0")]
    # Sound ids end in zeros now and then, but not most of them with four zeros or more in all.
    lost = sum(len(ids[i].lstrip("0")[SPREADSHEET_DIGITS:]) for i in cut)
    if 2 * len(cut) > len(long) and lost > 3:
        _refuse(cells, cut[0], ids[cut[0]])
    return ids


def _tidied(text: str) -> str:
    text = level_label(text)
    if normalise(text) in MISSING_MARKS:
        return ""
    return text.replace(",", "") if _GROUPED.fullmatch(text) else text


def _spelt_out(text: str) -> str:
    """R writes the id 100000 as 1e+05. A long id with an exponent has lost digits."""
    value = float(text.replace(",", "."))
    return f"{value:.0f}" if value < 1e8 and value.is_integer() else ""


def _refuse(cells: Cells, position: int, text: str) -> str:
    raise InputError(
        f"{cells.place(position)}: the id {quoted([text])} was stored as a number, and a "
        f"spreadsheet keeps at most {SPREADSHEET_DIGITS} digits of a number. The last digits are "
        "lost, so patients could be mixed up.\n"
        'Export the ids again, into a column whose format is "Text".'
    )
