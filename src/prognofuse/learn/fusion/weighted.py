"""One level of fusion: a weighted mean of classifiers' risks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.learn.core.folds import ENOUGH_EVENTS, Folds, Rows
from prognofuse.learn.core.panel import Named, Panel, SteppedClassifier
from prognofuse.learn.fusion.weighting import Rule, criteria, weigh
from prognofuse.learn.voting import Average


def fuse(panel: Panel, rule: Rule, criterion_weights: ArrayLike | None = None) -> Average:
    """Weigh a fitted panel's members by their held-out scores."""
    scores = np.array([criteria(panel.y, risks, panel.shares) for risks in panel.held_out])
    return Average(panel, weigh(scores, rule, criterion_weights))


class WeightedFusion(SteppedClassifier):
    """Average classifiers' risks, with weights from their out-of-fold scores.

    The scores are accuracy, AUC, specificity and sensitivity, with the cut-off at the class shares
    of the training rows.

    Parameters
    ----------
    estimators : list of (str, classifier)
    rule : str, default="topsis"
        "strict-topsis" weighs by closeness to the ideal scores, and "additive" by summed scores;
        "topsis" is the first for three or more candidates, else the second. "wf1" weighs by
        accuracy, "wf2" by its lead over the worst, and "wf3" by the square of that lead.
    criterion_weights : sequence of four floats, optional
        How much each score counts; equally by default.
    steps : sequence of transformers, then samplers
        Fitted afresh in every inner fold, and shared by the classifiers.
    n_splits : int, default=5
    enough_events : int or None, default=300
        Skip the remaining folds once this many rows of every class have been held out.
    random_state : int, optional

    Attributes
    ----------
    weights_ : dict of str to float
    """

    def __init__(
        self,
        estimators: Named,
        *,
        rule: Rule = "topsis",
        criterion_weights: Sequence[float] | None = None,
        steps: Sequence[Any] = (),
        n_splits: int = 5,
        enough_events: int | None = ENOUGH_EVENTS,
        random_state: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.rule = rule
        self.criterion_weights = criterion_weights
        self.steps = steps
        self.n_splits = n_splits
        self.enough_events = enough_events
        self.random_state = random_state

    def _build(self, rows: Rows, seed: int) -> Average:
        folds = Folds.fit(self.steps, rows, self.n_splits, seed, self.enough_events)
        panel = Panel.fit(self.estimators, folds, rows, seed)
        average = fuse(panel, self.rule, self.criterion_weights)
        self.weights_ = average.named_weights
        return average
