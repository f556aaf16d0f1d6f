"""Ridge Cox regression, and the outcomes that it imputes at a horizon."""

import numpy as np
import pytest

from prognofuse.learn.core.data import Layout, Training
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.survival.baseline import fit_incidence
from prognofuse.learn.survival.cox import RidgeCox
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.learn.survival.horizon import AtHorizon
from prognofuse.measure.survival.cox import CoxProblem, RiskSets
from prognofuse.measure.survival.curves import cumulative_incidence


def simulate(n, effects, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, len(effects)))
    ended, followed = rng.exponential(np.exp(-X @ effects)), rng.uniform(0, 3, n)
    y = as_follow_up({"time": np.minimum(ended, followed), "status": ended <= followed})
    return X - X.mean(axis=0), y


def direct_fit(X, y, penalty):
    return CoxProblem(X, [RiskSets(y["time"], y["status"] == 1)]).solve(penalty).coefficients


def test_wide_data_give_the_fit_of_all_their_columns():
    X, y = simulate(40, np.full(120, 0.1))

    np.testing.assert_allclose(
        RidgeCox(penalty=9).fit(X, y).coef_[0], direct_fit(X, y, 9), atol=1e-7
    )


def test_held_out_ratios_are_close_to_refitting_without_the_fold():
    X, y = simulate(200, np.full(30, 0.15))
    model = RidgeCox(penalty=30, random_state=0).fit(X, y)

    refitted = np.empty(200)
    for train, test in inner_splits(y["status"] == 1, None, 10, 0):
        refitted[test] = X[test] @ direct_fit(X[train], y[train], 30)

    assert np.abs(model.held_out_[:, 0] - refitted).mean() < 0.025
    assert np.abs(X @ model.coef_[0] - refitted).mean() > 0.1


@pytest.mark.parametrize(("n", "p"), [(200, 20), (150, 200)])
def test_the_chosen_penalty_calibrates_the_ratios(n, p):
    effects, slopes = np.full(p, p**-0.5), []
    new, new_y = simulate(2000, effects, seed=99)
    for seed in range(8):
        X, y = simulate(n, effects, seed)
        models = (RidgeCox(random_state=0), RidgeCox(penalty=0.1))
        slopes.append([direct_fit(new @ m.fit(X, y).coef_.T, new_y, 0)[0] for m in models])

    chosen, unpenalised = np.median(slopes, axis=0)
    assert chosen == pytest.approx(1, abs=0.25)
    assert unpenalised < chosen - 0.1


def test_repeated_rows_do_not_weaken_the_penalty_when_groups_are_given():
    X, y = simulate(50, np.zeros(60))
    groups = np.arange(50).repeat(4)

    assert RidgeCox(random_state=0).fit(X[groups], y[groups], groups).penalties_[0] > 300
    assert RidgeCox(random_state=0).fit(X[groups], y[groups]).penalties_[0] < 10


def test_one_mistyped_value_does_not_flatten_the_other_columns():
    shares_kept = []
    for seed in range(6):
        X, y = simulate(300, np.array([0.5, 0.8, 0, 0, 0]), seed)
        X[y["time"].argmax(), 0] = 20
        fitted = RidgeCox(random_state=0).fit(X - X.mean(axis=0), y).coef_[0, 1]
        shares_kept.append(fitted / direct_fit(X, y, 0)[1])

    assert np.mean(shares_kept) > 0.75  # If that value sets the penalty, a fifth is kept.


@pytest.mark.parametrize("n_competing", [1, 2])
def test_a_rare_competing_event_gets_no_wild_hazard_ratios(n_competing):
    for seed in range(10):
        X, y = simulate(80, np.eye(8)[0], seed)
        y["status"][:n_competing] = 2

        spreads = (X @ RidgeCox(random_state=0).fit(X, y).coef_.T).std(axis=0)

        assert spreads[0] > 0.3
        assert spreads[1] < 1


def test_thinned_steps_keep_the_curve_from_the_first_event_on():
    _, y = simulate(20_000, np.zeros(1))
    times = np.quantile(y["time"][y["status"] == 1], [0, 0.001, 0.1, 0.5, 0.999])

    node = fit_incidence(np.zeros((len(y), 1)), y)

    expected = cumulative_incidence(y["time"], y["status"], times).incidence
    assert len(node.times) < 600
    assert node.risks(np.zeros((1, 1)), times)[0] == pytest.approx(expected, rel=0.2, abs=0)
    assert node.risks(np.zeros((1, 1)), times)[0] == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(
    ("visits_a_year", "log_ratios"),
    [(1, np.log(np.repeat([1, 10], [4950, 50]))), (6, np.random.default_rng(1).normal(0, 2, 5000))],
)
def test_two_competing_events_change_no_risk_when_times_are_coarse(visits_a_year, log_ratios):
    ended = np.random.default_rng(0).exponential(np.exp(-log_ratios) / 0.03)
    seen = np.ceil(ended * visits_a_year) / visits_a_year
    alone = as_follow_up({"time": np.minimum(seen, 8), "status": seen <= 8})
    rivalled = alone.copy()
    rivalled["status"][np.flatnonzero(seen > 8)[:2]] = 2
    new, years = np.quantile(log_ratios, [0.5, 0.9, 0.995]), np.array([1, 3, 5])

    def risks(y, n_causes):
        own = np.eye(n_causes)[0]
        return fit_incidence(np.outer(log_ratios, own), y).risks(np.outer(new, own), years)

    assert risks(rivalled, 2) == pytest.approx(risks(alone, 1), abs=0.01)
    true = 1 - np.exp(-0.03 * np.outer(np.exp(new), years))
    assert risks(rivalled, 2) == pytest.approx(true, abs=0.03)


def at_horizon(X, y, groups=None):
    return AtHorizon.of(Training(X, y, groups, Layout.of_numbers(X.shape[1]), 0), horizon=2)


def test_chances_are_the_conditional_risks_and_draws_add_up_to_them():
    X, y = simulate(4000, np.array([0.7, 0]))
    y["status"][(y["status"] == 1) & (y["time"] > 2.5)] = 0
    unknown = (y["status"] == 0) & (y["time"] < 2)

    known = at_horizon(X, y)

    true = 1 - np.exp(-np.exp(0.7 * X[:, 0]) * (2 - y["time"]))
    assert np.abs(known.chances - true)[unknown].mean() < 0.025
    happened = (y["status"] == 1) & (y["time"] <= 2)
    assert (known.chances[~unknown] == happened[~unknown]).all()
    for seed in range(5):  # Independent draws would miss by about 14.
        assert (known.draw(seed)[~unknown] == happened[~unknown]).all()
        assert known.draw(seed).sum() == pytest.approx(known.chances.sum(), abs=5)


def test_a_patients_own_rows_do_not_sway_the_imputed_risk():
    X, y = simulate(60, np.zeros(80))
    groups = np.arange(60).repeat(4)
    X, y = X[groups], y[groups]
    unknown = (y["status"] == 0) & (y["time"] < 2)
    true = 1 - np.exp(y["time"] - 2)

    assert np.abs(at_horizon(X, y, groups).chances - true)[unknown].mean() < 0.12
    assert np.abs(at_horizon(X, y).chances - true)[unknown].mean() > 0.2  # Control: copies overfit.
