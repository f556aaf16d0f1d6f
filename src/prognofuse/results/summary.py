"""From a study's folds and final models to the whole of results.json."""

import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

from prognofuse import __version__
from prognofuse.cohort import Cohort, Finding
from prognofuse.results import schema
from prognofuse.results.explanation.diagnostics import diagnostics
from prognofuse.results.explanation.effects import explain
from prognofuse.results.explanation.equation import logistic
from prognofuse.results.folds import RecipeRun
from prognofuse.results.patients.baseline import baseline_tables
from prognofuse.results.patients.summary import describe_cohort, sample_size
from prognofuse.results.performance.recipe import comparison_tables
from prognofuse.results.performance.scoring import tested_rows
from prognofuse.results.performance.validation import validation
from prognofuse.results.survival.cox_equation import cox
from prognofuse.results.survival.proportional_hazards import proportional_hazards
from prognofuse.results.withheld import Shareable, require_shareable

_LIBRARIES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "imbalanced-learn", "numba"),
    *("xgboost", "xgboost-cpu", "jax", "optax"),
)


def summarise(
    cohort: Shareable,
    runs: Sequence[RecipeRun],
    *,
    schemes: Mapping[str, schema.Scheme | Literal["by_site"]],
    settings: Mapping[str, Any],
    seed: int,
    failures: Sequence[schema.Failure] = (),
    findings: Sequence[Finding] | None = None,
    subgroups: Sequence[str] = (),
) -> schema.Results:
    """Compute every number of the report.

    The first of `runs` is the primary recipe, and the first of `schemes` the main validation.
    """
    require_shareable(cohort)
    main, folds = next(iter(schemes)), runs[0].validations
    tested = {name: tested_rows(folds[name]) for name in schemes if name != schema.BY_SITE}
    labels = {text: said for run in runs for f in run.folds for text, said in f.labels.items()}
    results = schema.Results(
        settings=dict(settings),
        seed=seed,
        versions=library_versions(),
        cohort=describe_cohort(cohort, cohort.findings if findings is None else findings),
        primary=runs[0].name,
        recipes={run.name: run.info for run in runs},
        main=main,
        validations={
            name: validation(cohort, runs, name, scheme, subgroups)
            for name, scheme in schemes.items()
        },
        failures=list(failures),
        baseline=baseline_tables(cohort, tested),
        comparisons=[table for run in runs for table in comparison_tables(cohort, run)],
        labels={text: said for text, said in labels.items() if text not in cohort.views},
    )
    if schemes[main] == "external":
        return results
    return results.model_copy(update=_what_was_learnt(cohort, runs, failures, seed))


def _what_was_learnt(
    cohort: Cohort, runs: Sequence[RecipeRun], failures: Sequence[schema.Failure], seed: int
) -> dict[str, Any]:
    first, models = runs[0], [run.model for run in runs if run.model]
    parts: dict[str, Any] = {
        "sample_size": sample_size(cohort),
        "diagnostics": {run.name: diagnostics(run) for run in runs},
        "explanation": explain(cohort, first.folds, first.model, seed),
        "logistic": next(filter(None, (logistic(cohort, model) for model in models)), None),
        "cox": next(filter(None, (cox(cohort, model) for model in models)), None),
        "proportional_hazards": proportional_hazards(cohort, first.folds),
    }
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
