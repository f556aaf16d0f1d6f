"""A copy of a saved model recalibrated to a new cohort, and its cross-validated gain."""

from dataclasses import replace
from typing import Literal

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.errors import InputError
from prognofuse.learn.core.splits import inner_splits
from prognofuse.measure.recalibration import LEAST_SLOPE, fit_recalibration, recalibrated
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Link, shift_odds
from prognofuse.results import schema
from prognofuse.results.folds import FoldResult
from prognofuse.results.model_card import ModelCard, Recalibrated
from prognofuse.results.performance import scoring

Method = Literal["intercept", "slope"]

FILE = "recalibrated.prognofuse"
FOLDS, REPEATS, FEWEST_PER_CLASS = 5, 5, 10
_SHOWN = ("brier", "log_loss", "calibration_intercept", "calibration_slope")


def recalibrate(
    model: Model, card: ModelCard | None, cohort: Cohort, risks: Floats, method: Method, seed: int
) -> tuple[Model, schema.Recalibration]:
    """`risks` are the model's for this cohort."""
    outcome = cohort.outcome
    if lack := outcome.shortfall(FEWEST_PER_CLASS, cohort.groups):
        raise InputError(
            "evaluate.too_few", setting="recalibrate", lack=lack, least=FEWEST_PER_CLASS
        )
    log_risks, everyone = Link(link="log")(risks), np.arange(len(risks))

    def fit(rows: Codes) -> tuple[Floats, float, Floats]:
        known = outcome.take(rows)
        y, weights = known.strata(), np.ones(len(rows))
        shifts, slope = fit_recalibration(log_risks[rows], y, weights, with_slope=method == "slope")
        return shifts, slope, known.reference()

    shifts, slope, shares = fit(everyone)
    if slope <= LEAST_SLOPE:
        raise InputError("evaluate.no_slope", setting="recalibrate")
    folds = []
    for repeat in range(REPEATS):
        state = np.random.SeedSequence([seed, repeat]).generate_state(1)[0]
        for fold, (train, test) in enumerate(
            inner_splits(outcome.strata(), cohort.groups, FOLDS, state)
        ):
            fold_shifts, fold_slope, cut_offs = fit(train)
            updated = recalibrated(log_risks[test], fold_shifts, fold_slope)
            folds.append(FoldResult(repeat, fold, test, updated, cut_offs, len(train)))
    after = scoring.held_out(outcome, folds, cohort.groups)
    before = replace(after, repeats=[replace(each, values=risks) for each in after.repeats])
    losses = (scoring.statistics(held, _SHOWN[:2]) for held in (after, before))
    measures = scoring.measures(after, outcome.metrics)

    info = model.info
    if card is not None:
        changes = {
            "class_shares": shares.tolist(),
            "performance": measures,
            "scheme": "cross_validation",
            "recalibrated": Recalibrated(method=method, n_patients=len(risks)),
        }
        info = card.model_copy(update=changes).model_dump(mode="json")
    copy = model.model_copy(update={"root": shift_odds(model.root, shifts, slope), "info": info})
    return copy, schema.Recalibration(
        method=method,
        file=FILE,
        intercepts=shifts[1:].tolist(),
        slope=slope,
        folds=FOLDS,
        repeats=REPEATS,
        before=scoring.measures(before, _SHOWN),
        after={name: measures[name] for name in _SHOWN},
        change=scoring.differences(after, *losses),
    )
