"""Reading cells by rules that are already known."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.tables.values.cells import Cells, to_array
from prognofuse.tables.values.missing import is_missing, marks_that_answer
from prognofuse.tables.values.numeric.numbers import (
    Reading,
    origin_of,
    plain_numbers,
    without_codes,
)
from prognofuse.tables.values.rules import POOLED, ColumnRule
from prognofuse.tables.values.series import ordered_series
from prognofuse.tables.values.text import level_key, level_label, normalise


@dataclass(frozen=True)
class Encoded:
    """One number a cell: its value, or its category's index; NaN if missing or unseen.

    An unseen grade of an ordered series is listed in `unseen`, and takes its nearest neighbour. Any
    other unseen category joins the pooled ones, if the rule has any.
    """

    values: NDArray[np.float64]
    unseen: dict[Any, list[str]]


def encode(frame: pd.DataFrame, rules: Mapping[Any, ColumnRule]) -> Encoded:
    """Read the columns that `rules` names, in its order, without guessing types again."""
    keys, ordered = list(rules), list(rules.values())
    positions = _locate(frame, keys)
    direct = numeric_columns(frame)[positions]
    direct &= np.array([rule.kind == "number" for rule in ordered], dtype=bool)
    by_codes = defaultdict(list)
    for j in np.flatnonzero(direct).tolist():
        by_codes[ordered[j].missing].append(j)
    values = np.empty((len(frame), len(keys)))
    for missing, alike in by_codes.items():
        block = frame.iloc[:, positions[alike]].to_numpy(dtype=np.float64, na_value=np.nan)
        values[:, slice(None) if len(alike) == len(keys) else alike] = without_codes(block, missing)

    unseen = {}
    others = np.flatnonzero(~direct).tolist()
    labels = frame.columns[positions[others]]
    cells = frame_cells(frame, labels)
    for j, label in zip(others, labels, strict=True):
        values[:, j], new = encode_column(cells[label], ordered[j])
        if new:
            unseen[keys[j]] = new
    return Encoded(values, unseen)


def numeric_columns(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Which columns are stored as numbers."""
    return np.array([dtype.kind in "iuf" for dtype in frame.dtypes.to_numpy()], dtype=bool)


def encode_column(cells: Cells, rule: ColumnRule) -> tuple[NDArray[np.float64], list[str]]:
    """One column's values, and the categories in it that the rule does not know."""
    if rule.kind == "number":
        if (values := plain_numbers(cells, rule.missing)) is None:
            values = Reading(cells, rule.missing, known_as_numbers=True).values(rule)
        return values, []
    if not rule.levels:
        return np.full(len(cells.array), np.nan), []

    texts, counts, codes = cells.distinct
    exact = {level: i for i, level in enumerate(rule.levels)}
    indices = np.array([exact.get(text, np.nan) for text in texts], dtype=np.float64)
    unseen: dict[str, str] = {}
    if others := [i for i in np.flatnonzero(np.isnan(indices) & (counts > 0)) if texts[i]]:
        known = {level_key(level): i for level, i in exact.items()}
        codes_for_empty, answers = set(map(level_key, rule.missing)), marks_that_answer(known)
        for i in others:
            label, key = level_label(texts[i]), level_key(texts[i])
            indices[i] = exact.get(label, known.get(key, np.nan))
            is_empty = key in codes_for_empty or (is_missing(key) and key not in answers)
            if key not in known and not is_empty:
                unseen.setdefault(key, label)
                indices[i] = exact.get(nearest_level(label, rule, cells.name) or POOLED, np.nan)
    return indices[codes], list(unseen.values())


def nearest_level(label: str, rule: ColumnRule, header: str) -> str | None:
    """The level that stands in for an unseen grade, if the levels form an ordered series."""
    series = None if rule.batch else ordered_series(rule.levels, header)
    return series.nearest(label) if series else None


def frame_cells(frame: pd.DataFrame, labels: Iterable[Hashable]) -> dict[Hashable, Cells]:
    """Some columns of a data frame."""
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError("tables.repeated_columns", columns=repeated)
    arrays = {label: to_array(frame[label]) for label in labels}
    if not arrays:
        return {}
    origin = origin_of("DataFrame", arrays.values())
    return {label: Cells(str(label), array, origin) for label, array in arrays.items()}


def _locate(frame: pd.DataFrame, keys: list[Any]) -> NDArray[np.intp]:
    """Each key's position: by its exact name, else by the only column that is spelt nearly so."""
    labels = frame.columns.tolist()
    exact = {label: i for i, label in enumerate(labels)}
    found = [exact.get(key) for key in keys]
    if None in found:
        wanted = set(keys)
        near: dict[str, int | None] = {}
        for i, label in enumerate(labels):
            if label not in wanted:
                near[normalise(str(label))] = None if normalise(str(label)) in near else i
        found = [exact.get(key, near.get(normalise(str(key)))) for key in keys]
    if absent := [key for key, position in zip(keys, found, strict=True) if position is None]:
        raise InputError("tables.absent_columns", names=absent)
    return np.array(found, dtype=np.intp)
