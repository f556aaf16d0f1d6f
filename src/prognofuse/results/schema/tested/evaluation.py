"""What an external evaluation adds to the usual results."""

from typing import Literal

from pydantic import JsonValue

from prognofuse.messages import Message
from prognofuse.results.schema.base import Measures, Number, Part
from prognofuse.results.schema.studied.patients import Description

ShiftCode = Literal["coding", "scale", "new_levels", "missing", "constant", "shifted"]


class Shift(Part):
    """A column that differs from the development cohort's.

    coding: a few codes in one cohort, and other codes or amounts in the other.
    scale: probably another unit.
    new_levels: categories that the model never saw. missing: empty much more or less often.
    constant: one value for everyone in just one cohort. shifted: a large standardised difference.
    """

    column: str
    view: str
    code: ShiftCode
    message: str  # `wording`, in English
    wording: Message | None = None
    details: dict[str, JsonValue]
    smd: Number
    levels: list[str]
    development: Description
    external: Description


class Recalibration(Part):
    """The recalibrated copy. New log odds = intercept + slope x old log odds.

    On the scale "log_hazard", the copy has the new cohort's baseline hazards, and its log hazard
    ratios are the old ones times `slope`. The intercept then sums up the change at the main
    horizon, in `log(-log(1 - risk))`.
    """

    method: Literal["intercept", "slope"]  # "slope" refits the intercept too
    file: str
    intercepts: list[float]  # one for each class but the first, against the first
    slope: float
    scale: Literal["log_odds", "log_hazard"] = "log_odds"
    competing_slope: float | None = None  # if the copy has a hazard of competing events
    folds: int
    repeats: int
    before: Measures  # losses, and measures of calibration
    after: Measures  # the same keys, cross-validated
    change: Measures  # the losses, after minus before: below 0 is a gain


class Evaluation(Part):
    model_file: str
    development_patients: int | None
    development_class_counts: list[int]
    development_measures: Measures  # as validated when the model was built
    development_horizon: float | None = None  # the model's main one
    shifts: list[Shift]  # miscodings first; at most 100
    n_shifted: int
    recalibration: Recalibration | None
    same_patients: bool = False  # the summaries equal the development cohort's: not external
    overlap: bool = False  # many seem to be development patients, and the user allowed that
    vouched: list[str] = []  # columns whose unit and coding the user vouched for
    time_factor: float = 1  # by which the cohort's times were brought to the model's unit
    one_horizon: bool = False  # a model of two classes, scored on follow-up: it has no curves
    dropped_censored: bool = False  # it was fitted without the early-censored, and needs refitting
