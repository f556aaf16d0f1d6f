"""Cox regression against R's survival and statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from prognofuse.measure.survival.cox import CoxProblem, RiskSets, sandwich, stratified


def close(value):
    return pytest.approx(np.array(value), abs=1e-6)


def errors(covariance):
    return np.sqrt(np.diag(covariance))


@pytest.fixture(scope="module")
def reference(shared):
    folder = shared / "reference" / "followup"
    table = pd.read_csv(folder / "patients.csv")
    stages = pd.get_dummies(table["stage"], drop_first=True)
    X = pd.concat([table[["age", "marker"]], stages, table["treated"]], axis=1).to_numpy(float)
    time, event = table["time"].to_numpy(float), table["event"].to_numpy(bool)
    return table, X, time, event, json.loads((folder / "expected.json").read_text())["cox"]


@pytest.mark.parametrize("case", ["efron", "breslow", "strata"])
def test_fits_match_r(reference, case):
    table, X, time, event, expected = reference
    strata = pd.factorize(table["site"])[0] if case == "strata" else None
    ties = "breslow" if case == "breslow" else "efron"
    problem, want = CoxProblem(X, stratified(time, event, strata, ties)), expected[case]

    fit, null = problem.solve(), np.zeros(X.shape[1])

    score, information = problem.derivatives(null)
    assert fit.coefficients == close(want["coef"])
    assert errors(np.linalg.inv(fit.information)) == close(want["se"])
    assert [problem.log_likelihood(null), fit.log_likelihood] == close(want["loglik"])
    assert score @ np.linalg.solve(information, score) == close(want["score"])


def robust_covariance(problem, clusters):
    fit = problem.solve()
    return sandwich(problem.score_residuals(fit.coefficients), fit.information, clusters)


def test_clustered_errors_match_r(reference):
    table, X, time, event, expected = reference
    problem = CoxProblem(X, stratified(time, event))

    covariance = robust_covariance(problem, table["family"].to_numpy())

    assert errors(covariance) == close(expected["cluster"]["se"])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_baseline_hazards_match_r(reference, ties):
    _, X, time, event, expected = reference
    sets = RiskSets(time, event, ties=ties)

    times, hazards = sets.baseline(X @ CoxProblem(X, [sets]).solve().coefficients)

    cumulative = [hazards[times <= each].sum() for each in expected["baseline"]["times"]]
    assert cumulative == close(expected["baseline"][f"cumhaz_{ties}"])


def tied_patients(n=150):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    time = np.ceil(rng.exponential(8 * np.exp(-X[:, 0])))
    return X, time, rng.random(n) < 0.7, rng.integers(3, size=n), rng.normal(size=n) / 3


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_fits_with_strata_and_an_offset_match_statsmodels(ties):
    X, time, event, strata, offset = tied_patients()
    peer = PHReg(time, X, event, strata=strata, offset=offset, ties=ties).fit()

    fit = CoxProblem(X, stratified(time, event, strata, ties), offset).solve()

    assert fit.converged
    assert fit.coefficients == close(peer.params)
    assert errors(np.linalg.inv(fit.information)) == close(peer.bse)
    assert fit.log_likelihood == close(peer.llf)


def test_a_penalised_fit_balances_the_score_of_statsmodels():
    X, time, event, *_ = tied_patients()

    coefficients = CoxProblem(X, stratified(time, event)).solve(penalty=20).coefficients

    assert PHReg(time, X, event, ties="efron").score(coefficients) == close(20 * coefficients)


def test_copies_of_patients_do_not_narrow_clustered_errors():
    X, time, event, *_ = tied_patients()

    def robust_and_plain(patients):
        problem = CoxProblem(
            X[patients], [RiskSets(time[patients], event[patients], ties="breslow")]
        )
        fit = problem.solve()
        return errors(robust_covariance(problem, patients)), errors(np.linalg.inv(fit.information))

    once, four_times = map(robust_and_plain, (np.arange(150), np.arange(150).repeat(4)))

    assert four_times[0] == close(once[0])
    assert four_times[1] == close(once[1] / 2)
    assert once[0] == pytest.approx(once[1], rel=0.25)
