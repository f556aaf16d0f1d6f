"""Stacking (Wolpert, Neural Networks 1992), with groups kept together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from prognofuse.learn.core.export import to_node
from prognofuse.learn.core.folds import ENOUGH_EVENTS, Folds, Rows, fresh
from prognofuse.learn.core.panel import Named, Panel, SteppedClassifier
from prognofuse.predictor.nodes import Concat, Node, chain


class Stack(NamedTuple):
    """A fitted panel, and the classifier that reads its members' risks."""

    panel: Panel
    final: Any

    @classmethod
    def fit(cls, panel: Panel, final_estimator: Any = None, seed: int | None = None) -> "Stack":
        """Fit the final classifier, by default logistic regression, to the held-out risks."""
        final = LogisticRegression(max_iter=1000) if final_estimator is None else final_estimator
        return cls(panel, fresh(final, seed).fit(np.hstack(list(panel.held_out)), panel.y))

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.final.predict_proba(np.hstack(list(self.panel.risks(X))))

    def to_node(self) -> Node:
        members = Concat.model_validate({"parts": self.panel.nodes()})
        return self.panel.steps.before(chain(members, to_node(self.final)))


class Stacker(SteppedClassifier):
    """Learn from several classifiers' out-of-fold risks how to combine them.

    The final classifier sees real rows only, so it also undoes the shift that resampling causes.

    Parameters
    ----------
    estimators : list of (str, classifier)
    final_estimator : classifier, optional
        Logistic regression by default.
    steps : sequence of transformers, then samplers
        Fitted afresh in every inner fold, and shared by the classifiers.
    n_splits : int, default=5
        Inner folds; fewer if the smallest class requires it.
    enough_events : int or None, default=300
        Skip the remaining folds once this many rows of every class have been held out.
    random_state : int, optional
        Seeds the splits, and every part that has no seed of its own.

    Attributes
    ----------
    folds_ : Folds
    panel_ : Panel
    final_estimator_ : classifier
    """

    def __init__(
        self,
        estimators: Named,
        final_estimator: Any = None,
        *,
        steps: Sequence[Any] = (),
        n_splits: int = 5,
        enough_events: int | None = ENOUGH_EVENTS,
        random_state: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.steps = steps
        self.n_splits = n_splits
        self.enough_events = enough_events
        self.random_state = random_state

    def _build(self, rows: Rows, seed: int) -> Stack:
        self.folds_ = Folds.fit(self.steps, rows, self.n_splits, seed, self.enough_events)
        self.panel_ = Panel.fit(self.estimators, self.folds_, rows, seed)
        stack = Stack.fit(self.panel_, self.final_estimator, seed)
        self.final_estimator_ = stack.final
        return stack
