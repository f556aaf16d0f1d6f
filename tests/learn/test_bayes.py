from itertools import product

import numpy as np
import pytest
from scipy.special import expit, gammaln, k0, log_expit, logit, softmax
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn.bayes import Blend
from prognofuse.learn.bayes.chain import Chain, Rows
from prognofuse.learn.bayes.regression import fit_terms
from prognofuse.learn.bayes.terms import Block, Prior, Terms
from prognofuse.learn.core.data import Layout
from prognofuse.learn.ridge import RidgeLogistic
from prognofuse.predictor.nodes import Curves, Link
from prognofuse.tables.blocks import sorted_quantiles

SPREADS, ODDS = np.array([0.2, 0.6, 1.5]), np.array([2, 1, 0.5])


def one_block(n_columns, spreads, odds, dense=False):
    block = Block(np.arange(n_columns), None, Prior(spreads, odds), dense)
    return Terms.of(n_columns, Link(link="identity"), [block])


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

    terms = one_block(1, SPREADS, ODDS, dense)
    fit = fit_terms(terms, x[:, None], y, np.arange(40), np.ones(40), 20000, 0)

    at_0, at_1 = logit(fit.node(np.array([[0.0], [1.0]]))[:, 1])
    expected = [np.average(intercept, weights=density), np.average(slope, weights=density)]
    np.testing.assert_allclose([at_0, at_1 - at_0], expected, atol=0.03)
    np.testing.assert_allclose(fit.held_out[:, 1], left_out, atol=0.02)


def test_seldom_visited_terms_have_the_means_that_enumerating_all_models_gives():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 6)) + rng.normal(size=(30, 1))
    X -= X.mean(axis=0)
    response = 0.5 * X[:, 0] + 0.3 * X[:, 1] + rng.normal(size=30)
    spreads, odds = np.array([0, 0.2, 0.6]), np.array([40, 1, 0.5])
    log_chances, means = [], []
    for picks in product(range(3), repeat=6):
        variances = spreads[list(picks)] ** 2
        covariance = np.eye(30) + X * variances @ X.T
        solved = np.linalg.solve(covariance, response)
        log_prior = gammaln(odds + np.bincount(picks, minlength=3)).sum()
        log_chances.append(log_prior - (np.linalg.slogdet(covariance)[1] + response @ solved) / 2)
        means.append(variances * (solved @ X))

    terms = one_block(6, spreads, odds)
    sampler, (design, _) = Chain(terms, 1, 1.0, rng), terms.design(X)
    rows = Rows(*np.array([np.ones(30), response, np.zeros(30), np.zeros(30)], np.float32))
    for _ in sampler.run(40000):
        sampler.redraw(0, design, rows)

    np.testing.assert_allclose(sampler.mean()[0, 1:], softmax(log_chances) @ means, atol=0.01)
    np.testing.assert_allclose(rows.score, sampler.draw()[0] @ design, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_rows_under_one_normal_prior_give_ridge_and_its_left_out_risks(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 4)) + rng.normal(size=(6000, 1))
    X[:, 3] = X[:, 0] - X[:, 1]  # The Hessian is singular.
    y = (X[:, :n_classes] + rng.gumbel(size=(6000, n_classes))).argmax(axis=1)
    groups, counts = np.arange(6000) // 100, rng.choice([0.2, 1], 6000)

    fit = fit_terms(one_block(4, (0.05,) * 3, ODDS), X, y, groups, counts, 400, 0)

    def ridge(rows):
        model = LogisticRegression(C=0.05**2 * (1 if n_classes == 2 else 0.5), tol=1e-8)
        return model.fit(X[rows], y[rows], counts[rows]).predict_proba(X)

    whole = ridge(groups >= 0)
    np.testing.assert_allclose(fit.node(X), whole, atol=0.005)
    left_out = np.vstack([ridge(groups != group)[groups == group] for group in range(60)])
    truth = np.arange(6000), y
    optimism = np.log(whole / left_out)[truth].mean()
    assert np.log(fit.node(X) / fit.held_out)[truth].mean() == pytest.approx(optimism, rel=0.6)


@pytest.mark.parametrize(("n_rare", "n_events"), [(40, 30), (12, 2), (400, 0)])
def test_a_rare_category_among_many_rows_with_rare_events_matches_integration(n_rare, n_events):
    x, y = np.zeros(20000), np.zeros(20000, np.int64)
    x[:n_rare], y[:n_events], y[-60:] = 2, 1, 1
    intercept, slope = np.meshgrid(np.linspace(-7, -5, 200), np.linspace(-6, 6, 1200))
    log_density = 60 * intercept + (20000 - n_rare) * log_expit(-intercept)
    log_density += n_events * (intercept + 2 * slope) + n_rare * log_expit(-intercept - 2 * slope)
    density = softmax(log_density) * norm.pdf(slope, 0, 0.5)
    log_odds = np.array([intercept, intercept + 2 * slope]).reshape(2, -1)
    expected = np.average(log_odds, axis=1, weights=density.ravel())
    spread = np.sqrt(np.cov(log_odds, aweights=density.ravel(), ddof=0).diagonal())

    terms = one_block(1, (0.5,) * 3, ODDS)
    fit = fit_terms(terms, x[:, None], y, np.arange(20000), np.ones(20000), 200, 0)

    found = logit(fit.node(np.array([[0.0], [2.0]]))[:, 1])
    assert (np.abs(found - expected) < spread / 3).all()


@pytest.mark.parametrize("n_rows", [1, 2, 37])
def test_quantiles_of_sorted_columns_are_those_of_numpy(n_rows):
    X, shares = np.random.default_rng(0).normal(size=(n_rows, 3)), np.linspace(0, 1, 9)
    found = sorted_quantiles(np.sort(X, axis=0), shares)
    np.testing.assert_allclose(found, np.quantile(X, shares, axis=0))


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
