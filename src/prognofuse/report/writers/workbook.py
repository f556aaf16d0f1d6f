"""The document's tables, whole, as one workbook with a sheet of contents."""

from functools import cache
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from prognofuse.drawing.text import text_width
from prognofuse.messages import printable
from prognofuse.report.document import Document, Row, Table
from prognofuse.report.numbers import Number

HEADER_ROW = 2


class _Book:
    """A workbook that makes each format once."""

    def __init__(self, content: BytesIO) -> None:
        self.file = Workbook(content, {"in_memory": True})
        self.look = cache(self._look)
        self.cell_look = cache(self._cell_look)

    def _look(self, **properties: Any) -> Any:
        return self.file.add_format({"valign": "top", **properties})

    def _cell_look(
        self, kind: str, align: str, indent: bool, rules: tuple[int, int], number_format: str
    ) -> Any:
        """`rules` are the weights of the lines above and below."""
        return self.look(
            bold=kind in ("strong", "band"),
            align=align,
            indent=int(indent),
            text_wrap=kind != "band",
            top=rules[0],
            bottom=rules[1],
            num_format=number_format,
        )


def _write_rows(book: _Book, sheet: Worksheet, table: Table) -> None:
    """Text is always written as text, so a column called "=A1" never becomes a formula."""
    rows, n_columns = [Row(table.header, "strong"), *table.rows], len(table.header)
    grid = [[*row.cells, *[""] * n_columns][:n_columns] for row in rows]
    for index, (row, cells) in enumerate(zip(rows, grid, strict=True)):
        rules = 2 if index == 0 else 0, 2 if index == len(rows) - 1 else 1 if index == 0 else 0
        for column, cell in enumerate(cells):
            align = "left" if column < table.text_columns else "right"
            indent = row.kind == "indented" and column == 0
            number_format = cell.excel_format if isinstance(cell, Number) else "General"
            look = book.cell_look(row.kind, align, indent, rules, number_format)
            if isinstance(cell, Number):
                sheet.write_number(HEADER_ROW + index, column, cell.value, look)
            elif cell:
                sheet.write_string(HEADER_ROW + index, column, printable(cell), look)
            else:
                sheet.write_blank(HEADER_ROW + index, column, None, look)
    for column, texts in enumerate(zip(*grid, strict=True)):
        widest = max(8, text_width("\n".join(texts)))
        sheet.set_column(column, column, min(60, widest + 3))


def to_workbook(document: Document) -> bytes:
    content = BytesIO()
    book = _Book(content)
    contents = book.file.add_worksheet(document.language("layout.contents"))
    contents.write_string(0, 0, printable(document.title), book.look(bold=True, font_size=13))
    contents.set_column(0, 0, 12)
    for position, table in enumerate(document.in_order(document.tables)):
        label = document.label(table)
        contents.write_url(HEADER_ROW + position, 0, f"internal:'{label}'!A1", string=label)
        contents.write_string(HEADER_ROW + position, 1, printable(table.title))

        sheet = book.file.add_worksheet(label)
        sheet.hide_gridlines(2)
        sheet.freeze_panes(HEADER_ROW + 1, 0)
        sheet.write_string(0, 0, printable(f"{label}  {table.title}"), book.look(bold=True))
        _write_rows(book, sheet, table)
        note = printable(document.numbered(table.note))
        sheet.write_string(HEADER_ROW + len(table.rows) + 2, 0, note, book.look(italic=True))
    book.file.close()
    return content.getvalue()
