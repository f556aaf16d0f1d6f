"""The markup of an OpenDocument spreadsheet."""

from itertools import product
from xml.etree import ElementTree
from zipfile import ZipFile

from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.sheets.markup import Markup

CONTENT = "content.xml"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def read_markup(archive: ZipFile) -> dict[str, Markup]:
    """By the sheet's name."""
    sheets, markup = {}, Markup()
    row = column = 0
    with archive.open(CONTENT) as xml:
        for _, element in ElementTree.iterparse(xml):
            if element.tag == f"{_TABLE}table-column":
                columns = range(column, column := column + _count(element, "columns-repeated"))
                if _is_hidden(element):
                    markup.hidden_columns.append(columns)
            elif element.tag == f"{_TABLE}table-row":
                rows = range(row, row := row + _count(element, "rows-repeated"))
                if _is_hidden(element):
                    markup.hidden_rows.append(rows)
                _mark_cells(element, rows, markup)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")], markup = markup, Markup()
                row = column = 0
    return sheets


def _mark_cells(row: ElementTree.Element, rows: range, markup: Markup) -> None:
    column = 0
    for cell in row:
        columns = range(column, column := column + _count(cell, "columns-repeated"))
        if (height := _count(cell, "rows-spanned")) > 1:
            markup.merged.append(((rows[0], columns[0]), (rows[0] + height - 1, columns[0])))
        if cell.get(_VALUE_TYPE) == "percentage":
            require_size(CONTENT, rows.stop, columns.stop)
            markup.percentages += product(rows, columns)
        elif cell.get(f"{_TABLE}formula") and not (cell.get(_VALUE_TYPE) or len(cell)):
            markup.uncalculated.append((rows[0], columns[0]))


def _count(element: ElementTree.Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)


def _is_hidden(element: ElementTree.Element) -> bool:
    return element.get(f"{_TABLE}visibility") in ("collapse", "filter")
