"""First-order features, and the binning that texture starts from (IBSI 2.7, 3.3 and 3.4)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prognofuse.extract.radiomics.families.lattice import entropy

_PERCENTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


def bins_of_width(values: NDArray[Any], width: float) -> NDArray[np.intp]:
    """Each value's bin, from 1. Edges lie at multiples of `width`."""
    bins = np.floor(np.divide(values, width, dtype=np.float64))
    bins -= bins.min() - 1
    return bins.astype(np.intp)


def bins_by_count(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Each value's bin, from 1, among `count` equal bins. A flat region takes the middle one."""
    low, high = values.min(), values.max()
    if low == high:
        return np.full(len(values), count // 2 + 1)
    return np.searchsorted(np.linspace(low, high, count + 1)[:-1], values, side="right")


def histogram_features(counts: NDArray[np.intp]) -> dict[str, float]:
    """The two first-order features that depend on the binning."""
    p = counts / counts.sum()
    return {"Entropy": float(entropy(p)), "Uniformity": float(p @ p)}


def first_order(values: NDArray[Any], voxel_volume: float, shift: float) -> dict[str, float]:
    """The other first-order features. Kurtosis is not excess; moments divide by N."""
    x = values.astype(np.float64)
    x.sort()
    count, low, high = len(x), x[0], x[-1]
    place = _PERCENTILES * (count - 1)
    below = place.astype(int)
    p10, p25, median, p75, p90 = x[below] + (x[below + 1] - x[below]) * (place - below)
    middle = x[x.searchsorted(p10, "left") : x.searchsorted(p90, "right")]
    robust_deviation = np.abs(middle - middle.mean()).mean() if len(middle) else math.nan
    mean = x.mean() if low < high else low
    x -= mean
    squares = x * x
    variance = squares.mean()
    energy = count * (variance + (mean + shift) ** 2)
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": energy,
        "InterquartileRange": p75 - p25,
        "Kurtosis": squares @ squares / count / variance**2 if variance else 0.0,
        "Maximum": high,
        "MeanAbsoluteDeviation": np.abs(x).mean(),
        "Mean": mean,
        "Median": median,
        "Minimum": low,
        "Range": high - low,
        "RobustMeanAbsoluteDeviation": robust_deviation,
        "RootMeanSquared": math.sqrt(energy / count),
        "Skewness": squares @ x / count / variance**1.5 if variance else 0.0,
        "StandardDeviation": math.sqrt(variance),
        "TotalEnergy": energy * voxel_volume,
        "Variance": variance,
    }
