"""Recognising columns that are not predictors, although a model could be fitted to them."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.reading.identity.id_columns import holds_measurements
from prognofuse.cohort.reading.identity.record_numbers import (
    are_phone_numbers,
    are_record_numbers,
    may_be_record_numbers,
    names_serial,
)
from prognofuse.tables.blocks import by_blocks, column_ranges
from prognofuse.tables.table import UNNAMED
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.infer import FEW_VALUES, Typed
from prognofuse.tables.values.names import (
    names_codes,
    names_date,
    names_person,
    names_record,
    names_row_number,
    words,
)
from prognofuse.tables.values.numeric.numbers import parse_number
from prognofuse.tables.values.numeric.stray_codes import may_hold_codes
from prognofuse.tables.values.text import alike_in_series

# Excel's numbers for the days from 1954 to 2064, and months typed as 2019.11 or 201911.
_DATE_RANGES = ((20_000, 60_000), (1950, 2065), (195_000, 206_500))
_RECENT_DAYS = (32_874, 51_136)  # From 1990 to 2039: too narrow a range for a measurement.
# Merged tables put the view first. Then PyRadiomics's own kinds must follow, since a header such
# as "molecular_diagnostics_result" is a predictor.
_DIAGNOSTICS = re.compile(
    r"^(?:diagnostics|general_info)_|(?<![a-z])(?:diagnostics[_. ](?:versions|configuration|image"
    r"|mask|structure)|general_info[_. ]\w*(?:bounding|settings|image|hash|version|voxel|volume))",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_TIMED = re.compile(r"\b(?:time|admission|discharge)\b|时间|時間|[入出]院$")
_MEASURED = re.compile(
    r"\b(?:vol|volume|e?tiv|e tiv|icv|mm3|area|energy|count|reads|copies|cost|charges?|age|weight"
    r"|height|variance|prominence|emphasis|uniformity|dna|rna|load)\b|体积|容积|面积|计数|费用|年龄|体重|身高"
)


@alike_in_series
def is_neutral_header(header: str) -> bool:
    """Whether a header gives no screen a reason to look at its column."""
    return not (
        header.startswith(UNNAMED)
        or _DIAGNOSTICS.search(header)
        or _TIMED.search(words(header))
        or names_person(header)
        or names_date(header)
        or names_record(header)
        or names_row_number(header)
        or names_codes(header)
        or names_serial(header)
    )


def pass_screens(X: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Columns of numbers that, under a neutral header, no screen would change or leave out."""
    low, high = column_ranges(X)
    passed = (low < high) & ~may_hold_codes(np.array([low, high]))
    if (whole := passed & ~_start_with_fractions(X)).any():
        may_be_dates = low[whole] >= _RECENT_DAYS[0]
        passed[whole] = ~(may_be_dates | by_blocks(may_be_record_numbers, X[:, whole]))
    return passed


def _start_with_fractions(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray((values[:20] > np.floor(values[:20])).any(axis=0))


def screen_header(cells: Cells) -> str | None:
    """A reason to leave a column out, if the header says so and the cells do not contradict it."""
    header = cells.name
    if _DIAGNOSTICS.search(header):
        return "diagnostics"
    if header.startswith(UNNAMED):
        return "no_header"
    if names_person(header):
        return "name"
    if names_date(header):
        texts = [text for text in cells.distinct.texts[:100] if _DIGIT.search(text)]
        numbers = [parse_number(text) for text in texts]
        if 2 * sum(bool(number and abs(number.point) < 1900) for number in numbers) < len(texts):
            return "date"
    if (names_record(header) or names_row_number(header)) and not holds_measurements(cells):
        distinct = np.count_nonzero(cells.distinct.counts)
        many = names_record(header) and distinct > FEW_VALUES and not _are_counts(cells)
        if many or distinct == len(cells.array):
            return "record_number"
    return None


def _are_counts(cells: Cells) -> bool:
    """Whether `lesion number` is how many there are: small numbers, some of them common."""
    texts, counts, _ = cells.distinct
    small = [i for i, text in enumerate(texts[:200]) if text.isdecimal() and len(text) < 3]
    counted = words(cells.name).endswith((" number", " num", " no"))
    return counted and counts[small].max(initial=0) > len(cells.array) / 10


def screen_numbers(header: str, typed: Typed, n_rows: int) -> str | None:
    """A reason to leave out numbers that are dates, or that count a table's `n_rows`."""
    if typed.rule.kind != "number":
        return None
    timed = bool(_TIMED.search(words(header)))
    if not timed and _start_with_fractions(typed.values):
        return None
    values = typed.values[~np.isnan(typed.values)]
    measured = _MEASURED.search(words(header))
    if not measured and are_phone_numbers(values):
        return "record_number"
    if len(values) < 20:
        return None
    low, high = values.min(), values.max()
    if low >= 19000101 and high <= 21001231:
        digits = values.astype(np.int64).astype(str)
        if pd.to_datetime(digits, format="%Y%m%d", errors="coerce").notna().mean() > 0.95:
            return "date"
    if measured:
        return None
    if timed and any(first < low < high < last for first, last in _DATE_RANGES):
        return "date"
    if _RECENT_DAYS[0] <= low < high < _RECENT_DAYS[1] and not (values % 1).any():
        return "date"
    if are_record_numbers(header, values, len(typed.values) / n_rows):
        return "record_number"
    return None


def screen_values(typed: Typed) -> str | None:
    """A reason to leave out a column that tells no patients apart."""
    empty = np.isnan(typed.values)
    if empty.all():
        return typed.unusable or "empty"
    return "constant" if not empty.any() and (typed.values == typed.values[0]).all() else None
