"""Reading new patients by the rules that a model has learnt."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Texts
from prognofuse.cohort.reading.adjustments import TO_FILL, UNADJUSTED, Adjustments
from prognofuse.cohort.reading.batches import with_batch_columns
from prognofuse.cohort.reading.extracted import (
    ExtractedTable,
    check_extractions,
    is_of_another_subject,
)
from prognofuse.cohort.reading.join import Joined, Rows, join
from prognofuse.cohort.reading.predictors import Placement, Predictors, build_frame
from prognofuse.cohort.reading.sources import (
    TableColumn,
    label,
    layout_findings,
    open_tables,
)
from prognofuse.errors import InputError, noting, refuse_first
from prognofuse.messages import Fix, Message, message
from prognofuse.tables import Column, Table, Upload
from prognofuse.tables.values.apply_rules import encode_column
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.numeric.numbers import Reading, plain_numbers, without_codes
from prognofuse.tables.values.numeric.percentages import are_shares
from prognofuse.tables.values.rules import ColumnRule, Mark
from prognofuse.tables.values.text import clean, level_key, normalise, similar_names


@dataclass(frozen=True)
class NewPatients:
    """Everyone in any of the tables.

    A category in `unseen` is its nearest grade in `frame`, or else empty. `written` holds each
    patient's text where that is such a category, or `none` among numbers, and otherwise "".
    `kept` are the columns that the user vouches for.
    """

    ids: Texts
    frame: pd.DataFrame
    unseen: dict[str, list[str]]
    findings: list[Finding]
    written: dict[str, Texts]
    kept: frozenset[str]


def read_new_patients(
    files: Sequence[str | Path | Upload],
    columns: Mapping[str, Column],
    *,
    id: str | None = None,
    encoding: str | None = None,
    decimal: Mark | None = None,
    frames: Mapping[str, pd.DataFrame] | None = None,
    adjustments: Adjustments = UNADJUSTED,
    extracted: Sequence[ExtractedTable] = (),
) -> NewPatients:
    """Join the tables that hold a model's columns. Other tables and columns are ignored."""
    wanted = [column.name for column in columns.values()]
    tables = open_tables(files, frames, encoding, decimal, wanted=wanted, id=id)
    tables = with_batches(tables, columns, adjustments, extracted)
    places, unverified = locate_columns(tables, columns, extracted)
    needed = {name for name, _ in places.values()}
    tables = sorted((t for t in tables if t.name in needed), key=lambda table: -len(table.rows))
    joined = join(tables, id, set(places.values()))
    for name, table in joined.tables.items():
        has_id = np.zeros(len(table.rows), dtype=bool)
        has_id[joined.rows[name][joined.rows[name] >= 0]] = True
        if not has_id.all():
            place = table.cells(str(joined.id_columns[name])).place(*np.flatnonzero(~has_id)[:10])
            raise InputError("cohort.row_without_id", place=place, fix=Fix("id"))
    everyone = np.arange(len(joined.ids))
    read = apply_rules(joined, everyone, columns, places, adjustments)
    findings = unverified + layout_findings(tables) + joined.findings
    for table in tables:
        if absent := int(np.count_nonzero(joined.rows[table.name] < 0)):
            findings.append(finding("missing_view", source=label(table), n_patients=absent))
    ids = joined.ids.astype(str)
    return NewPatients(ids, read.frame, read.unseen, findings, read.written, read.kept)


def with_batches(
    tables: Sequence[Table],
    columns: Mapping[str, Column],
    adjustments: Adjustments,
    extracted: Sequence[ExtractedTable],
) -> list[Table]:
    """The tables, with the batch columns of a model that harmonises."""
    predictors = {key: column for key, column in columns.items() if not column.rule.batch}
    if len(predictors) in (0, len(columns)):
        return list(tables)
    places, _ = locate_columns(tables, predictors, extracted)
    return with_batch_columns(tables, columns, places, adjustments.one_batch)


