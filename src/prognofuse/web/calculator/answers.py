"""The API's answers for one model. Nothing here outlives a request."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prognofuse.applicability.checks.patients import general_cautions
from prognofuse.cohort import NewPatients, read_new_patients
from prognofuse.cohort.reading.adjustments import Adjustments
from prognofuse.cohort.reading.extracted import UNVERIFIED
from prognofuse.errors import InputError
from prognofuse.messages import LANGUAGES, Message
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.predictor.fills import typical_inputs
from prognofuse.results.model_card import ModelCard
from prognofuse.scoring.predict import Scores, score
from prognofuse.scoring.summary import describe_cautions
from prognofuse.scoring.typed import read_typed
from prognofuse.tables import Column, Upload
from prognofuse.web.calculator import schema
from prognofuse.web.calculator.contributions import contributions
from prognofuse.web.calculator.curves import Curves
from prognofuse.web.calculator.wording import WithoutFlags, worded


class Calculator:
    """A model, and its card if a study made it."""

    def __init__(self, model: Model, card: ModelCard | None) -> None:
        self.model, self.card = model, card
        self._keys = list(model.columns)
        self._curves = Curves(model, card) if model.target.horizons else None
        self._typical = typical_inputs(model)

    def predict(self, patient: schema.Patient) -> schema.Prediction:
        model = self.model
        typed = read_typed(model, patient.values, self._adjustments(patient))
        scores = score(model, self.card, typed)
        if not scores.scored[0]:
            raise InputError(scores.cautions(0))
        row = typed.values[:][0]
        found = contributions(model, row, self._typical, each_input=patient.each_input)
        largest_first = np.argsort(-np.abs(found.changes).sum(axis=1), kind="stable")
        parts = [self._contribution(found.players[i], found.changes[i]) for i in largest_first]
        return schema.Prediction(
            risks=self._by_class(model.target.class_risks(scores.risks)[0]),
            event=model.classes[1] if len(model.classes) == 2 else None,
            risks_by_horizon={k: risks[0] for k, risks in _by_horizon(scores).items()},
            **self._over_time(row),
            risk_group=None if scores.groups is None else str(scores.groups[0]),
            typical_risks=self._by_class(found.typical_risks),
            contributions=parts,
            exact=found.exact,
            cautions=[worded(each) for each in scores.cautions(0)],
            empty=[self._keys[j] for j in np.flatnonzero(scores.tally.empty.by_input)],
            unseen=typed.unseen,
            out_of_range=[self._keys[j] for j in np.flatnonzero(scores.tally.outside.by_input)],
        )

    def score_tables(self, files: Sequence[Upload], reading: schema.Reading) -> Scores:
        return score(self.model, self.card, self._read(files, self.model.inputs, reading))

    def table_values(
        self, files: Sequence[Upload], query: schema.ValuesQuery
    ) -> schema.TableValues:
        columns = {k: c for k, c in self.model.inputs.items() if query.view in (None, c.view)}
        if not columns:
            views = dict.fromkeys(column.view for column in self.model.columns.values())
            raise InputError("calculator.no_view", setting="view", name=query.view, views=[*views])
        patients = self._read(files, columns, query, one_batch="")  # The form can ask for it.
        if query.row >= len(patients.ids):
            raise InputError("calculator.no_row", setting="row", row=query.row, n=len(patients.ids))
        general = self._judge(patients, columns)
        one = replace(patients, values=patients.values[query.row : query.row + 1])
        cells = one.frame.iloc[0].astype(object)
        written = {key: str(texts[query.row]) for key, texts in patients.written.items()}
        return schema.TableValues(
            **_tables(patients),
            cautions=[worded(each) for each in general if each.places],
            values=cells.where(cells.notna(), None).to_dict(),
            written={key: text for key, text in written.items() if text},
        )

    def _judge(self, patients: NewPatients, columns: Mapping[str, Column]) -> list[Message]:
        """Only a whole column shows its unit, so it is judged before one patient is taken out."""
        values = np.full((len(patients.ids), len(self._keys)), np.nan)
        values[:, [key in columns for key in self._keys]] = patients.values[:]
        return general_cautions(
            self.model,
            self.card,
            values,
            patients.written,
            patients.kept,
            findings=patients.findings,
        )

    def _adjustments(self, given: schema.Adjusted) -> Adjustments:
        lists = given.model_dump(include=set(schema.Adjusted.model_fields))
        return Adjustments.parse(self.model.columns, **lists)

    def _read(
        self,
        files: Sequence[Upload],
        columns: Mapping[str, Column],
        how: schema.Reading,
        one_batch: str | None = None,
    ) -> NewPatients:
        return read_new_patients(
            files,
            columns,
            id=how.id or None,
            encoding=how.encoding or None,
            decimal=how.decimal,
            adjustments=replace(self._adjustments(how), one_batch=one_batch),
            extracted=self.card.extracted if self.card else (),
        )

    def _over_time(self, row: Floats) -> dict[str, Any]:
        curves = self._curves
        competing, by_horizon = None, {}
        if curves and curves.competes:
            competing = curves.of_patient(row, cause=1)
            labels = self.model.target.reported
            by_horizon = dict(zip(labels, curves.at_horizons(competing), strict=True))
        return {
            "curve": curves.of_patient(row) if curves else None,
            "competing_by_horizon": by_horizon,
            "competing_curve": competing,
        }

    def _by_class(self, numbers: Floats) -> schema.ByClass:
        return dict(zip(self.model.classes, map(float, numbers), strict=True))

    def _contribution(self, positions: list[int], change: Floats) -> schema.Contribution:
        first = self._keys[positions[0]]
        return schema.Contribution(
            input=first if len(positions) == 1 else None,
            view=self.model.columns[first].view,
            n_inputs=len(positions),
            change=self._by_class(change),
        )


def table_risks(scores: Scores) -> schema.TableRisks:
    by_class = scores.model.target.class_risks(scores.risks).T.tolist()
    without_notes = replace(scores, patients=replace(scores.patients, findings=[]))
    return schema.TableRisks(
        **_tables(scores.patients),
        cautions=[worded(each) for each in describe_cautions(without_notes)],
        risks=dict(zip(scores.model.classes, by_class, strict=True)),
        risks_by_horizon=_by_horizon(scores),
        risk_groups=None if scores.groups is None else [g or None for g in scores.groups.tolist()],
        caution={code: scores.caution_texts(WithoutFlags(code)).tolist() for code in LANGUAGES},
        n_empty=scores.tally.empty.by_patient.tolist(),
        n_out_of_range=scores.tally.outside.by_patient.tolist(),
        empty=scores.by_input(scores.tally.empty.by_input),
        out_of_range=scores.by_input(scores.tally.outside.by_input),
    )


def _by_horizon(scores: Scores) -> dict[str, Any]:
    target = scores.model.target
    columns = target.reported if target.horizons else {}
    return {label: scores.risks[:, column].tolist() for label, column in columns.items()}


def _tables(patients: NewPatients) -> dict[str, Any]:
    notes = [worded(each.message) for each in patients.findings if each.code != UNVERIFIED]
    return {"ids": patients.ids.tolist(), "unseen": patients.unseen, "notes": notes}
