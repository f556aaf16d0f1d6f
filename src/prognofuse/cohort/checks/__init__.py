"""Checks for studies that would mislead. They can stop a study or comment on it, never alter it."""

from prognofuse.cohort.checks.gaps import few_values, informative_missing, possible_missing_codes
from prognofuse.cohort.checks.leaks import leaks
from prognofuse.cohort.checks.sites import site_coding, site_predicts_outcome
from prognofuse.cohort.checks.twins import duplicated_patients
from prognofuse.cohort.findings import FINDINGS, Finding, finding
from prognofuse.cohort.model import Cohort
from prognofuse.tables import encode


def check_cohort(cohort: Cohort) -> list[Finding]:
    """What reading found and what the checks find, the gravest first."""
    X = encode(cohort.frame, {key: column.rule for key, column in cohort.columns.items()}).values
    found = [*cohort.findings, *_small_sample(cohort), *site_predicts_outcome(cohort)]
    for check in (
        leaks,
        duplicated_patients,
        informative_missing,
        possible_missing_codes,
        site_coding,
        few_values,
    ):
        found += check(cohort, X)
    order = list(FINDINGS)
    return sorted(found, key=lambda each: order.index(each.code))


def count_parameters(cohort: Cohort) -> int:
    """Candidate parameters: one for a number, and one for each category after the first."""
    return sum(max(len(column.rule.levels) - 1, 1) for column in cohort.columns.values())


def _small_sample(cohort: Cohort) -> list[Finding]:
    n_patients = cohort.n_groups or len(cohort.ids)
    n_parameters = count_parameters(cohort)
    size = cohort.outcome.sample_size(n_parameters)
    if size is None or n_patients >= (required := size.required):
        return []
    return [
        finding("small_sample", n_patients=n_patients, required=required, n_parameters=n_parameters)
    ]
