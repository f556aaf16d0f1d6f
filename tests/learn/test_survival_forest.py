import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.learn.forest import SurvivalForest
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.learn.survival.periods import Periods, choose_cuts


def follow(rng, early, late=None):
    """Follow-up under these hazards, before and after time 0.5."""
    late = early if late is None else late
    due = rng.exponential(size=len(early))
    time = np.where(due < early / 2, due / early, 0.5 + (due - early / 2) / late)
    last_contact = rng.uniform(0.2, 3, len(time))
    y = {"time": np.minimum(time, last_contact), "status": 1 * (time <= last_contact)}
    return as_follow_up(pd.DataFrame(y))


def nelson_aalen(y):
    """Each patient's cumulative hazard at the end of follow-up, without ties."""
    at_risk = (y["time"][:, None] >= y["time"]).sum(axis=0)
    return (y["time"][:, None] >= y["time"]) @ (y["status"] / at_risk)


def test_expected_events_are_the_cumulative_hazard_shared_among_periods():
    y = follow(np.random.default_rng(0), np.ones(80))
    periods = Periods(y, 1, [0.3, 0.8])
    np.testing.assert_allclose(periods.expected().sum(axis=1), nelson_aalen(y))
    np.testing.assert_allclose(periods.expected().sum(axis=0), periods.observed.sum(axis=0))
    assert not periods.expected()[y["time"] <= 0.3, 1:].any()


@given(st.lists(st.integers(0, 6) | st.floats(0, 100), max_size=120))
@settings(max_examples=60, derandomize=True, deadline=None)
def test_every_period_has_an_event_however_times_are_tied(times):
    times = np.array(times, dtype=float)
    cuts = choose_cuts(times)
    events = np.bincount(np.searchsorted(cuts, times), minlength=len(cuts) + 1)
    assert len(cuts) < min(4, max(1, len(times) // 15))
    assert events.all() or not len(times)


def test_a_stump_takes_the_cut_with_the_best_score_test():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(120, 4))
    y = follow(rng, np.exp(0.6 * X[:, 2]))
    expected = nelson_aalen(y)

    def chi_square(left):
        sides = (left, ~left)
        return sum(
            (y["status"][s].sum() - expected[s].sum()) ** 2 / expected[s].sum() for s in sides
        )

    cuts = [column <= value for column in X.T for value in np.sort(column)[19:-20]]
    stump = SurvivalForest(mode="tree", max_depth=1, min_samples_leaf=20, cuts=[]).fit(X, y)
    left = X[:, stump.trees_.feature[0]] <= stump.trees_.threshold[0]
    assert chi_square(left) == pytest.approx(max(map(chi_square, cuts)))
    means = [y["status"][left].mean(), expected[left].mean()]
    np.testing.assert_allclose(stump.trees_.value[1], means)


@pytest.mark.parametrize("mode", ["random-forest", "extra-trees"])
def test_crossing_hazards_are_found_though_the_log_rank_test_is_blind_to_them(mode):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(1500, 6))
    X[:, 0] = X[:, 0] > 0
    y = follow(rng, np.exp(X[:, 0] - 0.5), np.exp(0.9 - 1.6 * X[:, 0]))
    model = SurvivalForest(40, mode=mode, max_depth=1, max_features=1.0, cuts=[0.5], random_state=0)
    ratios = model.fit(X, y).predict_log_ratios(X)
    early, late = ratios[X[:, 0] == 1].mean(axis=0) - ratios[X[:, 0] == 0].mean(axis=0)
    assert (model.trees_.feature[model.trees_.root] == 0).all()
    assert 0.5 < early < 1.2  # Truly 1 and -1.6, and somewhat shrunk.
    assert -1.8 < late < -0.8
    np.testing.assert_allclose(model.to_node()(X), ratios, atol=1e-9)


def test_out_of_bag_ratios_leave_out_whole_groups():
    rng = np.random.default_rng(3)
    twice = np.repeat(np.arange(200), 2)
    X, y = rng.normal(size=(200, 5))[twice], follow(rng, np.ones(200))[twice]

    def tie_to_the_outcome(groups):
        model = SurvivalForest(60, min_samples_leaf=4, oob_risks=True, random_state=0)
        held_out = model.fit(X, y, groups).oob_log_ratios_.mean(axis=1)
        return np.corrcoef(held_out, y["status"] - Periods(y, 1).expected()[:, 0])[0, 1]

    assert tie_to_the_outcome(twice) < 0.15
    assert tie_to_the_outcome(None) > 0.4  # Control: the twin gives the outcome away.


def test_a_competing_event_counts_as_censoring_and_threads_change_nothing():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(200, 3))
    censored = follow(rng, np.exp(X[:, 0]))
    competing = censored.copy()
    competing["status"][censored["status"] == 0] = 2
    one = SurvivalForest(20, random_state=0).fit(X, censored).predict(X)
    other = SurvivalForest(20, random_state=0, n_jobs=2).fit(X, competing).predict(X)
    np.testing.assert_array_equal(one, other)
    assert np.corrcoef(one, X[:, 0])[0, 1] > 0.6
