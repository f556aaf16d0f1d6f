"""A network's weights, padded with zeros to a fixed shape, and the nodes that they stand for.

A unit whose weights are all zero outputs zero and gets no gradient, in every kind of cell. So it
stays zero, and a padded network trains exactly as the narrow one would.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.predictor.nodes import Linear, Node, Recurrent, chain

GATES = {"dense": 1, "lstm": 4, "gru": 3}
_LAYERS, _UNITS, _CLASSES = 5, 64, 8


class Shape(NamedTuple):
    """All that the compiled training depends on. Most fits need one shape for each cell."""

    cell: str
    steps: int
    batch_size: int
    layers: int
    inputs: int
    units: int
    classes: int


class Architecture(NamedTuple):
    """A network's true sizes. `piece` is the number of columns read in one step."""

    cell: str
    steps: int
    piece: int
    widths: Sequence[int]
    n_classes: int

    def padded(self, batch_size: int) -> Shape:
        units = _doubled_to_fit(max(self.widths), _UNITS)
        layers = _doubled_to_fit(len(self.widths), _LAYERS)
        classes = _doubled_to_fit(self.n_classes, _CLASSES)
        inputs = _doubled_to_fit(self.piece, units)
        return Shape(self.cell, self.steps, batch_size, layers, inputs, units, classes)

    def sizes(self) -> list[tuple[int, int]]:
        """Each hidden layer's numbers of inputs and units."""
        return list(zip([self.piece, *self.widths], self.widths, strict=False))


class Task(NamedTuple):
    """One network to train, with one learning rate for each update."""

    network: Architecture
    X: Floats
    y: Integers
    batch_size: int
    rates: Floats
    seed: int


class Weights(NamedTuple):
    """`hidden` arrays have a first axis of layers, and a last one of gates x units."""

    hidden: dict[str, Any]
    head: dict[str, Any]


def _doubled_to_fit(needed: int, least: int) -> int:
    while least < needed:
        least *= 2
    return least


def initial_weights(network: Architecture, shape: Shape, rng: np.random.Generator) -> Weights:
    """Glorot-uniform input weights, orthogonal state weights, and forget gates that start open."""
    gates = GATES[network.cell]
    rows = {"input": (shape.inputs,), "input_bias": ()}
    if network.cell != "dense":
        rows["state"] = (shape.units,)
    if network.cell == "gru":
        rows["state_bias"] = ()
    hidden = {
        name: np.zeros((shape.layers, *size, gates, shape.units), np.float32)
        for name, size in rows.items()
    }
    for layer, (n_inputs, width) in enumerate(network.sizes()):
        block = _glorot(n_inputs, gates * width, rng)
        hidden["input"][layer, :n_inputs, :, :width] = block.reshape(n_inputs, gates, width)
        if network.cell != "dense":
            q, r = np.linalg.qr(rng.normal(size=(gates * width, width)))
            block = (q * np.sign(np.diag(r))).T
            hidden["state"][layer, :width, :, :width] = block.reshape(width, gates, width)
        if network.cell == "lstm":
            hidden["input_bias"][layer, 1, :width] = 1

    last, n_classes = network.widths[-1], network.n_classes
    head = {
        "input": np.zeros((shape.units, shape.classes), np.float32),
        "bias": np.where(np.arange(shape.classes) < n_classes, 0, -1e9).astype(np.float32),
    }
    head["input"][:last, :n_classes] = _glorot(last, n_classes, rng)
    return Weights({name: a.reshape(*a.shape[:-2], -1) for name, a in hidden.items()}, head)


def _glorot(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> np.ndarray:
    limit = np.sqrt(6 / (n_inputs + n_outputs))
    return rng.uniform(-limit, limit, (n_inputs, n_outputs))


def as_node(network: Architecture, weights: Weights) -> Node:
    """The network without its padding."""
    gates, layers = GATES[network.cell], list[Node]()
    for layer, (n_inputs, width) in enumerate(network.sizes()):
        kept = {}
        for name, array in weights.hidden.items():
            rows = array[layer].shape[:-1]
            kept[name] = array[layer].reshape(*rows, gates, -1)[..., :width].reshape(*rows, -1)
        inputs, bias = kept["input"][:n_inputs], kept["input_bias"]
        if network.cell == "dense":
            layers.append(Linear(weights=inputs, intercept=bias, link="relu"))
            continue
        recurrent = {
            "cell": network.cell,
            "steps": network.steps,
            "every_step": layer < len(network.widths) - 1,
            "input_weights": inputs,
            "input_bias": bias,
            "state_weights": kept["state"][:width],
            "state_bias": kept.get("state_bias", np.zeros_like(bias)),
        }
        layers.append(Recurrent.model_validate(recurrent))
    head = weights.head["input"][: network.widths[-1], : network.n_classes]
    bias = weights.head["bias"][: network.n_classes]
    return chain(*layers, Linear(weights=head, intercept=bias, link="softmax"))
