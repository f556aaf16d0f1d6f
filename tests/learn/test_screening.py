import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency, kruskal
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn.core.data import Layout
from prognofuse.learn.network.screening import ClassDifference, ImportanceSweep, Screening


def wide(n=200):
    """Of 60 columns the last three matter; one outlier gives the last a tiny scaled variance."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n, 60))
    y = (X[:, -3:].sum(axis=1) > 1.5).astype(int)
    X[0, -1] = 100
    return X, y


@pytest.mark.parametrize("n_classes", [2, 3])
def test_p_values_are_scipys(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=150)
    tied, stage = (rng.normal(size=150) + 0.4 * y).round(), rng.integers(4, size=150)
    flag = rng.random(150) < 0.2 + 0.3 * y
    X = np.column_stack([tied, np.eye(4)[stage] - 0.25, flag])
    selector = ClassDifference(category=np.array([-1, 1, 1, 1, 1, 2])).fit(X, y)

    def chi_square(levels):
        return chi2_contingency(pd.crosstab(levels, y), correction=False).pvalue

    ranks = kruskal(*(tied[y == k] for k in range(n_classes))).pvalue
    expected = np.array([ranks, *[chi_square(stage)] * 4, chi_square(flag)])
    assert_allclose(selector.p_values_, expected)
    assert list(selector.support_) == list(expected < 0.05) == [True, *[False] * 4, True]


def test_the_sweep_keeps_what_matters_where_the_published_floor_drops_it():
    X, y = wide()
    swept = ImportanceSweep(random_state=0).fit(X, y)
    assert swept.support_[-3:].all()
    assert swept.support_.sum() <= 8
    published = ImportanceSweep(0.06, 0.015, random_state=0).fit(X, y)
    assert list(published.support_[-3:]) == [True, True, False]
    assert (published.variance_floor_, published.importance_floor_) == (0.06, 0.015)


@pytest.mark.parametrize("floors", [(0.9, None), (None, 0.9)])
def test_floors_that_keep_nothing_keep_the_best_few(floors):
    selector = ImportanceSweep(*floors, random_state=0).fit(*wide(60))
    assert selector.fell_back_
    assert selector.support_.sum() == 3


def test_each_view_gets_its_own_screen():
    X, y = wide()
    stage = np.where(np.arange(200) % 3 == 0, 2, y)
    X = np.column_stack([X, stage, np.arange(200) % 2, np.ones(200)])
    X[::9, 60] = np.nan
    views = {"image": np.arange(60), "clinical": np.array([60, 61]), "constant": np.array([62])}
    layout = Layout(tuple(map(str, range(63))), views, np.array([0] * 60 + [3, 0, 0]))
    screening = Screening(layout, random_state=0).fit(X, y)
    kinds = {view: type(selector) for view, selector in screening.selectors_.items()}
    assert kinds == {"image": ImportanceSweep, "clinical": ClassDifference}
    assert list(screening.source_[-6:]) == [57, 58, 59, 60, 60, 60]
    assert np.isfinite(screening.transform(X)).all()


@pytest.mark.parametrize("estimator", [ClassDifference(), ImportanceSweep(0.0, 0.01), Screening()])
def test_scikit_learns_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)
