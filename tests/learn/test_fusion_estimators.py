"""The parts of the fusion methods behave as scikit-learn expects."""

import pytest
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
