import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.linear.calibration import Recalibration
from prognofuse.learn.linear.penalised import PenalisedLogistic
from prognofuse.learn.ridge import RidgeLogistic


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


def test_one_step_risks_are_close_to_refitting_without_the_fold():
    X, y = problem(200, 30, 2)
    splits = inner_splits(y, None, 10, 0)
    refitted = np.empty((200, 2))
    for train, test in splits:
        refitted[test] = LogisticRegression(C=0.1).fit(X[train], y[train]).predict_proba(X[test])

    solver = PenalisedLogistic(X, y)
    solution = solver.solve(np.full(30, 10.0))

    assert np.abs(solver.held_out_risks(solution, splits) - refitted).mean() < 0.002
    assert np.abs(solution.risks - refitted).mean() > 0.03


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

    fitted = Recalibration(floor=0).fit(distorted, y)

    assert fitted.slope_ == pytest.approx(0.5, abs=0.03)
    assert np.diff(fitted.shift_)[0] == pytest.approx(-0.5, abs=0.05)
    assert Recalibration().fit(distorted, 1 - y).slope_ > 0
