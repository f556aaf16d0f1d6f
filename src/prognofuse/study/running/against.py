"""Giving each column of `against` its risks, from the rows that trained the primary model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.learn.single_column import fit_classes, fit_events, is_probability, landmarks
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.measure.statistic import Codes
from prognofuse.predictor.single_column import ColumnModel
from prognofuse.results import schema
from prognofuse.results.folds import FoldResult, RecipeRun
from prognofuse.results.model_card import StoredComparator
from prognofuse.results.performance.against import ColumnRisks, against
from prognofuse.results.schema.tested.against import Reading
from prognofuse.results.withheld import Shareable, require_shareable
from prognofuse.settings import Settings
from prognofuse.study.design.splits import random_folds
from prognofuse.study.plan import Plan


def stored_comparators(training: Shareable) -> dict[str, StoredComparator]:
    """Each column's risks in the whole training cohort, for test cohorts and the model's card."""
    require_shareable(training)
    return {
        key: StoredComparator(
            column=column,
            is_predictor=is_predictor,
            reading=_reading(training, key),
            landmarks=landmarks(values[~np.isnan(values)]).tolist(),
            model=model,
        )
        for key, (column, values, is_predictor, _) in training.against.items()
        if (model := _fitted(key, training, np.arange(len(values))))
    }


def with_comparators(
    results: schema.Results, plan: Plan, primary: RecipeRun, stored: Mapping[str, StoredComparator]
) -> schema.Results:
    """The results, with the comparisons in every test cohort and in cross-validation."""
    for name in plan.cohorts.tests:
        tested, [whole] = plan.cohorts.of(name), primary.validations[name]
        found = {key: _as_stored(key, each, tested, whole) for key, each in stored.items()}
        results = _with(results, name, found)
    if splits := plan.validations.get(name := schema.CROSS_VALIDATION):
        trains, folds = [fold.train for fold in splits.folds], primary.validations[name]
        found = {key: _cross_validated(key, plan.cohort, trains, folds) for key in stored}
        results = _with(results, name, found)
    return results


def in_new_cohort(
    results: schema.Results,
    cohort: Cohort,
    whole: FoldResult,
    stored: Mapping[str, StoredComparator],
    settings: Settings,
) -> schema.Results:
    """For a saved model. A column that its study did not compare is cross-validated here."""
    found = {}
    for key, comparator in cohort.against.items():
        if key in stored and stored[key].column == comparator.column:
            found[key] = _as_stored(key, stored[key], cohort, whole)
            continue
        splits = random_folds(cohort.outcome, cohort.groups, settings)
        folds = [
            replace(whole, repeat=f.repeat, fold=f.number, test=f.test, values=whole.values[f.test])
            for f in splits
        ]
        found[key] = _cross_validated(key, cohort, [f.train for f in splits], folds)
    return _with(results, results.main, found)


def _with(results: schema.Results, name: str, found: dict[str, schema.Against]) -> schema.Results:
    updated = results.validations[name].model_copy(update={"against": found})
    return results.model_copy(update={"validations": results.validations | {name: updated}})


def _as_stored(
    key: str, stored: StoredComparator, tested: Cohort, whole: FoldResult
) -> schema.Against:
    risks = ColumnRisks(key, stored.reading, [_scored(key, stored.model, tested, whole)])
    return against(tested, [whole], risks).model_copy(update={"from_training": True})


def _cross_validated(
    key: str, cohort: Cohort, trains: Sequence[Codes], folds: Sequence[FoldResult]
) -> schema.Against:
    """Each of the model's `folds` has its training rows in `trains`."""
    own = [
        _scored(key, _fitted(key, cohort, train), cohort, fold)
        for train, fold in zip(trains, folds, strict=True)
    ]
    return against(cohort, folds, ColumnRisks(key, _reading(cohort, key), own))


def _reading(training: Cohort, key: str) -> Reading:
    column, values, *_ = training.against[key]
    if column.rule.levels:
        return "categories"
    target = training.outcome.target
    has_one_risk = len(target.classes) == 2
    return "probability" if has_one_risk and is_probability(values[~np.isnan(values)]) else "score"


def _fitted(key: str, training: Cohort, train: Codes) -> ColumnModel | None:
    """None if these rows have too little of the column."""
    column, values, *_ = training.against[key]
    train = train[~np.isnan(values[train])]
    outcome = training.outcome.take(train)
    if not len(train) or outcome.shortfall(1):
        return None
    n_levels, y = len(column.rule.levels), outcome.fit_arguments()["y"]
    if outcome.target.horizons:
        return fit_events(values[train], n_levels, as_follow_up(y))
    return fit_classes(values[train], n_levels, y, len(outcome.target.classes))


def _scored(key: str, model: ColumnModel | None, tested: Cohort, fold: FoldResult) -> FoldResult:
    """The fold with the column's risks: NaN where it is empty, and with no model the rate."""
    new, target = tested.against[key].values[fold.test], tested.outcome.target
    known = ~np.isnan(new)
    risks = np.where(known[:, None], fold.reference, np.nan)
    if model and known.any():
        risks[known] = model.predict(new[known], target.times if target.horizons else ())
    return fold.of_variant(risks)
