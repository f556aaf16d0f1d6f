"""Whether a column of numbers is in another unit than in development.

A unit multiplies every value, so positive measurements are compared on the log scale. Another case
mix moves them too, but by less, and leaves many of them within the development range.
"""

import math
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.applicability.checks.reference import IQR_IN_SDS, Reference
from prognofuse.predictor.arrays import Floats

FEWEST_PATIENTS = 5
_NEARLY_ALL = 0.8
_LEAST_FOLD, _LEAST_SKEWED_FOLD, _HUGE_FOLD = 2.5, 6, 70
_REACH, _FAR, _NOTABLE = 5, 3, 1.5  # In SDs of the logarithms.
_NARROW, _NARROW_FOLD = 0.25, 1.85  # An SD of the logarithms, and the fold that it rules out.
_MEDIAN_ERROR = math.sqrt(math.pi / 2)  # A median's standard error, as a multiple of the mean's.
_FALSE_ALARMS = 0.001  # The chance that any column of a table differs by luck alone.
_POWERS_OF_TEN = (10, 100, 1e3, 1e4, 1e6, 1e9)


class Scale(NamedTuple):
    """How a column differs. `ratio` is of the medians, new to old, where both are positive.

    other: evidently another unit. mixed: so is the `far_share` of the values, but not the rest.
    doubtful: another case mix could explain it.
    """

    verdict: Literal["other", "mixed", "doubtful"]
    ratio: float | None = None
    far_share: float = 0
    error: float = 0  # The standard error of the ratio's logarithm.


def judge_scale(reference: Reference, values: Floats, n_columns: int = 1) -> Scale | None:
    """None if nothing is amiss, or if too few patients have a value to tell."""
    values = values[~np.isnan(values)]
    if len(values) < FEWEST_PATIENTS or not reference.has_range or reference.low == reference.high:
        return None
    if reference.low < 0:
        return _judge_signed(reference, values)
    median = float(np.median(values))
    if median < 0 or (reference.low > 0 and np.mean(values < 0) > 1 / 3):  # Standardised, perhaps.
        stretched = len(np.unique(values[values < 0])) > 2  # Else it is a code for "no value".
        return Scale("other") if stretched and reference.seems_unsigned else None
    # Codes for "no value" are whole numbers. These are logarithms, or the like.
    negative = values[values < 0]
    n_fractions = len(np.unique(negative[negative % 1 > 0]))
    if n_fractions >= max(3, len(values) / 20) and reference.seems_unsigned:
        return Scale("other")
    if median > 0 and reference.typical > 0:
        found = _judge_logarithms(reference, values, median / reference.typical, n_columns)
    else:
        found = _judge_mostly_zero(reference, values[values > 0])
    if found and found.verdict == "other":
        return found
    return _judge_mixture(reference, values) or found


def is_far(reference: Reference, values: Floats) -> np.ndarray:
    """Which values lie so far outside the development range that another unit is likely."""
    return is_beyond(values, *far_limits(reference))


def far_limits(reference: Reference) -> tuple[float, float, float]:
    """Values are far from the first of these up to the second, and above the third."""
    low, high = reference.low, reference.high
    if low == high:
        return -math.inf, -math.inf, math.inf
    if low < 0:
        return -math.inf, low - 2 * (high - low), high + 2 * (high - low)
    least_comparable = 0 if reference.zero_is_far else math.ulp(0)
    return least_comparable, low / _LEAST_FOLD, _LEAST_FOLD * high


def is_beyond(values: Floats, least: ArrayLike, below: ArrayLike, above: ArrayLike) -> np.ndarray:
    """`is_far`, given the `far_limits` of all the values or of each."""
    return np.greater(values, above) | (np.greater_equal(values, least) & np.less(values, below))


def likely_factor(reference: Reference, ratio: float, error: float) -> float | None:
    """The usual conversion that would best undo this ratio, if any comes near."""
    own = reference.quantity.factors if reference.quantity else ()
    distance = abs(math.log(ratio))
    # With a rough ratio, the next power of ten would be as likely.
    powers = _POWERS_OF_TEN if 2.5 * error < math.log(10) / 2 else ()
    for factors in (own, powers):
        best = min(factors, key=lambda factor: abs(math.log(factor) - distance), default=None)
        if best and abs(math.log(best) - distance) < distance / 4:
            return best if ratio < 1 else 1 / best
    return None


