"""How long the cohort was followed, and what happened to it."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.curves import (
    Curve,
    cumulative_incidence,
    median_follow_up,
    median_time,
)
from prognofuse.measure.survival.log_rank import martingale_residuals
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.results import schema
from prognofuse.results.performance.scoring import estimate

_POINTS_BETWEEN_TICKS, _MOST_TICKS = 24, 7
_FEWEST_AT_RISK = 10  # Curves end where fewer are left, or under 2% of the patients.
_CALENDAR_STEPS = {"months": (1, 2, 3, 6, 12, 24, 36, 48, 60), "days": (7, 14, 30, 60, 90, 180)}


def describe_follow_up(outcome: TimeToEvent, groups: NDArray | None = None) -> schema.FollowUp:
    time, status = outcome.time, outcome.status
    times, ticks = time_axis(outcome)
    inflation = {
        kind: clustering(time, status == kind, groups) for kind in (CENSORED, EVENT, COMPETING)
    }
    curve = cumulative_incidence(time, status, times, inflation[EVENT])
    horizons = [
        schema.Horizon(
            time=horizon,
            rate=rate_by(time, status, horizon, inflation[EVENT]),
            n_events=outcome.event_by(horizon).sum(),
            n_censored_early=outcome.censored_before(horizon).sum(),
            at_risk=(time >= horizon).sum(),
        )
        for horizon in outcome.target.horizons
    ]
    competing = []
    if n_competing := np.sum(status == COMPETING):
        swapped = np.select([status == COMPETING, status == EVENT], [EVENT, COMPETING])
        competing = rates(cumulative_incidence(time, swapped, times, inflation[COMPETING]))
    return schema.FollowUp(
        horizon=outcome.horizon,
        n_censored_early=horizons[0].n_censored_early,
        rate=horizons[0].rate,
        times=times.tolist(),
        rates=rates(curve),
        at_risk=curve.at_risk.tolist(),
        ticks=ticks,
        horizons=horizons,
        median=estimate(median_follow_up(time, status, inflation[CENSORED])),
        median_time=estimate(median_time(time, status, inflation[EVENT])),
        n_competing=n_competing,
        competing_rates=competing,
    )


def clustering(time: Floats, event: Flags, groups: NDArray | None) -> float:
    """How much more a curve varies because the rows of a group have like residuals."""
    if groups is None:
        return 1.0
    residuals = martingale_residuals(time, event)
    if not (independent := residuals @ residuals) > 1e-12:
        return 1.0
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], residuals)
    return max(1.0, float(totals @ totals / independent))


def rates(curve: Curve) -> list[schema.Estimate]:
    limits = zip(curve.incidence, curve.low, curve.high, strict=True)
    return [schema.Estimate(estimate=rate, low=low, high=high) for rate, low, high in limits]


def rate_by(time: Floats, status: Codes, horizon: float, inflation: float = 1.0) -> schema.Estimate:
    """With no event the curve's band has no width, so the limit is Clopper and Pearson's."""
    [rate] = rates(cumulative_incidence(time, status, horizon, inflation))
    if rate.estimate:
        return rate
    n_known = np.sum((time >= horizon) | (status == COMPETING))
    return schema.Estimate(estimate=0, low=0, high=1 - 0.025 ** (1 / n_known) if n_known else 1)


def time_axis(outcome: TimeToEvent) -> tuple[Floats, list[int]]:
    """An even grid that tells nobody's own time, and the positions in it of round times."""
    time, horizons = np.sort(outcome.time), outcome.target.horizons
    left = min(len(time), max(_FEWEST_AT_RISK, len(time) // 50))
    end = max(*horizons, time[-left])
    step = tick_step(end, horizons[0], outcome.target.unit)
    n_points = int(np.ceil(end / step * _POINTS_BETWEEN_TICKS - 1e-9)) + 1
    times = np.arange(n_points) * step / _POINTS_BETWEEN_TICKS
    return times, list(range(0, n_points, _POINTS_BETWEEN_TICKS))


def tick_step(end: float, horizon: float, unit: str | None) -> float:
    """The least round step that gives few enough ticks. Horizons such as 36 suggest months."""
    least = end / _MOST_TICKS
    if unit is None:
        unit = "days" if horizon % 365 < 3 and horizon > 364 else None if horizon % 6 else "months"
    if unit == "days" and least > _CALENDAR_STEPS["days"][-1]:
        return next(365.0 * years for years in count(1) if 365 * years >= least)
    power = 10 ** np.floor(np.log10(least))
    steps = (*_CALENDAR_STEPS.get(unit or "", ()), *(factor * power for factor in (1, 2, 5, 10)))
    return float(next(step for step in steps if step >= least))
