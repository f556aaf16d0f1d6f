"""Recognising columns that are not predictors, although a model could be fitted to them."""

import numpy as np
import pandas as pd

from prognofuse.cohort.id_columns import holds_measurements
from prognofuse.tables.cells import Cells
from prognofuse.tables.infer import FEW_VALUES, Typed
from prognofuse.tables.names import names_date, names_person, names_record, names_row_number, words
from prognofuse.tables.numbers import parse_number
from prognofuse.tables.table import UNNAMED

_SERIAL_DATES = (20_000, 60_000)  # Excel's numbers for the days from 1954 to 2064.


def screen_header(cells: Cells) -> str | None:
    """A code of `LEFT_OUT`, where the header says so and the cells do not contradict it."""
    header = cells.name
    if header.startswith(("diagnostics_", "general_info_")):
        return "diagnostics"
    if header.startswith(UNNAMED):
        return "no_header"
    if names_person(header):
        return "name"
    if names_date(header):
        numbers = [parse_number(text) for text in cells.distinct.texts[:100]]
        if 2 * sum(bool(number and abs(number.point) < 1900) for number in numbers) <= len(numbers):
            return "date"
    if (names_record(header) or names_row_number(header)) and not holds_measurements(cells):
        distinct = np.count_nonzero(cells.distinct.counts)
        if distinct == len(cells.array) or (names_record(header) and distinct > FEW_VALUES):
            return "record_number"
    return None


def screen_numbers(header: str, typed: Typed) -> str | None:
    """A code of `LEFT_OUT` for whole numbers that are dates, or that count the patients."""
    if typed.rule.kind != "number" or (typed.values[:20] % 1 > 0).any():
        return None
    values = typed.values[~np.isnan(typed.values)]
    if len(values) < 20:
        return None
    low, high = values.min(), values.max()
    if low >= 19000101 and high <= 21001231:
        dates = pd.to_datetime(
            values.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce"
        )
        if dates.notna().mean() > 0.95:
            return "date"
    timed = "时间" in header or "time" in words(header).split()
    if timed and _SERIAL_DATES[0] < low < high < _SERIAL_DATES[1]:
        return "date"
    running = high < low + 1.25 * len(values)
    long = low >= 1e6 and high / 10 < low and (values % 10).any()
    if (running or long) and not (values % 1).any() and len(np.unique(values)) == len(values):
        return "record_number"
    return None


def screen_values(typed: Typed) -> str | None:
    """A code of `LEFT_OUT` for a column that tells no patients apart."""
    empty = np.isnan(typed.values)
    if empty.all():
        return typed.unusable or "empty"
    return "constant" if not empty.any() and (typed.values == typed.values[0]).all() else None
