"""What the models learnt: diagnostics over folds, importance, and the logistic equation."""

from typing import Literal

from pydantic import JsonValue

from prognofuse.results.schema.base import Number, Part, Spread


class Selection(Part):
    n_folds: int
    n_selected: Spread  # features per fold
    n_ever_selected: int
    shares: dict[str, float]  # feature -> share of folds; the most frequent, in falling order


class Search(Part):
    """The best score so far after each round: mean, least and greatest over folds."""

    mean: list[Number]
    minimum: list[Number]
    maximum: list[Number]


class FoldSettings(Part):
    repeat: int  # counted from 0, like fold
    fold: int
    values: dict[str, JsonValue]


class LassoPath(Part):
    penalties: list[float]
    chosen: float
    coefficients: dict[str, list[float]]  # feature -> its coefficient at each penalty


class SweepPoint(Part):
    variance_floor: float
    n_varying: int  # columns that reach it
    importance_floor: float
    n_kept: int  # columns that reach both
    auc: float  # in inner folds


class ViewScreening(Part):
    """How a wide view was cut down by variance and then by a forest's importance."""

    sweep: list[SweepPoint]  # the first of those with the best AUC was chosen
    importance: dict[str, float]  # of the columns kept, in falling order


class Diagnostics(Part):
    """Keys are English titles, then labels; see `Results.labels`."""

    n_folds: int
    weights: dict[str, dict[str, Spread]]
    selected: dict[str, Selection]
    searches: dict[str, Search]
    settings: list[FoldSettings]
    seconds: dict[str, Spread]
    notes: dict[str, int]  # note -> number of folds that made it
    lasso_paths: dict[str, LassoPath]  # of the final model if there is one, else the first fold
    traces: dict[str, Search] = {}  # by setting: its value in the best candidate after each round
    screenings: dict[str, ViewScreening] = {}  # by view; of the same fit as `lasso_paths`
    weighted_parts: list[str] = []  # of that fit too; the folds may have others


class Importance(Part):
    """What shuffling a view or a feature among held-out patients cost."""

    name: str
    view: str
    auc_drop: Spread
    loss_rise: Spread  # log loss; steadier than AUC for single features


class RiskCurve(Part):
    """Mean predicted risk if everyone had each value (partial dependence)."""

    column: str
    values: list[float]  # for a number
    levels: list[str]  # for a category
    risks: dict[str, list[float]]  # by class


class ShapBand(Part):
    """Contributions to risk among patients with similar values of a feature."""

    level: str | None  # a category's level
    position: float | None  # a number's rank, 0 (lowest) to 1; both are None for empty cells
    n: int
    mean: float
    quantiles: list[float]  # 10%, 25%, 50%, 75% and 90%


class ShapFeature(Part):
    column: str
    mean_absolute: float
    bands: list[ShapBand]


class Shap(Part):
    n_patients: int
    base_risk: float
    features: list[ShapFeature]  # by falling mean_absolute
    rest_mean_absolute: Number  # all other features, taken together


class Explanation(Part):
    """Of the primary recipe. Importance is held out; the rest describes the final model."""

    views: list[Importance]  # by falling auc_drop
    features: list[Importance]  # the leading ones, by falling loss_rise
    n_features_tried: int  # per fold; fewer than all in very wide data
    risk_curves: list[RiskCurve]
    shap: dict[str, Shap]  # by class


class Term(Part):
    """Adds coefficient x value for a number, or coefficient if a category has this level."""

    column: str
    view: str
    level: str | None
    reference: str | None  # the level that adds nothing
    coefficient: float
    odds_ratio: Number  # per unit, or against the reference level
    sd: Number  # of a number
    odds_ratio_per_sd: Number
    knots: list[float] = []  # of a spline, whose terms have no ratios
    cubic: int = 0  # which of its cubic terms this is, from 1; 0 for the value itself


class Tick(Part):
    label: str  # empty for the many that only trace a spline
    value: float | None  # None for a category's level
    points: float


class Axis(Part):
    """A column, or (kind "score") a whole view: the sum of that view's terms."""

    name: str
    view: str
    kind: Literal["number", "category", "score"]
    n_columns: int
    ticks: list[Tick]  # points are linear in value, between ticks and beyond them


class RiskTick(Part):
    risk: float
    points: float


class Nomogram(Part):
    """Log odds = logit_at_zero + logit_per_point x total points. The longest axis spans 100."""

    axes: list[Axis]
    max_total: float  # draw the total-points axis from 0 to here
    risk_ticks: list[RiskTick]
    logit_at_zero: float
    logit_per_point: float


class Equation(Part):
    """Log odds of `outcome` against `versus`, in the columns' own units.

    With more than two classes there is one for each class but the first, and its nomogram
    gives the risk of `outcome` among patients who have either of the two.
    """

    outcome: str
    versus: str
    intercept: float
    terms: list[Term]
    nomogram: Nomogram | None  # None if no column has any effect


class Logistic(Part):
    recipe: str
    penalised: bool  # if so, odds ratios are shrunk towards 1 and have no valid interval
    fill: dict[str, float | str]  # column -> what stands in for an empty cell
    equations: list[Equation]
