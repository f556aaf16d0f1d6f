"""Nodes that prepare columns and combine them linearly."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from prognofuse.predictor.arrays import Floats, Indices, Matrix, Vector, require, require_within
from prognofuse.predictor.nodes.base import Node
from prognofuse.predictor.nodes.conditional import ConditionalFill

RISK_FLOOR = 1e-6
LinkName = Literal[
    "identity",
    "relu",
    "tanh",
    "sigmoid",
    "logistic",
    "softmax",
    "log",
    "normalise",
    "vote",
    "cloglog",
]


def sigmoid(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * scores)


def softmax(scores: Floats) -> Floats:
    return _normalise(np.exp(scores - scores.max(axis=1, keepdims=True)))


def _normalise(values: Floats) -> Floats:
    values = np.maximum(values, 1e-300)
    return values / values.sum(axis=1, keepdims=True)


def _cloglog(risks: Floats) -> Floats:
    """`log(-log(1 - risk))`, by whichever of two classes' risks is smaller and so more precise."""
    spared, risk = np.hsplit(_normalise(risks), 2)
    return np.log(np.where(risk < 0.5, -np.log1p(-np.minimum(risk, 0.5)), -np.log(spared)))


LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda scores: scores,
    "relu": lambda scores: np.maximum(scores, 0),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
    "logistic": lambda scores: softmax(np.hstack([np.zeros_like(scores), scores])),
    "softmax": softmax,
    "log": lambda risks: np.log(np.maximum(risks, RISK_FLOOR)),
    "normalise": _normalise,
    "vote": lambda scores: np.eye(scores.shape[1])[scores.argmax(axis=1)],
    "cloglog": _cloglog,
}


class Link(Node):
    """A fixed function of each row.

    "logistic" turns one column of log odds into the risks of two classes, "cloglog" turns those
    into the log of a cumulative hazard, and "vote" marks the largest column.
    """

    kind: Literal["link"] = "link"
    link: LinkName

    def __call__(self, X: Floats) -> Floats:
        return LINKS[self.link](X)

    def output_width(self, width: int) -> int:
        require(width >= 1, "a link has no input")
        require(self.link != "logistic" or width == 1, "the logistic link takes one column")
        require(self.link != "cloglog" or width == 2, "the cloglog link takes two columns")
        return {"logistic": 2, "cloglog": 1}.get(self.link, width)


class Linear(Node):
    """`link(X @ weights + intercept)`."""

    kind: Literal["linear"] = "linear"
    weights: Matrix
    intercept: Vector
    link: LinkName = "identity"

    def __call__(self, X: Floats) -> Floats:
        return LINKS[self.link](X @ self.weights + self.intercept)

    def output_width(self, width: int) -> int:
        require(self.weights.shape == (width, len(self.intercept)), "weights have the wrong shape")
        return Link(link=self.link).output_width(len(self.intercept))


class Select(Node):
    """Keep the listed columns."""

    kind: Literal["select"] = "select"
    columns: Indices

    def __call__(self, X: Floats) -> Floats:
        return X[:, self.columns]

    def output_width(self, width: int) -> int:
        require_within(self.columns, width)
        return len(self.columns)


class Prepare(Node):
    """Fill empty cells, code categories and scale.

    Output j reads input `source[j]`, with `fill[j]` for an empty cell. That is a number where
    `level[j]` is -1, and otherwise 1 or 0 for being that level. Then `(x - centre) / scale`,
    held between `least[j]` and `most[j]` unless those are empty.

    With `conditional`, an empty cell gets its expected value given the row's others instead of
    `fill`: for a category, each level's chance.
    """

    kind: Literal["prepare"] = "prepare"
    source: Indices
    level: Indices
    fill: Vector
    centre: Vector
    scale: Vector
    least: Vector = np.empty(0)
    most: Vector = np.empty(0)
    conditional: ConditionalFill | None = None

    def __call__(self, X: Floats) -> Floats:
        values = X.take(self.source, axis=1)
        empty = np.isnan(values)
        gaps = np.flatnonzero(empty)  # They are few, so this is quicker than a mask.
        values.put(gaps, self.fill[gaps % len(self.fill)])
        if (is_category := self.level >= 0).any():
            np.equal(values, self.level, out=values, where=is_category)
        if self.conditional is not None and len(gaps):
            values.put(gaps, np.nan)
            self.conditional.fill(values, empty)
            self._share_out(values, empty)
        values -= self.centre
        values /= self.scale
        return values.clip(self.least, self.most, out=values) if len(self.least) else values

    def _share_out(self, values: Floats, empty: np.ndarray) -> None:
        """Make the chances of an empty category's levels add up to 1."""
        sources, n_outputs = np.unique(self.source[self.level >= 0], return_counts=True)
        for source in sources[n_outputs > 1]:
            outputs = np.flatnonzero(self.source == source)
            cells = np.ix_(empty[:, outputs[0]], outputs)
            values[cells] = _normalise(values[cells])

    def output_width(self, width: int) -> int:
        lengths = {len(a) for a in (self.source, self.level, self.fill, self.centre, self.scale)}
        require(len(lengths) == 1, "preparation arrays differ in length")
        require(len(self.least) == len(self.most) in {0, *lengths}, "limits differ in length")
        require((self.least <= self.most).all(), "limits are crossed")
        require((self.scale > 0).all(), "a scale is not positive")
        require_within(self.source, width)
        if self.conditional is not None:
            self.conditional.output_width(len(self.source))
        return len(self.source)
