"""Turn fitted estimators into the plain nodes of a model file."""

import json
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from prognofuse.predictor.nodes import Linear, Node, Select, Trees, chain

_Tree = tuple[Any, Any, Any, Any, Any]  # feature, threshold, left, right, values


def to_node(estimator: Any) -> Node:
    """Return the node that computes an estimator's risks, or a transformer's output.

    Our own estimators have a `to_node` method. Samplers act only in fitting and are left out.
    """
    if hasattr(estimator, "to_node"):
        return estimator.to_node()
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps if not hasattr(step, "fit_resample")]
        return chain(*map(to_node, steps))
    if isinstance(estimator, SelectorMixin):
        return Select(columns=estimator.get_support(indices=True))
    if isinstance(estimator, LogisticRegression):
        return regression_node(estimator.coef_.T, estimator.intercept_)
    if isinstance(estimator, DecisionTreeClassifier):
        return _mean_of_trees([estimator])
    if isinstance(estimator, RandomForestClassifier | ExtraTreesClassifier):
        return _mean_of_trees(estimator.estimators_)
    if hasattr(estimator, "get_booster"):
        return _boosted_trees(estimator.get_booster())
    raise TypeError(f"A {type(estimator).__name__} cannot be stored in a model file.")


def regression_node(weights: np.ndarray, intercept: np.ndarray) -> Linear:
    """A logistic regression: one column of weights for two classes, else one for each class."""
    if len(intercept) == 1:
        return Linear(weights=weights, intercept=intercept, link="logistic")
    return Linear(weights=weights, intercept=intercept, link="softmax")


def _join(trees: list[_Tree]) -> Trees:
    feature, threshold, left, right, values = map(np.concatenate, zip(*trees, strict=True))
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    start, splits = np.repeat(roots, sizes), left >= 0
    return Trees(
        roots=roots,
        feature=np.where(splits, feature, 0),
        threshold=np.where(splits, threshold, 0),
        left=np.where(splits, left + start, -1),
        right=np.where(splits, right + start, -1),
        values=np.where(splits[:, None], 0, values),
        single_precision=True,
    )


def _mean_of_trees(estimators: list[DecisionTreeClassifier]) -> Trees:
    trees = [estimator.tree_ for estimator in estimators]
    return _join(
        [
            (t.feature, t.threshold, t.children_left, t.children_right, t.value[:, 0] / len(trees))
            for t in trees
        ]
    )


def _boosted_trees(booster: Any) -> Node:
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    start = np.atleast_1d(json.loads(learner["learner_model_param"]["base_score"]))
    n_scores = max(1, int(learner["learner_model_param"]["num_class"]))
    if n_scores == 1:
        start = np.log(start / (1 - start))
    trees: list[_Tree] = []
    for tree, target in zip(model["trees"], model["tree_info"], strict=True):
        # One array holds a split's threshold or a leaf's value. XGBoost goes left on "<".
        numbers = np.array(tree["split_conditions"], dtype=np.float32)
        below = np.nextafter(numbers, np.float32(-np.inf))
        values = np.outer(numbers, np.eye(n_scores)[target])
        trees.append(
            (tree["split_indices"], below, tree["left_children"], tree["right_children"], values)
        )
    return chain(_join(trees), regression_node(np.eye(n_scores), np.resize(start, n_scores)))
