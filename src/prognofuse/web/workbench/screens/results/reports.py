"""The report of a study or an analysis: its front page, the whole of it, and its language.

The other language is written into a folder of its own. So a switch never touches a manuscript
that has been edited or is open in Word, and switching back takes no time.
"""

import re
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Response

from prognofuse.messages import LanguageCode
from prognofuse.report.contents import front_page
from prognofuse.report.document import Answer, Document, Notice, Verdict
from prognofuse.results.schema import Results
from prognofuse.results.schema.audit import Audit
from prognofuse.study.events import Reached
from prognofuse.study.finished.redraw import is_drawn, load_results, redraw
from prognofuse.study.running.folder import REPORT, RESULTS
from prognofuse.tables.cache import Stamp, stamp_of
from prognofuse.web.workbench.jobs import JobStatus, Work, task
from prognofuse.web.workbench.screens.results.pages import results_page
from prognofuse.web.workbench.visit import Study, Visit
from prognofuse.web.workbench.workspace import StudyFolder
from prognofuse.web.workbench.workspace.analyses import Analysis, analysis_of, study_of

DRAWING = "report"  # The job's name.
_CHOSEN = "report_language"  # A note.
_PAGE_LANGUAGE = re.compile(rb'<html lang="(en|zh)')

router = APIRouter()


class FrontPage:
    """The report's own first answers, in the language of the screen."""

    def __init__(self, document: Document) -> None:
        self.title, self.subtitle, self.facts = document.title, document.subtitle, document.facts
        self.answers: list[Answer] = []
        self.warnings: list[str] = []
        for block in document.blocks:
            if isinstance(block, Verdict):
                self.answers += block.answers
            elif isinstance(block, Notice) and block.serious:
                self.warnings.append(document.numbered(block.text))


class Report:
    def __init__(self, folder: StudyFolder) -> None:
        self.folder = folder
        self._is_written: dict[str, bool] = {}

    @cached_property
    def results(self) -> Results | Audit:
        return _results(path := self.folder.file(RESULTS), stamp_of(path))

    @property
    def is_audit(self) -> bool:
        return isinstance(self.results, Audit)

    def front_page(self, language: str) -> FrontPage:
        return FrontPage(front_page(self.results, language))

    @cached_property
    def job(self) -> JobStatus:
        return self.folder.job(DRAWING).status()

    @cached_property
    def language(self) -> str:
        """The one that the user chose, once it has been written or while that is tried."""
        chosen = self.folder.notes.get(_CHOSEN)
        if chosen in ("en", "zh") and (self.is_written(chosen) or self._is_tried(chosen)):
            return str(chosen)
        return self._first_language or str(self.results.settings.get("language", "en"))

    @cached_property
    def is_ready(self) -> bool:
        return self.is_written(self.language)

    def is_written(self, language: str) -> bool:
        if language not in self._is_written:  # To tell, all the results are hashed.
            is_first = language == self._first_language
            self._is_written[language] = is_first or is_drawn(self.results, self.place(language))
        return self._is_written[language]

    def place(self, language: str) -> Path:
        """The folder of the report, the manuscript and the figures in this language."""
        return self.folder.file("." if language == self._first_language else f"report-{language}")

    def _is_tried(self, language: str) -> bool:
        asked = self.folder.job(DRAWING).arguments.get("language")
        return asked == language and self.job.state in ("running", "failed", "interrupted")

    @cached_property
    def _first_language(self) -> str | None:
        """That of the page beside the results, which the command may have drawn again."""
        with suppress(FileNotFoundError), self.folder.file(REPORT).open("rb") as page:
            if found := _PAGE_LANGUAGE.search(page.read(1000)):
                return found[1].decode()
        return None


@lru_cache(maxsize=16)
def _results(path: Path, stamp: Stamp) -> Results | Audit:
    return load_results(path)


@task
def draw_report(work: Work, analysis: str | None, language: LanguageCode) -> None:
    folder = analysis_of(work, analysis) if analysis else study_of(work)
    work.on_event(Reached("drawing"))
    redraw(folder.file(RESULTS), language, Report(folder).place(language), renew=True)


@router.get("/report")
def read(visit: Visit, study: Study) -> Response:
    if not study.has_results:
        return visit.go(study.url("results"))
    return results_page(visit, "report", study, report=Report(study))


@router.post("/language")
def switch(visit: Visit, study: Study, language: Annotated[LanguageCode, Form()]) -> Response:
    with visit.workspace.lock:
        if not Report(study).is_written(language):
            name = study.name if isinstance(study, Analysis) else None
            study.job(DRAWING).start(draw_report, analysis=name, language=language)
        study.note(**{_CHOSEN: language})
    return visit.back()
