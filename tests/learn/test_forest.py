import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Rows
from prognofuse.learn.forest import Forest, cutting, trees
from prognofuse.learn.forest.binning import bin_columns
from prognofuse.measure import auc

MODES = ["random-forest", "extra-trees", "bagging", "tree"]


def patients(n, n_classes=2, seed=0):
    """Continuous, coarse, yes-or-no and constant columns; the first two matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 7))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), X[:, 2] > 0, 5
    latent = 2 * X[:, 0] + X[:, 1] + rng.logistic(size=n)
    return X, np.digitize(latent, np.quantile(latent, np.arange(1, n_classes) / n_classes))


def assert_same_trees(first, second):
    for ours, theirs in zip(first.trees_, second.trees_, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("mode", MODES)
@given(
    n_classes=st.integers(2, 4),
    leaf=st.integers(1, 12),
    limits=st.fixed_dictionaries(
        {
            "n_estimators": st.integers(1, 8),
            "max_depth": st.integers(1, 12),
            "min_samples_split": st.integers(2, 60),
        }
    ),
)
def test_a_cut_forest_equals_one_grown_with_those_settings(mode, n_classes, leaf, limits):
    X, y = patients(300, n_classes)
    common = {"mode": mode, "min_samples_leaf": leaf, "random_state": leaf}
    cut = Forest(8, **common).fit(X, y).cut(**limits)
    grown = Forest(**limits, **common).fit(X, y)
    assert_same_trees(cut, grown)
    assert_array_equal(cut.predict_proba(X), grown.predict_proba(X))
    assert cut.get_params() == grown.get_params()


@pytest.mark.parametrize("limits", [{"n_estimators": 6}, {"max_depth": 4}, {"min_samples_leaf": 9}])
def test_a_cut_cannot_loosen(limits):
    with pytest.raises(ValueError, match="A cut can only lower"):
        Forest(5, max_depth=3).fit(*patients(50)).cut(**limits)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("memory", "n_grown"), [(2**30, 3), (0, 5)])
def test_candidates_scored_by_cutting_equal_grown_ones(monkeypatch, n_classes, memory, n_grown):
    monkeypatch.setattr(cutting, "MEMORY_BYTES", memory)
    X, y = patients(200, n_classes)
    rows = Rows(X, y, np.arange(200) // 2)
    parts = [(slice(0, 120), slice(120, 200)), (slice(50, 200), slice(0, 50))]
    folds = [(rows.take(a), rows.take(b)) for a, b in parts]
    names = ("n_estimators", "max_depth", "min_samples_split", "min_samples_leaf")
    listed = [(9, 3, 2, 1), (4, 6, 25, 1), (9, 5, 9, 4), (2, 1, 2, 1), (7, 6, 40, 4), (12, 9, 2, 1)]
    candidates = [dict(zip(names, values, strict=True)) for values in listed]

    predict = Forest(9, max_depth=6, random_state=0).candidate_predictor(folds)
    for settings, risks in zip(candidates, predict(candidates), strict=True):
        forest = Forest(random_state=0, **settings)
        grown = [forest.fit(a.X, a.y, groups=a.groups).predict_proba(b.X) for a, b in folds]
        assert_array_equal(risks, np.vstack(grown))
    assert predict.n_grown == n_grown  # The last candidate is larger than the forest given.


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_one_tree_is_scikit_learns_tree(n_classes, weighted):
    X, y = patients(250, n_classes)
    new = patients(500, seed=1)[0]
    weight = np.random.default_rng(0).permutation(np.tile([1, 3], 125)) if weighted else None
    sizes = {"max_depth": 4, "min_samples_leaf": 12, "min_samples_split": 30}
    ours = Forest(mode="tree", random_state=0, **sizes).fit(X, y, weight)
    risks = ours.predict_proba(new)
    # Equally good splits go to the column tried first, so take the peer's closest order.
    peers = [DecisionTreeClassifier(random_state=i, **sizes).fit(X, y, weight) for i in range(12)]
    theirs = min(peers, key=lambda tree: np.abs(tree.predict_proba(new) - risks).sum())
    assert_allclose(risks, theirs.predict_proba(new))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "peer"),
    list(
        zip(MODES, [RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier], strict=False)
    ),
)
def test_forests_agree_with_scikit_learns(mode, peer):
    (X, y), (new, new_y) = patients(400), patients(2000, seed=1)
    ours = Forest(100, mode=mode, random_state=0).fit(X, y)
    theirs = peer(n_estimators=100, random_state=0).fit(X, y)
    risks, expected = ours.predict_proba(new), theirs.predict_proba(new)
    assert np.abs(risks - expected).mean() < 0.05
    assert auc(new_y, risks) == pytest.approx(auc(new_y, expected), abs=0.01)
    nodes = sum(tree.tree_.node_count for tree in theirs.estimators_)
    assert len(ours.trees_.child) == pytest.approx(nodes, rel=0.05)


def test_threads_and_batches_change_nothing(monkeypatch):
    X, y = patients(300)
    plain = Forest(11, oob_risks=True, random_state=0).fit(X, y)
    monkeypatch.setattr(trees, "_CELLS_AT_ONCE", 1000)
    threaded = Forest(11, oob_risks=True, n_jobs=3, random_state=0).fit(X, y)
    assert_same_trees(plain, threaded)
    assert_array_equal(plain.oob_risks_, threaded.oob_risks_)
    assert_array_equal(plain.predict_proba(X), threaded.predict_proba(X))


@pytest.mark.parametrize("mode", MODES[:3])
def test_out_of_bag_risks_leave_the_whole_group_out(mode):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 3)
    X, y = rng.normal(size=(300, 5))[groups], rng.integers(2, size=300)[groups]
    forest = Forest(40, mode=mode, oob_risks=True, random_state=0)
    assert auc(y, forest.fit(X, y, groups=groups).oob_risks_) == pytest.approx(0.5, abs=0.1)
    assert auc(y, forest.fit(X, y).oob_risks_) > 0.95  # Control: twins leak without groups.


def test_out_of_bag_auc_estimates_that_of_new_patients():
    (X, y), (new, new_y) = patients(1500), patients(3000, seed=1)
    forest = Forest(60, min_samples_leaf=5, oob_risks=True, random_state=0).fit(X, y)
    expected = auc(new_y, forest.predict_proba(new))
    assert auc(y, forest.oob_risks_) == pytest.approx(expected, abs=0.025)


def test_a_row_that_every_tree_drew_gets_the_class_shares():
    X, y = patients(90, 3)
    risks = Forest(1, oob_risks=True, random_state=0).fit(X, y).oob_risks_
    assert np.isclose(risks, 1 / 3).all(axis=1).mean() == pytest.approx(1 - 1 / np.e, abs=0.1)


def test_a_smaller_bootstrap_leaves_more_groups_out():
    X, y = patients(3000, 3)
    forest = Forest(1, max_samples=0.25, oob_risks=True, random_state=0)
    forest.fit(X, y, groups=np.arange(3000) // 2)
    assert forest.trees_.size[0] / 3000 == pytest.approx(1 - np.exp(-0.25), abs=0.02)
    assert np.isclose(forest.oob_risks_, 1 / 3).all(axis=1).sum() == forest.trees_.size[0]


def test_rows_of_no_weight_count_for_nothing():
    X, y = patients(120)
    kept = np.arange(120) % 3 > 0
    weighted = Forest(5, random_state=0).fit(X, y, sample_weight=kept)
    plain = Forest(5, random_state=0).fit(X[kept], y[kept])
    assert_allclose(weighted.predict_proba(X), plain.predict_proba(X))


@given(arrays(float, st.integers(1, 700), elements=st.floats(-1e300, 1e300), fill=st.nothing()))
def test_bins_keep_order_and_hold_their_values(column):
    codes, lowest, highest, count = (array[0] for array in bin_columns(column[:, None]))
    assert (lowest[codes] <= column).all()
    assert (column <= highest[codes]).all()
    assert (highest[: count - 1] < lowest[1:count]).all()
    if len(np.unique(column)) <= 256:
        assert count == len(np.unique(column))


@pytest.mark.parametrize("mode", ["tree", "extra-trees"])
def test_thresholds_send_rows_where_training_sent_them(mode):
    rng = np.random.default_rng(0)
    neighbours = 1 + rng.integers(4, size=900) * np.finfo(float).eps
    X = np.column_stack([rng.lognormal(sigma=9, size=900), neighbours, rng.uniform(size=900)])
    grown = Forest(3, mode=mode, random_state=0).fit(X, rng.integers(2, size=900)).trees_
    reached = np.bincount(grown.leaves(X).ravel(), minlength=len(grown.size))
    assert_array_equal(reached, np.where(grown.child < 0, grown.size, 0))


@pytest.mark.parametrize("mode", MODES)
def test_the_saved_node_gives_the_same_risks(mode):
    X, y = patients(300, 3)
    forest = Forest(7, mode=mode, min_samples_leaf=3, random_state=0).fit(X[:200], y[:200])
    assert forest.to_node().output_width(7) == 3
    assert_allclose(forest.to_node()(X), forest.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "boosting"}, "mode must be one of"),
        ({"max_features": 0}, "max_features must be"),
        ({"min_samples_leaf": 0}, "min_samples_leaf == 0"),
        ({"max_samples": 0}, "max_samples == 0"),
        ({"oob_risks": True, "bootstrap": False}, "needs a bootstrap"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Forest(**settings).fit(*patients(20))


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr("prognofuse.learn.forest.settings.MAX_FOREST_ROWS", 10)
    with pytest.raises(InputError) as error:
        Forest().fit(*patients(20))
    assert str(error.value) == (
        "A forest takes at most 10 rows, and there are 20.\nUse a random sample of the patients."
    )


def test_scikit_learns_estimator_checks():
    reason = "A bootstrap draws a repeated row and a weighted one differently."
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    check_estimator(Forest(8), expected_failed_checks=expected, on_skip=None)
