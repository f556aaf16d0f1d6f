"""The horizons of a study: those that were named, a saved model's, or round ones."""

from collections.abc import Sequence

from prognofuse.errors import refuse_any
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.measure.survival.horizons import (
    Support,
    default_horizons,
    least_support,
    supported_horizons,
)
from prognofuse.messages import Fix, Message, message
from prognofuse.outcomes.target import time_label


def choose_horizons(
    time: Floats, status: Codes, unit: str | None, named: Sequence[float], known: Sequence[float]
) -> tuple[float, ...]:
    """The main one first. Of a saved model's `known` ones, only the main one must be supported."""
    least = least_support(len(time))
    further = [each for each in known[1:] if Support.at(each, time, status).reaches(least)]
    horizons = tuple(named or [*known[:1], *further] or default_horizons(time, status, unit))
    lacking = [each for each in horizons if not Support.at(each, time, status).reaches(least)]
    if lacking:
        refuse_any([_refusal(time, status, unit, horizons, lacking[0])])
    return horizons


def horizons_fix(horizons: Sequence[float]) -> Fix:
    """These horizons as the value of their setting, without repeats."""
    return Fix("horizon", ",".join(map(time_label, dict.fromkeys(horizons))))


def _refusal(
    time: Floats, status: Codes, unit: str | None, horizons: Sequence[float], horizon: float
) -> Message:
    """What one horizon lacks. The fix moves each that lacks anything to the nearest round time."""
    least, support = least_support(len(time)), Support.at(horizon, time, status)
    usable = supported_horizons(time, status, unit, least)
    if not usable:
        n_events = Support.at(time.max(), time, status).events
        return message("timing.no_horizon", n=len(time), n_events=n_events, **least._asdict())

    def moved(each: float) -> float:
        if Support.at(each, time, status).reaches(least):
            return each
        return min(usable, key=lambda other: abs(other - each))

    late = support.at_risk < least.at_risk
    return message(
        "timing.horizon_too_late" if late else "timing.horizon_too_early",
        setting="horizon",
        fix=horizons_fix([moved(each) for each in horizons]),
        horizon=time_label(horizon),
        n=support.at_risk if late else support.events,
        least=least.at_risk if late else least.events,
        first=f"{time.min():.4g}",
        last=time_label(round(time.max(), 2)),
    )
