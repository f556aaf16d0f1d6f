"""What the columns of a prediction mean. Model files and results store it."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

CLASSES, TIME_TO_EVENT = "classes", "time-to-event"
CLASS_PREFIX, RISK_PREFIX = "p_", "risk_"
SCORE, MAIN_HORIZON = 0, 1  # Columns of a prediction of time to event.
_ROUNDING, _ROUNDING_OF_SUMS = 1e-9, 1e-5


def time_label(time: float) -> str:
    """A time as keys and headers write it: 36, or 2.5."""
    return f"{time:.10g}"


class Output(BaseModel):
    """One column of a prediction. A limit of None is no limit."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    label: str  # its key in results.json, such as a class
    header: str  # in tables of predictions
    least: float | None = None
    most: float | None = None


class Target(BaseModel):
    """The columns that a model gives for a kind of outcome, and what makes a row of them valid."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str
    outputs: Annotated[tuple[Output, ...], Field(min_length=1)]
    sums_to_one: bool = False
    # Of time to event:
    horizons: tuple[float, ...] = ()  # the main one first
    grid: tuple[float, ...] = ()  # further times, over which the Brier score is integrated
    statuses: tuple[str, ...] = ()  # the labels of no event and of the event
    competing: tuple[str, ...] = ()  # the labels of competing events
    unit: str | None = None  # "days", "months" or "years", if known

    @classmethod
    def of_classes(cls, classes: Iterable[str]) -> Self:
        """One risk for each class. Of two, the second is the event."""
        risks = (
            Output(label=each, header=CLASS_PREFIX + each, least=0, most=1) for each in classes
        )
        return cls(kind=CLASSES, outputs=tuple(risks), sums_to_one=True)

    @classmethod
    def of_time_to_event(
        cls,
        horizons: Iterable[float],
        grid: Iterable[float] = (),
        *,
        classes: Sequence[str] = ("0", "1"),
        competing: Sequence[str] = (),
        unit: str | None = None,
    ) -> Self:
        """A score, then the event's risk by each horizon, then by each time of the grid."""
        horizons, grid = tuple(horizons), tuple(grid)
        labels = [*map(time_label, horizons), *(f"grid_{step}" for step in range(len(grid)))]
        risks = (Output(label=each, header=RISK_PREFIX + each, least=0, most=1) for each in labels)
        return cls(
            kind=TIME_TO_EVENT,
            outputs=(Output(label="score", header="score"), *risks),
            horizons=horizons,
            grid=grid,
            statuses=tuple(classes),
            competing=tuple(competing),
            unit=unit,
        )

    @model_validator(mode="after")
    def _check_outputs(self) -> Self:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("an output is listed twice")
        if self.kind == CLASSES and not (self.sums_to_one and len(self.outputs) > 1):
            raise ValueError("classes need two or more risks that sum to 1")
        complete = len(self.outputs) == 1 + len(self.times) and len(self.statuses) == 2
        if self.kind == TIME_TO_EVENT and not (self.horizons and complete):
            raise ValueError("time to event needs a score, and a risk for each of its times")
        return self

    @property
    def times(self) -> tuple[float, ...]:
        """The times of the risks that follow the score."""
        return self.horizons + self.grid

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels of `class_risks`. Of two, the second is the event."""
        return self.statuses or self.labels

    def class_risks(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each class's risk. For time to event: of no event and of one, by the main horizon."""
        if not self.horizons:
            return values
        return np.column_stack([1 - values[:, MAIN_HORIZON], values[:, MAIN_HORIZON]])

    def table(self, values: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
        """A prediction as the columns of a table for users."""
        columns = list(zip(self.headers, values.T, strict=True))
        if not self.horizons:
            return dict(columns)
        headers = (CLASS_PREFIX + label for label in self.classes)
        by_class = zip(headers, self.class_risks(values).T, strict=True)
        return dict([*by_class, *columns[: 1 + len(self.horizons)]])

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(output.label for output in self.outputs)

    @property
    def headers(self) -> list[str]:
        return [output.header for output in self.outputs]

    @property
    def reported(self) -> dict[str, int]:
        """Positions by label: the horizons, or the outputs less the first of two that sum to 1."""
        if self.horizons:
            return {time_label(time): k for k, time in enumerate(self.horizons, MAIN_HORIZON)}
        first = 1 if self.sums_to_one and len(self.outputs) == 2 else 0
        return {label: column for column, label in enumerate(self.labels) if column >= first}

    def admits(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which rows are valid predictions, to within rounding."""
        valid = np.isclose(values, self.clip(values), rtol=0, atol=_ROUNDING) & np.isfinite(values)
        if self.sums_to_one:
            valid &= np.abs(values.sum(axis=1, keepdims=True) - 1) < _ROUNDING_OF_SUMS
        return valid.all(axis=1)

    def clip(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The values, each within its limits."""
        least = [-np.inf if each.least is None else each.least for each in self.outputs]
        most = [np.inf if each.most is None else each.most for each in self.outputs]
        return np.clip(values, least, most)
