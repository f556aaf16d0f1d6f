"""Predictors that give the outcome away."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import permutations

from prognofuse.cohort.checks.association import (
    ALMOST_PERFECT,
    FALSE_STOP_CHANCE,
    TIED_IF_NAMED,
    UNUSUAL,
    Floats,
    Verdict,
    tie_to_classes,
)
from prognofuse.cohort.checks.follow_up_leaks import FollowUpJudge
from prognofuse.cohort.checks.leak_screen import may_follow_outcome, may_tell_classes
from prognofuse.cohort.checks.suspect_names import Suspicion, shares_topic, suspicion
from prognofuse.cohort.findings import FINDINGS, Finding, as_clause, finding
from prognofuse.cohort.model import Cohort
from prognofuse.measure.statistic import Codes
from prognofuse.messages import Fix
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.tables import Column
from prognofuse.tables.blocks import by_blocks
from prognofuse.tables.values.names import names_age

_MOST_AGES = 8


def leaks(cohort: Cohort, X: Floats) -> list[Finding]:
    """Judge each column by how well it predicts alone, and by its name."""
    outcome, allowed = cohort.outcome, math.log(FALSE_STOP_CHANCE / X.shape[1])
    judge: Callable[[Column, Floats], Verdict]
    later_ages: dict[str, Verdict] = {}
    if isinstance(outcome, TimeToEvent):
        over_time = FollowUpJudge(outcome, allowed)
        judge, later_ages = over_time.judge, _later_ages(cohort, X, over_time)
        doubtful = by_blocks(partial(may_follow_outcome, over_time), X)
    else:
        y = outcome.strata()
        judge = partial(_judge, y, outcome.name, allowed)
        doubtful = by_blocks(partial(may_tell_classes, y), X)
    suspects: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for j, (key, column) in enumerate(cohort.columns.items()):
        if not (doubtful[j] or key in later_ages or _needs_judging(column, outcome.name)):
            continue
        code, auc = later_ages.get(key) or judge(column, X[:, j])
        if key in cohort.kept:
            code = "kept_suspect" if code and FINDINGS[code] == "stop" else None
        if code:
            suspects[code][key] = auc
    return [_finding(code, aucs) for code, aucs in suspects.items()]


def _needs_judging(column: Column, outcome: str) -> bool:
    """Whether a column could be a leak although the screen of numbers has passed it."""
    named = suspicion(column.name) or shares_topic(column.name, outcome)
    return column.rule.kind != "number" or bool(named)


def _later_ages(cohort: Cohort, X: Floats, judge: FollowUpJudge) -> dict[str, Verdict]:
    """Ages at the end of follow-up. Each seems harmless, until an earlier age is subtracted."""
    ages = [
        (key, values)
        for (key, column), values in zip(cohort.columns.items(), X.T, strict=True)
        if column.rule.kind == "number" and names_age(column.name)
    ]
    return {
        key: ("follow_up_column", concordance)
        for (key, later), (_, earlier) in permutations(ages[:_MOST_AGES], 2)
        if (concordance := judge.follows_time(later - earlier))
    }


def _judge(y: Codes, outcome: str, allowed: float, column: Column, values: Floats) -> Verdict:
    tie = tie_to_classes(values, y, column.rule.kind == "number", allowed)
    implies = tie.one_way and shares_topic(column.name, outcome)
    code = _verdict(suspicion(column.name), tie.auc, tie.sure_auc, implies)
    return code, max(tie.auc, tie.sure_auc)


def _finding(code: str, aucs: dict[str, float]) -> Finding:
    columns, auc = sorted(aucs, key=lambda key: -aucs[key]), round(max(aucs.values()), 3)
    if FINDINGS[code] != "stop":
        return finding(code, columns=columns, auc=auc)
    fixes = [Fix("exclude", columns), Fix("keep", columns)]
    exclude, keep = map(as_clause, fixes)
    return finding(code, fixes, columns=columns, auc=auc, exclude=exclude, keep=keep)


def _verdict(named: Suspicion | None, auc: float, sure_auc: float, implies: bool) -> str | None:
    if named and auc >= TIED_IF_NAMED[named]:
        return "follow_up_column"
    if sure_auc >= ALMOST_PERFECT:
        return "predicts_outcome"
    if implies:
        return "follow_up_column"
    if sure_auc >= UNUSUAL:
        return "strong_predictor"
    return "follow_up_name" if named == "plain" else None
