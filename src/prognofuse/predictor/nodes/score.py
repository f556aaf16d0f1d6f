"""The node that reduces a wide view to one number."""

from typing import Literal

import numpy as np

from prognofuse.predictor.arrays import Floats, Vector, require
from prognofuse.predictor.nodes.base import Node
from prognofuse.predictor.nodes.linear import Prepare


class Score(Node):
    """`intercept + terms(X) @ weights`, as one column. It is empty where all that it reads is.

    `terms` neither centres nor scales, so the weights are in the columns' own units. Of more than
    two classes each has a score, and `of_class` is its position.
    """

    kind: Literal["score"] = "score"
    name: str  # Of its column in the second stage.
    view: str
    of_class: int | None = None
    terms: Prepare
    weights: Vector
    intercept: float

    def __call__(self, X: Floats) -> Floats:
        scores = self.intercept + self.terms(X) @ self.weights
        scores[np.isnan(X.take(self.terms.source, axis=1)).all(axis=1)] = np.nan
        return scores[:, None]

    def output_width(self, width: int) -> int:
        require(self.terms.output_width(width) == len(self.weights), "a score's terms are uneven")
        require(np.isfinite(self.intercept), "a value is not finite")
        return 1
