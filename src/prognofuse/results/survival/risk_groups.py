"""Held-out patients in groups of risk, whose cut-offs come from training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from prognofuse.measure.statistic import Codes, Floats, Statistic
from prognofuse.measure.survival import COMPETING, EVENT
from prognofuse.measure.survival.cox import CoxProblem, stratified
from prognofuse.measure.survival.curves import cumulative_incidence, median_time
from prognofuse.measure.survival.log_rank import ChiSquare, gray, log_rank, martingale_residuals
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.outcomes.target import MAIN_HORIZON
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.results import schema
from prognofuse.results.folds import FoldResult
from prognofuse.results.patients.columns import FEWEST_PATIENTS
from prognofuse.results.performance.scoring import estimate
from prognofuse.results.survival.follow_up import clustering, rate_by, rates, time_axis

GroupName = Literal["low", "intermediate", "high"]

_EVENTS_FOR_THREE = 90


class Contrast(NamedTuple):
    """How groups differ."""

    test: ChiSquare
    hazard_ratios: list[schema.Estimate]  # against the first group, whose own is null


def group_names(cut_offs: Sequence[float]) -> tuple[GroupName, ...]:
    """The groups that these cut-offs make, the lowest first."""
    return ("low", "high") if len(cut_offs) == 1 else ("low", "intermediate", "high")


def group_codes(risks: Floats, cut_offs: Sequence[float] | Floats) -> Codes:
    """Each patient's group. A risk that equals a cut-off stays below it."""
    return np.sum(risks[:, None] > np.asarray(cut_offs) + 1e-12, axis=1)


def group_cut_offs(outcome: Outcome, risks: Floats, groups: NDArray | None = None) -> list[float]:
    """The tertiles of training rows' risks; in a cohort with few events, their median."""
    return even_cut_offs(risks, 3 if outcome.counts(groups)[1] >= _EVENTS_FOR_THREE else 2)


def even_cut_offs(risks: Floats, n_groups: int) -> list[float]:
    """Cut-offs for groups as like in size as ties allow. Each lies midway between two risks."""
    ordered = np.sort(risks)
    n_below = 1 + np.flatnonzero(np.diff(ordered) > 1e-9)  # At each place where a cut can fall.
    if not len(n_below):
        return [float(ordered[-1])] * (n_groups - 1)
    wanted = np.arange(1, n_groups) * len(ordered) / n_groups
    cuts = n_below[np.abs(n_below - wanted[:, None]).argmin(axis=1)]
    return ((ordered[cuts - 1] + ordered[cuts]) / 2).tolist()


def held_out_groups(held: HeldOut, folds: Sequence[FoldResult]) -> list[Codes]:
    """Each row's group, in each repeat whose folds have cut-offs."""
    repeats = []
    for repeat in held.repeats:
        numbers, own_fold = np.unique(repeat.folds, return_inverse=True)
        if all(cut_offs := [folds[number].group_cut_offs for number in numbers]):
            repeats.append(
                group_codes(repeat.values[:, MAIN_HORIZON], np.array(cut_offs)[own_fold])
            )
    return repeats


def risk_groups(held: HeldOut, folds: Sequence[FoldResult]) -> schema.RiskGroups | None:
    """None unless there are cut-offs, and two groups of enough patients."""
    outcome = held.outcome
    if not (isinstance(outcome, TimeToEvent) and (repeats := held_out_groups(held, folds))):
        return None
    shown = np.flatnonzero(np.bincount(repeats[0]) >= FEWEST_PATIENTS)
    if len(shown) < 2:
        return None
    cut_offs = np.mean([fold.group_cut_offs for fold in folds[: held.n_folds]], axis=0).tolist()
    rows, names = np.isin(repeats[0], shown), group_names(cut_offs)
    codes = np.searchsorted(shown, repeats[0][rows])
    found = contrast(outcome.take(rows), codes, design_effect(held, outcome, repeats))
    times, ticks = time_axis(outcome)
    return schema.RiskGroups(
        cut_offs=cut_offs,
        times=times.tolist(),
        ticks=ticks,
        groups=[
            _group(names[code], outcome, held, repeats[0] == code, times, ratio)
            for code, ratio in zip(shown, found.hazard_ratios, strict=True)
        ],
        test="gray" if np.any(outcome.status[rows] == COMPETING) else "log_rank",
        chi_square=found.test.statistic,
        df=found.test.df,
        p=found.test.p,
        cross_validated=held.n_folds > 1,
    )


