"""The primary model against a stage or an existing score, on the patients who have both."""

from typing import Literal

from prognofuse.results.schema.base import Estimate, Measures, Number, Part
from prognofuse.results.schema.tested.performance import Curves

Reading = Literal["categories", "score", "probability"]  # how a column was turned into risks


class Improvement(Part):
    """An NRI or IDI, which is the sum of its two parts. Above 0 favours the model."""

    total: Estimate
    with_event: Estimate
    without_event: Estimate


class Reclassification(Part):
    cut_off: float  # between the two categories: the training rate, averaged over folds
    categorical: Improvement
    continuous: Improvement
    idi: Improvement


class Against(Part):
    """With too few patients to compare, everything after the counts is empty."""

    reading: Reading
    is_predictor: bool  # whether the models could use the column too
    n_patients: int  # tested rows that have a value
    n_empty: int  # tested rows that have none, and so are in none of these numbers
    from_training: bool = False  # Its risks were learnt in the training cohort, not in this one.
    measures: Measures = {}  # of the column's risks
    model: Measures = {}  # of the primary model's
    gain: Measures = {}  # the model minus the column
    p_values: dict[str, Number] = {}  # of `gain`
    as_given: Measures = {}  # of a probability, taken as the risk without recalibration
    curves: dict[str, Curves] = {}  # of the column, by class or horizon
    model_curves: dict[str, Curves] = {}  # only if `n_empty`; else see `Performance.curves`
    reclassification: dict[str, Reclassification] = {}  # by class or horizon
