import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from prognofuse.learn.core.export import to_node
from prognofuse.learn.forest import Forest
from prognofuse.predictor.nodes import Kernel, Linear, Link, Neighbours, Trees, chain, shift_odds
from prognofuse.predictor.walking import walk_in_numpy
from prognofuse.predictor.walking.compiled import walk
from prognofuse.predictor.walking.routes import Routes

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 300, 4))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(SelectKBest(k=2), LogisticRegression()),
        Forest(5, random_state=0),
        XGBClassifier(n_estimators=10, n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_exported_estimators_give_their_own_risks(estimator, n_classes):
    y = (X[:, :n_classes] + np.sin(9 * X[:, [3]]) * np.arange(n_classes)).argmax(axis=1)
    node = to_node(estimator.fit(X.round(1), y))
    rows = np.vstack([NEW, NEW.round(1), NEW.round(1) + 0.05])  # Some lie on the thresholds.

    assert node.output_width(4) == n_classes
    np.testing.assert_allclose(node(rows), estimator.predict_proba(rows), atol=1e-6)


def test_an_unknown_estimator_is_not_exported():
    with pytest.raises(TypeError, match="GaussianNB cannot be stored"):
        to_node(GaussianNB())


def test_a_kernel_gives_the_decisions_of_an_svm():
    svm = SVC(gamma=0.3).fit(X, X[:, 0] > 0)
    node = Kernel(
        rows=svm.support_vectors_,
        blocks=[range(4)],
        gammas=[0.3],
        weights=[1],
        coefficients=svm.dual_coef_.T,
        intercept=svm.intercept_,
    )

    np.testing.assert_allclose(node(NEW)[:, 0], svm.decision_function(NEW), atol=1e-9)


def test_neighbours_match_scikit_learn_and_share_tied_places():
    y = (X[:, 0] > 0).astype(int)
    expected = KNeighborsClassifier(5).fit(X, y).predict_proba(NEW)
    np.testing.assert_allclose(Neighbours(rows=X, values=np.eye(2)[y], k=5)(NEW), expected)

    tied = Neighbours(rows=[[0], [1], [-1]], values=[[0], [1], [0]], k=2)
    assert tied(np.zeros((1, 1))).tolist() == [[0.25]]


def test_shifting_a_regression_equals_shifting_its_risks():
    regression = Linear(weights=[[1], [0], [-1], [0.5]], intercept=[0.2], link="logistic")
    shift = np.array([0.1, -0.6])

    folded = shift_odds(regression, shift, 0.7)
    appended = shift_odds(chain(regression, Link(link="identity")), shift, 0.7)

    assert len(folded.parts) == 1
    np.testing.assert_allclose(folded(NEW), appended(NEW), atol=1e-12)


@pytest.mark.parametrize(
    ("roots", "left", "fault"),
    [([0, 0], [1, -1, -1], "share a node"), ([0], [0, -1, -1], "leads nowhere")],
)
def test_trees_that_would_take_long_or_forever_are_refused(roots, left, fault):
    arrays = {"feature": [0] * 3, "threshold": [0] * 3, "values": [[1]] * 3, "right": [2, -1, -1]}

    with pytest.raises(ValueError, match=fault):
        Trees(roots=roots, left=left, **arrays).output_width(1)


@given(seed=st.integers(0, 999), n_rows=st.sampled_from([0, 1, 255, 256, 700]))
@settings(max_examples=15, deadline=None)
def test_both_walks_reach_the_leaves_that_scikit_learn_reaches(seed, n_rows):
    rng = np.random.default_rng(seed)
    known = rng.integers(6, size=(60, 4))
    new = rng.integers(12, size=(700, 4)) / 2  # Some lie on a threshold.
    peer = DecisionTreeClassifier(random_state=seed).fit(known, rng.random(60) < seed % 3 / 4)
    tree, rows = peer.tree_, rng.integers(700, size=n_rows)
    routes = Routes.of(tree.feature, tree.threshold, tree.children_left, tree.children_right)
    in_numpy, compiled = np.zeros((2, n_rows), dtype=np.int64)

    walk_in_numpy(routes, new, rows, in_numpy)
    walk(tuple(routes), new, rows, compiled)

    assert in_numpy.tolist() == compiled.tolist() == peer.apply(new)[rows].tolist()


def test_rows_too_narrow_for_the_trees_are_refused():
    arrays = {"left": [1, -1, -1], "right": [2, -1, -1], "values": [[0], [1], [2]]}
    stump = Trees(roots=[0], feature=[3, 0, 0], threshold=[0, 0, 0], **arrays)

    assert stump(X)[:, 0].tolist() == (1 + (X[:, 3] > 0)).tolist()
    with pytest.raises(ValueError, match="too narrow"):
        stump(X[:, :3])


def test_numba_is_loaded_ahead_only_of_many_walks():
    program = (
        "import sys; from prognofuse.predictor import walking\n"
        "for n in (10**3, 10**9): walking.expect(n); print('numba' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert done.stdout.split() == [b"False", b"True"]


def test_any_number_of_rows_is_walked_without_numba():
    program = (
        "import sys; sys.modules['numba'] = None; import numpy as np;"
        "from prognofuse.predictor import walking; walking._WALKS_THAT_REPAY_LOADING = 0;"
        "stump = np.array([[0, 0, 0], [0, 0, 0], [1, -1, -1], [2, -1, -1]]);"
        "print(walking.leaves(walking.Routes.of(*stump), np.array([[1], [-1]]), np.array([0])))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert done.stdout.strip() == b"[[2 1]]"
