"""Empty cells that predict the outcome, and codes that probably stand for empty cells."""

from collections import defaultdict

import numpy as np
from scipy.special import chdtrc

from prognofuse.cohort.checks.association import Floats
from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.messages import Fix

LEAST_GAP = 0.10  # Between the shares of empty cells with and without an outcome: AUC 0.55.
FALSE_ALARM_CHANCE = 0.01
_HIGH_CODES = (99, 888, 999, 8888, 9999, 99999)
_LOW_CODES = (-1, -9, -99, -999, -9999)


def informative_missing(cohort: Cohort, X: Floats) -> list[Finding]:
    """Columns that are empty clearly more often with one outcome than without it."""
    empty = np.isnan(X)
    some = np.flatnonzero(empty.any(axis=0) & ~empty.all(axis=0))
    if not len(some):
        return []
    n, strata, sizes = len(X), cohort.outcome.strata(), np.array(cohort.outcome.counts())[:, None]
    counts = np.array([empty[strata == k][:, some].sum(axis=0) for k in range(len(sizes))])
    share = counts.sum(axis=0) / n
    gap = np.abs(counts / sizes - (share * n - counts) / (n - sizes)).max(axis=0)
    statistic = ((counts - sizes * share) ** 2 / (sizes * share * (1 - share))).sum(axis=0)
    sure = chdtrc(len(sizes) - 1, statistic) < FALSE_ALARM_CHANCE / len(some)
    flagged = [j for j in np.argsort(-gap, kind="stable") if sure[j] and gap[j] >= LEAST_GAP]
    if not flagged:
        return []
    keys = list(cohort.columns)
    auc = round(0.5 + float(gap[flagged[0]]) / 2, 3)
    return [finding("informative_missing", columns=[keys[some[j]] for j in flagged], auc=auc)]


def possible_missing_codes(cohort: Cohort, X: Floats) -> list[Finding]:
    """Values such as 999 or -1 that several patients share, well apart from all other values."""
    lowest, highest = np.fmin.reduce(X), np.fmax.reduce(X)
    keys = list(cohort.columns)
    suspects = defaultdict(list)
    for j in np.flatnonzero(np.isin(lowest, _LOW_CODES) | np.isin(highest, _HIGH_CODES)):
        if cohort.columns[keys[j]].rule.kind != "number" or keys[j] in cohort.kept:
            continue
        values = X[~np.isnan(X[:, j]), j]
        for code in {lowest[j], highest[j]} & {*_LOW_CODES, *_HIGH_CODES}:
            rest = values[values != code]
            if len(values) - len(rest) < 3 or len(np.unique(rest)) < (3 if code == -1 else 2):
                continue
            if rest.min() >= 0 > code or code > 2 * rest.max() > 0:
                suspects[int(code)].append(keys[j])
    return [
        finding("possible_missing_code", Fix("missing", [str(c)]), value=c, columns=suspects[c])
        for c in sorted(suspects)
    ]
