"""Inverse probability of censoring weights."""

import numpy as np

from prognofuse.measure.statistic import Codes, Floats
from prognofuse.measure.survival import CENSORED
from prognofuse.measure.survival.curves import LifeTable


def censoring_weights(time: Floats, status: Codes, horizon: float) -> Floats:
    """One over each patient's chance of being followed for long enough to know the outcome.

    Patients censored before the horizon get 0. The weighted share with an event by the horizon
    equals the Aalen-Johansen estimate.
    """
    table = LifeTable.of(time, status)
    exposed, lost = table.at_risk - table.events - table.competing, table.censored
    hazard = np.divide(lost, exposed, out=np.zeros(len(lost)), where=lost > 0)
    followed = np.append(1, np.cumprod(1 - hazard))
    chance = followed[np.searchsorted(table.times, np.minimum(time, horizon))]
    known = (status != CENSORED) | (time >= horizon)
    return np.divide(1, chance, out=np.zeros(len(time)), where=known & (chance > 0))
