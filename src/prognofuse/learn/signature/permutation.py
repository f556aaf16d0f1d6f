"""A permutation test of whether a view adds anything to the model's other columns.

The Wald test of a pre-validated score rejects too often, because each row's score was learnt from
the others' outcomes (Höfling and Tibshirani, Ann Appl Stat 2008;2:643). Refitting every LASSO for
each permutation would take minutes, so the statistic is instead what a LASSO gains, to second
order, if its columns are uncorrelated. Any statistic gives a valid test.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.learn.core.data import Floats, Integers, unit_codes
from prognofuse.learn.signature.scores import event_flags, unexplained
from prognofuse.measure.logistic import LogisticProblem
from prognofuse.measure.survival.cox import CoxProblem, RiskSets

N_PERMUTATIONS = 1_999
_THRESHOLDS = (0, 1, 2, 3)  # Penalties, in standard errors: from many weak columns to a few strong.
_CELLS_AT_ONCE = 2**18
_RIDGE = 1e-2  # Keeps the null model finite where a level has no events.


def permutation_p(
    features: Floats,
    others: Floats,
    y: NDArray,
    of_class: int | None,
    groups: Integers | None,
    seed: int,
) -> float:
    """Test standardised `features`, given the complete and standardised columns `others`.

    What `others` explain is taken out of both the features and the outcome, and the remainders
    are permuted against each other (Potter, Stat Med 2005;24:693). Each feature's statistic is
    studentised, so that its spread may depend on `others` (DiCiccio and Romano, JASA
    2017;112:1211). A group's rows count as one, by their mean.
    """
    remainders, residuals = unexplained(features, others), _null_residuals(others, y, of_class)
    if groups is not None:
        units = unit_codes(groups, len(y))
        remainders, residuals = _unit_means(remainders, units), _unit_means(residuals, units)
        # Patients with more lesions often fare worse, so these means are not centred as rows were.
        known = _unit_means(others, units)
        remainders, residuals = unexplained(remainders, known), unexplained(residuals, known)
    remainders = remainders[:, remainders.std(axis=0) > 1e-6].astype(np.float32)
    if remainders.shape[1] == 0:
        return 1.0

    rng, squares, gains = np.random.default_rng(seed), remainders**2, []
    step = max(32, _CELLS_AT_ONCE // max(remainders.shape))
    for first in range(0, N_PERMUTATIONS + 1, step):
        n_draws = min(step, N_PERMUTATIONS + 1 - first)
        drawn = rng.permuted(np.tile(residuals.astype(np.float32), (n_draws, 1)), axis=1)
        if first == 0:
            drawn[0] = residuals
        gains.append(_gains(np.abs(drawn @ remainders) / np.sqrt(drawn**2 @ squares + 1e-12)))

    # Each draw is judged by its most extreme statistic, and ties by all of them together.
    ranks = pd.DataFrame(-np.vstack(gains)).rank(method="max").to_numpy()
    extremity = ranks.min(axis=1) + ranks.mean(axis=1) / (N_PERMUTATIONS + 2)
    return float(np.mean(extremity <= extremity[0]))


def _gains(z: NDArray) -> NDArray:
    """Draws x statistics: the gain at each threshold, and the largest z."""
    excesses = (np.maximum(z - threshold, 0) for threshold in _THRESHOLDS)
    return np.column_stack([*(np.einsum("ij,ij->i", each, each) for each in excesses), z.max(1)])


def _null_residuals(others: Floats, y: NDArray, of_class: int | None) -> Floats:
    """Observed less expected events, by a regression on the other columns alone."""
    event = event_flags(y, of_class)
    if y.dtype.names:
        sets, log_ratios = RiskSets(y["time"], event), np.zeros(len(y))
        if others.shape[1]:
            log_ratios = others @ CoxProblem(others, [sets]).solve(_RIDGE).coefficients
        expected = np.empty(len(y))
        expected[sets.rows] = sets.expected(log_ratios[sets.rows])
        return event - expected
    classes, design = np.unique(y), np.vstack([np.ones(len(y)), others.T])
    problem = LogisticProblem(design, y == classes[1:, None], np.ones(len(y)))
    penalties = np.tile([1e-8] + [_RIDGE] * others.shape[1], len(classes) - 1)
    risks = problem.solve(np.diag(penalties), stop_below=1e-8).risks
    by_class = np.vstack([1 - risks.sum(axis=0), risks])
    return event - by_class[classes == (1 if of_class is None else of_class)].sum(axis=0)


def _unit_means(values: Floats, units: Integers) -> Floats:
    sums = np.zeros((units.max() + 1, *values.shape[1:]))
    np.add.at(sums, units, values)
    return (sums.T / np.bincount(units)).T
