"""The forest as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.learn.core.classifier import RiskMixin
from prognofuse.learn.core.data import Rows
from prognofuse.learn.forest.cutting import CutForests
from prognofuse.learn.forest.settings import ForestSettings, Limits
from prognofuse.learn.forest.trees import Plan
from prognofuse.predictor import nodes


class Forest(RiskMixin, ForestSettings):
    """Gini trees on columns binned to bytes.

    Each node's random numbers come from its path, so a forest with fewer trees, less depth or a
    larger split size is exactly a truncation of a larger one: see `cut`.

    Parameters
    ----------
    n_estimators : int, default=100
        Number of trees. The mode "tree" grows one.
    mode : {"random-forest", "extra-trees", "bagging", "tree"}, default="random-forest"
        Breiman's forest (2001), Geurts's extremely randomised trees (2006), bagged trees that see
        every column, or one decision tree.
    max_depth : int or None, default=None
    min_samples_split : int, default=2
    min_samples_leaf : int, default=1
        Both sizes count distinct rows.
    max_features : "sqrt", int, float or None, default=None
        Columns tried at each node: a number or a share. None leaves it to the mode.
    bootstrap : bool or None, default=None
        None leaves it to the mode, but `oob_risks` turns it on.
    max_samples : float, default=1.0
        A bootstrap's draws, as a share of the rows or groups.
    oob_risks : bool, default=False
        Whether to compute `oob_risks_`.
    n_jobs : int or None, default=None
        Threads; None is one and -1 is all. The result does not depend on it.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    trees_ : Trees
    feature_importances_ : ndarray of shape (n_features_in_,)
        Shares of the fall in Gini impurity.
    oob_risks_ : ndarray of shape (n_rows, n_classes)
        Each training row's risks from the trees that drew neither it nor its group. A row that
        every tree drew gets the class shares.
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees. Given `groups`, the bootstrap draws whole groups instead of rows."""
        rows, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        plan = self.plan(rows, codes, len(self.classes_), sample_weight, groups)
        self.trees_ = plan.grow_all(effective_n_jobs(self.n_jobs))
        if self.oob_risks:
            self.oob_risks_ = self._out_of_bag(plan, rows, codes)
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The trees' mean class shares."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return self.trees_.votes(rows) / len(self.trees_.root)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.trees_.importances(self.n_features_in_)

    def cut(self, **limits: int) -> Self:
        """The forest that a stricter `n_estimators`, `max_depth` or `min_samples_split` grows."""
        check_is_fitted(self)
        smaller = clone(self).set_params(**limits, oob_risks=False)
        if self.oob_risks:
            smaller.bootstrap = True
        grown, wanted = self.limits(), smaller.limits()
        if grown.loosest(wanted) != grown or limits.keys() - set(Limits._fields):
            raise ValueError(
                "A cut can only lower n_estimators or max_depth, or raise min_samples_split; "
                f"got {limits}."
            )
        for name in vars(self).keys() & {"classes_", "n_features_in_", "feature_names_in_"}:
            setattr(smaller, name, getattr(self, name))
        smaller.trees_ = self.trees_.cut(*wanted)
        return smaller

    def candidate_predictor(self, folds: Sequence[tuple[Rows, Rows]]) -> CutForests:
        """Let a `Tuner` score candidates by cutting forests instead of growing each."""
        return CutForests(self, folds)

    def to_node(self) -> nodes.Trees:
        return self.trees_.to_node()

    def _out_of_bag(
        self, plan: Plan, X: NDArray[np.float64], y: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        if len(plan.sample.y) < len(X):
            raise ValueError("oob_risks=True needs every sample_weight to be above zero.")
        votes, _ = plan.out_of_bag_votes(self.trees_, X)
        votes[~votes.any(axis=1)] = np.bincount(y, plan.sample.weight)
        return votes / votes.sum(axis=1, keepdims=True)
