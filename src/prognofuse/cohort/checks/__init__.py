"""Checks for studies that would mislead. They can stop a study or comment on it, never alter it."""

from prognofuse.cohort.checks.comparators import suspect_comparators
from prognofuse.cohort.checks.copies.twins import duplicated_patients
from prognofuse.cohort.checks.gaps import few_values, informative_missing, possible_missing_codes
from prognofuse.cohort.checks.leaks import leaks
from prognofuse.cohort.checks.sample_size import ALL_COLUMNS, Parameters, small_sample
from prognofuse.cohort.checks.sites import (
    batch_predicts_outcome,
    site_coding,
    site_predicts_outcome,
)
from prognofuse.cohort.findings import FINDINGS, Finding
from prognofuse.cohort.model import Cohort


def check_cohort(
    cohort: Cohort, parameters: Parameters = ALL_COLUMNS, *, seek_copies: bool = True
) -> list[Finding]:
    """What reading found and what the checks find, the gravest first."""
    cohort = cohort.only_predictors()
    X = cohort.values()
    found = [*cohort.findings, *small_sample(cohort, parameters), *site_predicts_outcome(cohort)]
    found += [*batch_predicts_outcome(cohort), *suspect_comparators(cohort)]
    for check in (
        leaks,
        *([duplicated_patients] if seek_copies else []),
        informative_missing,
        possible_missing_codes,
        site_coding,
        few_values,
    ):
        found += check(cohort, X)
    order = list(FINDINGS)
    return sorted(found, key=lambda each: order.index(each.code))
