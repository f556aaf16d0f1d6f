"""Ridge Cox regression, of each cause's hazard."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from prognofuse.learn.core.data import Floats
from prognofuse.learn.survival.baseline import fit_incidence, n_causes
from prognofuse.measure.survival.cox import CoxProblem, stratified
from prognofuse.predictor.nodes import Linear, Node, chain


@dataclass(eq=False, repr=False, kw_only=True)
class RidgeCox(BaseEstimator):
    penalty: float | None = None
    random_state: int | None = None

    def fit(self, X: Floats, y: NDArray, groups: NDArray | None = None) -> Self:
        self.penalty_ = self.penalty or float(X.shape[1])
        causes = (y["status"] == cause + 1 for cause in range(n_causes(y)))
        problems = (CoxProblem(X, stratified(y["time"], event)) for event in causes)
        weights = np.column_stack([each.solve(self.penalty_).coefficients for each in problems])
        ratios = Linear(weights=weights, intercept=np.zeros(weights.shape[1]))
        self.node_ = chain(ratios, fit_incidence(ratios(X), y))
        return self

    def to_node(self) -> Node:
        return self.node_
