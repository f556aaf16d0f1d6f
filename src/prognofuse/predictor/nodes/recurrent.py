"""LSTM and GRU layers. A dense layer is a `Linear` node."""

from typing import Literal

import numpy as np

from prognofuse.predictor.arrays import Floats, Matrix, Vector, require
from prognofuse.predictor.nodes.base import Node
from prognofuse.predictor.nodes.linear import sigmoid

_GATES = {"lstm": 4, "gru": 3}


class Recurrent(Node):
    """One layer that reads a row as `steps` equal pieces, padded at the end with zeros.

    It gives its last state, or with `every_step` all its states side by side, for another layer
    to read. Gates are ordered input, forget, cell, output (LSTM) or update, reset, new (GRU).
    A GRU resets after adding `state_bias`.
    """

    kind: Literal["recurrent"] = "recurrent"
    cell: Literal["lstm", "gru"]
    steps: int
    every_step: bool
    input_weights: Matrix
    state_weights: Matrix
    input_bias: Vector
    state_bias: Vector

    def __call__(self, X: Floats) -> Floats:
        piece = len(self.input_weights)
        padded = np.pad(X, ((0, 0), (0, self.steps * piece - X.shape[1])))
        state = memory = np.zeros((len(X), len(self.state_weights)))
        states = []
        for values in np.hsplit(padded, self.steps):
            seen = values @ self.input_weights + self.input_bias
            recalled = state @ self.state_weights + self.state_bias
            if self.cell == "lstm":
                admit, forget, new, emit = np.hsplit(seen + recalled, 4)
                memory = sigmoid(forget) * memory + sigmoid(admit) * np.tanh(new)
                state = sigmoid(emit) * np.tanh(memory)
            else:
                gates = 2 * state.shape[1]
                keep, reset = np.hsplit(sigmoid(seen[:, :gates] + recalled[:, :gates]), 2)
                new = np.tanh(seen[:, gates:] + reset * recalled[:, gates:])
                state = keep * state + (1 - keep) * new
            if self.every_step:
                states.append(state)
        return np.hstack(states) if self.every_step else state

    def output_width(self, width: int) -> int:
        units, piece = len(self.state_weights), len(self.input_weights)
        gates = {self.input_weights.shape[1], self.state_weights.shape[1]}
        gates |= {len(self.input_bias), len(self.state_bias)}
        require(units >= 1 and gates == {_GATES[self.cell] * units}, "gates have the wrong shape")
        require(1 <= self.steps <= max(width, 64), "the number of steps is out of range")
        require(piece <= width <= self.steps * piece, "the steps do not cover the row")
        return units * self.steps if self.every_step else units
