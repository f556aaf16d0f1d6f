"""The primary model against a stage or an existing score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.risks.question import Question
from prognofuse.measure.risks.reclassification import (
    Improvement,
    integrated_discrimination,
    net_reclassification,
)
from prognofuse.measure.statistic import Floats
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.results import schema
from prognofuse.results.folds import FoldResult
from prognofuse.results.patients.columns import FEWEST_PATIENTS
from prognofuse.results.performance import scoring
from prognofuse.results.performance.curves import curves
from prognofuse.results.schema.tested.against import Reading

_COMPARED = ("c_index", "auc", "brier", "net_benefit")
_CALIBRATION = ("calibration_intercept", "calibration_slope")


@dataclass(frozen=True)
class ColumnRisks:
    """A column's predictions in the primary recipe's folds. They are NaN where it is empty."""

    key: str  # in `Cohort.against`
    reading: Reading
    folds: list[FoldResult]


def against(cohort: Cohort, folds: Sequence[FoldResult], risks: ColumnRisks) -> schema.Against:
    """`folds` are the primary recipe's. Both sides are scored on the rows that have a value."""
    comparator = cohort.against[risks.key]
    values = comparator.values[scoring.tested_rows(folds)]
    known = ~np.isnan(values)
    found = schema.Against(
        reading=risks.reading,
        is_predictor=comparator.is_predictor,
        n_patients=int(known.sum()),
        n_empty=int((~known).sum()),
    )
    model, column = (
        scoring.held_out(cohort.outcome, each, cohort.groups) for each in (folds, risks.folds)
    )
    if found.n_empty:
        model, column = model.take(known), column.take(known)
    if model.outcome.shortfall(FEWEST_PATIENTS, model.groups):
        return found

    compared = [name for name in _COMPARED if name in model.outcome.metrics]
    ours, theirs = (
        scoring.statistics(each, [*compared, *_CALIBRATION]) for each in (model, column)
    )
    paired = {name: ours[name] for name in compared}
    parts: dict[str, Any] = {
        "measures": scoring.estimates(column, theirs),
        "model": scoring.estimates(model, ours),
        "gain": scoring.differences(model, paired, theirs),
        "p_values": scoring.p_values(model, paired, theirs),
        "as_given": _as_given(model, values[known]) if risks.reading == "probability" else {},
        "curves": _curves(column),
        "model_curves": {} if known.all() else _curves(model),
        "reclassification": {
            label: _reclassification(model, column, label)
            for label, asked in model.questions.items()
            if asked[0].weights.any()
        },
    }
    return schema.Against(**dict(found) | parts)


def _curves(held: HeldOut) -> dict[str, schema.Curves]:
    """A rare stage makes a bin of calibration by itself, which must not show so few patients."""
    found = {}
    for label, asked in held.questions.items():
        drawn = curves(asked, held.sampling)
        bins = [each for each in drawn.calibration.bins if each.n >= FEWEST_PATIENTS]
        calibration = drawn.calibration.model_copy(update={"bins": bins})
        found[label] = drawn.model_copy(update={"calibration": calibration})
    return found


def _as_given(model: HeldOut, risks: Floats) -> schema.Measures:
    """The measures of a probability taken for the risk of the event, by the main horizon."""
    label = next(iter(model.questions))
    question = model.questions[label][0]
    one_fold = np.zeros_like(question.folds)
    question = replace(question, risk=risks, called=risks >= question.cut_off, folds=one_fold)
    sampling = replace(model.sampling_of("auc", label), n_folds=1)  # Nothing was fitted.
    metrics = (model.metrics(label)[name] for name in ("brier", "net_benefit", *_CALIBRATION))
    return {
        m.name: scoring.estimate(sampling.interval(m, [m.statistic(question)])) for m in metrics
    }


def _reclassification(model: HeldOut, column: HeldOut, label: str) -> schema.Reclassification:
    pairs: list[tuple[Question, Question]]
    pairs = list(zip(model.questions[label], column.questions[label], strict=True))
    sampling = model.sampling_of("auc", label)

    def stated(repeats: Sequence[Improvement]) -> schema.Improvement:
        with_event, without_event = zip(*repeats, strict=True)
        return schema.Improvement(
            total=scoring.estimate(sampling.change([each.total for each in repeats], 2)),
            with_event=scoring.estimate(sampling.change(with_event, 1)),
            without_event=scoring.estimate(sampling.change(without_event, 1)),
        )

    return schema.Reclassification(
        cut_off=float(np.mean([new.cut_off for new, _ in pairs])),
        categorical=stated([net_reclassification(a, b, a.cut_off[:, None]) for a, b in pairs]),
        continuous=stated([net_reclassification(*pair) for pair in pairs]),
        idi=stated([integrated_discrimination(*pair) for pair in pairs]),
    )
