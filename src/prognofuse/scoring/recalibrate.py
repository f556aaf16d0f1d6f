"""A copy of a saved model recalibrated to a new cohort, and its cross-validated gain."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.errors import InputError
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.measure.recalibration import LEAST_SLOPE, fit_recalibration, recalibrated
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.measure.survival import COMPETING
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.target import MAIN_HORIZON
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Chain, Link, chain, reporting, shift_odds, split_incidence
from prognofuse.results import schema
from prognofuse.results.assessment import Assessment, cohort_incidence
from prognofuse.results.folds import FoldResult
from prognofuse.results.model_card import ModelCard, Recalibrated
from prognofuse.results.performance import scoring
from prognofuse.results.survival.risk_groups import group_cut_offs
from prognofuse.scoring.hazards import refit_at_horizon, refit_by_cause

Method = Literal["intercept", "slope"]

FILE = "recalibrated.prognofuse"
FOLDS, REPEATS, FEWEST_PER_CLASS = 5, 5, 10
_LOSSES = ("brier", "log_loss", "integrated_brier")
_SHOWN = (*_LOSSES, "observed_expected", "calibration_intercept", "calibration_slope")


class Update(NamedTuple):
    """The model as fitted to some rows: its `root`, and what it would `predict` for any rows."""

    root: Chain
    predict: Callable[[Codes], Floats]
    intercepts: list[float]
    slope: float
    competing_slope: float | None = None


Fitter = Callable[[Codes], Update]


def recalibrate(
    model: Model,
    card: ModelCard | None,
    cohort: Cohort,
    risks: Floats,
    method: Method,
    seed: int,
    *,
    by_horizon: bool = False,
) -> tuple[Model, schema.Recalibration]:
    """`risks` are the model's for this cohort. `by_horizon` is `learnt_one_horizon`."""
    outcome, everyone = cohort.outcome, np.arange(len(risks))
    if lack := outcome.shortfall(FEWEST_PER_CLASS, cohort.groups):
        raise InputError(
            "evaluate.too_few", setting="recalibrate", lack=lack, least=FEWEST_PER_CLASS
        )
    values = model.encode(cohort.frame).values
    fit = fitter(model, outcome, values, risks, method, by_horizon=by_horizon)
    update = fit(everyone)
    if update.slope <= LEAST_SLOPE:
        raise InputError("evaluate.no_slope", setting="recalibrate")

    after = scoring.held_out(outcome, _cross_validate(fit, cohort, seed), cohort.groups)
    before = replace(after, repeats=[replace(each, values=risks) for each in after.repeats])
    # The original was not fitted to these patients, so its own intervals are a test set's.
    one_model = replace(before.repeats[0], folds=np.zeros(len(risks), dtype=np.intp))
    original = replace(before, repeats=[one_model], n_folds=1)
    shown = [name for name in _SHOWN if name in outcome.metrics]
    if not outcome.target.grid:
        shown = [name for name in shown if name != "integrated_brier"]
    losses = [name for name in shown if name in _LOSSES]
    measures = scoring.measures(after, outcome.metrics)

    copy = model.model_copy(update={"root": update.root})
    if card is not None:
        changes = {
            "class_shares": outcome.reference().tolist(),
            "performance": measures,
            "scheme": "cross_validation",
            "recalibrated": Recalibrated(method=method, n_patients=len(risks)),
            "assessment": Assessment(),
            "incidence": cohort_incidence(outcome),
        }
        if isinstance(outcome, TimeToEvent):
            updated = copy.checked(update.predict(everyone))
            cut_offs = tuple(group_cut_offs(outcome, updated[:, MAIN_HORIZON]))
            changes |= {
                "time": outcome.time_name,
                "horizon": outcome.horizon,
                "group_cut_offs": cut_offs,
            }
        info = card.model_copy(update=changes).model_dump(mode="json")
        copy = copy.model_copy(update={"info": info})
    return copy, schema.Recalibration(
        method=method,
        file=FILE,
        scale="log_hazard" if isinstance(outcome, TimeToEvent) else "log_odds",
        intercepts=update.intercepts,
        slope=update.slope,
        competing_slope=update.competing_slope,
        folds=FOLDS,
        repeats=REPEATS,
        before=scoring.measures(original, shown),
        after={name: measures[name] for name in shown},
        change=scoring.differences(
            after, *(scoring.statistics(h, losses) for h in (after, before))
        ),
    )


