"""The average of a ridge regression and a forest."""

import numpy as np

from prognofuse.learn.classifier import RiskClassifier
from prognofuse.learn.data import Floats, Integers
from prognofuse.learn.export import to_node
from prognofuse.learn.forest import Forest
from prognofuse.learn.ridge import RidgeLogistic
from prognofuse.predictor.nodes import Node, WeightedSum


class Blend(RiskClassifier):
    """The average of a ridge regression and a forest."""

    def __init__(self, *, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _fit(self, X: Floats, y: Integers, groups: np.ndarray | None) -> None:
        leaf = max(3, int(len(y) ** 0.5 / 3))
        self.members_ = [
            RidgeLogistic(random_state=self.random_state).fit(X, y, groups),
            Forest(min_samples_leaf=leaf, random_state=self.random_state).fit(X, y, groups=groups),
        ]

    def _risks(self, X: Floats) -> Floats:
        return np.mean([member.predict_proba(X) for member in self.members_], axis=0)

    def to_node(self) -> Node:
        return WeightedSum(parts=tuple(map(to_node, self.members_)), weights=np.full(2, 0.5))
