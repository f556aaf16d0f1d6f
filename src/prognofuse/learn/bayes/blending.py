"""What the blends of classes and of hazards share."""

import numpy as np

from prognofuse.learn.core.data import Floats, Integers

_PRIOR_DEGREES = 4
_MOST_TRIED = 20


def budget(effort: float, n_rows: int) -> float:
    """The share of the sweeps and trees to run. Their noise matters less as patients grow."""
    return effort * float(np.clip(np.sqrt(1000 / n_rows), 0.15, 1))


def columns_tried(share: float, n_columns: int) -> int:
    """How many columns the forest tries at a node."""
    return int(np.clip(round(share * n_columns), 1, _MOST_TRIED))


def row_worth(icc: float, units: Integers) -> Floats:
    """How much of an independent patient each row is worth: 1 over its group's design effect.

    That is `1 + (size - 1) * ICC` (Kish, Survey Sampling, 1965).
    """
    return 1 / (1 + np.clip(icc, 0, 1) * (np.bincount(units)[units] - 1))


def student_prior(deviation: Floats, axes: Floats) -> tuple[float, Floats]:
    """The negative log density of a multivariate Student's t, and its gradient.

    Each row of `axes` is an independent direction, as long as the scale along it. The prior
    holds the weights against weak evidence, and yields to strong.
    """
    precision = np.linalg.inv(axes.T @ axes)
    squared_distance = float(deviation @ precision @ deviation)
    exponent = (_PRIOR_DEGREES + len(deviation)) / 2
    cost = exponent * np.log(1 + squared_distance / _PRIOR_DEGREES)
    return cost, 2 * exponent * precision @ deviation / (_PRIOR_DEGREES + squared_distance)
