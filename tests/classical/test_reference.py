"""The recipe `classical` against R's values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from prognofuse.learn.classical.terms import default_knots
from prognofuse.measure.regression.collinearity import variance_inflation
from prognofuse.measure.regression.inference import Fit
from prognofuse.measure.regression.likelihoods import LogisticLikelihood
from prognofuse.measure.regression.maximum import maximise_firth
from prognofuse.measure.regression.profile import Profile
from prognofuse.predictor.nodes.basis import cubic_terms, knots_by_term
from tests.classical.cohorts import errors, fit, log_ratios, tables, term

COLUMNS = ["age", "marker", "stage", "treated"]
KNOTS = [1.2, 2.3, 3.5, 7]


@pytest.fixture(scope="module")
def patients(shared):
    return pd.read_csv(shared / "reference/followup/patients.csv")


def outcome(patients, kind, time="time"):
    if kind == "logistic":
        return patients["y"]
    return pd.DataFrame({"time": patients[time], "status": patients[kind]})


def dummies(frame):
    coded = pd.get_dummies(frame, drop_first=True)
    order = [name for column in frame for name in coded if name.split("_")[0] == column]
    return coded[order].to_numpy(float)


def test_logistic_regression_matches_glm(patients, r_values):
    model, glm = fit(patients[COLUMNS], patients["y"]), r_values["logistic"]["linear"]
    (table,) = tables(model).tables

    assert not table.firth
    assert_allclose(log_ratios(table)[:, 0], glm["coef"][1:], atol=1e-6)
    assert_allclose(log_ratios(table)[:, 1:3], glm["wald_ci"][1:], atol=1e-6)
    assert term(table, "stage").multivariable.p == pytest.approx(glm["term_lr"]["p"][2], abs=1e-8)
    log_odds = glm["coef"][0] + dummies(patients[COLUMNS]) @ glm["coef"][1:]
    assert_allclose(model.predict_proba(patients)[:, 1], 1 / (1 + np.exp(-log_odds)), atol=1e-8)


@pytest.mark.parametrize("kind", ["logistic", "event"])
def test_splines_match_rms(patients, r_values, kind):
    rms = r_values["logistic" if kind == "logistic" else "cox"]["spline"]
    model = fit(patients[COLUMNS], outcome(patients, kind), splines={"marker": KNOTS})
    fitted = model.model_.models_[0]
    n_slopes, marker = 7, term(tables(model).tables[0], "marker")

    assert_allclose(fitted.equations()[0][:, 0], rms["coef"][-n_slopes:], atol=1e-6)
    own = np.sqrt(np.diag(fitted.fit.covariances[0]))[-n_slopes:] / fitted.scale
    assert_allclose(own, rms["se"][-n_slopes:], rtol=1e-5)
    # On two degrees of freedom, the tail of a chi-square is exp(-x / 2).
    assert -2 * np.log(marker.multivariable.nonlinear_p) == pytest.approx(rms["nonlinear_lr"])
    wald = fitted.fit.wald_test(fitted.positions(fitted.terms[1])[1:])
    assert wald.chi_square == pytest.approx(rms["nonlinear_wald"], abs=1e-4)


def test_knots_and_basis_match_hmisc(patients, r_values):
    hmisc = r_values["cox"]["spline"]
    for knots in hmisc["default_knots"]:
        assert_allclose(default_knots(patients["marker"].to_numpy(), len(knots)), knots)
    basis = np.array(hmisc["basis_new_patients"])
    assert_allclose(cubic_terms(basis[:, :1], knots_by_term(np.array(KNOTS))), basis[:, 1:])


def test_separation_gets_logistfs_estimates_limits_and_p_values(shared, r_values):
    frame = pd.read_csv(shared / "reference/followup/separated.csv")
    (table,) = tables(fit(frame[["dose", "exposed"]], frame["y"])).tables
    logistf = r_values["firth"]["separated.csv"]

    assert table.firth
    wanted = np.array([logistf[key][1:] for key in ("coef", "lower", "upper", "p")]).T
    assert_allclose(log_ratios(table), wanted, atol=1e-6)
    assert [each.univariable.firth for each in table.terms] == [False, True]


def test_firths_correction_matches_logistf_without_separation(patients, r_values):
    likelihood = LogisticLikelihood(dummies(patients[COLUMNS]), patients["y"].to_numpy())
    found, logistf = maximise_firth(likelihood), r_values["firth"]["patients.csv"]
    profiles = [Profile([likelihood], [found], position) for position in range(6)]

    assert_allclose(found.coefficients, logistf["coef"], atol=1e-6)
    assert_allclose(np.sqrt(np.diag(np.linalg.inv(found.information))), logistf["se_fisher"], 1e-6)
    limits = np.array([each.limits() for each in profiles]).T
    assert_allclose(limits, [logistf["lower"], logistf["upper"]], atol=1e-6)
    assert_allclose([each.p for each in profiles], logistf["p"], atol=1e-6)


@pytest.mark.parametrize("key", ["efron", "cluster"])
def test_cox_regression_matches_coxph(patients, r_values, key):
    groups = patients["family"] if key == "cluster" else None
    (table,) = tables(fit(patients[COLUMNS], outcome(patients, "event"), groups)).tables

    assert_allclose(log_ratios(table)[:, 0], r_values["cox"][key]["coef"], atol=1e-6)
    assert_allclose(errors(table), r_values["cox"][key]["se"], atol=1e-6)


@pytest.mark.parametrize("time", ["time_exact", "time"])
def test_fine_and_gray_match_crr(patients, r_values, time):
    found = tables(fit(patients[COLUMNS], outcome(patients, "status", time))).tables
    crr = r_values["fine_gray"][time]

    assert [(table.ratio, table.outcome) for table in found] == [
        ("cause_specific", 1),
        ("subdistribution", 1),
        ("cause_specific", 2),
    ]
    assert_allclose(log_ratios(found[1])[:, 0], crr["coef"], atol=1e-6)
    assert_allclose(errors(found[1]), crr["se"], atol=1e-6)


@pytest.mark.parametrize(("key", "kind"), [("logistic", "logistic"), ("cox", "event")])
def test_backward_elimination_matches_step_aic(patients, r_values, key, kind):
    frame = patients[[*COLUMNS, "size", "noise", "site"]]
    found = tables(fit(frame, outcome(patients, kind), selection="backward"))
    step_aic, ratios = r_values["backward_aic"][key], log_ratios(found.tables[0])

    assert found.dropped == step_aic["dropped"]
    assert_allclose(ratios[:, 0], step_aic["coef"][-len(ratios) :], atol=1e-6)
    assert_allclose(errors(found.tables[0]), step_aic["se"][-len(ratios) :], atol=1e-6)


def test_variance_inflation_matches_car(patients, r_values):
    frame = patients[[*COLUMNS, "size"]]
    (table,) = tables(fit(frame, patients["y"])).tables
    assert_allclose([each.vif for each in table.terms], r_values["vif"]["linear"]["gvif"])

    slopes = Fit([LogisticLikelihood(dummies(frame), patients["y"].to_numpy())]).covariances[0]
    spans = [[0], [1], [2, 3], [4], [5]]
    own = [variance_inflation(slopes[1:, 1:], np.array(span)) for span in spans]
    assert_allclose(own, r_values["vif"]["logistic"]["gvif"], atol=1e-5)
