"""One unit of work: a recipe fitted to one fold's training rows, or to everyone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.base import clone

from prognofuse.cohort import Cohort
from prognofuse.measure import class_shares
from prognofuse.recipes.base import Recipe
from prognofuse.results.censoring import row_weights
from prognofuse.results.explanation.importance import fold_importance
from prognofuse.results.folds import FoldResult, FoldVariant
from prognofuse.study.design.splits import Fold
from prognofuse.study.running.keys import digest
from prognofuse.study.running.store import FinalFit

Stage = Literal["validation", "site", "final"]


@dataclass(frozen=True, eq=False)
class Fit:
    """A recipe and a fold. The final fit trains on every row and tests none."""

    blank: Recipe
    stage: Stage
    fold: Fold
    study_seed: int
    compare: bool = False
    explain: bool = False

    @property
    def recipe(self) -> str:
        return self.blank.name

    @property
    def kind(self) -> str:
        return "compared" if self.compare else "plain"

    @property
    def seed(self) -> int:
        return fit_seed(self.study_seed, self.stage, self.fold)

    def key(self, data_key: str) -> str:
        parameters = repr(self.blank.get_params(deep=False))
        what = [self.recipe, parameters, self.stage, self.compare, self.explain]
        return digest(data_key, what, self.seed, vars(self.fold))


def derive_seed(*names: int | str) -> int:
    """A seed that depends on these names alone."""
    return int(digest(names)[:7], 16)


def fit_seed(study_seed: int, stage: Stage, fold: Fold) -> int:
    """The same wherever and whenever the fit runs, and whatever other recipes are named."""
    return derive_seed(study_seed, stage, fold.repeat, fold.number)


def run_fit(cohort: Cohort, fit: Fit) -> FoldResult | FinalFit:
    """Fit the recipe, which is shown no outcome but those of the training rows."""
    train, test = fit.fold.train, fit.fold.test
    recipe = clone(fit.blank).set_params(views=cohort.views, random_state=fit.seed)
    groups = None if cohort.groups is None else cohort.groups[train]
    weights = row_weights(cohort, train)
    training = (cohort.frame.iloc[train], cohort.y[train], groups, weights)
    new = cohort.frame.iloc[test]

    comparisons = []
    if fit.compare:
        comparisons = [FoldVariant(*variant) for variant in recipe.compare(*training, new)]
    else:
        recipe.fit(*training)
    diagnostics = recipe.diagnostics().model_dump(mode="json")
    if fit.stage == "final":
        return FinalFit(recipe.to_model(cohort.columns, cohort.classes), diagnostics)

    risks = recipe.predict_proba(new)
    if not all(np.isfinite(each).all() for each in (risks, *(v.risks for v in comparisons))):
        raise ArithmeticError("the fitted model gave risks that are not numbers")
    importance = {}
    if fit.explain:
        model = recipe.to_model(cohort.columns, cohort.classes)
        importance = fold_importance(model, cohort, train, test, fit.seed)
    return FoldResult(
        repeat=fit.fold.repeat,
        fold=fit.fold.number,
        test=test,
        risks=risks,
        shares=class_shares(cohort.y[train], len(cohort.classes), weights),
        n_train=len(train),
        seconds=recipe.fit_seconds_,
        diagnostics=diagnostics,
        comparisons=comparisons,
        importance=importance,
    )
