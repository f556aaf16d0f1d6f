"""Reading any supported file into tables."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from prognofuse.errors import InputError, system_reason
from prognofuse.files import MAX_BYTES
from prognofuse.tables.formats import statistics, stored
from prognofuse.tables.formats.grid import Grid
from prognofuse.tables.formats.sheets import workbook
from prognofuse.tables.formats.sheets.markup import Cell, cell_name
from prognofuse.tables.formats.upload import File, Upload, file_size
from prognofuse.tables.layout.header import find_table
from prognofuse.tables.streaming.survey import read_delimited
from prognofuse.tables.table import Table
from prognofuse.tables.values.text import clean

_DEFAULT_SHEET = re.compile(r"(?:Sheet|工作表|Tabelle|Feuil|Hoja) ?\d")
_NO_TABLES = {".doc", ".docx", ".pdf", ".zip", ".gz", ".rar", ".7z", ".json", ".xml", ".html"}
_NO_TABLES |= {".rds", ".rdata", ".mat", ".numbers", ".et", ".xlsb", ".toml", ".prognofuse"}


class Reader(Protocol):
    """`read_tables`, or what stands in for it."""

    def __call__(self, path: File, /, *, encoding: str | None = None) -> list[Table]: ...


def read_tables(path: str | File, *, encoding: str | None = None) -> list[Table]:
    """Read a file: one table, or one for each sheet of a workbook that holds a table."""
    path = path if isinstance(path, Upload) else Path(path)
    suffix = path.suffix.lower()
    with refusing_unreadable(path):
        _require_size(path)
        if suffix in workbook.SUFFIXES:
            tables = _read_sheets(path)
        elif suffix in statistics.SUFFIXES:
            tables = [statistics.read_statistics_file(path, encoding)]
        elif suffix in stored.PARQUET_SUFFIXES:
            tables = [stored.read_parquet(path)]
        else:
            tables = [find_table(path.stem, read_delimited(path, encoding))]
    return [replace(table, name=clean(table.name)) for table in tables]


def read_grids(path: Path, *, encoding: str | None = None) -> list[Grid]:
    """The cells of each sheet, or of a text file, for a table that is not of patients."""
    with refusing_unreadable(path):
        _require_size(path)
        if path.suffix.lower() not in workbook.SUFFIXES:
            return [read_delimited(path, encoding)]
        grids = list(workbook.read_workbook(path).values())
    for grid in grids:
        _refuse_uncalculated(grid, list(grid.markup.uncalculated))
    return grids


def is_text_file(path: File) -> bool:
    others = (*workbook.SUFFIXES, *statistics.SUFFIXES, *stored.PARQUET_SUFFIXES)
    return path.suffix.lower() not in others


@contextmanager
def refusing_unreadable(path: File) -> Iterator[None]:
    """Refuse what is no table, and a file that the system fails to read within this block."""
    try:
        if isinstance(path, Path) and path.is_dir():
            raise InputError("tables.folder", source=path, example=path / "*.csv")
        path.open("rb").close()  # A format's reader would take a locked file for a damaged one.
        if path.suffix.lower() in _NO_TABLES:
            raise InputError("tables.other_format", source=path.name)
        yield
    except OSError as error:
        raise InputError("tables.unreadable", source=path, reason=system_reason(error)) from None


def _require_size(path: File) -> None:
    if (size := file_size(path)) > MAX_BYTES:
        raise InputError("tables.too_big", source=path.name, gb=size / 1e9, limit=MAX_BYTES / 1e9)


def _read_sheets(path: File) -> list[Table]:
    grids = workbook.read_workbook(path)
    if not grids:
        raise InputError("tables.no_sheets", source=path.name)
    for grid in grids.values():
        # A column of formulas is refused at once: without them, the table may not even be found.
        counts = Counter(column for _, column in grid.markup.uncalculated)
        _refuse_uncalculated(
            grid, [cell for cell in grid.markup.uncalculated if counts[cell[1]] > 4]
        )
    # A cover sheet has a line or a column of text. Anything more must be a sound table.
    tables = {
        name: grid
        for name, grid in grids.items()
        if len(grid.filled_rows()) > 1 and sum(c.null_count < len(c) for c in grid.columns) > 1
    }
    tables = tables or grids
    unnamed = [name for name in tables if len(tables) == 1 or _DEFAULT_SHEET.fullmatch(name)]
    names = {unnamed[0]: path.stem} if len(unnamed) == 1 else {}
    found = []
    for name, grid in tables.items():
        found.append(table := find_table(names.get(name, name), grid))
        formulas = grid.markup.uncalculated  # Those of a row of totals do no harm.
        _refuse_uncalculated(grid, [cell for cell in formulas if cell[0] + 1 in table.rows])
    return found


def _refuse_uncalculated(grid: Grid, cells: list[Cell]) -> None:
    if cells:
        about = {"source": grid.origin.source, "cell": cell_name(min(cells)), "n": len(cells)}
        raise InputError("tables.uncalculated", **about)
