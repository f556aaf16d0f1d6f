"""The count of empty cells."""

from collections.abc import Iterable

import numpy as np

from prognofuse.predictor import Model
from prognofuse.predictor.fills import fills_conditionally
from prognofuse.results.cohorts import Cohorts
from prognofuse.results.folds import RecipeRun
from prognofuse.results.patients.columns import WIDE_VIEW
from prognofuse.results.schema.studied.empty_cells import EmptyCells, EmptyColumn, EmptyView, Fill


def empty_cells(cohorts: Cohorts) -> EmptyCells:
    cohort = cohorts.everyone
    if cohorts.tests:
        names = ["training", *cohorts.tests]
        group = np.repeat(np.arange(len(names)), [len(each.ids) for each in cohorts.each])
    else:
        names, group = list(cohort.outcome.stratum_labels), cohort.outcome.strata()

    def counts(patients: np.ndarray) -> list[int]:
        return np.bincount(group[patients], minlength=len(names)).tolist()

    columns, wide_views, incomplete = [], [], np.zeros(len(group), dtype=bool)
    for view, keys in cohort.views.items():
        empty = cohort.frame[list(keys)].isna().to_numpy()
        lacking, gaps = empty.any(axis=1), np.flatnonzero(empty.any(axis=0))
        incomplete |= lacking
        # A wide table may hold a few clinical columns, whose gaps are worth naming.
        if len(gaps) <= WIDE_VIEW:
            columns += [
                EmptyColumn(column=keys[j], view=view, counts=counts(empty[:, j])) for j in gaps
            ]
        else:
            absent = empty.all(axis=1)
            split = {"lacking_all": counts(absent), "lacking_some": counts(lacking & ~absent)}
            wide_views.append(EmptyView(view=view, n_columns=len(keys), **split))
    return EmptyCells(
        by="cohort" if cohorts.tests else "outcome",
        groups=names,
        sizes=np.bincount(group, minlength=len(names)).tolist(),
        incomplete=counts(incomplete),
        columns=sorted(columns, key=lambda column: -sum(column.counts)),
        wide_views=wide_views,
    )


def fills(runs: Iterable[RecipeRun]) -> dict[str, Fill]:
    """How each recipe's final model fills an empty cell."""
    return {run.name: _fill(run.model) for run in runs}


def _fill(model: Model | None) -> Fill:
    """The models that a study does not keep are those that hold rows. They use medians."""
    return "conditional" if model and fills_conditionally(model.root) else "median"
