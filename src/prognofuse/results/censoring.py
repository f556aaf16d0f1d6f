"""Censoring weights for any part of a cohort, and its Kaplan-Meier curve."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Floats
from prognofuse.measure.survival import censoring_weights, kaplan_meier
from prognofuse.results.schema import Estimate, FollowUp

_CURVE_POINTS = 121


def row_weights(cohort: Cohort, rows: NDArray | None = None) -> Floats | None:
    """Censoring weights of some rows, estimated without the others. None without follow-up.

    Patients censored early are in no fold, yet they must count in the estimate. Each counts by
    the share of its group, or failing that of its site and split, that is among `rows`.
    """
    follow_up, n = cohort.follow_up, len(cohort.y)
    if follow_up is None:
        return None
    rows = np.arange(n) if rows is None else rows
    counts = np.zeros(len(follow_up.time))
    counts[:n][rows] = 1
    counts[n:] = counts[:n].mean()
    sites, split = follow_up.sites, follow_up.split
    for labels in ([sites], [split], [sites, split], [follow_up.groups]):  # Coarse to fine.
        if all(label is not None for label in labels):
            shares = pd.Series(counts).where(np.arange(len(counts)) < n).groupby(labels)
            share = shares.transform("mean").to_numpy()[n:]
            counts[n:] = np.where(np.isnan(share), counts[n:], share)
    return censoring_weights(follow_up.time, follow_up.status, follow_up.horizon, counts)[:n][rows]


def describe_follow_up(cohort: Cohort) -> FollowUp | None:
    follow_up = cohort.follow_up
    if follow_up is None:
        return None
    times = np.linspace(0, follow_up.horizon, _CURVE_POINTS)
    curve = kaplan_meier(follow_up.time, follow_up.status, times)
    rates = [
        Estimate(estimate=1 - survival, low=1 - high, high=1 - low)
        for survival, low, high in zip(curve.survival, curve.low, curve.high, strict=True)
    ]
    return FollowUp(
        horizon=follow_up.horizon,
        n_censored_early=follow_up.n_censored,
        rate=rates[-1],
        crude_rate=float(np.mean(cohort.y)),
        times=times.tolist(),
        rates=rates,
        at_risk=curve.at_risk.tolist(),
    )
