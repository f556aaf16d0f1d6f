"""From results.json to a page, a paper in Word, a workbook and figures, in either language."""

from pathlib import Path

from prognofuse.drawing.picture import render
from prognofuse.files import (
    CALCULATOR,
    FIGURES,
    MANUSCRIPT,
    PAGE,
    SUPPLEMENT,
    WORKBOOK,
    atomic_path,
)
from prognofuse.report.calculator.page import to_calculator
from prognofuse.report.contents import compose, context_of
from prognofuse.report.writers.page import to_html
from prognofuse.report.writers.word import to_word
from prognofuse.report.writers.workbook import to_workbook
from prognofuse.results.schema import Results
from prognofuse.results.schema.audit import Audit

__all__ = ["render_html", "write_report"]


def render_html(results: Results | Audit, language: str = "en") -> str:
    """The report as one self-contained page."""
    document = compose(results, language)
    pictures = {figure: render(figure.draw(), ["svg"]) for figure in document.figures}
    return to_html(document, pictures)


def write_report(results: Results | Audit, folder: Path, language: str = "en") -> None:
    """Write `REPORT_FILES` into `folder`. Nothing is written until everything has been drawn."""
    document = compose(results, language)
    pictures = {figure: render(figure.draw()) for figure in document.figures}
    contents = {
        PAGE: to_html(document, pictures).encode("utf-8"),
        MANUSCRIPT: to_word(document, pictures, document.manuscript),
        WORKBOOK: to_workbook(document),
    }
    if document.supplement:
        contents[SUPPLEMENT] = to_word(document, pictures, document.supplement)
    if isinstance(results, Results) and (page := to_calculator(context_of(results, language))):
        contents[CALCULATOR] = page.encode("utf-8")
    for figure, picture in pictures.items():
        name = f"{FIGURES}/{document.number(figure, digits=2)}-{figure.key}"
        contents |= {f"{name}.{suffix}": file for suffix, file in picture.files.items()}
    Path(folder, FIGURES).mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        with atomic_path(Path(folder, name)) as scratch:
            scratch.write_bytes(content)
