"""Feed many networks, each with its own rows, to the compiled training."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import jax
import numpy as np

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.network.compiled import Batches, State, run_updates
from prognofuse.learn.network.weights import Shape, Task, Weights, as_node, initial_weights
from prognofuse.predictor.nodes import Node

_SLOTS = 6  # Networks in one call: five folds and the final fit.
_CHUNK_CELLS = 2**19
_CACHE_BYTES = 2**28


@cache
def start_jax() -> bool:
    """Start JAX with one CPU thread and a cache of programs; say whether it found a GPU.

    Whatever the user has set is left alone.
    """
    os.environ.setdefault("PJRT_NPROC", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Workers share one GPU.
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(Path.home() / ".cache" / "prognofuse"))
        jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)  # Also turns on locking.
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    return jax.default_backend() != "cpu"


def train(tasks: Sequence[Task]) -> list[Node]:
    """Train the networks. None's result depends on which others are trained with it."""
    shapes = [task.network.padded(task.batch_size) for task in tasks]
    nodes: dict[int, Node] = {}
    for shape in dict.fromkeys(shapes):
        alike = [number for number, other in enumerate(shapes) if other == shape]
        for first in range(0, len(alike), _SLOTS):
            numbers = alike[first : first + _SLOTS]
            trained = _train_together(shape, [tasks[number] for number in numbers])
            nodes.update(zip(numbers, trained, strict=True))
    return [nodes[number] for number in range(len(tasks))]


def batches(n_rows: int, batch_size: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Mini-batches without end, in a new order each epoch. An epoch's last may be short."""
    while True:
        yield from np.split(rng.permutation(n_rows), range(batch_size, n_rows, batch_size))


def _train_together(shape: Shape, tasks: list[Task]) -> list[Node]:
    vectorised = start_jax()
    rngs = [np.random.default_rng(task.seed) for task in tasks]
    starts = [initial_weights(t.network, shape, rng) for t, rng in zip(tasks, rngs, strict=True)]
    orders = [batches(len(t.y), t.batch_size, rng) for t, rng in zip(tasks, rngs, strict=True)]
    idle = starts[:1] * (_SLOTS - len(tasks))
    weights = jax.tree.map(lambda *slots: np.stack(slots), *starts, *idle)
    state = State(weights, *jax.tree.map(np.zeros_like, (weights, weights)))

    length = _chunk_length(shape)
    for n_done in range(0, max(len(task.rates) for task in tasks), length):
        chunk = _blank_chunk(shape, length, n_done)
        for slot, (task, order) in enumerate(zip(tasks, orders, strict=True)):
            _fill_chunk(chunk, slot, task, task.rates[n_done : n_done + length], order)
        state = jax.block_until_ready(run_updates(shape, vectorised, state, chunk))

    trained: Weights = jax.device_get(state.weights)
    return [
        as_node(task.network, jax.tree.map(lambda slots, slot=slot: slots[slot], trained))
        for slot, task in enumerate(tasks)
    ]


def _chunk_length(shape: Shape) -> int:
    """Updates in one call. A fixed number keeps the rows and epochs out of the program's shape."""
    return max(1, _CHUNK_CELLS // (shape.steps * shape.batch_size * shape.inputs))


def _blank_chunk(shape: Shape, length: int, n_done: int) -> Batches:
    return Batches(
        depth=np.zeros(_SLOTS, np.int32),
        n_done=np.full(_SLOTS, n_done, np.int32),
        n_updates=np.zeros(_SLOTS, np.int32),
        rates=np.zeros((_SLOTS, length), np.float32),
        X=np.zeros((_SLOTS, length, shape.steps, shape.batch_size, shape.inputs), np.float32),
        targets=np.zeros((_SLOTS, length, shape.batch_size, shape.classes), np.float32),
    )


def _fill_chunk(
    chunk: Batches, slot: int, task: Task, rates: Floats, order: Iterator[Integers]
) -> None:
    steps, piece = task.network.steps, task.network.piece
    chunk.depth[slot], chunk.n_updates[slot] = len(task.network.widths), len(rates)
    chunk.rates[slot, : len(rates)] = rates
    padded = np.zeros((task.batch_size, steps * piece), np.float32)
    for update, rows in enumerate(islice(order, len(rates))):
        padded[: len(rows), : task.X.shape[1]] = task.X[rows]
        chunk.X[slot, update, :, :, :piece] = padded.reshape(-1, steps, piece).swapaxes(0, 1)
        chunk.targets[slot, update, np.arange(len(rows)), task.y[rows]] = 1 / len(rows)
