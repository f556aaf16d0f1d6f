"""Building blocks of results.json. A number that cannot be computed is null, never NaN."""

import math
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


def _finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


Number = Annotated[float | None, AfterValidator(_finite_or_none)]


class Part(BaseModel):
    """A part of the file. A field added in a later release must have a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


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


Measures = dict[str, Estimate]  # by metric, in the order of display
