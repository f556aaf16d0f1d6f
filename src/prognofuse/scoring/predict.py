"""Risks for new patients, and what in their values calls for care. Needs no learning library."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort import NewPatients
from prognofuse.messages import Message, message
from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats

ID = "patient_id"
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
        table = pd.DataFrame(self.model.target.table(self.risks))
        table.insert(0, ID, self.patients.ids)
        return table


def score(model: Model, patients: NewPatients) -> Scores:
    """Apply a model to the patients that `read_new_patients` has read for it."""
    values = model.encode(patients.frame).values
    return Scores(model, patients, values, model.predict_encoded(values))


def describe_target(model: Model) -> Message:
    """Which column of the risks means what. A model saved outside a study has no card to say."""
    card, columns = model.info, model.target.headers
    outcome = str(card["outcome"]) if card.get("outcome") else message("predict.outcome")
    if len(columns) > 2:
        return message("predict.classes", outcome=outcome, columns=columns)
    event: dict[str, Any] = {"outcome": outcome, "event": model.classes[1], "column": columns[1]}
    if isinstance(horizon := card.get("horizon"), int | float):
        return message("predict.event_by", **event, time=str(card.get("time")), horizon=horizon)
    return message("predict.event", **event)


def describe_cautions(scores: Scores) -> list[Message]:
    """Everything that may make a risk less reliable."""
    patients, ids, columns = scores.patients, scores.patients.ids, scores.model.columns
    cautions = [message(f"predict.{f.severity}", finding=f.message) for f in patients.findings]
    if (repeated := pd.Index(ids).duplicated()).any():
        cautions.append(message("predict.repeated_ids", ids=pd.unique(ids[repeated])))
    if (blank := scores.empty.all(axis=1)).any():
        cautions.append(message("predict.no_values", ids=ids[blank]))
    unseen = [
        message("predict.unseen_line", column=key, new=new, known=columns[key].rule.levels)
        for key, new in patients.unseen.items()
    ]
    outside = [_outside_line(scores, key, n) for key, n in scores.by_input(scores.outside).items()]
    empty_counts = scores.by_input(scores.empty)
    empty = [message("predict.empty_line", column=key, n=n) for key, n in empty_counts.items()]
    lists = {"predict.unseen": unseen, "predict.outside": outside, "predict.empty": empty}
    return cautions + [_listing(heading, lines) for heading, lines in lists.items() if lines]


def _outside_line(scores: Scores, key: str, n: int) -> Message:
    low, high = scores.model.ranges[key]
    values = scores.values[:, list(scores.model.columns).index(key)]
    furthest = np.nanargmax(np.maximum(low - values, values - high))
    value, id = values[furthest], scores.patients.ids[furthest]
    return message("predict.outside_line", column=key, n=n, low=low, high=high, value=value, id=id)


def _listing(heading: str, lines: list[Message]) -> Message:
    if (n_more := len(lines) - _LISTED_INPUTS) > 0:
        lines = [*lines[:_LISTED_INPUTS], message("predict.more_lines", n=n_more)]
    return message(heading, lines=lines)
