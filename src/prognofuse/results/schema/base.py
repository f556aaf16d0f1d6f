"""Building blocks of results.json. A number that cannot be computed is null, never NaN."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue, ValidationInfo

from prognofuse.messages import Message


def _finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _withhold(value: Any, info: ValidationInfo) -> Any:
    """Put in the stand-ins that `Part.withholding` hands over."""
    match value:
        case str() if info.context:
            return info.context.get(value, value)
        case list():
            return [_withhold(item, info) for item in value]
        case dict():
            return {key: _withhold(item, info) for key, item in value.items()}
        case Message():
            return replace(value, values=_withhold(value.values, info))
    return value


Number = Annotated[float | None, AfterValidator(_finite_or_none)]

# No part has a plain `str`: a test sees to that. Whatever comes from the user's tables is
# `UserText`, or holds it, and so is withheld where it could tell of one patient.
UserText = Annotated[str, AfterValidator(_withhold)]
UserValues = Annotated[dict[str, JsonValue], AfterValidator(_withhold)]
UserMessage = Annotated[Message, AfterValidator(_withhold)]
OwnText = Annotated[str, "own"]  # Prognofuse's codes and labels
OwnValues = Annotated[dict[str, JsonValue], "own"]  # settings and parameters
OwnMessage = Annotated[Message, "own"]


class Part(BaseModel):
    """A part of the file. A field added in a later release must have a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def withholding(self, stand_ins: Mapping[str, str]) -> Self:
        """A copy in which these texts of the user's are replaced, wherever they stand."""
        if not stand_ins:
            return self
        return self.model_validate(self.model_dump(round_trip=True), context=stand_ins)


class Estimate(Part):
    """A value and its 95% interval."""

    estimate: Number = None
    low: Number = None
    high: Number = None


class Spread(Part):
    """How a value varied over folds. This describes the folds; it is no confidence interval."""

    mean: Number
    sd: Number
    minimum: Number
    maximum: Number


Measures = dict[OwnText, Estimate]  # by metric, in the order of display
