"""The measures of a prediction of time to event."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from prognofuse.measure.metric import HORIZON_METRICS, Metric
from prognofuse.measure.statistic import Statistic
from prognofuse.measure.survival.concordance import harrell_c, uno_c
from prognofuse.outcomes.base import Prediction
from prognofuse.outcomes.target import MAIN_HORIZON, SCORE

if TYPE_CHECKING:
    from prognofuse.outcomes.time_to_event.kind import TimeToEvent


def _c_index(p: Prediction) -> Statistic:
    outcome = cast("TimeToEvent", p.outcome)
    return harrell_c(outcome.time, outcome.status, p.values[:, SCORE], p.weights, p.folds)


def _uno_c(p: Prediction) -> Statistic:
    outcome = cast("TimeToEvent", p.outcome)
    return uno_c(outcome.censoring(p), p.values[:, SCORE], p.folds, outcome.horizon)


def _integrated_brier(p: Prediction) -> Statistic:
    """The mean of the Brier score over the target's grid of times, by the trapezoid rule."""
    outcome = cast("TimeToEvent", p.outcome)
    grid, first = outcome.target.grid, MAIN_HORIZON + len(outcome.target.horizons)
    if not grid:
        return Statistic.unknown(len(p.values))
    spans = np.convolve(np.diff(grid), [0.5, 0.5]) if len(grid) > 1 else np.ones(1)
    value, influence = 0.0, np.zeros(len(p.values))
    for column, share in enumerate(spans / spans.sum(), first):
        brier = HORIZON_METRICS["brier"].statistic(outcome.question(p, column))
        value, influence = value + share * brier.value, influence + share * brier.influence
    return Statistic(value, influence, brier.size)


def _at_main_horizon(metric: Any) -> Any:
    return replace(metric, statistic=lambda prediction: metric.statistic(prediction.questions[0]))


# In the order of display.
METRICS: dict[str, Metric[Prediction]] = {
    metric.name: metric
    for metric in (
        Metric("c_index", _c_index, 1, (0, 1), "area", headline=True),
        Metric("uno_c", _uno_c, 1, (0, 1), "area"),
        Metric("integrated_brier", _integrated_brier, 0, (0, 1), "log"),
        *map(_at_main_horizon, HORIZON_METRICS.values()),
    )
}
