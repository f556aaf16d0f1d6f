"""A Word file: real headings, editable three-line tables, and figures."""

import re
from collections.abc import Mapping
from html import escape
from io import BytesIO
from typing import NamedTuple

import docx
from docx.document import Document as Docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from prognofuse.drawing.picture import Picture
from prognofuse.drawing.text import text_width
from prognofuse.messages import printable
from prognofuse.report.abbreviations import spelt_out
from prognofuse.report.document import (
    Block,
    Document,
    Exhibit,
    Figure,
    Notice,
    Paragraph,
    Row,
    Section,
    Table,
    Verdict,
    WordFile,
)
from prognofuse.report.references import split_at_citations
from prognofuse.tables.values.rules import POOLED

_W = nsdecls("w")
_TEXT_WIDTH, _TEXT_HEIGHT = Mm(170), Mm(215)  # A4, less margins and room for a caption.
_LETTERS_ACROSS, _ROOM_FOR_NAMES = _TEXT_WIDTH.pt / 4.3, 22  # At the cells' size.
_LEAST_SCALE = 0.8
_BEFORE_INTERVAL = re.compile(r"(?<=\d) (?=[(\[])|(?<=%) (?=\()")
_TWO_CHARACTERS = Pt(22)
_PARAGRAPH_STYLES = {
    "body": "Normal",
    "authors": "Normal",
    "heading": "Heading 2",
    "formula": "Small",
    "reference": "Reference",
}

# Name: points, bold, points before, points after.
_STYLES = {
    "Normal": (11, False, 0, 6),
    "Title": (18, True, 0, 6),
    "Heading 1": (14, True, 16, 6),
    "Heading 2": (11.5, True, 10, 4),
    "Caption": (10, True, 8, 4),
    "Small": (9, False, 3, 10),
    "Reference": (9.5, False, 0, 3),
    "Cell": (8.5, False, 1, 1),
}
_RULE = 'w:val="single" w:space="0" w:color="000000"'
_THREE_LINES = f"""
<w:style {_W} w:type="table" w:customStyle="1" w:styleId="ThreeLine">
  <w:name w:val="Three Line"/>
  <w:tblPr>
    <w:tblBorders><w:top {_RULE} w:sz="12"/><w:bottom {_RULE} w:sz="12"/></w:tblBorders>
    <w:tblCellMar><w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar>
  </w:tblPr>
  <w:tblStylePr w:type="firstRow">
    <w:tcPr><w:tcBorders><w:bottom {_RULE} w:sz="6"/></w:tcBorders></w:tcPr>
  </w:tblStylePr>
</w:style>"""


def _blank_file() -> Docx:
    file = docx.Document()
    page = file.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    number = page.footer.paragraphs[0]
    number.alignment = WD_ALIGN_PARAGRAPH.CENTER
    number._p.append(parse_xml(f'<w:fldSimple {_W} w:instr="PAGE"><w:r/></w:fldSimple>'))
    for name in ("Small", "Reference", "Cell"):
        file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    for name, (size, bold, before, after) in _STYLES.items():
        style = file.styles[name]
        style.element._remove_rPr()  # The template's theme fonts would override ours.
        style.font.name, style.font.size, style.font.bold = "Times New Roman", Pt(size), bold
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.element.rPr.rFonts.set(qn("w:eastAsia"), "SimHei" if bold else "SimSun")
        style.element.rPr.append(parse_xml(f'<w:lang {_W} w:val="en-GB" w:eastAsia="zh-CN"/>'))
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.25 if name == "Normal" else 1.0
    for rule in file.styles["Title"].element.xpath(".//w:pBdr"):
        rule.getparent().remove(rule)
    file.styles.element.append(parse_xml(_THREE_LINES))
    return file


class _Layout(NamedTuple):
    widths: list[int]  # Twentieths of a point.
    stacked: bool  # Whether intervals must go under their estimates.
    scale: float  # Of the type, if even then the table is too wide.


def _letters(text: str) -> float:
    """A text's width in digits. Spaces and punctuation are narrower, and capitals wider."""
    return max(
        text_width(line) + sum(0.45 * c.isupper() - 0.45 * (c in " .,()[]") for c in line)
        for line in text.split("\n")
    )


