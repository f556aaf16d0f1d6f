"""Empty cells that predict the outcome, and codes that probably stand for empty cells."""

from collections import defaultdict

import numpy as np
import scipy

from prognofuse.cohort.checks.association import Floats, expected_events, log_rank_chi2
from prognofuse.cohort.findings import Finding, as_clause, finding
from prognofuse.cohort.model import Cohort
from prognofuse.measure.statistic import Flags
from prognofuse.measure.survival import EVENT
from prognofuse.messages import Fix
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.tables.values.numeric.stray_codes import may_hold_codes, stray_codes
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

LEAST_GAP = 0.10  # Between the shares of empty cells with and without an outcome: AUC 0.55.
FALSE_ALARM_CHANCE = 0.01


def informative_missing(cohort: Cohort, X: Floats) -> list[Finding]:
    """Columns that are empty clearly more often with one outcome than without it."""
    empty = np.isnan(X)
    some = np.flatnonzero(empty.any(axis=0) & ~empty.all(axis=0))
    if not len(some):
        return []
    if isinstance(outcome := cohort.outcome, TimeToEvent):
        gap, chance = _gaps_over_time(outcome, empty[:, some])
    else:
        gap, chance = _gaps_between_classes(outcome, empty[:, some])
    sure = chance < FALSE_ALARM_CHANCE / len(some)
    flagged = [j for j in np.argsort(-gap, kind="stable") if sure[j] and gap[j] >= LEAST_GAP]
    if not flagged:
        return []
    keys = list(cohort.columns)
    auc = round(0.5 + float(gap[flagged[0]]) / 2, 3)
    return [finding("informative_missing", columns=[keys[some[j]] for j in flagged], auc=auc)]


def _gaps_between_classes(outcome: Outcome, empty: Flags) -> tuple[Floats, Floats]:
    """Each column's widest gap between a class and the rest in its share of empty cells, with p."""
    n, strata, sizes = len(empty), outcome.strata(), np.array(outcome.counts())[:, None]
    counts = np.array([empty[strata == k].sum(axis=0) for k in range(len(sizes))])
    share = counts.sum(axis=0) / n
    gap = np.abs(counts / sizes - (share * n - counts) / (n - sizes)).max(axis=0)
    statistic = ((counts - sizes * share) ** 2 / (sizes * share * (1 - share))).sum(axis=0)
    return gap, scipy.special.chdtrc(len(sizes) - 1, statistic)


def _gaps_over_time(outcome: TimeToEvent, empty: Flags) -> tuple[Floats, Floats]:
    """Likewise between patients with the event and those who were at risk at the same time."""
    event = outcome.status == EVENT
    each = expected_events(outcome.time, event)
    observed, expected = empty[event].sum(axis=0), np.array([each @ column for column in empty.T])
    total = max(int(event.sum()), 1)
    statistic = log_rank_chi2(observed, expected, total)
    return np.abs(observed - expected) / total, scipy.special.chdtrc(1, statistic)


def possible_missing_codes(cohort: Cohort, X: Floats) -> list[Finding]:
    """Values such as 999 that may stand for "not known". Reading has emptied the evident ones."""
    keys, suspects = list(cohort.columns), defaultdict(list)
    for j in np.flatnonzero(may_hold_codes(X)):
        if cohort.columns[keys[j]].rule.kind == "number" and keys[j] not in cohort.kept:
            for code, evidence in stray_codes(X[:, j]):
                suspects[code, evidence == "faint"].append(keys[j])
    found = []
    for (code, faint), columns in sorted(suspects.items()):
        fixes = [Fix("missing", [f"{key}={code}" for key in columns]), Fix("keep", columns)]
        clauses = {} if faint else {fix.setting: as_clause(fix) for fix in fixes}
        name = "possible_missing_code" if faint else "missing_code_unclear"
        found.append(finding(name, fixes, value=code, columns=columns, **clauses))
    return found


def few_values(cohort: Cohort, X: Floats) -> list[Finding]:
    """Columns that no model will use, since what it learnt of them would tell their values."""
    sparse = np.count_nonzero(~np.isnan(X), axis=0) < min(FEWEST_PATIENTS, len(X))
    columns = [key for key, unused in zip(cohort.columns, sparse, strict=True) if unused]
    return [finding("few_values", columns=columns, least=FEWEST_PATIENTS)] if columns else []
