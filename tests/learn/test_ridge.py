import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn.calibrated import recalibration
from prognofuse.learn.core.one_step import InnerFolds
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.ridge import RidgeLogistic
from prognofuse.measure.logistic import LogisticProblem


def problem(n, p, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, (X[:, :n_classes] + rng.gumbel(size=(n, n_classes))).argmax(axis=1)


@pytest.mark.parametrize(("n", "p"), [(200, 5), (40, 300)])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_coefficients_match_scikit_learn(n, p, n_classes):
    X, y = problem(n, p, n_classes)
    # With more classes the penalty falls on contrasts, which doubles it for each class.
    peer = LogisticRegression(C=1 / 3 if n_classes == 2 else 1 / 6, tol=1e-10, max_iter=9999)

    ours = RidgeLogistic(penalty=3).fit(X, y)

    np.testing.assert_allclose(ours.coef_, peer.fit(X, y).coef_, atol=1e-4)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_weighted_rows_count_as_repeated_ones(n_classes):
    X, y = problem(120, 4, n_classes)
    repeats = np.arange(120) % 3
    observed = y == np.arange(1, n_classes)[:, None]
    peer = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10)
    peer.fit(X.repeat(repeats, axis=0), y.repeat(repeats))

    solution = LogisticProblem(X.T, observed, repeats).solve()

    assert solution.converged
    np.testing.assert_allclose(solution.risks.T, peer.predict_proba(X)[:, 1:], atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_categories_of_many_levels_match_scikit_learn(n_classes):
    X, y = problem(500, 3, n_classes)
    X = np.hstack([X, np.eye(320)[np.arange(500) * 7 % 320]])
    X = (X - X.mean(axis=0)) / 0.3
    peer = LogisticRegression(C=1 / 3 if n_classes == 2 else 1 / 6, tol=1e-10, max_iter=9999)

    ours = RidgeLogistic(penalty=3).fit(X, y)

    np.testing.assert_allclose(ours.predict_proba(X), peer.fit(X, y).predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("n_held_out", [5, 30])
def test_held_out_risks_are_one_newton_step_on_the_other_rows(form, n_classes, n_held_out):
    X, y = problem(120, 12, n_classes)
    observed, ones = y == np.arange(1, n_classes)[:, None], np.ones(120)
    penalty = 4 * np.eye(12 * (n_classes - 1))
    whole = LogisticProblem(form(X.T), observed, ones)
    solution, test = whole.solve(form(penalty)), np.arange(n_held_out)

    rest = LogisticProblem(X.T, observed, ones * (np.arange(120) >= n_held_out))
    gradient, hessian = rest.gradient(solution.risks), rest.hessian(solution.risks)
    step = np.linalg.solve(hessian + penalty, gradient + penalty @ solution.coefficients.ravel())
    expected = rest.risks_and_loss(solution.coefficients - step.reshape(n_classes - 1, -1))[0]

    larger = np.arange(60, 62 + n_held_out)
    risks = InnerFolds(whole, [larger, test]).held_out_risks(solution)
    np.testing.assert_allclose(risks[:, len(larger) :], expected[:, test], atol=1e-7)


def test_a_column_that_varies_in_one_group_only_does_not_stop_the_fit():
    rng = np.random.default_rng(0)
    groups, X = np.arange(4000) % 10, rng.normal(size=(4000, 4))
    X[:, 3] *= 30 * (groups == 0)
    y = rng.random(4000) < expit(X @ [3, -3, 2, 0.1])

    model = RidgeLogistic(random_state=0).fit(X, y, groups)

    np.testing.assert_allclose(model.coef_[0], [3, -3, 2, 0.1], rtol=0.2)


def test_one_step_risks_are_close_to_refitting_without_the_fold():
    X, y = problem(200, 30, 2)
    whole = LogisticProblem(np.vstack([np.ones(200), X.T]), y[None] == 1, np.ones(200))
    solution = whole.solve(np.diag([1e-6] + [10.0] * 30))

    one_step, refitted = np.empty(200), np.empty(200)
    for train, test in inner_splits(y, None, 10, 0):
        refit = LogisticRegression(C=0.1).fit(X[train], y[train])
        refitted[test] = refit.predict_proba(X[test])[:, 1]
        [one_step[test]] = InnerFolds(whole, [test]).held_out_risks(solution)

    assert np.abs(one_step - refitted).mean() < 0.002
    assert np.abs(solution.risks - refitted).mean() > 0.03


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_mistyped_value_does_not_flatten_the_other_columns(n_classes):
    X, y = problem(300, 5, n_classes)
    X[np.flatnonzero(y == 1)[0], 0] = 60

    def effect(**penalty):
        return np.linalg.norm(RidgeLogistic(random_state=0, **penalty).fit(X, y).coef_[:, 1])

    assert effect() > 0.8 * effect(penalty=1e-6)


def test_among_many_columns_a_wild_value_counts_in_full():
    X, y = problem(300, 5, 2)
    X[np.flatnonzero(y == 1)[0], 0] = 60
    model = RidgeLogistic(random_state=0)

    assert model.fit(np.pad(X, [(0, 0), (0, 50)]), y).penalty_ > 10 * model.fit(X, y).penalty_


def test_repeated_rows_do_not_weaken_the_penalty_when_groups_are_given():
    groups = np.repeat(np.arange(60), 4)
    X, y = np.random.default_rng(0).normal(size=(60, 80))[groups], groups % 2

    assert RidgeLogistic(random_state=0).fit(X, y, groups).penalty_ > 100
    assert RidgeLogistic(random_state=0).fit(X, y).penalty_ < 1


def test_ridge_passes_the_checks_of_scikit_learn():
    check_estimator(RidgeLogistic(), on_skip=None)


def test_recalibration_recovers_a_known_distortion_and_never_reverses():
    rng = np.random.default_rng(0)
    logit = rng.normal(size=20000)
    y = (logit + rng.logistic(size=20000) > 0).astype(int)
    distorted = 1 / (1 + np.exp(np.outer(2 * logit + 1, [1, -1])))

    rescale = recalibration(distorted, y)
    rescale_reversed = recalibration(distorted, 1 - y)

    fitted = rescale.parts[-1]
    assert fitted.weights[0, 0] == pytest.approx(0.5, abs=0.03)
    assert np.diff(fitted.intercept)[0] == pytest.approx(-0.5, abs=0.05)
    assert rescale_reversed.parts[-1].weights[0, 0] > 0
    assert np.abs(rescale(distorted)[:, 1] - expit(logit)).mean() < 0.01
    assert np.abs(distorted[:, 1] - expit(logit)).mean() > 0.1
    assert (np.diff(rescale_reversed(distorted[logit.argsort()])[:, 1]) > 0).all()


def test_the_search_ends_where_many_rows_outweigh_any_weaker_penalty():
    X, y = problem(20_000, 3, 2)

    found, weakest = (RidgeLogistic(penalty=p, random_state=0).fit(X, y) for p in (None, 0.1))

    assert found.penalty_ > 1
    np.testing.assert_allclose(found.predict_proba(X), weakest.predict_proba(X), atol=0.005)
