"""Tables with a column for each patient, as gene expression is usually exported."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prognofuse.tables.formats.limits import MAX_COLUMNS, require_size
from prognofuse.tables.table import UNNAMED, Table
from prognofuse.tables.values.names import names_patient, names_record
from prognofuse.tables.values.text import normalise

_FEWEST_IDS = 3
_DEFAULT_ID = "patient_id"
_HAS_DIGIT = re.compile(r"\d")


def with_patients_in_rows(
    tables: Sequence[Table], wanted: Collection[str] = (), named_id: str | None = None
) -> list[Table]:
    """Turn the tables whose headers are another's ids, or whose rows are the `wanted` columns."""
    id_columns = [_possible_ids(table, named_id) if len(tables) > 1 else {} for table in tables]
    absent = [name for name in wanted if not any(table.find(name) for table in tables)]
    result = []
    for table, own in zip(tables, id_columns, strict=True):
        others = [item for ids in id_columns if ids is not own for item in ids.items()]
        turned = _turned_by_ids(table, own, others) or _turned_by_names(table, absent, named_id)
        result.append(turned or replace(table, grid=None))
    return result


def _possible_ids(table: Table, named_id: str | None) -> dict[str, pa.Array]:
    named = named_id and table.find(named_id)
    headers = [named] if named else []
    headers += [*filter(names_record, table.columns[:200]), table.columns[0]]
    return {h: table.arrays[h][:MAX_COLUMNS].cast(pa.string()) for h in headers[:4]}


def _keys(ids: pa.Array) -> pa.Array:
    """Equal for `TCGA-01` and `tcga.01`, or `007` and `X7`, since R rewrites headers so."""
    return pc.replace_substring_regex(pc.utf8_lower(ids), r"^\s*x?0*(\d+\s*$)|[-._\s]", r"\1")


def _turned_by_ids(
    table: Table, own: dict[str, pa.Array], others: list[tuple[str, pa.Array]]
) -> Table | None:
    if not others or len(table.arrays) <= _FEWEST_IDS:
        return None
    # A table that shares an id column with another lies the usual way, and that is quick to see.
    for header, ids in others:
        if header in own and pc.mean(pc.is_in(own[header][:100], ids)).as_py() > 0.5:
            return None
    headers = _header_cells(table)
    keys = _keys(pa.array(headers, pa.string()))
    for header, ids in others:
        ids = pc.unique(ids.drop_null())
        matched = ids.take(pc.index_in(keys, _keys(ids))).to_pylist()
        found = list(filter(None, matched))
        if len(found) < _FEWEST_IDS or 2 * len(found) <= min(len(headers) - 1, len(ids)):
            continue
        # Small numbers are also the headers of doses, weeks or questions.
        small = all(text.isdecimal() and len(text) < 4 for text in found)
        if small and any(name == header or names_patient(name) for name in own):
            continue
        if not any(_mostly_among(column, ids) for column in own.values()):
            coded = all(map(_HAS_DIGIT.search, found))
            patients = [
                known or (text if _HAS_DIGIT.search(text) or not coded else "")
                for known, text in zip(matched, headers, strict=True)
            ]
            return _turned(table, patients, _DEFAULT_ID if header.startswith(UNNAMED) else header)
    return None


def _mostly_among(column: pa.Array, ids: pa.Array) -> bool:
    return bool(pc.mean(pc.is_in(_keys(column), _keys(ids))).as_py() > 0.5)


def _turned_by_names(table: Table, absent: list[str], named_id: str | None) -> Table | None:
    """A code book lists the columns' names too, but under headers that are no ids."""
    if not absent or len(table.arrays) < 2:
        return None
    patients = [text if _HAS_DIGIT.search(text) else "" for text in _header_cells(table)]
    if np.mean([bool(text) for text in patients[1:]]) < 0.66:
        return None
    first = table.arrays[table.columns[0]][:MAX_COLUMNS].cast(pa.string()).drop_null()
    listed = set(map(normalise, first.to_pylist()))
    n_listed = sum(normalise(name) in listed for name in absent)
    if 2 * n_listed <= min(len(absent), len(listed)):
        return None
    return _turned(table, patients, named_id or _DEFAULT_ID)


def _header_cells(table: Table) -> list[str]:
    return table.columns if table.grid is None else list(table.header_cells)


def _turned(table: Table, patients: list[str], id_header: str) -> Table:
    """The first column names the measurements. `patients` is "" over any other annotation."""
    require_size(table.source, len(table.rows), len(table.arrays))
    if table.grid is None:
        names, *columns = (array.cast(pa.string()) for array in table.arrays.values())
    else:
        grid = replace(table.grid, columns=list(table.grid.columns))
        body = grid.filled_rows()[1:]
        names, *columns = (column.take(body) for column in grid.columns)
    used = [j for j, patient in enumerate(patients[1:]) if patient]
    require_size(table.source, len(used), len(names))
    cells = pa.concat_arrays([columns[j] for j in used])
    cells = cells.take(np.arange(len(cells)).reshape(len(used), len(names)).T.ravel())
    arrays = [cells.slice(i * len(used), len(used)) for i in range(len(names))]
    turned = Table.from_columns(
        table.name,
        replace(table.origin, rows=np.array(used) + 2),
        [id_header, *(name or "" for name in names.to_pylist())],
        [pa.array([patients[j + 1] for j in used], pa.string()), *arrays],
    )
    headers = _header_cells(table)
    hidden_patients = tuple(j + 2 for j in used if headers[j + 1] in table.hidden_columns)
    hidden_names = np.array(table.text(table.columns[0]))[np.isin(table.rows, table.hidden_rows)]
    return replace(
        turned,
        turned=True,
        hidden_rows=hidden_patients,
        hidden_columns=tuple(hidden_names.tolist()),
    )
