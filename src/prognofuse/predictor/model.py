"""A fitted model as plain data: its inputs, its arithmetic and what is known of it."""

import os
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from prognofuse import __version__
from prognofuse.errors import InputError
from prognofuse.outcomes.target import SCORE, TIME_TO_EVENT, Target
from prognofuse.predictor.archive import DAMAGE, damaged, read_archive, write_archive
from prognofuse.predictor.arrays import Floats, require
from prognofuse.predictor.nodes import AnyNode, Node, reporting, split_incidence
from prognofuse.tables import Column, Encoded, encode
from prognofuse.tables.values.rules import with_counts

_CELLS_AT_ONCE = 2**20
# A model's own steps are shorter, to stay in the cache, but must repay each node's preparation.
_CELLS_IN_A_STEP, _FEWEST_ROWS_IN_A_STEP = 2**18, 64


class Model(BaseModel):
    """A fitted model that needs no learning library.

    Attributes
    ----------
    recipe : str
        The recipe that was fitted.
    columns : dict of str to Column
        The inputs in order, each with its view and the rule by which it is read.
    target : Target
        What the columns of a prediction mean.
    ranges : dict of str to (float, float)
        Least and greatest training value of each numeric input.
    info : dict
        What the study recorded: the outcome, validated performance and cohort summaries.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    recipe: str
    columns: Annotated[dict[str, Column], Field(min_length=1, repr=False)]
    target: Annotated[Target, Field(repr=False)]
    ranges: Annotated[dict[str, tuple[float, float]], Field(repr=False)]
    root: Annotated[AnyNode, Field(repr=False)]
    info: Annotated[dict[str, JsonValue], Field(repr=False)] = {}
    made_by: str = __version__

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        require(self.ranges.keys() <= self.columns.keys(), "a range belongs to no column")
        n_outputs = self.root.output_width(len(self.columns))
        require(n_outputs == len(self.target.outputs), "its outputs and its target differ")
        if self.target.kind == TIME_TO_EVENT:
            times = split_incidence(self.root)[1].at
            require(np.array_equal(times, self.target.times), "its times and its target differ")
        return self

    @property
    def classes(self) -> tuple[str, ...]:
        """The outcome's classes, in the order of the risks. Of two, the second is the event."""
        return self.target.classes

    classes_ = property(lambda self: np.array(self.classes))  # As scikit-learn names it.

    @property
    def holds_patient_rows(self) -> bool:
        """Whether the file holds training rows, as kernel and neighbour models must."""
        return self.root.holds_rows

    @property
    def inputs(self) -> dict[str, Column]:
        """`columns`, with what the ranges add to their rules: in a count, `none` is 0."""
        return with_counts(self.columns, self.ranges)

    @property
    def predictors(self) -> list[str]:
        """The keys of the inputs, but for those that only name a scanner or other batch."""
        return [key for key, column in self.columns.items() if not column.rule.batch]

    def encode(self, frame: pd.DataFrame) -> Encoded:
        """Read the model's columns from a raw table, by name and by the stored rules."""
        return encode(frame, {key: column.rule for key, column in self.inputs.items()})

    def predict_proba(self, frame: pd.DataFrame) -> Floats:
        """Return each row's risk of each class; for time to event, by the main horizon."""
        return self.target.class_risks(self.predict_target(frame))

    def predict_target(self, frame: pd.DataFrame) -> Floats:
        """Return each row's prediction, whose columns `target` describes."""
        return self.predict_encoded(self.encode(frame).values)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Return each row's likeliest class; for time to event, a score: higher is sooner."""
        values = self.predict_target(frame)
        if self.target.kind == TIME_TO_EVENT:
            return values[:, SCORE]
        return self.classes_[values.argmax(axis=1)]

    def predict_risk(self, frame: pd.DataFrame, times: ArrayLike, cause: int = 1) -> Floats:
        """Return the event's cumulative incidence, rows x times; with `cause=2`, its rival's."""
        if self.target.kind != TIME_TO_EVENT:
            raise InputError("recipe.curves.of_classes")
        incidence = split_incidence(self.root)[1]
        request = incidence.check_request(times, cause)
        return incidence.risks(self.log_ratios(self.encode(frame).values), *request)

    def log_ratios(self, X: Floats) -> Floats:
        """Of a model of time to event, what its last node reads for rows that `encode` has read."""
        log_ratios = in_steps(split_incidence(self.root)[0], X)
        if not (valid := np.isfinite(log_ratios).all(axis=1)).all():
            raise InputError("stored.no_prediction", n=np.argmin(valid) + 1)
        return log_ratios

    def for_target(self, target: Target) -> Self:
        """A model of time to event, giving its risks at another target's times."""
        root = reporting(self.root, target.times)
        return self.model_copy(update={"root": root, "target": target})

    def predict_encoded(self, X: Floats) -> Floats:
        """Return the predictions for rows that `encode` has read."""
        return self.checked(in_steps(self.root, np.asarray(X, dtype=np.float64)))

    def checked(self, risks: Floats) -> Floats:
        """What `root` gave, as predictions. Raises if a row of it is impossible."""
        with np.errstate(all="ignore"):
            valid = self.target.admits(risks)
        if not valid.all():
            raise InputError("stored.no_prediction", n=np.argmin(valid) + 1)
        return self.target.clip(risks)

    def limits(self) -> Floats:
        """The ends of each input's training range, as two rows. A category's are infinite."""
        return np.array([self.ranges.get(key, (-np.inf, np.inf)) for key in self.columns]).T

    def save(self, path: str | os.PathLike[str], *, compress: bool = True) -> None:
        """Write the model file."""
        content = {name: value for name, value in self if name != "root"}
        content["holds_patient_rows"] = self.holds_patient_rows
        write_archive(content, self.root.model_dump(exclude_none=True), Path(path), compress)


def runs_of_rows(n_rows: int, width: int) -> list[slice]:
    """Runs that are short enough for a model to predict at once."""
    step = max(1, _CELLS_AT_ONCE // max(64, width))
    return [slice(first, first + step) for first in range(0, max(1, n_rows), step)]


def in_steps(node: Node, X: Floats) -> Floats:
    """Apply a node to a few rows at a time, which bounds the memory that its stages take."""
    step = max(_FEWEST_ROWS_IN_A_STEP, _CELLS_IN_A_STEP // max(64, X.shape[1]))
    with np.errstate(all="ignore"):
        return np.vstack([node(X[i : i + step]) for i in range(0, max(1, len(X)), step)])


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model file, after checking all of it. Loading never runs code from the file."""
    path = Path(path)
    content = read_archive(path)
    try:
        if content.pop("format_version") == 1:  # It could predict only classes.
            content["target"] = Target.of_classes(content.pop("classes"))
        recorded = content.pop("holds_patient_rows")
        model = Model.model_validate(content)
        require(recorded == model.holds_patient_rows, "it misstates whether it holds patients")
        model.predict_encoded(np.full((1, len(model.columns)), np.nan))
    except ValidationError as error:
        raise damaged(path, error.errors()[0]["msg"]) from error
    except DAMAGE as error:
        raise damaged(path, str(error).partition("\n")[0]) from error
    return model
