"""The manifest: a table that lists each patient's files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from prognofuse.errors import InputError
from prognofuse.tables import Table, read_ids, read_tables
from prognofuse.tables.values.text import MISSING_MARKS, normalise

ID = "patient_id"


@dataclass(frozen=True)
class Entry:
    """One row: the paths that it names, and its optional cells. Empty cells are absent."""

    paths: dict[str, Path]
    values: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Patient:
    """A patient's rows of the manifest."""

    id: str
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class Manifest:
    """The patients in order of first appearance, and the columns that name their files."""

    path: Path
    files: tuple[str, ...]
    patients: tuple[Patient, ...]


def read_manifest(
    path: Path,
    files: Sequence[str],
    *,
    optional: Sequence[str] = (),
    repeats: bool = False,
    encoding: str | None = None,
) -> Manifest:
    """Read `patient_id`, the path columns `files` and any `optional` columns; ignore the rest.

    Paths are relative to the manifest. With `repeats`, a patient may have several rows.
    """
    table = _manifest_sheet(path, [ID, *files], encoding)
    headers = {name: header for name in (ID, *files, *optional) if (header := table.find(name))}
    if twice := [header for header in headers.values() if header in table.repeated]:
        raise InputError("extract.column_twice", source=table.source, column=twice[0])
    ids = read_ids(table.cells(headers.pop(ID)))
    columns = {name: table.text(header) for name, header in headers.items()}
    folder = path.absolute().parent
    rows: dict[str, list[Entry]] = {}
    for index, (patient, row) in enumerate(zip(ids, table.rows, strict=True)):
        cells = {name: texts[index] for name, texts in columns.items()}
        cells = {name: text for name, text in cells.items() if _filled(text)}
        paths = {name: _path(folder, cells.pop(name)) for name in files if name in cells}
        if not patient and paths:
            raise InputError("extract.no_id", source=table.source, rows=[row])
        if patient in rows and not repeats:
            raise InputError("extract.id_twice", source=table.source, rows=[row], id=patient)
        if patient:
            rows.setdefault(patient, []).append(Entry(paths, cells))
    if not rows:
        raise InputError("extract.no_patients", source=table.source)
    _require_one_spelling(list(rows), table)
    patients = tuple(Patient(name, tuple(entries)) for name, entries in rows.items())
    return Manifest(path, tuple(files), patients)


def _manifest_sheet(path: Path, required: list[str], encoding: str | None) -> Table:
    tables = read_tables(path, encoding=encoding)
    manifests = [table for table in tables if all(map(table.find, required))]
    if len(manifests) > 1:
        raise InputError("extract.several_sheets", source=path.name, n=len(manifests))
    if not manifests:
        absent = [name for name in required if not tables[0].find(name)]
        raise InputError(
            "extract.no_column", source=tables[0].source, columns=absent, required=required
        )
    return manifests[0]


def _require_one_spelling(ids: list[str], table: Table) -> None:
    # "p1" on a boost's row would otherwise leave "P1" with part of the dose.
    first: dict[str, str] = {}
    for patient in ids:
        if (other := first.setdefault(normalise(patient), patient)) != patient:
            raise InputError(
                "extract.id_spellings", source=table.source, first=other, second=patient
            )


def _filled(text: str) -> bool:
    return text in (".", "..") or normalise(text) not in MISSING_MARKS  # Those two are folders.


def _path(folder: Path, text: str) -> Path:
    # Windows's "Copy as path" adds quotes, and every system accepts forward slashes.
    return folder / os.path.expanduser(text.strip('"').replace("\\", "/"))
