"""Training in JAX, with one compiled program for any depth, widths, rows and epochs.

Reverse-mode differentiation cannot pass through a loop of unknown length. So the loop over layers
is run backwards by hand, and JAX differentiates one layer. A network then costs only its own depth.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jax.nn import sigmoid

from prognofuse.learn.network.weights import Shape, Weights

_ADAM = optax.scale_by_adam(eps=1e-7)


class State(NamedTuple):
    """Weights, and Adam's two moments."""

    weights: Weights
    mean: Weights
    square: Weights


class Batches(NamedTuple):
    """Mini-batches for one network, of which the first `n_updates` count."""

    depth: Any
    n_done: Any
    n_updates: Any
    rates: Any  # updates
    X: Any  # updates x steps x rows x inputs
    targets: Any  # updates x rows x classes; one-hot over the batch's size, or zero for padding


def _layer(shape: Shape, weights: dict[str, Any], X: Any) -> Any:
    """From steps x rows x inputs to the same shape, with zeros beyond the units.

    The cells are the LSTM (Hochreiter and Schmidhuber, 1997) with a forget gate, and the GRU (Cho
    et al., 2014) with its reset gate applied after the product, as in Keras.
    """
    projected = X.reshape(-1, shape.inputs) @ weights["input"] + weights["input_bias"]
    projected = projected.reshape(shape.steps, shape.batch_size, -1)

    def lstm(carried: Any, projected: Any) -> Any:
        state, memory = carried
        gates = projected + state @ weights["state"]
        input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4, axis=1)
        memory = sigmoid(forget_gate) * memory + sigmoid(input_gate) * jnp.tanh(candidate)
        state = sigmoid(output_gate) * jnp.tanh(memory)
        return (state, memory), state

    def gru(state: Any, projected: Any) -> Any:
        update, reset, candidate = jnp.split(projected, 3, axis=1)
        recurrent = jnp.split(state @ weights["state"] + weights["state_bias"], 3, axis=1)
        update = sigmoid(update + recurrent[0])
        candidate = jnp.tanh(candidate + sigmoid(reset + recurrent[1]) * recurrent[2])
        state = update * state + (1 - update) * candidate
        return state, state

    blank = jnp.zeros((shape.batch_size, shape.units), X.dtype)
    if shape.cell == "dense":
        states = jax.nn.relu(projected)
    elif shape.cell == "lstm":
        states = lax.scan(lstm, (blank, blank), projected)[1]
    else:
        states = lax.scan(gru, blank, projected)[1]
    return jnp.pad(states, ((0, 0), (0, 0), (0, shape.inputs - shape.units)))


def _loss(shape: Shape, head: dict[str, Any], states: Any, targets: Any) -> Any:
    scores = states[-1, :, : shape.units] @ head["input"] + head["bias"]
    return -(targets * jax.nn.log_softmax(scores)).sum()


def _update(shape: Shape, batches: Batches, number: Any, state: State) -> State:
    """One step of Adam (Kingma and Ba, 2015) on one mini-batch."""

    def descend(gradient: Any, weights: Any, mean: Any, square: Any) -> Any:
        moments = optax.ScaleByAdamState(batches.n_done + number, mean, square)
        direction, moments = _ADAM.update(gradient, moments)
        weights = jax.tree.map(lambda w, d: w - batches.rates[number] * d, weights, direction)
        return weights, moments.mu, moments.nu

    def of_layer(tree: Any, layer: Any) -> Any:
        return jax.tree.map(lambda array: array[layer], tree)

    def forward(layer: Any, inputs: Any) -> Any:
        outputs = _layer(shape, of_layer(state.weights.hidden, layer), inputs[layer])
        return inputs.at[layer + 1].set(outputs)

    def backward(done: Any, carried: Any) -> Any:
        hidden, upstream = carried
        layer = batches.depth - 1 - done
        weights, mean, square = of_layer(hidden, layer)
        gradient, upstream = jax.vjp(partial(_layer, shape), weights, inputs[layer])[1](upstream)
        updated = descend(gradient, weights, mean, square)
        return jax.tree.map(lambda all_, one: all_.at[layer].set(one), hidden, updated), upstream

    X = batches.X[number]
    inputs = lax.fori_loop(
        0, batches.depth, forward, jnp.broadcast_to(X, (shape.layers + 1, *X.shape))
    )
    gradient, upstream = jax.grad(partial(_loss, shape), argnums=(0, 1))(
        state.weights.head, inputs[batches.depth], batches.targets[number]
    )
    head = descend(gradient, *(part.head for part in state))
    hidden = tuple(part.hidden for part in state)
    hidden, _ = lax.fori_loop(0, batches.depth, backward, (hidden, upstream))
    return State._make(map(Weights, hidden, head))


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def run_updates(shape: Shape, vectorised: bool, states: State, chunk: Batches) -> State:
    """Train each of several networks (the first axis) on its own mini-batches.

    `vectorised` trains them as one wide array, which suits a GPU. A CPU is faster taking them in
    turn, since a shallow network then need not wait for a deep one.
    """

    def one(pair: tuple[State, Batches]) -> State:
        state, batches = pair
        return lax.fori_loop(0, batches.n_updates, partial(_update, shape, batches), state)

    return jax.vmap(one)((states, chunk)) if vectorised else lax.map(one, (states, chunk))
