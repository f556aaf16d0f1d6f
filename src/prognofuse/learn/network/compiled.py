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


class Lesson(NamedTuple):
    """Mini-batches for one network, of which the first `n_updates` count."""

    depth: Any
    n_done: Any
    n_updates: Any
    rates: Any  # updates
    X: Any  # updates x steps x rows x inputs
    targets: Any  # updates x rows x classes; one-hot over the batch's size, or zero for padding


def _layer(shape: Shape, weights: dict[str, Any], X: Any) -> Any:
    """From steps x rows x inputs to the same shape, with zeros beyond the units."""
    seen = X.reshape(-1, shape.inputs) @ weights["input"] + weights["input_bias"]
    seen = seen.reshape(shape.steps, shape.batch_size, -1)

    def lstm(carried: Any, seen: Any) -> Any:
        state, memory = carried
        admit, forget, new, emit = jnp.split(seen + state @ weights["state"], 4, axis=1)
        memory = sigmoid(forget) * memory + sigmoid(admit) * jnp.tanh(new)
        state = sigmoid(emit) * jnp.tanh(memory)
        return (state, memory), state

    def gru(state: Any, seen: Any) -> Any:
        keep, reset, new = jnp.split(seen, 3, axis=1)
        recalled = jnp.split(state @ weights["state"] + weights["state_bias"], 3, axis=1)
        keep = sigmoid(keep + recalled[0])
        new = jnp.tanh(new + sigmoid(reset + recalled[1]) * recalled[2])
        state = keep * state + (1 - keep) * new
        return state, state

    blank = jnp.zeros((shape.batch_size, shape.units), X.dtype)
    if shape.cell == "dense":
        states = jax.nn.relu(seen)
    elif shape.cell == "lstm":
        states = lax.scan(lstm, (blank, blank), seen)[1]
    else:
        states = lax.scan(gru, blank, seen)[1]
    return jnp.pad(states, ((0, 0), (0, 0), (0, shape.inputs - shape.units)))


def _loss(shape: Shape, head: dict[str, Any], states: Any, targets: Any) -> Any:
    scores = states[-1, :, : shape.units] @ head["input"] + head["bias"]
    return -(targets * jax.nn.log_softmax(scores)).sum()


def _update(shape: Shape, lesson: Lesson, number: Any, state: State) -> State:
    """One step of Adam on one mini-batch."""

    def descend(gradient: Any, weights: Any, mean: Any, square: Any) -> Any:
        moments = optax.ScaleByAdamState(lesson.n_done + number, mean, square)
        direction, moments = _ADAM.update(gradient, moments)
        weights = jax.tree.map(lambda w, d: w - lesson.rates[number] * d, weights, direction)
        return weights, moments.mu, moments.nu

    def of_layer(tree: Any, layer: Any) -> Any:
        return jax.tree.map(lambda array: array[layer], tree)

    def forward(layer: Any, inputs: Any) -> Any:
        outputs = _layer(shape, of_layer(state.weights.hidden, layer), inputs[layer])
        return inputs.at[layer + 1].set(outputs)

    def backward(done: Any, carried: Any) -> Any:
        hidden, pull = carried
        layer = lesson.depth - 1 - done
        weights, mean, square = of_layer(hidden, layer)
        gradient, pull = jax.vjp(partial(_layer, shape), weights, inputs[layer])[1](pull)
        updated = descend(gradient, weights, mean, square)
        return jax.tree.map(lambda all_, one: all_.at[layer].set(one), hidden, updated), pull

    X = lesson.X[number]
    inputs = lax.fori_loop(
        0, lesson.depth, forward, jnp.broadcast_to(X, (shape.layers + 1, *X.shape))
    )
    gradient, pull = jax.grad(partial(_loss, shape), argnums=(0, 1))(
        state.weights.head, inputs[lesson.depth], lesson.targets[number]
    )
    head = descend(gradient, *(part.head for part in state))
    hidden = tuple(part.hidden for part in state)
    hidden, _ = lax.fori_loop(0, lesson.depth, backward, (hidden, pull))
    return State._make(map(Weights, hidden, head))


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def teach(shape: Shape, in_step: bool, states: State, lessons: Lesson) -> State:
    """Give each of several networks (the first axis) its lesson.

    `in_step` trains them as one wide array, which suits a GPU. A CPU is faster taking them in
    turn, since a shallow network then need not wait for a deep one.
    """

    def one(pair: tuple[State, Lesson]) -> State:
        state, lesson = pair
        return lax.fori_loop(0, lesson.n_updates, partial(_update, shape, lesson), state)

    return jax.vmap(one)((states, lessons)) if in_step else lax.map(one, (states, lessons))
