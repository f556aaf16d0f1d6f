import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.learn.bayes import HazardBlend
from prognofuse.learn.bayes.hazard_regression import Design, Patients, fit_steady
from prognofuse.learn.bayes.terms import Block, Prior, Terms
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.learn.survival.periods import Periods
from prognofuse.measure.survival.cox import CoxProblem, stratified
from prognofuse.predictor.nodes import Link, split_incidence
from tests.learn.test_survival_forest import follow


def fitted(X, y, groups=None, effort=0.3):
    return HazardBlend(effort=effort, random_state=0).fit(X, y, groups)


def risks(model, X, times, cause=0):
    ratios, incidence = split_incidence(model.to_node())
    return incidence.risks(ratios(X), np.array(times, dtype=float), cause)


def test_under_one_normal_prior_the_sampler_gives_ridge_cox_and_its_left_out_scores():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 8))
    X -= X.mean(axis=0)
    y = follow(rng, np.exp(X[:, 0] - 0.5 * X[:, 1]))
    spread = 0.5 / 0.7  # A prior is written in log odds.
    block = Block(np.arange(8), None, Prior((spread,) * 3, (1, 1, 1)))
    design = Design.of(Terms.of(8, Link(link="identity"), [block]), X)
    member = fit_steady(design, Periods(y, 1), Patients(np.arange(100), np.ones(100)), 3000, rng)

    def ridge(rows):
        problem = CoxProblem(X[rows], stratified(y["time"][rows], y["status"][rows] == 1))
        return problem.solve(1 / 0.5**2).coefficients

    everyone = np.arange(100)
    np.testing.assert_allclose(member.node.parts[-1].weights[:, 0], ridge(everyone), atol=0.02)
    left_out = np.array([X[i] @ ridge(everyone != i) for i in everyone])
    gap = np.abs(X @ ridge(everyone) - left_out).mean()
    assert np.abs(member.held_out[:, 0] - left_out).mean() < gap / 3


def test_curves_of_risk_cross_where_the_hazards_do():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1500, 4))
    X[:, 0] = X[:, 0] > 0
    model = fitted(X, follow(rng, 0.3 + 0.7 * X[:, 0], 1.5 - 1.3 * X[:, 0]))
    by_arm = [risks(model, X[X[:, 0] == arm], [0.4, 2]).mean(axis=0) for arm in (0, 1)]
    cumulative_hazards = [[0.12, 0.15 + 2.25], [0.4, 0.5 + 0.3]]
    np.testing.assert_allclose(by_arm, -np.expm1(-np.array(cumulative_hazards)), atol=0.07)


def test_risks_are_cumulative_incidences_when_death_competes_and_cells_are_empty():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(2000, 3))
    rates = np.column_stack([0.3 * np.exp(0.5 * X[:, 0]), 0.6 * np.exp(X[:, 1])])
    times = np.column_stack([rng.uniform(0.5, 4, len(X)), rng.exponential(1 / rates)])
    X[rng.random(len(X)) < 0.3, 2] = np.nan
    model = fitted(X, {"time": times.min(axis=1), "status": times.argmin(axis=1)})
    total = rates.sum(axis=1)
    for cause in (0, 1):
        truth = rates[:, cause] / total * -np.expm1(-2 * total)
        assert np.abs(risks(model, X, [2], cause)[:, 0] - truth).mean() < 0.035


def test_repeated_rows_of_a_group_add_no_confidence():
    rng = np.random.default_rng(3)
    repeated = np.repeat(np.arange(100), 4)
    X, y = rng.normal(size=(100, 15))[repeated], follow(rng, np.ones(100))[repeated]
    new = rng.normal(size=(300, 15))
    assert risks(fitted(X, y, repeated), new, [0.7]).std() < 0.07
    assert risks(fitted(X, y), new, [0.7]).std() > 0.12  # Control: noise passes for signal.


@given(
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([4, 12, 90]),
    n_columns=st.sampled_from([1, 3, 70]),
    n_times=st.sampled_from([1, 3, 1000]),
    n_competing=st.integers(0, 2),
    spread=st.sampled_from([0, 1, 1e6]),
)
@settings(max_examples=40, derandomize=True, deadline=None)
def test_any_cohort_gives_rising_risks_that_sum_to_at_most_one(
    seed, n_rows, n_columns, n_times, n_competing, spread
):
    rng = np.random.default_rng(seed)
    X = spread * rng.standard_cauchy(size=(n_rows, n_columns))
    X[rng.random(X.shape) < 0.2] = np.nan
    status = 1 * (rng.random(n_rows) < rng.random())
    status[: 1 + n_competing] = [1, 2, 2][: 1 + n_competing]
    y = as_follow_up({"time": rng.integers(0, n_times, n_rows), "status": status})
    model = fitted(X, y, rng.integers(0, n_rows, n_rows), effort=0.05)
    times = np.linspace(0, n_times, 7)
    curves = np.array([risks(model, X, times, cause) for cause in range(1 + (n_competing > 0))])
    assert (np.diff(curves, prepend=0) >= -1e-12).all()
    assert (curves.sum(axis=0) <= 1 + 1e-9).all()


def test_two_competing_events_leave_the_risks_almost_as_they_were():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(400, 6))
    y = follow(rng, np.exp(0.7 * X[:, 0]))
    rare = y.copy()
    rare["status"][np.flatnonzero((y["status"] == 0) & (y["time"] < 1))[:2]] = 2
    with_rare = fitted(X, rare)
    assert np.abs(risks(with_rare, X, [1]) - risks(fitted(X, y), X, [1])).mean() < 0.01
    assert risks(with_rare, X, [1], cause=1).mean() == pytest.approx(2 / 400, abs=0.004)
