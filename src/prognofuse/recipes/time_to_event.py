"""What the recipes that learn from follow-up share."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Floats, Training
from prognofuse.learn.core.export import to_node
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.measure.survival import CENSORED, COMPETING, EVENT
from prognofuse.measure.survival.concordance import harrell_c
from prognofuse.measure.survival.horizons import default_horizons
from prognofuse.messages import message
from prognofuse.outcomes.target import SCORE, TIME_TO_EVENT, Target
from prognofuse.predictor.model import in_steps
from prognofuse.predictor.nodes import Node, reporting, split_incidence
from prognofuse.recipes.base import Recipe
from prognofuse.recipes.parameters import with_parameters


@with_parameters
class TimeToEventRecipe(Recipe):
    """A recipe for follow-up. The model that `_fit` returns ends in an `Incidence` node.

    `y` is a data frame of time and status (0 censored, 1 event, 2 competing event), or a
    structured array as scikit-survival's. `horizon` is a time, or several with the main one
    first; by default they are round times that the training rows' follow-up supports.

    Attributes
    ----------
    target_ : Target
        The times at which `predict_target` and a saved model give risks.
    """

    learns_from = (TIME_TO_EVENT,)

    horizon: float | Sequence[float] | None = None

    def fit(
        self, X: Any, y: Any, groups: ArrayLike | None = None, target: Target | None = None
    ) -> Self:
        """Learn from the training rows. Inner splits keep the rows of one of `groups` together."""
        self._learn(X, y, groups, target)
        return self

    def predict(self, X: Any) -> Floats:
        """Return a score for each row. Higher means that the event comes sooner."""
        return self.predict_target(X)[:, SCORE]

    def predict_risk(self, X: Any, times: ArrayLike, cause: int = EVENT) -> Floats:
        """Return the event's cumulative incidence, rows x times; with `cause=2`, its rival's."""
        rows = self._encode(X)
        ratios, incidence = split_incidence(to_node(self.model_))
        return incidence.risks(ratios(rows), *incidence.check_request(times, cause))

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's risks of no event and of one, by the main horizon."""
        values = self.predict_target(X)
        return self.target_.class_risks(values)

    def score(self, X: Any, y: Any) -> float:
        """Return Harrell's C. A patient with a competing event counts as never having the event."""
        y, scores = as_follow_up(y), self.predict(X)
        check_consistent_length(scores, y)
        weights, one_fold = np.ones(len(y)), np.zeros(len(y), dtype=np.intp)
        return harrell_c(y["time"], y["status"], scores, weights, one_fold).value

    def held_out_risks(self) -> Floats | None:
        """Return training rows' risks by the main horizon from inner fits that left them out.

        They are spread as new patients' risks will be, while those of rows that a model has seen
        are more extreme. None if the recipe made no such fits.
        """
        if (log_ratios := self._held_out_ratios()) is None:
            return None
        _, incidence = split_incidence(to_node(self.model_))
        return incidence.risks(log_ratios, np.array(self.target_.horizons[:1]))[:, 0]

    def _held_out_ratios(self) -> Floats | None:
        return None

    def to_node(self) -> Node:
        return reporting(super().to_node(), self.target_.times)

    def _learn(
        self, X: Any, y: Any, groups: ArrayLike | None, target: Target | None = None
    ) -> Training:
        y = as_follow_up(y)
        if EVENT not in y["status"]:
            raise InputError("recipe.follow_up.no_event")
        if target is None and COMPETING in y["status"] and CENSORED not in y["status"]:
            warnings.warn(str(message("recipe.follow_up.none_censored")), stacklevel=3)
        competing = [str(COMPETING)] if COMPETING in y["status"] else []
        self.target_ = target or Target.of_time_to_event(self._horizons(y), competing=competing)
        return super()._learn(X, y, groups)

    def _horizons(self, y: NDArray) -> list[float]:
        if self.horizon is None:
            return list(default_horizons(y["time"], y["status"]))
        last = y["time"].max()
        try:
            horizons = np.asarray(self.horizon, dtype=np.float64).ravel().tolist()
        except (TypeError, ValueError):
            horizons = []
        if not (horizons and all(0 < each <= last for each in horizons)):
            raise InputError("recipe.follow_up.bad_horizon", given=repr(self.horizon), last=last)
        return list(dict.fromkeys(horizons))

    def _target(self) -> Target:
        return self.target_

    def _count_outcomes(self, y: Any) -> list[int]:
        return np.bincount(y["status"] == EVENT, minlength=2).tolist()

    def _predict(self, model: Any, rows: Floats) -> Floats:
        return in_steps(reporting(to_node(model), self.target_.times), rows)
