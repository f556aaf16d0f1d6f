"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from prognofuse.errors import InputError
from prognofuse.tables.formats.grid import Grid, stack_rows
from prognofuse.tables.formats.limits import MAX_BYTES, require_size
from prognofuse.tables.formats.upload import File, file_size
from prognofuse.tables.values.cells import Origin
from prognofuse.tables.values.numbers import with_evident_mark
from prognofuse.tables.values.text import cell_text, clean, excerpt

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ALWAYS_UNPACKED = 50_000_000  # Above this size, packing tighter than real sheets do is refused.
_MAX_PACKING = 200
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^>]*\s)?r=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")


def read_workbook(path: File) -> dict[str, Grid]:
    """The visible sheets that hold anything, by name."""
    try:
        with path.open("rb") as file:
            if zipfile.is_zipfile(file):
                _refuse_zip_bomb(path, file)
        # From an open file, the library goes by content: exports often have the wrong suffix.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            ]
            grids = {}
            merges = path.suffix.lower() != ".ods"  # The library cannot list those of an .ods file.
            for name in names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
                if sheet.start is not None:
                    grids[name] = _grid(sheet, merges, f"{path.name} [{clean(name)}]")
            return grids
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        detail = excerpt(str(error), 120)
        raise InputError("tables.bad_workbook", source=path.name, detail=detail) from None


def _refuse_zip_bomb(path: File, file: IO[bytes]) -> None:
    """Refuse, before any memory is spent, a small file that unpacks to something huge."""
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limit = min(MAX_BYTES, max(_ALWAYS_UNPACKED, _MAX_PACKING * file_size(path)))
        if size > limit:
            raise InputError("tables.unpacks", source=path.name, mb=size / 1e6, limit=limit / 1e6)
        for member in archive.infolist():
            if "worksheets/" in member.filename and member.filename.endswith(".xml"):
                with archive.open(member) as xml:
                    _require_extent(path.name, xml)


def _require_extent(source: str, xml: IO[bytes]) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could fill the memory."""
    n_rows = n_columns = 0
    tail = b""
    while chunk := xml.read(1 << 22):
        if found := _FILLED_CELL.findall(tail + chunk):
            letters, numbers = map(set, zip(*found, strict=True))
            last = max(letters, key=lambda name: (len(name), name))[:9]
            digits = [letter - ord("A") + 1 for letter in reversed(last)]  # A is 1, and AA 27.
            n_columns = max(n_columns, sum(digit * 26**i for i, digit in enumerate(digits)))
            n_rows = max(n_rows, *(int(number[:12]) for number in numbers))
            require_size(source, n_rows, n_columns)
        tail = chunk[-200:]


def _grid(sheet: CalamineSheet, merges: bool, source: str) -> Grid:
    require_size(source, sheet.height, sheet.width)
    columns, widths = stack_rows(source, _rows(sheet, merges))
    origin = Origin(source, np.arange(1, len(widths) + 1), is_sheet=True).using(".")
    return Grid(with_evident_mark(origin, columns), columns)


def _rows(sheet: CalamineSheet, merges: bool) -> Iterator[list[str]]:
    """Rows as text. A cell that is merged downwards holds for every row that it spans."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    merged = sheet.merged_cell_ranges if merges else None
    for (top, left), (bottom, _) in merged or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return ([cell_text(cell) for cell in row] for row in rows)
