"""The LASSO scores of the recipe `signature`, and what they add to the clinical columns."""

from typing import Literal

from prognofuse.results.schema.base import Measures, Number, Part
from prognofuse.results.schema.tested.performance import Curves

Stage = Literal["clinical", "signature", "combined"]


class ScoreTerm(Part):
    """Adds coefficient x value, once an empty cell is `fill` and the value is within its limits.

    The value of a category's `level` is 1 or 0.
    """

    column: str
    level: str | None
    coefficient: float
    fill: float
    least: float
    most: float
    per_sd: float  # The coefficient times the limited values' standard deviation.
    n_folds_kept: int  # Of `Signature.n_folds`.


class LassoSearch(Part):
    """The lists follow the falling `penalties`, in which the last three fields are positions."""

    penalties: list[float]
    deviance: list[float]  # Held out, per patient.
    standard_error: list[float]
    n_kept: list[int]
    paths: dict[str, list[float]]  # Standardised coefficients, of the leading features.
    best: int
    simplest: int  # The largest penalty within one standard error of the best.
    chosen: int


class SignatureScore(Part):
    """The intercept plus the terms. It has mean 0 and variance 1 in the training patients."""

    name: str  # Its column in the regression tables, the equation and the nomogram.
    view: str
    of_class: str | None  # With more than two classes, each has a score.
    n_columns: int  # That LASSO chose from.
    n_lacking: int  # Training patients with none of the view.
    search: LassoSearch | None  # None if no column varied, or the patients were too few.
    # Why the model has no such score: LASSO kept nothing, or out of fold the score pointed the
    # wrong way, alone or beside the other columns.
    lack: Literal["nothing_kept", "did_not_hold", "added_nothing"] | None = None
    intercept: float = 0.0
    terms: list[ScoreTerm] = []
    levels: dict[str, list[str]] = {}  # Of each category among the terms, kept by LASSO or not.
    permutation_p: Number = None  # Of the view, given the model's other columns.
    widening: Number = None  # The factor on the standard error of the score's adjusted ratio.


class StageModel(Part):
    measures: Measures
    curves: dict[str, Curves]  # By class or horizon.
    gain: Measures = {}  # The combined model minus this one.


class Signature(Part):
    """It describes the final fit. `n_folds` are the cross-validation's, or else the inner ones."""

    recipe: str
    rule: Literal["min", "1se"]
    min_features: int
    n_inner_folds: int
    n_folds: int
    clinical: list[str]  # The columns that pass straight to the second stage.
    scores: list[SignatureScore]
    # By validation. It is empty unless there are both clinical columns and a wide view.
    models: dict[str, dict[Stage, StageModel]] = {}

    @property
    def kept(self) -> list[SignatureScore]:
        return [score for score in self.scores if score.lack is None]
