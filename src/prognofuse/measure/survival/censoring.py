"""Inverse probability of censoring weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prognofuse.measure.statistic import Codes, Floats
from prognofuse.measure.survival import CENSORED
from prognofuse.measure.survival.curves import LifeTable


@dataclass(frozen=True)
class Censoring:
    """The Kaplan-Meier chance of still being followed."""

    time: Floats
    status: Codes
    weights: Floats  # of the rows in a sample

    @cached_property
    def _curve(self) -> tuple[Floats, Floats, Floats]:
        table = LifeTable.of(self.time, self.status, self.weights)
        exposed, lost = table.at_risk - table.events - table.competing, table.censored
        hazard = np.divide(lost, exposed, out=np.zeros(len(lost)), where=lost > 0)
        followed = np.append(1, np.cumprod(1 - hazard))
        return table.times, followed, followed[np.searchsorted(table.times, self.time)]

    def inverse_chances(self, horizon: float) -> Floats:
        """One over each patient's chance of being followed for long enough to know the outcome.

        Patients censored before the horizon get 0, and so does everyone if follow-up ends first.
        """
        times, followed, own = self._curve
        at_horizon = followed[np.searchsorted(times, horizon)]
        if at_horizon < 1e-9:
            return np.zeros(len(own))
        known = (self.status != CENSORED) | (self.time >= horizon)
        return known / np.maximum(own, at_horizon)


def censoring_weights(time: Floats, status: Codes, horizon: float) -> Floats:
    """The weighted share with an event by the horizon equals the Aalen-Johansen estimate."""
    return Censoring(time, status, np.ones(len(time))).inverse_chances(horizon)
