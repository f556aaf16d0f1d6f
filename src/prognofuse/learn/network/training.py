"""Feed many networks, each with its own rows, to the compiled training."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.network.compiled import Lesson, State, teach
from prognofuse.learn.network.weights import Architecture, Shape, Weights, as_node, initial_weights
from prognofuse.predictor.nodes import Node

_LANES = 6  # Networks in one call: five folds and the final fit.
_LESSON_CELLS = 2**19
_CACHE_BYTES = 2**28


class Task(NamedTuple):
    """One network to train, with one learning rate for each update."""

    network: Architecture
    X: Floats
    y: Integers
    batch_size: int
    rates: Floats
    seed: int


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
        for first in range(0, len(alike), _LANES):
            numbers = alike[first : first + _LANES]
            trained = _train_together(shape, [tasks[number] for number in numbers])
            nodes.update(zip(numbers, trained, strict=True))
    return [nodes[number] for number in range(len(tasks))]


def batches(n_rows: int, batch_size: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Mini-batches without end, in a new order each epoch. An epoch's last may be short."""
    while True:
        yield from np.split(rng.permutation(n_rows), range(batch_size, n_rows, batch_size))


def _train_together(shape: Shape, tasks: list[Task]) -> list[Node]:
    in_step = start_jax()
    rngs = [np.random.default_rng(task.seed) for task in tasks]
    starts = [initial_weights(t.network, shape, rng) for t, rng in zip(tasks, rngs, strict=True)]
    orders = [batches(len(t.y), t.batch_size, rng) for t, rng in zip(tasks, rngs, strict=True)]
    idle = starts[:1] * (_LANES - len(tasks))
    weights = jax.tree.map(lambda *lanes: np.stack(lanes), *starts, *idle)
    state = State(weights, *jax.tree.map(np.zeros_like, (weights, weights)))

    length = _lesson_length(shape)
    for n_done in range(0, max(len(task.rates) for task in tasks), length):
        lessons = _blank_lessons(shape, length, n_done)
        for lane, (task, order) in enumerate(zip(tasks, orders, strict=True)):
            _fill_lesson(lessons, lane, task, task.rates[n_done : n_done + length], order)
        state = jax.block_until_ready(teach(shape, in_step, state, lessons))

    trained: Weights = jax.device_get(state.weights)
    return [
        as_node(task.network, jax.tree.map(lambda lanes, lane=lane: lanes[lane], trained))
        for lane, task in enumerate(tasks)
    ]


def _lesson_length(shape: Shape) -> int:
    """Updates in one call. A fixed number keeps the rows and epochs out of the program's shape."""
    return max(1, _LESSON_CELLS // (shape.steps * shape.batch_size * shape.inputs))


def _blank_lessons(shape: Shape, length: int, n_done: int) -> Lesson:
    return Lesson(
        depth=np.zeros(_LANES, np.int32),
        n_done=np.full(_LANES, n_done, np.int32),
        n_updates=np.zeros(_LANES, np.int32),
        rates=np.zeros((_LANES, length), np.float32),
        X=np.zeros((_LANES, length, shape.steps, shape.batch_size, shape.inputs), np.float32),
        targets=np.zeros((_LANES, length, shape.batch_size, shape.classes), np.float32),
    )


def _fill_lesson(
    lessons: Lesson, lane: int, task: Task, rates: Floats, order: Iterator[Integers]
) -> None:
    steps, piece = task.network.steps, task.network.piece
    lessons.depth[lane], lessons.n_updates[lane] = len(task.network.widths), len(rates)
    lessons.rates[lane, : len(rates)] = rates
    padded = np.zeros((task.batch_size, steps * piece), np.float32)
    for update, rows in enumerate(islice(order, len(rates))):
        padded[: len(rows), : task.X.shape[1]] = task.X[rows]
        lessons.X[lane, update, :, :, :piece] = padded.reshape(-1, steps, piece).swapaxes(0, 1)
        lessons.targets[lane, update, np.arange(len(rows)), task.y[rows]] = 1 / len(rows)
