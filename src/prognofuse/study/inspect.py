"""What is in the user's tables, before any outcome is named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prognofuse.cohort.checks.suspect_names import names_endpoint, suspicion
from prognofuse.cohort.reading.identity.id_columns import leading_id_column
from prognofuse.cohort.reading.join import join
from prognofuse.cohort.reading.predictors import Choices, Placement, type_column, type_measurements
from prognofuse.cohort.reading.sources import label
from prognofuse.errors import noting
from prognofuse.messages import Message
from prognofuse.study.design.own_split import evident_training
from prognofuse.study.preparing.distribution import (
    Distribution,
    Spread,
    of_numbers,
    of_texts,
    of_values,
)
from prognofuse.tables import Table
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.infer import FEW_VALUES, Typed
from prognofuse.tables.values.names import names_last_contact, names_patient, words
from prognofuse.tables.values.rules import Kind

Role = Literal["id", "outcome", "time", "start", "event_date", "group", "site", "split"]

_OUTCOME = re.compile(r"^(?:outcome|label|target|class|endpoint|y)$|toxicity|^标签$|毒性|疗效")
_SITE = re.compile(r"^(?:(?:study|trial) )?(?:site|cent(?:er|re)|hospital)(?: id)?$|(?:中心|医院)$")
_ANATOMY = re.compile(
    r"pharyn|laryn|glott|tonsil|tongue|\b(?:oral|lung|colon|rect(?:um|al)|sigmoid|breast|liver|bone"
    r"|brain|stomach|antrum|cardia|o?esophag\w+|lobe|limb|trunk|extremit\w+|left|right|upper|lower"
    r"|proximal|distal|anterior|posterior|(?:extra)?nodal)\b|咽|喉|肺|肠|胃|肝|骨|左|右"
)
_GROUP = re.compile(r"^(?:group|cluster)(?: id)?$")
_EVENT = re.compile(r"\b(?:event|metastas\w+)\b|事件|转移")
_START = re.compile(
    r"\b(?:start|surgery|operation|diagnosis|dx|enrol\w*|entry|randomi\w+|baseline|index)\b"
    r"|手术|诊断|确诊|入组|开始|起始"
)
_MOST_CLASSES = 5


@dataclass(frozen=True)
class ColumnInventory:
    """`left_out` is a key of `left_out.reason`. `role` is a proposal, unless it was given."""

    name: str
    kind: Kind | None  # None if it is left out or cannot be read
    n_missing: int
    n_distinct: int
    role: Role | None
    left_out: str | None
    distribution: Distribution = field(default_factory=Distribution)
    unit: str = ""  # as its cells write it
    problems: Sequence[Message] = ()  # why it cannot be read


@dataclass(frozen=True)
class TableInventory:
    name: str
    source: str
    n_rows: int
    columns: list[ColumnInventory]


@dataclass(frozen=True)
class Inventory:
    """`problems` are about columns that cannot be read, and tables that cannot be joined."""

    tables: list[TableInventory]
    problems: list[Message]

    def likely(self, role: Role) -> list[str]:
        """The columns that may have a role."""
        return list(dict.fromkeys(c.name for t in self.tables for c in t.columns if c.role == role))


def inspect(tables: Sequence[Table]) -> Inventory:
    """The columns of the tables that `open_tables` gave, with their types and likely roles."""
    problems: list[Message] = []
    ids = id_columns(tables, problems)
    found = []
    for table in tables:
        known = _inspect_measurements(table)
        if id_column := ids[table.name]:
            known[id_column] = inspect_column(table, id_column, role="id")
        columns = [known.get(header) or inspect_column(table, header) for header in table.columns]
        problems += [said for column in columns for said in column.problems]
        found.append(TableInventory(table.name, label(table), len(table.rows), columns))
    return Inventory(found, problems)


def id_columns(tables: Sequence[Table], problems: list[Message]) -> dict[str, str | None]:
    """Each table's evident id column. Tables that cannot be joined are each judged alone."""
    with noting(problems):
        joined = join(sorted(tables, key=lambda table: -len(table.rows)), None, ())
        return {table.name: joined.id_columns.get(table.name) for table in tables}
    return {table.name: leading_id_column([table], None, ()) for table in tables}


def inspect_column(
    table: Table, header: str, choices: Choices | None = None, *, role: Role | None = None
) -> ColumnInventory:
    """One column in all of the table's rows, typed as its `role` and the `choices` have it."""
    cells, n_rows = table.cells(header), len(table.rows)
    problems: list[Message] = []
    typed: Typed | str | None = None
    with noting(problems):
        if role:
            typed = _typed_for(
                role, cells, choices.missing((table.name, header)) if choices else ()
            )
        elif choices:
            typed = choices.typed(cells, n_rows, (table.name, header))
        else:
            typed = type_column(cells, n_rows)
    spread = of_values(typed) if isinstance(typed, Typed) else of_texts(cells)
    return _inventory(header, typed, spread, n_rows, role, problems)


def _inspect_measurements(table: Table) -> dict[str, ColumnInventory]:
    """`inspect_column`, all at once, for the columns of plain numbers."""
    typed = type_measurements(Placement(table, np.arange(n_rows := len(table.rows))), table.columns)
    X = np.array([each.values for each in typed.values()]).reshape(-1, n_rows).T
    return {
        header: _inventory(header, own, spread, n_rows, None, [])
        for (header, own), spread in zip(typed.items(), of_numbers(X), strict=True)
    }


def _inventory(
    header: str,
    typed: Typed | str | None,
    spread: Spread,
    n_rows: int,
    role: Role | None,
    problems: list[Message],
) -> ColumnInventory:
    n_missing, n_distinct, distribution = spread
    kind, left_out, unit = None, None, ""
    if isinstance(typed, Typed):
        kind, unit = typed.rule.kind, typed.rule.unit
    else:
        left_out = typed
    if role is None and left_out == "date":
        role = _likely_date_role(header)
    elif role is None:
        role = _likely_role(header, kind, n_distinct, distribution.levels)
    repeats = FEW_VALUES < n_distinct < n_rows - n_missing
    if role is None and repeats and (names_patient(header) or _GROUP.search(words(header))):
        role = "group"
    return ColumnInventory(
        header, kind, n_missing, n_distinct, role, left_out, distribution, unit, problems
    )


def _typed_for(role: Role, cells: Cells, missing: tuple[str, ...]) -> Typed | str:
    """Outcomes, sites and cohorts are categories, even where they are written as numbers."""
    if role in ("id", "group"):
        return "record_number"
    typed = type_column(cells, len(cells.array), missing=missing, kept=role == "time")
    if role in ("outcome", "site", "split") and typed != "date":
        return type_column(
            cells, len(cells.array), "category", missing if role == "outcome" else ()
        )
    return typed


def _likely_date_role(header: str) -> Role | None:
    name = words(header)
    if names_last_contact(header):
        return "time"
    if suspicion(header) == "plain" or names_endpoint(header) or _EVENT.search(name):
        return "event_date"
    return "start" if _START.search(name) else None


def _likely_role(
    header: str, kind: Kind | None, n_distinct: int, levels: Sequence[str]
) -> Role | None:
    name, few = words(header), 2 <= n_distinct <= _MOST_CLASSES
    if kind == "category" and few and evident_training(levels).any():
        return "split"
    in_the_body = name == "site" and any(_ANATOMY.search(words(level)) for level in levels)
    if n_distinct > 1 and _SITE.search(name) and not in_the_body:
        return "site"
    if few and (suspicion(header) or _OUTCOME.search(name)):
        return "outcome"
    return "time" if kind == "number" and not few and suspicion(header) == "plain" else None
