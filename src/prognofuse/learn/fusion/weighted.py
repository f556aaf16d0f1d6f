"""One level of fusion: a weighted mean of classifiers' risks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import CrossFitted, Named, Panel
from prognofuse.learn.fusion.weighting import Rule, criteria, weigh
from prognofuse.learn.voting import Average


def fuse(panel: Panel, rule: Rule, criterion_weights: ArrayLike | None = None) -> Average:
    """Weigh a fitted panel's members by their held-out scores."""
    scores = np.array([criteria(panel.y, risks, panel.shares) for risks in panel.held_out])
    return Average(panel, weigh(scores, rule, criterion_weights))


@dataclass(eq=False, repr=False)
class WeightedFusion(CrossFitted):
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
    steps, n_splits, enough_events, random_state
        See ``CrossFitted``.

    Attributes
    ----------
    weights_ : dict of str to float
    """

    estimators: Named
    _: KW_ONLY
    rule: Rule = "topsis"
    criterion_weights: Sequence[float] | None = None

    def _build(self, rows: Rows, seed: int) -> Average:
        average = self.fit_in(self._folds(self.steps, rows, seed), rows, seed)
        self.weights_ = average.named_weights
        return average

    def fit_in(self, folds: Folds, rows: Rows, seed: int) -> Average:
        """Fit and weigh the classifiers in folds whose steps are fitted already."""
        panel = Panel.fit(self.estimators, folds, rows, seed)
        return fuse(panel, self.rule, self.criterion_weights)
