"""The outcome of a study with follow-up. Everyone with a time is in it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.measure.metric import HORIZON_METRICS
from prognofuse.measure.risks.question import Question
from prognofuse.measure.sample_size import Riley, riley_for_survival
from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.censoring import Censoring
from prognofuse.measure.survival.curves import LifeTable, median_follow_up
from prognofuse.measure.survival.horizons import Support
from prognofuse.outcomes.base import Outcome, OutcomeColumns, Prediction
from prognofuse.outcomes.target import MAIN_HORIZON, Target, time_label
from prognofuse.outcomes.time_to_event.metrics import METRICS
from prognofuse.outcomes.time_to_event.reading import read_follow_up
from prognofuse.settings import CohortSpec


@dataclass(frozen=True)
class TimeToEvent(Outcome):
    """`status` is 0 if censored, 1 for the event and 2 for a competing event."""

    time_name: str  # its column
    time: Floats
    status: Codes
    predicted: Target
    follow_up_strata: Codes | None = None  # within which censoring is unrelated to the predictors
    own_times_end: float | None = None  # see `at_horizons`

    metrics: ClassVar = METRICS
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
        strata = None if self.follow_up_strata is None else self.follow_up_strata[rows]
        return replace(
            self, time=self.time[rows], status=self.status[rows], follow_up_strata=strata
        )

    def at_horizons(self, horizons: Sequence[float]) -> Self:
        """With further horizons, which change no measure at the times that it has."""
        own = self.target
        target = Target.of_time_to_event(
            horizons, own.grid, classes=own.classes, competing=own.competing, unit=own.unit
        )
        return replace(self, predicted=target, own_times_end=max(own.times))

    def strata(self) -> Codes:
        """Whether the event was seen, at any time."""
        return (self.status == EVENT).astype(np.intp)

    @property
    def stratum_labels(self) -> tuple[str, ...]:
        return self.target.classes

    def needed_strata(self) -> list[int]:
        """Only events can be too few: a cohort may have no censoring at all."""
        return [EVENT]

    def fit_arguments(self) -> dict[str, Any]:
        y = pd.DataFrame({"time": self.time, "status": self.status})
        return {"y": y, "target": self.target}

    def reference(self) -> Floats:
        return self.reference_for(self.target)

    def reference_for(self, target: Target) -> Floats:
        table = LifeTable.of(self.time, self.status)
        return np.append(0, table.incidence[table.steps(target.times)])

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
        time = self.target.times[column - MAIN_HORIZON]
        followed = self.censoring(prediction, time).at(time)
        risk, cut_off = prediction.values[:, column], prediction.reference[:, column]
        return Question(
            label=self.target.labels[column],
            event=followed.event,
            risk=risk,
            weights=followed.weights,
            cut_off=cut_off,
            called=risk >= cut_off,
            folds=followed.comparable(prediction.folds),
            followed=followed,
        )

    def censoring(self, prediction: Prediction, needed: float = 0) -> Censoring:
        """How long the rows are followed, once those whose follow-up runs out are imputed.

        Repeats and shuffled predictions share most of this, so it is kept with the outcome.
        """
        weights, kept = prediction.weights, self._kept
        if not ("seen" in kept and np.array_equal(kept["seen"].weights, weights)):
            kept.clear()
            kept["seen"] = Censoring.of(self.time, self.status, weights, self.follow_up_strata)
        if self.follow_up_strata is None:
            return kept["seen"]
        values = prediction.values if prediction.intact is None else prediction.intact
        risk = np.ascontiguousarray(values[:, MAIN_HORIZON])
        until = max(needed, self.own_times_end or max(self.target.times))
        if (key := f"{until} {hashlib.sha256(risk.data).hexdigest()}") not in kept:
            kept[key] = kept["seen"].completed(risk, until)
        return kept[key]

    @cached_property
    def _kept(self) -> dict[str, Censoring]:
        return {}

    def sample_size(self, n_parameters: int) -> Riley:
        rate = np.sum(self.status == EVENT) / self.time.sum()
        return riley_for_survival(n_parameters, float(rate), float(self.time.mean()), self.horizon)

    def overview(self) -> dict[str, Any]:
        median = median_follow_up(self.time, self.status).estimate
        risks = self.reference()[MAIN_HORIZON:].tolist()
        return super().overview() | {
            "event": self.target.classes[1],
            "time": self.time_name,
            "horizon": self.horizon,
            "horizons": list(self.target.horizons),
            "unit": self.target.unit,
            "competing": list(self.target.competing),
            "n_events": int(np.sum(self.status == EVENT)),
            "n_competing": int(np.sum(self.status == COMPETING)),
            "n_censored": int(np.sum(self.status == CENSORED)),
            "median_follow_up": None if np.isnan(median) else median,
            "kaplan_meier_rate": risks[0],
            "by_horizon": {
                time_label(each): Support.at(each, self.time, self.status)._asdict()
                | {"risk": risk}
                for each, risk in zip(self.target.horizons, risks, strict=False)
            },
        }