def locate_columns(
    tables: Sequence[Table], columns: Mapping[str, Column], extracted: Sequence[ExtractedTable] = ()
) -> tuple[dict[str, TableColumn], list[Finding]]:
    """Where each of a model's columns is, and which tables' extraction could not be checked.

    Views and extraction settings only decide between tables that share a header.
    """
    options = {
        key: [(t, h) for t in tables if (h := _header_of(c, t))] for key, c in columns.items()
    }
    # How many of a view's columns each table holds.
    n_held = Counter((columns[key].view, t.name) for key in columns for t, _ in options[key])

    foreign = {
        (key, table.name)
        for known in extracted
        for table in tables
        if is_of_another_subject(known, table, extracted)
        for key in known.columns
    }

    def fit(key: str, table: Table) -> tuple[bool, bool, int, bool]:
        view, name = normalise(columns[key].view), normalise(table.name)
        suits = (key, table.name) not in foreign
        return view == name, suits, n_held[columns[key].view, table.name], view in name

    places: dict[str, TableColumn] = {}
    problems = []
    for key, found in options.items():
        if len(found) > 1:
            best = max(fit(key, table) for table, _ in found)
            found = [(table, header) for table, header in found if fit(key, table) == best]
        if not found:
            continue
        (table, header), *others = found
        places[key] = (table.name, header)
        if rivals := [t.source for t, h in others if not t.arrays[h].equals(table.arrays[header])]:
            place, view = table.cells(header).place(), columns[key].view
            problems.append(message("cohort.in_two_tables", place, other=rivals[0], view=view))
    unverified = [] if problems else check_extractions(extracted, columns, tables, places)
    uses = Counter(places.values())
    if absent := [key for key in columns if key not in places or uses[places[key]] > 1]:
        unused = [h for table in tables for h in table.columns if (table.name, h) not in uses]
        near = similar_names(columns[absent[0]].name, unused)
        code = "cohort.misspelt_columns" if near else "cohort.absent_columns"
        problems.insert(0, message(code, names=absent, near=near))
    refuse_first(problems, "cohort.more_columns")
    return places, unverified


def _header_of(column: Column, table: Table) -> str | None:
    qualified = table.has_qualified_headers and table.find(f"{column.view}:{column.name}")
    return qualified or table.find(column.name)


def apply_rules(
    joined: Joined,
    included: Rows,
    columns: Mapping[str, Column],
    places: Mapping[str, TableColumn],
    adjustments: Adjustments = UNADJUSTED,
) -> Predictors:
    """Read a model's columns for the included patients."""
    placements = {n: Placement(t, joined.rows[n][included]) for n, t in joined.tables.items()}
    values, unseen, written = [], {}, {}
    problems: list[Message] = []
    plain = read_plain_columns(placements, columns, places, adjustments)
    for key, column in columns.items():
        if key in plain:
            values.append(plain[key])
            continue
        name, header = places[key]
        with noting(problems):
            if name not in placements:
                raise InputError("cohort.sheet_without_ids", sheet=name, column=header)
            read = read_column(key, placements[name], header, column.rule, adjustments)
            values.append(read.values)
            if read.unseen:
                unseen[key] = read.unseen
            if read.written is not None:
                written[key] = read.written
    refuse_first(problems, "cohort.more_columns")
    frame = build_frame(dict(columns), values)
    return Predictors(dict(columns), frame, kept=adjustments.kept, unseen=unseen, written=written)


def read_plain_columns(
    placements: Mapping[str, Placement],
    columns: Mapping[str, Column],
    places: Mapping[str, TableColumn],
    adjustments: Adjustments,
) -> dict[str, NDArray[np.float64]]:
    """`read_column`, all at once, for the plain numbers that need only their rule's codes."""
    alike = defaultdict(list)
    for key, column in columns.items():
        rule, name = column.rule, places[key][0]
        is_bare_number = rule.kind == "number" and rule.unit != "%"
        if is_bare_number and name in placements and not adjustments.changes(key, rule):
            alike[name, rule.missing].append(key)
    found: dict[str, NDArray[np.float64]] = {}
    for (name, missing), keys in alike.items():
        values, is_plain = placements[name].numbers([places[key][1] for key in keys])
        values = placements[name].spread(without_codes(values, missing))
        found.update(compress(zip(keys, values.T, strict=True), is_plain.tolist()))
    return found


