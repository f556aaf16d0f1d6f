"""A random-effects summary of one measure at several sites."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy.special import ndtri, stdtrit

from prognofuse.measure.statistic import Floats

_GRID_POINTS, _DRAWS = 60, 50_000
_MOST_SITES_TO_DRAW = 200  # With more, the variance between sites is known well enough.


@dataclass(frozen=True)
class RandomEffects:
    """The sites' true values are taken to be normal, with this `mean` and a variance of `tau2`.

    `tau2` is the restricted maximum likelihood estimate, and `error` is Hartung and Knapp's
    (Stat Med 2001;20:3875). Both intervals use t on one degree of freedom fewer than the sites.

    Sites that agree by chance would give an interval narrower than their sampling error allows.
    So `error` is raised until the interval is no narrower than the conventional normal one.
    """

    mean: float
    error: float
    tau2: float
    i2: float  # the share of the variation between estimates that sampling does not explain
    n_sites: int

    @classmethod
    def of(cls, values: Floats, variances: Floats) -> Self:
        """From two or more estimates and their sampling variances."""
        freedom, tau2 = len(values) - 1, _between_variance(values, variances)
        weights = 1 / (variances + tau2)
        mean = float(np.average(values, weights=weights))
        error = np.sqrt(np.average((values - mean) ** 2, weights=weights) / freedom)
        error = max(error, ndtri(0.975) / stdtrit(freedom, 0.975) / np.sqrt(weights.sum()))
        # Higgins and Thompson's typical sampling variance (Stat Med 2002;21:1539).
        precisions = 1 / variances
        typical = freedom / (precisions.sum() - precisions @ precisions / precisions.sum())
        return cls(mean, float(error), tau2, float(tau2 / (tau2 + typical)), len(values))

    def confidence_limits(self) -> Floats:
        """Of the mean over all sites like these."""
        return self._limits(self.error)

    def plug_in_limits(self) -> Floats:
        """Of the true value at one more such site, if `tau2` were known, as metafor gives them."""
        return self._limits(np.sqrt(self.tau2 + self.error**2))

    def _limits(self, error: float) -> Floats:
        return self.mean + stdtrit(self.n_sites - 1, 0.975) * error * np.array([-1, 1])


def prediction_limits(values: Floats, variances: Floats) -> Floats:
    """Of the true value at one more such site: the bootstrap limits, or plug-in ones if wider.

    A few sites often seem more alike than they are, so plug-in limits alone cover too seldom.
    """
    plug_in = RandomEffects.of(values, variances).plug_in_limits()
    if len(values) > _MOST_SITES_TO_DRAW:
        return plug_in
    low, high = bootstrap_limits(values, variances)
    return np.array([min(low, plug_in[0]), max(high, plug_in[1])])


def bootstrap_limits(values: Floats, variances: Floats) -> Floats:
    """Nagashima, Noma and Furukawa's prediction limits (Stat Methods Med Res 2019;28:1689).

    Each draw of a new site has its own `tau2`, and the mean and Hartung's error that go with it.
    """
    rng, freedom = np.random.default_rng(0), len(values) - 1
    tau2 = _plausible_variances(values, variances, rng)
    weights = 1 / (variances + tau2[:, None])
    weights /= weights.sum(axis=1, keepdims=True)
    means = weights @ values
    errors = np.sqrt(np.sum(weights * (values - means[:, None]) ** 2, axis=1) / freedom)
    departures = np.sqrt(tau2) * rng.normal(size=_DRAWS) + errors * rng.standard_t(freedom, _DRAWS)
    return np.quantile([means + departures, means - departures], [0.025, 0.975])


def _plausible_variances(values: Floats, variances: Floats, rng: np.random.Generator) -> Floats:
    """Draws of `tau2` from the confidence distribution that Cochran's Q gives it.

    Q is a sum of chi-squares, each times `1 + tau2 * eigenvalue` of its quadratic form. So each
    draw of the chi-squares is solved for the `tau2` that gives the Q observed.
    """
    precisions = 1 / variances
    form = np.diag(precisions) - np.outer(precisions, precisions) / precisions.sum()
    eigenvalues = np.linalg.eigvalsh(form)[1:]  # The first is 0.
    squares = rng.normal(size=(_DRAWS, len(eigenvalues))) ** 2
    return np.maximum(0, (values @ form @ values - squares.sum(axis=1)) / (squares @ eigenvalues))


def _between_variance(values: Floats, variances: Floats) -> float:
    """With unequal sites the likelihood can have two peaks, so a grid finds the higher first."""

    def deviance(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        residuals = values - weights @ values / weights.sum()
        return weights @ residuals**2 - np.log(weights).sum() + np.log(weights.sum())

    if not (widest := np.ptp(values)):
        return 0.0
    grid = np.append(0, np.geomspace(widest / 1000, 2 * widest, _GRID_POINTS))
    best = int(np.argmin([deviance(tau) for tau in grid]))
    around = grid[max(best - 1, 0)], grid[min(best + 1, _GRID_POINTS)]
    tau = scipy.optimize.minimize_scalar(
        deviance, bounds=around, options={"xatol": 1e-9 * widest}
    ).x
    return float(tau**2) if deviance(tau) < deviance(0) - 1e-12 else 0.0
