"""Tell a time to event what its follow-up is tied to, so that it weights like patients alike.

This uses every patient, so it serves the measures alone: `fit_arguments` passes none of it on.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.measure.statistic import Codes, Flags, Floats
from prognofuse.measure.survival import dependence
from prognofuse.measure.survival.censoring import Censoring
from prognofuse.measure.survival.curves import median_follow_up
from prognofuse.measure.survival.dependence import Losses
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.tables.blocks import by_blocks, column_blocks, sorted_quantiles

_SEARCHED_ROWS, _SEARCHED_CELLS = 20_000, 10_000_000
_FEWEST_WITH_VALUE, _MOST_LEVELS = 10, 20
_FEWEST_NAMED = 10  # Patients in a site whose follow-up is quoted.
_NOTABLE_SHARE = 0.1  # Of patients whose outcome rests on imputation.


def with_follow_up_strata(cohort: Cohort) -> Cohort:
    """The cohort with strata in its outcome, and findings that say why, if it needs any."""
    outcome = cohort.outcome
    if not isinstance(outcome, TimeToEvent):
        return cohort
    losses = Losses.of(outcome.time, outcome.status, max(outcome.target.times))
    rows, found = _searched_rows(cohort), []
    sites, parts = (_if_it_matters(each, losses, rows) for each in (cohort.sites, cohort.split))
    classes = np.unique(sites * (parts.max() + 1) + parts, return_inverse=True)[1]
    if classes.any():
        classes = dependence.site_classes(losses, classes)
    if cohort.sites is not None and sites.any():
        found += _site_finding(outcome, cohort.sites)

    terms, keys = _terms(cohort, list(cohort.only_predictors().columns), rows)
    chosen = dependence.tied_terms(losses.take(rows), terms, classes[rows])
    strata = classes
    if tied := list(dict.fromkeys(keys[term] for term in chosen)):
        score = losses.score(_terms(cohort, tied, np.arange(len(classes)))[0], classes)
        strata = dependence.divide(classes, score)
        if strata.max() > classes.max():
            found += _column_finding(outcome, tied, score)
    if not strata.any():
        return cohort
    outcome = replace(outcome, follow_up_strata=strata)
    found += _imputation_finding(outcome, strata)
    return replace(cohort, outcome=outcome, findings=[*cohort.findings, *found])


def _searched_rows(cohort: Cohort) -> Codes:
    """A sample with one row for each group, whose rows share their follow-up."""
    rows = np.random.default_rng(0).permutation(len(cohort.ids))
    if cohort.groups is not None:
        rows = rows[np.sort(np.unique(cohort.groups[rows], return_index=True)[1])]
    return rows[: min(_SEARCHED_ROWS, _SEARCHED_CELLS // max(len(cohort.columns), 1))]


def _if_it_matters(labels: np.ndarray | None, losses: Losses, rows: Codes) -> Codes:
    """The labels as codes if follow-up differs between them, or else zeros."""
    if labels is not None:
        codes = np.unique(labels, return_inverse=True)[1]
        if dependence.differs_between(losses.take(rows), codes[rows]):
            return codes
    return np.zeros(len(losses.lost), dtype=np.intp)


def _terms(cohort: Cohort, keys: Sequence[str], rows: Codes) -> tuple[Floats, list[str]]:
    """Standardised terms, and the column of each: numbers, categories, and being empty.

    A test that came into use late is empty in those with the longest follow-up.
    """
    numbers = [key for key in keys if not cohort.columns[key].rule.levels]
    values = cohort.values(numbers)
    empty = np.isnan(values)[rows]
    gappy = np.flatnonzero(empty.sum(axis=0) >= _FEWEST_WITH_VALUE)
    blocks = [by_blocks(lambda block: _filled_and_clipped(block[rows]), values), empty[:, gappy]]
    owners = numbers + [numbers[j] for j in gappy]
    for key in (key for key in keys if cohort.columns[key].rule.levels):
        codes = cohort.frame[key].array.codes[rows]
        levels, counts = np.unique(codes, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        blocks.append(codes[:, None] == levels[common[counts[common] >= _FEWEST_WITH_VALUE]])
        owners += [key] * blocks[-1].shape[1]
    terms = np.hstack(blocks)
    for block in (terms[:, some] for some in column_blocks(*terms.shape)):
        block -= block.mean(axis=0)
        block /= np.where(np.ptp(block, axis=0) > 0, block.std(axis=0), np.inf)
    return terms, owners


def _filled_and_clipped(X: Floats) -> Floats:
    empty = np.isnan(X)
    filled = np.where(empty, np.nansum(X, 0) / np.maximum((~empty).sum(0), 1), X)
    return np.clip(filled, *sorted_quantiles(np.sort(filled, axis=0), [0.01, 0.99]))


def _site_finding(outcome: TimeToEvent, sites: np.ndarray) -> list[Finding]:
    names, sizes = np.unique(sites[sites != ""], return_counts=True)
    largest = [j for j in np.argsort(-sizes, kind="stable")[:30] if sizes[j] >= _FEWEST_NAMED]
    medians = sorted((_median(outcome, sites == names[j]), str(names[j])) for j in largest)
    if len(medians) < 2:
        return [finding("follow_up_by_small_sites")]
    ((_, shorter), short_site), ((_, longer), long_site) = medians[0], medians[-1]
    return [
        finding(
            "follow_up_by_site",
            short_site=short_site,
            shorter=shorter,
            long_site=long_site,
            longer=longer,
        )
    ]


def _column_finding(outcome: TimeToEvent, keys: list[str], score: Floats) -> list[Finding]:
    sooner = dependence.divide(np.zeros(len(score), dtype=np.intp), score, most=2) == 1
    sooner = sooner if sooner.any() else score > score.mean()
    return [
        finding(
            "follow_up_differs",
            columns=keys,
            shorter=_median(outcome, sooner)[1],
            n_shorter=int(sooner.sum()),
            longer=_median(outcome, ~sooner)[1],
            n_longer=int((~sooner).sum()),
        )
    ]


def _imputation_finding(outcome: TimeToEvent, strata: Codes) -> list[Finding]:
    """At the earliest horizon that needs much of it."""
    censoring = Censoring.of(outcome.time, outcome.status, strata=strata)
    stranded = censoring.stranded(max(outcome.target.times))
    for horizon in sorted(outcome.target.horizons):
        run_out = np.isin(strata, strata[stranded & (outcome.time < horizon)])
        # Those who were lost earlier passed their weight on to the stranded.
        affected = run_out & outcome.censored_before(horizon)
        if affected.mean() >= _NOTABLE_SHARE:
            when = {"horizon": horizon, "time_unit": outcome.target.unit}
            return [finding("follow_up_runs_out", (), **when, n_patients=int(affected.sum()))]
    return []


def _median(outcome: TimeToEvent, rows: Flags) -> tuple[float, str]:
    """The median follow-up, to sort by and to show. Where few are censored, it is not reached."""
    time = outcome.time[rows]
    median = median_follow_up(time, outcome.status[rows]).estimate
    known = np.quantile(time, 0.9) if np.isnan(median) else median
    shown = f"{known:.0f}" if known >= 100 else f"{known:.3g}"
    return float(known), f">{shown}" if np.isnan(median) else shown
