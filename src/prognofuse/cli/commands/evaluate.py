"""`prognofuse evaluate`: score a saved model on another hospital's patients."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from prognofuse.cli.options import Files, ModelFile, Out, option, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Fix

if TYPE_CHECKING:
    from prognofuse.results.schema import Results

_LISTED_SHIFTS = 10


_SETTINGS = (
    *("outcome", "positive", "time", "horizon", "id", "group", "site", "encoding", "decimal"),
    *("subgroups", "seed"),
)


@with_settings(_SETTINGS)
def evaluate(
    model: ModelFile,
    files: Files,
    given: dict[str, Any],
    recalibrate: Annotated[
        Literal["intercept", "slope"] | None,
        option("--recalibrate", "intercept|slope", "validation"),
    ] = None,
    out: Out = None,
) -> None:
    if out is None:
        raise InputError("settings.no_out", setting="out", fix=Fix("out", "external"))

    from prognofuse.scoring.evaluate import evaluate as evaluate_model

    values = {"files": files, "language": terminal.asked or "en", **given}
    results = evaluate_model(model, values, out, recalibrate)
    typer.echo("\n".join(_summary(results, out)))


def _summary(results: "Results", out: Path) -> list[str]:
    from prognofuse.study.wording import interval

    cohort, measures, evaluation = (
        results.cohort,
        results.models[results.primary],
        results.evaluation,
    )
    assert evaluation is not None
    lines = [f"Scored {cohort.n_patients:,} of {cohort.flow.read:,} patients."]
    if len(cohort.classes) == 2:
        period = f" by {cohort.follow_up.horizon:g}" if cohort.follow_up else ""
        lines.append(f'The event is {cohort.outcome} = "{cohort.classes[1]}"{period}.')
    lines += [f"Warning: {each.message}" for each in cohort.findings if each.severity == "warning"]
    if evaluation.same_patients:
        lines.append(
            "Warning: these are the model's own training patients, so scores are inflated."
        )
    horizon = evaluation.development_horizon
    if cohort.follow_up and horizon not in (None, cohort.follow_up.horizon):
        lines.append(f"Warning: the model's horizon is {horizon:g}. Yours must be the same period.")

    developed = evaluation.development_measures.get("auc")
    lines.append(f"\nAUC (95% interval): {interval(measures['auc'])}")
    lines += [f"AUC when developed: {interval(developed)}"] if developed else []
    for name, curves in results.performance[results.primary].curves.items():
        risk, rate = curves.calibration.mean_risk, curves.calibration.observed_rate
        lines.append(f'Risk of "{name}": {risk:.1%} predicted, {rate:.1%} observed')

    if evaluation.shifts:
        lines.append(f"\nColumns that differ from the development cohort: {evaluation.n_shifted:,}")
        lines += [f"  {each.message}" for each in evaluation.shifts[:_LISTED_SHIFTS]]
    if gain := evaluation.recalibration:
        lines.append(f"\nRecalibrated copy: {out / gain.file}")
        change = interval(gain.change["brier"], "+.4f")
        lines.append(f"Cross-validated change in Brier score (below 0 is a gain): {change}")
    return [*lines, f"\nReport: {out / 'report.html'}"]
