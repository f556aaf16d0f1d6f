"""From results.json to a page, a Word manuscript, a workbook and figures, in either language."""

from pathlib import Path

from prognofuse.files import REPORT_FILES, atomic_path
from prognofuse.report.contents import compose
from prognofuse.report.figures.canvas import render
from prognofuse.report.writers.page import to_html
from prognofuse.report.writers.word import to_word
from prognofuse.report.writers.workbook import to_workbook
from prognofuse.results.schema import Results
from prognofuse.results.schema.audit import Audit

__all__ = ["render_html", "write_report"]


def render_html(results: Results | Audit, language: str = "en") -> str:
    """The report as one self-contained page."""
    document = compose(results, language)
    return to_html(document, [render(figure.draw, ["svg"]) for figure in document.figures])


def write_report(results: Results | Audit, folder: Path, language: str = "en") -> None:
    """Write `REPORT_FILES` into `folder`. Nothing is written until everything has been drawn."""
    document = compose(results, language)
    pictures = [render(figure.draw) for figure in document.figures]
    page, manuscript, workbook, figures = (Path(folder) / name for name in REPORT_FILES)
    contents = {
        page: to_html(document, pictures).encode("utf-8"),
        manuscript: to_word(document, pictures),
        workbook: to_workbook(document),
    }
    for figure, picture in zip(document.figures, pictures, strict=True):
        name = f"{document.number(figure):02d}-{figure.key}"
        contents |= {figures / f"{name}.{suffix}": file for suffix, file in picture.files.items()}
    figures.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)
