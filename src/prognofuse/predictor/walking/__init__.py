"""Walking rows down trees: in NumPy while that is quicker than loading numba, and then compiled."""

import sys
from collections.abc import Callable
from functools import cache

import numpy as np

from prognofuse.predictor.arrays import Floats, Positions
from prognofuse.predictor.walking.routes import Routes

_WALKS_THAT_REPAY_LOADING = 10_000_000
_STEPS_BETWEEN_SWEEPS = 4

_n_walked = 0  # In this process.


def expect(n_walks: int) -> None:
    """Load numba at once if so many are to come that it would be loaded on the way."""
    if _n_walked + n_walks >= _WALKS_THAT_REPAY_LOADING:
        _compiled_walk()


def leaves(routes: Routes, X: Floats, roots: np.ndarray) -> Positions:
    """The leaf that each row reaches from each root: trees x rows."""
    rows, starts = np.tile(np.arange(len(X)), len(roots)), np.repeat(roots, len(X))
    return descend(routes, X, rows, starts).reshape(len(roots), len(X))


def descend(routes: Routes, X: Floats, rows: Positions, starts: np.ndarray) -> Positions:
    """The leaf that each of these rows reaches from the node where it starts."""
    global _n_walked
    _n_walked += len(rows)
    X, nodes = np.ascontiguousarray(X, np.float64), starts.astype(np.int64)
    pays = _n_walked >= _WALKS_THAT_REPAY_LOADING or sys.modules.get("numba")
    if pays and (walk := _compiled_walk()):
        walk(tuple(routes), X, rows, nodes)
    else:
        walk_in_numpy(routes, X, rows, nodes)
    return nodes


@cache
def _compiled_walk() -> Callable[..., None] | None:
    """None where numba is absent, does not suit this NumPy, or has its library blocked."""
    try:
        from prognofuse.predictor.walking.compiled import walk
    except (ImportError, OSError):
        return None
    return walk


def walk_in_numpy(routes: Routes, X: Floats, rows: Positions, nodes: Positions) -> None:
    """Move `nodes` down to the leaves."""
    is_split, feature, threshold, children = routes
    walking, node, row_start = np.arange(len(nodes)), nodes, rows * X.shape[1]
    while len(walking):
        for _ in range(_STEPS_BETWEEN_SWEEPS):
            goes_right = X.take(row_start + feature.take(node)) > threshold.take(node)
            node = children.take(2 * node + goes_right)
        nodes[walking] = node
        onward = np.flatnonzero(is_split.take(node))
        walking, node, row_start = (each.take(onward) for each in (walking, node, row_start))
