"""The walk as a compiled loop. Indices are unsigned, since numba tests signed ones for wrapping."""

from typing import Any

from numba import njit, uint64
from numpy.typing import NDArray

Array = NDArray[Any]

_LEAN: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False}  # It allocates nothing.


@njit(cache=True, nogil=True, error_model="numpy", **_LEAN)
def walk(routes: Any, X: Array, rows: Array, nodes: Array, walking: Array) -> None:
    """Move `nodes` down to the leaves, as many side by side as `walking` has room for.

    Each takes one step in turn, so the processor neither waits for a step nor guesses its way.
    """
    is_split, feature, threshold, children = routes
    for first in range(0, len(nodes), len(walking)):
        n_walking = uint64(0)
        for i in range(first, len(nodes)):
            if n_walking == uint64(len(walking)):
                break
            walking[n_walking] = i
            n_walking += uint64(1)
        while n_walking:
            n_onward = uint64(0)
            for place in range(n_walking):
                walker = walking[place]
                node = uint64(nodes[walker])
                goes_right = X[uint64(rows[walker]), uint64(feature[node])] > threshold[node]
                nodes[walker] = child = children[node + node + uint64(goes_right)]
                walking[n_onward] = walker
                n_onward += uint64(is_split[uint64(child)])
            n_walking = n_onward
