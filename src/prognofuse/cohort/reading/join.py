"""Matching the rows of several tables by patient id."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.reading.id_columns import find_id_columns
from prognofuse.cohort.reading.sources import Place, label
from prognofuse.errors import InputError
from prognofuse.tables import Table, read_ids
from prognofuse.tables.values.names import names_record
from prognofuse.tables.values.text import argument, normalise, quoted

Ids = NDArray[np.object_]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Joined:
    """Every patient of any table: first the leading table's rows, then the others.

    `rows[name]` gives each patient's position in that table, or -1. `n_without_id` counts rows
    that could not be placed.
    """

    tables: dict[str, Table]
    id_columns: dict[str, str | None]
    ids: Ids
    rows: dict[str, Rows]
    n_without_id: int
    findings: list[Finding]

    def spread(self, name: str, values: NDArray, empty: object) -> NDArray:
        """One value for each row of a table, rearranged to one for each patient."""
        return np.append(values, np.array([empty], dtype=values.dtype))[self.rows[name]]


def join(tables: Sequence[Table], named_id: str | None, reserved: Collection[Place]) -> Joined:
    """Join on the id. It may repeat in the first table only, as for a person's two eyes."""
    columns = find_id_columns(tables, named_id, reserved)
    findings = [finding("sheet_skipped", source=label(t)) for t in tables if t.name not in columns]
    used = {table.name: table for table in tables if table.name in columns}
    lead = tables[0]
    if columns[lead.name] is None:
        positions = np.arange(len(lead.rows))
        numbers = (positions + 1).astype(str).astype(object)
        findings.append(finding("no_id_column"))
        return Joined(used, columns, numbers, {lead.name: positions}, 0, findings)

    for name, header in columns.items():
        if header in used[name].repeated:
            raise InputError(
                f'{used[name].source} has several columns "{header}" that differ, so its rows may '
                "mix different patients.\nPut each block of columns on a sheet of its own."
            )
    written = {name: read_ids(used[name].cells(str(header))) for name, header in columns.items()}
    for name, each in written.items():
        if (each == "").all():
            raise InputError(
                f'The id column "{columns[name]}" of {used[name].source} is empty.\n'
                "Fill it in, or name another with --id."
            )
    keys = _comparable(written) if len(written) > 1 else written
    if keys is not written:
        findings.append(finding("ids_respelt"))

    own = keys[lead.name]
    everyone = own[own != ""]
    for name in list(used)[1:]:
        _require_unique(used[name], str(columns[name]), keys[name], written[name])
        extra = ~_isin(keys[name], everyone) & (keys[name] != "")
        everyone = np.concatenate([everyone, keys[name][extra]])
    rows = {lead.name: np.full(len(everyone), -1)}
    rows[lead.name][: np.count_nonzero(own != "")] = np.flatnonzero(own != "")
    for name in list(used)[1:]:
        filled = np.flatnonzero(keys[name] != "")
        rows[name] = np.append(filled, -1)[_index(keys[name][filled]).get_indexer(_index(everyone))]

    ids = everyone if keys is written else _fullest_spelling(written, rows)
    n_without_id = sum(int(np.count_nonzero(each == "")) for each in keys.values())
    joined = Joined(used, columns, ids, rows, n_without_id, findings)
    for table in list(used.values())[1:]:
        _require_overlap(joined, lead, table)
        _require_agreement(joined, lead, table)
    return joined


def _index(ids: Ids) -> pd.Index:
    return pd.Index(ids, dtype=object)


def _isin(ids: Ids, others: Ids) -> NDArray[np.bool_]:
    return _index(ids).isin(others)


def _without_zeros(text: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", text)


def _comparable(ids: dict[str, Ids]) -> dict[str, Ids]:
    """Let `007` meet `7`, and `p1` meet `P1`, unless any table holds both spellings."""
    respellings: tuple[Callable[[str], str], ...] = (_without_zeros, normalise)
    for respell in respellings:
        sets = [set(each) for each in ids.values()]
        everyone = set.union(*sets)
        if len(everyone) == max(map(len, sets)):
            break
        new = {text: respell(text) for text in everyone}
        distinct = all(len({new[text] for text in each}) == len(each) for each in sets)
        if distinct and len(set(new.values())) < len(everyone):
            ids = {name: np.array([new[t] for t in each], object) for name, each in ids.items()}
    return ids


def _fullest_spelling(written: dict[str, Ids], rows: dict[str, Rows]) -> Ids:
    spellings = [np.append(written[name], "")[rows[name]] for name in rows]
    return np.array([max(each, key=len) for each in zip(*spellings, strict=True)], dtype=object)


def _require_unique(table: Table, header: str, keys: Ids, written: Ids) -> None:
    repeated = _index(keys).duplicated(keep=False) & (keys != "")
    if repeated.any():
        first = int(np.argmax(repeated))
        rows = ", ".join(map(str, table.rows[keys == keys[first]][:5]))
        raise InputError(
            f'Cannot join {table.source}: ids in its column "{header}" repeat '
            f"({len(set(keys[repeated])):,} of them), such as {quoted([written[first]])} in rows "
            f"{rows}.\nRemove the extra rows. If a patient rightly has several, give each row an "
            "id of its own in every table (--id), and name the patient's column with --group."
        )


def _require_overlap(joined: Joined, lead: Table, table: Table) -> None:
    in_lead, in_table = joined.rows[lead.name] >= 0, joined.rows[table.name] >= 0
    n_lead, n_table = (len(set(joined.ids[present])) for present in (in_lead, in_table))
    n_both = len(set(joined.ids[in_lead & in_table]))
    if n_both and 2 * n_both >= min(n_lead, n_table):
        return
    cure = "Write the ids alike in all tables, or name another id column with --id."
    if set(lead.columns) == set(table.columns):
        cure = "These tables have the same columns. Put their patients one below the other in a "
        cure += "single table, with a column that tells them apart for --site or --split."
    raise InputError(
        f"The ids of {lead.source} and {table.source} do not match: only {n_both:,} are in both.\n"
        f'{lead.source}, column "{joined.id_columns[lead.name]}", has '
        f"{quoted(joined.ids[in_lead & ~in_table], 3) or 'no ids'}.\n"
        f'{table.source}, column "{joined.id_columns[table.name]}", has '
        f"{quoted(joined.ids[in_table & ~in_lead], 3) or 'no ids'}.\n{cure}"
    )


def _require_agreement(joined: Joined, lead: Table, table: Table) -> None:
    """A second id that both tables hold shows whether the first has paired the right rows."""
    for header in lead.columns[:30]:
        if header == joined.id_columns[lead.name] or not names_record(header):
            continue
        if not (other := table.find(header)):
            continue
        ours, theirs = (
            joined.spread(t.name, np.array([_without_zeros(x) for x in t.text(h)], object), "")
            for t, h in ((lead, header), (table, other))
        )
        both = (ours != "") & (theirs != "")
        same_ids = len(set(ours[both]) & set(theirs[both])) > max(both.sum() / 2, 3)
        if same_ids and np.mean(ours[both] != theirs[both]) > 0.2:
            raise InputError(
                f'Joined by "{joined.id_columns[lead.name]}", the rows of {lead.source} and '
                f'{table.source} disagree in "{header}", so they may be different patients.\n'
                f"Add --id {argument(header)} if that identifies the patient, and remove the other "
                "column from one table."
            )
