"""Agreement with R and other established programs."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from prognofuse.measure import auc, contrasts
from prognofuse.measure.metric import QUESTION_METRICS
from prognofuse.measure.risks import calibration, decisions
from prognofuse.measure.risks.question import Question
from prognofuse.measure.sample_size import riley
from prognofuse.measure.survival.censoring import censoring_weights
from prognofuse.measure.survival.curves import cumulative_incidence
from tests.measure.predictions import one_test_set


def close(value, tolerance=1e-8):
    return pytest.approx(value, abs=tolerance)


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "reference/expected.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def table(shared):
    return lambda name: pd.read_csv(shared / "reference" / name)


def scored(data, column):
    return one_test_set(data.y, np.column_stack([1 - data[column], data[column]]), [0.5, 0.5])


@pytest.mark.parametrize("name", ["asah.csv", "binary.csv", "binary_small.csv"])
def test_delong_matches_proc(expected, table, name):
    data = table(name)
    for column, want in expected["delong"][name]["single"].items():
        assert auc(data.y, data[column]) == close(want["auc"])
        held = scored(data, column)
        value, error = held.sampling.standard_error(held.statistics("auc"))
        assert np.clip(value + ndtri([0.025, 0.975]) * error, 0, 1) == close(want["ci"])
    for want in expected["delong"][name]["paired"]:
        first, second = (scored(data, want[key]).statistics("auc") for key in ("first", "second"))
        sampling = scored(data, want["first"]).sampling
        assert sampling.z_test(first[0] - second[0]) == close((want["z"], want["p"]))
        limits = want["difference_ci"] if data.y.sum() >= 10 else [np.nan, np.nan]
        got = sampling.difference(QUESTION_METRICS["auc"], first, second)[1:]
        assert got == pytest.approx(limits, abs=1e-8, nan_ok=True)


@pytest.mark.parametrize("column", ["p_good", "p_over", "p_coarse"])
def test_calibration_and_net_benefit_match_rms_and_dcurves(expected, table, column):
    data, want = table("binary.csv"), expected["calibration"][column]
    got = scored(data, column).measure(["brier", "calibration_intercept", "calibration_slope"])
    assert [each.estimate for each in got.values()] == close(
        [want["val_prob"]["Brier"], want["intercept_offset"], want["slope"]]
    )
    event, risk, ones = data.y.to_numpy() == 1, data[column].to_numpy(), np.ones(len(data))
    distance = np.abs(calibration.smooth_rate(event, risk, ones, risk) - risk)
    assert distance.mean() == close(want["lowess_delta0"]["Eavg"])
    assert distance.max() == close(want["lowess_delta0"]["Emax"])

    benefit = expected["net_benefit"]
    thresholds = np.array(benefit["thresholds"])
    assert decisions.decision_curve(event, risk, ones, thresholds) == close(benefit[column])
    assert decisions.decision_curve(event, ones, ones, thresholds) == close(benefit["all"])
    questions = [Question("", event, risk, ones, at * ones, risk >= at, ones) for at in thresholds]
    singly = [decisions.net_benefit(question).value for question in questions]
    assert singly == close(benefit[column])


def test_three_classes_match_psych_and_proc(expected, table):
    data, want = table("multiclass.csv"), expected["multiclass"]
    risks = one_test_set(data.y, data[["p0", "p1", "p2"]], np.full(3, 1 / 3))
    assert risks.measure(["auc"])["auc"].estimate == close(want["macro_auc_ovr"])
    assert [risks.measure(["auc"], str(k))["auc"].estimate for k in range(3)] == close(
        want["auc_ovr"]
    )
    calls = one_test_set(data.y, np.eye(3)[data.pred], np.full(3, 1 / 3))
    got = calls.measure(["accuracy", "kappa", "precision", "sensitivity", "f1"])
    keys = ["accuracy", "kappa", "macro_precision", "macro_recall", "macro_f1"]
    assert [each.estimate for each in got.values()] == close([want[key] for key in keys])


@pytest.mark.parametrize("name", ["worked_binary", "rare_outcome", "nagelkerke", "intercept_binds"])
def test_riley_matches_pmsampsize(expected, name):
    want = expected["riley"][name]
    given = want["arguments"]
    r2 = given.get("csrsquared", want.get("cox_snell_used"))
    got = riley(given["parameters"], [1 - given["prevalence"], given["prevalence"]], r2)
    sizes = [got.for_shrinkage, got.for_optimism, got.for_mean_risk, got.required]
    assert sizes == list(want["n_by_row"].values())


@pytest.mark.parametrize("column", ["time", "time_tied"])
def test_kaplan_meier_and_censoring_weights_match_survival(expected, table, column):
    data, want = table("survival.csv"), expected["survival"][column]["kaplan_meier"]
    got = cumulative_incidence(data[column], data.event, want["horizon"])
    assert 1 - got.incidence == close(want["survival"])
    assert 1 - got.high == close(want["loglog_lower"])
    assert 1 - got.low == close(want["loglog_upper"])
    assert got.at_risk.tolist() == want["at_risk"]
    for horizon, survival in zip(want["horizon"], want["survival"], strict=True):
        event = (data.event == 1) & (data[column] <= horizon)
        weights = censoring_weights(data[column], data.event, horizon)
        assert np.average(event, weights=weights) == close(1 - survival)


@pytest.mark.parametrize("column", ["age", "marker", "score"])
def test_contrasts_of_numbers_match_r(expected, table, column):
    data, want = table("table1.csv"), expected["table1"]["continuous"][column]
    two, three = ([x.to_numpy() for _, x in data.groupby(by)[column]] for by in ("group", "group3"))
    assert contrasts.compare_numbers(two, ranks=False) == ("welch", close(want["welch"]["p"]))
    # R's oneway.test(x ~ group3), whose default is Welch's.
    welch = {"age": 0.00413855693598, "marker": 0.316487417754, "score": 0.00134085081753}
    assert contrasts.compare_numbers(three, ranks=False) == ("welch_anova", close(welch[column]))
    for samples, usual, robust in [
        (two, ("mann_whitney", want["mann_whitney"]["p"]), "brunner_munzel"),
        (three, ("kruskal", want["kruskal_group3"]["p"]), "relative_effects"),
    ]:
        tests = usual, (robust, contrasts.relative_effects(samples))
        test, p = max(tests, key=lambda found: found[1])
        assert contrasts.compare_numbers(samples, ranks=True) == (test, close(p))
    smd = contrasts.smd_of_numbers([x.mean() for x in two], [x.std(ddof=1) for x in two])
    assert smd == close(want["smd"])


@pytest.mark.parametrize("column", ["male", "rare", "stage"])
def test_contrasts_of_counts_match_r_and_tableone(expected, column):
    for by, want in expected["table1"]["categorical"][column].items():
        counts = np.array(want["counts"])
        if want["min_expected"] >= 5:
            result = ("chi_square", close(want["chi_square"]["p"]))
        else:
            result = ("fisher", close(want["fisher_p"], 1e-8 if by == "group" else 0.015))
        assert contrasts.compare_counts(counts) == result
        if by == "group":
            assert contrasts.smd_of_counts(*counts.T) == close(want["smd"])
