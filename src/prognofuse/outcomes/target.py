"""What the columns of a prediction mean. Model files and results store it."""

from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

CLASSES = "classes"
CLASS_PREFIX = "p_"
_ROUNDING, _ROUNDING_OF_SUMS = 1e-9, 1e-5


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

    @classmethod
    def of_classes(cls, classes: Iterable[str]) -> Self:
        """One risk for each class. Of two, the second is the event."""
        risks = (
            Output(label=each, header=CLASS_PREFIX + each, least=0, most=1) for each in classes
        )
        return cls(kind=CLASSES, outputs=tuple(risks), sums_to_one=True)

    @model_validator(mode="after")
    def _check_outputs(self) -> Self:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("an output is listed twice")
        if self.kind == CLASSES and not (self.sums_to_one and len(self.outputs) > 1):
            raise ValueError("classes need two or more risks that sum to 1")
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(output.label for output in self.outputs)

    @property
    def headers(self) -> list[str]:
        return [output.header for output in self.outputs]

    @property
    def reported(self) -> dict[str, int]:
        """The positions of the outputs by label, less the first of two that sum to 1."""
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
