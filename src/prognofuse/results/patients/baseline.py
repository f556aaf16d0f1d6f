"""Baseline tables: the patients' characteristics by outcome, split and site."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort import Cohort
from prognofuse.measure import contrasts
from prognofuse.measure.statistic import Codes
from prognofuse.measure.survival import EVENT
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.results.patients.columns import (
    WIDE_VIEW,
    Moments,
    column_levels,
    describe,
    known,
)
from prognofuse.results.schema import BaselineRow, BaselineTable, Description
from prognofuse.tables.values.feature_headers import beside_features

_MOST_ROWS, _ROWS_IF_ALL_WIDE, _MOST_LEVELS = 100, 10, 20
_MOST_SITES, _SMALLEST_SITE = 5, 10


def baseline_tables(
    cohort: Cohort, tested: Mapping[str, Codes] | None = None
) -> list[BaselineTable]:
    """By outcome; by training and test set, if some rows are never `tested`; and by site."""
    tables = [_table(cohort, "outcome", cohort.outcome.stratum_labels, cohort.outcome.strata())]
    parts = np.zeros(len(cohort.ids), dtype=np.intp)
    for code, rows in enumerate((tested or {}).values(), 1):
        parts[rows] = code
    if tested and not parts.all():
        cohorts = [*tested] if len(tested) > 1 else ["test"]
        tables.append(_table(cohort, "split", ["training", *cohorts], parts))
    if cohort.sites is not None:
        sites = sites_by_size(cohort.sites)
        sizes = np.array([len(rows) for rows in sites.values()])
        listed = min(_MOST_SITES, int(np.sum(sizes >= _SMALLEST_SITE)))
        if 0 < sizes[listed:].sum() < _SMALLEST_SITE:
            listed -= 1
        if listed >= 1 and len(sites) > 1:
            codes = np.empty(len(cohort.ids), dtype=np.intp)
            for rank, rows in enumerate(sites.values()):
                codes[rows] = min(rank, listed)
            pooled = len(sites) - listed
            names = [*list(sites)[:listed], "other"] if pooled > 1 else list(sites)
            table = _table(cohort, "site", names, codes)
            tables.append(table.model_copy(update={"n_pooled_sites": pooled if pooled > 1 else 0}))
    return tables


def sites_by_size(sites: NDArray) -> dict[str, Codes]:
    """Each site's rows, largest site first."""
    names, codes, sizes = np.unique(sites, return_inverse=True, return_counts=True)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes))
    return {str(names[site]): rows[site] for site in np.argsort(-sizes, kind="stable")}


def listed_columns(cohort: Cohort) -> tuple[list[str], dict[str, int]]:
    """The columns that a table lists, and how many of each view it leaves out."""
    keys = [key for view in cohort.views.values() if len(view) <= WIDE_VIEW for key in view]
    wide = [view for view in cohort.views.values() if len(view) > WIDE_VIEW]
    keys += [key for view in wide for key in beside_features(view, only_source=not keys)]
    keys = keys or [key for view in cohort.views.values() for key in view[:_ROWS_IF_ALL_WIDE]]
    keys = [key for key in keys if len(cohort.columns[key].rule.levels) <= _MOST_LEVELS]
    keys = keys[:_MOST_ROWS]
    omitted = {name: len(set(view) - set(keys)) for name, view in cohort.views.items()}
    return keys, {name: count for name, count in omitted.items() if count}


def standardised_difference(a: Description, b: Description) -> float:
    if a.counts and b.counts:
        return contrasts.smd_of_counts(a.counts, b.counts)
    if a.mean is None or a.sd is None or b.mean is None or b.sd is None:
        return np.nan
    return contrasts.smd_of_numbers([a.mean, b.mean], [a.sd, b.sd])


def has_repeated_rows(cohort: Cohort) -> bool:
    """Whether rows are not independent, which the usual tests need them to be."""
    return cohort.n_groups not in (None, len(cohort.ids))


def _table(
    cohort: Cohort, by: Literal["outcome", "split", "site"], names: Sequence[str], codes: Codes
) -> BaselineTable:
    members = [codes == code for code in range(len(names))]
    keys, omitted = listed_columns(cohort)
    return BaselineTable(
        by=by,
        groups=list(names),
        sizes=[int(rows.sum()) for rows in members],
        rows=[_row(cohort, key, members, by) for key in keys],
        omitted=omitted,
    )


def _row(cohort: Cohort, key: str, members: list[NDArray], by: str) -> BaselineRow:
    column = cohort.columns[key]
    values, levels = cohort.column_values(key), column_levels(cohort, key)
    [overall] = Moments.of_columns(values[:, None])
    skewed = not levels and bool(overall.skewed)
    groups = [describe(values[rows], levels, numeric=not levels) for rows in members]
    if has_repeated_rows(cohort):
        test, p = None, np.nan
    elif by == "outcome" and isinstance(outcome := cohort.outcome, TimeToEvent):
        # Those followed for longer have more events, which a test of the two groups would find.
        follow_up = outcome.time, outcome.status == EVENT
        test, p = contrasts.compare_hazards(values, *follow_up, levels=bool(levels), ranks=skewed)
    elif levels:
        counts = [[np.sum(values[rows] == level) for level in levels] for rows in members]
        test, p = contrasts.compare_counts(np.array(counts))
    else:
        test, p = contrasts.compare_numbers([known(values[rows]) for rows in members], ranks=skewed)
    return BaselineRow(
        column=column.name,
        view=column.view,
        summary="counts" if levels else "median_iqr" if skewed else "mean_sd",
        levels=list(levels.values()),
        overall=overall.described(values, levels, numeric=not levels),
        groups=groups,
        test=test,
        p=p,
        smd=np.fmax.reduce([standardised_difference(*pair) for pair in combinations(groups, 2)]),
    )