def design_effect(held: HeldOut, outcome: TimeToEvent, repeats: Sequence[Codes]) -> float:
    """How much more the log-rank score of the first repeat varies than in independent patients.

    Folds train each other's models, so the plain test finds too much in noise (Simon and others,
    Brief Bioinform 2011;12:203); and the rows of one group may be alike. `Sampling` knows both.
    """
    residuals = martingale_residuals(outcome.time, outcome.status == EVENT)
    scores = [Statistic(0, residuals * (each - each.mean()), len(each)) for each in repeats]
    fixed = replace(held.sampling, n_folds=1)
    overlap = held.sampling.standard_error(scores)[1] ** 2 - fixed.standard_error(scores)[1] ** 2
    independent = np.sum(scores[0].influence ** 2)
    if not independent > 0:
        return 1.0
    return max(1.0, (fixed.standard_error(scores[:1])[1] ** 2 + overlap) / independent)


def contrast(outcome: TimeToEvent, codes: Codes, inflation: float = 1.0) -> Contrast:
    """The log-rank or Gray's test, and Cox's hazard ratios, with variances times `inflation`."""
    time, status, event = outcome.time, outcome.status, outcome.status == EVENT
    test = (
        gray(time, status, codes) if np.any(status == COMPETING) else log_rank(time, event, codes)
    )
    ratios = [schema.Estimate()] * (codes.max() + 1)
    # A group with no event has a ratio of 0, and says nothing of the others'.
    eventful = np.unique(codes[event])
    if len(eventful) > 1 and eventful[0] == 0:
        rows = np.isin(codes, eventful)
        marks = (codes[rows, None] == eventful[1:]).astype(np.float64)
        fit = CoxProblem(marks, stratified(time[rows], event[rows])).solve()
        errors = np.sqrt(inflation * np.diag(np.linalg.pinv(fit.information)))
        for code, log_ratio, error in zip(eventful[1:], fit.coefficients, errors, strict=True):
            if fit.converged and 0 < error < 10:  # Else all of one group's events came first.
                quantiles = scipy.special.ndtri([0.5, 0.025, 0.975])
                ratio, low, high = np.exp(log_ratio + quantiles * error)
                ratios[code] = schema.Estimate(estimate=ratio, low=low, high=high)
    return Contrast(ChiSquare(test.statistic / inflation, test.df), ratios)


def _group(
    name: GroupName,
    outcome: TimeToEvent,
    held: HeldOut,
    rows: np.ndarray,
    times: Floats,
    hazard_ratio: schema.Estimate,
) -> schema.RiskGroup:
    time, status, target = outcome.time[rows], outcome.status[rows], outcome.target
    inflation = clustering(
        time, status == EVENT, None if held.groups is None else held.groups[rows]
    )
    curve = cumulative_incidence(time, status, times, inflation)
    known_until = time.max() if np.any(status[time == time.max()] == 0) else np.inf
    observed = {
        label: rate_by(time, status, horizon, inflation)
        if horizon <= known_until
        else schema.Estimate()
        for label, horizon in zip(target.reported, target.horizons, strict=True)
    }
    return schema.RiskGroup(
        name=name,
        n=len(time),
        n_events=np.sum(status == EVENT),
        rates=rates(curve)[: np.count_nonzero(times <= known_until)],
        at_risk=curve.at_risk.tolist(),
        observed=observed,
        predicted={k: held.repeats[0].values[rows, j].mean() for k, j in target.reported.items()},
        median_time=estimate(median_time(time, status, inflation)),
        hazard_ratio=hazard_ratio,
    )
