"""Held-out predictions, made straight from arrays."""

from dataclasses import replace

import numpy as np

from prognofuse.outcomes.base import Prediction
from prognofuse.outcomes.classes import Classes
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.outcomes.target import Target
from prognofuse.outcomes.time_to_event.kind import TimeToEvent


def one_test_set(y, risks, shares, weights=None):
    risks = np.asarray(risks, dtype=float)
    outcome = Classes("y", tuple(map(str, range(risks.shape[1]))), np.asarray(y, dtype=np.intp))
    weights = np.ones(len(risks)) if weights is None else weights
    return HeldOut([Prediction.of_one_model(outcome, risks, np.asarray(shares), weights)])


def in_folds(held, repeats, n_folds, groups=None):
    """The same risks, as if each of `repeats` had scored them in its own folds."""
    return HeldOut([replace(held.repeats[0], folds=folds) for folds in repeats], groups, n_folds)


def followed(time, status, risks, horizons, *, grid=(), strata=None, weights=None, folds=None):
    """A prediction of time to event. The first risk is the score, and one column serves for all."""
    target = Target.of_time_to_event(horizons, grid)
    time, status = np.asarray(time, dtype=float), np.asarray(status, dtype=np.intp)
    outcome = TimeToEvent("status", "time", time, status, target, strata)
    risks = np.broadcast_to(np.reshape(risks, (len(time), -1)), (len(time), len(target.times)))
    weights = np.ones(len(time)) if weights is None else weights
    values = np.column_stack([risks[:, 0], risks])
    prediction = Prediction.of_one_model(outcome, values, np.full(values.shape[1], 0.3), weights)
    return prediction if folds is None else replace(prediction, folds=folds)
