"""Dividing the user's tables into cohorts, before anything is learnt from their cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from prognofuse.cohort import Cohort, Finding
from prognofuse.cohort.reading.identity.repeats import repeated_patients, with_ids_by_part
from prognofuse.cohort.reading.join import Ids, Rows
from prognofuse.cohort.reading.load import join_tables
from prognofuse.cohort.reading.roles import as_groups, read_labels, read_role
from prognofuse.errors import InputError
from prognofuse.measure.statistic import Flags
from prognofuse.outcomes.base import Outcome
from prognofuse.results.schema import HOLDOUT, CohortSource
from prognofuse.settings import Settings
from prognofuse.study.cohorts.own_settings import within
from prognofuse.study.design.own_split import TRAINING, read_split
from prognofuse.study.design.splits import random_folds, require_whole_groups
from prognofuse.tables import Column, Table

_OF_IDENTITY = ("repeated_patients", "ids_by_part")


@dataclass(frozen=True)
class Roster:
    """Who is who in tables that hold several cohorts, judged from all their rows."""

    ids: Ids
    table_rows: Mapping[str, Rows]  # as in `Cohort`
    id_columns: Mapping[str, str | None]
    findings: Sequence[Finding]

    def relabel(self, cohort: Cohort) -> Cohort:
        """A cohort that was read from some of the rows, with the ids that it has among all."""
        ids = cohort.ids.astype(object)
        for name, own in cohort.table_rows.items():
            known = pd.Series(self.ids, self.table_rows.get(name, -np.ones(len(self.ids), int)))
            known = known[(known.index >= 0) & ~known.index.duplicated()]
            found = known.index.get_indexer(own)
            ids[found >= 0] = known.to_numpy()[found[found >= 0]]
        findings = [each for each in cohort.findings if each.code not in _OF_IDENTITY]
        return replace(cohort, ids=ids.astype(str), findings=findings)

    def tables_of(self, tables: Sequence[Table], patients: Flags) -> list[Table]:
        """These patients' rows. A table that holds none of them is there, with empty cells."""
        taken = [
            table.take(np.isin(table.rows, self.table_rows[table.name][patients]))
            for table in tables
            if table.name in self.table_rows
        ]
        lead = max(taken, key=lambda table: len(table.rows))
        return [table if len(table.rows) else self._blank(table, lead) for table in taken]

    def tables_without(self, tables: Sequence[Table], patients: Flags) -> list[Table]:
        """All the other rows, also those that belong to nobody."""
        left = []
        for table in tables:
            if (rows := self.table_rows.get(table.name)) is not None:
                is_theirs = np.isin(table.rows, rows[patients])
                table = table.take(~is_theirs | np.isin(table.rows, rows[~patients]))
            left.append(table)
        return [table for table in left if len(table.rows)]

    def _blank(self, table: Table, lead: Table) -> Table:
        ids = lead.arrays[str(self.id_columns[lead.name])].unique()
        arrays = dict.fromkeys(table.columns, pa.nulls(len(ids), pa.string()))
        arrays[str(self.id_columns[table.name])] = ids
        origin = replace(table.origin, rows=np.zeros(len(ids), dtype=np.int64))
        return replace(table, arrays=arrays, origin=origin)


@dataclass(frozen=True)
class Part:
    """One test cohort's tables. It has a `roster` if it shared them with the training cohort."""

    name: str
    source: CohortSource
    tables: Sequence[Table]
    roster: Roster | None = None
    missing: Sequence[str] = ()  # entries beyond those of the setting


@dataclass(frozen=True)
class Division:
    """The training cohort's tables, and the test cohorts."""

    tables: Sequence[Table]
    tests: list[Part] = field(default_factory=list)
    name: str | None = None  # the training cohort's, in the data
    roster: Roster | None = None
    view: str | None = None  # what to call the view whose table is named after the cohort

    @property
    def test_names(self) -> list[str]:
        """Of the test cohorts that the user gave: all but a hold-out."""
        return [part.name for part in self.tests if part.source != "holdout"]


