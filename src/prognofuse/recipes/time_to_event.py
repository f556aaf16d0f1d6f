"""What the recipes that learn from follow-up share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.learn.core.data import Floats, Training
from prognofuse.learn.core.export import to_node
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.measure.survival import EVENT
from prognofuse.outcomes.target import SCORE, TIME_TO_EVENT, Target
from prognofuse.predictor.nodes import Node, reporting, split_incidence
from prognofuse.recipes.base import Recipe


class TimeToEventRecipe(Recipe):
    """A recipe for follow-up. The model that `_fit` returns ends in an `Incidence` node.

    Attributes
    ----------
    target_ : Target
        The times at which `predict_target` and a saved model give risks.
    """

    learns_from = (TIME_TO_EVENT,)

    def fit(
        self, X: Any, y: Any, groups: ArrayLike | None = None, target: Target | None = None
    ) -> Self:
        """Learn from the training rows. Inner splits keep the rows of one of `groups` together."""
        self._learn(X, y, groups, target)
        return self

    def predict(self, X: Any) -> Floats:
        """Return a score for each row. Higher means that the event comes sooner."""
        return self.predict_target(X)[:, SCORE]

    def predict_risk(self, X: Any, times: ArrayLike) -> Floats:
        """Return the event's cumulative incidence: rows x times."""
        ratios, incidence = split_incidence(to_node(self.model_))
        return incidence.risks(ratios(self._encode(X)), np.atleast_1d(times))

    def to_node(self) -> Node:
        return reporting(super().to_node(), self.target_.times)

    def _learn(
        self, X: Any, y: Any, groups: ArrayLike | None, target: Target | None = None
    ) -> Training:
        y = as_follow_up(y)
        self.target_ = target or Target.of_time_to_event([float(np.median(y["time"]))])
        return super()._learn(X, y, groups)

    def _target(self) -> Target:
        return self.target_

    def _count_outcomes(self, y: Any) -> list[int]:
        return np.bincount(y["status"] == EVENT, minlength=2).tolist()

    def _predict(self, model: Any, rows: Floats) -> Floats:
        return reporting(to_node(model), self.target_.times)(rows)
