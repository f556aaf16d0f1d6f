"""Risks for new patients, and what in their values calls for care. Needs no learning library."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from prognofuse.cohort import NewPatients
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.tables.values.text import clean, quoted

ID, RISK_PREFIX = "patient_id", "p_"
_LISTED_INPUTS = 10


@dataclass(frozen=True)
class Scores:
    """New patients, their encoded `values` and their `risks`, a row each."""

    model: Model
    patients: NewPatients
    values: Floats
    risks: Floats

    @cached_property
    def empty(self) -> NDArray[np.bool_]:
        """Cells with no value, or with a category that the model never saw."""
        return np.isnan(self.values)

    @cached_property
    def outside(self) -> NDArray[np.bool_]:
        """Cells outside the training range."""
        return self.model.out_of_range(self.values)

    def by_input(self, marks: NDArray[np.bool_]) -> dict[str, int]:
        """How many patients are marked in each input that has any, commonest first."""
        counts, keys = marks.sum(axis=0), list(self.model.columns)
        return {keys[j]: int(counts[j]) for j in np.argsort(-counts, kind="stable") if counts[j]}

    def table(self) -> pd.DataFrame:
        """The id, and the risk of each class."""
        table = pd.DataFrame(self.risks, columns=[RISK_PREFIX + c for c in self.model.classes])
        table.insert(0, ID, self.patients.ids)
        return table


def score(model: Model, patients: NewPatients) -> Scores:
    """Apply a model to the patients that `read_new_patients` has read for it."""
    values = model.encode(patients.frame).values
    return Scores(model, patients, values, model.predict_encoded(values))


class _Target(BaseModel):
    """The part of the model's card that says what is predicted."""

    outcome: str = Field(min_length=1)
    time: str | None = None
    horizon: FiniteFloat | None = None


def describe_target(model: Model) -> str:
    """Which column of the risks means what."""
    try:
        target = _Target.model_validate(model.info)
    except ValidationError:  # A model that was saved outside a study does not know.
        target = _Target(outcome="the outcome")
    columns = [RISK_PREFIX + name for name in model.classes]
    if len(columns) > 2:
        return clean(f"The risks of each class of {target.outcome} are in {quoted(columns, 20)}.")
    period = "" if target.horizon is None else f" by {target.time} = {target.horizon:g}"
    return clean(
        f'The event is {target.outcome} = "{model.classes[1]}"{period}. '
        f'Its risk is in "{columns[1]}".'
    )


def describe_cautions(scores: Scores) -> list[str]:
    """Paragraphs on everything that may make a risk less reliable."""
    model, ids = scores.model, scores.patients.ids
    paragraphs = [
        f"{found.severity.capitalize()}: {clean(str(found.message))}"
        for found in scores.patients.findings
    ]
    if len(repeated := pd.unique(ids[pd.Index(ids).duplicated()])):
        paragraphs.append(f"Note: ids with several rows, each scored: {quoted(repeated)}.")
    if (blank := scores.empty.all(axis=1)).any():
        paragraphs.append(
            f"Warning: no input has a value for {quoted(ids[blank])}. Such a risk says nothing "
            "about the patient."
        )
    if unseen := scores.patients.unseen:
        lines = [
            f"{key}: {quoted(new)} (the model knows {quoted(model.columns[key].rule.levels, 8)})"
            for key, new in unseen.items()
        ]
        paragraphs.append(_listing("Warning: categories unseen in training, read as empty", lines))
    if outside := scores.by_input(scores.outside):
        position = {key: j for j, key in enumerate(model.columns)}
        lines = []
        for key, count in outside.items():
            (low, high), j = model.ranges[key], position[key]
            worst = np.nanargmax(np.maximum(low - scores.values[:, j], scores.values[:, j] - high))
            lines.append(
                f"{key}: {count_patients(count)} outside {low:g} to {high:g}; the furthest is "
                f"{scores.values[worst, j]:g} ({quoted([ids[worst]])})"
            )
        paragraphs.append(_listing("Warning: values outside the training range", lines))
    if empty := scores.by_input(scores.empty):
        lines = [f"{key}: {count_patients(count)}" for key, count in empty.items()]
        paragraphs.append(_listing("Note: empty inputs, handled as in training", lines))
    return paragraphs


def count_patients(count: int) -> str:
    return f"{count:,} patient{'s' * (count != 1)}"


def _listing(title: str, lines: list[str]) -> str:
    shown = [clean(line) for line in lines[:_LISTED_INPUTS]]
    if len(lines) > len(shown):
        shown.append(f"and {len(lines) - len(shown):,} more")
    return "\n  ".join([f"{title}:", *shown])
