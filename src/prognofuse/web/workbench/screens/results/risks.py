"""New patients' risks: a list to look through, and the table to download."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from prognofuse.errors import refuse_any
from prognofuse.messages import Language, Message
from prognofuse.scoring.predict import ID, Scores
from prognofuse.scoring.risks_file import MEDIA_TYPES, risks_bytes
from prognofuse.scoring.roles import OUTCOME_ROLES
from prognofuse.scoring.summary import describe_cautions, describe_target
from prognofuse.tables.values.text import normalise
from prognofuse.tables.write import csv_bytes
from prognofuse.web.calculator.cautions import study_cautions
from prognofuse.web.calculator.target import Names, within
from prognofuse.web.workbench.screens.results.downloads import attachment, saved_as
from prognofuse.web.workbench.screens.results.models import open_model
from prognofuse.web.workbench.screens.results.newcomers import Newcomers
from prognofuse.web.workbench.screens.results.pages import ANALYSIS, Within
from prognofuse.web.workbench.screens.results.reports import Report
from prognofuse.web.workbench.visit import Study, Visit

_LISTED = 100

router = APIRouter()


class Row(NamedTuple):
    id: str
    risks: list[str]  # empty if the patient gets none
    group: str
    caution: str


class Listing:
    """The first patients whose id holds the text to `find`."""

    def __init__(self, scores: Scores, say: Language, find: str) -> None:
        self._scores, self._say, self.find = scores, say, find
        self.has_groups = scores.groups is not None
        self.n_patients, self.n_scored = len(scores.risks), int(scores.scored.sum())
        ids, wanted = scores.patients.ids, normalise(find)
        found = np.flatnonzero([wanted in normalise(x) for x in ids]) if wanted else range(len(ids))
        self.n_found, columns = len(found), self._columns()
        self.titles = list(columns)
        self.rows = [
            self._row(row, [each[row] for each in columns.values()]) for row in found[:_LISTED]
        ]

    @property
    def meaning(self) -> list[Message]:
        return describe_target(self._scores.model, self._scores.card)

    @property
    def cautions(self) -> list[Message]:
        return describe_cautions(self._scores)

    @property
    def of_model(self) -> list[Message]:
        return study_cautions(self._scores.model, self._scores.card)

    def _columns(self) -> dict[str, np.ndarray]:
        """Everyone's risks, by their title."""
        say, risks = self._say, self._scores.risks
        model, card = self._scores.model, self._scores.card
        if model.target.horizons:
            periods = zip(model.target.horizons, model.target.reported.values(), strict=True)
            return {
                say("calculator.page.risk_within", within=within(time, model, card)): risks[:, j]
                for time, j in sorted(periods)
            }
        if len(model.classes) == 2:
            event = getattr(Names(model, card).target(), say.code)
            return {say("calculator.page.target", event=event): risks[:, 1]}
        titles = (say("calculator.page.risk_of", name=name) for name in model.classes)
        return dict(zip(titles, risks.T, strict=True))

    def _row(self, row: int, risks: list[float]) -> Row:
        scores, say = self._scores, self._say
        group = "" if scores.groups is None else scores.groups[row]
        return Row(
            scores.patients.ids[row],
            list(map(_percent, risks)) if scores.scored[row] else [],
            say(f"groups.name.{group}") if group else "",
            say.sentences(*map(say.render, scores.cautions(row))),
        )


def _percent(risk: float) -> str:
    """Never 0% or 100%, which no model can know."""
    if risk < 0.0005:
        return "<0.1%"
    return ">99.9%" if risk >= 0.9995 else f"{risk:.1%}"


@router.get(ANALYSIS + "/risks.{format}")
def download(visit: Visit, analysis: Within, format: Literal["xlsx", "csv"]) -> Response:
    if analysis.kind != "patients":
        raise HTTPException(404)
    newcomers = Newcomers(analysis)
    refuse_any(newcomers.problems)
    if not newcomers.scores:
        return visit.go(analysis.url("results"))
    content = risks_bytes(newcomers.scores.table(Language(visit.language)), format)
    name = f"risks ({newcomers.model_of})" if newcomers.model_of else "risks"
    return attachment(content, saved_as(analysis, f"{name}.{format}"), MEDIA_TYPES[format])


@router.get("/results/blank.csv")
def download_blank(study: Study, outcome: bool = False) -> Response:
    """A table to fill in, with the headers that the model asks for, and the outcome's if wanted."""
    headers = [ID, *open_model(study).model.inputs]
    if outcome:
        settings = Report(study).results.settings
        headers += [str(settings[role]) for role in OUTCOME_ROLES if settings.get(role)]
    blank = pd.DataFrame(columns=list(dict.fromkeys(headers)))
    return attachment(csv_bytes(blank, mark=True), saved_as(study, "new.csv"), MEDIA_TYPES["csv"])