def fitter(
    model: Model,
    outcome: Outcome,
    values: Floats,
    risks: Floats,
    method: Method,
    *,
    by_horizon: bool,
) -> Fitter:
    """What recalibrates the model to any rows of a cohort, given its encoded inputs and risks."""
    if isinstance(outcome, TimeToEvent):
        return _hazards_fitter(model, outcome, values, risks, method, by_horizon)
    return _odds_fitter(model, outcome.strata(), risks, method)


def _cross_validate(fit: Fitter, cohort: Cohort, seed: int) -> list[FoldResult]:
    folds, outcome = [], cohort.outcome
    for repeat in range(REPEATS):
        state = np.random.SeedSequence([seed, repeat]).generate_state(1)[0]
        splits = inner_splits(outcome.strata(), cohort.groups, FOLDS, state)
        for fold, (train, test) in enumerate(splits):
            updated, cut_offs = fit(train).predict(test), outcome.take(train).reference()
            folds.append(FoldResult(repeat, fold, test, updated, cut_offs, len(train)))
    return folds


def _odds_fitter(model: Model, y: Codes, risks: Floats, method: Method) -> Fitter:
    log_risks = Link(link="log")(risks)

    def fit(train: Codes) -> Update:
        shifts, slope = fit_recalibration(
            log_risks[train], y[train], np.ones(len(train)), with_slope=method == "slope"
        )
        return Update(
            root=shift_odds(model.root, shifts, slope),
            predict=lambda rows: recalibrated(log_risks[rows], shifts, slope),
            intercepts=shifts[1:].tolist(),
            slope=slope,
        )

    return fit


def _hazards_fitter(
    model: Model,
    outcome: TimeToEvent,
    values: Floats,
    risks: Floats,
    method: Method,
    by_horizon: bool,
) -> Fitter:
    ratios, incidence = split_incidence(model.root)
    log_ratios, y = model.log_ratios(values), as_follow_up(outcome.fit_arguments()["y"])
    with_slope = method == "slope"

    def fit(train: Codes) -> Update:
        if by_horizon:
            new = refit_at_horizon(
                log_ratios[train], y[train], outcome.horizon, with_slope=with_slope
            )
        else:
            new = refit_by_cause(log_ratios[train], y[train], incidence, with_slope=with_slope)
        curves, sample = reporting(new.node, outcome.target.times), train[:1000]
        now, then = map(_log_hazard, (curves(log_ratios[sample]), risks[sample]))
        return Update(
            root=chain(ratios, curves),
            predict=lambda rows: curves(log_ratios[rows]),
            intercepts=[float(np.median(now - new.slope * then))],
            slope=new.slope,
            competing_slope=new.competing_slope,
        )

    return fit


def _log_hazard(values: Floats) -> Floats:
    """`log(-log(1 - risk))` by the main horizon."""
    return np.log(-np.log1p(-np.clip(values[:, MAIN_HORIZON], 1e-12, 1 - 1e-12)))


def learnt_one_horizon(model: Model, outcome: TimeToEvent) -> bool:
    """Whether a saved model's one score is of the risk itself, so that it is no Cox model's."""
    if not model.target.horizons:
        return True
    incidence = split_incidence(model.root)[1]
    has_one_score = incidence.n_causes == incidence.n_periods == 1
    return has_one_score and bool(model.target.competing) and COMPETING in outcome.status