class ReadColumn(NamedTuple):
    """`written` has the text of each cell that was not read as it stands, if there is any."""

    values: NDArray[np.float64]
    unseen: list[str]
    written: Texts | None


def read_column(
    key: str, placement: Placement, header: str, rule: ColumnRule, adjustments: Adjustments
) -> ReadColumn:
    """One column, by the rule of another cohort."""
    cells = adjustments.recoded(key, placement.cells(header))
    encoded, unseen = read_cells(key, cells, rule, adjustments)
    _require_same_scale(key, cells, rule, encoded, key in adjustments.kept)
    written = None
    if odd := odd_cells(cells, rule, unseen):
        codes = placement.spread(cells.distinct.codes.astype(np.float64))
        written = np.array([*odd, ""])[np.nan_to_num(codes, nan=-1).astype(int)]
    return ReadColumn(placement.spread(encoded), unseen, written)


def read_cells(
    key: str, cells: Cells, rule: ColumnRule, adjustments: Adjustments
) -> tuple[NDArray[np.float64], list[str]]:
    """A recoded column's values in the model's unit, and the categories that it does not know."""
    conversion = adjustments.conversions.get(key)
    if conversion and not cells.is_numeric:  # Its cells may name their own unit.
        units = Counter(each.unit for each in Reading(cells, rule.missing).numbers.values())
        rule = rule.model_copy(
            update={"unit": max(filter(None, units), key=units.__getitem__, default="")}
        )
    try:
        values, unseen = encode_column(cells, rule)
    except InputError as error:
        raise InputError(
            [_offer_recoding(key, cells, rule, each) for each in error.messages]
        ) from None
    if conversion:
        values = values * conversion.factor + conversion.offset
    return values, unseen


def odd_cells(cells: Cells, rule: ColumnRule, unseen: Sequence[str]) -> list[str]:
    """For each distinct cell, its text if it is unseen or `none` among numbers. [] if none is."""
    if rule.kind == "category":
        labels = {level_key(label): label for label in unseen}
        return [labels.get(key, "") for key in cells.keys] if unseen else []
    if plain_numbers(cells, ()) is not None or not (found := Reading(cells, rule.missing).nothings):
        return []
    return [clean(text) if i in found else "" for i, text in enumerate(cells.distinct.texts)]


def _offer_recoding(key: str, cells: Cells, rule: ColumnRule, problem: Message) -> Message:
    """Words where the model learnt numbers may be another coding, such as yes and no."""
    words = [clean(cells.distinct.texts[i]) for i in Reading(cells, rule.missing).words]
    if problem.code != "tables.strays":
        return problem
    about: dict[str, Any] = problem.values | {"column": key, "texts": words[:5]}
    if not words:  # Then the cells name another unit.
        fixes, example = [Fix("convert")], Fix("convert", [f"{key}={TO_FILL}"])
        return message("adjust.unit_in_cells", fix=fixes, example=example.as_flags(), **about)
    fixes = [Fix("recode"), Fix("missing", [f"{key}={word}" for word in words[:5]])]
    example = Fix("recode", [f"{key}:{words[0]}={TO_FILL}"])
    return message("adjust.words", fix=fixes, example=example.as_flags(), **about)


def _require_same_scale(
    key: str, cells: Cells, rule: ColumnRule, values: NDArray[np.float64], kept: bool
) -> None:
    """A spreadsheet shows 12% and stores 0.12, which a model that learnt 12 would misread."""
    if rule.kind == "number" and _holds_percentages(cells):
        Reading(cells, rule.missing).require_one_scale(rule)
    elif rule.unit == "%" and are_shares(values) and not kept:
        first = int(np.argmax(values > 0))
        place, share = cells.place(first), values[first]
        fixes = [Fix("convert", [f"{key}=100"]), Fix("keep", [key])]
        raise InputError(
            "cohort.other_scale", fix=fixes, place=place, share=share, percent=100 * share
        )


def _holds_percentages(cells: Cells) -> bool:
    if cells.is_numeric:
        return False
    return bool(pc.any(pc.match_substring_regex(cells.array.cast(pa.string()), "[%％]")).as_py())
