"""The API's answers for one model. Nothing here outlives a request."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from prognofuse.cohort import NewPatients, read_new_patients
from prognofuse.errors import InputError
from prognofuse.messages import message
from prognofuse.messages.catalogue import find_entry
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.results.model_card import ModelCard
from prognofuse.scoring.predict import Scores, score
from prognofuse.tables import Column, Upload
from prognofuse.tables.values.apply_rules import encode_column
from prognofuse.tables.values.cells import Cells, Origin
from prognofuse.tables.values.numbers import without_codes
from prognofuse.tables.values.text import cell_text, similar_names
from prognofuse.web.calculator import schema
from prognofuse.web.calculator.contributions import contributions
from prognofuse.web.shared.guard import as_json

NOT_NUMBERS = "calculator.not_numbers"  # The refusal whose columns a form marks.
_NO_TABLE = Origin("", np.array([1]))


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
        row, unseen = self._encode(patient.values)
        risks = self.model.predict_encoded(row[None])[0]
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
            unseen=unseen,
            out_of_range=[self._keys[j] for j in np.flatnonzero(self.model.out_of_range(row))],
        )

    def score_tables(self, files: Sequence[Upload], reading: schema.Reading) -> Scores:
        return score(self.model, _read(files, self.model.columns, reading))

    def table_values(
        self, files: Sequence[Upload], query: schema.ValuesQuery
    ) -> schema.TableValues:
        columns = {k: c for k, c in self.model.columns.items() if query.view in (None, c.view)}
        if not columns:
            views = dict.fromkeys(column.view for column in self.model.columns.values())
            raise InputError("calculator.no_view", setting="view", name=query.view, views=[*views])
        patients = _read(files, columns, query)
        if query.row >= len(patients.ids):
            raise InputError("calculator.no_row", setting="row", row=query.row, n=len(patients.ids))
        cells = patients.frame.iloc[query.row].astype(object)
        values = cells.where(cells.notna(), None).to_dict()
        return schema.TableValues(**_tables(patients), values=values)

    def _encode(self, values: Mapping[str, schema.Value]) -> tuple[Floats, dict[str, list[str]]]:
        """Read a request as `predict` reads a row of a table."""
        if absent := [key for key in self._keys if key not in values]:
            if near := similar_names(absent[0], values.keys() - self.model.columns.keys()):
                hint = message("invalid.did_you_mean", names=near)
                raise InputError("calculator.misspelt", columns=absent, hint=hint)
            raise InputError("calculator.absent", columns=absent)
        row, unreadable = np.full(len(self._keys), np.nan), []
        unseen: dict[str, list[str]] = {}
        for j, (key, column) in enumerate(self.model.columns.items()):
            value, rule = values[key], column.rule
            if isinstance(value, float) and rule.kind == "number":
                row[j] = without_codes(np.array(value), rule.missing) if rule.missing else value
            elif value in rule.levels:
                row[j] = rule.levels.index(value)
            elif value is not None:
                cells = Cells(column.name, pa.array([cell_text(value)], pa.string()), _NO_TABLE)
                try:
                    (row[j],), new = encode_column(cells, rule)
                except InputError:
                    unreadable.append(key)
                    continue
                if new:
                    unseen[key] = new
        if unreadable:
            raise InputError(NOT_NUMBERS, columns=unreadable)
        return row, unseen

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
