"""From a statistic's influences to a 95% interval that stays within the measure's range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from prognofuse.measure.metric import Metric, Scale
from prognofuse.measure.risks.discrimination import fold_shares
from prognofuse.measure.statistic import FEWEST_EVENTS, Codes, Floats, Statistic

_FEWEST_TO_TEST = 5
# Slopes differ between repeats partly by the models' scales, which are allowed for apart. This
# share of the term for overlap was chosen by simulation (benchmarks/coverage.py).
_SLOPE_OVERLAP = 2 / 3
_MOST_LEVERAGE = 0.75  # As in Fay and Graubard, Biometrics 2001;57:1198.
_LEVELS = (np.arange(400) + 0.5) / 400


class Interval(NamedTuple):
    """NaN stands for what these patients cannot tell."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Sampling:
    """How rows were drawn and scored, which is all that an interval needs beside influences."""

    groups: Codes | None = None  # codes 0..G-1, all in use
    n_folds: int = 1  # 1 means a single test set
    likeness: float = 0.0  # of the repeats' folds: 0 if drawn independently, 1 if the same
    n_events: float = np.inf  # patients or groups with the rarest outcome
    instability: float = 1.0  # of the folds' models, from 0 to 1; the most, if it is not known

    def interval(self, metric: Metric, repeats: Sequence[Statistic]) -> Interval:
        """The mean of a metric over repeats of the validation."""
        if metric.scale == "slope":
            return self._slope(repeats)
        return self._interval(repeats, metric.scale, *metric.limits, self.instability)

    def rate(self, rate: Statistic) -> Interval:
        """A share of the rows."""
        return self._interval([rate], "share", 0, 1)

    def difference(
        self, metric: Metric, first: Sequence[Statistic], second: Sequence[Statistic]
    ) -> Interval:
        """First minus second, paired on the same patients and folds."""
        changes = [a - b for a, b in zip(first, second, strict=True)]
        return self.change(changes, metric.limits[1] - metric.limits[0])

    def change(self, changes: Sequence[Statistic], widest: float) -> Interval:
        """Of a contrast between two models, which cannot be further from 0 than `widest`.

        A few events may all favour one model by chance, showing no variance. They get no limits.
        """
        found = self._interval(changes, "plain", -widest, widest)
        if self.n_events < FEWEST_EVENTS:
            return Interval(found.estimate, np.nan, np.nan)
        return found

    def _slope(self, repeats: Sequence[Statistic]) -> Interval:
        """A slope is the effect of one SD of the log odds, over that SD.

        In small cohorts the folds' models are shrunk by very unlike amounts, and the final model
        may be like any of them. So the limits are those of the effect over a fold's SD.
        """
        known = [each for each in repeats if not np.isnan(each.value)]
        if not known or self.n_events < FEWEST_EVENTS:
            return Interval(np.nan, np.nan, np.nan)
        spreads = [np.empty(0) if each.spreads is None else each.spreads for each in known]
        # A repeat of nearly constant risks has a huge slope that says nothing.
        shares = fold_shares(np.array([each @ each + 1e-300 for each in spreads]))
        weighted = [
            Statistic(weight * each.value, weight * _left_out(each), each.size)
            for weight, each in zip(shares * len(known), known, strict=True)
        ]
        value, error = self.standard_error(weighted, self.instability)
        if len(known) > 1:
            fixed = replace(self, n_folds=1).standard_error(weighted)[1]
            share = 1 - (1 - _SLOPE_OVERLAP) * (1 - self.likeness)  # Like repeats count as one.
            error = np.sqrt(fixed**2 + share * (error**2 - fixed**2))
        units = self._units(known)
        rarest = min(known[0].size, self.n_events, units)
        freedom = max(1, (rarest if self.n_folds == 1 else units) - 1)
        if known[0].leverage is not None:
            freedom = min(freedom, self._freedom(weighted))
        ratios = self._ratios_of_scale(np.concatenate(spreads), units)
        if len(ratios) == 1 or not error > 0:
            reach = scipy.special.stdtrit(freedom, 0.975) * error
            return Interval(value, value - reach, value + reach)
        slopes = np.outer(value + error * scipy.special.stdtrit(freedom, _LEVELS), ratios)
        low, high = np.quantile(slopes, [0.025, 0.975], method="hazen")
        return Interval(value, float(min(low, value)), float(max(high, value)))

    def _freedom(self, repeats: Sequence[Statistic]) -> float:
        """Satterthwaite's degrees of freedom for the variance, from how uneven its terms are.

        Under censoring a few patients may stand for many, and the variance rests on those few
        (Pan and Wall, Stat Med 2002;21:1429).
        """
        terms = self._by_unit(repeats).mean(axis=0) ** 2
        unevenness = len(terms) * terms.var(ddof=1)
        return float(2 * terms.sum() ** 2 / unevenness) if unevenness > 0 else np.inf

    def _ratios_of_scale(self, spreads: Floats, units: int) -> Floats:
        """The SD behind the pooled slope over each fold's, less what sampling its rows explains."""
        spreads = spreads[spreads > 1e-9]
        if self.n_folds == 1 or len(spreads) < 2:
            return np.ones(1)
        logs = np.log(spreads @ spreads / spreads.sum() / spreads)
        sampled = 1 / (2 * max(units / self.n_folds - 1, 1))
        real = max(0, 1 - sampled / max(logs.var(ddof=1), 1e-12))
        return np.exp(logs * np.sqrt(real))

    def _interval(
        self,
        repeats: Sequence[Statistic],
        scale: Scale,
        least: float,
        most: float,
        instability: float = 1.0,
    ) -> Interval:
        value, error = self.standard_error(repeats, instability)
        if np.isnan(error):
            return Interval(value, np.nan, np.nan)
        value = float(np.clip(value, least, most))
        quantile = self._quantile(repeats)
        size = min(self._units(repeats), *(each.size for each in repeats if each.size))
        if scale in ("share", "area") and (size < 2 or min(value, 1 - value) < 1e-12):
            low, high = _wilson(value, quantile**2 / size)  # The sample shows no variation.
        elif scale == "share" or (scale == "area" and self.n_folds > 1):
            low, high = _wilson(value, (quantile * error) ** 2 / (value * (1 - value)))
        elif scale == "area":
            # Student's quantile, as for two samples of the smaller class's size.
            student = scipy.special.stdtrit(2 * size - 2, 0.975)
            reach = max(quantile, student) * error / (value * (1 - value))
            low, high = scipy.special.expit(scipy.special.logit(value) + np.array([-reach, reach]))
        elif scale == "log" and value > 0:
            stretch = np.exp(quantile * error / value)
            low, high = value / stretch, value * stretch
        else:
            low, high = value - quantile * error, value + quantile * error
        return Interval(value, float(np.clip(low, least, value)), float(np.clip(high, value, most)))

    def z_test(self, change: Statistic) -> tuple[float, float]:
        """z and its two-sided p. For two AUCs on a test set this is DeLong's test."""
        value, error = self.standard_error([change])
        if min(self.n_events, change.size) < _FEWEST_TO_TEST:
            return np.nan, np.nan
        if not error > 0:
            return (0.0, 1.0) if value == 0 else (np.nan, np.nan)
        z = value / error
        return z, self._two_sided(z, [change])

    def p_value(self, changes: Sequence[Statistic]) -> float:
        """Two-sided, for no change. It is below 0.05 just when `change` leaves out 0."""
        value, error = self.standard_error(changes)
        if self.n_events < FEWEST_EVENTS or np.isnan(error):
            return np.nan
        if not error > 0:
            return 1.0 if value == 0 else np.nan
        return self._two_sided(value / error, changes)

    def _two_sided(self, z: float, repeats: Sequence[Statistic]) -> float:
        if self.groups is None:
            return float(2 * scipy.special.ndtr(-abs(z)))
        return float(2 * scipy.special.stdtr(self._units(repeats) - 1, -abs(z)))

    def standard_error(
        self, repeats: Sequence[Statistic], instability: float = 1.0
    ) -> tuple[float, float]:
        """The mean over the repeats that have a value, and its standard error.

        The patient-level variance treats fitted models as fixed. In cross-validation each
        patient also trains the other folds' models, which adds a covariance. That is about
        `n_folds - 1` times the variance of influences between repeats, and at most one repeat's
        whole variance. Repeats with like folds show only part of the variance that independent
        ones would.

        A single repeat shows none of it. But if the models' noise is the share `instability` of
        the variance, its covariance with the whole is at most the root of that share (Cauchy and
        Schwarz). Two stable models may differ by nothing but noise, so a difference keeps the most.
        """
        known = [each for each in repeats if not np.isnan(each.value)]
        if not known:
            return np.nan, np.nan
        value = float(np.mean([each.value for each in known]))
        if self._units(known) < 2:
            return value, np.nan
        influence = self._by_unit(known)
        variance = np.sum(influence.mean(axis=0) ** 2)
        if self.n_folds > 1:
            overlap = np.sum(influence**2) / len(known)
            if len(known) > 1 and self.likeness < 1:
                between = influence.var(axis=0, ddof=1).sum() / (1 - self.likeness)
                overlap = min(overlap, (self.n_folds - 1) * between)
            else:
                overlap *= np.sqrt(instability)
            variance += overlap
        return value, float(np.sqrt(variance))

    def _by_unit(self, repeats: Sequence[Statistic]) -> Floats:
        """The influences of the independent rows or groups, as repeats x units."""
        if self.groups is None:
            return np.array([each.influence for each in repeats])
        sums = np.array([np.bincount(self.groups, each.influence) for each in repeats])
        return sums * np.sqrt(sums.shape[1] / (sums.shape[1] - 1))

    def _units(self, repeats: Sequence[Statistic]) -> int:
        return len(repeats[0].influence) if self.groups is None else int(self.groups.max()) + 1

    def _quantile(self, repeats: Sequence[Statistic]) -> float:
        if self.groups is None:
            return float(scipy.special.ndtri(0.975))
        return float(scipy.special.stdtrit(self._units(repeats) - 1, 0.975))


