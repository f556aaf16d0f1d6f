"""The baseline table's tests of numbers keep their level when spreads differ."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from prognofuse.measure import contrasts
from prognofuse.measure.ranks import rank_sum_p


def false_positives(draw, *tests, n=500):
    rng = np.random.default_rng(0)
    cohorts = [draw(rng) for _ in range(n)]
    return [np.mean([test(samples) < 0.05 for samples in cohorts]) for test in tests]


def ours(*, ranks):
    return lambda samples: contrasts.compare_numbers(samples, ranks=ranks)[1]


def test_welchs_analysis_of_variance_matches_r():
    samples = [[1, 2, 4, 7, 11], [3, 3.5, 4, 4.2, 5, 4.4], [9, 10, 15]]
    found = contrasts.compare_numbers([np.array(each, float) for each in samples], ranks=False)
    assert found == ("welch_anova", pytest.approx(0.0607580147831))


def test_a_small_site_with_a_wide_spread_is_not_called_different():
    def draw(rng):
        return [rng.normal(0, sd, n) for n, sd in ((20, 3), (80, 1.5), (200, 1))]

    welch, pooled = false_positives(draw, ours(ranks=False), lambda s: stats.f_oneway(*s).pvalue)
    assert 0.025 < welch < 0.075
    assert pooled > 0.2  # Control: these data do expose the assumption.


@pytest.mark.parametrize("sets", [((30, 3), (270, 1)), ((20, 3), (80, 1.5), (200, 1))])
def test_nor_is_it_by_ranks(sets):
    def draw(rng):
        return [rng.lognormal(0, 0.6 * spread, n) for n, spread in sets]

    guarded, usual = false_positives(draw, ours(ranks=True), lambda s: stats.kruskal(*s).pvalue)
    assert guarded < 0.075
    assert usual > 0.1


def test_a_small_set_of_mostly_zeros_is_not_called_different():
    def draw(rng):
        return [rng.exponential(size=n) * (rng.random(n) < 0.2) for n in (10, 200)]

    guarded, alone = false_positives(draw, ours(ranks=True), contrasts.relative_effects, n=300)
    assert guarded < 0.05 < 0.08 < alone


def test_sets_that_do_not_overlap_differ():
    low, high = np.arange(20.0), np.arange(30.0, 50)
    test, p = contrasts.compare_numbers([low, high], ranks=True)
    assert (test, p < 1e-6) == ("mann_whitney", True)
    assert contrasts.compare_numbers([low, low + 0.5, high], ranks=True)[1] < 1e-6
    assert contrasts.compare_numbers([low, np.array([3.0])], ranks=False)[0] == "mann_whitney"


@settings(max_examples=30, deadline=None, derandomize=True)
@given(*[st.lists(st.integers(0, 9), min_size=3, max_size=15)] * 2)
def test_two_sets_give_brunner_and_munzels_test(first, second):
    samples = [np.array([0, 9, *each], float) for each in (first, second)]
    expected = stats.brunnermunzel(*samples).pvalue
    assert contrasts.relative_effects(samples) == pytest.approx(expected)


@given(seed=st.integers(0, 999), n_sets=st.integers(2, 4), n_values=st.sampled_from([2, 5, 1000]))
def test_rank_and_count_tests_give_scipys_p(seed, n_sets, n_values):
    rng = np.random.default_rng(seed)
    samples = [rng.integers(n_values, size=rng.integers(1, 30)) * 1.0 for _ in range(n_sets)]
    samples[0] = np.append(samples[0], [0, 1])
    peer = stats.kruskal if n_sets > 2 else partial(stats.mannwhitneyu, method="asymptotic")
    assert rank_sum_p(samples) == pytest.approx(peer(*samples).pvalue)

    table = rng.integers(20, 60, size=(n_sets, 3))
    expected = stats.chi2_contingency(table, correction=False).pvalue
    assert contrasts.compare_counts(table) == ("chi_square", pytest.approx(expected))
