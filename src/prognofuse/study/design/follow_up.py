"""Whether each part of a split is followed up to the horizons.

Beyond the end of its training rows' follow-up, a model's risks would silently stay flat.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.measure.survival.horizons import Support, least_support, supported_horizons
from prognofuse.messages import message
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.target import time_label
from prognofuse.outcomes.time_to_event.horizons import horizons_fix
from prognofuse.outcomes.time_to_event.kind import TimeToEvent

Rows = NDArray[np.intp]
_ANY = Support(events=1, at_risk=1)


def uncovered_horizons(outcome: Outcome, rows: Rows) -> list[float]:
    """The horizons before which these rows have no event, or to which none is followed."""
    if not isinstance(outcome, TimeToEvent):
        return []
    return [each for each in outcome.target.horizons if not _covers(outcome, rows, each)]


def require_follow_up(outcome: Outcome, folds: Sequence[tuple[Rows, Rows]]) -> None:
    """All training rows must cover every horizon, and a lone test set the main one."""
    if not isinstance(outcome, TimeToEvent):
        return
    horizons, trainings = outcome.target.horizons, [train for train, _ in folds]
    tests = [test for _, test in folds] if len(folds) == 1 else []
    lacks = [("training", each) for rows in trainings for each in uncovered_horizons(outcome, rows)]
    lacks += [("test", horizons[0]) for rows in tests if not _covers(outcome, rows, horizons[0])]
    if not lacks:
        return
    least = least_support(len(outcome.time))
    round_ones = supported_horizons(outcome.time, outcome.status, outcome.target.unit, least)
    usable = [
        each
        for each in (*horizons, *reversed(round_ones))
        if all(_covers(outcome, rows, each) for rows in (*trainings, *tests))
    ]
    fixes = [horizons_fix([x for x in usable if x in horizons] or usable[:1])] if usable else []
    part, horizon = lacks[0]
    raise InputError(
        "split.short_follow_up",
        setting="horizon",
        fix=fixes,
        part=message(f"split.rows.{part}"),
        horizon=time_label(horizon),
        cure=message("split.other_horizon" if fixes else "split.other_split", fix=fixes),
    )


def _covers(outcome: TimeToEvent, rows: Rows, horizon: float) -> bool:
    return Support.at(horizon, outcome.time[rows], outcome.status[rows]).reaches(_ANY)
