"""Permutation importance (Breiman, 2001) among held-out patients, by view and by feature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.outcomes.base import Prediction
from prognofuse.predictor import Model
from prognofuse.predictor.harmonising import Harmonising, split_harmonising
from prognofuse.predictor.stages import without_unread_columns
from prognofuse.predictor.what_if import WhatIf
from prognofuse.results.folds import FoldResult
from prognofuse.results.performance.scoring import spread
from prognofuse.results.schema import Importance

# Budgets for one fold, in rows and cells that the model predicts.
_ROWS, _CELLS = 16_000, 20_000_000
_MOST_PATIENTS, _FEWEST_PATIENTS = 1_000, 100
_MOST_FEATURES, _MOST_SHUFFLES = 200, 10
_SCREENING_ROWS = 2_000
_FEATURES_SHOWN = 20


def fold_importance(
    model: Model, cohort: Cohort, train: Codes, test: Codes, seed: int, scored: Cohort | None = None
) -> dict[str, Any]:
    """What shuffling each view and feature costs the fold's model, in the main metric and the loss.

    In wide data, only features that the model reads are tried and, if those are still too many,
    the ones most tied to the outcome in the training rows. With `all_read`, the others cost 0.
    The `test` rows are those of the `scored` cohort, if that is another.
    """
    rng = np.random.default_rng(seed)
    if len(model.predictors) > _affordable(model, len(test))[1]:
        model = without_unread_columns(model)
    keys, (budget, n_features) = list(model.columns), _affordable(model, len(test))
    harmonising, model = split_harmonising(model)  # Values are swapped only once on one scale.
    tried = _screen(model, harmonising, cohort, train, n_features, rng)
    n_patients = int(np.clip(budget // max(len(tried), 1), _FEWEST_PATIENTS, _MOST_PATIENTS))

    scored = scored or cohort
    tested = scored.outcome.take(test)
    sample, fractions = _sample_by_stratum(tested.strata(), n_patients, rng)
    weights = 1 / fractions
    X = harmonising(model.encode(scored.frame.iloc[test[sample]]).values)
    outcome = tested.take(sample)
    if len(X) < 2:
        return {}
    metrics = [outcome.metrics[name] for name in (outcome.main_metric, outcome.loss_metric)]
    reference = cohort.outcome.take(train).reference_for(model.target)

    what_if = WhatIf(model, X)

    def errors(prediction: Prediction) -> Floats:
        return np.array([metric.error(prediction) for metric in metrics])

    def costs(sets: dict[str, list[int]], n_rows: int) -> dict[str, list[float | None]]:
        shuffles = int(np.clip(n_rows // (max(len(sets), 1) * len(X)), 1, _MOST_SHUFFLES))
        donors = np.concatenate([derangement(len(X), rng) for _ in range(shuffles)])
        rows = np.tile(np.arange(len(X)), shuffles)
        # It is quicker to score the shuffles together, as so many copies of the patients.
        # But follow-up is judged by how many patients are left, so there each is scored alone.
        n_parts = 1 if outcome.ignores_copies else shuffles
        part = np.split(rows, n_parts)[0]
        intact = Prediction.of_one_model(
            outcome.take(part), what_if.unchanged[part], reference, weights[part]
        )
        before, found = errors(intact), {}
        for name, columns in sets.items():
            parts = np.split(what_if.swapped(rows, donors, columns), n_parts)
            after = [errors(replace(intact, values=each, intact=intact.values)) for each in parts]
            change = np.mean(after, axis=0) - before
            found[name] = [None if np.isnan(value) else value for value in change.tolist()]
        return found

    position = {key: j for j, key in enumerate(keys)}
    views = {
        name: [position[k] for k in own if k in position] for name, own in cohort.views.items()
    }
    return {
        "views": costs(views, budget // 2),
        "features": costs({keys[j]: [j] for j in tried}, budget),
        "all_read": len(tried) == len(model.predictors),
    }


def n_features_tried(cohort: Cohort, folds: Sequence[FoldResult]) -> int:
    """How many features' costs a fold knows."""
    measured = [fold.importance for fold in folds if fold.importance]
    if all(fold.get("all_read") for fold in measured):
        return sum(map(len, cohort.views.values()))
    return max(len(fold["features"]) for fold in measured)


