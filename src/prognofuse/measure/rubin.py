"""Rubin's rules: one estimate and its uncertainty from the fits to several imputed copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from prognofuse.measure.statistic import Floats


class WaldTest(NamedTuple):
    """An F test that several coefficients are all 0. With infinite `df`, it is a chi-square's."""

    statistic: float  # The chi-square divided by `n_terms`.
    n_terms: int
    df: float
    p: float


@dataclass(frozen=True)
class Pooled:
    """Coefficients pooled over imputed copies (Rubin, Multiple Imputation for Nonresponse, 1987).

    `within` is the mean of the copies' covariance matrices, and `between` is the covariance of
    their estimates. One copy gives the ordinary Wald limits and tests, from the normal curve.
    """

    estimate: Floats
    within: Floats
    between: Floats
    n_copies: int
    df_complete: float

    @property
    def covariance(self) -> Floats:
        return self.within + self._added

    @property
    def error(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def variance_increase(self) -> Floats:
        """The variance that the empty cells add, relative to that of complete data."""
        return np.diag(self._added) / np.diag(self.within)

    @property
    def df(self) -> Floats:
        return self._degrees_of_freedom(self.variance_increase, self.n_copies - 1)

    @property
    def missing_information(self) -> Floats:
        """The fraction of the information on each coefficient that the empty cells cost."""
        increase = self.variance_increase
        return (increase + 2 / (self.df + 3)) / (1 + increase)

    @property
    def p(self) -> Floats:
        return 2 * stdtr(self.df, -np.abs(self.estimate) / self.error)

    def limits(self, level: float = 0.95) -> tuple[Floats, Floats]:
        margin = stdtrit(self.df, (1 + level) / 2) * self.error
        return self.estimate - margin, self.estimate + margin

    def wald(self, terms: Sequence[int] | np.ndarray) -> WaldTest:
        """Test the coefficients at these positions together, as for a category's levels.

        This is D1 of Li, Raghunathan and Rubin (JASA 1991;86:1065), with Barnard and Rubin's
        allowance for a small sample. For one coefficient it gives `p`.
        """
        terms = np.asarray(terms)
        block, n_terms, estimate = np.ix_(terms, terms), len(terms), self.estimate[terms]
        precision = np.linalg.inv(self.within[block])
        increase = np.trace(self._added[block] @ precision) / n_terms
        statistic = float(estimate @ precision @ estimate / (n_terms * (1 + increase)))
        df_between = n_terms * (self.n_copies - 1)
        df = float(self._degrees_of_freedom(increase, df_between, several=n_terms > 1))
        p = fdtrc(n_terms, df, statistic) if df < np.inf else chdtrc(n_terms, n_terms * statistic)
        return WaldTest(statistic, n_terms, df, float(p))

    @property
    def _added(self) -> Floats:
        return (1 + 1 / self.n_copies) * self.between

    def _degrees_of_freedom(
        self, increase: Floats, df_between: int, several: bool = False
    ) -> Floats:
        """Barnard and Rubin's (Biometrika 1999;86:948): never more than complete data have."""
        if self.n_copies == 1:
            return np.full(np.shape(increase), np.inf)
        with np.errstate(divide="ignore"):
            if not several:
                large_sample = df_between * (1 + 1 / increase) ** 2
            elif df_between > 4:
                large_sample = 4 + (df_between - 4) * (1 + (1 - 2 / df_between) / increase) ** 2
            else:
                large_sample = (df_between + self.n_copies - 1) / 2 * (1 + 1 / increase) ** 2
            observed = (1 - 2 / (self.df_complete + 3)) * self.df_complete / (1 + increase)
            return 1 / (1 / large_sample + 1 / observed)


def pool(estimates: ArrayLike, covariances: ArrayLike, df_complete: float = np.inf) -> Pooled:
    """Pool the fits to imputed copies.

    Parameters
    ----------
    estimates : array of shape (n_copies, n_terms)
    covariances : array of shape (n_copies, n_terms, n_terms)
    df_complete : float
        Rows less coefficients for a logistic model; events less coefficients for a Cox model.
    """
    fits, matrices = np.asarray(estimates, np.float64), np.asarray(covariances, np.float64)
    if fits.ndim != 2 or len(fits) == 0 or matrices.shape != (*fits.shape, fits.shape[1]):
        raise ValueError(
            "estimates must be copies x terms, and covariances copies x terms x terms; "
            f"got {fits.shape} and {matrices.shape}."
        )
    estimate = fits.mean(axis=0)
    deviations = fits - estimate
    between = deviations.T @ deviations / max(len(fits) - 1, 1)
    return Pooled(estimate, matrices.mean(axis=0), between, len(fits), max(df_complete, 1))