def _judge_logarithms(
    reference: Reference, values: Floats, ratio: float, n_columns: int
) -> Scale | None:
    distance, rises = abs(math.log(ratio)), ratio > 1
    spread, widest = reference.log_spreads
    error = _MEDIAN_ERROR * spread * math.sqrt(1 / len(values) + 1 / max(reference.n, 1))
    if not reference.has_median:  # The middle of a range is a poor guess at the median.
        error = math.hypot(error, spread / 3)
    outside = np.mean(values > reference.high if rises else values < reference.low)
    by_chance = distance < -NormalDist().inv_cdf(_FALSE_ALARMS / n_columns / 2) * error
    if ratio == 1 or (by_chance and outside < _NEARLY_ALL):
        return None
    # A unit moves the high values too. The median alone can lie anywhere among amounts near 0.
    if reference.quartiles:
        upper = float(np.quantile(values, 0.75)) / reference.quartiles[2]
    else:
        upper = ratio if rises else values.max() / reference.high
    in_step = math.log(upper) / math.log(ratio) > 0.5
    if (
        in_step
        and distance >= math.log(_reach(reference, rises))
        and (
            outside >= _NEARLY_ALL
            or distance >= _FAR * widest
            or (distance >= math.log(_HUGE_FOLD) and distance >= _NOTABLE * spread)
            or (distance >= _NOTABLE * spread and _fits_a_factor(reference, values, ratio, error))
        )
    ):
        return Scale("other", ratio, error=error)
    if outside >= _NEARLY_ALL and _is_rescaled_whole(reference, values, distance):
        return Scale("other", ratio, error=error)
    notable = distance >= np.clip(_NOTABLE * spread, math.log(2), math.log(_LEAST_SKEWED_FOLD))
    return Scale("doubtful", ratio) if notable else None


def _reach(reference: Reference, rises: bool) -> float:
    """How many times another case mix may raise or lower the median."""
    quantity = reference.quantity
    if quantity and (own := quantity.rise if rises else quantity.fall):
        return own
    # What varies more between patients also varies more between cohorts.
    least, most = math.log(_LEAST_FOLD), math.log(_LEAST_SKEWED_FOLD)
    return math.exp(min(max(_REACH * reference.log_spreads[0], least), most))


def _fits_a_factor(reference: Reference, values: Floats, ratio: float, error: float) -> bool:
    """Whether a usual conversion restores both the median and the spread, and not by chance."""
    factor = likely_factor(reference, ratio, error)
    if factor is None or error > 0.25:
        return False
    return abs(math.log(ratio * factor)) < 2.5 * error + 0.05 and _keeps_spread(reference, values)


def _is_rescaled_whole(reference: Reference, values: Floats, distance: float) -> bool:
    """Whether a narrow column of no known quantity has about doubled or halved, spread and all.

    So do pounds for kilograms. Older or sicker patients would have another spread.
    """
    is_narrow = reference.log_spreads[0] < _NARROW
    if reference.quantity or reference.is_feature:
        return False
    return is_narrow and distance >= math.log(_NARROW_FOLD) and _keeps_spread(reference, values)


def _keeps_spread(reference: Reference, values: Floats) -> bool:
    """Whether the logarithms vary as much as in development, as they do in any unit."""
    q1, q3 = np.quantile(values, [0.25, 0.75])
    return q1 > 0 and 2 / 3 < math.log(q3 / q1) / IQR_IN_SDS / reference.log_spreads[0] < 3 / 2


def _judge_mostly_zero(reference: Reference, amounts: Floats) -> Scale | None:
    """Amounts such as pack-years, of which only those above 0 show a unit."""
    if len(amounts) < FEWEST_PATIENTS:
        return None
    above = np.mean(amounts > reference.high) >= _NEARLY_ALL
    too_large = above and np.median(amounts) >= _LEAST_FOLD * reference.high
    # Counts are often 1, however large the largest was.
    too_small = amounts.max() < (reference.mean or reference.high / 50) / 5 and np.any(amounts % 1)
    return Scale("other") if too_large or too_small else None


def _judge_signed(reference: Reference, values: Floats) -> Scale | None:
    """Values of either sign have no logarithm, so their place and width are compared."""
    low, high = reference.low, reference.high
    beyond = np.mean((values < low - (high - low) / 2) | (values > high + (high - low) / 2))
    bulk = (
        reference.quartiles[2] - reference.quartiles[0]
        if reference.quartiles
        else (high - low) / 20
    )
    # A new unit shrinks every value towards 0.
    shrunk = np.ptp(values) > 0 and np.abs(values).max() < bulk / 20
    if shrunk or (beyond >= 0.5 and np.sum(is_far(reference, values)) >= 3):
        return Scale("other")
    return Scale("doubtful") if beyond >= 0.5 else None


def _judge_mixture(reference: Reference, values: Floats) -> Scale | None:
    """Whether a tenth of the patients, and at least five, lie where no case mix could put them."""
    least, most = reference.possible or (0, math.inf)
    amounts = values[(values > 0) & (values >= least) & (values <= most)]
    above = np.sum(amounts > reference.high * _reach(reference, rises=True))
    below = np.sum(amounts < reference.low / _reach(reference, rises=False))
    zeros = np.sum(values == 0) if reference.zero_is_far and least == 0 else 0
    n_far = int(max(above, below, zeros))
    is_mixed = n_far >= max(FEWEST_PATIENTS, len(values) / 10)
    return Scale("mixed", far_share=n_far / len(values)) if is_mixed else None
