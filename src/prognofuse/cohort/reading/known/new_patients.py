"""Reading new patients by the rules that a model has learnt."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Texts
from prognofuse.cohort.reading.adjustments import UNADJUSTED, Adjustments
from prognofuse.cohort.reading.batches import with_batch_columns
from prognofuse.cohort.reading.extracted import (
    ExtractedTable,
    check_extractions,
    is_of_another_subject,
)
from prognofuse.cohort.reading.join import Joined, Rows, join
from prognofuse.cohort.reading.known.column import read_column
from prognofuse.cohort.reading.known.inputs import Inputs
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
from prognofuse.tables.blocks import Floats
from prognofuse.tables.streaming.read import stream_tables
from prognofuse.tables.values.numeric.numbers import without_codes
from prognofuse.tables.values.rules import Mark
from prognofuse.tables.values.text import normalise, similar_names

Codes = tuple[str, ...]  # For "no value".


@dataclass(frozen=True)
class NewPatients:
    """Everyone in any of the tables.

    `values` has the `columns` as `Model.encode` gives them, and can be read a few rows at a time.
    A category in `unseen` is its nearest grade there, or else empty. `written` holds each
    patient's text where that is such a category, or `none` among numbers, and otherwise "".
    `kept` are the columns that the user vouches for.
    """

    ids: Texts
    columns: Mapping[str, Column]
    values: Floats | Inputs
    unseen: dict[str, list[str]]
    findings: list[Finding]
    written: dict[str, Texts]
    kept: frozenset[str]

    @property
    def frame(self) -> pd.DataFrame:
        return build_frame(dict(self.columns), list(self.values[:].T))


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
    bare = bare_numbers(columns, adjustments)
    names = [columns[key].name for key in bare] + [key for key in bare if ":" in key]
    read = partial(stream_tables, numbers=names, decimal=decimal)
    tables = open_tables(files, frames, encoding, decimal, wanted=wanted, id=id, read=read)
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
    placements = {name: Placement(t, joined.rows[name]) for name, t in joined.tables.items()}
    positions = {key: j for j, key in enumerate(columns)}
    on_disk = bool(files) and not any(isinstance(file, Upload) for file in files)
    values, others = Inputs(len(joined.ids), len(columns), on_disk=on_disk), dict(columns)
    for (name, missing), keys in _by_table(bare, places, placements).items():
        take, is_plain = joined.tables[name].number_rows([places[key][1] for key in keys])
        plain = list(compress(keys, is_plain.tolist()))
        values.add_numbers([positions[key] for key in plain], take, joined.rows[name], missing)
        for key in plain:
            del others[key]
    unseen, written = _read_columns(
        placements, others, places, adjustments, lambda k, v: values.add_column(positions[k], v)
    )
    findings = unverified + layout_findings(tables) + joined.findings
    for table in tables:
        if absent := int(np.count_nonzero(joined.rows[table.name] < 0)):
            findings.append(finding("missing_view", source=label(table), n_patients=absent))
    ids = joined.ids.astype(str)
    return NewPatients(ids, columns, values, unseen, findings, written, adjustments.kept)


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
    values = read_plain_columns(placements, columns, places, adjustments)
    others = {key: column for key, column in columns.items() if key not in values}
    unseen, written = _read_columns(placements, others, places, adjustments, values.__setitem__)
    frame = build_frame(dict(columns), [values[key] for key in columns])
    return Predictors(dict(columns), frame, kept=adjustments.kept, unseen=unseen, written=written)


def _read_columns(
    placements: Mapping[str, Placement],
    columns: Mapping[str, Column],
    places: Mapping[str, TableColumn],
    adjustments: Adjustments,
    keep: Callable[[str, Floats], None],
) -> tuple[dict[str, list[str]], dict[str, Texts]]:
    """Hand each column's values to `keep`. Returns what was unseen, and what was written."""
    unseen, written = {}, {}
    problems: list[Message] = []
    for key, column in columns.items():
        name, header = places[key]
        with noting(problems):
            if name not in placements:
                raise InputError("cohort.sheet_without_ids", sheet=name, column=header)
            read = read_column(key, placements[name], header, column.rule, adjustments)
            keep(key, read.values)
            if read.unseen:
                unseen[key] = read.unseen
            if read.written is not None:
                written[key] = read.written
    refuse_first(problems, "cohort.more_columns")
    return unseen, written


def read_plain_columns(
    placements: Mapping[str, Placement],
    columns: Mapping[str, Column],
    places: Mapping[str, TableColumn],
    adjustments: Adjustments,
) -> dict[str, Floats]:
    """`read_column`, all at once, for the `bare_numbers` whose cells are plain."""
    found: dict[str, Floats] = {}
    alike = _by_table(bare_numbers(columns, adjustments), places, placements)
    for (name, missing), keys in alike.items():
        values, is_plain = placements[name].numbers([places[key][1] for key in keys])
        values = placements[name].spread(without_codes(values, missing))
        found.update(compress(zip(keys, values.T, strict=True), is_plain.tolist()))
    return found


def bare_numbers(columns: Mapping[str, Column], adjustments: Adjustments) -> dict[str, Codes]:
    """The columns of numbers that need nothing but some codes to be emptied, with those codes."""
    rules = ((key, column.rule) for key, column in columns.items())
    numbers = ((key, rule) for key, rule in rules if rule.kind == "number" and rule.unit != "%")
    emptied = ((key, adjustments.codes_emptied(key, rule)) for key, rule in numbers)
    return {key: codes for key, codes in emptied if codes is not None}


def _by_table(
    bare: Mapping[str, Codes], places: Mapping[str, TableColumn], tables: Collection[str]
) -> dict[tuple[str, Codes], list[str]]:
    """The keys of the columns that share one of these tables, and their codes."""
    alike = defaultdict(list)
    for key, codes in bare.items():
        if places[key][0] in tables:
            alike[places[key][0], codes].append(key)
    return alike
