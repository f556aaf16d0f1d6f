"""Whether the patients' characteristics, and the model's score, act alike early and late."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Codes, Floats, independent_rows
from prognofuse.measure.survival import EVENT
from prognofuse.measure.survival.proportional_hazards import TimeTrends
from prognofuse.outcomes.target import SCORE
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.results import schema
from prognofuse.results.folds import FoldResult
from prognofuse.results.patients.baseline import listed_columns
from prognofuse.results.patients.columns import FEWEST_PATIENTS, known
from prognofuse.results.performance.scoring import tested_rows

_FEWEST_EVENTS, _EVENTS_PER_TERM = 10, 5


def proportional_hazards(
    cohort: Cohort, folds: Sequence[FoldResult], scored: Cohort | None = None
) -> schema.ProportionalHazards | None:
    """None for another kind of outcome, or too few events.

    `folds` are the primary recipe's, in the cohort that was `scored` if that is another.
    """
    if not isinstance(outcome := cohort.outcome, TimeToEvent):
        return None
    rows = independent_rows(np.arange(len(cohort.ids)), cohort.groups)
    time, event = outcome.time[rows], outcome.status[rows] == EVENT
    if event.sum() < _FEWEST_EVENTS:
        return None
    coded = {key: _terms(cohort, key, rows) for key in listed_columns(cohort)[0]}
    terms = {key: X for key, X in coded.items() if X.shape[1]}
    edges = np.cumsum([0, *(X.shape[1] for X in terms.values())])
    adjusted, overall = bool(0 < edges[-1] <= event.sum() / _EVENTS_PER_TERM), None
    if adjusted:
        trends = TimeTrends(np.hstack(list(terms.values())), time, event)
        spans = zip(terms, pairwise(edges), strict=True)
        columns = [_test(trends, range(*span), key) for key, span in spans]
        overall = _test(trends, range(edges[-1]))
    else:
        columns = [
            _test(TimeTrends(X, time, event), range(X.shape[1]), k) for k, X in terms.items()
        ]
    score = _of_score(scored or cohort, [fold for fold in folds if fold.repeat == folds[0].repeat])
    return schema.ProportionalHazards(
        score=score, columns=columns, adjusted=adjusted, overall=overall
    )


def _of_score(cohort: Cohort, folds: Sequence[FoldResult]) -> schema.HazardTest | None:
    """Stratified by fold, since each fold's model has a scale of its own."""
    outcome = cast(TimeToEvent, cohort.outcome)
    scores, own_fold = np.zeros(len(cohort.ids)), np.zeros(len(cohort.ids), dtype=np.intp)
    for fold in folds:
        scores[fold.test], own_fold[fold.test] = fold.values[:, SCORE], fold.fold
    rows = independent_rows(tested_rows(folds), cohort.groups)
    score = scores[rows]
    event = outcome.status[rows] == EVENT
    if event.sum() < _FEWEST_EVENTS or score.std() < 1e-9:
        return None
    X = score[:, None] / score.std()
    return _test(TimeTrends(X, outcome.time[rows], event, own_fold[rows]), range(1))


def _terms(cohort: Cohort, key: str, rows: Codes) -> Floats:
    """A scaled number, or a column for each level of enough patients but the commonest."""
    values = cohort.column_values(key)[rows]
    present = known(values)
    if len(present) < FEWEST_PATIENTS or np.ptp(present) == 0:
        return np.empty((len(rows), 0))
    if cohort.columns[key].rule.kind == "number":
        return np.nan_to_num(values - np.median(present))[:, None] / present.std()
    levels, counts = np.unique(present, return_counts=True)
    marked = (counts >= FEWEST_PATIENTS) & (np.arange(len(levels)) != counts.argmax())
    return (values[:, None] == levels[marked]).astype(np.float64)


def _test(trends: TimeTrends, terms: range, column: str | None = None) -> schema.HazardTest:
    found = trends.test(list(terms))
    test = schema.HazardTest(column=column, chi_square=found.statistic, df=found.df, p=found.p)
    if len(terms) > 1 or not found.df:
        return test
    return test.model_copy(update={"trend": trends.trend(terms[0])})
