"""Validating every recipe on the same folds, and gathering what came of it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.errors import InputError
from prognofuse.recipes.base import Recipe
from prognofuse.results import schema
from prognofuse.results.folds import RecipeRun
from prognofuse.results.model_card import model_card
from prognofuse.results.summary import summarise
from prognofuse.study.events import Listener, Reached
from prognofuse.study.plan import Plan
from prognofuse.study.result import Study
from prognofuse.study.running.execute import Workers, execute
from prognofuse.study.running.fitting import Fit, run_fit
from prognofuse.study.running.keys import digest, software_digest
from prognofuse.study.running.store import Store


def validate(plan: Plan, store: Store | None, workers: Workers, on_event: Listener) -> Study:
    """Do the fits and compute the results. A recipe that fails anywhere is left out altogether."""
    settings, cohort = plan.settings, plan.cohort
    data_key = digest(plan.data_digest, software_digest())
    keys = {fit: fit.key(data_key) for fit in plan.fits}
    fitted, failed = execute(run_fit, cohort, keys, store, workers, on_event)

    on_event(Reached("measuring"))
    runs = [_gather(plan, name, fitted) for name in settings.models if name not in failed]
    failures = [
        schema.Failure(
            recipe=name,
            cause=InputError(failure.messages).render(),
            wording=failure.messages,
            named_first=name == settings.models[0],
        )
        for name in settings.models
        if (failure := failed.get(name))
    ]
    results = summarise(
        cohort,
        runs,
        schemes={name: splits.scheme for name, splits in plan.validations.items()},
        settings=settings.for_report(),
        seed=settings.seed,
        failures=failures,
        findings=plan.findings,
        subgroups=settings.subgroups,
    )
    model = None
    if runs[0].model is not None and runs[0].name == settings.models[0]:
        model = runs[0].model
        card = model_card(cohort, results, model, runs[0].group_cut_offs)
        model = model.model_copy(update={"info": card.model_dump(mode="json")})
    cohorts = list(results.test_cohorts)
    return Study(results, predictions(cohort, runs, cohorts), model, settings)


def describe_recipe(recipe: Recipe) -> schema.RecipeInfo:
    """A recipe's description, with every parameter that has a value."""
    return schema.RecipeInfo(
        title=recipe.title,
        source=recipe.source,
        summary=recipe.summary,
        parameters=recipe.own_parameters(),
        departures=recipe.departures(),
    )


def predictions(cohort: Cohort, runs: list[RecipeRun], cohorts: Sequence[str] = ()) -> pd.DataFrame:
    """The table of predictions.csv: of the test `cohorts`, or else of the main validation."""
    tables = [
        pd.DataFrame(
            {
                "patient_id": cohort.ids[fold.test],
                "model": run.name,
                "repeat": fold.repeat,
                "fold": fold.fold,
                **cohort.outcome.take(fold.test).table(),
                **cohort.outcome.target.table(fold.values),
                **({"cohort": name} if cohorts else {}),
            }
        )
        for run in runs
        for name in cohorts or [next(iter(run.validations))]
        for fold in run.validations[name]
    ]
    return pd.concat(tables, ignore_index=True)


def _gather(plan: Plan, recipe: str, results: dict[Fit, Any]) -> RecipeRun:
    def of(validation: str | None) -> list[Any]:
        return [results[f] for f in plan.fits if (f.recipe, f.validation) == (recipe, validation)]

    (final,), info = of(None), describe_recipe(plan.recipes[recipe])
    validations = {name: of(name) for name in plan.validations}
    return RecipeRun(
        recipe, info, validations, final.model, final.diagnostics, final.group_cut_offs
    )
