"""One unit of work: a recipe fitted to one fold's training rows, or to everyone."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Floats
from prognofuse.messages import Label
from prognofuse.outcomes.target import MAIN_HORIZON
from prognofuse.recipes.base import Recipe
from prognofuse.recipes.time_to_event import TimeToEventRecipe
from prognofuse.results.explanation.importance import fold_importance
from prognofuse.results.folds import FoldResult, FoldVariant
from prognofuse.results.schema import BY_SITE
from prognofuse.results.survival.risk_groups import group_cut_offs
from prognofuse.study.design.splits import Fold
from prognofuse.study.running.keys import digest
from prognofuse.study.running.store import FinalFit

_MOST_SCORED_ROWS, _MOST_COARSE_COLUMNS = 5_000, 20


@dataclass(frozen=True, eq=False)
class Fit:
    """A recipe and a fold. The final fit is in no `validation`: it trains on every row."""

    blank: Recipe
    validation: str | None
    fold: Fold
    study_seed: int
    compare: bool = False
    primary: bool = False  # the first named recipe, unless sites are being left out
    explain: bool = False

    @property
    def recipe(self) -> str:
        return self.blank.name

    @property
    def kind(self) -> Hashable:
        """Fits of one kind take about as long as each other."""
        return self.recipe, self.compare

    @property
    def seed(self) -> int:
        """The same wherever and whenever the fit runs, and whatever other recipes are named."""
        stages: dict[str | None, str] = {None: "final", BY_SITE: "site"}
        stage = stages.get(self.validation, "validation")
        return derive_seed(self.study_seed, stage, self.fold.repeat, self.fold.number)

    def key(self, data_key: str) -> str:
        parameters = [self.blank.own_parameters(), joblib.hash(self.blank.view_steps)]
        what = [self.recipe, parameters, self.validation, self.compare, self.primary, self.explain]
        return digest(data_key, what, self.seed, vars(self.fold))


def derive_seed(*names: int | str) -> int:
    """A seed that depends on these names alone."""
    return int(digest(names)[:7], 16)


def training_risks(recipe: Recipe, known: pd.DataFrame) -> Floats:
    """Training rows' risks by the main horizon, spread as new patients' risks will be.

    They are the held-out ones, if the recipe has such. But where a few kinds of patient recur, new
    patients get exactly the fitted risks, whose ties the inner fits would blur.
    """
    sample = known.iloc[np.random.default_rng(0).permutation(len(known))[:_MOST_SCORED_ROWS]]
    recur = sample.shape[1] <= _MOST_COARSE_COLUMNS and sample.duplicated().mean() > 0.8
    if isinstance(recipe, TimeToEventRecipe) and not recur:
        risks = recipe.held_out_risks()
        if risks is not None and len(risks):
            return risks
    return recipe.predict_target(sample)[:, MAIN_HORIZON]


def run_fit(cohort: Cohort, fit: Fit) -> FoldResult | FinalFit:
    """Fit the recipe, which is shown no outcome but those of the training rows."""
    train, test = fit.fold.train, fit.fold.test
    recipe = clone(fit.blank).set_params(random_state=fit.seed)
    new = cohort.frame.iloc[test]
    known = cohort.frame if fit.validation is None else cohort.frame.iloc[train]  # Spares a copy.
    outcome = cohort.outcome.take(train)
    groups = None if cohort.groups is None else cohort.groups[train]
    arguments = {"groups": groups, **outcome.fit_arguments()}
    variants = []
    if fit.compare:
        variants = [FoldVariant(*variant) for variant in recipe.compare(new, known, **arguments)]
    else:
        recipe.fit(known, **arguments)
    diagnostics, cut_offs = recipe.diagnostics(), list[float]()
    if fit.primary and outcome.target.horizons:
        cut_offs = group_cut_offs(cohort.outcome, training_risks(recipe, known))
    if fit.validation is None:
        model = recipe.to_model(cohort.columns, outcome.target)
        # Only the model that the study saves may leave patients' rows in its folder.
        kept = fit.primary or not model.holds_patient_rows
        return FinalFit(model if kept else None, diagnostics.as_json(), cut_offs)

    values = recipe.predict_target(new)
    if not all(np.isfinite(each).all() for each in (values, *(v.values for v in variants))):
        raise ArithmeticError("the fitted model gave risks that are not numbers")
    importance: dict[str, Any] = {}
    if fit.explain:
        model = recipe.to_model(cohort.columns, outcome.target)
        importance = fold_importance(model, cohort, train, test, fit.seed)
    texts = [*diagnostics.labels(), *(t for v in variants for t in (v.table, v.row, v.column))]
    return FoldResult(
        repeat=fit.fold.repeat,
        fold=fit.fold.number,
        test=test,
        values=values,
        reference=outcome.reference(),
        n_train=len(train),
        seconds=recipe.fit_seconds_,
        diagnostics=diagnostics.as_json(),
        comparisons=variants,
        labels={str(text): text.message for text in texts if isinstance(text, Label)},
        importance=importance,
        group_cut_offs=cut_offs,
    )
