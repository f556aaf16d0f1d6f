"""The outcome of a study with follow-up. Everyone with a time is in it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.measure.metric import HORIZON_METRICS, Metric
from prognofuse.measure.question import Question
from prognofuse.measure.statistic import Codes, Flags, Floats, Statistic
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.censoring import Censoring
from prognofuse.measure.survival.concordance import harrell_c, uno_c
from prognofuse.measure.survival.curves import LifeTable
from prognofuse.messages import Message
from prognofuse.outcomes.base import Outcome, OutcomeColumns, Prediction
from prognofuse.outcomes.target import MAIN_HORIZON, SCORE, Target
from prognofuse.outcomes.time_to_event.reading import read_follow_up
from prognofuse.settings import CohortSpec


def _c_index(p: Prediction) -> Statistic:
    outcome = cast(TimeToEvent, p.outcome)
    return harrell_c(outcome.time, outcome.status, p.values[:, SCORE], p.weights, p.folds)


def _uno_c(p: Prediction) -> Statistic:
    outcome = cast(TimeToEvent, p.outcome)
    return uno_c(outcome.censoring(p.weights), p.values[:, SCORE], p.folds, outcome.horizon)


def _integrated_brier(p: Prediction) -> Statistic:
    """The mean of the Brier score over the target's grid of times, by the trapezoid rule."""
    outcome = cast(TimeToEvent, p.outcome)
    grid, first = outcome.target.grid, MAIN_HORIZON + len(outcome.target.horizons)
    if not grid:
        return Statistic.unknown(len(p.values))
    spans = np.convolve(np.diff(grid), [0.5, 0.5]) if len(grid) > 1 else np.ones(1)
    brier = HORIZON_METRICS["brier"].statistic
    value, influence = 0.0, np.zeros(len(p.values))
    for column, share in enumerate(spans / spans.sum(), first):
        score = brier(outcome.question(p, column))
        value, influence = value + share * score.value, influence + share * score.influence
    return Statistic(value, influence, score.size)


def _at_main_horizon(metric: Any) -> Any:
    return replace(metric, statistic=lambda prediction: metric.statistic(prediction.questions[0]))


# In the order of display.
_METRICS: dict[str, Metric[Prediction]] = {
    metric.name: metric
    for metric in (
        Metric("c_index", _c_index, 1, (0, 1), "area", headline=True),
        Metric("uno_c", _uno_c, 1, (0, 1), "area"),
        Metric("integrated_brier", _integrated_brier, 0, (0, 1), "log"),
        *map(_at_main_horizon, HORIZON_METRICS.values()),
    )
}


@dataclass(frozen=True)
class TimeToEvent(Outcome):
    """`status` is 0 if censored, 1 for the event and 2 for a competing event."""

    time_name: str  # its column
    time: Floats
    status: Codes
    predicted: Target

    metrics: ClassVar = _METRICS
    question_metrics: ClassVar = HORIZON_METRICS
    main_metric: ClassVar = "auc"
    loss_metric: ClassVar = "brier"

    @classmethod
    def read(
        cls, columns: OutcomeColumns, spec: CohortSpec, known: Target | None
    ) -> tuple[Self, dict[str, Flags]]:
        return cls(columns.name, str(columns.time_name), *read_follow_up(columns, spec, known)), {}

    @property
    def target(self) -> Target:
        return self.predicted

    @property
    def horizon(self) -> float:
        """The main one."""
        return self.target.horizons[0]

    def take(self, rows: NDArray) -> Self:
        return replace(self, time=self.time[rows], status=self.status[rows])

    def strata(self) -> Codes:
        """Whether the event was seen, at any time."""
        return (self.status == EVENT).astype(np.intp)

    @property
    def stratum_labels(self) -> tuple[str, ...]:
        return self.target.classes

    def shortfall(self, least: int, groups: NDArray | None = None) -> Message | None:
        """Only events can be too few: a cohort may have no censoring at all."""
        return self._lack_in(EVENT, least, groups)

    def fit_arguments(self) -> dict[str, Any]:
        y = pd.DataFrame({"time": self.time, "status": self.status})
        return {"y": y, "target": self.target}

    def reference(self) -> Floats:
        table = LifeTable.of(self.time, self.status)
        return np.append(0, table.incidence[table.steps(self.target.times)])

    def event_by(self, horizon: float) -> Flags:
        return (self.status == EVENT) & (self.time <= horizon)

    def censored_before(self, horizon: float) -> Flags:
        return (self.status == CENSORED) & (self.time < horizon)

    def table(self) -> dict[str, NDArray]:
        """`outcome` is the class at the main horizon, where that is known."""
        classes = np.array(self.target.classes)[self.event_by(self.horizon).astype(np.intp)]
        outcome = np.where(self.censored_before(self.horizon), "", classes)
        return {"outcome": outcome, "time": self.time, "status": self.status}

    def questions(self, prediction: Prediction) -> list[Question]:
        """Whether the event came by each horizon, the main one first."""
        return [self.question(prediction, column) for column in self.target.reported.values()]

    def question(self, prediction: Prediction, column: int) -> Question:
        """Whether the event came by the time of one column of a prediction."""
        horizon, weights = self.target.times[column - MAIN_HORIZON], prediction.weights
        risk, cut_off = prediction.values[:, column], prediction.reference[:, column]
        return Question(
            label=self.target.labels[column],
            event=self.event_by(horizon),
            risk=risk,
            weights=weights * self.censoring(weights).inverse_chances(horizon),
            cut_off=cut_off,
            called=risk >= cut_off,
            folds=prediction.folds,
        )

    def censoring(self, weights: Floats) -> Censoring:
        """How long rows of these sampling weights are followed. The last answer is kept."""
        kept = self._censoring
        if not (kept and np.array_equal(kept[0].weights, weights)):
            kept[:] = [Censoring(self.time, self.status, weights)]
        return kept[0]

    @cached_property
    def _censoring(self) -> list[Censoring]:
        return []

    def overview(self) -> dict[str, Any]:
        return super().overview() | {
            "event": self.target.classes[1],
            "time": self.time_name,
            "horizon": self.horizon,
            "horizons": list(self.target.horizons),
            "n_competing": int(np.sum(self.status == COMPETING)),
            "kaplan_meier_rate": float(self.reference()[1]),
        }
