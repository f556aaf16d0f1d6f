import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from prognofuse.learn.kernel import EasyMKL, KernelSVM, TunedMKL
from prognofuse.learn.kernel.svm import balanced_sample
from prognofuse.learn.resampling import Resampler
from prognofuse.learn.selection import TraceRatio
from prognofuse.measure import auc


@pytest.fixture
def reference(shared):
    expected = json.loads((shared / "reference/expected.json").read_text(encoding="utf-8"))
    table = pd.read_csv(shared / "reference/easymkl.csv")
    columns = list(table.columns[3:])
    views = [[i for i, name in enumerate(columns) if name[0] == view] for view in "abc"]
    train, test = table[table["split"] == "train"], table[table["split"] == "test"]

    def check(case, outcome):
        model = EasyMKL(views, gammas=case["gamma"], lam=case["lam"], tol=1e-8)
        model.fit(train[columns], train[outcome])
        decisions = model.decision_function(test[columns])
        assert model.weights_.squeeze() == pytest.approx(np.array(case["weights"]), abs=1e-5)
        assert pytest.approx(np.array(case["decision"]), abs=1e-4) == decisions.T
        assert model.predict(test[columns]).tolist() == case["predicted"]

    return expected["easymkl"], check


def test_easymkl_matches_mklpy(reference):
    expected, check = reference
    for case in expected["binary"]:
        check(case, "y")
    check(expected["one_vs_rest"], "y3")


def patients(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    risk = expit(1.5 * X[:, 0] - 1.5)
    return X, (rng.random(n) < risk).astype(int), risk


@pytest.mark.parametrize("lam", [0.1, 0.7, 1])
def test_easymkl_weights_solve_the_published_problem(lam):
    X, y, _ = patients(30)
    views, gammas, sign = [[0, 1], [2], [1, 3]], [0.5, 1.0, 0.2], 2 * y - 1
    signed = [
        rbf_kernel(X[:, view], gamma=gamma) * np.outer(sign, sign)
        for view, gamma in zip(views, gammas, strict=True)
    ]
    Q = (1 - lam) * sum(signed) + lam * np.eye(30)
    g = minimize(
        lambda g: (g @ Q @ g, 2 * Q @ g),
        np.ones(30) / 15,
        jac=True,
        bounds=[(0, None)] * 30,
        constraints={"type": "eq", "fun": lambda g: np.bincount(y, g) - 1},
        tol=1e-14,
    ).x
    separations = np.array([g @ K @ g for K in signed])
    model = EasyMKL(views, gammas=gammas, lam=lam, tol=1e-8).fit(X, y)
    assert model.weights_[0] == pytest.approx(separations / separations.sum(), abs=1e-5)


@given(seed=st.integers(0, 999), C=st.sampled_from([0.01, 1, 10]), copies=st.integers(1, 2))
def test_one_kernel_gives_libsvm_s_machine(seed, C, copies):
    X = np.repeat(np.random.default_rng(seed).normal(size=(30, 3)), copies, axis=0)
    y = np.arange(len(X)) % 3 == 0
    ours = EasyMKL(gammas=[0.5], C=C, tol=1e-7).fit(X, y).decision_function(X + 0.1)
    peer = SVC(C=C, gamma=0.5, tol=1e-7).fit(X, y).decision_function(X + 0.1)
    assert ours == pytest.approx(peer, abs=1e-3)


def test_memory_is_one_matrix_in_single_precision():
    X, y, _ = patients(1500)
    model = EasyMKL([[0], [1, 2], [3]], C=0.1)
    model.fit(X[:50], y[:50])
    tracemalloc.start()
    model.fit(X, y + (X[:, 1] > 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 < peak / (4 * 1500**2) < 1.4


@pytest.mark.parametrize(
    "model",
    [
        KernelSVM(max_rows=800, random_state=0),
        TunedMKL([[0, 1], [2, 3]], steps=[Resampler()], C=1, n_splits=2, random_state=0),
    ],
    ids=["thinned", "resampled"],
)
def test_risks_follow_the_true_ones_although_training_was_balanced(model):
    X, y, _ = patients(2200)
    new, _, truth = patients(2000, seed=1)
    risks = model.fit(X, y).predict_proba(new)
    assert risks[:, 1].mean() == pytest.approx(truth.mean(), abs=0.02)
    assert np.abs(risks[:, 1] - truth).mean() < 0.06
    assert model.to_node().holds_rows


@pytest.mark.parametrize("model", [KernelSVM(random_state=0), TunedMKL(C=1, random_state=0)])
def test_a_class_that_one_group_holds_keeps_its_share_of_the_risk(model):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y, groups = np.repeat([0, 1, 2], [48, 48, 4]), np.arange(100) // 4
    risks = model.fit(X[:100], y, groups).predict_proba(X[100:])
    assert risks[:, 2].mean() == pytest.approx(0.04, abs=0.02)


def test_the_search_finds_a_sharp_kernel_where_one_is_needed():
    X = np.random.default_rng(0).uniform(-1, 1, size=(500, 2))
    y = np.sin(5 * X[:, 0]) * np.sin(3 * X[:, 1]) > 0

    def area(model):
        return auc(y[250:], model.fit(X[:250], y[:250]).predict_proba(X[250:]))

    assert area(TunedMKL(n_splits=2, random_state=0)) > 0.85
    assert area(TunedMKL(gammas=[0.05], n_splits=2, random_state=0)) < 0.75


def test_a_view_that_loses_every_column_gets_no_weight():
    X, y, _ = patients(100)
    model = TunedMKL([[1, 2], [0, 3]], steps=[TraceRatio(1)], n_splits=2).fit(X, y)
    assert model.weights_.tolist() == [0, 1]


def test_thinning_spares_the_rare_class():
    y = np.repeat([0, 1, 2], [500, 10, 100])
    assert np.bincount(y[balanced_sample(y, 110, 0)]).tolist() == [50, 10, 50]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"lam": 0}, "lam must be"), ({"C": 0}, "above 0"), ({"gammas": [1, 2]}, "each of the 1")],
)
def test_bad_settings_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        EasyMKL(**parameters).fit(*patients(30)[:2])
