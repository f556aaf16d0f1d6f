"""Two classes made from follow-up: whether the event happened by a horizon."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import censoring_weights, kaplan_meier
from prognofuse.messages import Fix
from prognofuse.outcomes.base import FollowUp, OutcomeColumns
from prognofuse.outcomes.class_labels import define_classes
from prognofuse.outcomes.classes import Classes
from prognofuse.outcomes.target import Target
from prognofuse.settings import CohortSpec


@dataclass(frozen=True)
class EventByHorizon(Classes):
    """Rows are weighted for the patients who were censored early. `rows` index `followed`."""

    followed: FollowUp
    rows: Codes

    not_known: ClassVar = ()  # A lost patient is censored; dropping such patients overstates risk.

    @classmethod
    def read(
        cls, columns: OutcomeColumns, spec: CohortSpec, known: Target | None
    ) -> tuple[Self, dict[str, Flags]]:
        assert spec.horizon is not None
        classes, status = define_classes(columns, spec.positive, known.labels if known else None)
        time, horizon = columns.roles["time"], spec.horizon
        _require_times(columns, status, classes)
        censored = columns.usable & (status == 0) & (time < horizon)
        included = np.flatnonzero(columns.usable & ~censored)
        codes = ((status == 1) & (time <= horizon))[included].astype(np.intp)
        if len(set(codes)) < 2 and not np.isnan(time).all():
            raise InputError(
                "outcome.horizon_too_late" if codes.any() else "outcome.horizon_too_early",
                setting="horizon",
                fix=Fix("horizon"),
                horizon=horizon,
                first=np.nanmin(time),
                last=np.nanmax(time),
            )
        listed = np.concatenate([included, np.flatnonzero(censored)])
        roles = {name: v[listed].astype(str) for name, v in columns.roles.items() if name != "time"}
        follow_up = FollowUp(
            horizon,
            str(columns.time_name),
            time[listed],
            status[listed] == 1,
            roles,
            int(censored.sum()),
        )
        outcome = cls(columns.name, classes, codes, follow_up, np.arange(len(codes)))
        outcome.require_each_class()
        return outcome, {"censored_early": censored}

    def take(self, rows: NDArray) -> Self:
        return replace(self, codes=self.codes[rows], rows=self.rows[rows])

    def weights(self) -> Floats:
        return self._censoring_weights

    @cached_property
    def _censoring_weights(self) -> Floats:
        """Censoring weights of these rows, estimated without the cohort's others.

        Patients censored early are in no fold, yet they must count in the estimate. Each counts by
        the share of its group, or failing that of its site and split, that is among these rows.
        """
        follow_up = self.followed
        n = len(follow_up.time) - follow_up.n_censored
        counts = np.zeros(len(follow_up.time))
        counts[self.rows] = 1
        counts[n:] = counts[:n].mean()
        for roles in (["site"], ["split"], ["site", "split"], ["group"]):  # Coarse to fine.
            if follow_up.roles.keys() >= set(roles):
                taken = pd.Series(counts).where(np.arange(len(counts)) < n)
                alike = taken.groupby([follow_up.roles[role] for role in roles])
                share = alike.transform("mean").to_numpy()[n:]
                counts[n:] = np.where(np.isnan(share), counts[n:], share)
        weights = censoring_weights(follow_up.time, follow_up.status, follow_up.horizon, counts)
        return weights[self.rows]

    def follow_up(self) -> FollowUp:
        return self.followed

    def giveaways(self) -> list[Codes]:
        """A copy of the status differs from the event by the horizon."""
        return [self.codes, self.followed.status[self.rows].astype(np.intp)]

    def overview(self) -> dict[str, Any]:
        follow_up = self.followed
        survival = kaplan_meier(follow_up.time, follow_up.status, follow_up.horizon).survival
        return super().overview() | {
            "time": follow_up.column,
            "horizon": follow_up.horizon,
            "kaplan_meier_rate": 1 - float(survival[0]),
        }


def _require_times(columns: OutcomeColumns, status: Codes, classes: tuple[str, ...]) -> None:
    """A time that is filled in only after an event would leave a cohort of events alone."""
    sizes = np.bincount(status[status >= 0], minlength=2)
    lacking = np.bincount(status[(status >= 0) & np.isnan(columns.roles["time"])], minlength=2)
    shares = lacking / np.maximum(sizes, 1)
    worst = int(np.argmax(shares))
    if lacking[worst] >= 5 and np.ptp(shares) > 0.3:
        raise InputError(
            "outcome.times_lacking",
            column=columns.time_name,
            n=lacking[worst],
            total=sizes[worst],
            outcome=columns.name,
            label=classes[worst],
        )
