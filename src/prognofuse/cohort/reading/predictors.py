"""Typing every remaining column, and sorting the predictors into views."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import LeftOut, Texts
from prognofuse.cohort.reading.join import Joined, Rows
from prognofuse.cohort.reading.screening import (
    is_neutral_header,
    pass_screens,
    screen_header,
    screen_numbers,
    screen_values,
)
from prognofuse.cohort.reading.sources import TableColumn, match, select
from prognofuse.errors import InputError, noting, refuse_first
from prognofuse.labels.codes import as_named_codes
from prognofuse.labels.table import Entry, read_labels
from prognofuse.messages import Message, message
from prognofuse.settings import CohortSpec, may_be_remark
from prognofuse.tables import Column, Table
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.infer import Typed, infer_column, number_rules
from prognofuse.tables.values.numeric.numbers import without_codes
from prognofuse.tables.values.numeric.plain import PlainColumns
from prognofuse.tables.values.numeric.stray_codes import stray_codes
from prognofuse.tables.values.pooling import FEWEST_PATIENTS
from prognofuse.tables.values.rules import Kind
from prognofuse.tables.values.text import clean, level_key


@dataclass(frozen=True)
class Predictors:
    """The part of a cohort that a model sees."""

    columns: dict[str, Column]
    frame: pd.DataFrame
    left_out: tuple[LeftOut, ...] = ()
    findings: list[Finding] = field(default_factory=list)
    kept: frozenset[str] = frozenset()
    unseen: dict[str, list[str]] = field(default_factory=dict)
    written: dict[str, Texts] = field(default_factory=dict)
    keys: dict[TableColumn, str] = field(default_factory=dict)  # by where each was read


class Choices:
    """The user's options about columns, each resolved to the columns that it means."""

    def __init__(self, spec: CohortSpec, tables: Sequence[Table], problems: list[Message]) -> None:
        def places(setting: str, *patterns: str) -> list[TableColumn]:
            return [p for pattern in patterns for p in select(tables, pattern, setting, problems)]

        self._spec, self._tables = spec, tables
        self.excluded = set(places("exclude", *spec.exclude))
        self.kept = set(places("keep", *spec.keep))
        if both := sorted(header for _, header in self.excluded & self.kept):
            problems.append(message("cohort.excluded_and_kept", columns=both))
        self.kinds = {p: kind for name, kind in spec.types.items() for p in places("types", name)}
        self.views: dict[TableColumn, str] = {}
        for view, patterns in spec.views.items():
            for place in places("views", *patterns):
                self.views.setdefault(place, clean(view))
        self._general: tuple[str, ...] = ()
        self._specific: defaultdict[TableColumn, tuple[str, ...]] = defaultdict(tuple)
        for entry in spec.missing:
            pattern, code = split_missing(entry, tables)
            if not pattern:
                self._general += (code,)
                continue
            for place in places("missing", pattern):
                self._specific[place] += (code,)

    @cached_property
    def coded(self) -> dict[TableColumn, list[Entry]]:
        """The rows of the labels that name, order or compare the values of each column."""
        spec, found = self._spec, defaultdict(list)
        for entry in read_labels(spec.labels, spec.encoding) if spec.labels else ():
            if entry.value and entry.is_filled and entry.kind in ("column", "category"):
                for place in match(self._tables, entry.column):
                    found[place].append(entry)
        return dict(found)

    def drops(self, table: Table) -> bool:
        """Whether a whole table is excluded, so that it need not even join."""
        return all((table.name, header) in self.excluded for header in table.columns)

    def missing(self, place: TableColumn) -> tuple[str, ...]:
        """The extra codes for "no value" in one column."""
        return self._general + self._specific.get(place, ())

    def typed(self, cells: Cells, n_rows: int, place: TableColumn) -> Typed | str:
        """`type_column`, under these options and the labels."""
        kind, named = self.kinds.get(place), self.coded.get(place)
        typed = type_column(cells, n_rows, kind, self.missing(place), place in self.kept)
        if isinstance(typed, str) or kind or typed.rule.kind != "number" or not named:
            return typed
        return as_named_codes(cells, typed, named)

    def measurements(self, placement: "Placement", headers: Sequence[str]) -> dict[str, Typed]:
        """`type_measurements`, for the columns that no option of their own concerns."""
        if any(map(may_be_remark, self._general)):
            return {}
        concerned = {*self.excluded, *self.kinds, *self._specific, *self.coded}
        own = {header for table, header in concerned if table == placement.table.name}
        return type_measurements(placement, [h for h in headers if h not in own], self._general)