def by_column(tables: Sequence[Table], settings: Settings, kind: type[Outcome]) -> Division:
    """The cohorts that the `split` column names. If it numbers folds, everyone trains."""
    try:
        joined, roles, choices, *_ = join_tables(tables, within(settings, tables))
    except InputError as error:
        restart = all(said.code == "cohort.repeated_ids" for said in error.messages)
        if restart and (division := _by_own_columns(tables, settings)):
            return division
        raise
    labels = read_role(joined, roles["split"], "split", ())
    counted = labels != ""
    if settings.outcome != settings.event_date:
        missing = choices.missing(roles["outcome"][0]) + kind.not_known
        counted &= read_role(joined, roles["outcome"], "outcome", missing) != ""
    if not counted.any():
        return Division(tables)
    own = read_split(labels[counted], settings)
    if not own.cohorts:
        return Division(tables)

    groups = None
    if "group" in roles:
        groups = as_groups(read_role(joined, roles["group"], "group", ()), joined.ids)
        require_whole_groups(groups[counted], own.numbers, str(settings.split))
    else:
        for role in (role for role in ("site", "split") if role in roles):
            joined = with_ids_by_part(joined, read_role(joined, roles[role], role, ()))
    lead = next(iter(joined.tables))
    settled = choices.excluded | choices.kept
    settled |= {place for role in roles if role != "group" for place in roles[role]}
    vouched = (lead, joined.id_columns[lead]) in choices.kept
    found = repeated_patients(joined, np.flatnonzero(counted), groups, settled, vouched)
    found += [each for each in joined.findings if each.code in _OF_IDENTITY]
    roster = Roster(joined.ids, joined.table_rows(), joined.id_columns, found)

    tests = [
        Part(name, "column", roster.tables_of(tables, labels == name), roster)
        for name in own.cohorts
    ]
    training = roster.tables_without(tables, pd.Series(labels).isin(own.cohorts).to_numpy())
    return Division(training, tests, labels[counted][own.numbers == TRAINING][0], roster)


def _by_own_columns(tables: Sequence[Table], settings: Settings) -> Division | None:
    """Where ids start again in each cohort, tables can join only if each names the cohorts."""
    headers = [table.find(str(settings.split)) for table in tables]
    if None in headers:
        return None
    labels = [read_labels(t.cells(str(h))) for t, h in zip(tables, headers, strict=True)]
    named = np.concatenate(labels)
    own = read_split(named := named[named != ""], settings)
    if not own.cohorts:
        return None

    def rows_of(names: Sequence[str], inside: bool = True) -> list[Table]:
        marks = (pd.Series(each).isin(names).to_numpy() == inside for each in labels)
        return [table.take(rows) for table, rows in zip(tables, marks, strict=True) if rows.any()]

    tests = [Part(name, "column", rows_of([name])) for name in own.cohorts]
    return Division(rows_of(own.cohorts, inside=False), tests, named[own.numbers == TRAINING][0])


def with_holdout(division: Division, whole: Cohort, settings: Settings) -> Division:
    """A random share of the `whole` training cohort becomes the first test cohort."""
    (fold,) = random_folds(whole.outcome, whole.groups, settings)
    held_out = np.isin(np.arange(len(whole.ids)), fold.test)
    roster = Roster(
        ids=whole.ids.astype(object),
        table_rows=whole.table_rows,
        id_columns={source.name: source.id_column for source in whole.sources},
        findings=[each for each in whole.findings if each.code in _OF_IDENTITY],
    )
    test = Part(HOLDOUT, "holdout", roster.tables_of(division.tables, held_out), roster)
    training = roster.tables_without(division.tables, held_out)
    return replace(division, tables=training, tests=[test, *division.tests], roster=roster)


def with_strays_missing(
    division: Division, whole: Mapping[str, Column], training: Mapping[str, Column]
) -> Division:
    """A rare grade such as `2b` may fall to the hold-out, and leave only numbers in training.

    It then counts as empty, as does any category that the training cohort lacks.
    """
    strays = [
        f"{key}={level}"
        for key, column in training.items()
        if column.rule.kind == "number" and key in whole
        for level in whole[key].rule.levels
        if np.isnan(pd.to_numeric(level, errors="coerce"))
    ]
    holdout, *others = division.tests
    return replace(division, tests=[replace(holdout, missing=strays), *others])
