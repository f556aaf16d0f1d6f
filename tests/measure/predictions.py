"""Held-out predictions of classes, made straight from arrays."""

from dataclasses import replace

import numpy as np

from prognofuse.outcomes.base import Prediction
from prognofuse.outcomes.classes import Classes
from prognofuse.outcomes.held_out import HeldOut


def one_test_set(y, risks, shares, weights=None):
    risks = np.asarray(risks, dtype=float)
    outcome = Classes("y", tuple(map(str, range(risks.shape[1]))), np.asarray(y, dtype=np.intp))
    weights = np.ones(len(risks)) if weights is None else weights
    return HeldOut([Prediction.of_one_model(outcome, risks, np.asarray(shares), weights)])


def in_folds(held, repeats, n_folds, groups=None):
    """The same risks, as if each of `repeats` had scored them in its own folds."""
    return HeldOut([replace(held.repeats[0], folds=folds) for folds in repeats], groups, n_folds)
