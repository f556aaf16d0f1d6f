"""From the columns of status and time to follow-up."""

from typing import NamedTuple

import numpy as np

from prognofuse.errors import InputError
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.measure.survival import CENSORED, COMPETING
from prognofuse.outcomes.base import OutcomeColumns
from prognofuse.outcomes.target import Target
from prognofuse.outcomes.time_to_event.event_dates import require_agreement
from prognofuse.outcomes.time_to_event.horizons import choose_horizons
from prognofuse.outcomes.time_to_event.statuses import read_statuses
from prognofuse.outcomes.time_to_event.units import DAYS, converted
from prognofuse.settings import CohortSpec

_INTEGRATION_POINTS = 20


class FollowUp(NamedTuple):
    """Of the usable patients."""

    time: Floats
    status: Codes
    target: Target


def read_follow_up(columns: OutcomeColumns, spec: CohortSpec, known: Target | None) -> FollowUp:
    """`known` is the target of a saved model, whose event this must be. Times take its unit."""
    status, classes, competing = read_statuses(columns, spec, known)
    if "event_date" in columns.roles:
        require_agreement(columns, status, classes[1], spec.event_date or columns.name)
    _require_times(columns, status, classes)
    time, status = columns.roles["time"][columns.usable], status[columns.usable]
    if not len(time):
        raise InputError("timing.nobody", column=columns.name, time=columns.time_name)
    unit, named, usual = columns.unit, spec.horizon or [], known.horizons if known else ()
    if known and known.unit:
        if unit and unit != known.unit:
            # A refusal must offer horizons in the unit in which they would be read.
            own = [converted(each, known.unit, unit) for each in usual]
            choose_horizons(time, status, unit, named, own)
            time = time * DAYS[unit] / DAYS[known.unit]
            named = [converted(each, unit, known.unit, usual) for each in named]
        unit = known.unit
    horizons = choose_horizons(time, status, unit, named, usual)
    first, last = np.quantile(time, [0.25, 0.75])
    grid = np.unique(np.linspace(first, last, _INTEGRATION_POINTS))
    target = Target.of_time_to_event(
        horizons, grid, classes=classes, competing=competing, unit=unit
    )
    return FollowUp(time, status, target)


def _require_times(columns: OutcomeColumns, status: Codes, classes: tuple[str, ...]) -> None:
    """A time that is filled in only after an event would leave a cohort of events alone."""
    status = np.where(status == COMPETING, CENSORED, status)
    sizes = np.bincount(status[status >= 0], minlength=2)
    lacking = np.bincount(status[(status >= 0) & np.isnan(columns.roles["time"])], minlength=2)
    shares = lacking / np.maximum(sizes, 1)
    worst = int(np.argmax(shares))
    if lacking[worst] >= 5 and np.ptp(shares) > 0.3:
        raise InputError(
            "outcome.times_lacking",
            column=columns.time_name,
            n=lacking[worst],
            total=sizes[worst],
            outcome=columns.name,
            label=classes[worst],
        )
