"""Kaplan-Meier estimates and censoring weights. At a tied time, events come before censoring."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from prognofuse.measure.statistic import Codes, Flags, Floats, as_weights


@dataclass(frozen=True)
class KaplanMeier:
    """Event-free survival at the times asked for, with Greenwood's log-log 95% limits."""

    survival: Floats
    low: Floats
    high: Floats
    at_risk: Codes


def kaplan_meier(time: ArrayLike, status: ArrayLike, at: ArrayLike) -> KaplanMeier:
    """`status` is true for an event and false for censoring."""
    times, events = np.asarray(time, dtype=np.float64), np.asarray(status, dtype=bool)
    wanted = np.atleast_1d(np.asarray(at, dtype=np.float64))
    distinct, died, _, exposed = _life_table(times, events, np.ones(len(times)))
    step = np.searchsorted(distinct, wanted, side="right")
    survival = np.append(1, np.cumprod(1 - died / exposed))[step]
    with np.errstate(divide="ignore", invalid="ignore"):
        greenwood = np.append(0, np.cumsum(died / (exposed * (exposed - died))))[step]
        stretch = np.exp(ndtri(0.975) * np.sqrt(greenwood) / -np.log(survival))
    at_risk = len(times) - np.searchsorted(np.sort(times), wanted)
    return KaplanMeier(survival, survival**stretch, survival ** (1 / stretch), at_risk)


def censoring_weights(
    time: ArrayLike, status: ArrayLike, horizon: float, weights: ArrayLike | None = None
) -> Floats:
    """One over each patient's chance of being followed for long enough to know the outcome.

    Patients censored before the horizon get 0. The weighted share with an event by the horizon
    equals the Kaplan-Meier rate. `weights` say how much each row counts in estimating the chance.
    """
    times, events = np.asarray(time, dtype=np.float64), np.asarray(status, dtype=bool)
    distinct, died, lost, exposed = _life_table(times, events, as_weights(weights, len(times)))
    hazard = np.divide(lost, exposed - died, out=np.zeros(len(lost)), where=lost > 0)
    followed = np.append(1, np.cumprod(1 - hazard))
    chance = followed[np.searchsorted(distinct, np.minimum(times, horizon))]
    known = events | (times >= horizon)
    return np.divide(1, chance, out=np.zeros(len(times)), where=known & (chance > 0))


def _life_table(times: Floats, events: Flags, weights: Floats) -> tuple[np.ndarray, ...]:
    """Distinct times, and at each the events, the censorings and the patients at risk."""
    distinct, rank = np.unique(times, return_inverse=True)
    died, lost = np.bincount(rank, weights * events), np.bincount(rank, weights * ~events)
    return distinct, died, lost, np.cumsum((died + lost)[::-1])[::-1]
