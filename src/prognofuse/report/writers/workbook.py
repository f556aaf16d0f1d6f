"""The document's tables, whole, as one workbook with a sheet of contents."""

from functools import cache
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from prognofuse.drawing.text import text_width
from prognofuse.messages import printable
from prognofuse.report.document import Document, Row
from prognofuse.report.numbers import Number

HEADER_ROW = 2


def to_workbook(document: Document) -> bytes:
    """Text is always written as text, so a column called "=A1" never becomes a formula."""
    content = BytesIO()
    book = Workbook(content, {"in_memory": True})

    @cache
    def look(**properties: Any) -> Any:
        return book.add_format({"valign": "top", **properties})

    contents = book.add_worksheet(document.language("layout.contents"))
    contents.write_string(0, 0, printable(document.title), look(bold=True, font_size=13))
    contents.set_column(0, 0, 12)
    for position, table in enumerate(document.in_order(document.tables)):
        label = document.label(table)
        contents.write_url(HEADER_ROW + position, 0, f"internal:'{label}'!A1", string=label)
        contents.write_string(HEADER_ROW + position, 1, printable(table.title))

        sheet = book.add_worksheet(label)
        sheet.hide_gridlines(2)
        sheet.freeze_panes(HEADER_ROW + 1, 0)
        sheet.write_string(0, 0, printable(f"{label}  {table.title}"), look(bold=True))
        rows = [Row(table.header, "strong"), *table.rows]
        widths = [8] * len(table.header)
        for index, row in enumerate(rows):
            for column in range(len(table.header)):
                cell = row.cells[column] if column < len(row.cells) else ""
                style = {
                    "bold": row.kind in ("strong", "band"),
                    "align": "left" if column < table.text_columns else "right",
                    "indent": 1 if row.kind == "indented" and column == 0 else 0,
                    "text_wrap": row.kind != "band",
                    "top": 2 if index == 0 else 0,
                    "bottom": 2 if index == len(rows) - 1 else 1 if index == 0 else 0,
                }
                place = HEADER_ROW + index, column
                if isinstance(cell, Number):
                    shown = look(num_format=cell.excel_format, **style)
                    sheet.write_number(*place, cell.value, shown)
                elif cell:
                    sheet.write_string(*place, printable(cell), look(**style))
                else:
                    sheet.write_blank(*place, None, look(**style))
                widths[column] = max(widths[column], text_width(cell))
        for column, width in enumerate(widths):
            sheet.set_column(column, column, min(60, width + 3))
        note = printable(document.numbered(table.note))
        sheet.write_string(HEADER_ROW + len(rows) + 1, 0, note, look(italic=True))
    book.close()
    return content.getvalue()
