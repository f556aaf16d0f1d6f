"""Risks for new patients, and what in their values calls for care. Needs no learning library."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.applicability.checks.cells import CellCheck
from prognofuse.applicability.checks.patients import Doubts, Mask, general_cautions, worded
from prognofuse.applicability.follow_up import require_followed
from prognofuse.cohort import NewPatients, read_new_patients
from prognofuse.cohort.reading.adjustments import Adjustments
from prognofuse.errors import InputError
from prognofuse.messages import Language, Message, message
from prognofuse.outcomes.target import MAIN_HORIZON, Target
from prognofuse.predictor import Model, walking
from prognofuse.predictor.arrays import Floats
from prognofuse.predictor.model import runs_of_rows
from prognofuse.predictor.stages import view_scores
from prognofuse.results.model_card import ModelCard
from prognofuse.results.survival.risk_groups import group_codes, group_names
from prognofuse.scoring.tally import Tally
from prognofuse.settings import CohortSpec
from prognofuse.tables.streaming.threads import in_threads

ID, GROUP, CAUTION = "patient_id", "risk_group", "caution"
_ENGLISH = Language("en")


@dataclass(frozen=True)
class Scores:
    """New patients and their `risks`, which `model.target` describes. NaN is no risk.

    Those who are not `scored` are `without_values`, or have an impossible one. `own_cautions` has
    a list of messages for each patient, which ends with any that are `general`.
    """

    model: Model
    card: ModelCard | None
    patients: NewPatients
    risks: Floats
    view_scores: dict[str, Floats]
    scored: Mask
    without_values: Mask
    own_cautions: NDArray[np.object_]
    general: list[Message]
    tally: Tally

    @cached_property
    def repeated(self) -> NDArray[np.bool_]:
        """The rows whose id stands more than once."""
        return pd.Index(self.patients.ids).duplicated(keep=False)

    @cached_property
    def groups(self) -> NDArray[np.str_] | None:
        """Each patient's group of risk, or "" without a risk. None if the model has no groups."""
        if not (self.card and (cut_offs := self.card.group_cut_offs)):
            return None
        names = np.array(group_names(cut_offs))[group_codes(self.risks[:, MAIN_HORIZON], cut_offs)]
        return np.where(self.scored, names, "")

    def by_input(self, counts: NDArray[np.intp]) -> dict[str, int]:
        """A count for each input, under the keys of those that have any, commonest first."""
        keys = list(self.model.columns)
        return {keys[j]: int(counts[j]) for j in np.argsort(-counts, kind="stable") if counts[j]}

    def cautions(self, row: int) -> list[Message]:
        """Why one patient has no risk, or why it may be less reliable."""
        repeated = [message("caution.repeated")] if self.repeated[row] else []
        return [*self.own_cautions[row], *repeated]

    def caution_texts(self, say: Language = _ENGLISH) -> NDArray[np.object_]:
        """Every patient's `cautions` as one text."""
        texts, repeated = worded(self.own_cautions, say), say("caution.repeated")
        texts[self.repeated] = [say.sentences(text, repeated) for text in texts[self.repeated]]
        return texts

    def table(self, say: Language = _ENGLISH) -> pd.DataFrame:
        """The id, risks, any group of risk or scores, and cautions. Only those are translated."""
        columns = {ID: self.patients.ids, **self.model.target.table(self.risks)}
        if self.groups is not None:
            columns[GROUP] = self.groups
        return pd.DataFrame(columns | self.view_scores | {CAUTION: self.caution_texts(say)})


def score(
    model: Model, card: ModelCard | None, patients: NewPatients, horizons: Sequence[float] = ()
) -> Scores:
    """Apply a model to patients who were read by `model.inputs`, for its own and these `horizons`.

    Raises InputError for a column that is evidently in another unit or coding.
    """
    model = with_horizons(model, horizons)
    values, written, kept = patients.values, patients.written, patients.kept
    general = general_cautions(model, card, values, written, kept, findings=patients.findings)
    check = CellCheck(model, card, kept)
    known: dict[Hashable, list[Message]] = {}

    def score_run(run: slice) -> tuple[Doubts, _Run]:
        own = {key: texts[run] for key, texts in written.items()}
        doubts = Doubts(check, values[run], own, general)
        scored, of_views = doubts.scored, view_scores(model, doubts.values)
        return doubts, _Run(
            _risks(model, doubts, run.start),
            {header: np.where(scored, each, np.nan) for header, each in of_views.items()},
            scored,
            doubts.without_values,
            doubts.cautions(known),
        )

    runs, tally = runs_of_rows(*values.shape), Tally(model, len(values))
    walking.expect(len(values) * model.root.n_trees)
    done = []
    results = in_threads(score_run, runs) if runs[1:] else map(score_run, runs)
    for run, (doubts, result) in zip(runs, results, strict=True):
        tally.add(run.start, doubts)
        done.append(result)
    risks, views, scored, without_values, cautions = zip(*done, strict=True)
    return Scores(
        model,
        card,
        patients,
        np.concatenate(risks),
        {header: np.concatenate([each[header] for each in views]) for header in views[0]},
        np.concatenate(scored),
        np.concatenate(without_values),
        np.concatenate(cautions),
        general,
        tally,
    )


class _Run(NamedTuple):
    """The part of `Scores` that concerns a run of patients."""

    risks: Floats
    view_scores: dict[str, Floats]
    scored: Mask
    without_values: Mask
    cautions: NDArray[np.object_]


def _risks(model: Model, doubts: Doubts, first_row: int) -> Floats:
    values, scored = doubts.values, doubts.scored
    risks = np.full((len(values), len(model.target.outputs)), np.nan)
    try:
        risks[scored] = model.predict_encoded(values if scored.all() else values[scored])
    except InputError as error:  # It counts only the rows that it was given.
        row = first_row + np.flatnonzero(scored)[error.messages[0].values["n"] - 1]
        raise InputError("stored.no_prediction", n=row + 1) from None
    return risks


def score_files(
    model: Model,
    card: ModelCard | None,
    files: Sequence[str | Path],
    spec: CohortSpec,
    convert: Sequence[str] = (),
    recode: Sequence[str] = (),
    one_batch: str | None = None,
) -> Scores:
    """Read tables as `spec` says, and score everyone in them."""
    adjustments = Adjustments.parse(
        model.columns,
        convert=convert,
        recode=recode,
        missing=spec.missing,
        keep=spec.keep,
        one_batch=one_batch,
    )
    patients = read_new_patients(
        files,
        model.inputs,
        id=spec.id,
        encoding=spec.encoding,
        decimal=spec.decimal,
        adjustments=adjustments,
        extracted=card.extracted if card else (),
    )
    return score(model, card, patients)


def with_horizons(model: Model, horizons: Sequence[float]) -> Model:
    """The model, giving its risks by these times after its own."""
    if not horizons:
        return model
    require_followed(model, horizons)
    own = model.target
    every = dict.fromkeys([*own.horizons, *map(float, horizons)])
    return model.for_target(
        Target.of_time_to_event(every, classes=own.classes, competing=own.competing, unit=own.unit)
    )
