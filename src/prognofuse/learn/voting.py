"""Hard and soft voting."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import Named, Panel, SteppedClassifier
from prognofuse.predictor.nodes import Linear, Node, WeightedSum, chain


class Average(NamedTuple):
    """The weighted mean of a fitted panel's risks. The weights sum to 1."""

    panel: Panel
    weights: NDArray

    @property
    def held_out(self) -> NDArray:
        return np.tensordot(self.weights, self.panel.held_out, axes=1)

    @property
    def named_weights(self) -> dict[str, float]:
        return dict(zip(self.panel.models, self.weights.tolist(), strict=True))

    def predict_proba(self, X: NDArray) -> NDArray:
        return np.tensordot(self.weights, self.panel.risks(X), axes=1)

    def to_node(self) -> Node:
        total = WeightedSum.model_validate({"parts": self.panel.nodes(), "weights": self.weights})
        return self.panel.steps.before(total)


class Plurality(NamedTuple):
    """Each member of a fitted panel votes for the class with the largest ``risk / cut-off``.

    The result is the share of the votes times the cut-offs, normalised, so that the same
    cut-offs applied to it name the class with most votes.
    """

    panel: Panel
    cutoffs: NDArray

    @property
    def held_out(self) -> NDArray:
        return self._tally(self.panel.held_out)

    def predict_proba(self, X: NDArray) -> NDArray:
        return self._tally(self.panel.risks(X))

    def _tally(self, risks: NDArray) -> NDArray:
        choices = np.argmax(risks / self.cutoffs, axis=2)
        votes = np.eye(len(self.cutoffs))[choices].sum(axis=0) * self.cutoffs
        return votes / votes.sum(axis=1, keepdims=True)

    def to_node(self) -> Node:
        zeros = np.zeros(len(self.cutoffs))
        choose = Linear(weights=np.diag(1 / self.cutoffs), intercept=zeros, link="vote")
        ballots = [chain(node, choose) for node in self.panel.nodes()]
        votes = WeightedSum(parts=tuple(ballots), weights=np.ones(len(ballots)))
        share = Linear(weights=np.diag(self.cutoffs), intercept=zeros, link="normalise")
        return self.panel.steps.before(chain(votes, share))


def vote(panel: Panel, voting: str, cutoffs: NDArray) -> Average | Plurality:
    """Give each member of a fitted panel one "soft" or "hard" vote; hard ones use the cut-offs."""
    if voting == "soft":
        return Average(panel, np.full(len(panel.models), 1 / len(panel.models)))
    if voting == "hard":
        return Plurality(panel, cutoffs)
    raise ValueError(f"voting must be soft or hard; got {voting!r}.")


@dataclass(eq=False, repr=False)
class Voter(SteppedClassifier):
    """Let several classifiers vote.

    Parameters
    ----------
    estimators : list of (str, classifier)
    voting : {"soft", "hard"}, default="soft"
        Average the risks, or give each class's share of the votes.
    steps, random_state
        See ``SteppedClassifier``.

    Attributes
    ----------
    panel_ : Panel
    """

    estimators: Named
    _: KW_ONLY
    voting: Literal["soft", "hard"] = "soft"

    def _build(self, rows: Rows, seed: int) -> Average | Plurality:
        no_folds = Folds.none(self.steps, rows, seed)
        self.panel_ = Panel.fit(self.estimators, no_folds, rows, seed)
        return vote(self.panel_, self.voting, cutoffs=np.ones_like(self.panel_.shares))
