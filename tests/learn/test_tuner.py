import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.forest import Forest
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.resampling import Resampler
from prognofuse.learn.search import Integers, Swarm, Tuner
from prognofuse.learn.search.baselines import tuned_baseline
from prognofuse.learn.search.fitness import Fitness
from prognofuse.learn.search.tuner import sample_rows
from prognofuse.measure import auc


def patients(n=150):
    return make_classification(n, 8, n_informative=3, weights=[0.7], random_state=0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_fitness_is_the_mean_of_scikit_learns_scores(n_classes):
    rng = np.random.default_rng(0)
    training = np.repeat(np.arange(n_classes), [9, 2, 1][:n_classes])
    ys = [rng.integers(n_classes, size=n) for n in (30, 45)]
    risks = [rng.dirichlet(2 * np.bincount(training), size=len(y)) for y in ys]
    folds = [(Rows(None, training, None), Rows(None, y, None)) for y in ys]

    def called(p):
        return (p / np.bincount(training)).argmax(axis=1)

    def area(y, p):
        return metrics.roc_auc_score(y, p if n_classes > 2 else p[:, 1], multi_class="ovr")

    scores = {
        "kappa": lambda y, p: metrics.cohen_kappa_score(y, called(p)),
        "accuracy": lambda y, p: metrics.accuracy_score(y, called(p)),
        "log_loss": lambda y, p: -metrics.log_loss(y, p),
        "auc": area,
    }
    for name, score in scores.items():
        expected = np.mean(list(map(score, ys, risks)))
        assert Fitness(name, folds)(np.vstack(risks)) == pytest.approx(expected), name


def test_kappa_sees_a_rare_outcome_whose_risks_stay_below_a_half():
    y = np.repeat([0, 1], [95, 5])
    risks = np.array([[0.99, 0.01], [0.8, 0.2]])[y]
    rows = Rows(None, y, None)
    assert Fitness("kappa", [(rows, rows)])(risks) == pytest.approx(1)


@pytest.mark.parametrize("selector_too", [False, True])
def test_a_grid_search_equals_scikit_learns(selector_too):
    X, y = patients()
    model = make_pipeline(SelectKBest(k=4), LogisticRegression())
    grid = {"logisticregression__C": [0.001, 1]} | (
        {"selectkbest__k": [1, 6]} if selector_too else {}
    )
    ours = Tuner(model, grid, n_splits=3, random_state=0).fit(X, y)
    splits = inner_splits(y, None, 3, ours._seed())
    theirs = GridSearchCV(model, grid, scoring="roc_auc", cv=splits).fit(X, y)
    assert_allclose([score for _, score in ours.scored_], theirs.cv_results_["mean_test_score"])
    assert ours.best_params_ == theirs.best_params_
    assert_allclose(ours.to_node()(X), theirs.predict_proba(X))


def test_cutting_gives_the_search_that_growing_each_forest_gives(monkeypatch):
    space = {
        "n_estimators": Integers(2, 12),
        "max_depth": Integers(1, 8),
        "min_samples_leaf": Integers(1, 9),
        "min_samples_split": Integers(2, 40),
    }
    tuner = Tuner(Forest(12), space, Swarm(5, 6), scoring="kappa", n_splits=3, random_state=0)
    by_cutting = tuner.fit(*patients()).scored_
    monkeypatch.delattr(Forest, "candidate_predictor")
    assert by_cutting == tuner.fit(*patients()).scored_
    assert len({score for _, score in by_cutting}) > 10


def test_a_groups_rows_never_straddle_a_split():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 3)
    X, y = rng.normal(size=(200, 4))[groups], rng.integers(2, size=200)[groups]
    tuner = Tuner(KNeighborsClassifier(), {"n_neighbors": [1]}, random_state=0)
    assert tuner.fit(X, y, groups).best_score_ == pytest.approx(0.5, abs=0.1)
    assert tuner.fit(X, y).best_score_ > 0.9  # Control: twins leak without groups.


def test_selection_and_resampling_stay_inside_the_folds():
    X, y = np.random.default_rng(0).normal(size=(200, 1000)), np.arange(200) % 4 == 0
    steps = SelectKBest(k=20), Resampler("smote", random_state=0)
    honest = Tuner(make_pipeline(*steps, Forest(20)), {"forest__max_depth": [8]}, random_state=0)
    leaked = Tuner(Forest(20), {"max_depth": [8]}, random_state=0)
    assert honest.fit(X, y).best_score_ == pytest.approx(0.5, abs=0.15)
    assert leaked.fit(*make_pipeline(*steps).fit_resample(X, y)).best_score_ > 0.85


@given(st.integers(1, 900), st.integers(1, 4), st.integers(0, 99))
def test_a_search_sample_holds_whole_groups_and_the_rare_class(max_rows, size, seed):
    y, groups = np.zeros(1200, dtype=int), np.arange(1200) // size
    y[np.random.default_rng(seed).choice(1200, 7, replace=False)] = 1
    rows = sample_rows(y, groups, max_rows, seed)
    assert y[rows].sum() == 7
    assert set(np.bincount(groups[rows])) <= {0, size}
    assert max_rows - size <= len(rows) <= max(max_rows, 50 * size) + 8 * size


def test_the_refit_sees_the_rows_that_the_search_left_out():
    tuner = Tuner(Forest(mode="tree"), {"max_depth": [1, 2]}, max_rows=200).fit(*patients(1000))
    assert tuner.n_search_rows_ == pytest.approx(200, abs=1)
    assert tuner.best_estimator_.trees_.size[0] == 1000


def test_with_nothing_to_hold_out_the_first_candidate_is_fitted():
    tuner = Tuner(Forest(mode="tree"), {"max_depth": [3, 1]}).fit([[0], [1]], ["no", "yes"])
    assert tuner.best_params_ == {"max_depth": 3}
    assert tuner.predict([[1]]) == ["yes"]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="Invalid parameter 'depth'"):
        Tuner(Forest(), {"depth": [1]}).fit(*patients())
    with pytest.raises(ValueError, match="scoring must be one of auc, kappa"):
        Tuner(Forest(), {"max_depth": [1]}, scoring="f1").fit(*patients())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["logistic", "tree", "svm", "forest", "network"])
def test_baselines_learn_from_incomplete_rows(kind):
    X, y = patients(300)
    X[::7, 0] = np.nan
    model = tuned_baseline(kind, 0, [Preparation()]).fit(X[:150], y[:150])
    assert auc(y[150:], model.predict_proba(X[150:])) > 0.8


def test_scikit_learns_estimator_checks():
    check_estimator(Tuner(Forest(5), {"max_depth": [3, 4]}, n_splits=2), on_skip=None)
