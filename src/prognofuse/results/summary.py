"""From a study's folds and final models to the whole of results.json."""

from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import Any, Literal

from prognofuse.cohort import Cohort, Finding
from prognofuse.cohort.checks.sample_size import ALL_COLUMNS, Parameters
from prognofuse.predictor import Model
from prognofuse.predictor.stages import without_unread_columns
from prognofuse.results import schema
from prognofuse.results.cohorts import Cohorts
from prognofuse.results.explanation.diagnostics import diagnostics
from prognofuse.results.explanation.effects import explain
from prognofuse.results.explanation.equation import logistic
from prognofuse.results.explanation.harmonised import harmonised
from prognofuse.results.explanation.ratios import ratio_tables
from prognofuse.results.folds import RecipeRun
from prognofuse.results.patients.baseline import baseline_tables
from prognofuse.results.patients.empty_cells import empty_cells, fills
from prognofuse.results.patients.imaging import feature_tables
from prognofuse.results.patients.sample_size import sample_size
from prognofuse.results.patients.summary import cohort_details, describe_cohort
from prognofuse.results.performance import scoring
from prognofuse.results.performance.recipe import comparison_tables
from prognofuse.results.performance.validation import validation
from prognofuse.results.signature.second_stage import second_stage
from prognofuse.results.signature.summary import signature
from prognofuse.results.survival.cox_equation import cox
from prognofuse.results.survival.proportional_hazards import proportional_hazards
from prognofuse.results.versions import library_versions
from prognofuse.results.withheld import require_shareable


def summarise(
    cohorts: Cohorts,
    runs: Sequence[RecipeRun],
    *,
    schemes: Mapping[str, schema.Scheme | Literal["by_site"]],
    settings: Mapping[str, Any],
    seed: int,
    failures: Sequence[schema.Failure] = (),
    findings: Sequence[Finding] | None = None,
    subgroups: Sequence[str] = (),
    refitted: bool = False,
    parameters: Parameters = ALL_COLUMNS,
) -> schema.Results:
    """Compute every number of the report.

    The first of `runs` is the primary recipe, and the first of `schemes` the main validation.
    """
    cohort, main = cohorts.everyone, next(iter(schemes), "")
    require_shareable(cohort)
    labels = {text: said for run in runs for f in run.folds for text, said in f.labels.items()}
    varied = [run for run in runs if not run.diagnostics.get("signature")]  # It has its own table.
    results = schema.Results(
        settings=dict(settings),
        seed=seed,
        versions=library_versions(),
        cohort=describe_cohort(cohort, cohort.findings if findings is None else findings),
        primary=runs[0].name,
        recipes={run.name: run.info for run in runs},
        main=main,
        validations={
            name: _validation(cohorts, runs, name, scheme, subgroups)
            for name, scheme in schemes.items()
        },
        failures=list(failures),
        baseline=baseline_tables(cohort, cohorts.tested_rows),
        imaging=feature_tables(cohorts),
        empty_cells=empty_cells(cohorts),
        comparisons=[table for run in varied for table in comparison_tables(cohorts.of(main), run)],
        labels={text: said for text, said in labels.items() if text not in cohort.views},
    )
    if schemes[main] == "external":
        return results
    fitted_to = cohort if refitted else cohorts.training
    parts = _what_was_learnt(cohorts, fitted_to, runs, seed)
    parts["sample_size"] = sample_size(fitted_to, runs, parameters)
    if cohorts.tests:
        apparent = {run.name: _apparent(cohorts.training, run) for run in runs}
        parts |= {
            "training": cohort_details(cohorts.training),
            "training_cohort": cohorts.training_name,
            "apparent": {name: overall for name, (overall, _) in apparent.items()},
            "apparent_by_horizon": {name: timed for name, (_, timed) in apparent.items() if timed},
            "refitted": refitted,
        }
    return _with_files(results.model_copy(update=parts), runs)


def _validation(
    cohorts: Cohorts,
    runs: Sequence[RecipeRun],
    name: str,
    scheme: schema.Scheme | Literal["by_site"],
    subgroups: Sequence[str],
) -> schema.Validation:
    found = validation(cohorts.of(name), runs, name, scheme, subgroups)
    test = cohorts.tests.get(name)
    return found.model_copy(update={"details": test.details}) if test else found


def _apparent(
    training: Cohort, run: RecipeRun
) -> tuple[schema.Measures, dict[str, schema.Measures]]:
    """Its measures, and its AUC at any horizons."""
    assert run.apparent is not None
    own = scoring.held_out(training.outcome, [run.apparent], training.groups)
    horizons = own.questions if training.outcome.target.horizons else ()
    by_horizon = {label: scoring.measures(own, ["auc"], label) for label in horizons}
    return scoring.measures(own, training.outcome.metrics), by_horizon


def _what_was_learnt(
    cohorts: Cohorts, cohort: Cohort, runs: Sequence[RecipeRun], seed: int
) -> dict[str, Any]:
    """All of it describes the models that are saved, and the `cohort` that they were fitted on."""
    tested = cohorts.of(next(iter(runs[0].validations)))
    first, models = runs[0], [run.model for run in runs if run.model]
    ratios = ratio_tables(runs)
    plain = [harmonised(cohort, model) for model in models]
    regressions = [(*second_stage(*each), ratios.get(each[1].recipe)) for each in plain]
    return {
        "fills": fills(runs),
        "diagnostics": {run.name: diagnostics(run) for run in runs},
        "explanation": explain(cohort, first.folds, first.model, seed),
        "logistic": next(filter(None, starmap(logistic, regressions)), None),
        "cox": next(filter(None, starmap(cox, regressions)), None),
        "regression": ratios,
        "signature": signature(cohorts, runs),
        "proportional_hazards": proportional_hazards(cohort, first.folds, tested),
    }


def _with_files(results: schema.Results, runs: Sequence[RecipeRun]) -> schema.Results:
    """The primary model is saved, and the nomogram's too if it is another."""
    models = {run.name: run.model for run in runs if run.model}
    if results.primary not in models or any(each.named_first for each in results.failures):
        return results
    files = {"model_file": _model_file(models[results.primary])}
    if (drawn := results.nomogram_model) and drawn.recipe != results.primary:
        files["nomogram_file"] = _model_file(models[drawn.recipe])
    return results.model_copy(update=files)


def _model_file(model: Model) -> schema.ModelFile:
    return schema.ModelFile(
        recipe=model.recipe,
        n_columns=len(without_unread_columns(model).predictors),
        holds_patient_rows=model.holds_patient_rows,
    )
