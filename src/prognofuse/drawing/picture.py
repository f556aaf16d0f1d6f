"""A sheet as files."""

from collections.abc import Collection
from dataclasses import dataclass

from prognofuse.drawing.formats.pdf import to_pdf
from prognofuse.drawing.formats.png import to_png
from prognofuse.drawing.formats.svg import to_svg
from prognofuse.drawing.shapes import INCH
from prognofuse.drawing.sheet import Sheet

FORMATS = ("svg", "pdf", "png")


@dataclass(frozen=True)
class Picture:
    files: dict[str, bytes]  # By suffix.
    width: float  # Inches.
    height: float


def render(sheet: Sheet, formats: Collection[str] = FORMATS, dpi: int = 300) -> Picture:
    page, files = sheet.lay_out(), {}
    if "svg" in formats:
        files["svg"] = to_svg(page)
    if "pdf" in formats:
        files["pdf"] = to_pdf(page)
    if "png" in formats:
        files["png"] = to_png(files.get("pdf") or to_pdf(page), dpi)
    return Picture(files, sheet.width, page.height / INCH)
