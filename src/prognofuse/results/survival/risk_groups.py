"""Held-out patients in groups of risk, whose cut-offs come from training rows."""

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Codes
from prognofuse.measure.survival import EVENT
from prognofuse.outcomes.target import MAIN_HORIZON
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.predictor import Model

_EVENTS_FOR_THREE = 90
_MOST_ROWS = 5_000


def group_cut_offs(cohort: Cohort, model: Model, train: Codes) -> list[float]:
    """The tertiles of the training rows' risks by the main horizon; with few events, the median."""
    if not isinstance(cohort.outcome, TimeToEvent):
        return []
    n_groups = 3 if np.sum(cohort.outcome.status == EVENT) >= _EVENTS_FOR_THREE else 2
    rows = np.random.default_rng(0).permutation(train)[:_MOST_ROWS]
    risks = model.predict_target(cohort.frame.iloc[rows])[:, MAIN_HORIZON]
    return np.quantile(risks, np.arange(1, n_groups) / n_groups).tolist()
