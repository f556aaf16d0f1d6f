"""A patient's cumulative incidence over the whole of a model's follow-up."""

import numpy as np

from prognofuse.predictor import Model
from prognofuse.predictor.arrays import Floats
from prognofuse.predictor.nodes import split_incidence
from prognofuse.results.model_card import ModelCard
from prognofuse.results.survival.follow_up import tick_step
from prognofuse.web.calculator import schema

_POINTS = 121


class Curves:
    """The curves of one model of time to event, on an even grid with the horizons added.

    They end with the study's own curve, where too few patients were left to learn from.
    """

    def __init__(self, model: Model, card: ModelCard | None) -> None:
        self._ratios, self._incidence = split_incidence(model.root)
        self._horizons = horizons = model.target.horizons
        self._cohort = card.incidence if card else None
        end = self._incidence.last_time
        if self._cohort:
            end = min(end, self._cohort.times[-1])
        end = max(end, *horizons)
        self.times = np.union1d(np.linspace(0, end, _POINTS), horizons)
        step = tick_step(end, horizons[0], model.target.unit)
        self.ticks = (step * np.arange(int(end / step + 1e-9) + 1)).tolist()
        self.competes = self._incidence.n_causes == 2

    def of_cohort(self) -> schema.Curve | None:
        if self._cohort is None:
            return None
        times, rates = np.array([self._cohort.times, self._cohort.rates])
        shown = times <= self.times[-1]
        return schema.Curve(times=times[shown].tolist(), risks=rates[shown].tolist())

    def of_patient(self, row: Floats, cause: int = 0) -> schema.Curve:
        """`row` holds the encoded inputs. Cause 1 is the competing event."""
        risks = self._incidence.risks(self._ratios(row[None]), self.times, cause)[0]
        return schema.Curve(times=self.times.tolist(), risks=risks.tolist())

    def at_horizons(self, curve: schema.Curve) -> list[float]:
        return [curve.risks[k] for k in np.searchsorted(self.times, self._horizons)]
