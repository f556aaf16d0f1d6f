"""What results.json says of an agreement filter."""

from collections.abc import Sequence

import numpy as np

from prognofuse.intraclass import intervals_hold, two_way
from prognofuse.learn.steps.retest import AgreementFilter, Readings
from prognofuse.measure.statistic import Floats
from prognofuse.results.schema import Estimate
from prognofuse.results.schema.studied.agreement import (
    Agreement,
    FeatureAgreement,
    Quartiles,
    ReadingComparison,
)
from prognofuse.tables.values.pooling import FEWEST_PATIENTS


def describe_agreement(
    step: AgreementFilter, first: Floats, n_unassessed: int, kept_in_validation: Sequence[int]
) -> Agreement:
    """Of the step's fit to the patients whose `first` readings these are."""
    rows = np.arange(len(first))
    usable, kept = step.usable(rows), step.passes(rows).tolist()
    iccs = [
        two_way(own, FEWEST_PATIENTS).agreement().with_limits_where(intervals_hold(own, first))
        for own in (each.values for each in usable)
    ]
    features = [
        FeatureAgreement(
            column=key,
            icc=[
                Estimate(estimate=icc.estimate[j], low=icc.low[j], high=icc.high[j]) for icc in iccs
            ],
            kept=kept[j],
        )
        for j, key in enumerate(step.features)
    ]
    return Agreement(
        threshold=step.threshold,
        n_features=len(features),
        n_kept=sum(kept),
        n_unassessed=n_unassessed,
        kept_in_validation=(min(kept_in_validation, default=0), max(kept_in_validation, default=0)),
        comparisons=[
            _comparison(readings, icc.estimate, step.threshold)
            for readings, icc in zip(usable, iccs, strict=True)
        ],
        features=features,
    )


def _comparison(readings: Readings, icc: Floats, threshold: float) -> ReadingComparison:
    known = np.isfinite(readings.dice).any(axis=1)
    shown = readings.among(readings.rows[known]).n_people >= FEWEST_PATIENTS
    return ReadingComparison(
        kind=readings.kind,
        n_patients=readings.n_people,
        n_readings=np.isfinite(readings.values[:, 1:]).any(axis=2).sum(axis=1).max(),
        n_above=int(np.count_nonzero(icc > threshold)),
        icc=_quartiles(icc[np.isfinite(icc)]),
        dice=_quartiles(np.nanmean(readings.dice[known], axis=1)) if shown else None,
        perturbation_mm=readings.perturbation_mm,
    )


def _quartiles(values: Floats) -> Quartiles | None:
    if not len(values):
        return None
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    return Quartiles(q1=q1, median=median, q3=q3)
