"""Validating every recipe on the same folds, and gathering what came of it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from prognofuse.cohort.checks.sample_size import ALL_COLUMNS
from prognofuse.errors import InputError
from prognofuse.predictor import Model
from prognofuse.predictor.stages import without_unread_columns
from prognofuse.recipes.base import Recipe
from prognofuse.results import schema
from prognofuse.results.cohorts import Cohorts
from prognofuse.results.folds import RecipeRun
from prognofuse.results.model_card import StoredComparator, cohort_card, model_card
from prognofuse.results.relabel import relabel
from prognofuse.results.signature.patients import patient_scores
from prognofuse.results.summary import summarise
from prognofuse.study.events import Listener, Reached
from prognofuse.study.finished.result import Study
from prognofuse.study.plan import Plan
from prognofuse.study.running.against import stored_comparators, with_comparators
from prognofuse.study.running.batch_effects import with_harmonisation
from prognofuse.study.running.execute import Workers, execute
from prognofuse.study.running.fitting import Fit, run_fit
from prognofuse.study.running.keys import digest, software_digest
from prognofuse.study.running.scored import among_scored
from prognofuse.study.running.store import Store

TRAINING = "training"  # The name of a training cohort that has none in the data.


def validate(plan: Plan, store: Store | None, workers: Workers, on_event: Listener) -> Study:
    """Do the fits and compute the results. A recipe that fails anywhere is left out altogether."""
    settings = plan.settings
    data_key = digest(plan.data_digest, software_digest())
    keys = {fit: fit.key(data_key) for fit in plan.fits}
    fitted, failed = execute(run_fit, plan.cohorts, keys, store, workers, on_event)

    on_event(Reached("measuring"))
    runs = [_gather(plan, name, fitted) for name in settings.models if name not in failed]
    plan, runs = among_scored(plan, runs)
    cohorts = plan.cohorts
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
        cohorts,
        runs,
        schemes=plan.schemes,
        settings=settings.for_report(),
        seed=settings.seed,
        failures=failures,
        findings=plan.findings,
        subgroups=settings.subgroups,
        refitted=plan.refits,
        parameters=ALL_COLUMNS if settings.models[0] in failed else plan.parameters,
    )
    results = results.model_copy(update={"agreement": plan.agreement})
    comparators = stored_comparators(plan.cohort)
    results = with_comparators(results, plan, runs[0], comparators)
    results = with_harmonisation(results, plan)
    results = relabel(results, plan.names)
    model, nomogram = _saved_models(plan, runs, results, {} if plan.refits else comparators)
    table = predictions(cohorts, runs, list(cohorts.tests) or [results.main])
    if not results.test_cohorts:
        table = table.drop(columns="cohort", errors="ignore")
    of_training = None
    if cohorts.tests and schema.CROSS_VALIDATION in plan.validations:
        of_training = predictions(cohorts, runs, [schema.CROSS_VALIDATION])
    scores = patient_scores(cohorts, runs, cohorts.training_name or TRAINING)
    return Study(results, table, model, settings, None, nomogram, of_training, scores)


def _saved_models(
    plan: Plan, runs: list[RecipeRun], results: schema.Results, against: dict[str, StoredComparator]
) -> list[Model | None]:
    """The primary model and the nomogram's, each with its card, where they are to be saved."""
    cohort = plan.cohorts.everyone if plan.refits else plan.cohort
    by_name, of_cohort = {run.name: run for run in runs}, None
    models: list[Model | None] = []
    for file in (results.model_file, results.nomogram_file):
        if not (file and (model := by_name[file.recipe].model)):
            models.append(None)
            continue
        every_input, model = model.inputs, without_unread_columns(model)
        if of_cohort is None or of_cohort.columns.keys() != model.columns.keys():
            of_cohort = cohort_card(cohort, model).model_copy(update={"against": against})
        card = model_card(of_cohort, results, file.recipe, by_name[file.recipe].group_cut_offs)
        if model.target.horizons:
            unread = {
                key: each
                for key, each in every_input.items()
                if key not in model.columns and not each.rule.batch
            }
            card = card.model_copy(update={"unread_columns": unread})
        models.append(model.model_copy(update={"info": card.model_dump(mode="json")}))
    return models


def describe_recipe(recipe: Recipe) -> schema.RecipeInfo:
    """A recipe's description, with every parameter that has a value."""
    return schema.RecipeInfo(
        title=recipe.title,
        source=recipe.source,
        summary=recipe.summary,
        parameters=recipe.own_parameters(),
        departures=recipe.departures(),
        presentation=schema.Presentation(**recipe.presentation._asdict()),
    )


def predictions(cohorts: Cohorts, runs: list[RecipeRun], names: Sequence[str]) -> pd.DataFrame:
    """The table of predictions.csv, for the validations of these `names`."""
    labels = dict.fromkeys(names, cohorts.training_name or TRAINING) | {n: n for n in cohorts.tests}
    tables = [
        pd.DataFrame(
            {
                "patient_id": cohort.ids[fold.test],
                "model": run.name,
                "repeat": fold.repeat,
                "fold": fold.fold,
                **cohort.outcome.take(fold.test).table(),
                **cohort.outcome.target.table(fold.values),
                **({"cohort": labels[name]} if cohorts.tests else {}),
            }
        )
        for run in runs
        for name, cohort in zip(names, map(cohorts.of, names), strict=True)
        for fold in run.validations[name]
    ]
    return pd.concat(tables, ignore_index=True)


def _gather(plan: Plan, recipe: str, results: dict[Fit, Any]) -> RecipeRun:
    def of(validation: str | None) -> list[Any]:
        return [results[f] for f in plan.fits if (f.recipe, f.validation) == (recipe, validation)]

    saved, tested = of(None)[0], of(None)[-1]  # They are one fit, unless the study refits.
    validations = {name: [tested.tests[name]] for name in plan.cohorts.tests}
    validations |= {name: of(name) for name in plan.validations}
    return RecipeRun(
        recipe,
        describe_recipe(plan.recipes[recipe]),
        validations,
        saved.model,
        saved.diagnostics,
        saved.group_cut_offs,
        tested.apparent,
        saved.out_of_fold_scores,
    )
