"""Differences between sites that a model could mistake for differences between patients."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy

from prognofuse.cohort.checks.association import Floats, expected_events, tabulate
from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.measure.statistic import Codes, Flags
from prognofuse.measure.survival import EVENT
from prognofuse.outcomes.target import MAIN_HORIZON
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.tables.blocks import by_blocks, sorted_quantiles

LEAST_PATIENTS = 20  # In a site that is described or compared by itself.
LEAST_CRAMER_V = 0.15
UNIT_RATIO = 5
_COMPARED_SITES = 30


def site_predicts_outcome(cohort: Cohort) -> list[Finding]:
    """Outcome shares that differ between sites by more than chance, and by enough to matter."""
    if cohort.sites is None:
        return []
    codes = np.unique(cohort.sites, return_inverse=True)[1]
    if isinstance(cohort.outcome, TimeToEvent):
        return _site_predicts_event(cohort.outcome, codes)
    labels = cohort.outcome.stratum_labels
    table = tabulate(codes.astype(np.float64), cohort.outcome.strata(), len(labels))
    table = table[table.sum(axis=1) >= LEAST_PATIENTS // 2]
    if len(table) < 2 or not table.sum(axis=0).all():
        return []
    sizes, n = table.sum(axis=1, keepdims=True), table.sum()
    expected = sizes * table.sum(axis=0) / n
    statistic = ((table - expected) ** 2 / expected).sum()
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    cramer_v = np.sqrt(max(statistic - freedom, 0) / n / (min(table.shape) - 1))
    if scipy.special.chdtrc(freedom, statistic) > 0.01 or cramer_v < LEAST_CRAMER_V:
        return []
    shares = table / sizes
    k = 1 if len(labels) == 2 else int(np.argmax(np.ptp(shares, axis=0)))
    lowest, highest = round(float(shares[:, k].min()), 3), round(float(shares[:, k].max()), 3)
    return [finding("site_predicts_outcome", outcome=labels[k], lowest=lowest, highest=highest)]


def batch_predicts_outcome(cohort: Cohort) -> list[Finding]:
    """Harmonising removes what the clinical predictors do not describe of such differences."""
    return [
        finding("batch_predicts_outcome", column=key, **found.details)
        for key, names in cohort.batches.items()
        for found in site_predicts_outcome(replace(cohort, sites=names))
    ]


def _site_predicts_event(outcome: TimeToEvent, site: Codes) -> list[Finding]:
    """By the log-rank test, to which shorter follow-up is no lower risk.

    A site's share is its risk by the main horizon. If its follow-up ends sooner, that is the whole
    cohort's risk, under the site's ratio of observed to expected events.
    """
    large = np.bincount(site)[site] >= LEAST_PATIENTS // 2
    outcome, site = outcome.take(large), np.unique(site[large], return_inverse=True)[1]
    event = outcome.status == EVENT
    if not (event.any() and site.any()):
        return []
    observed = np.bincount(site, event)
    expected = np.bincount(site, expected_events(outcome.time, event))
    compared = np.flatnonzero(expected > 0)
    statistic = ((observed - expected)[compared] ** 2 / expected[compared]).sum()
    freedom = max(len(compared) - 1, 1)
    p_value = scipy.special.chdtrc(freedom, statistic)
    if p_value > 0.01 or statistic - freedom < LEAST_CRAMER_V**2 * len(site):
        return []
    overall, risks = outcome.reference()[MAIN_HORIZON], []
    for code in compared:
        own = outcome.take(site == code)
        if own.time.max() >= outcome.horizon:
            risks.append(own.reference()[MAIN_HORIZON])
        else:
            risks.append(1 - (1 - overall) ** (observed[code] / expected[code]))
    lowest, highest = round(float(min(risks)), 3), round(float(max(risks)), 3)
    label = outcome.target.classes[1]
    return [finding("site_predicts_outcome", outcome=label, lowest=lowest, highest=highest)]


def site_coding(cohort: Cohort, X: Floats) -> list[Finding]:
    """Compare each of the larger sites with the largest, column by column."""
    if cohort.sites is None:
        return []
    names, counts = np.unique(cohort.sites[cohort.sites != ""], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_COMPARED_SITES]
    large = [str(names[i]) for i in order if counts[i] >= LEAST_PATIENTS]
    rows = {site: np.flatnonzero(cohort.sites == site) for site in large}
    columns: list[str] = []
    sites = dict.fromkeys(large[:1])
    harmonised = cohort.harmonised_features()
    if len(large) < 2:
        return []
    doubtful = by_blocks(partial(_may_be_coded_differently, list(rows.values())), X)
    for j, (key, column) in enumerate(cohort.columns.items()):
        # Where a number is harmonised, its offsets are expected.
        if column.rule.kind == "number" and (key in harmonised or not doubtful[j]):
            continue
        for site in large[1:]:
            if coded_differently(X[rows[large[0]], j], X[rows[site], j], column.rule.kind):
                columns.append(key)
                sites[site] = None
                break
    return [finding("site_coding", columns=columns, sites=list(sites))] if columns else []


def _may_be_coded_differently(sites: list[Codes], X: Floats) -> Flags:
    """Which columns of numbers end in 1 at some site, or lie wholly higher at one than another."""
    bottom, top, highest = np.stack(
        [sorted_quantiles(np.sort(X[rows], axis=0), [0.25, 0.75, 1]) for rows in sites], axis=1
    )
    return np.logical_or((highest == 1).any(axis=0), np.fmin.reduce(top) < np.fmax.reduce(bottom))


def coded_differently(a: Floats, b: Floats, kind: str) -> bool:
    """Whether two samples of one column differ in a way that patient mix would not explain."""
    a, b = np.sort(a[~np.isnan(a)]), np.sort(b[~np.isnan(b)])
    if min(len(a), len(b)) < LEAST_PATIENTS // 2:
        return False
    if kind == "category":
        return _has_other_names(a, b) and _has_other_names(b, a)
    for low, high in ((a, b), (b, a)):
        if low[0] >= 0 and low[-1] == 1 and np.isin(low, (0, 1)).all():
            amounts = high[high != 0]  # Yes or no at one site; amounts, or 1 and 2, at the other.
            recoded = high[0] == 1 and high[-1] == 2 and low[0] == 0
            if recoded or (len(amounts) >= 5 and np.mean(amounts > 2) > 0.8):
                return True
        middle, top = low[len(low) // 2], low[len(low) * 19 // 20]
        if 0 < UNIT_RATIO * middle <= high[len(high) // 2] and top < high[len(high) // 20]:
            return True
    return False


def _has_other_names(a: Floats, b: Floats) -> bool:
    """Whether nearly all of `a` has categories that `b` lacks, though `b` shows most of its own.

    The share of patients whose category occurs once estimates the chance that the next one's is
    new (Good, Biometrika 1953;40:237). Among hundreds of diagnoses, two sites share few by chance.
    """
    names, counts = np.unique(b, return_counts=True)
    return len(names) > 1 and np.sum(counts == 1) < len(b) / 2 and np.isin(a, names).mean() < 0.1
