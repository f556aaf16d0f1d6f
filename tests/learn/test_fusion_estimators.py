"""The parts of the fusion methods behave as scikit-learn expects."""

import pickle
from inspect import signature

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn import selection
from prognofuse.learn.boosting import Boosted
from prognofuse.learn.calibrated import Calibrated
from prognofuse.learn.fusion import HierarchicalFusion, WeightedFusion
from prognofuse.learn.kernel import EasyMKL, KernelSVM, TunedMKL
from prognofuse.learn.neighbours import NearestNeighbours
from prognofuse.learn.resampling import Resampler
from prognofuse.learn.stacking import Stacker
from prognofuse.learn.voting import Voter

MEMBERS = [("neighbours", NearestNeighbours())]
ESTIMATORS = [
    selection.LassoSelector(n_splits=2),
    selection.FCBF(),
    selection.TraceRatio(),
    selection.ReliefF(),
    selection.RecursiveElimination(n_splits=2),
    selection.PearsonFilter(),
    Resampler(),
    EasyMKL(),
    KernelSVM(n_splits=2),
    TunedMKL(gammas=[0.5], C=1, n_splits=2),
    NearestNeighbours(),
    Boosted(DecisionTreeClassifier(), n_rounds=2),
    Calibrated(NearestNeighbours(), n_splits=2),
    Voter(MEMBERS),
    Stacker(MEMBERS, n_splits=2),
    WeightedFusion(MEMBERS, n_splits=2),
    HierarchicalFusion(MEMBERS, n_splits=2),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_estimator_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize(
    ("kind", "positional"),
    [
        (Calibrated, ["estimator"]),
        (Voter, ["estimators"]),
        (Stacker, ["estimators", "final_estimator"]),
        (WeightedFusion, ["estimators"]),
        (HierarchicalFusion, ["estimators", "views"]),
        (TunedMKL, ["views"]),
    ],
)
def test_inherited_parameters_take_no_positions(kind, positional):
    parameters = signature(kind).parameters.values()
    assert [each.name for each in parameters if each.kind != each.KEYWORD_ONLY] == positional


class FewFolds(HierarchicalFusion):
    def __init__(self, n_splits=2):
        super().__init__(MEMBERS, {"a": [0], "b": [1]}, n_splits=n_splits, random_state=0)


def test_a_subclass_with_its_own_constructor_is_cloned_and_pickled():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = clone(FewFolds(3)).fit(X, X[:, 0] > 0)
    assert model.get_params() == {"n_splits": 3}
    assert len(model.folds_["a"].inner) == 3
    restored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(restored.predict_proba(X), model.predict_proba(X))
