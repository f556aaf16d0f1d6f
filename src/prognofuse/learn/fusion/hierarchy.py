"""Two levels of fusion: classifiers within each view, then the views (He et al., 2019)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import get_tags

from prognofuse.learn.core.data import Rows
from prognofuse.learn.core.folds import Folds, Steps
from prognofuse.learn.fusion.weighted import WeightedFusion, fuse
from prognofuse.learn.fusion.weighting import Rule
from prognofuse.learn.preparation import NodeTransformer
from prognofuse.learn.voting import Average
from prognofuse.predictor.nodes import Select


def fuse_views(
    views: Mapping[str, Average], rule: Rule, criterion_weights: ArrayLike | None = None
) -> Average:
    """Weigh the views' fused classifiers by their held-out scores, as if each were one."""
    held_out = np.array([average.held_out for average in views.values()])
    first = next(iter(views.values())).panel
    panel = replace(first, steps=Steps(), models=dict(views), held_out=held_out)
    return fuse(panel, rule, criterion_weights)


@dataclass(eq=False, repr=False)
class HierarchicalFusion(WeightedFusion):
    """Fit every classifier to every view; fuse within each view, then across the views.

    Parameters
    ----------
    estimators : list of (str, classifier)
    views : mapping of str to column positions or to a transformer, optional
        A transformer makes its view from the whole matrix. By default there is one view.
    rule, criterion_weights
        As in ``WeightedFusion``; both levels use them.
    steps, n_splits, enough_events, random_state
        See ``CrossFitted``. Each view gets its own copy of the steps.

    Attributes
    ----------
    folds_ : dict of str to Folds
    panels_ : dict of str to Panel
    classifier_weights_ : dict of str to dict of str to float
    view_weights_ : dict of str to float
    """

    views: Mapping[str, Any] | None = None

    def _build(self, rows: Rows, seed: int) -> Average:
        self.seed_ = seed
        self.folds_ = {
            view: self._folds(steps, rows, seed) for view, steps in self._view_steps().items()
        }
        views = {view: self.fit_in(folds, rows, seed) for view, folds in self.folds_.items()}
        fused = fuse_views(views, self.rule, self.criterion_weights)
        self.panels_ = {view: average.panel for view, average in views.items()}
        self.classifier_weights_ = {view: average.named_weights for view, average in views.items()}
        self.view_weights_ = fused.named_weights
        return fused

    def reselected(self, selectors: Sequence[Any], rows: Rows) -> Iterator[Average]:
        """The fusion of the same training rows, with each selector in place of the last step.

        Where two selectors keep the same columns of a view in every fold, they share its fits.
        """
        fitted = self.model_.panel.models
        known = {(view, _kept(folds)): fitted[view] for view, folds in self.folds_.items()}
        for selector in selectors:
            views = {}
            for view, (*earlier, _) in self._view_steps().items():
                folds = self._folds([*earlier, selector], rows, self.seed_)
                key = (view, _kept(folds))
                if key not in known:
                    known[key] = self.fit_in(folds, rows, self.seed_)
                views[view] = known[key]
            yield fuse_views(views, self.rule, self.criterion_weights)

    def _view_steps(self) -> dict[str, list[Any]]:
        if not self.views:
            return {"all": list(self.steps)}
        return {
            name: [view if hasattr(view, "fit") else _Columns(view), *self.steps]
            for name, view in self.views.items()
        }

    def _allows_nan(self) -> bool:
        return all(
            any(get_tags(step).input_tags.allow_nan for step in steps if type(step) is not _Columns)
            for steps in self._view_steps().values()
        )


def _kept(folds: Folds) -> tuple[bytes, ...]:
    """Which columns the last step keeps, on all rows and in each fold."""
    every = [folds.whole, *(fold.steps for fold in folds.inner)]
    return tuple(steps.transformers[-1].get_support().tobytes() for steps in every)


@dataclass(eq=False, repr=False)
class _Columns(NodeTransformer):
    """Keep the columns at the given positions."""

    positions: Sequence[int]

    def fit(self, X: NDArray, y: NDArray) -> Self:
        self.source_ = np.unique(np.arange(X.shape[1])[list(self.positions)])
        self.node_ = Select(columns=self.source_)
        return self
