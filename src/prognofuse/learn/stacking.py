"""Stacking (Wolpert, Neural Networks 1992), with groups kept together."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.export import to_node
from prognofuse.learn.core.folds import seeded_clone
from prognofuse.learn.core.panel import CrossFitted, Named, Panel
from prognofuse.predictor.nodes import Concat, Node, chain


class Stack(NamedTuple):
    """A fitted panel, and the classifier that reads its members' risks."""

    panel: Panel
    final: Any

    @classmethod
    def fit(cls, panel: Panel, final_estimator: Any = None, seed: int | None = None) -> "Stack":
        """Fit the final classifier, by default logistic regression, to the held-out risks."""
        final = LogisticRegression(max_iter=1000) if final_estimator is None else final_estimator
        return cls(panel, seeded_clone(final, seed).fit(np.hstack(list(panel.held_out)), panel.y))

    @property
    def held_out(self) -> NDArray:
        """The risks that the members' held-out ones lead to."""
        return self.final.predict_proba(np.hstack(list(self.panel.held_out)))

    def predict_proba(self, X: NDArray) -> NDArray:
        return self.final.predict_proba(np.hstack(list(self.panel.risks(X))))

    def to_node(self) -> Node:
        members = Concat.model_validate({"parts": self.panel.nodes()})
        return self.panel.steps.before(chain(members, to_node(self.final)))


@dataclass(eq=False, repr=False)
class Stacker(CrossFitted):
    """Learn from several classifiers' out-of-fold risks how to combine them.

    The final classifier sees real rows only, so it also undoes the shift that resampling causes.

    Parameters
    ----------
    estimators : list of (str, classifier)
    final_estimator : classifier, optional
        Logistic regression by default.
    steps, n_splits, enough_events, random_state
        See ``CrossFitted``.

    Attributes
    ----------
    folds_ : Folds
    panel_ : Panel
    final_estimator_ : classifier
    """

    estimators: Named
    final_estimator: Any = None

    def _build(self, rows: Rows, seed: int) -> Stack:
        self.folds_ = self._folds(self.steps, rows, seed)
        self.panel_ = Panel.fit(self.estimators, self.folds_, rows, seed)
        stack = Stack.fit(self.panel_, self.final_estimator, seed)
        self.final_estimator_ = stack.final
        return stack
