"""Measures of a prediction of time to event, against R, brute force and the jackknife."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse.measure.risks.decisions import net_benefit, net_benefits
from prognofuse.measure.risks.discrimination import auc_statistic
from prognofuse.measure.survival.censoring import censoring_weights
from prognofuse.measure.survival.curves import cumulative_incidence
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.outcomes.time_to_event.metrics import METRICS
from prognofuse.results.performance.recipe import delong
from tests.measure.predictions import followed

RISKS = ("risk", "risk_old", "risk_coarse")
STATUSES = {"single_event": "event", "competing": "status"}


def close(value, tolerance=1e-6):
    return pytest.approx(value, abs=tolerance, nan_ok=True)


def statistic(name, prediction):
    return METRICS[name].statistic(prediction)


def error(found):
    return np.linalg.norm(found.influence)


def sample(n, seed=0):
    """Tied times, tied risks and competing events."""
    rng = np.random.default_rng(seed)
    risk = rng.integers(1, 10, n) / 10
    ends = rng.exponential([8, 1, 15], (n, 3)) / np.c_[np.ones(n), risk / 3, np.ones(n)]
    return np.ceil(ends.min(axis=1)), ends.argmin(axis=1), risk


@pytest.fixture(scope="module")
def d(shared):
    return pd.read_csv(shared / "reference/followup/patients.csv")


@pytest.mark.parametrize("time", ["time", "time_exact"])
def test_concordance_matches_r(r_values, d, time):
    for risk in RISKS:
        want, whole = r_values["concordance"][time][risk], followed(d[time], d.event, d[risk], [60])
        cut = followed(d[time], d.event * (d[time] <= 60), d[risk], [60])
        for key, found in (
            ("harrell", statistic("c_index", whole)),
            ("harrell_60", statistic("c_index", cut)),
            ("uno_60", statistic("uno_c", whole)),
        ):
            assert (found.value, error(found)) == close((want[key]["c"], want[key]["se"]))


@pytest.mark.parametrize("kind", STATUSES)
@pytest.mark.parametrize("time", ["time", "time_exact"])
def test_auc_and_brier_match_risk_regression(r_values, d, kind, time):
    want, status, n = r_values["auc_brier"][kind][time], d[STATUSES[kind]], len(d)
    # With ties, R's influences are an approximation; ours are the jackknife's, as tested below.
    tolerance, areas = 1e-6 if time == "time_exact" else 1e-4, {}
    for risk in RISKS:
        prediction = followed(d[time], status, d[risk], [36])
        brier, (q,) = statistic("brier", prediction), prediction.questions
        # R corrects for the number of patients, and DeLong for that in each class.
        plain = auc_statistic(replace(q, followed=None))
        sizes = np.where(q.event, q.event.sum(), np.count_nonzero(q.weights[~q.event]))
        area = q.account(replace(plain, influence=plain.influence * np.sqrt(1 - 1 / sizes)))
        values = statistic("auc", prediction).value, brier.value
        assert values == close((want[risk]["auc"], want[risk]["brier"]))
        errors = np.array([error(area), error(brier)]) * np.sqrt(n / (n - 1))
        assert errors == close([want[risk]["auc_se"], want[risk]["brier_se"]], tolerance)
        areas[risk] = area
    change, paired = areas["risk_old"] - areas["risk"], want["auc_old_minus_new"]
    assert change.value == close(paired["difference"])
    assert error(change) * np.sqrt(n / (n - 1)) == close(paired["se"], tolerance)


@pytest.mark.parametrize("risk", RISKS)
def test_auc_at_each_horizon_matches_time_roc(r_values, d, risk):
    want = r_values["time_roc"]["time_exact"][risk]
    for status, key in ((d.event, "single_event"), (d.status, "competing_controls_all_others")):
        questions = followed(d.time_exact, status, d[risk], want["times"]).questions
        assert [auc_statistic(q).value for q in questions] == close(want[key])


@pytest.mark.parametrize("kind", STATUSES)
def test_net_benefit_matches_r(r_values, d, kind):
    want, thresholds = (
        r_values["net_benefit"][kind],
        np.array(r_values["net_benefit"]["thresholds"]),
    )
    for key, risk in {"all": np.ones(len(d)), **d[["risk", "risk_coarse"]]}.items():
        (q,) = followed(d.time, d[STATUSES[kind]], risk, [36]).questions
        assert net_benefits(q, thresholds) == close(want[key])


@given(seed=st.integers(0, 1000))
def test_the_decision_curve_is_the_net_benefit_at_each_threshold(seed):
    (q,), thresholds = followed(*sample(60, seed), [4]).questions, np.arange(1, 20) / 20
    singly = [net_benefit(replace(q, cut_off=np.full(60, at))).value for at in thresholds]
    assert net_benefits(q, thresholds) == close(singly)


def chance_followed(time, status, weights, until):
    """The Kaplan-Meier chance of not being censored before `until`."""
    chance = 1.0
    for t in np.unique(time[(status == 0) & (time < until)]):
        lost = weights[(status == 0) & (time == t)].sum()
        chance *= 1 - lost / (lost + weights[time > t].sum())
    return chance


@pytest.mark.parametrize("seed", range(4))
def test_concordance_counts_the_pairs_that_wolbers_does(seed):
    n, horizon, rng = 70, 2.5, np.random.default_rng(seed)
    time, status, risk = sample(n, seed)
    weights, strata, folds = rng.uniform(1, 3, n), np.arange(n) % 2, np.arange(n) // 35
    known = {
        (s, t): chance_followed(time[strata == s], status[strata == s], weights[strata == s], t)
        for s in (0, 1)
        for t in (1, 2)
    }
    harrell, uno = np.zeros((2, 2, 2))  # Each is folds x (concordant, comparable).
    for i, j in permutations(range(n), 2):
        later = time[j] > time[i] or (time[j] == time[i] and status[j] == 0)
        if status[i] == 1 and folds[i] == folds[j] and (later or status[j] == 2):
            pair = weights[i] * weights[j] * np.array([(1 + np.sign(risk[i] - risk[j])) / 2, 1])
            harrell[folds[i]] += pair
            if time[i] <= horizon:
                chances = known[strata[i], time[i]] * known[strata[j], min(time[i], time[j])]
                uno[folds[i]] += pair / chances
    given = followed(time, status, risk, [horizon], strata=strata, weights=weights, folds=folds)
    for name, counts in (("c_index", harrell), ("uno_c", uno)):
        precision = counts[:, 1] / np.bincount(folds, weights)
        shares = None if precision.min() >= precision.max() / 2 else precision
        want = np.average(counts[:, 0] / counts[:, 1], weights=shares)
        assert statistic(name, given).value == close(want)


def test_concordance_never_compares_patients_across_folds():
    time, risk = np.arange(1, 21), np.repeat([0.6, 0.4], 10)
    pooled = followed(time, np.ones(20), risk, [15])
    apart = replace(pooled, folds=np.repeat([0, 1], 10))
    for name in ("c_index", "uno_c"):
        assert statistic(name, apart).value == 0.5
        assert statistic(name, pooled).value > 0.7  # Control.


@pytest.mark.parametrize("strata", [None, np.arange(90) % 2])
def test_influences_are_the_infinitesimal_jackknife(strata):
    time, status, risk = sample(90)

    def statistics(weights):
        given = followed(time, status, risk, [3], grid=[1, 2.5], strata=strata, weights=weights)
        # The AUC has DeLong's correction, and Uno's C takes its weights as known.
        return {name: statistic(name, given) for name in METRICS if name not in ("auc", "uno_c")}

    found, step = statistics(np.ones(90)), 1e-6
    for row in range(0, 90, 6):
        for name, moved in statistics(1 + step * (np.arange(90) == row)).items():
            slope = (moved.value - found[name].value) / step
            assert found[name].influence[row] == pytest.approx(slope, abs=2e-4, rel=1e-3), name


@given(seed=st.integers(0, 1000))
def test_whole_weights_equal_repeated_rows(seed):
    (time, status, risk), times = sample(150, seed), np.random.default_rng(seed).integers(1, 4, 150)
    weighted = followed(time, status, risk, [2.5], grid=[1, 2], weights=times * 1.0)
    repeated = followed(*(np.repeat(x, times) for x in (time, status, risk)), [2.5], grid=[1, 2])
    for name in METRICS:
        assert statistic(name, weighted).value == close(statistic(name, repeated).value), name


@given(seed=st.integers(0, 1000), horizon=st.integers(1, 4))
def test_weights_give_the_aalen_johansen_rate_and_its_error(seed, horizon):
    time, status, risk = sample(100, seed)
    curve, weights = (
        cumulative_incidence(time, status, horizon),
        censoring_weights(time, status, horizon),
    )
    assert np.mean(weights * (status == 1) * (time <= horizon)) == close(curve.incidence[0])
    ratio = statistic("observed_expected", followed(time, status, risk, [horizon]))
    assert ratio.value == close(curve.incidence[0] / risk.mean())
    constant = statistic("observed_expected", followed(time, status, np.ones(100), [horizon]))
    assert error(constant) == close(curve.error[0])


def test_the_integrated_brier_score_is_the_area_under_the_brier_scores():
    (time, status, risk), grid = sample(200), [1.0, 2.0, 5.0]
    risks = np.outer(risk, [0.8, 0.3, 0.5, 1])
    scores = [
        statistic("brier", followed(time, status, risks[:, k], [at])).value
        for k, at in enumerate(grid, 1)
    ]
    found = statistic("integrated_brier", followed(time, status, risks, [4], grid=grid))
    assert found.value == close(np.trapezoid(scores, grid) / 4)
    assert np.isnan(statistic("integrated_brier", followed(time, status, risk, [4])).value)


def test_follow_up_that_was_cut_at_the_horizon_gives_the_plain_measures():
    rng = np.random.default_rng(0)
    risk, event = rng.random(100), rng.random(100) < 0.4
    given = followed(np.where(event, 60 * rng.random(100), 60), event, risk, [60])
    assert statistic("brier", given).value == close(np.mean((event - risk) ** 2))


def test_nothing_is_known_at_a_horizon_that_follow_up_does_not_reach():
    time, status, risk = sample(200)
    for last in (0, 1):  # If the last patient has the event, Kaplan-Meier leaps to 100%.
        cut = np.append(np.minimum(time, 3), 3.5), np.append(status * (time <= 3), last)
        found = HeldOut([followed(*cut, np.append(risk, 0.5), [6], grid=[2, 5])]).measure(METRICS)
        assert [name for name, each in found.items() if not np.isnan(each).all()] == ["c_index"]


@pytest.mark.parametrize(("horizon", "known"), [(3.5, False), (30.5, True)])
def test_copies_of_three_events_by_a_horizon_are_still_three_events(horizon, known):
    rows, risks = np.repeat(np.arange(60), 4), np.random.default_rng(0).random((2, 60))
    first, second = (
        HeldOut([followed(rows + 1, np.ones(240), risk[rows], [horizon])], rows) for risk in risks
    )
    slope = first.measure(["calibration_slope"])["calibration_slope"]
    change = first.difference("auc", first.statistics("auc"), second.statistics("auc"))
    (test,) = delong(first, second).values()
    assert [np.isfinite(slope.estimate), np.isfinite(change.low), test.p is not None] == [known] * 3


def test_a_fold_that_ends_early_is_left_out_of_the_auc():
    """Its only controls had a competing event."""
    (time, status, risk), short = sample(400), np.arange(400) < 200
    status, time = status * ~(short & (time > 2)), np.where(short, np.minimum(time, 2), time)
    first, second = (
        statistic("auc", followed(time, status, each, [4], folds=short * 1)).value
        for each in (risk, np.where(short, 1 - risk, risk))
    )
    assert first == second > 0.6


@pytest.mark.filterwarnings("error")
@given(data=st.data(), n=st.integers(1, 14), stratified=st.booleans())
def test_tiny_samples_give_ordered_limits_within_range(data, n, stratified):
    def column(*values):
        return np.array(data.draw(st.lists(st.sampled_from(values), min_size=n, max_size=n)))

    given = followed(
        *(column(0, 1, 2, 3, 4), column(0, 1, 2), column(0, 0.3, 0.5, 1.0), [2, 3]),
        grid=[1, 2],
        strata=column(0, 2) if stratified else None,
        folds=column(0, 1),
    )
    for name, (value, low, high) in HeldOut([given], None, 2).measure(METRICS).items():
        least, most = METRICS[name].limits
        assert np.isnan(low) or least <= low <= value <= high <= most
