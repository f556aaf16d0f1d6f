"""One way in which the models were tested: cross-validation, a test cohort, or site by site."""

from typing import Literal

from prognofuse.cohort.model import Flow
from prognofuse.results.schema.base import Measures, Part
from prognofuse.results.schema.studied.patients import FollowUp, Patients
from prognofuse.results.schema.survival import RiskGroups
from prognofuse.results.schema.tested.across_sites import Pooled
from prognofuse.results.schema.tested.against import Against
from prognofuse.results.schema.tested.evaluation import Shift
from prognofuse.results.schema.tested.performance import Performance, Stratum, Subgroups

Scheme = Literal["cross_validation", "user_folds", "holdout", "user_split", "external"]
CohortSource = Literal["column", "holdout", "sheet", "file"]

# The names of validations, apart from test cohorts that the data name.
CROSS_VALIDATION, HOLDOUT, EXTERNAL = "cross_validation", "holdout", "external"
BY_SITE: Literal["by_site"] = "by_site"


class Design(Part):
    """Of the validation by site, format 1 did not record `folds` and `n_train`: they are 0."""

    scheme: Scheme | Literal["by_site"]
    folds: int
    repeats: int
    grouped: bool
    weighted: bool  # for censoring
    n_train: int  # mean over folds
    n_tested: int  # distinct rows
    tested_class_counts: list[int]
    # "test_set": patient-level variance (DeLong's for AUC).
    # "cross_validation": the same, widened for the overlap between training sets.
    intervals: Literal["test_set", "cross_validation"]


class CohortDetails(Patients):
    """The training cohort, or a test cohort with what its checks found."""

    flow: Flow
    follow_up: FollowUp | None = None
    source: CohortSource | None = None  # of a test cohort, like all that follows
    shifts: list[Shift] = []  # from the training cohort; miscodings first, and at most 100
    n_shifted: int = 0
    overlap: bool = False  # many seem to be training patients, and the user allowed that
    vouched: list[str] = []  # columns whose unit and coding the user vouched for


class Validation(Part):
    """The dictionaries are by recipe. The validation by site has `models` and those of sites."""

    design: Design
    cohort: Patients  # those who were tested
    details: CohortDetails | None = None  # of a test cohort or a hold-out
    models: dict[str, Measures]  # macro averages with more than two classes
    performance: dict[str, Performance] = {}
    subgroups: list[Subgroups] = []  # of the primary recipe
    sites: dict[str, list[Stratum]] = {}  # largest first
    across_sites: dict[str, Pooled] | None = None  # with sites: the primary recipe's, by metric
    against: dict[str, Against] = {}  # the primary recipe against each column of `--against`
    risk_groups: RiskGroups | None = None  # of the primary recipe, for time to event
