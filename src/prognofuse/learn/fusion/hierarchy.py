"""Two levels of fusion: classifiers within each view, then the views (He et al., 2019)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags

from prognofuse.learn.core.folds import ENOUGH_EVENTS, Folds, Rows, Steps
from prognofuse.learn.core.panel import Named, Panel, SteppedClassifier
from prognofuse.learn.fusion.weighted import fuse
from prognofuse.learn.fusion.weighting import Rule
from prognofuse.learn.voting import Average


def fuse_views(
    panels: Mapping[str, Panel], rule: Rule, criterion_weights: ArrayLike | None = None
) -> Average:
    """Fuse each view's fitted panel, then score and fuse the results in the same way."""
    views = {view: fuse(panel, rule, criterion_weights) for view, panel in panels.items()}
    held_out = np.array([average.held_out for average in views.values()])
    upper = replace(next(iter(panels.values())), steps=Steps(), models=views, held_out=held_out)
    return fuse(upper, rule, criterion_weights)


class HierarchicalFusion(SteppedClassifier):
    """Fit every classifier to every view; fuse within each view, then across the views.

    Parameters
    ----------
    estimators : list of (str, classifier)
    views : mapping of str to column positions or to a transformer, optional
        A transformer makes its view from the whole matrix. By default there is one view.
    rule, criterion_weights
        As in ``WeightedFusion``; both levels use them.
    steps : sequence of transformers
        Fitted to each view afresh in every inner fold, and shared by the classifiers.
    n_splits : int, default=5
    enough_events : int or None, default=300
        Skip the remaining folds once this many rows of every class have been held out.
    random_state : int, optional

    Attributes
    ----------
    folds_ : dict of str to Folds
    panels_ : dict of str to Panel
    classifier_weights_ : dict of str to dict of str to float
    view_weights_ : dict of str to float
    """

    def __init__(
        self,
        estimators: Named,
        views: Mapping[str, Any] | None = None,
        *,
        rule: Rule = "topsis",
        criterion_weights: Sequence[float] | None = None,
        steps: Sequence[Any] = (),
        n_splits: int = 5,
        enough_events: int | None = ENOUGH_EVENTS,
        random_state: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.views = views
        self.rule = rule
        self.criterion_weights = criterion_weights
        self.steps = steps
        self.n_splits = n_splits
        self.enough_events = enough_events
        self.random_state = random_state

    def _build(self, rows: Rows, seed: int) -> Average:
        self.seed_, self.folds_, self.panels_ = seed, {}, {}
        for view, steps in self._view_steps().items():
            folds = Folds.fit(steps, rows, self.n_splits, seed, self.enough_events)
            self.folds_[view] = folds
            self.panels_[view] = Panel.fit(self.estimators, folds, rows, seed)
        fused = fuse_views(self.panels_, self.rule, self.criterion_weights)
        self.view_weights_ = fused.named_weights
        self.classifier_weights_ = {
            view: average.named_weights for view, average in fused.panel.models.items()
        }
        return fused

    def reselected(self, selectors: Sequence[Any], rows: Rows) -> Iterator[Average]:
        """The fusion of the same training rows, with each selector in place of the last step.

        Where two selectors keep the same columns of a view in every fold, they share its panel.
        """
        known = {(view, _kept(folds)): self.panels_[view] for view, folds in self.folds_.items()}
        for selector in selectors:
            panels = {}
            for view, (*earlier, _) in self._view_steps().items():
                steps = [*earlier, selector]
                folds = Folds.fit(steps, rows, self.n_splits, self.seed_, self.enough_events)
                key = (view, _kept(folds))
                if key not in known:
                    known[key] = Panel.fit(self.estimators, folds, rows, self.seed_)
                panels[view] = known[key]
            yield fuse_views(panels, self.rule, self.criterion_weights)

    def _view_steps(self) -> dict[str, list[Any]]:
        if not self.views:
            return {"all": list(self.steps)}
        return {
            name: [view if hasattr(view, "fit") else _Columns(view), *self.steps]
            for name, view in self.views.items()
        }

    def _needs_finite(self) -> bool:
        return not all(
            any(get_tags(step).input_tags.allow_nan for step in steps if type(step) is not _Columns)
            for steps in self._view_steps().values()
        )


def _kept(folds: Folds) -> tuple[bytes, ...]:
    """Which columns the last step keeps, on all rows and in each fold."""
    every = [folds.whole, *(fold.steps for fold in folds.inner)]
    return tuple(steps.transformers[-1].get_support().tobytes() for steps in every)


class _Columns(SelectorMixin, BaseEstimator):
    """Keep the columns at the given positions."""

    def __init__(self, positions: Sequence[int]) -> None:
        self.positions = positions

    def fit(self, X: NDArray, y: NDArray) -> Self:
        self.support_ = np.zeros(X.shape[1], dtype=bool)
        self.support_[list(self.positions)] = True
        return self

    def transform(self, X: NDArray) -> NDArray:
        return X[:, self.support_]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        return self.support_
