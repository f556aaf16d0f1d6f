"""How each kind of node passes on a change in a few of its inputs."""

from functools import partial

import numpy as np

from prognofuse.predictor.arrays import Floats, Positions
from prognofuse.predictor.nodes import (
    Chain,
    Concat,
    Curves,
    Linear,
    Node,
    Prepare,
    Products,
    Select,
    Trees,
    WeightedSum,
)
from prognofuse.predictor.nodes.linear import LINKS
from prognofuse.predictor.what_if.change import Change, Followed
from prognofuse.predictor.what_if.paths import Paths

_LARGEST_CORRECTED = 1e6  # Taking a larger term off a sum again would lose the other terms.


def follow(node: Node, X: Floats) -> Followed:
    """Apply a node to known rows. A kind that has no shorter way is applied anew to each change."""
    match node:
        case Chain():
            return _chain(node, X)
        case Concat():
            return _concat(node, X)
        case WeightedSum():
            return _weighted_sum(node, X)
        case Trees():
            paths = Paths(node, X)
            return Followed(paths.sums, paths.pass_on)
        case Linear() if (np.abs(X) < _LARGEST_CORRECTED).all():
            return _linear(node, X)
        case Select():
            return Followed(node(X), lambda change: _gathered(change, node.columns, X.shape[1]))
        case Prepare():
            output, has_gaps = node(X), bool(np.isnan(X).any())
            return Followed(output, partial(_prepare, node, X, output, has_gaps))
        case Curves():
            return Followed(node(X), partial(_curves, node))
        case Products():
            return Followed(node(X), partial(_products, node, X))
    output = node(X)
    return Followed(output, partial(_anew, node, X, output))


def _anew(node: Node, X: Floats, output: Floats, change: Change) -> Change:
    """Only for the rows that differ: a rare finding is mostly swapped for itself."""
    differs = (change.values != change.former(X)).any(axis=1)
    values = output[change.rows]
    if differs.any():
        real = Change(change.rows[differs], change.columns, change.values[differs])
        values[differs] = node(real.applied_to(X))
    return change.to_all(values)


def _chain(node: Chain, X: Floats) -> Followed:
    parts = []
    for part in node.parts:
        parts.append(follow(part, X))
        X = parts[-1].output

    def pass_on(change: Change) -> Change:
        for part in parts:
            if not len(change.columns):  # As when another view's column was changed.
                break
            change = part.pass_on(change)
        return change

    return Followed(X, pass_on)


def _concat(node: Concat, X: Floats) -> Followed:
    parts = [follow(part, X) for part in node.parts]
    starts = np.cumsum([0, *(part.output.shape[1] for part in parts[:-1])])

    def pass_on(change: Change) -> Change:
        changes = [part.pass_on(change) for part in parts]
        columns = [own.columns + start for own, start in zip(changes, starts, strict=True)]
        values = [own.values for own in changes]
        return Change(change.rows, np.concatenate(columns), np.hstack(values))

    return Followed(np.hstack([part.output for part in parts]), pass_on)


def _weighted_sum(node: WeightedSum, X: Floats) -> Followed:
    parts = [follow(part, X) for part in node.parts]

    def total(outputs: list[Floats]) -> Floats:
        return np.sum([w * each for w, each in zip(node.weights, outputs, strict=True)], axis=0)

    def pass_on(change: Change) -> Change:
        outputs = [part.pass_on(change).applied_to(part.output) for part in parts]
        return change.to_all(total(outputs))

    return Followed(total([part.output for part in parts]), pass_on)


def _linear(node: Linear, X: Floats) -> Followed:
    scores, link = X @ node.weights + node.intercept, LINKS[node.link]

    def pass_on(change: Change) -> Change:
        weights = node.weights[change.columns]
        shifts = change.values @ weights - (X.take(change.columns, axis=1) @ weights)[change.rows]
        return change.to_all(link(scores[change.rows] + shifts))

    return Followed(link(scores), pass_on)


def _gathered(change: Change, sources: Positions, width: int) -> Change:
    """The change in a matrix whose column j is input `sources[j]`."""
    places = change.places(width)[sources]
    reached = np.flatnonzero(places >= 0)
    return Change(change.rows, reached, change.values.take(places[reached], axis=1))


def _prepare(node: Prepare, X: Floats, output: Floats, has_gaps: bool, change: Change) -> Change:
    if node.conditional is not None and (has_gaps or np.isnan(change.values).any()):
        values = node(change.applied_to(X))  # A row's fills depend on all its other cells.
        reached = np.flatnonzero((values != output[change.rows]).any(axis=0))
        return Change(change.rows, reached, values.take(reached, axis=1))
    rows, reached, values = _gathered(change, node.source, X.shape[1])
    own = {
        name: array[reached]
        for name in ("level", "fill", "centre", "scale", "least", "most")
        if len(array := getattr(node, name))
    }
    part = node.model_copy(update={**own, "source": np.arange(len(reached)), "conditional": None})
    return Change(rows, reached, part(values))


def _curves(node: Curves, change: Change) -> Change:
    part = Curves(knots=node.knots[:, change.columns], values=node.values[:, change.columns])
    return change._replace(values=part(change.values))


def _products(node: Products, X: Floats, change: Change) -> Change:
    is_changed = change.places(X.shape[1]) >= 0
    reached = np.flatnonzero(is_changed[node.first] | is_changed[node.second])
    inputs, factors = np.unique([node.first[reached], node.second[reached]], return_inverse=True)
    # Few inputs make many products, and rows are gathered quicker than columns.
    by_input, (first, second) = np.ascontiguousarray(change.read(X, inputs).T), factors
    values = np.vstack([change.values.T, by_input[first] * by_input[second]]).T
    return Change(change.rows, np.concatenate([change.columns, X.shape[1] + reached]), values)
