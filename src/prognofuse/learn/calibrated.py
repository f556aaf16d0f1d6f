"""Recalibrate a classifier on real, held-out training rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from prognofuse.learn.core.export import to_node
from prognofuse.learn.core.folds import ENOUGH_EVENTS, Folds, Rows
from prognofuse.learn.core.panel import Panel, SteppedClassifier
from prognofuse.learn.linear.calibration import Recalibration
from prognofuse.predictor.nodes import Node, chain


class Recalibrated(NamedTuple):
    """A fitted model, followed by a recalibration."""

    model: Any
    recalibration: Recalibration

    @classmethod
    def member(cls, panel: Panel, name: str) -> "Recalibrated":
        """One member of a panel, recalibrated on its held-out risks."""
        return cls(panel.member(name), Recalibration().fit(panel.only(name).held_out[0], panel.y))

    @classmethod
    def fit(cls, estimator: Any, folds: Folds, rows: Rows, seed: int) -> "Recalibrated":
        """Fit one classifier to all rows, and recalibrate it in the folds."""
        return cls.member(Panel.fit([("only", estimator)], folds, rows, seed), "only")

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.recalibration.transform(self.model.predict_proba(X))

    def to_node(self) -> Node:
        return chain(to_node(self.model), self.recalibration.to_node())


class Calibrated(SteppedClassifier):
    """A classifier whose risks are recalibrated on its out-of-fold predictions.

    Parameters
    ----------
    estimator : classifier
    steps : sequence of transformers, then samplers
        Fitted afresh in every inner fold, so that only real rows are scored.
    n_splits : int, default=5
    enough_events : int or None, default=300
        Skip the remaining folds once this many rows of every class have been held out.
    random_state : int, optional
    """

    def __init__(
        self,
        estimator: Any,
        *,
        steps: Sequence[Any] = (),
        n_splits: int = 5,
        enough_events: int | None = ENOUGH_EVENTS,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.steps = steps
        self.n_splits = n_splits
        self.enough_events = enough_events
        self.random_state = random_state

    def _build(self, rows: Rows, seed: int) -> Recalibrated:
        folds = Folds.fit(self.steps, rows, self.n_splits, seed, self.enough_events)
        return Recalibrated.fit(self.estimator, folds, rows, seed)
