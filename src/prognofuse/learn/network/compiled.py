"""Training in JAX, with one compiled program for any depth, widths, rows and epochs.

Reverse-mode differentiation cannot pass through a loop of unknown length. So the layers and steps
are run backwards by hand, and JAX differentiates one cell. A network then costs only its own depth,
and each matrix of weights gets its gradient from one product over all steps.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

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


class Trace(NamedTuple):
    """What a layer's gradient needs of its forward pass. Each array is steps x rows x columns."""

    X: Any
    seen: Any  # What the input adds to the gates,
    recalled: Any = None  # and what the last state does.
    carried: Any = None  # Into each step: the state, and an LSTM's memory.


def _sigmoid(x: Any) -> Any:
    """By way of tanh, which XLA computes several times faster than the exponential on a CPU."""
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)


def _lstm(carried: Any, seen: Any, recalled: Any) -> Any:
    """Hochreiter and Schmidhuber (1997), with a forget gate."""
    input_gate, forget_gate, candidate, output_gate = jnp.split(seen + recalled, 4, axis=1)
    memory = _sigmoid(forget_gate) * carried[1] + _sigmoid(input_gate) * jnp.tanh(candidate)
    return _sigmoid(output_gate) * jnp.tanh(memory), memory


def _gru(carried: Any, seen: Any, recalled: Any) -> Any:
    """Cho et al. (2014), with the reset gate applied after the product, as in Keras."""
    seen, recalled = jnp.split(seen, 3, axis=1), jnp.split(recalled, 3, axis=1)
    update, reset = _sigmoid(seen[0] + recalled[0]), _sigmoid(seen[1] + recalled[1])
    return (update * carried[0] + (1 - update) * jnp.tanh(seen[2] + reset * recalled[2]),)


# Each cell, and how many arrays it carries from step to step.
_CELLS = {"lstm": (_lstm, 2), "gru": (_gru, 1)}


def _blank(shape: Shape) -> Any:
    return (jnp.zeros((shape.batch_size, shape.units), jnp.float32),) * _CELLS[shape.cell][1]


def _forward(shape: Shape, weights: dict[str, Any], X: Any) -> tuple[Any, Trace]:
    """A layer's outputs, in the shape of its inputs with zeros beyond the units."""

    def step(carried: Any, seen: Any) -> Any:
        recalled = carried[0] @ weights["state"] + weights.get("state_bias", 0)
        after = _CELLS[shape.cell][0](carried, seen, recalled)
        return after, (after[0], recalled, carried)

    seen = X @ weights["input"] + weights["input_bias"]
    if shape.cell == "dense":
        states, trace = jax.nn.relu(seen), Trace(X, seen)
    else:
        states, recalled, carried = lax.scan(step, _blank(shape), seen)[1]
        trace = Trace(X, seen, recalled, carried)
    return jnp.pad(states, ((0, 0), (0, 0), (0, shape.inputs - shape.units))), trace


def _backward(shape: Shape, weights: dict[str, Any], trace: Trace, upstream: Any) -> Any:
    """From the loss's gradient in a layer's outputs, those in its weights and in its inputs."""

    def step(later: Any, now: Any) -> Any:
        upstream, *arguments = now
        pull_back = jax.vjp(_CELLS[shape.cell][0], *arguments)[1]
        carried, seen, recalled = pull_back((later[0] + upstream, *later[1:]))
        return (carried[0] + recalled @ weights["state"].T, *carried[1:]), (seen, recalled)

    def of_product(name: str, inputs: Any, outputs: Any) -> dict[str, Any]:
        inputs, outputs = lax.collapse(inputs, 0, 2), lax.collapse(outputs, 0, 2)
        return {name: inputs.T @ outputs, f"{name}_bias": jnp.ones(len(outputs)) @ outputs}

    upstream, gradient = upstream[..., : shape.units], {}
    if shape.cell == "dense":
        seen = upstream * (trace.seen > 0)
    else:
        steps = upstream, trace.carried, trace.seen, trace.recalled
        seen, recalled = lax.scan(step, _blank(shape), steps, reverse=True)[1]
        gradient = of_product("state", trace.carried[0], recalled)
    gradient |= of_product("input", trace.X, seen)
    return {name: gradient[name] for name in weights}, seen @ weights["input"].T


def _loss(shape: Shape, head: dict[str, Any], states: Any, targets: Any) -> Any:
    scores = states[-1, :, : shape.units] @ head["input"] + head["bias"]
    return -(targets * jax.nn.log_softmax(scores)).sum()


def _update(shape: Shape, batches: Batches, number: Any, carried: Any) -> tuple[State, Trace]:
    """One step of Adam (Kingma and Ba, 2015) on one mini-batch."""

    def descend(gradient: Any, weights: Any, mean: Any, square: Any) -> Any:
        moments = optax.ScaleByAdamState(batches.n_done + number, mean, square)
        direction, moments = _ADAM.update(gradient, moments)
        weights = jax.tree.map(lambda w, d: w - batches.rates[number] * d, weights, direction)
        return weights, moments.mu, moments.nu

    def of_layer(tree: Any, layer: Any) -> Any:
        return jax.tree.map(lambda array: array[layer], tree)

    def with_layer(tree: Any, layer: Any, own: Any) -> Any:
        return jax.tree.map(lambda array, one: array.at[layer].set(one), tree, own)

    def forward(layer: Any, carried: Any) -> Any:
        X, traces = carried
        outputs, trace = _forward(shape, of_layer(state.weights.hidden, layer), X)
        return outputs, with_layer(traces, layer, trace)

    def backward(done: Any, carried: Any) -> Any:
        hidden, upstream = carried
        layer = batches.depth - 1 - done
        weights, mean, square = of_layer(hidden, layer)
        gradient, upstream = _backward(shape, weights, of_layer(traces, layer), upstream)
        return with_layer(hidden, layer, descend(gradient, weights, mean, square)), upstream

    state, traces = carried
    outputs, traces = lax.fori_loop(0, batches.depth, forward, (batches.X[number], traces))
    gradient, upstream = jax.grad(partial(_loss, shape), argnums=(0, 1))(
        state.weights.head, outputs, batches.targets[number]
    )
    head = descend(gradient, *(part.head for part in state))
    hidden = tuple(part.hidden for part in state)
    hidden, _ = lax.fori_loop(0, batches.depth, backward, (hidden, upstream))
    return State._make(map(Weights, hidden, head)), traces


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def run_updates(shape: Shape, vectorised: bool, states: State, chunk: Batches) -> State:
    """Train each of several networks (the first axis) on its own mini-batches.

    `vectorised` trains them as one wide array, which suits a GPU. A CPU is faster taking them in
    turn, since a shallow network then need not wait for a deep one.
    """

    def one(pair: tuple[State, Batches]) -> State:
        state, batches = pair
        each_layer = jax.vmap(lambda weights: _forward(shape, weights, batches.X[0])[1])
        traces = jax.tree.map(jnp.zeros_like, jax.eval_shape(each_layer, state.weights.hidden))
        update = partial(_update, shape, batches)
        return lax.fori_loop(0, batches.n_updates, update, (state, traces))[0]

    return jax.vmap(one)((states, chunk)) if vectorised else lax.map(one, (states, chunk))
