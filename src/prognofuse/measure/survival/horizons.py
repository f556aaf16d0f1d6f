"""Which horizons follow-up supports, and the round ones that are chosen when none is named."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.measure.survival import CENSORED, EVENT

LEAST_EVENTS = 5
# A chosen horizon has more to rest on: so many events, and so many and such a share at risk. The
# share is the lower of the two that Pocock et al. (Lancet 2002) give for ending a survival plot.
_AMPLE, _AMPLE_SHARE = 10, 0.1

# The customary sets, the most usual first.
_CUSTOMARY: dict[str, tuple[tuple[float, ...], ...]] = {
    "years": ((1, 3, 5), (1, 2, 3), (3, 5, 10), (0.5, 1, 2), (0.25, 0.5, 1), (5, 10, 15)),
    "months": ((12, 36, 60), (12, 24, 36), (36, 60, 120), (6, 12, 24), (3, 6, 12), (1, 3, 6)),
    "days": (
        *((365, 1095, 1825), (365, 730, 1095), (1095, 1825, 3650), (180, 365, 730)),
        *((90, 180, 365), (30, 90, 180), (30, 60, 90), (7, 14, 28)),
    ),
}


class Support(NamedTuple):
    """What the estimates at a horizon rest on."""

    events: int  # by then
    at_risk: int  # still followed then, with no event of either kind

    @classmethod
    def at(cls, horizon: float, time: ArrayLike, status: ArrayLike) -> "Support":
        time, status = np.asarray(time), np.asarray(status)
        at_risk = (time > horizon) | ((time == horizon) & (status == CENSORED))
        return cls(int(np.sum((status == EVENT) & (time <= horizon))), int(at_risk.sum()))

    def reaches(self, least: "Support") -> bool:
        return self.events >= least.events and self.at_risk >= least.at_risk


def least_support(n_patients: int) -> Support:
    """Below this a horizon is refused: 10 at risk, or as few as 5 in a cohort of under 100."""
    return Support(LEAST_EVENTS, int(np.clip(n_patients // 10, 5, 10)))


def default_horizons(
    time: ArrayLike, status: ArrayLike, unit: str | None = None
) -> tuple[float, ...]:
    """One to three round horizons. The main one comes first, and is the middle one of three.

    Where follow-up supports none, the median time of the events stands in.
    """
    time, status = np.asarray(time, dtype=np.float64), np.asarray(status)
    ample = Support(_AMPLE, max(_AMPLE, int(np.ceil(_AMPLE_SHARE * len(time)))))
    for least in (ample, least_support(len(time))):
        usable = supported_horizons(time, status, unit, least)
        whole_sets = (each for each in _customary(time, unit) if set(each) <= set(usable))
        if chosen := [float(horizon) for horizon in next(whole_sets, usable[-3:])]:
            return (chosen.pop(len(chosen) // 2), *chosen)
    event_times = time[(status == EVENT) & (time > 0)]
    return (float(np.median(event_times)) if len(event_times) else 1.0,)


def supported_horizons(
    time: ArrayLike, status: ArrayLike, unit: str | None, least: Support
) -> list[float]:
    """The round times with this much support, rising: customary ones, or else the roundest."""
    time = np.asarray(time, dtype=np.float64)
    if not (time > 0).any():
        return []
    top = int(np.floor(np.log10(time.max())))
    ladders = [{float(each) for usual in _customary(time, unit) for each in usual}]
    for steps in ((1, 2, 5), range(1, 10), range(10, 100)):
        ladders.append({float(f"{k}e{power}") for k in steps for power in range(top - 3, top + 1)})
    for ladder in ladders:
        if usable := [t for t in sorted(ladder) if Support.at(t, time, status).reaches(least)]:
            return usable
    return []


def _customary(time: ArrayLike, unit: str | None) -> tuple[tuple[float, ...], ...]:
    """Where the unit is not known, the size of the times says which numbers will look round."""
    longest = np.max(time, initial=0)
    return _CUSTOMARY[
        unit or ("years" if longest <= 25 else "months" if longest <= 450 else "days")
    ]