def _extents(table: Table) -> tuple[list[float], list[float]]:
    """Each column's longest word, and its longest cell."""
    rows = [row.cells for row in table.shown if row.kind != "band"]
    least: list[float] = []
    most: list[float] = []
    for title, *cells in zip(table.header, *rows, strict=True):
        split = _BEFORE_INTERVAL.split if len(least) >= table.text_columns else str.split
        words = [*title.split(), *(part for cell in cells for part in split(cell))]
        least.append(2 + min(16, max(map(_letters, words), default=0)))
        longest = min(90 if most else 44, max(map(_letters, cells), default=0))
        most.append(max(least[-1], 2 + longest))
    return least, most


def _layout(table: Table) -> _Layout:
    """Each column gets its longest word, then a share of what is left."""
    least, most = _extents(table)
    n = table.text_columns
    stacked = min(sum(most[:n]), _ROOM_FOR_NAMES) + sum(most[n:]) > _LETTERS_ACROSS
    least[n:] = most[n:] = (least if stacked else most)[n:]
    spare = min(1, max(0, _LETTERS_ACROSS - sum(least)) / max(1, sum(most) - sum(least)))
    shares = [low + spare * (high - low) for low, high in zip(least, most, strict=True)]
    widths = [int(_TEXT_WIDTH.twips * share / sum(shares)) for share in shares]
    return _Layout(widths, stacked, min(1, max(_LEAST_SCALE, _LETTERS_ACROSS / sum(least))))


def _row_xml(row: Row, table: Table, fit: _Layout, *, header: bool, keep: bool) -> str:
    cells = []
    for column, text in enumerate(row.cells):
        shape = f'<w:gridSpan w:val="{len(table.header)}"/>' if row.kind == "band" else ""
        shape += '<w:vAlign w:val="bottom"/>' if header else ""
        layout = "<w:keepNext/>" if keep or row.kind == "band" else ""
        layout += '<w:ind w:left="200"/>' if row.kind == "indented" and column == 0 else ""
        layout += '<w:jc w:val="center"/>' if column >= table.text_columns else ""
        look = "<w:b/>" if row.kind in ("strong", "band") else ""
        if fit.scale < 1:
            look += f'<w:sz w:val="{int(2 * _STYLES["Cell"][0] * fit.scale)}"/>'
        shown = escape(printable(text), quote=False)
        if fit.stacked and column >= table.text_columns:
            shown = _BEFORE_INTERVAL.sub(" \n", shown)
        lines = (f'<w:t xml:space="preserve">{line}</w:t>' for line in shown.split("\n"))
        cells.append(
            f'<w:tc><w:tcPr>{shape}</w:tcPr><w:p><w:pPr><w:pStyle w:val="Cell"/>{layout}</w:pPr>'
            f"<w:r><w:rPr>{look}</w:rPr>{'<w:br/>'.join(lines)}</w:r></w:p></w:tc>"
        )
    repeated = "<w:tblHeader/>" if header else ""
    return f"<w:tr><w:trPr><w:cantSplit/>{repeated}</w:trPr>{''.join(cells)}</w:tr>"


def _table_xml(table: Table) -> str:
    """Written as XML in one piece, which is many times faster than cell by cell."""
    fit, shown = _layout(table), table.shown
    one_page = not table.is_prose and len(shown) <= (22 if fit.stacked else 36)
    rows = [_row_xml(Row(table.header, "strong"), table, fit, header=True, keep=True)]
    for index, row in enumerate(shown, 1):  # The last row stays with the note.
        rows.append(_row_xml(row, table, fit, header=False, keep=one_page or index == len(shown)))
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in fit.widths)
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblStyle w:val="ThreeLine"/>'
        f'<w:tblW w:w="{_TEXT_WIDTH.twips}" w:type="dxa"/><w:tblLayout w:type="fixed"/>'
        '<w:tblLook w:val="0020" w:firstRow="1"/></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


