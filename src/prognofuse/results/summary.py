"""From a study's folds and final models to the whole of results.json."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from prognofuse import __version__
from prognofuse.cohort import Cohort, Finding
from prognofuse.results import schema
from prognofuse.results.censoring import row_weights
from prognofuse.results.explanation.diagnostics import diagnostics
from prognofuse.results.explanation.effects import explain
from prognofuse.results.explanation.equation import logistic
from prognofuse.results.folds import RecipeRun
from prognofuse.results.patients.baseline import baseline_tables
from prognofuse.results.patients.summary import describe_cohort, sample_size
from prognofuse.results.performance import scoring, strata
from prognofuse.results.performance.recipe import comparison_tables, delong, performance
from prognofuse.results.withheld import withhold_lone_levels

_LIBRARIES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn", "numba"),
    *("xgboost", "xgboost-cpu", "jax", "optax"),
)


def summarise(
    cohort: Cohort,
    runs: Sequence[RecipeRun],
    *,
    scheme: schema.Scheme,
    settings: Mapping[str, Any],
    seed: int,
    failures: Sequence[schema.Failure] = (),
    findings: Sequence[Finding] | None = None,
    subgroups: Sequence[str] = (),
) -> schema.Results:
    """Compute every number of the report. The first of `runs` is the primary recipe."""
    first = runs[0]
    tested = scoring.tested_rows(first.folds)
    weights = row_weights(cohort, tested)
    primary = scoring.held_out(cohort.y, first.folds, cohort.groups, weights)
    reference = scoring.statistics(primary, schema.METRICS)

    models, performances, comparisons = {}, {}, []
    for run in runs:
        held, own, extras = primary, reference, dict[str, Any]()
        if run is not first:
            held = scoring.held_out(cohort.y, run.folds, cohort.groups, weights)
            if not np.array_equal(held.folds, primary.folds):
                raise ValueError(f"{run.name} and {first.name} must have the same folds.")
            own = scoring.statistics(held, schema.METRICS)
            extras["difference"] = scoring.differences(held, own, reference)
            extras["delong"] = delong(held, primary, cohort.classes)
        if scheme != "external":
            extras["seconds"] = scoring.spread([fold.seconds for fold in run.folds])
        extras["leave_site_out"] = strata.site_validation(cohort, run.site_folds)
        models[run.name] = scoring.estimates(held, own)
        performances[run.name] = performance(held, cohort.classes).model_copy(update=extras)
        comparisons += comparison_tables(run, cohort.y, held)

    results = schema.Results(
        settings=dict(settings),
        seed=seed,
        versions=library_versions(),
        design=schema.Design(
            scheme=scheme,
            folds=primary.n_folds,
            repeats=len(primary.risks),
            grouped=cohort.groups is not None,
            weighted=weights is not None,
            n_train=round(np.mean([fold.n_train for fold in first.folds])),
            n_tested=len(tested),
            tested_class_counts=np.bincount(primary.y, minlength=primary.n_classes).tolist(),
            intervals="test_set" if primary.n_folds == 1 else "cross_validation",
        ),
        cohort=describe_cohort(cohort, cohort.findings if findings is None else findings),
        primary=first.name,
        recipes={run.name: run.info for run in runs},
        models=models,
        performance=performances,
        failures=list(failures),
        subgroups=strata.subgroups(cohort, primary, tested, subgroups),
        sites=strata.sites(cohort, primary, tested),
        baseline=baseline_tables(cohort, tested if len(tested) < len(cohort.y) else None),
        comparisons=comparisons,
    )
    if scheme != "external":
        results = results.model_copy(update=_what_was_learnt(cohort, runs, failures, seed))
    return withhold_lone_levels(results, cohort)


def _what_was_learnt(
    cohort: Cohort, runs: Sequence[RecipeRun], failures: Sequence[schema.Failure], seed: int
) -> dict[str, Any]:
    first = runs[0]
    parts: dict[str, Any] = {
        "sample_size": sample_size(cohort),
        "diagnostics": {run.name: diagnostics(run) for run in runs},
        "explanation": explain(cohort, first.folds, first.model, seed),
    }
    for run in runs:
        if run.name == "logistic" and run.model is not None:
            parts["logistic"] = logistic(cohort, run.model)
    if first.model is not None and not any(failure.named_first for failure in failures):
        parts["model_file"] = schema.ModelFile(
            recipe=first.name,
            n_columns=len(first.model.columns),
            holds_patient_rows=first.model.holds_patient_rows,
        )
    return parts


def library_versions() -> dict[str, str]:
    versions = {"prognofuse": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
