"""A model that knows the training cohort but has learnt nothing from its predictors.

Test cohorts are checked against it before any fit, as `evaluate` checks against a saved model.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.learn.steps.combat import ComBat
from prognofuse.measure.survival.curves import LifeTable
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Linear, Node, Select, chain
from prognofuse.predictor.nodes.incidence import Incidence
from prognofuse.study.harmonisation import fit_combat
from prognofuse.tables.blocks import column_ranges

_STEPS = 200


def stand_in(training: Cohort) -> Model:
    """It has the cohort's columns, ranges and target, and gives everyone the cohort's risk."""
    numbers = [key for key, column in training.columns.items() if column.rule.kind == "number"]
    ranges = dict(zip(numbers, column_ranges(training.values(numbers)).T.tolist(), strict=True))
    parts = {"columns": training.columns, "target": training.outcome.target, "ranges": ranges}
    root = chain(*_harmonising(training), _same_risk(training.outcome))
    return Model.model_validate({"recipe": "", "root": root, **parts})


def _harmonising(training: Cohort) -> Iterator[Node]:
    """So that the checks can tell a known scanner's offset from another unit."""
    keys = pd.Index(list(training.columns))
    for view, batch in training.harmonised.items():
        step = ComBat(batch, untouched=training.characteristics(view))
        if node := fit_combat(step, training, training.views[view]).node:
            yield node.moved(keys.get_indexer([*training.views[view], batch]))


def _same_risk(outcome: Outcome) -> Node:
    if not isinstance(outcome, TimeToEvent):
        return _constant(outcome.reference())
    table = LifeTable.of(outcome.time, outcome.status)
    times = np.unique(np.quantile(outcome.time, np.linspace(0, 1, _STEPS)))
    cumulative = -np.log1p(-np.minimum(table.incidence[table.steps(times)], 1 - 1e-9))
    curve = Incidence(
        times=times,
        hazards=np.diff(cumulative, prepend=0)[:, None],
        cuts=np.empty(0),
        score_at=np.array([outcome.horizon]),
        last_time=times[-1],
        at=np.array(outcome.target.times),
    )
    return chain(_constant(np.zeros(1)), curve)


def _constant(values: np.ndarray) -> Node:
    no_columns = Select(columns=np.empty(0, dtype=np.intp))
    return chain(no_columns, Linear(weights=np.empty((0, len(values))), intercept=values))
