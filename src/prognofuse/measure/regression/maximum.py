"""The maximum of a likelihood, plain or with Firth's penalty, and whether a plain one exists."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from prognofuse.measure.regression.likelihoods import Likelihood
from prognofuse.measure.statistic import Flags, Floats
from prognofuse.measure.survival.cox import newton_step

_MOST_STEPS, _MOST_FIRTH_STEPS, _MOST_HALVINGS = 60, 300, 30
_FLAT = 1e-10  # A squared Newton decrement under this leaves nothing to gain.
_SHORT_REACH = 0.5  # Any reach under 1 proves that the maximum is finite.
_LONGEST_STEP = 5.0  # In a coefficient of a standardised column.
_ROUNDING = 1e-13


class Maximum(NamedTuple):
    coefficients: Floats
    information: Floats
    value: float  # With Firth's penalty, if that was asked for.
    score: Floats  # The gradient of that value, which is 0 unless coefficients are held.


def maximise(
    likelihood: Likelihood, start: Floats | None = None, free: Flags | None = None
) -> Maximum | None:
    """Newton's method. None under separation or monotone likelihood, where there is no maximum.

    Coefficients that are not `free` keep their `start`.

    A Newton step changes each fitted probability p to p (1 + a contrast of the step) and so solves
    the score equations. If it reaches less than 1, those are all positive, which by Stiemke's lemma
    rules out any direction along which the likelihood rises for ever. So a fit is accepted on that
    proof, and is separated if the likelihood is flat while the steps stay long.
    """
    coefficients, free = _starting_point(likelihood, start, free)
    value = likelihood.value(coefficients)
    if likelihood.size == 0:
        return Maximum(coefficients, np.empty((0, 0)), value, np.empty(0))
    for _ in range(_MOST_STEPS):
        score, information = likelihood.derivatives(coefficients)
        step = free_step(information, score, free)
        if step @ score < _FLAT:
            if likelihood.reach(step) > _SHORT_REACH or _is_singular(information, free):
                return None
            return Maximum(coefficients + step, information, value, score)
        while not (trial := likelihood.value(coefficients + step)) >= _less_rounding(value):
            step /= 2
        coefficients, value = coefficients + step, trial
    return None


def maximise_firth(
    likelihood: Likelihood,
    start: Floats | None = None,
    free: Flags | None = None,
    stop_below: float = 1e-15,
) -> Maximum:
    """Maximise the log likelihood plus half the log determinant of the information.

    The penalty is the whole model's even where some coefficients are held, as profile limits and
    tests require (Heinze and Schemper, Stat Med 2002;21:2409). Steps take the information for the
    curvature, which can be twice that, so one that overshoots the summit by much is halved.
    """
    coefficients, free = _starting_point(likelihood, start, free)
    best = _penalised(likelihood, coefficients)
    for _ in range(_MOST_FIRTH_STEPS):
        step = free_step(best.information, best.score, free, definite=True)
        if step @ best.score < stop_below:
            break
        step /= max(1, np.abs(step).max() / _LONGEST_STEP)
        for _ in range(_MOST_HALVINGS):
            trial = _penalised(likelihood, best.coefficients + step)
            overshoots = step @ trial.score <= -step @ best.score / 2
            if trial.value >= _less_rounding(best.value) and not overshoots:
                break
            step /= 2
        else:
            break
        best = trial
    return best


def _penalised(likelihood: Likelihood, coefficients: Floats) -> Maximum:
    """The penalised likelihood at a point."""
    score, information = likelihood.derivatives(coefficients)
    factor, failed = lapack.dpotrf(information)
    if failed:
        return Maximum(coefficients, information, -np.inf, np.zeros_like(score))
    value = likelihood.value(coefficients) + np.log(factor.diagonal()).sum()
    covariance = lapack.dpotrs(factor, np.eye(len(factor)))[0]
    score = score + likelihood.firth_score(coefficients, covariance)
    return Maximum(coefficients, information, value, score)


def _starting_point(
    likelihood: Likelihood, start: Floats | None, free: Flags | None
) -> tuple[Floats, Flags]:
    return (
        np.zeros(likelihood.size) if start is None else start,
        np.ones(likelihood.size, dtype=bool) if free is None else free,
    )


def free_step(information: Floats, score: Floats, free: Flags, definite: bool = False) -> Floats:
    """Newton's step in the free coefficients, and 0 in the others."""
    step = np.zeros(len(score))
    if free.any():
        step[free] = newton_step(information[free][:, free], score[free], definite)
    return step


def _is_singular(information: Floats, free: Flags) -> bool:
    """Whether a direction has lost its information to rounding, so that no step explores it."""
    spectrum = np.linalg.eigvalsh(information[free][:, free])
    return bool(free.any() and spectrum[0] <= _ROUNDING * spectrum[-1])


def _less_rounding(value: float) -> float:
    return value - _ROUNDING * (1 + abs(value))
