"""The layout of results.json, as pydantic models."""

# ruff: noqa: F401 (this module only gathers names)

from prognofuse.results.schema.base import Estimate, Measures, Number, Part, Spread
from prognofuse.results.schema.document import Failure, ModelFile, RecipeInfo, Results
from prognofuse.results.schema.explanation import (
    Axis,
    Diagnostics,
    Equation,
    Explanation,
    FoldSettings,
    Importance,
    LassoPath,
    Logistic,
    Nomogram,
    RiskCurve,
    RiskTick,
    Search,
    Selection,
    Shap,
    ShapBand,
    ShapFeature,
    Term,
    Tick,
)
from prognofuse.results.schema.regression import (
    Contrast,
    RatioCurve,
    RatioTable,
    Regression,
    RegressionTerm,
    TermTest,
)
from prognofuse.results.schema.studied.patients import (
    BaselineRow,
    BaselineTable,
    CohortSummary,
    Description,
    Finding,
    FollowUp,
    Horizon,
    LeftOut,
    Patients,
    SampleSize,
    View,
)
from prognofuse.results.schema.survival import (
    Cox,
    CoxEquation,
    CoxNomogram,
    HazardTerm,
    HazardTest,
    ProportionalHazards,
    RiskAxis,
    RiskGrid,
    RiskGroup,
    RiskGroups,
)
from prognofuse.results.schema.tested.across_sites import Pooled
from prognofuse.results.schema.tested.against import Against, Improvement, Reclassification
from prognofuse.results.schema.tested.evaluation import Evaluation, Recalibration, Shift
from prognofuse.results.schema.tested.performance import (
    Calibration,
    CalibrationBin,
    ComparisonTable,
    Confusion,
    Curves,
    CutOff,
    Decision,
    DeLong,
    Distribution,
    Performance,
    Presentation,
    Roc,
    Stratum,
    Subgroups,
    Variant,
)
from prognofuse.results.schema.tested.validation import (
    BY_SITE,
    CROSS_VALIDATION,
    EXTERNAL,
    HOLDOUT,
    CohortDetails,
    CohortSource,
    Design,
    Scheme,
    Validation,
)
