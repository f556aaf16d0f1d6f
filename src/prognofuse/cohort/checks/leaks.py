"""Predictors that give the outcome away."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort.checks.association import Floats, log_chance, ordered_auc, tabulate
from prognofuse.cohort.checks.suspect_names import Suspicion, shares_topic, suspicion
from prognofuse.cohort.findings import FINDINGS, Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.measure.statistic import scored_classes
from prognofuse.messages import Fix, message
from prognofuse.tables.values.infer import FEW_VALUES

ALMOST_PERFECT, UNUSUAL = 0.95, 0.90
TIED_IF_NAMED = {"plain": 0.65, "vague": 0.70}
FALSE_STOP_CHANCE = 0.01  # For the whole table, however many columns it has.


def leaks(cohort: Cohort, X: Floats) -> list[Finding]:
    """Judge each column by how well it predicts alone, and by its name."""
    divisions = cohort.outcome.giveaways()
    allowed = math.log(FALSE_STOP_CHANCE / X.shape[1])
    suspects: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for (key, column), values in zip(cohort.columns.items(), X.T, strict=True):
        auc = sure_auc = 0.5
        related, implies = shares_topic(column.name, cohort.outcome.name), False
        for y in divisions:
            for events, others, choices in _splits(values, y, column.rule.kind == "number"):
                score = ordered_auc(events, others)
                # Ranking many categories by their own outcomes would flatter the effect size.
                if choices <= math.log(8) and min(events.sum(), others.sum()) >= 3:
                    auc = max(auc, score)
                if score >= UNUSUAL and log_chance(events, others) + choices < allowed:
                    sure_auc = max(sure_auc, score)
                implies |= related and _implies(events, others)
        code = _verdict(suspicion(column.name), auc, sure_auc, implies)
        if key in cohort.kept:
            code = "kept_suspect" if code in ("follow_up_column", "predicts_outcome") else None
        if code:
            suspects[code][key] = max(auc, sure_auc)
    return [_finding(code, aucs) for code, aucs in suspects.items()]


def _finding(code: str, aucs: dict[str, float]) -> Finding:
    columns, auc = sorted(aucs, key=lambda key: -aucs[key]), round(max(aucs.values()), 3)
    if FINDINGS[code] != "stop":
        return finding(code, columns=columns, auc=auc)
    fixes = [Fix("exclude", columns), Fix("keep", columns)]
    entry = "finding.flags.first" if len(columns) > 5 else "finding.flags.all"
    exclude, keep = (message(entry, fix=Fix(fix.setting, columns[:5])) for fix in fixes)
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


def _implies(events: Floats, others: Floats) -> bool:
    """Whether a yes-or-no column settles the outcome one way, as grade 3+ settles grade 2+."""
    one_way = len(events) == 2 and not (events.all() and others.all())
    if not (one_way and events.any() and others.any()):
        return False
    return log_chance(events, others) < math.log(FALSE_STOP_CHANCE / 10)


def _splits(
    values: Floats, y: NDArray[np.intp], is_number: bool
) -> Iterator[tuple[Floats, Floats, float]]:
    """Ways to rank patients by a column: counts of one class and of the rest along the ranking,
    and the log of the number of rankings from which this one was picked."""
    n_classes = max(int(y.max()) + 1, 2)
    table = tabulate(values, y, n_classes)
    gaps = np.bincount(y, minlength=n_classes) - table.sum(axis=0)
    for k in scored_classes(n_classes):
        events, totals = table[:, k], table.sum(axis=1)
        if is_number:
            yield events, totals - events, 0.0
        if len(table) > FEW_VALUES and is_number:  # Then only whether a cell is filled.
            events, totals = events.sum(keepdims=True), totals.sum(keepdims=True)
        if gaps.any():
            events, totals = np.append(events, gaps[k]), np.append(totals, gaps.sum())
        if len(totals) > 1:
            order = np.argsort(events / totals)
            yield events[order], (totals - events)[order], (len(totals) - 2) * math.log(2)