def holm(p_values: Floats) -> Floats:
    """Adjusted for testing them all (Holm, Scand J Stat 1979;6:65). A NaN is no test."""
    order = np.argsort(p_values)  # NaN sorts last, and stays NaN.
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(order))
    adjusted = np.minimum(np.maximum.accumulate(remaining * p_values[order]), 1)
    return adjusted[np.argsort(order)]


def adjusted_rand_index(first: Codes, second: Codes) -> float:
    """How alike two ways to divide the same items are (Hubert and Arabie, J Classif 1985)."""

    def pairs_together(labels: Codes) -> int:
        sizes = np.unique(labels, return_counts=True)[1]
        return int(sizes @ (sizes - 1))

    a, b, both = map(pairs_together, (first, second, first * (second.max() + 1) + second))
    if a == b == both:
        return 1.0
    chance = a * b / (len(first) * (len(first) - 1))
    return (both - chance) / ((a + b) / 2 - chance)


def _left_out(statistic: Statistic) -> Floats:
    """The influences, had each row been left out of the fit that gives its residual.

    A heavily weighted row draws the fit towards itself, and so hides part of its influence (Mancl
    and DeRouen, Biometrics 2001;57:126).
    """
    if statistic.leverage is None:
        return statistic.influence
    return statistic.influence / (1 - np.minimum(statistic.leverage, _MOST_LEVERAGE))


def _wilson(share: float, ratio: float) -> tuple[float, float]:
    """Wilson's score limits; `ratio` is the squared quantile over the effective sample size."""
    half = np.sqrt(ratio * share * (1 - share) + ratio**2 / 4)
    return (share + ratio / 2 - half) / (1 + ratio), (share + ratio / 2 + half) / (1 + ratio)
