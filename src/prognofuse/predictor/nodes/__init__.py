"""Nodes made of other nodes, and the list of every kind that a model file may hold."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from prognofuse.predictor.arrays import Floats, Vector, require
from prognofuse.predictor.nodes.base import Node
from prognofuse.predictor.nodes.basis import Curves, Products, Splines
from prognofuse.predictor.nodes.incidence import Incidence
from prognofuse.predictor.nodes.linear import Linear, Link, Prepare, Select
from prognofuse.predictor.nodes.per_batch import PerBatch
from prognofuse.predictor.nodes.recurrent import Recurrent
from prognofuse.predictor.nodes.score import Score
from prognofuse.predictor.nodes.similarity import Kernel, Neighbours
from prognofuse.predictor.nodes.trees import Trees

MAX_WIDTH = 2_000_000


class _Composite(Node):
    parts: Annotated[tuple["AnyNode", ...], Field(min_length=1)]

    @property
    def holds_rows(self) -> bool:
        return any(part.holds_rows for part in self.parts)

    @property
    def n_trees(self) -> int:
        return sum(part.n_trees for part in self.parts)


class Chain(_Composite):
    """Each part reads the output of the one before."""

    kind: Literal["chain"] = "chain"

    def __call__(self, X: Floats) -> Floats:
        for part in self.parts:
            X = part(X)
        return X

    def output_width(self, width: int) -> int:
        for part in self.parts:
            width = part.output_width(width)
            require(width <= MAX_WIDTH, "a step is too wide")
        return width


class Concat(_Composite):
    """The parts' outputs side by side."""

    kind: Literal["concat"] = "concat"

    def __call__(self, X: Floats) -> Floats:
        return np.hstack([part(X) for part in self.parts])

    def output_width(self, width: int) -> int:
        return sum(part.output_width(width) for part in self.parts)


class WeightedSum(_Composite):
    """The weighted sum of the parts' outputs."""

    kind: Literal["weighted_sum"] = "weighted_sum"
    weights: Vector

    def __call__(self, X: Floats) -> Floats:
        return np.sum([w * part(X) for w, part in zip(self.weights, self.parts, strict=True)], 0)

    def output_width(self, width: int) -> int:
        widths = {part.output_width(width) for part in self.parts}
        require(len(widths) == 1 and len(self.weights) == len(self.parts), "a sum is uneven")
        return widths.pop()


AnyNode = Annotated[
    Chain
    | Concat
    | WeightedSum
    | Prepare
    | Select
    | PerBatch
    | Score
    | Curves
    | Products
    | Splines
    | Linear
    | Link
    | Trees
    | Kernel
    | Neighbours
    | Recurrent
    | Incidence,
    Field(discriminator="kind"),
]
for _composite in (Chain, Concat, WeightedSum):
    _composite.model_rebuild()


def chain(*nodes: Node) -> Chain:
    """Join nodes end to end, as one flat chain."""
    parts = [part for node in nodes for part in (node.parts if isinstance(node, Chain) else [node])]
    return Chain.model_validate({"parts": parts})


def split_incidence(node: Node) -> tuple[Chain, Incidence]:
    """A model of time to event, as the node that gives its log hazard ratios and its last node."""
    *earlier, last = chain(node).parts
    if not (earlier and isinstance(last, Incidence)):
        raise ValueError("it gives no curves of risk")
    return chain(*earlier), last


def reporting(node: Node, times: ArrayLike) -> Chain:
    """A model of time to event that gives its risks by these times."""
    ratios, incidence = split_incidence(node)
    return chain(ratios, incidence.reporting(times))


def shift_odds(node: Node, shift: Floats, slope: float = 1.0) -> Chain:
    """Recalibrate a node that gives risks: `softmax(slope * log(risks) + shift)`.

    A model that ends in a logistic regression stays one.
    """
    *earlier, last = chain(node).parts
    if not (isinstance(last, Linear) and last.link in ("logistic", "softmax")):
        if slope == 1:  # Without a logarithm, risks near 0 need no floor.
            odds = np.diag(np.exp(shift))
            return chain(node, Linear(weights=odds, intercept=0 * shift, link="normalise"))
        rescale = Linear(weights=slope * np.eye(len(shift)), intercept=shift, link="softmax")
        return chain(node, Link(link="log"), rescale)
    offset = np.diff(shift) if last.link == "logistic" else shift
    intercept = slope * last.intercept + offset
    return chain(
        *earlier, Linear(weights=slope * last.weights, intercept=intercept, link=last.link)
    )
