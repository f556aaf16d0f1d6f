"""Which of the user's texts stay out of the results and the model file.

A column of remarks that is mostly "none" is read as a category, and each remark becomes a level.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.predictor import Model

MARK = "•••"
_CODE = re.compile(r"[\x20-\x7e]{1,4}")  # Such as T4b, which names nobody.


def level_counts(cohort: Cohort) -> Iterator[tuple[str, int]]:
    """Each level of each category, with the patients or groups that have it."""
    owners = pd.Series(np.arange(len(cohort.ids)) if cohort.groups is None else cohort.groups)
    for key, column in cohort.columns.items():
        if column.rule.levels:
            patients = owners.groupby(cohort.frame[key].to_numpy()).nunique()
            yield from ((level, patients.get(level, 0)) for level in column.rule.levels)


def stand_ins(cohort: Cohort, counts: Iterable[tuple[str, int]], fewest: int = 2) -> dict[str, str]:
    """A numbered mark for each text that no column has for `fewest` patients.

    A text that also names a column, view, outcome, site or set is no remark about one patient.
    """
    counts = list(counts)
    shown = {level for level, n in counts if n >= fewest or _CODE.fullmatch(level)}
    shown |= {*cohort.columns, *cohort.views, cohort.outcome.name, *cohort.outcome.stratum_labels}
    shown |= {column.name for column in cohort.columns.values()}
    for labels in (cohort.sites, cohort.split):
        if labels is not None:
            names, sizes = np.unique(labels, return_counts=True)
            shown |= set(names[sizes >= fewest].tolist())
    rare = dict.fromkeys(level for level, _ in counts if level not in shown)
    return {level: f"{MARK}{number}" for number, level in enumerate(rare, 1)}


def withhold_from_model(model: Model, marks: Mapping[str, str]) -> Model:
    """The model, with the same marks. A new patient with such a level then counts as empty."""
    columns = {}
    for key, column in model.columns.items():
        levels = tuple(marks.get(level, level) for level in column.rule.levels)
        rule = column.rule.model_copy(update={"levels": levels})
        columns[key] = column.model_copy(update={"rule": rule})
    return model.model_copy(update={"columns": columns})
