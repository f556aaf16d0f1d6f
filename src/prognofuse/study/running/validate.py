"""Validating every recipe on the same folds, and gathering what came of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prognofuse.cohort import Cohort
from prognofuse.recipes.base import Recipe
from prognofuse.results import schema
from prognofuse.results.folds import RecipeRun
from prognofuse.results.model_card import model_info
from prognofuse.results.schema import RecipeInfo
from prognofuse.results.summary import summarise
from prognofuse.results.withheld import withhold_from_model
from prognofuse.study.design.splits import Fold
from prognofuse.study.prepare import Prepared
from prognofuse.study.result import Study
from prognofuse.study.running.execute import Finished, Workers, execute
from prognofuse.study.running.fitting import Fit, run_fit
from prognofuse.study.running.store import Store


def validate(prepared: Prepared, store: Store | None, workers: Workers) -> Study:
    """Do the fits and compute the results. A recipe that fails anywhere is left out altogether."""
    settings, cohort = prepared.settings, prepared.cohort
    fits = list(_fits(prepared))
    keys = {fit: fit.key(prepared.data_key) for fit in fits}
    finished = execute(run_fit, cohort, keys, store, workers)
    runs = [
        _gather(name, fits, finished) for name in settings.models if name not in finished.failures
    ]
    failures = [
        schema.Failure(recipe=name, cause=finished.failures[name].cause, named_first=place == 0)
        for place, name in enumerate(settings.models)
        if name in finished.failures
    ]
    results = summarise(
        cohort,
        runs,
        scheme=prepared.plan.scheme,
        settings=settings.for_report(),
        seed=settings.seed,
        failures=failures,
        findings=prepared.findings,
        subgroups=settings.subgroups,
    )
    model = None
    if runs[0].model is not None and runs[0].name == settings.models[0]:
        model = runs[0].model.model_copy(update={"info": model_info(cohort, results)})
        model = withhold_from_model(model, cohort)
    return Study(results, predictions(cohort, runs), model, settings)


def _fits(prepared: Prepared) -> Iterator[Fit]:
    """The longest fits come first, and recipes take turns, so that a failure shows early."""
    settings, plan, blanks = prepared.settings, prepared.plan, prepared.recipes.values()
    rows = np.arange(len(prepared.cohort.y))
    for blank in blanks:
        yield Fit(blank, "final", Fold(0, 0, rows, rows[:0]), settings.seed)
    for fold in plan.folds:
        for blank in blanks:
            explain = fold.repeat == 0 and blank.name == settings.models[0]
            yield Fit(blank, "validation", fold, settings.seed, settings.compare, explain)
    for blank in blanks:
        for fold in plan.site_folds:
            yield Fit(blank, "site", fold, settings.seed)


def _gather(name: str, fits: list[Fit], finished: Finished) -> RecipeRun:
    own = [fit for fit in fits if fit.recipe == name]
    (final,), folds, site_folds = (
        [finished.results[fit] for fit in own if fit.stage == stage]
        for stage in ("final", "validation", "site")
    )
    info = describe_recipe(own[0].blank)
    return RecipeRun(name, info, folds, site_folds, final.model, final.diagnostics)


def predictions(cohort: Cohort, runs: list[RecipeRun]) -> pd.DataFrame:
    """The table of predictions.csv."""
    classes = np.array(cohort.classes)
    tables = [
        pd.DataFrame(
            {
                "patient_id": cohort.ids[fold.test],
                "model": run.name,
                "repeat": fold.repeat,
                "fold": fold.fold,
                "outcome": classes[cohort.y[fold.test]],
                **{f"p_{label}": fold.risks[:, code] for code, label in enumerate(classes)},
            }
        )
        for run in runs
        for fold in run.folds
    ]
    return pd.concat(tables, ignore_index=True)


def describe_recipe(recipe: Recipe) -> RecipeInfo:
    """A recipe's description, with every parameter that has a value."""
    words = {"title": recipe.title, "source": recipe.source, "summary": recipe.summary}
    return RecipeInfo(**words, parameters=recipe.own_parameters())
