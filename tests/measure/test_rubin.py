import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from prognofuse.measure.rubin import pool


@pytest.mark.parametrize("model", ["logistic", "cox"])
def test_pooling_matches_mice(r_values, model):
    expected = r_values["rubin"][model]
    covariances = [np.diag(variances) for variances in expected["variances"]]

    pooled = pool(expected["estimates"], covariances, expected["df_complete"])

    found = {"coef": pooled.estimate, "se": pooled.error, "df": pooled.df, "p": pooled.p}
    found |= {"riv": pooled.variance_increase, "fmi": pooled.missing_information}
    found["lower"], found["upper"] = pooled.limits()
    for name, values in found.items():
        assert values == pytest.approx(expected[name], abs=1e-8), name


def test_three_copies_by_hand():
    # Within 2 and between 1, so the total is 10/3, of which 2/5 is due to the empty cells.
    pooled = pool([[1], [2], [3]], [[[1]], [[2]], [[3]]], df_complete=17)
    large_sample, observed = 2 / 0.4**2, 18 / 20 * 17 * 0.6

    assert pooled.estimate == 2
    assert pooled.error**2 == pytest.approx(10 / 3)
    assert pooled.df == pytest.approx(1 / (1 / large_sample + 1 / observed))
    assert pool([[1], [2], [3]], [[[1]], [[2]], [[3]]]).df == pytest.approx(large_sample)


def test_one_copy_gives_the_ordinary_wald_tests():
    pooled = pool([[1.0, 2.0]], [np.eye(2)], df_complete=10)

    assert pooled.p == pytest.approx(2 * stats.norm.sf([1, 2]))
    assert pooled.limits()[1] == pytest.approx([2.959964, 3.959964])
    assert pooled.wald([0, 1]).p == pytest.approx(stats.chi2.sf(5, 2))


@given(st.integers(2, 12), st.floats(0, 2), st.integers(0, 99))
def test_a_joint_test_does_not_depend_on_the_reference_level(n_copies, disagreement, seed):
    rng = np.random.default_rng(seed)
    estimates = rng.normal(size=2) + disagreement * rng.normal(size=(n_copies, 2))
    covariances = np.tile([[1, 0.5], [0.5, 1]], (n_copies, 1, 1))
    recode = np.array([[-1, 0], [-1, 1]])  # From the first level as reference to the second.

    pooled = pool(estimates, covariances, 50)
    recoded = pool(estimates @ recode.T, recode @ covariances @ recode.T, 50)

    assert recoded.wald([0, 1]) == pytest.approx(pooled.wald([0, 1]))
    assert pooled.wald([1]).p == pytest.approx(pooled.p[1])
    assert (pooled.df < 50).all()


def test_a_joint_test_has_its_level():
    # Under the null, the mean of endless copies has the variance within + between.
    rng, within = np.random.default_rng(0), np.tile(np.eye(3), (10, 1, 1))
    draws = np.sqrt(1.8) * rng.normal(size=(2000, 1, 3)) + np.sqrt(0.8) * rng.normal(
        size=(2000, 10, 3)
    )

    pooled = [pool(copies, within).wald([0, 1, 2]).p for copies in draws]
    first_copy = stats.chi2.sf((draws[:, 0] ** 2).sum(axis=1), 3)

    assert np.mean(np.less(pooled, 0.05)) == pytest.approx(0.05, abs=0.015)
    assert np.mean(first_copy < 0.05) > 0.3  # Control: one copy taken as complete data.


def test_variances_in_place_of_covariances_are_refused():
    with pytest.raises(ValueError, match="copies x terms x terms"):
        pool(np.ones((5, 2)), np.ones((5, 2)))


@pytest.mark.parametrize(
    ("n_copies", "statistic", "df"), [(3, 0.9320197044, 6.3075), (6, 1.613221884, 22.054977093)]
)
def test_a_joint_test_matches_the_d1_of_mitml(n_copies, statistic, df):
    estimates = np.array([[1, 1.4, 0.7, 1.2, 0.9, 1.6], [0.5, 0.1, 0.9, 0.6, 0.2, 0.4]]).T

    test = pool(estimates[:n_copies], [[[0.2, 0.05], [0.05, 0.1]]] * n_copies).wald([0, 1])

    assert (test.statistic, test.df) == pytest.approx((statistic, df))
