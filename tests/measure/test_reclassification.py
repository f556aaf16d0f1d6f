"""The NRI and IDI, against R's Hmisc and uncensored truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from prognofuse.measure.intervals import Sampling
from prognofuse.measure.risks.reclassification import (
    integrated_discrimination,
    net_reclassification,
)
from tests.measure.predictions import followed, one_test_set


def question(y, risk):
    return one_test_set(y, np.column_stack([1 - risk, risk]), [0.5, 0.5]).repeats[0].questions[0]


def with_error(statistic):
    return Sampling().standard_error([statistic])


def test_nri_and_idi_match_hmisc(shared, r_values):
    folder = shared / "reference/followup"
    want = r_values["reclassification"]
    data = pd.read_csv(folder / "patients.csv")
    new, old = (question(data.y, data[name].to_numpy()) for name in ("risk", "risk_old"))
    for kind, cuts in (("continuous", None), ("categorical", np.array([0.3, 0.5]))):
        found = net_reclassification(new, old, cuts)
        for key, statistic in zip(("nri", "nri.ev", "nri.ne"), (found.total, *found), strict=True):
            assert with_error(statistic) == pytest.approx(
                (want[kind][key], want[kind][f"se.{key}"])
            )

    idi = integrated_discrimination(new, old)
    assert idi.total.value == pytest.approx(want["continuous"]["idi"])
    # For the IDI alone, Hmisc divides each variance by one fewer than the patients.
    variances = [with_error(part)[1] ** 2 * part.size / (part.size - 1) for part in idi]
    assert np.sqrt(sum(variances)) == pytest.approx(want["continuous"]["se.idi"])


def test_a_risk_on_a_cut_goes_up():
    y = np.array([1, 1, 0, 0])
    new, old = (
        question(y, np.array([0.5, 0.4, 0.2, 0.5])),
        question(y, np.array([0.4, 0.1, 0.5, 0.6])),
    )
    found = net_reclassification(new, old, np.array([0.5]))
    assert (found.with_event.value, found.without_event.value) == (0.5, 0.5)


def test_censored_follow_up_gives_the_uncensored_values_and_honest_errors():
    def moves(rng, n, censor):
        known, added = rng.normal(size=(2, n))
        time = rng.exponential(np.exp(-known - added))
        end = rng.exponential(1.0, n) if censor else np.inf
        new, old = (
            followed(np.minimum(time, end), time <= end, expit(score), [1.0]).questions[0]
            for score in (known + added, known)
        )
        return net_reclassification(new, old).total, integrated_discrimination(new, old).total

    rng = np.random.default_rng(0)
    truth = [each.value for each in moves(rng, 100_000, censor=False)]
    found = np.array([[with_error(each) for each in moves(rng, 400, True)] for _ in range(200)])
    values, errors = found[..., 0], found[..., 1]
    assert values.mean(axis=0) == pytest.approx(truth, rel=0.05)
    assert errors.mean(axis=0) == pytest.approx(values.std(axis=0), rel=0.15)
