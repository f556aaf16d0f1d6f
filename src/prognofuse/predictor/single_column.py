"""The risks that one column alone gives, such as a stage or a score, as plain numbers."""

from typing import Any, Literal, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, PositiveFloat, field_serializer, model_validator

from prognofuse.predictor.arrays import Floats, require
from prognofuse.predictor.nodes.incidence import Incidence

Form = Literal["plain", "logarithm", "log_odds", "rank"]
_LEAST_RISK = 1e-4


class _Numbers(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Trend(_Numbers):
    """A rising function of the column, less `centre` and times `scale`."""

    form: Form
    unit: PositiveFloat = 1.0  # The logarithm is straight below this, and so allows 0 and below.
    landmarks: tuple[float, ...] = (0.0,)  # rising values, between which a rank is interpolated
    ranks: tuple[float, ...] = (0.0,)  # their normal scores
    centre: float = 0.0
    scale: float = 1.0

    def __call__(self, at: Floats) -> Floats:
        return (self._curve(at) - self.centre) * self.scale

    def _curve(self, at: Floats) -> Floats:
        if self.form == "plain":
            return at
        if self.form == "logarithm":
            return np.arcsinh(at / self.unit)
        if self.form == "log_odds":
            bounded = scipy.special.logit(np.clip(at, _LEAST_RISK, 1 - _LEAST_RISK))
        else:
            bounded = np.interp(at, self.landmarks, self.ranks)
        # The last term keeps values past the bounds in their order.
        span = np.ptp(self.landmarks) or 1.0
        return bounded + 1e-6 * np.arctan((at - np.mean(self.landmarks)) / span)


class Shape(_Numbers):
    """A trend, and at each knot a departure from it."""

    trend: Trend | None
    knots: tuple[float, ...] = ()

    def design(self, values: Floats) -> Floats:
        """Rows x terms. Departures are joined by straight lines between the knots."""
        hats = [np.interp(values, self.knots, unit) for unit in np.eye(len(self.knots))]
        return np.column_stack([self.trend(values), *hats] if self.trend else hats)


class Effect(_Numbers):
    """The log odds of a class against the first, or the log hazard ratio of a cause."""

    shape: Shape
    coefficients: tuple[float, ...]
    intercept: float = 0.0

    def __call__(self, values: Floats) -> Floats:
        return self.intercept + self.shape.design(values) @ np.array(self.coefficients)


class ColumnModel(_Numbers):
    """It has an `incidence` if the outcome is time to event. It holds no patient's own value."""

    effects: tuple[Effect, ...]
    incidence: Incidence | None = None

    def predict(self, values: Floats, times: ArrayLike = ()) -> Floats:
        """Each class's risk; or a score and the risks by `times`."""
        distinct, position = np.unique(values, return_inverse=True)  # So that ties stay exact.
        effects = np.column_stack([effect(distinct) for effect in self.effects])
        if self.incidence:
            return self.incidence.reporting(times)(effects)[position]
        log_odds = np.column_stack([np.zeros(len(distinct)), effects])
        return scipy.special.softmax(log_odds, axis=1)[position]

    @field_serializer("incidence")
    def _as_lists(self, incidence: Incidence | None) -> dict[str, Any] | None:
        if incidence is None:
            return None
        return {name: np.asarray(value).tolist() for name, value in incidence}

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if self.incidence:
            self.incidence.output_width(len(self.effects))
        require(np.isfinite(self.predict(np.zeros(1))).all(), "a risk is not finite")
        return self
