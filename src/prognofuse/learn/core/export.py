"""Turn fitted estimators into the plain nodes of a model file."""

import json
from typing import Any

import numpy as np

from prognofuse.predictor.nodes import Linear, Node, Select, Trees, chain


def to_node(estimator: Any) -> Node:
    """Return the node that computes an estimator's risks, or a transformer's output.

    Our own estimators have a `to_node` method. Samplers act only in fitting and are left out.
    """
    if hasattr(estimator, "to_node"):
        return estimator.to_node()
    if hasattr(estimator, "named_steps"):  # A pipeline.
        steps = [step for _, step in estimator.steps if not hasattr(step, "fit_resample")]
        return chain(*map(to_node, steps))
    if hasattr(estimator, "get_support"):
        return Select(columns=estimator.get_support(indices=True))
    if hasattr(estimator, "get_booster"):
        return _boosted_trees(estimator.get_booster())
    from sklearn.linear_model import LogisticRegression  # Slow to import, and seldom used.

    if isinstance(estimator, LogisticRegression):
        return regression_node(estimator.coef_.T, estimator.intercept_)
    raise TypeError(f"A {type(estimator).__name__} cannot be stored in a model file.")


def regression_node(weights: np.ndarray, intercept: np.ndarray) -> Linear:
    """A logistic regression: one column of weights for two classes, else one for each class."""
    if len(intercept) == 1:
        return Linear(weights=weights, intercept=intercept, link="logistic")
    return Linear(weights=weights, intercept=intercept, link="softmax")


def _boosted_trees(booster: Any) -> Node:
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    start = np.atleast_1d(json.loads(learner["learner_model_param"]["base_score"]))
    n_scores = max(1, int(learner["learner_model_param"]["num_class"]))
    if n_scores == 1:
        start = np.log(start / (1 - start))

    sizes = [len(tree["left_children"]) for tree in model["trees"]]
    roots = np.cumsum([0, *sizes[:-1]])
    feature, numbers, left, right = (
        np.concatenate([tree[key] for tree in model["trees"]])
        for key in ("split_indices", "split_conditions", "left_children", "right_children")
    )
    # `numbers` holds a split's threshold or a leaf's value. XGBoost goes left on "<".
    numbers, splits = numbers.astype(np.float32), left >= 0
    values = numbers[:, None] * np.eye(n_scores)[np.repeat(model["tree_info"], sizes)]
    trees = Trees(
        roots=roots,
        feature=np.where(splits, feature, 0),
        threshold=np.where(splits, np.nextafter(numbers, np.float32(-np.inf)), 0),
        left=np.where(splits, left + np.repeat(roots, sizes), -1),
        right=np.where(splits, right + np.repeat(roots, sizes), -1),
        values=np.where(splits[:, None], 0, values),
        single_precision=True,
    )
    return chain(trees, regression_node(np.eye(n_scores), np.resize(start, n_scores)))