def split_missing(entry: str, tables: Sequence[Table]) -> tuple[str, str]:
    """The columns and the code of an entry of `missing`. "" stands for every column."""
    cuts = [i for i, letter in enumerate(entry) if letter in "=＝" and i > 0]
    if not cuts:
        return "", clean(entry)
    cut = next((i for i in cuts if match(tables, entry[:i])), cuts[0])
    return entry[:cut], clean(entry[cut + 1 :])


class Placement:
    """Moves values from one table's rows to the cohort's, parsing only the rows that are used."""

    def __init__(self, table: Table, rows: Rows) -> None:
        self.table = table
        is_used = np.bincount(rows[rows >= 0], minlength=len(table.rows)) > 0
        self._used: Rows | None = np.flatnonzero(is_used)
        self._order: Rows | None = np.append(np.cumsum(is_used) - 1, -1)[rows]
        if np.array_equal(self._order, np.arange(len(rows))):
            self._order = None
        if len(self._used) == len(table.rows):
            self._used = None

    def cells(self, header: str) -> Cells:
        """The used cells of a column."""
        return self.table.cells(header, self._used)

    def numbers(self, headers: Sequence[str]) -> PlainColumns:
        """The used cells of many columns, where they are plain numbers."""
        return self.table.numbers(headers, self._used)

    def spread(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The values of `cells` or `numbers`, with a row for each of the cohort's."""
        if self._order is None:
            return values
        if not len(values):
            return np.full((len(self._order), *values.shape[1:]), np.nan)
        spread = values.T.take(self._order, axis=-1).T
        spread[self._order < 0] = np.nan
        return spread


def learn_predictors(
    joined: Joined, included: Rows, choices: Choices, reserved: Collection[TableColumn]
) -> Predictors:
    """Learn a rule for each column that has no role, from the included patients' cells."""
    found: list[tuple[TableColumn, Column, Typed]] = []
    left_out = []
    problems: list[Message] = []
    _ = choices.coded  # Labels that cannot be read are refused once, and not at each column.
    for name, table in joined.tables.items():
        placement = Placement(table, joined.rows[name][included])
        headers = [header for header in table.columns if (name, header) not in reserved]
        measurements = choices.measurements(placement, headers)
        for header in headers:
            place = name, header
            view = choices.views.get(place, name)
            typed = measurements.get(header) or _predictor(placement, place, choices, problems)
            if isinstance(typed, str):
                left_out.append(LeftOut(view, header, typed))
            elif typed:
                found.append((place, Column(view=view, name=header, rule=typed.rule), typed))
    refuse_first(problems, "cohort.more_columns")
    if not found:
        reasons = [
            message("cohort.left_out", name=c.name, reason=message(f"left_out.reason.{c.code}"))
            for c in left_out
        ]
        raise InputError("cohort.all_left_out" if reasons else "cohort.no_columns", reasons=reasons)

    columns, remarks, kept = {}, defaultdict(list), set()
    for key, (place, column, typed) in zip(_keys(found), found, strict=True):
        columns[key] = column
        if place in choices.kept:
            kept.add(key)
        for code in typed.remarks:
            remarks[code, column.rule.unit if code == "durations" else ""].append(key)
    frame = build_frame(columns, [typed.values for _, _, typed in found])
    findings = [
        durations_finding(names, unit) if unit else finding(code, columns=names)
        for (code, unit), names in remarks.items()
    ]
    keys = {place: key for key, (place, _, _) in zip(columns, found, strict=True)}
    return Predictors(columns, frame, tuple(left_out), findings, frozenset(kept), keys=keys)


def durations_finding(columns: list[str], unit: str) -> Finding:
    """The note that says in which unit lengths of time were read."""
    return finding("durations", columns=columns, unit=message(f"finding.time_unit.{unit}"))


def _predictor(
    placement: Placement, place: TableColumn, choices: Choices, problems: list[Message]
) -> Typed | str | None:
    """The typed column, or the reason why it is left out. None if it adds to `problems`."""
    if place in choices.excluded:
        return "excluded"
    with noting(problems):
        typed = choices.typed(placement.cells(place[1]), len(placement.table.rows), place)
        if isinstance(typed, str):
            return typed
        return typed._replace(values=placement.spread(typed.values))
    return None


def type_column(
    cells: Cells,
    n_rows: int,
    kind: Kind | None = None,
    missing: tuple[str, ...] = (),
    kept: bool = False,
) -> Typed | str:
    """The typed cells of a table of `n_rows`, or the reason why they are no predictor."""
    vouched = kept or kind is not None
    if not vouched and (reason := screen_header(cells)):
        return reason
    typed = infer_column(cells, kind, missing)
    if vouched and typed.unusable == "free_text":
        typed = infer_column(cells, "category", missing)
    if typed.rule.kind == "number" and not kept:
        typed = _without_evident_codes(typed)
    if kind == "category":
        typed = typed._replace(rule=typed.rule.model_copy(update={"declared": True}))
    if any(map(may_be_remark, typed.rule.missing)):
        codes = tuple(code for code in typed.rule.missing if not _is_rare_remark(code, cells))
        typed = typed._replace(rule=typed.rule.model_copy(update={"missing": codes}))
    if reason := screen_values(typed):
        return reason
    return typed if vouched else screen_numbers(cells.name, typed, n_rows) or typed


def type_measurements(
    placement: Placement, headers: Sequence[str], missing: tuple[str, ...] = ()
) -> dict[str, Typed]:
    """`type_column`, all at once, for the plain numbers that no screen concerns.

    Their values are already spread over the cohort's rows.
    """
    headers = list(filter(is_neutral_header, headers))
    values, is_plain = placement.numbers(headers)
    values = without_codes(values, missing)
    passed = (is_plain & pass_screens(values)).tolist()
    typed = map(Typed, number_rules(values, missing), placement.spread(values).T)
    return dict(compress(zip(headers, typed, strict=True), passed))


def _without_evident_codes(typed: Typed) -> Typed:
    """The rule keeps each code, so that it is empty for new patients too."""
    while codes := [code for code, evidence in stray_codes(typed.values) if evidence == "evident"]:
        missing = (*typed.rule.missing, *map(str, codes))
        typed = typed._replace(
            rule=typed.rule.model_copy(update={"missing": missing}),
            values=np.where(np.isin(typed.values, codes), np.nan, typed.values),
            remarks=tuple(dict.fromkeys([*typed.remarks, "missing_code"])),
        )
    return typed


def _is_rare_remark(code: str, cells: Cells) -> bool:
    """Whether a code for "no value" is a few patients' own text, which a model must not keep."""
    n_cells = cells.distinct.counts[np.array(cells.keys) == level_key(code)].sum()
    return may_be_remark(code) and 0 < n_cells < FEWEST_PATIENTS


def _keys(found: list[tuple[TableColumn, Column, Typed]]) -> list[str]:
    names = Counter(column.name for _, column, _ in found)
    keys = [c.name if names[c.name] == 1 else f"{c.view}:{c.name}" for _, c, _ in found]
    if clashes := [key for key, count in Counter(keys).items() if count > 1]:
        raise InputError("cohort.same_name", names=clashes)
    return keys


def build_frame(columns: dict[str, Column], values: Sequence[NDArray[np.float64]]) -> pd.DataFrame:
    """Encoded columns as floats and Categoricals."""
    numbers, categories = {}, {}
    for (key, column), each in zip(columns.items(), values, strict=True):
        if column.rule.kind == "number":
            numbers[key] = each
        else:
            codes = np.nan_to_num(each, nan=-1).astype(np.int16)
            levels = list(column.rule.levels)
            categories[key] = pd.Categorical.from_codes(codes, levels, validate=False)
    if not numbers:
        return pd.DataFrame(categories)
    block = np.concatenate(list(numbers.values()), dtype=np.float64).reshape(len(numbers), -1)
    frame = pd.DataFrame(block.T, columns=list(numbers), copy=False)
    if not categories:
        return frame
    return pd.concat([frame, pd.DataFrame(categories)], axis=1)[list(columns)]
