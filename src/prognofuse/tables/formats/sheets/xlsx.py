"""The markup of an .xlsx workbook (ECMA-376, part 1, section 18)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from prognofuse.tables.formats.limits import require_size
from prognofuse.tables.formats.sheets.markup import (
    BUILT_IN_PERCENT_FORMATS,
    Cell,
    Markup,
    column_index,
    shows_percent,
)

BOOK = "xl/workbook.xml"
_TRUE = ("1", "true")
# Sheets are searched as bytes, since parsing them again would take longer than reading them did.
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^>]*\s)?r=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_HIDDEN = re.compile(rb"""[<:](row|col)(\s(?:[^>]*\s)?hidden=["'](?:1|true)["'][^>]*)>""")
_FORMULA = re.compile(
    rb"[<:]c(\s[^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(<(?:\w+:)?(?:v|is)\b[^>]*>)?"
    rb"([^<]*)"
)
_ANY_FORMULA = re.compile(rb"f(?<=[<:]f)[\s>/]")  # A first letter is the quickest to find.
_ATTRIBUTE = re.compile(r"""(\w+)=["']([^"']*)""")
_REFERENCE = re.compile(r"([A-Z]{1,3})(\d{1,9})")


def require_extents(source: str, archive: ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could fill the memory."""
    for name in archive.namelist():
        if "worksheets/" in name and name.endswith(".xml"):
            n_rows = n_columns = 0
            with archive.open(name) as xml:
                for found in filter(None, map(_FILLED_CELL.findall, _pieces(xml))):
                    letters, numbers = map(set, zip(*found, strict=True))
                    last = max(letters, key=lambda column: (len(column), column))[:9]
                    n_columns = max(n_columns, column_index(last.decode()) + 1)
                    n_rows = max(n_rows, *(int(number[:12]) for number in numbers))
                    require_size(source, n_rows, n_columns)


def read_markup(archive: ZipFile) -> dict[str, Markup]:
    """By the sheet's name."""
    book = ElementTree.fromstring(archive.read(BOOK))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    # Programs that only write formulas ask Excel to calculate them when it opens the file.
    calculation = book.find("{*}calcPr")
    calculated = calculation is not None and calculation.get("fullCalcOnLoad") not in _TRUE
    styles = _percent_styles(archive)
    markup = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        member = "xl/" + targets.get(link, "").lstrip("/").removeprefix("xl/")
        if member in archive.namelist():
            with archive.open(member) as xml:
                markup[sheet.get("name", "")] = _sheet_markup(xml, styles, calculated=calculated)
    return markup


def _percent_styles(archive: ZipFile) -> list[int]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    percent = {str(number): True for number in BUILT_IN_PERCENT_FORMATS}
    for own in styles.iterfind("{*}numFmts/{*}numFmt"):
        percent[own.get("numFmtId", "")] = shows_percent(own.get("formatCode", ""))
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [i for i, style in enumerate(used) if percent.get(style.get("numFmtId", ""))]


def _sheet_markup(xml: IO[bytes], percent_styles: list[int], *, calculated: bool) -> Markup:
    markup = Markup()
    styles = "|".join(map(str, percent_styles))
    percent_cell = re.compile(
        rf"""[<:]c(\s(?:[^>]*\s)?s=["'](?:{styles})["'][^>]*)(?<!/)>""".encode()
    )
    zeros: defaultdict[int, list[Cell]] = defaultdict(list)
    columns_with_results = set()
    for piece in _pieces(xml):
        if percent_styles:
            markup.percentages += filter(None, map(_position, percent_cell.findall(piece)))
        for tag, text in _HIDDEN.findall(piece) if b"hidden" in piece else ():
            own = _attributes(text)
            first, last = (int(own.get(key, own.get("r", "0"))) for key in ("min", "max"))
            hidden = markup.hidden_rows if tag == b"row" else markup.hidden_columns
            hidden.append(range(first - 1, last))
        for text, has_result, result in (
            _FORMULA.findall(piece) if _ANY_FORMULA.search(piece) else ()
        ):
            if not (cell := _position(text)):
                continue
            is_text = has_result and _attributes(text).get("t") in ("str", "inlineStr")
            if not (result.strip() or is_text):  # A formula may well result in "".
                markup.uncalculated.append(cell)
            elif result in (b"0", b"0.0"):
                zeros[cell[1]].append(cell)
            else:
                columns_with_results.add(cell[1])
    for column in () if calculated else zeros.keys() - columns_with_results:
        markup.uncalculated += zeros[column]
    return markup


def _pieces(xml: IO[bytes]) -> Iterator[bytes]:
    """The sheet, cut between rows."""
    rest = b""
    while chunk := xml.read(1 << 22):
        end = chunk.rfind(b"row>") + len(b"row>") if b"row>" in chunk else len(chunk)
        yield rest + chunk[:end]
        rest = chunk[end:]
    yield rest


def _attributes(text: bytes) -> dict[str, str]:
    return dict(_ATTRIBUTE.findall(text.decode(errors="replace")))


def _position(text: bytes) -> Cell | None:
    found = _REFERENCE.fullmatch(_attributes(text).get("r", ""))
    return (int(found[2]) - 1, column_index(found[1])) if found else None
