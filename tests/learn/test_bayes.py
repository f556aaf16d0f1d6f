import numpy as np
import pytest
from scipy.special import expit, k0, log_expit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn.bayes import Blend, gibbs
from prognofuse.learn.core.data import Layout
from prognofuse.learn.ridge import RidgeLogistic
from prognofuse.predictor.nodes import Curves

SPREADS, ODDS = np.array([0.2, 0.6, 1.5]), np.array([2, 1, 0.5])


@pytest.mark.parametrize("dense", [False, True])
def test_the_sampler_matches_numerical_integration(dense):
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    y = (x + rng.logistic(size=40) > 0.5).astype(np.int64)
    intercept, slope = np.meshgrid(np.linspace(-3, 3, 120), np.linspace(-3, 4, 700))
    if dense:  # The slope is a standard normal times a scale drawn from the mixture.
        prior = sum(o * k0(abs(slope) / s) / s for o, s in zip(ODDS, SPREADS, strict=True))
    else:
        prior = sum(o * norm.pdf(slope, 0, s) for o, s in zip(ODDS, SPREADS, strict=True))
    log_odds = intercept[..., None] + slope[..., None] * x
    log_likelihood = log_expit(log_odds * (2 * y - 1))
    density = prior * norm.pdf(intercept, 0, 5) * np.exp(log_likelihood.sum(axis=2))
    without = density[..., None] / np.exp(log_likelihood)
    left_out = (without * expit(log_odds)).sum(axis=(0, 1)) / without.sum(axis=(0, 1))

    posterior, held_out = np.zeros((1, 2)), np.zeros((40, 2))
    rows = (np.array([np.ones(40), x], dtype=np.float32), y, np.ones(40), np.arange(40))
    block = (np.array([1, 2]), np.array([dense]), SPREADS[None] ** 2, ODDS[None])
    gibbs.sample(*rows, *block, 40000, 0, posterior, held_out)

    expected = [np.average(intercept, weights=density), np.average(slope, weights=density)]
    np.testing.assert_allclose(posterior[0], expected, atol=0.03)
    np.testing.assert_allclose(held_out[:, 1] / held_out.sum(axis=1), left_out, atol=0.02)


def new_patients_auc(model, X, y, n):
    return roc_auc_score(y[n:], model.fit(X[:n], y[:n]).predict_proba(X[n:])[:, 1])


def test_a_wide_view_of_noise_does_not_drown_a_narrow_view_of_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2200, 1005))
    y = 0.6 * X[:, :5].sum(axis=1) + rng.logistic(size=2200) > 0
    views = {"signal": np.arange(5), "noise": np.arange(5, 1005)}
    layout = Layout(tuple(map(str, range(1005))), views, np.zeros(1005, dtype=int))

    alone = new_patients_auc(Blend(random_state=0), X[:, :5], y, 200)

    assert new_patients_auc(Blend(layout, random_state=0), X, y, 200) > alone - 0.02
    assert new_patients_auc(RidgeLogistic(random_state=0), X, y, 200) < alone - 0.1


def test_bends_and_interactions_are_found_and_risks_are_calibrated():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(11000, 8))
    truth = X[:, 0] ** 2 - 1.5 + X[:, 1] * X[:, 2]
    y = truth + rng.logistic(size=11000) > 0

    risks = Blend(random_state=0).fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1]

    assert roc_auc_score(y[1000:], risks) > roc_auc_score(y[1000:], truth[1000:]) - 0.02
    logits = np.log(risks / (1 - risks))[:, None]
    assert RidgeLogistic(penalty=1e-6).fit(logits, y[1000:]).coef_ == pytest.approx(1, abs=0.15)


def test_repeated_rows_of_noise_give_no_confidence_when_groups_are_given():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    X, y, new = rng.normal(size=(60, 20))[groups], groups % 2, rng.normal(size=(500, 20))

    assert Blend(random_state=0).fit(X, y, groups).predict_proba(new).std() < 0.1
    assert Blend(random_state=0).fit(X, y).predict_proba(new).std() > 0.25


def test_curves_interpolate_as_numpy_does():
    rng = np.random.default_rng(0)
    knots, values = np.sort(rng.normal(size=(6, 3)), axis=0), rng.normal(size=(6, 3))
    X = 2 * rng.normal(size=(50, 3))

    expected = [np.interp(X[:, j], knots[:, j], values[:, j]) for j in range(3)]

    np.testing.assert_allclose(Curves(knots=knots, values=values)(X).T, expected, atol=1e-12)


def test_the_blend_passes_the_checks_of_scikit_learn():
    check_estimator(Blend(effort=0.1), on_skip=None)
