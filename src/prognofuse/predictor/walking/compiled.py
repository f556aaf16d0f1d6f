"""The walk as a compiled loop. Indices are unsigned, since numba tests signed ones for wrapping."""

from typing import Any

from numba import int64, njit, uint64
from numpy.typing import NDArray

Array = NDArray[Any]

_LEAN: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False}  # It allocates nothing.
_SIDE_BY_SIDE = 24


@njit(cache=True, nogil=True, error_model="numpy", **_LEAN)
def walk(routes: Any, X: Array, rows: Array, nodes: Array) -> None:
    """Move `nodes` down to the leaves, a few side by side, until none of those moves.

    Each takes one step in turn, so the processor neither waits for a step nor guesses its way.
    """
    _, feature, threshold, children = routes
    for first in range(0, len(nodes), _SIDE_BY_SIDE):
        last, moved = min(first + _SIDE_BY_SIDE, len(nodes)), 1
        while moved:
            moved = 0
            for walker in range(uint64(first), uint64(last)):
                node = uint64(nodes[walker])
                goes_right = X[uint64(rows[walker]), uint64(feature[node])] > threshold[node]
                nodes[walker] = child = children[node + node + uint64(goes_right)]
                moved |= child - int64(node)
