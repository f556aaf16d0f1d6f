"""The outcome of a study with follow-up. Everyone with a time is in it."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.measure.metric import QUESTION_METRICS
from prognofuse.measure.question import Question
from prognofuse.measure.sample_size import Riley, riley_for_survival
from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.censoring import censoring_weights
from prognofuse.measure.survival.curves import LifeTable
from prognofuse.messages import Message
from prognofuse.outcomes.base import Outcome, OutcomeColumns, Prediction
from prognofuse.outcomes.target import Target
from prognofuse.outcomes.time_to_event.reading import read_follow_up
from prognofuse.settings import CohortSpec


def _at_main_horizon(metric: Any) -> Any:
    return replace(metric, statistic=lambda prediction: metric.statistic(prediction.questions[0]))


@dataclass(frozen=True)
class TimeToEvent(Outcome):
    """`status` is 0 if censored, 1 for the event and 2 for a competing event."""

    time_name: str  # its column
    time: Floats
    status: Codes
    predicted: Target

    metrics: ClassVar = {name: _at_main_horizon(each) for name, each in QUESTION_METRICS.items()}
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
        reported = zip(self.target.horizons, self.target.reported.items(), strict=True)
        return [
            Question(
                label=label,
                event=self.event_by(horizon),
                risk=prediction.values[:, column],
                weights=prediction.weights * censoring_weights(self.time, self.status, horizon),
                cut_off=prediction.reference[:, column],
                called=prediction.values[:, column] >= prediction.reference[:, column],
                folds=prediction.folds,
            )
            for horizon, (label, column) in reported
        ]

    def sample_size(self, n_parameters: int) -> Riley:
        rate = np.sum(self.status == EVENT) / self.time.sum()
        return riley_for_survival(n_parameters, float(rate), float(self.time.mean()), self.horizon)

    def overview(self) -> dict[str, Any]:
        return super().overview() | {
            "event": self.target.classes[1],
            "time": self.time_name,
            "horizon": self.horizon,
            "horizons": list(self.target.horizons),
            "n_competing": int(np.sum(self.status == COMPETING)),
            "kaplan_meier_rate": float(self.reference()[1]),
        }
