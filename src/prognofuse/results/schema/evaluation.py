"""What an external evaluation adds to the usual results."""

from typing import Literal

from prognofuse.results.schema.base import (
    Measures,
    Number,
    OwnText,
    Part,
    UserMessage,
    UserText,
    UserValues,
)
from prognofuse.results.schema.patients import Description

ShiftCode = Literal["coding", "scale", "new_levels", "missing", "constant", "shifted"]


class Shift(Part):
    """A column that differs from the development cohort's.

    coding: a few codes in one cohort, and other codes or amounts in the other.
    scale: probably another unit.
    new_levels: categories that the model never saw. missing: empty much more or less often.
    constant: one value for everyone in just one cohort. shifted: a large standardised difference.
    """

    column: UserText
    view: UserText
    code: ShiftCode
    message: UserText  # `wording`, in English
    wording: UserMessage | None = None
    details: UserValues
    smd: Number
    levels: list[UserText]
    development: Description
    external: Description


class Recalibration(Part):
    """The recalibrated copy. New log odds = intercept + slope x old log odds."""

    method: Literal["intercept", "slope"]  # "slope" refits the intercept too
    file: OwnText
    intercepts: list[float]  # one for each class but the first, against the first
    slope: float
    folds: int
    repeats: int
    before: Measures  # brier, log_loss, calibration_intercept, calibration_slope
    after: Measures  # the same keys, cross-validated
    change: Measures  # brier and log_loss, after minus before: below 0 is a gain


class Evaluation(Part):
    model_file: UserText
    development_patients: int | None
    development_class_counts: list[int]
    development_measures: Measures  # as validated when the model was built
    development_horizon: float | None = None  # differs from the cohort's if units of time do
    shifts: list[Shift]  # miscodings first; at most 100
    n_shifted: int
    recalibration: Recalibration | None
    same_patients: bool = False  # the summaries equal the development cohort's: not external
