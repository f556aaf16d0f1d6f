"""A study in a few lines of plain text. Users' names are never markup."""

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from prognofuse.messages import Language, Message, message
from prognofuse.results.schema import BY_SITE, Estimate, Failure, Results
from prognofuse.study.plan import Plan

_LABEL_WIDTH = 12


def describe_data(say: Language, plan: Plan) -> str:
    """How the tables were understood, with every warning."""
    cohort, n = plan.cohort, len(plan.cohort.ids)
    code = "told.groups" if cohort.n_groups else "told.patients"
    patients = say(code, n=n, groups=cohort.n_groups)
    if cohort.flow.exclusions:
        reasons = [
            message("layout.aside", text=each.count, aside=message(f"excluded.{each.code}"))
            for each in cohort.flow.exclusions
        ]
        patients = say("told.left_out", patients=patients, reasons=reasons)
    views = [
        message("layout.aside", text=view, aside=len(keys)) for view, keys in cohort.views.items()
    ]
    lines = [
        labelled(say, "patients", patients),
        labelled(say, "outcome", _outcome(say, cohort.outcome.overview())),
        labelled(say, "views", say("layout.comma").join(map(say.render, views))),
    ]
    if cohort.left_out:
        lines.append(
            labelled(say, "unused", say("told.names", names=[c.name for c in cohort.left_out]))
        )
    warnings = (found for found in plan.findings if found.severity != "note")
    lines += [labelled(say, "warning", f"{say.render(f.message)} [{f.code}]") for f in warnings]
    return "\n".join(lines)


def describe_plan(say: Language, plan: Plan) -> str:
    """How the patients will be split."""
    settings, first = plan.settings, plan.main.folds[0]
    text = say(
        f"told.scheme.{plan.main.scheme}",
        folds=settings.folds,
        repeats=settings.repeats,
        column=settings.split,
        train=len(first.train),
        test=len(first.test),
    )
    if by_site := plan.validations.get(BY_SITE):
        text = say("told.then_sites", scheme=text, n=len(by_site.folds))
    return labelled(say, "validation", text)


def describe_results(say: Language, results: Results) -> str:
    """The main measures of each recipe, and any that failed."""
    auc = say("told.auc" if len(results.cohort.classes) == 2 else "told.macro_auc")
    rows = [[say("told.model"), auc, *say.each("told", "brier", "slope")]]
    rows[0].append(say("told.difference", primary=results.primary))
    performance = results.performance
    for name, measures in results.models.items():
        difference = performance[name].difference.get("auc")
        rows.append(
            [
                name,
                interval(say, measures["auc"]),
                number(measures["brier"].estimate),
                number(measures["calibration_slope"].estimate, ".2f"),
                interval(say, difference, "+.3f") if difference else say("told.primary"),
            ]
        )
    lines = [align(rows if len(results.models) > 1 else [row[:-1] for row in rows])]
    if by_site := [
        f"{name} {interval(say, each.leave_site_out.overall['auc'])}"
        for name, each in performance.items()
        if each.leave_site_out
    ]:
        lines.append(say("told.by_site", aucs=say("layout.semicolon").join(by_site)))
    lines += [" ".join(say.render(failure_note(each)).split()) for each in results.failures]
    if results.model_file and results.model_file.holds_patient_rows:
        lines.append(say("told.patient_rows", recipe=results.primary))
    return "\n".join(lines)


def failure_note(failure: Failure) -> Message:
    """That a recipe is left out, and why."""
    code = "told.primary_failed" if failure.named_first else "told.failed"
    return message(code, recipe=failure.recipe, causes=failure.wording)


def labelled(say: Language, label: str, text: object) -> str:
    """One line, after a key of `told.label`."""
    return _padded(say(f"told.label.{label}"), _LABEL_WIDTH) + " ".join(str(text).splitlines())


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def interval(say: Language, value: Estimate, form: str = ".3f") -> str:
    estimate, low, high = (number(each, form) for each in (value.estimate, value.low, value.high))
    if value.low is None or value.high is None:
        return estimate
    return say("told.interval", estimate=estimate, low=low, high=high)


def align(rows: Sequence[Sequence[str]]) -> str:
    """Rows of our own words and numbers as a table."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(_padded, row, widths)).rstrip() for row in rows)


def event_phrase(outcome: dict[str, Any]) -> Message:
    """What the event is, from `Outcome.overview`."""
    names = ("column", "event", "time", "horizon")
    values = {name: outcome[name] for name in names if name in outcome}
    return message("told.event_by" if "horizon" in outcome else "told.event", **values)


def _outcome(say: Language, outcome: dict[str, Any]) -> str:
    counts = outcome["counts"]
    if outcome["event"] is not None:
        return say("told.events", event=event_phrase(outcome), n=counts[outcome["event"]])
    classes = [message("told.count", label=label, n=n) for label, n in counts.items()]
    return say("told.classes", column=outcome["column"], classes=classes)


def _padded(text: str, width: int) -> str:
    """A Chinese character takes two cells of a terminal."""
    return text + " " * (width - cell_len(text))
