"""Deciding what a column holds: numbers, categories, or nothing that a model should see."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.tables.formats.limits import MAX_CATEGORIES
from prognofuse.tables.values.apply_rules import encode_column, frame_cells, numeric_columns
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.missing import missing_among
from prognofuse.tables.values.names import names_codes
from prognofuse.tables.values.numeric.numbers import Reading, plain_numbers
from prognofuse.tables.values.numeric.percentages import columns_of_shares
from prognofuse.tables.values.rules import NUMBER, SHARE, UNREAD, ColumnRule, Kind
from prognofuse.tables.values.series import in_order
from prognofuse.tables.values.text import (
    clean,
    level_key,
    level_label,
)

FEW_VALUES = 10  # With more different numbers than this, a column is a measurement.
_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:r?uary?|ch|il|[eiy]|ust|t|(?:t?em|o)ber)?\.?"
)
_CLOCK = r"\d{1,2}:[0-5]\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|[-+]\d\d:?\d\d)?"
DATE = re.compile(
    r"(?:(?:19|20)\d\d(?:[-/.年]\d\d?[-/.月]\d\d?日?|[-/]\d\d?|年\d\d?月)"
    r"|\d\d?[-/.]\d\d?[-/.](?:19|20)?\d\d|\d\d?月\d\d?日"
    rf"|(?:\d\d?[- ]?)?{_MONTH}[- ,]*\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|\d\d?[- ]{_MONTH})"
    rf"(?:[ t,]+{_CLOCK})?|(?!1:\d\d$){_CLOCK}",  # 1:40 is a titre.
    re.IGNORECASE,
)
_GRADE = re.compile(r"\d[a-e]\d?|\dmi|x|is|\d?\++|±|\+/?-|\d+[-~]\d+|\d\+\d|\d(?:[,、;]\d)+")
_GENOTYPE = re.compile(r"([a-z])\1", re.IGNORECASE)


class Typed(NamedTuple):
    """A column's rule and values.

    `unusable` is "date" or "free_text" if the column was not read. `remarks` name the choices
    that the user should hear of.
    """

    rule: ColumnRule
    values: NDArray[np.float64]
    unusable: str | None = None
    remarks: tuple[str, ...] = ()


def infer_rules(frame: pd.DataFrame) -> dict[Hashable, ColumnRule]:
    """Learn a rule for every column. Dates and free text get one that reads nothing."""
    numeric = numeric_columns(frame)
    rules: dict[Hashable, ColumnRule] = dict.fromkeys(frame.columns.tolist(), NUMBER)
    values = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    rules.update(zip(frame.columns[numeric].tolist(), number_rules(values), strict=True))
    for label, cells in frame_cells(frame, frame.columns[~numeric]).items():
        rules[label] = infer_column(cells).rule
    return rules


def number_rules(X: NDArray[np.float64], missing: tuple[str, ...] = ()) -> list[ColumnRule]:
    """The rule of each column of plain numbers."""
    number, share = (
        rule.model_copy(update={"missing": missing}) if missing else rule
        for rule in (NUMBER, SHARE)
    )
    return [share if is_share else number for is_share in columns_of_shares(X).tolist()]


def infer_column(cells: Cells, kind: Kind | None = None, missing: tuple[str, ...] = ()) -> Typed:
    """Type one column. `kind` and `missing` are what the user has declared."""
    if kind == "category" or (kind is None and cells.is_labelled):
        return _as_category(cells, missing)
    if (values := plain_numbers(cells, missing)) is not None:
        if kind is None and names_codes(cells.name) and _are_codes(values):
            return _as_category(cells, missing)
        return Typed(number_rules(values[:, None], missing)[0], values)

    reading = Reading(cells, missing, known_as_numbers=kind == "number")
    if kind is None and holds_dates(reading):
        return Typed(UNREAD, np.full(len(cells.array), np.nan), "date")
    if kind == "number" or _holds_numbers(reading):
        rule = reading.learn()
        remarks = ["durations"] if reading.durations else []
        if any(written.bound for written in reading.numbers.values()):
            remarks.append("bounded_values")
        if reading.nothings:
            remarks.append("none_as_zero" if rule.count else "none_among_numbers")
        return Typed(rule, reading.values(rule, "predictor"), None, tuple(remarks))
    if _holds_free_text(reading):
        return Typed(UNREAD, np.full(len(cells.array), np.nan), "free_text")
    typed = _as_category(cells, missing)
    if reading.numbers:
        return typed._replace(remarks=(*typed.remarks, "numbers_as_categories"))
    return typed


def _are_codes(values: NDArray[np.float64]) -> bool:
    """Whether numbers could be codes such as 8140, and not counts of them or a yes or no."""
    known = np.unique(values[~np.isnan(values)])
    return 0 < len(known) <= MAX_CATEGORIES and bool(np.median(known) >= 100)


def holds_dates(reading: Reading) -> bool:
    """Whether most of the filled cells are dates."""
    texts = reading.cells.distinct.texts
    dates = [i for i in reading.words if DATE.fullmatch(clean(texts[i]))]
    return 2 * reading.count(dates) > reading.count(reading.keys)


def _holds_numbers(reading: Reading) -> bool:
    """Whether the column is one of numbers, so that any words in it are mistakes."""
    numbers, words, keys = reading.numbers, reading.words, reading.keys
    if not numbers or _are_choices(reading):
        return False
    share = reading.count(numbers) / reading.count(keys)
    if len(numbers) > FEW_VALUES or reading.durations:
        return share >= 0.25 or len(numbers) > len(words)
    if any(w.point % 1 > 0 and not w.bound for w in numbers.values()):
        return share >= 0.5 or len(numbers) > len(words)
    if _are_bands(reading) or (words and all(_GRADE.fullmatch(keys[i]) for i in words)):
        return False
    return share >= 0.8 or (share > 0.5 and reading.count(keys) - reading.count(numbers) <= 3)


def _are_choices(reading: Reading) -> bool:
    """Whether cells such as `1,3` list ticked boxes, each of which also occurs alone."""
    texts = [reading.cells.distinct.texts[i].strip() for i in reading.keys]
    lists = [text.split(",") for text in texts if "," in text]
    alone = set(texts) & set("123456789")
    return bool(lists) and all(each == sorted(alone.intersection(each)) for each in lists)


def _are_bands(reading: Reading) -> bool:
    """Whether cells such as `<60` and `≥60` name groups, which their bound alone would merge."""
    written = {(w.bound, w.comma) for w in reading.numbers.values()}
    merged = len({value for _, value in written}) < len(written)
    return len(written) > 1 and (
        all(bound for bound, _ in written)
        or (merged and len(written) <= 6 and all(value % 1 == 0 for _, value in written))
    )


def _holds_free_text(reading: Reading) -> bool:
    keys = set(reading.keys.values())
    share = len(keys) / max(reading.count(reading.keys), 1)
    if len(keys) <= 20:
        return len(keys) >= FEW_VALUES and share > 0.8
    sentences = np.median([len(key.encode()) for key in keys]) > 45
    return bool(share > 0.5 or sentences or (len(keys) > MAX_CATEGORIES and share > 0.05))


def _as_category(cells: Cells, missing: tuple[str, ...]) -> Typed:
    levels, merged = find_levels(cells, missing)
    if len(levels) > MAX_CATEGORIES:
        about = {"place": cells.place(), "n": len(levels), "limit": MAX_CATEGORIES}
        raise InputError("tables.too_many.categories", fix=Fix("exclude", [cells.name]), **about)
    rule = ColumnRule(kind="category", levels=levels, missing=missing)
    return Typed(rule, encode_column(cells, rule)[0], None, ("merged_spellings",) if merged else ())


def find_levels(cells: Cells, missing: tuple[str, ...] = ()) -> tuple[tuple[str, ...], bool]:
    """The categories, each in its commonest spelling, and whether any spellings were merged."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    texts, counts, _ = cells.distinct
    for key, text, count in zip(cells.keys, texts, counts.tolist(), strict=True):
        if count:
            spellings[key][level_label(text)] += count
    for key in missing_among(cells.keys, cells.name) | {level_key(code) for code in missing}:
        spellings.pop(key, None)
    if len(spellings) == 1:
        ((key, forms),) = spellings.items()
        if _GENOTYPE.fullmatch(key):  # In AA, Aa and aa, case is all the meaning.
            return tuple(sorted(forms)), False
    labels = [min(forms, key=lambda f: (-forms[f], f)) for forms in spellings.values()]
    return in_order(labels, cells.name), any(len(f) > 1 for f in spellings.values())
