"""How well further readings reproduced a view's features, and which features were kept."""

from prognofuse.results.schema.base import Estimate, Part
from prognofuse.tables.readings import Kind


class Quartiles(Part):
    q1: float
    median: float
    q3: float


class ReadingComparison(Part):
    """The first reading beside the further ones of one kind."""

    kind: Kind
    n_patients: int
    n_readings: int  # the most further readings that a patient has
    n_above: int  # features whose ICC is above the threshold
    icc: Quartiles | None = None  # over the features
    dice: Quartiles | None = None  # over the patients, of each one's mean
    perturbation_mm: float | None = None


class FeatureAgreement(Part):
    column: str
    icc: list[Estimate]  # ICC(A,1) in each comparison
    kept: bool


class Agreement(Part):
    """Of one view, in the patients to whom the saved model was fitted."""

    threshold: float
    n_features: int
    n_kept: int
    n_unassessed: int  # other columns of the view, which all stay
    kept_in_validation: tuple[int, int]  # the fewest and most in any fit that was tested
    comparisons: list[ReadingComparison]
    features: list[FeatureAgreement]
