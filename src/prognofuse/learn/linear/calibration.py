"""Recalibration of risks on held-out training rows."""

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.predictor.nodes import Linear, Node, chain

_LEAST_SLOPE = 0.01


class Recalibration:
    """Learn `softmax(slope * log(risks) + shift)`: for two classes, logistic recalibration.

    The slope stays positive, so that chance on few patients cannot reverse their ranking.

    Parameters
    ----------
    slope_spread : float, default=1.0
        Standard deviation of a normal prior on the slope, centred on 1.
    floor : float, default=0.01
        Share of equal risks mixed in first, so that a risk of 0 or 1 has finite odds.
    """

    def __init__(self, *, slope_spread: float = 1.0, floor: float = 0.01) -> None:
        self.slope_spread = slope_spread
        self.floor = floor

    def fit(self, risks: Floats, y: Integers) -> Self:
        """Learn from held-out risks and class positions."""
        n_classes = risks.shape[1]
        soften = Linear(
            weights=(1 - self.floor) * np.eye(n_classes),
            intercept=np.full(n_classes, self.floor / n_classes),
            link="log",
        )
        scores, observed = soften(risks), np.eye(n_classes)[y]

        def loss(theta: Floats) -> tuple[float, Floats]:
            log_risks = log_softmax(theta[0] * scores + theta[1:], axis=1)
            error = np.exp(log_risks) - observed
            # The faint prior on the shifts only keeps them finite when a class is absent.
            pull = np.append((theta[0] - 1) / self.slope_spread**2, theta[1:] / 100)
            prior = pull @ np.append(theta[0] - 1, theta[1:]) / 2
            gradient = np.append((error * scores).sum(), error.sum(axis=0)) + pull
            return prior - (observed * log_risks).sum(), gradient

        bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * n_classes
        theta = minimize(loss, np.eye(n_classes + 1)[0], jac=True, bounds=bounds, tol=1e-12).x
        self.slope_, self.shift_ = float(theta[0]), theta[1:]
        weights = self.slope_ * np.eye(n_classes)
        self.node_ = chain(soften, Linear(weights=weights, intercept=self.shift_, link="softmax"))
        return self

    def transform(self, risks: Floats) -> Floats:
        """Return the recalibrated risks."""
        return self.node_(risks)

    def to_node(self) -> Node:
        return self.node_
