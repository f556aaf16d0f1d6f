"""How the models did on patients that they had not seen.

Whatever is keyed by class holds only the event class when there are two classes, and every
class against the rest when there are more. For time to event it is keyed by horizon instead, as
in "36", the main one first.
"""

from prognofuse.results.schema.base import Estimate, Measures, Number, Part, Spread


class Roc(Part):
    """The folds' curves, averaged on an even grid. Draw it from the point (0, 0)."""

    false_positive_rate: list[float]
    sensitivity: list[float]


class CalibrationBin(Part):
    n: int
    mean_risk: float
    observed: Estimate


class Calibration(Part):
    bins: list[CalibrationBin]  # by quantile of risk
    smooth_risk: list[float]  # a local linear curve; empty if the risks hardly vary
    smooth_observed: list[float]
    mean_risk: Number  # null, with empty curves, if follow-up ends before the horizon
    observed_rate: Number
    mean_error: Number  # mean distance of the smooth curve from the diagonal


class Decision(Part):
    thresholds: list[float]
    net_benefit: list[float]
    treat_all: list[float]


class Distribution(Part):
    """Histograms of risk, as shares that sum to 1, in patients with and without the class."""

    edges: list[float]
    with_outcome: list[float]
    without_outcome: list[float]


class Curves(Part):
    roc: Roc
    calibration: Calibration
    decision: Decision
    distribution: Distribution


class CutOff(Part):
    """Calling a patient positive at or above a threshold that was fixed in advance."""

    threshold: float
    from_training: bool  # the class's share of the training rows, averaged over folds
    flagged: float  # share of patients called positive
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate
    npv: Estimate
    net_benefit: Estimate


class Confusion(Part):
    """Rows are true classes and columns predicted ones."""

    counts: list[list[float]]  # patients, unweighted; the mean over repeats
    shares: list[list[Number]]  # of each true class, weighted for censoring


class DeLong(Part):
    """This recipe's AUC minus the primary one's, on a true hold-out."""

    difference: Estimate
    z: Number
    p: Number


class Stratum(Part):
    """Some of the patients. A measure is null where they are too few to estimate it."""

    label: str  # a level, a site, or a range such as "≤ 61"
    n: int
    class_counts: list[int]
    n_pooled_sites: int = 0  # if not 0, this many small sites pooled; word the label yourself
    measures: Measures  # the headline metrics
    intercepts: dict[str, Estimate] = {}  # of calibration, by class or horizon if there are several


class Subgroups(Part):
    column: str
    strata: list[Stratum]


class SiteValidation(Part):
    """Leave-one-site-out: each site is predicted by a model that never saw it."""

    overall: Measures  # AUC compares patients only within a held-out site or pool
    sites: list[Stratum]  # largest first


class Performance(Part):
    per_class: dict[str, Measures]  # empty with two classes
    difference: Measures = {}  # this recipe minus the primary one; empty for the primary
    by_horizon: dict[str, Measures] = {}  # for time to event
    difference_by_horizon: dict[str, Measures] = {}  # like `difference`
    delong: dict[str, DeLong] = {}  # by class; on a single test set, and not the primary's
    curves: dict[str, Curves]  # by class
    cut_offs: dict[str, list[CutOff]]  # by class
    confusion: Confusion | None  # only for an outcome of classes
    fold_aucs: list[Number]  # of the outcome's main metric
    seconds: Spread | None = None  # to fit one fold


class MainPerformance(Performance):
    """A recipe in the main validation, with its part of the validation by site."""

    leave_site_out: SiteValidation | None


class Variant(Part):
    """One cell of a comparison table."""

    row: str
    column: str
    measures: Measures  # auc, brier and six measures of the calls; c_index for time to event
    difference: Measures  # the same keys: this variant minus the recipe itself
    p_values: dict[str, Number] = {}  # of the differences that the recipe's paper tests
    holm: dict[str, Number] = {}  # the same, adjusted for all the tests in the table
    over_folds: dict[str, Spread]  # the same keys
    roc: Roc  # with more than two classes, the mean of their curves
    seconds: Spread


class Presentation(Part):
    """What a recipe's tables of comparisons show."""

    measures: tuple[str, ...] = ("accuracy", "sensitivity", "specificity", "brier")
    mean_and_sd: bool = False
    seconds: bool = False
    tests: bool = False
    roc: tuple[str, ...] = ()  # the catalogue's keys of the tables to draw; by default the first


class ComparisonTable(Part):
    recipe: str
    title: str
    rows: list[str]
    columns: list[str]
    variants: list[Variant]  # not every pair of row and column need be present
