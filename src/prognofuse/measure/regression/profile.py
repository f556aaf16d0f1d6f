"""Likelihood ratios, and the limits that come from profiling a penalised likelihood."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp, stdtr, stdtrit

from prognofuse.measure.regression.likelihoods import Likelihood
from prognofuse.measure.regression.maximum import Maximum, free_step, maximise, maximise_firth
from prognofuse.measure.statistic import Codes, Flags, Floats

_ROUGH_DECREMENT = 1e-9  # Only the likelihood's height is needed, which is off by about this.
_MOST_TRIALS, _MOST_RIDGES = 40, 10
_CLEARLY_HIGHER = 0.01  # In log likelihood. The last Newton step changes it by less.
_CLOSE_ENOUGH = 1e-3  # In the deviate. The last Newton step then leaves about its square.
_NEARLY_QUADRATIC = 0.1  # In standard errors from Wald's limit.
_NARROW = 1e-4  # Of a standard error.
_AT_THE_SUMMIT = 1e-3  # Under this signed root, its slope would be a ratio of rounding errors.


def likelihood_ratio(
    likelihood: Likelihood, maximum: Maximum, positions: Codes, value: float, firth: bool
) -> float:
    """Twice what is lost by holding some coefficients at a value. NaN if that fit fails."""
    found = _held_maximum(likelihood, maximum, positions, value, firth)
    return np.nan if found is None else max(0.0, 2 * (maximum.value - found.value))


def _held_maximum(
    likelihood: Likelihood, near: Maximum, positions: Codes, value: float, firth: bool
) -> Maximum | None:
    """The maximum with some coefficients held at a value, sought from another maximum."""
    free = _all_but(likelihood, positions)
    start = max(_starts(near, free, value, firth), key=likelihood.value)
    if firth:
        return maximise_firth(likelihood, start, free, _ROUGH_DECREMENT)
    return maximise(likelihood, start, free)


def _all_but(likelihood: Likelihood, positions: Codes | int) -> Flags:
    free = np.ones(likelihood.size, dtype=bool)
    free[positions] = False
    return free


def _starts(near: Maximum, free: Flags, value: float, firth: bool) -> list[Floats]:
    """Where the `free` coefficients may lie, once the others are moved to a value."""
    held = np.where(free, near.coefficients, value)
    # Where the likelihood is near a quadratic, they move by their regression on the held.
    pull = near.information @ (held - near.coefficients)
    adjusted = held - free_step(near.information, pull, free, definite=firth)
    return [adjusted, held, np.where(free, 0.0, value)]


class _Deviate(NamedTuple):
    value: float
    slope: float  # In the coefficient.
    held: Sequence[Maximum]  # Of each copy.


@dataclass(frozen=True)
class Profile:
    """One coefficient's profile of Firth's penalised likelihood.

    Imputed copies' profiles are read as distribution functions and averaged (Heinze, Ploner and
    Beyea, Stat Med 2013;32:5062). Rubin's rules would assume a symmetry that separation destroys.
    """

    copies: Sequence[Likelihood]
    maxima: Sequence[Maximum]
    position: int
    design_effect: float = 1.0
    df: float = np.inf

    @cached_property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self._deviate(0.0, self.maxima).value)))

    def limits(self) -> tuple[float, float]:
        """The 95% limits. One that is not reached is infinite."""
        estimates = [each.coefficients[self.position] for each in self.maxima]
        variance = np.linalg.pinv(self.maxima[0].information)[self.position, self.position]
        error = np.sqrt(self.design_effect * variance + np.var(estimates))
        centre, deviate = float(np.mean(estimates)), stdtrit(self.df, 0.975)
        return self._limit(-deviate, centre, error), self._limit(deviate, centre, error)

    def _limit(self, target: float, centre: float, error: float) -> float:
        """Under separation there may be several ridges of maxima, and only the highest counts."""
        wald = centre + target * error
        value, near = wald, self.maxima
        for _ in range(_MOST_RIDGES):
            value, near = self._follow_ridge(target, value, near, centre, error)
            if np.isinf(value) or abs(value - wald) < _NEARLY_QUADRATIC * error:
                break
            highest = [self._highest(i, each, value) for i, each in enumerate(near)]
            if all(map(operator.is_, highest, near)):
                break
            near = highest
        return value

    def _highest(self, i: int, found: Maximum, value: float) -> Maximum:
        """`found`, unless a fit of copy i that starts afresh gets clearly higher."""
        copy, summit = self.copies[i], self.maxima[i]
        free = _all_but(copy, self.position)
        starts = _starts(summit, free, value, firth=True)
        if value * (estimate := summit.coefficients[self.position]) > estimate**2:
            # Growing all the coefficients alike keeps the boundary that separates the patients.
            starts.append(summit.coefficients * value / estimate)
        rivals = (maximise_firth(copy, start, free, _ROUGH_DECREMENT) for start in starts)
        best = max(rivals, key=lambda each: each.value)
        return best if best.value > found.value + _CLEARLY_HIGHER else found

    def _follow_ridge(
        self, target: float, value: float, near: Sequence[Maximum], centre: float, error: float
    ) -> tuple[float, Sequence[Maximum]]:
        """Newton's steps to the target, as the deviate is nearly straight, within a bracket."""
        estimates = [each.coefficients[self.position] for each in self.maxima]
        # Every copy's signed root is negative below the least estimate, and likewise above.
        below, above = (min(estimates), np.inf) if target > 0 else (-np.inf, max(estimates))
        for _ in range(_MOST_TRIALS):
            deviate, slope, near = self._deviate(value, near)
            below, above = (value, above) if deviate < target else (below, value)
            with np.errstate(divide="ignore", invalid="ignore"):
                step = np.divide(target - deviate, slope)
            if abs(deviate - target) < _CLOSE_ENOUGH and abs(step) < error:
                return value + step, near
            if above - below < _NARROW * error:
                return value, near
            longest = 2 * abs(value - centre)
            if below < value + step < above:
                value += np.clip(step, -longest, longest)
            elif np.isfinite(above - below):
                value = (below + above) / 2
            else:
                value += np.sign(target) * longest
            if not abs(step) < error:  # Far out, a fit may have left the ridge of the maxima.
                near = self.maxima
        return np.sign(target) * np.inf, near

    def _deviate(self, value: float, near: Sequence[Maximum]) -> _Deviate:
        """The normal deviate of the mean of the copies' signed roots' probabilities."""
        roots, slopes = np.empty((2, len(self.copies)))
        held, positions = list[Maximum](), np.array([self.position])
        for i, (copy, maximum) in enumerate(zip(self.copies, self.maxima, strict=True)):
            found = _held_maximum(copy, near[i], positions, value, firth=True)
            assert found is not None
            held.append(found)
            ratio = max(0.0, 2 * (maximum.value - found.value)) / self.design_effect
            roots[i] = np.copysign(np.sqrt(ratio), value - maximum.coefficients[self.position])
            if abs(roots[i]) > _AT_THE_SUMMIT:
                # A profile's slope is the held coefficient's score (the envelope theorem).
                slopes[i] = -found.score[self.position] / (self.design_effect * roots[i])
            else:
                variance = np.linalg.pinv(maximum.information)[self.position, self.position]
                slopes[i] = 1 / np.sqrt(self.design_effect * variance)
        side = -1 if np.median(roots) > 0 else 1  # The smaller tail keeps its precision.
        tail = np.logaddexp.reduce(log_ndtr(side * roots)) - np.log(len(roots))
        deviate = side * float(ndtri_exp(tail))
        with np.errstate(invalid="ignore"):  # By the chain rule, through the normal densities.
            slope = np.mean(slopes * np.exp((deviate**2 - roots**2) / 2))
        return _Deviate(deviate, float(slope), held)
