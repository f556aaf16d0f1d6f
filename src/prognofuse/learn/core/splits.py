"""Inner splits, which keep a group's rows together."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from prognofuse.learn.core.data import Integers, Rows, unit_codes


def inner_splits(
    y: ArrayLike, groups: ArrayLike | None, n_splits: int, seed: Any
) -> list[tuple[Integers, Integers]]:
    """Return stratified (training, held-out) rows; every row is held out at most once.

    The number of folds shrinks to the number of groups in the smallest class, but not below
    two. Every training part holds every class, so a group that alone holds a class is never
    held out; if no group can be held out, there are no splits.
    """
    classes = np.unique(np.asarray(y), return_inverse=True)[1]
    rows = np.arange(len(classes))
    unit = unit_codes(groups, len(rows))
    holds = np.zeros((unit.max() + 1, classes.max() + 1), dtype=bool)
    holds[unit, classes] = True
    units_with = holds.sum(axis=0)
    n_splits = max(2, min(n_splits, units_with.min()))

    # Deal the shuffled units round the folds, sorted by the classes that they hold, rarest first.
    shuffled = check_random_state(seed).permutation(len(holds))
    lacks = ~holds[shuffled][:, np.argsort(-units_with)]
    order = shuffled[np.lexsort(lacks.T)]
    fold = np.empty(len(holds), dtype=np.int64)
    fold[order] = np.arange(len(holds)) % n_splits
    for members in holds.T:
        if len(set(fold[members])) == 1:
            fold[np.flatnonzero(members)[0]] = -1  # Never held out, so training keeps the class.
    held_out = (fold[unit] == k for k in range(n_splits))
    return [(rows[~test], rows[test]) for test in held_out if test.any()]


def fit_with_groups(estimator: Any, rows: Rows) -> Any:
    """Fit an estimator, handing the groups to it or to each step of a pipeline that takes them."""
    names = [] if rows.groups is None else _group_arguments(estimator)
    return estimator.fit(rows.X, rows.y, **dict.fromkeys(names, rows.groups))


def _group_arguments(estimator: Any) -> list[str]:
    if hasattr(estimator, "named_steps"):
        steps = estimator.steps
        return [f"{name}__{rest}" for name, step in steps for rest in _group_arguments(step)]
    return ["groups"] if has_fit_parameter(estimator, "groups") else []
