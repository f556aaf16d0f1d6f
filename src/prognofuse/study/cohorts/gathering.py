"""A study's cohorts together: those that were admitted, and the findings about each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from prognofuse.cohort import Cohort, Finding
from prognofuse.cohort.checks.copies.twins import copies_among
from prognofuse.cohort.reading.adjustments import TO_FILL
from prognofuse.errors import InputError
from prognofuse.messages import Fix, Message, message
from prognofuse.results.cohorts import Cohorts, TestCohort
from prognofuse.results.withheld import Shareable
from prognofuse.settings import Settings
from prognofuse.study.cohorts.division import Division, Part
from prognofuse.study.cohorts.own_settings import for_cohort, with_own_fixes

_OF_COPIES = ("repeated_patients", "duplicated_patients", "near_duplicates", "similar_patients")
# Findings whose counts would be taken for everyone's.
_OF_NUMBERS = (
    *("small_sample", "informative_missing", "strong_predictor", "missing_view", "too_few_sites"),
    *("follow_up_runs_out", "follow_up_differs", "follow_up_by_site", "site_predicts_outcome"),
    "batch_predicts_outcome",
)


def admit_tests(
    training: Shareable, division: Division, settings: Settings, problems: list[Message]
) -> Cohorts:
    """The cohorts. A test cohort that is refused adds to `problems` instead."""
    if not division.tests:
        return Cohorts(training, {}, division.name)
    from prognofuse.study.cohorts.admission import Admission  # Its checks are slow to load.

    admission, tests = Admission(training, division), dict[str, TestCohort]()
    for part in division.tests:
        own = for_cohort(settings, part.name, division.test_names)
        if part.source == "holdout":  # Its units are the training cohort's, also of time.
            keep = [*own.keep, own.time] if own.time else own.keep
            missing = [*own.missing, *part.missing]
            own = replace(own, convert=[], recode=[], keep=keep, missing=missing)
        earlier = Cohorts(training, tests).each
        try:
            tests[part.name] = admission.admit(part, own, earlier)
        except InputError as error:
            problems += [_about(part, said, training) for said in error.messages]
    return Cohorts(training, tests, division.name)


def of_training(findings: Sequence[Finding], cohorts: Cohorts) -> list[Finding]:
    """Beside test cohorts, the findings that count patients say whom they count."""
    return [
        replace(each, message=each.message.in_training())
        if cohorts.tests and each.code in _OF_NUMBERS
        else each
        for each in findings
    ]


def with_findings_of_tests(
    known: Sequence[Finding], cohorts: Cohorts, overlap: bool
) -> list[Finding]:
    """The training cohort's `known` findings, then the rest. With `overlap`, copies only warn."""
    found = of_training(known, cohorts)
    if not cohorts.tests:
        return found
    for name, test in cohorts.tests.items():
        shown = "" if test.details.source == "holdout" else name
        new = (each for each in test.cohort.findings if each not in known)
        found += [replace(each, message=each.message.in_cohort(shown)) for each in new]
    if not any(each.code in _OF_COPIES for each in known):
        everyone = cohorts.everyone
        found += copies_among(replace(everyone, ids_vouched=everyone.ids_vouched or overlap))
    return found


def _about(part: Part, said: Message, training: Cohort) -> Message:
    """A refusal of `evaluate`, as a study can cure it."""
    if part.source == "holdout":
        return said.in_cohort("")
    if said.code == "evaluate.long_times":
        column = said.values["column"]
        example = Fix("convert", [f"{column}={TO_FILL}"]).as_flags()
        about: dict[str, Any] = said.values | {"example": example, "cure": None}
        said = message("division.long_times", fix=[Fix("convert"), Fix("keep", [column])], **about)
    elif said.code == "harmonise.no_batch_column":
        said = replace(said, code="harmonise.no_batch_in_cohort", fixes=())
    elif said.code == "provenance.other_settings":
        said = replace(said, code="provenance.other_than_training")
    elif said.fixes and all(fix.setting == "positive" for fix in said.fixes):
        no_event, event = training.outcome.target.classes  # `positive` would change these too.
        name = training.outcome.name
        said = message("division.other_outcome", column=name, event=event, no_event=no_event)
    return with_own_fixes(said, part.name).in_cohort(part.name)
