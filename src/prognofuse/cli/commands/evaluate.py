"""`prognofuse evaluate`: score a saved model on another hospital's patients."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from prognofuse.cli.options import (
    Convert,
    Files,
    ModelFile,
    OneBatch,
    Out,
    Recode,
    option,
    with_settings,
)
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Fix, Language, Message
from prognofuse.process import loading_libraries
from prognofuse.settings import EVALUATE_SETTINGS

if TYPE_CHECKING:
    from prognofuse.results.schema import Results

_LISTED_SHIFTS = 10


@with_settings(EVALUATE_SETTINGS)
def evaluate(
    model: ModelFile,
    files: Files,
    given: dict[str, Any],
    convert: Convert = None,
    recode: Recode = None,
    one_batch: OneBatch = None,
    allow_overlap: Annotated[bool, option("--allow-overlap", "", "validation")] = False,
    recalibrate: Annotated[
        Literal["intercept", "slope"] | None,
        option("--recalibrate", "intercept|slope", "validation"),
    ] = None,
    out: Out = None,
) -> None:
    if out is None:
        raise InputError("settings.no_out", setting="out", fix=Fix("out", "external"))

    with loading_libraries():
        from prognofuse.scoring.evaluate import evaluate as evaluate_model

    values = {"files": files, "language": terminal.asked or "en", **given}
    values |= {"convert": convert, "recode": recode, "one_batch": one_batch}
    results = evaluate_model(
        model, values, out, recalibrate, allow_overlap=allow_overlap, say=terminal.say
    )
    terminal.tell(*_summary(terminal.say, results, out))


def _summary(say: Language, results: "Results", out: Path) -> Iterator[str]:
    from prognofuse.results.assessment import comparable_measures
    from prognofuse.study.display.summaries import describe_comparisons, interval
    from prognofuse.study.running.folder import REPORT

    cohort, evaluation, follow_up = results.cohort, results.evaluation, results.cohort.follow_up
    assert evaluation is not None
    yield say("evaluate.scored", n=cohort.n_patients, total=cohort.flow.read)
    for left_out in cohort.flow.exclusions:
        yield say("evaluate.left_out", n=left_out.count, reason=say(f"excluded.{left_out.code}"))
    if evaluation.time_factor != 1:
        yield say("evaluate.converted", factor=evaluation.time_factor)
    if len(cohort.classes) == 2:
        code, horizon = ("event_by", follow_up.horizon) if follow_up else ("event", None)
        yield say(
            f"evaluate.{code}", column=cohort.outcome, event=cohort.classes[1], horizon=horizon
        )
    for each in (each for each in cohort.findings if each.severity == "warning"):
        yield say("evaluate.warning", text=each.worded())
    if evaluation.same_patients:
        yield say("evaluate.same_patients")
    elif evaluation.overlap:
        yield say("evaluate.overlap_allowed")
    if evaluation.dropped_censored:
        yield say("evaluate.warning", text=Message("caution.dropped_censored"))
    moved = follow_up and evaluation.development_horizon not in (None, follow_up.horizon)
    if moved and evaluation.one_horizon:
        yield say("evaluate.other_horizon", horizon=evaluation.development_horizon)

    yield ""
    measures = results.models[results.primary]
    for name in (name for name in ("c_index", "auc") if name in measures):
        yield say(f"evaluate.{name}", value=interval(say, measures[name]))
        if developed := comparable_measures(results, evaluation).get(name):
            yield say(f"evaluate.{name}_then", value=interval(say, developed))
    for label, curves in results.performance[results.primary].curves.items():
        risk, rate = curves.calibration.mean_risk, curves.calibration.observed_rate
        if risk is not None and rate is not None:
            yield say(
                "evaluate.risk_by" if follow_up else "evaluate.risk",
                label=label,
                risk=risk,
                rate=rate,
            )
    yield from describe_comparisons(say, results)
    if evaluation.shifts:
        yield "\n" + say("evaluate.shifted", n=evaluation.n_shifted)
        yield from (
            f"  {say.render(s.wording)}" for s in evaluation.shifts[:_LISTED_SHIFTS] if s.wording
        )
    if gain := evaluation.recalibration:
        yield "\n" + say("evaluate.copy", path=out / gain.file)
        yield say("evaluate.gain", change=interval(say, gain.change["brier"], "+.4f"))
    yield "\n" + say("evaluate.report", path=out / REPORT)
