"""The API's answers for one model. Nothing here outlives a request."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prognofuse.cohort import NewPatients, read_new_patients
from prognofuse.errors import InputError
from prognofuse.messages.catalogue import find_entry
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.results.model_card import ModelCard
from prognofuse.scoring.predict import Scores, score
from prognofuse.scoring.typed import read_typed
from prognofuse.tables import Column, Upload
from prognofuse.web.calculator import schema
from prognofuse.web.calculator.contributions import contributions
from prognofuse.web.shared.guard import as_json


class Calculator:
    """A model, and its card if a study made it."""

    def __init__(self, model: Model, card: ModelCard | None) -> None:
        self.model, self.card = model, card
        self.event = model.classes[1] if len(model.classes) == 2 else None
        self._keys = list(model.columns)
        self._typical = model.predict_encoded(np.full((1, len(self._keys)), np.nan))[0]

    def describe(self, max_upload_bytes: int) -> schema.ModelDescription:
        model, card = self.model, self.card
        stored = card.recipe.title if card else model.recipe
        english, chinese = find_entry(f"recipe.{model.recipe}.title") or (stored, stored)
        return schema.ModelDescription(
            method=schema.Wording(en=english, zh=chinese),
            made_by=model.made_by,
            classes=list(model.classes),
            event=self.event,
            development=self._development(card) if card else None,
            inputs=[self._input(key, column) for key, column in model.columns.items()],
            max_upload_bytes=max_upload_bytes,
        )

    def predict(self, patient: schema.Patient) -> schema.Prediction:
        scores = score(self.model, self.card, read_typed(self.model, patient.values))
        if not scores.doubts.scored[0]:
            raise InputError(scores.cautions(0))
        row, risks = scores.values[0], scores.risks[0]
        found = contributions(self.model, row, each_input=patient.each_input)
        largest_first = np.argsort(-np.abs(found.changes).sum(axis=1), kind="stable")
        parts = [self._contribution(found.players[i], found.changes[i]) for i in largest_first]
        return schema.Prediction(
            risks=self._by_class(risks),
            event=self.event,
            typical_risks=self._by_class(self._typical),
            contributions=parts,
            exact=found.exact,
            empty=[self._keys[j] for j in np.flatnonzero(np.isnan(row))],
            unseen=scores.patients.unseen,
            out_of_range=[self._keys[j] for j in np.flatnonzero(self.model.out_of_range(row))],
        )

    def score_tables(self, files: Sequence[Upload], reading: schema.Reading) -> Scores:
        return score(self.model, self.card, _read(files, self.model.inputs, reading))

    def table_values(
        self, files: Sequence[Upload], query: schema.ValuesQuery
    ) -> schema.TableValues:
        columns = {k: c for k, c in self.model.inputs.items() if query.view in (None, c.view)}
        if not columns:
            views = dict.fromkeys(column.view for column in self.model.columns.values())
            raise InputError("calculator.no_view", setting="view", name=query.view, views=[*views])
        patients = _read(files, columns, query)
        if query.row >= len(patients.ids):
            raise InputError("calculator.no_row", setting="row", row=query.row, n=len(patients.ids))
        cells = patients.frame.iloc[query.row].astype(object)
        values = cells.where(cells.notna(), None).to_dict()
        return schema.TableValues(**_tables(patients), values=values)

    def _by_class(self, numbers: Floats | list[float]) -> schema.ByClass:
        return dict(zip(self.model.classes, map(float, numbers), strict=True))

    def _contribution(self, positions: list[int], change: Floats) -> schema.Contribution:
        first = self._keys[positions[0]]
        return schema.Contribution(
            input=first if len(positions) == 1 else None,
            view=self.model.columns[first].view,
            n_inputs=len(positions),
            change=self._by_class(change),
        )

    def _input(self, key: str, column: Column) -> schema.Input:
        rule = column.rule
        return schema.Input(
            key=key,
            view=column.view,
            name=column.name,
            kind=rule.kind,
            choices=list(rule.levels),
            range=self.model.ranges.get(key) if rule.kind == "number" else None,
            codes=self.card.columns[key].levels if self.card and rule.kind == "number" else [],
            unit=rule.unit,
        )

    def _development(self, card: ModelCard) -> schema.Development:
        return schema.Development(
            outcome=card.outcome,
            time=card.time,
            horizon=card.horizon,
            n_patients=card.n_patients,
            rates=self._by_class(card.class_shares),
            validation=card.scheme,
            performance=card.performance,
            n_recalibration=card.recalibrated.n_patients if card.recalibrated else None,
        )


def table_risks(scores: Scores) -> schema.TableRisks:
    return schema.TableRisks(
        **_tables(scores.patients),
        risks=dict(zip(scores.model.classes, scores.risks.T.tolist(), strict=True)),
        n_empty=scores.empty.sum(axis=1).tolist(),
        n_out_of_range=scores.outside.sum(axis=1).tolist(),
        empty=scores.by_input(scores.empty),
        out_of_range=scores.by_input(scores.outside),
    )


def _read(
    files: Sequence[Upload], columns: Mapping[str, Column], how: schema.Reading
) -> NewPatients:
    return read_new_patients(
        files, columns, id=how.id or None, encoding=how.encoding or None, decimal=how.decimal
    )


def _tables(patients: NewPatients) -> dict[str, Any]:
    notes = [as_json(each.message) for each in patients.findings]
    return {"ids": patients.ids.tolist(), "unseen": patients.unseen, "notes": notes}
