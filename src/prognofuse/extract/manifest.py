"""The manifest: a table that lists each patient's files."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from prognofuse.errors import InputError
from prognofuse.tables import read_tables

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
    frame = _sheet(path, [ID, *files], encoding)
    folder = path.absolute().parent
    rows: dict[str, list[Entry]] = {}
    for number, row in enumerate(frame.to_dict("records"), start=1):
        cells = {name: text for name, cell in row.items() if (text := _text(cell))}
        paths = {name: _path(folder, cells[name]) for name in files if name in cells}
        if ID not in cells:
            if not paths:
                continue
            raise InputError(
                f'Row {number} below the header of "{path.name}" has no {ID}.\n'
                "Give every row its patient's id, also where it repeats the row above."
            )
        if cells[ID] in rows and not repeats:
            raise InputError(
                f'Patient "{cells[ID]}" has more than one row in "{path.name}".\n'
                "Keep one row each. For a second scan or region, make a second manifest."
            )
        values = {name: cells[name] for name in optional if name in cells}
        rows.setdefault(cells[ID], []).append(Entry(paths, values))
    if not rows:
        raise InputError(f'"{path.name}" lists no patients.\nAdd one row for each patient.')
    patients = tuple(Patient(name, tuple(entries)) for name, entries in rows.items())
    return Manifest(path, tuple(files), patients)


def _sheet(path: Path, required: list[str], encoding: str | None) -> pd.DataFrame:
    tables = read_tables(path, encoding=encoding)
    frames = [table.frame.rename(columns=_header) for table in tables]
    fitting = [frame for frame in frames if set(required) <= set(frame.columns)]
    if len(fitting) > 1:
        raise InputError(
            f'{len(fitting)} sheets of "{path.name}" look like a manifest.\n'
            "Put all patients on one sheet."
        )
    if not fitting:
        absent = [name for name in required if name not in frames[0].columns]
        raise InputError(
            f'"{path.name}" has no column {", ".join(absent)}. '
            f"Its columns are: {', '.join(map(str, tables[0].frame.columns))}.\n"
            f"The first row of a manifest must name {', '.join(required)}."
        )
    if fitting[0].columns.has_duplicates:
        twice = fitting[0].columns[fitting[0].columns.duplicated()][0]
        raise InputError(f'"{path.name}" has two columns named {twice}.\nKeep one.')
    return fitting[0]


def _header(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", str(name)).strip().lower())


def _text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    whole = isinstance(cell, float) and cell.is_integer()
    return (f"{cell:.0f}" if whole else str(cell)).strip()


def _path(folder: Path, text: str) -> Path:
    # Windows's "Copy as path" adds quotes, and every system accepts forward slashes.
    return folder / Path(text.strip('"').replace("\\", "/")).expanduser()
