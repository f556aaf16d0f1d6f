"""Performance in subgroups and sites."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort import Cohort
from prognofuse.errors import InputError
from prognofuse.measure.statistic import Codes
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.results.patients.baseline import sites_by_size
from prognofuse.results.patients.columns import (
    FEWEST_PATIENTS,
    WIDE_VIEW,
    column_levels,
    known,
)
from prognofuse.results.performance import scoring
from prognofuse.results.schema import Estimate, Stratum, Subgroups

_FEWEST_PER_CLASS = 3
_MOST_SITES, _MOST_LEVELS, _AUTOMATIC = 30, 20, 4
_SEX_OR_AGE = re.compile(r"(?<![a-z])r?(sex|gender|male|female|age)(?![a-z])|性别|年龄", re.I)


def subgroup_keys(cohort: Cohort, names: Sequence[str] = ()) -> list[str]:
    """The named predictors; by default sex and age, then the first categories of few levels.

    The default never looks at outcomes, so it cannot go fishing.
    """
    keys = list(dict.fromkeys(cohort.find(name) for name in names))
    for key in keys:
        if (count := len(cohort.columns[key].rule.levels)) > _MOST_LEVELS:
            raise InputError(
                "study.too_many_subgroups",
                setting="subgroups",
                column=key,
                n=count,
                most=_MOST_LEVELS,
            )
    if keys:
        return keys
    named = [key for key, column in cohort.columns.items() if _SEX_OR_AGE.search(column.name)]
    narrow = [key for view in cohort.views.values() if len(view) <= WIDE_VIEW for key in view]
    coded = [key for key in narrow if 2 <= len(column_levels(cohort, key)) <= 4]
    for key in dict.fromkeys(named + coded):
        sizes = [rows.sum() for rows in _parts(cohort, key).values()]
        if 2 <= len(sizes) <= _MOST_LEVELS and sorted(sizes)[-2] >= max(20, len(cohort.ids) / 10):
            keys.append(key)
    return keys[:_AUTOMATIC]


def subgroups(
    cohort: Cohort, held: HeldOut, tested: Codes, names: Sequence[str]
) -> list[Subgroups]:
    found = []
    for key in subgroup_keys(cohort, names):
        parts = {label: rows[tested] for label, rows in _parts(cohort, key).items()}
        strata = [
            _stratum(label, held.take(rows))
            for label, rows in parts.items()
            if rows.sum() >= FEWEST_PATIENTS
        ]
        if strata:
            found.append(Subgroups(column=key, strata=strata))
    return found


def sites(cohort: Cohort, held: HeldOut, tested: Codes) -> list[Stratum]:
    """The largest sites that can be scored, then all the others pooled."""
    if cohort.sites is None:
        return []

    def stratum(label: str, rows: Codes) -> Stratum:
        return _stratum(label, held.take(rows))

    strata: list[Stratum] = []
    small: dict[str, Codes] = {}
    for name, rows in sites_by_size(cohort.sites[tested]).items():
        if len(strata) < _MOST_SITES and not held.outcome.take(rows).shortfall(_FEWEST_PER_CLASS):
            strata.append(stratum(name, rows))
        else:
            small[name] = rows
    if sum(map(len, small.values())) >= FEWEST_PATIENTS:
        rest = stratum(next(iter(small)), np.concatenate(list(small.values())))
        pooled = {"label": "other", "n_pooled_sites": len(small)} if len(small) > 1 else {}
        strata.append(rest.model_copy(update=pooled))
    return strata


def _parts(cohort: Cohort, key: str) -> dict[str, NDArray[np.bool_]]:
    """The rows of each level, or of each side of the median."""
    values = cohort.column_values(key)
    if levels := column_levels(cohort, key):
        return {label: values == level for level, label in levels.items()}
    present = known(values)
    if not len(present):
        return {}
    decimals = 1 - int(np.floor(np.log10(present.std() or 1)))
    cut = np.round(np.median(present), decimals)
    shown = np.format_float_positional(cut, precision=max(decimals, 0), trim="-")
    if cut >= present.max():
        return {f"< {shown}": values < cut, f"≥ {shown}": values >= cut}
    return {f"≤ {shown}": values <= cut, f"> {shown}": values > cut}


def _stratum(label: str, held: HeldOut) -> Stratum:
    metrics = [name for name, metric in held.outcome.metrics.items() if metric.headline]
    measures, intercepts = dict.fromkeys(metrics, Estimate()), {}
    if not held.outcome.shortfall(_FEWEST_PER_CLASS):
        measures = scoring.measures(held, metrics)
        # The classes' errors cancel in their mean, and one horizon's says little of another's.
        name = "calibration_intercept"
        for question in held.questions if len(held.questions) > 1 else ():
            intercepts[question] = scoring.measures(held, [name], question)[name]
    counts = held.outcome.counts()
    return Stratum(
        label=label, n=sum(counts), class_counts=counts, measures=measures, intercepts=intercepts
    )
