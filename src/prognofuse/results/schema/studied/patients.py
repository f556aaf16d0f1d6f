"""Who was studied: flow, findings, baseline tables, sample size and follow-up."""

from typing import Literal

from pydantic import JsonValue

from prognofuse.cohort.findings import entry_of
from prognofuse.cohort.model import Flow
from prognofuse.measure.contrasts import Test
from prognofuse.messages import Fix, Message
from prognofuse.outcomes.target import Target
from prognofuse.results.schema.base import Estimate, Number, Part


class LeftOut(Part):
    """A column that is not a predictor, with the code of the reason."""

    view: str
    column: str
    code: str


class Finding(Part):
    code: str
    severity: Literal["stop", "warning", "note"]
    message: str  # in English; `finding.<code>` of the catalogue words it from `details`
    details: dict[str, JsonValue]
    fixes: list[Fix] = []

    def worded(self, **changes: JsonValue) -> Message:
        return Message(entry_of(self.code, self.details), self.details | changes, tuple(self.fixes))


class View(Part):
    name: str
    n_numbers: int
    n_categories: int
    missing_share: float  # of its cells
    n_patients_without: int  # patients for whom all its cells are empty
    columns: list[str] = []  # only of a wide view, which the baseline table leaves out


class Horizon(Part):
    """What follow-up says of one horizon."""

    time: float
    rate: Estimate  # the event's cumulative incidence
    n_events: int  # by then
    n_censored_early: int
    at_risk: int


class FollowUp(Part):
    """The event's cumulative incidence (Aalen-Johansen) in the whole cohort.

    A study of classes has this too if it was run when follow-up gave only two classes.
    """

    horizon: float  # the main one
    n_censored_early: int
    rate: Estimate  # at the horizon
    crude_rate: Number = None  # had the early-censored been dropped; only in a study of classes
    times: list[float]  # an even grid from 0
    rates: list[Estimate]
    at_risk: list[int]
    ticks: list[int] = []  # positions in `times` of round ones, for the numbers at risk
    horizons: list[Horizon] = []  # the main one first
    median: Estimate = Estimate()  # of follow-up, by reverse Kaplan-Meier
    median_time: Estimate = Estimate()  # to the event; null if not reached
    n_competing: int = 0
    competing_rates: list[Estimate] = []  # at `times`


class Patients(Part):
    n_patients: int  # rows
    class_counts: list[int]
    n_groups: int | None = None
    n_sites: int | None = None


class CohortSummary(Patients):
    """For an outcome that is not classes, the classes are the strata of its splits."""

    outcome: str
    target: Target
    classes: list[str]  # with two classes, the second is the event
    class_shares: list[float]  # with follow-up, by the main horizon
    views: list[View]
    flow: Flow
    left_out: list[LeftOut]
    findings: list[Finding]
    follow_up: FollowUp | None


class Description(Part):
    """One column in one set of patients: moments and quartiles, or counts by level."""

    n: int  # with a value
    missing: int
    mean: Number = None
    sd: Number = None
    median: Number = None
    q1: Number = None
    q3: Number = None
    counts: list[int] = []  # in the order of the row's levels; empty for 1 to 4 values
    shares: list[Number] = []  # of those with a value


class BaselineRow(Part):
    column: str
    view: str
    summary: Literal["mean_sd", "median_iqr", "counts"]  # which to show
    levels: list[str]  # empty unless summary is "counts"
    overall: Description | None  # None when two cohorts are compared
    groups: list[Description]
    test: Test | Literal["anova"] | None  # "anova", with equal variances, is no longer run
    p: Number
    smd: Number  # unsigned; with more than two groups, the largest between any two


class BaselineTable(Part):
    """Groups are classes, ["training", "test"], sites, or ["development", "external"].

    Several test cohorts follow "training" under their own names.
    """

    by: Literal["outcome", "split", "site", "cohort"]
    groups: list[str]
    sizes: list[int]
    n_pooled_sites: int = 0  # if not 0, the last group pools this many smaller sites
    rows: list[BaselineRow]
    omitted: dict[str, int]  # view -> number of its columns that are not listed


class SampleSize(Part):
    """Riley's criteria. With more than two classes, the most demanding pair of classes."""

    parameters: int
    prevalence: float
    cox_snell: float  # assumed in advance, as 15% of its greatest possible value
    for_shrinkage: int
    for_optimism: int
    for_mean_risk: int
    required: int
    required_events: int
    available: int  # patients, or groups if rows are grouped
    events: int  # patients in the event class, or in the smallest of more than two
    events_per_parameter: float
    enough: bool
    # What `parameters` counts: all columns; the primary regression's terms before selection, with
    # one for a score; or what a ridge penalty left, which is never `enough`, as the data chose it.
    counted: Literal["columns", "terms", "effective"] = "columns"
    candidates: int | None = None  # of all columns
    borne: int | None = None  # the most for which the patients meet the criteria of overfitting
    with_scores: int | None = None  # if wide views make them too many: those of `signature`
    required_with_scores: int | None = None
    # For time to event, where `prevalence` is the share of patients in whom the event was seen:
    event_rate: Number = None  # per patient and unit of time
    mean_follow_up: Number = None
