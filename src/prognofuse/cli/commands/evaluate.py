"""`prognofuse evaluate`: score a saved model on another hospital's patients."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from prognofuse.cli import options
from prognofuse.cli.commands.run import NO_FOLDER
from prognofuse.errors import InputError

if TYPE_CHECKING:
    from prognofuse.results.schema import Results

_LISTED_SHIFTS = 10


class Recalibrate(StrEnum):
    """What a recalibrated copy refits."""

    intercept = "intercept"
    slope = "slope"


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.prognofuse file.")],
    files: options.Files,
    outcome: options.Outcome = None,
    out: options.Out = None,
    recalibrate: Annotated[
        Recalibrate | None,
        typer.Option(
            metavar="intercept|slope",
            rich_help_panel=options.VALIDATION,
            help="Also write a copy of the model with a new intercept, or intercept and slope.",
        ),
    ] = None,
    positive: options.Positive = None,
    time: options.Time = None,
    horizon: options.Horizon = None,
    id: options.Id = None,
    group: options.Group = None,
    site: options.Site = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    subgroups: options.Subgroup = None,
    seed: options.Seed = None,
    language: options.Language = None,
) -> None:
    """Score a saved model on new patients with known outcomes, without refitting it."""
    if out is None:
        raise InputError(NO_FOLDER)
    if seed is not None and seed < 0:
        raise InputError(f"--seed cannot be {seed}. Give a whole number from 0 upwards.")
    from prognofuse.scoring.evaluate import evaluate as evaluate_model

    data = options.DataOptions(
        outcome=outcome,
        positive=positive,
        time=time,
        horizon=horizon,
        id=id,
        group=group,
        site=site,
        encoding=encoding,
        decimal=decimal,
    )
    results = evaluate_model(
        model,
        {"files": files, **data.given()},
        out,
        subgroups=subgroups or (),
        recalibration=recalibrate.value if recalibrate else None,
        language=language.value if language else "en",
        seed=seed or 0,
    )
    typer.echo("\n".join(_summary(results, out)))


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(evaluate)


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
