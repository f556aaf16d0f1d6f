"""A study in a few lines of plain text, for the terminal. Users' names are never markup."""

from collections.abc import Sequence

from prognofuse.messages import message
from prognofuse.results.schema import Estimate, Results
from prognofuse.study.prepare import Prepared
from prognofuse.tables.values.text import clean, quoted


def describe_data(prepared: Prepared) -> str:
    """How the tables were understood, with every warning."""
    cohort = prepared.cohort
    patients = f"{len(cohort.y):,} patients"
    if cohort.groups is not None:
        patients = f"{len(cohort.y):,} rows in {len(set(cohort.groups)):,} groups"
    if dropped := [
        f"{e.count:,} ({message(f'excluded.{e.code}')})" for e in cohort.flow.exclusions
    ]:
        patients += f"; left out: {', '.join(dropped)}"
    counts = dict(zip(cohort.classes, cohort.class_counts, strict=True))
    if len(counts) == 2:
        event = cohort.classes[1]
        when = f" by {up.column} = {up.horizon:g}" if (up := cohort.follow_up) else ""
        outcome = f'the event is {cohort.outcome} = "{event}"{when}, in {counts[event]:,}'
    else:
        outcome = f"{cohort.outcome}: " + ", ".join(f'"{c}" {n:,}' for c, n in counts.items())
    rows = [
        ("Patients", patients),
        ("Outcome", outcome),
        ("Views", ", ".join(f"{view} ({len(keys):,})" for view, keys in cohort.views.items())),
    ]
    if cohort.left_out:
        rows.append(("Not used", quoted(column.name for column in cohort.left_out)))
    rows += [
        ("Warning", f"{f.message} [{f.code}]") for f in prepared.findings if f.severity != "note"
    ]
    return "\n".join(f"{label:<12}{clean(text)}" for label, text in rows)


def describe_plan(prepared: Prepared) -> str:
    """How the patients will be split."""
    plan, settings = prepared.plan, prepared.settings
    sizes = f"{len(plan.folds[0].train):,} to train and {len(plan.folds[0].test):,} to test"
    text = {
        "cross_validation": f"{settings.folds} folds x {settings.repeats} repeats",
        "holdout": f"one random split: {sizes}",
        "user_split": f'the split in "{settings.split}": {sizes}',
        "user_folds": f'the {len(plan.folds)} folds in "{settings.split}", each tested in turn',
    }[plan.scheme].replace("x 1 repeats", "x 1 repeat")
    if plan.site_folds:
        text += f"; then {len(plan.site_folds)} sites or pools of sites, each left out in turn"
    return f"{'Validation':<12}{clean(text)}"


def describe_results(results: Results) -> str:
    """The main measures of each recipe, and any that failed."""
    two_classes = len(results.design.tested_class_counts) == 2
    rows = [["Model", "AUC (95% interval)", "Brier", "Slope", f"AUC minus {results.primary}"]]
    if not two_classes:
        rows[0][1] = "Macro AUC (95% interval)"
    by_site = any(each.leave_site_out for each in results.performance.values())
    for name, measures in results.models.items():
        performance = results.performance[name]
        difference = performance.difference.get("auc")
        rows.append(
            [
                name,
                interval(measures["auc"]),
                number(measures["brier"].estimate),
                number(measures["calibration_slope"].estimate, ".2f"),
                interval(difference, "+.3f") if difference else "(primary)",
            ]
        )
    if len(results.models) == 1:
        rows = [row[:-1] for row in rows]
    lines = [align(rows)]
    if by_site:
        aucs = [
            f"{name} {interval(each.leave_site_out.overall['auc'])}"
            for name, each in results.performance.items()
            if each.leave_site_out
        ]
        lines.append(f"AUC with each site left out: {'; '.join(aucs)}")
    for failure in results.failures:
        lost = " No model file was written." if failure.named_first else ""
        lines.append(f"{failure.recipe} failed and is left out.{lost} {clean(failure.cause)}")
    if results.model_file and results.model_file.holds_patient_rows:
        lines.append(
            f"The model file holds patients' rows, which {results.primary} needs to predict. "
            "Guard it as you do the data."
        )
    return "\n".join(lines)


def number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def interval(value: Estimate, form: str = ".3f") -> str:
    if value.low is None or value.high is None:
        return number(value.estimate, form)
    return f"{number(value.estimate, form)} ({value.low:{form}} to {value.high:{form}})"


def align(rows: Sequence[Sequence[str]]) -> str:
    """Rows of our own words and numbers as a table."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
