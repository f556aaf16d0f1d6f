"""Who was studied, and whether they were enough."""

import math
from collections.abc import Sequence

import numpy as np

from prognofuse.cohort import Cohort, Finding, count_parameters
from prognofuse.measure import class_shares
from prognofuse.measure.sample_size import riley
from prognofuse.results import schema
from prognofuse.results.censoring import describe_follow_up, row_weights


def describe_cohort(cohort: Cohort, findings: Sequence[Finding]) -> schema.CohortSummary:
    n_classes = len(cohort.classes)
    return schema.CohortSummary(
        outcome=cohort.outcome,
        classes=list(cohort.classes),
        class_counts=cohort.class_counts,
        class_shares=class_shares(cohort.y, n_classes, row_weights(cohort)).tolist(),
        n_patients=len(cohort.y),
        n_groups=None if cohort.groups is None else len(np.unique(cohort.groups)),
        n_sites=None if cohort.sites is None else len(np.unique(cohort.sites)),
        views=[_view(cohort, name) for name in cohort.views],
        flow=schema.Flow.model_validate(cohort.flow, from_attributes=True),
        left_out=[
            schema.LeftOut(view=each.view, column=each.name, code=each.code)
            for each in cohort.left_out
        ],
        findings=[schema.Finding.model_validate(each.as_json()) for each in findings],
        follow_up=describe_follow_up(cohort),
    )


def sample_size(cohort: Cohort) -> schema.SampleSize:
    counts = np.bincount(cohort.y)
    code = 1 if len(counts) == 2 else counts.argmin()
    parameters = count_parameters(cohort)
    available = len(cohort.y if cohort.groups is None else np.unique(cohort.groups))
    size = riley(parameters, counts.tolist())
    return schema.SampleSize(
        parameters=parameters,
        prevalence=size.prevalence,
        cox_snell=size.cox_snell,
        for_shrinkage=size.for_shrinkage,
        for_optimism=size.for_optimism,
        for_mean_risk=size.for_mean_risk,
        required=size.required,
        required_events=math.ceil(size.required * counts[code] / len(cohort.y)),
        available=available,
        events=counts[code],
        events_per_parameter=counts[code] / parameters,
        enough=available >= size.required,
    )


def _view(cohort: Cohort, name: str) -> schema.View:
    keys = list(cohort.views[name])
    empty = cohort.frame[keys].isna().to_numpy()
    n_numbers = sum(cohort.columns[key].rule.kind == "number" for key in keys)
    return schema.View(
        name=name,
        n_numbers=n_numbers,
        n_categories=len(keys) - n_numbers,
        missing_share=empty.mean(),
        n_patients_without=empty.all(axis=1).sum(),
    )