def importances(
    cohort: Cohort, folds: Sequence[FoldResult]
) -> tuple[list[Importance], list[Importance]]:
    """Views and leading features over folds. A feature's cost must be known in half of them."""
    measured = [fold.importance for fold in folds if fold.importance]

    def gathered(kind: str) -> list[Importance]:
        found = []
        for name in dict.fromkeys(name for fold in measured for name in fold[kind]):
            known = (fold for fold in measured if name in fold[kind] or fold.get("all_read"))
            costs = [fold[kind].get(name, [0.0, 0.0]) for fold in known]
            if 2 * len(costs) >= len(measured):
                drop, rise = map(spread, zip(*costs, strict=True))
                view = name if kind == "views" else cohort.columns[name].view
                found.append(Importance(name=name, view=view, auc_drop=drop, loss_rise=rise))
        return found

    views = sorted(gathered("views"), key=lambda each: -(each.auc_drop.mean or 0))
    features = sorted(gathered("features"), key=lambda each: -(each.loss_rise.mean or 0))
    return views, features[:_FEATURES_SHOWN]


def _affordable(model: Model, n_tested: int) -> tuple[int, int]:
    """How many rows the model may predict, and so how many features may be tried."""
    rows = min(_ROWS, _CELLS // len(model.columns))
    return rows, int(np.clip(rows // min(n_tested, _FEWEST_PATIENTS), 10, _MOST_FEATURES))


def _screen(
    model: Model,
    harmonising: Harmonising,
    cohort: Cohort,
    train: Codes,
    count: int,
    rng: np.random.Generator,
) -> list[int]:
    """The columns most correlated with a class. Categories have no order, so they go first."""
    predictors = np.flatnonzero([not column.rule.batch for column in model.columns.values()])
    if len(predictors) <= count:
        return predictors.tolist()
    rows = rng.permutation(train)[: min(_SCREENING_ROWS, _CELLS // len(model.columns))]
    X = harmonising(model.encode(cohort.frame.iloc[rows]).values)
    present = ~np.isnan(X)
    X = np.nan_to_num(X - np.nansum(X, axis=0) / np.maximum(present.sum(axis=0), 1))
    classes = np.eye(len(cohort.outcome.stratum_labels))[cohort.outcome.strata()[rows]]
    classes = (classes - classes.mean(axis=0)) / (classes.std(axis=0) + 1e-12)
    strength = np.abs(classes.T @ X).max(axis=0) / (np.linalg.norm(X, axis=0) + 1e-300)
    strength[[len(column.rule.levels) > 2 for column in model.columns.values()]] = np.inf
    return predictors[np.argsort(-strength[predictors], kind="stable")[:count]].tolist()


def _sample_by_stratum(y: Codes, size: int, rng: np.random.Generator) -> tuple[Codes, Floats]:
    """About `size` rows, sparing the rare classes, and each row's sampling fraction."""
    if len(y) <= size:
        return np.arange(len(y)), np.ones(len(y))
    classes = np.unique(y)
    each = max(1, size // len(classes))
    rows = np.concatenate([rng.permutation(np.flatnonzero(y == k))[:each] for k in classes])
    return rows, np.minimum(1, each / np.bincount(y)[y[rows]])


def derangement(size: int, rng: np.random.Generator) -> Codes:
    """A shuffle that leaves nobody their own values."""
    order, donors = rng.permutation(size), np.empty(size, dtype=np.intp)
    donors[order] = np.roll(order, 1)
    return donors
