"""The baseline hazards that turn a model's log hazard ratios into curves of risk."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.learn.core.data import Floats
from prognofuse.measure.survival import EVENT
from prognofuse.measure.survival.cox import RiskSets
from prognofuse.predictor.nodes.incidence import LARGEST_LOG_RATIO, Incidence

_MOST_STEPS = 512
_LARGEST_STEP, _PARTS_OF_A_STEP = 0.1, 16
_COARSE_SHARE = 0.1  # Times are coarse if more of the events than this are tied at one.
_SCORE_QUANTILES = (np.arange(10) + 0.5) / 10


def n_causes(y: NDArray) -> int:
    """2 if any row has a competing event, else 1."""
    return max(1, int(y["status"].max()))


def period_risk_sets(y: NDArray, status: int, cuts: ArrayLike = ()) -> list[RiskSets]:
    """For each period between `cuts`, the risk sets of those who reach it, up to its end."""
    periods = []
    for start, end in pairwise([-np.inf, *np.asarray(cuts), np.inf]):
        rows = np.flatnonzero(y["time"] > start)
        time = y["time"][rows]
        event = (y["status"][rows] == status) & (time <= end)
        periods.append(RiskSets(np.minimum(time, end), event, rows))
    return periods


def fit_incidence(log_ratios: Floats, y: NDArray, cuts: ArrayLike = ()) -> Incidence:
    """Breslow's estimate of each cause's baseline hazard, with Efron's rule for ties.

    `log_ratios` are the training rows', with a column for each cause and period, as `Incidence`
    reads them.
    """
    cuts = np.asarray(cuts, dtype=np.float64)
    bounded = np.clip(log_ratios, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO)
    by_cause = bounded.T.reshape(-1, len(cuts) + 1, len(y))
    times = _step_times(y, len(by_cause), cuts)
    hazards, sizes = np.zeros((len(times), len(by_cause))), np.zeros(len(times))
    for cause, by_period in enumerate(by_cause):
        for sets, ratios in zip(period_risk_sets(y, cause + 1, cuts), by_period, strict=True):
            when, steps = sets.baseline(ratios)
            positions = np.searchsorted(times, when)
            hazards[:, cause] += np.bincount(positions, steps, len(times))
            sizes += np.bincount(positions, steps * _ratios_at_events(sets, ratios), len(times))
    if len(by_cause) > 1:
        # Efron's hazards suit the exponential formula, which a product limit nears in small steps.
        parts = np.where((sizes > _LARGEST_STEP) | _are_coarse(y), _PARTS_OF_A_STEP, 1)
        times, hazards = np.repeat(times, parts), np.repeat(hazards / parts[:, None], parts, axis=0)
    return Incidence(
        times=times,
        hazards=hazards,
        cuts=cuts,
        score_at=np.quantile(y["time"][y["status"] == EVENT], _SCORE_QUANTILES),
        last_time=float(y["time"].max()),
    )


def _step_times(y: NDArray, causes: int, cuts: Floats) -> Floats:
    """The times of events or, if they are very many, a few hundred of them.

    Those lie closest at the start, where risks are small, and at the end, where steps are large.
    """
    ended = y["time"][(y["status"] > 0) & (y["status"] <= causes)]
    if len(times := np.unique(ended)) <= _MOST_STEPS:
        return times
    shares = np.sin(np.linspace(0, np.pi / 2, _MOST_STEPS)) ** 2
    first_event = y["time"][y["status"] == EVENT].min()
    return np.union1d(np.quantile(ended, shares, method="inverted_cdf"), [first_event, *cuts])


def _ratios_at_events(sets: RiskSets, log_ratios: Floats) -> Floats:
    """At each event time, in rising order, the expected hazard ratio of whoever has the event."""
    ratios = np.exp(log_ratios[sets.rows])
    return (sets.sums(ratios**2) / sets.sums(ratios))[sets.tie_starts][::-1]


def _are_coarse(y: NDArray) -> bool:
    """Whether times are like whole years, so that any step is large for the few at high risk."""
    _, tied = np.unique(y["time"][y["status"] > 0], return_counts=True)
    return bool(tied.max() > max(1, _COARSE_SHARE * tied.sum()))
