"""From follow-up to a yes or no by one horizon, and from a risk by then back to a curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.core.data import Floats, Integers, Training
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.survival.baseline import fit_incidence
from prognofuse.learn.survival.cox import RidgeCox
from prognofuse.measure.survival import CENSORED, EVENT
from prognofuse.predictor.nodes import Link, Node, chain
from prognofuse.predictor.nodes.incidence import Incidence

_GOLDEN_SHARE = (5**0.5 - 1) / 2
_TYPICAL_ROWS = 200
_NEWTON_STEPS = 30


@dataclass(frozen=True)
class AtHorizon:
    """What the training rows' follow-up says of one horizon.

    `chances` are each row's of the event by then: 0 or 1 where that is known, and otherwise a
    Cox model's risk given no event up to the row's last visit. `curves` turns the risks of no
    event and of one by the horizon into curves, which pass through those risks.
    """

    chances: Floats
    curves: Node

    @classmethod
    def of(cls, training: Training, horizon: float) -> Self:
        """Each row's hazard ratios come from a Cox model that was fitted without its group."""
        y, X = training.y, Preparation(training.layout).fit_transform(training.X)
        log_ratios = RidgeCox(random_state=training.seed).fit(X, y, training.groups).held_out_
        incidence = fit_incidence(log_ratios, y)
        chances = chances_by(horizon, incidence, log_ratios, y)
        return cls(
            chances, chain(Link(link="cloglog"), marginal_shape(incidence, log_ratios, horizon))
        )

    def draw(self, seed: int) -> Integers:
        """An outcome for each row, by its chance. Both outcomes occur if any row can have them.

        Rows of like chance get evenly spread random numbers, so the draws add few or no events
        to the number expected among them.
        """
        rng = np.random.default_rng(seed)
        order = np.lexsort((rng.random(len(self.chances)), self.chances))
        uniform = np.empty(len(order))
        uniform[order] = (rng.random() + _GOLDEN_SHARE * np.arange(len(order))) % 1
        drawn = (uniform < self.chances).astype(np.int64)
        if drawn.all():
            drawn[order[0]] = 0
        return drawn


def chances_by(horizon: float, incidence: Incidence, log_ratios: Floats, y: NDArray) -> Floats:
    """Each row's chance of the event by the horizon, given its follow-up."""
    chances = ((y["status"] == EVENT) & (y["time"] <= horizon)).astype(np.float64)
    unknown = (y["status"] == CENSORED) & (y["time"] < horizon)
    chances[unknown] = incidence.risks_since(log_ratios[unknown], y["time"][unknown], horizon)
    return chances


def marginal_shape(incidence: Incidence, log_ratios: Floats, horizon: float) -> Incidence:
    """One baseline, whose cumulative hazard is 1 at the horizon.

    Given the Cox model's risks by the horizon, it has that model's mean risk at every time.
    """
    times = np.unique(np.append(incidence.times, horizon))
    ranked = np.argsort(log_ratios[:, 0], kind="stable")
    typical = ranked[((np.arange(_TYPICAL_ROWS) + 0.5) / _TYPICAL_ROWS * len(ranked)).astype(int)]
    risks = np.minimum(incidence.risks(log_ratios[typical], times), 1 - 1e-9)
    main = np.searchsorted(times, horizon)
    ratios, cumulative = -np.log1p(-risks[:, [main]]), np.zeros(len(times))
    for _ in range(_NEWTON_STEPS):  # The mean risk is concave, so no step overshoots.
        free = np.exp(-ratios * cumulative)
        shortfall, slope = (risks - (1 - free)).sum(axis=0), (ratios * free).sum(axis=0)
        cumulative += shortfall / np.maximum(slope, 1e-12)
    cumulative = np.maximum.accumulate(np.maximum(cumulative, 0))
    return Incidence(
        times=times,
        hazards=np.diff(cumulative / cumulative[main], prepend=0)[:, None],
        cuts=np.empty(0),
        score_at=np.array([horizon]),
        last_time=incidence.last_time,
    )