class _Writer:
    def __init__(self, document: Document, pictures: Mapping[Figure, Picture]) -> None:
        self.document, self.pictures, self.say = document, pictures, document.language
        self.file = _blank_file()
        self.style_ids = {name: self.file.styles[name].style_id for name in _STYLES}
        self.chinese = self.say.code == "zh"
        opening, closing = map(re.escape, self.say("paper.authors", text="@").split("@"))
        no_unit = re.escape(self.say("duration.unknown", n=1).removeprefix("1").strip())
        self.for_authors = re.compile(f"({opening}.*?{closing}|{no_unit}s?)")

    def text(
        self, text: str, style: str = "Normal", bold: str = "", *, marked: bool = False
    ) -> WordParagraph:
        """Whatever is left to the authors is highlighted; with `marked`, all of it is."""
        paragraph = self.file.add_paragraph()
        if style != "Normal":  # python-docx would search all the styles, for each paragraph.
            paragraph._p.style = self.style_ids[style]
        if bold:
            paragraph.add_run(printable(bold) + " ").bold = True
        for words, citation in split_at_citations(printable(text), self.document.references):
            for index, part in enumerate(self.for_authors.split(words)):
                if part and (marked or index % 2):
                    paragraph.add_run(part).font.highlight_color = WD_COLOR_INDEX.YELLOW
                elif part:
                    paragraph.add_run(part)
            if citation and self.chinese:
                paragraph.add_run(citation).font.superscript = True
            elif citation:
                paragraph.add_run(f" {citation}")
        return paragraph

    def paragraph(self, block: Paragraph) -> None:
        style = _PARAGRAPH_STYLES[block.kind]
        written = self.text(block.text, style, block.lead, marked=block.kind == "authors")
        if self.chinese and style == "Normal" and not block.lead:
            written.paragraph_format.first_line_indent = _TWO_CHARACTERS

    def caption(self, block: Exhibit) -> WordParagraph:
        caption = self.text(f"{self.document.label(block)}  {block.title}", "Caption")
        caption.paragraph_format.keep_with_next = True
        return caption

    def footnote(self, text: str, *using: str) -> None:
        """Under a table or figure, with the abbreviations that it, or the other texts, use."""
        note = self.say.sentences(text, spelt_out(self.say, text, using))
        self.text(note, "Small").paragraph_format.keep_together = True

    def figure(self, block: Figure) -> None:
        picture = self.pictures[block]
        scale = min(1, _TEXT_WIDTH.inches / picture.width, _TEXT_HEIGHT.inches / picture.height)
        holder = self.file.add_paragraph()
        holder.alignment, holder.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        holder.paragraph_format.space_before = Pt(14)
        shape = holder.add_run().add_picture(
            BytesIO(picture.files["png"]), Inches(picture.width * scale)
        )
        shape._inline.docPr.set("descr", printable(block.title))
        self.caption(block)
        self.footnote(block.legend or block.reading, block.title)

    def add(self, block: Block) -> None:
        say = self.say
        match block:
            case Paragraph():
                self.paragraph(block)
            case Verdict():
                for item in block.answers:
                    answer = say("layout.answer", question=item.question, answer=item.answer)
                    self.text(item.reason, bold=answer)
            case Notice():
                kind = say("layout.caution") if block.serious else say("layout.note")
                self.text(block.text, bold=say("layout.label", text=kind))
            case Table():
                self.caption(block)._p.addnext(parse_xml(_table_xml(block)))
                pooled = any(POOLED in cell for row in block.shown for cell in row.cells[:2])
                note = say.sentences(
                    self.document.note(block, in_paper=True), say("paper.pooled") if pooled else ""
                )
                self.footnote(note, block.title, *block.header)
            case Figure():
                self.figure(block)


def _whole_page(document: Document) -> WordFile:
    front = Section("front", "", [Paragraph(document.subtitle)])
    footer = Section("footer", "", [Paragraph(document.language("front.footer"), "reference")])
    return WordFile(document.title, [front, *document.sections, footer])


def to_word(
    document: Document, pictures: Mapping[Figure, Picture], part: WordFile | None = None
) -> bytes:
    """The manuscript or the supplement, or without a `part` all that the page holds."""
    part, writer = part or _whole_page(document), _Writer(document, pictures)
    writer.text(part.title, "Title")
    for section in part.sections:
        if section.title:
            heading = writer.text(section.title, "Heading 1")
            heading.paragraph_format.page_break_before = section.new_page
        for block in section.blocks:
            writer.add(block)
    properties = writer.file.core_properties
    properties.title = printable(part.title)[:255]
    properties.author = properties.comments = ""
    content = BytesIO()
    writer.file.save(content)
    return content.getvalue()
