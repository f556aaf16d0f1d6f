"""Excel and OpenDocument workbooks."""

import struct
import zipfile
import zlib
from dataclasses import replace
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from prognofuse.errors import InputError
from prognofuse.files import MAX_BYTES
from prognofuse.tables.formats.grid import Grid, stack_rows
from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.sheets import ods, xls, xlsx
from prognofuse.tables.formats.sheets.markup import Markup
from prognofuse.tables.formats.upload import File, file_size
from prognofuse.tables.values.cells import Origin
from prognofuse.tables.values.numeric.numbers import first_texts, with_evident_mark
from prognofuse.tables.values.text import cell_text, clean, excerpt

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ALWAYS_UNPACKED = 50_000_000  # Above this size, packing tighter than real sheets do is refused.
_MAX_PACKING = 200
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, ParseError, EOFError, OSError)


def read_workbook(path: File) -> dict[str, Grid]:
    """The visible sheets that hold anything, by name."""
    try:
        # The format is told by content, here and in the library: exports often have a wrong suffix.
        with path.open("rb") as file:
            markup, is_ods = _read_markup(path, file)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            ]
            grids = {}
            for name in names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
                own = markup.get(name, Markup())
                if not is_ods:
                    own.merged += sheet.merged_cell_ranges or ()
                if sheet.start is not None or own.uncalculated:
                    grids[name] = _grid(sheet, own, f"{path.name} [{clean(name)}]")
            return grids
    except (CalamineError, *_DAMAGE) as error:
        raise _damaged(path, error) from None


def _damaged(path: File, error: Exception) -> InputError:
    return InputError("tables.bad_workbook", source=path.name, detail=excerpt(str(error), 120))


def _read_markup(path: File, file: IO[bytes]) -> tuple[dict[str, Markup], bool]:
    """Each sheet's markup, and whether the file is an OpenDocument."""
    try:
        if file.read(len(xls.SIGNATURE)) == xls.SIGNATURE:
            return xls.read_markup(path.read_bytes()), False
        if not zipfile.is_zipfile(file):
            return {}, False
        with zipfile.ZipFile(file) as archive:
            _refuse_zip_bomb(path, archive)
            if ods.CONTENT in archive.namelist():
                return ods.read_markup(archive), True
            return xlsx.read_markup(archive) if xlsx.BOOK in archive.namelist() else {}, False
    except InputError:
        raise
    except (LookupError, ValueError) as error:  # A part is absent, or is not what it should be.
        raise _damaged(path, error) from None


def _refuse_zip_bomb(path: File, archive: zipfile.ZipFile) -> None:
    """Refuse, before any memory is spent, a small file that unpacks to something huge."""
    size = sum(member.file_size for member in archive.infolist())
    limit = min(MAX_BYTES, max(_ALWAYS_UNPACKED, _MAX_PACKING * file_size(path)))
    if size > limit:
        raise InputError("tables.unpacks", source=path.name, mb=size / 1e6, limit=limit / 1e6)
    xlsx.require_extents(path.name, archive)


def _grid(sheet: CalamineSheet, markup: Markup, source: str) -> Grid:
    require_size(source, sheet.height, sheet.width)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    typed = frozenset(cell for row in rows for cell in row if type(cell) is str and "." in cell)
    _show(rows, markup)
    columns, widths = stack_rows(source, ([cell_text(cell) for cell in row] for row in rows))
    origin = Origin(source, np.arange(1, len(widths) + 1), is_sheet=True).using(".")
    origin = replace(with_evident_mark(origin, first_texts(columns)), typed_with_point=typed)
    return Grid(origin, columns, markup=markup)


def _show(rows: list[list[Any]], markup: Markup) -> None:
    """Make the cells what the sheet shows: 0.2 may be 20%, and a merged cell fills its rows."""
    for i, j in markup.percentages:
        if i < len(rows) and j < len(rows[i]) and type(rows[i][j]) in (int, float):
            rows[i][j] = f"{100 * rows[i][j]:.15g}%"
    for (top, left), (bottom, _) in markup.merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
