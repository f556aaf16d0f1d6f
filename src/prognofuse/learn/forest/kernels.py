"""The compiled loops that bin columns and count votes.

Callers allocate every array, which keeps compiling short. Indices are unsigned where it matters,
because numba tests each signed index for wrap-around.
"""

from typing import Any

import numpy as np
from numba import boolean, njit, types, uint64
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from prognofuse.kernel_cache import watching_folder

Array = NDArray[Any]

# Nothing compiled here allocates, so reference counting (`_nrt`) would only cost time.
_COMMON: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}
kernel: Any = watching_folder(__file__, njit(cache=True, nogil=True, **_COMMON))
helper: Any = njit(**_INLINED, **_COMMON)


def either(if_none: Any, otherwise: Any) -> Any:
    """A helper that is compiled as one of two, by whether its first argument is None."""

    def chosen(first: Any, *rest: Any) -> Any:
        """Only compiled code calls this, and reaches the overload below."""

    options: Any = _INLINED | _COMMON

    @overload(chosen, jit_options=options, strict=False)
    def choose(first: Any, *rest: Any) -> Any:
        return (if_none if isinstance(first, types.NoneType) else otherwise).py_func

    return chosen


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, True))

    return word(word), emit


@kernel
def bin_values(
    columns: Array, order: Array, codes: Array, lowest: Array, highest: Array, count: Array
) -> None:
    """Bin each row of `columns`, given the order that sorts it."""
    n_rows, n_bins = columns.shape[1], lowest.shape[1]
    for column in range(len(columns)):
        distinct, previous = 0, np.nan
        for i in range(n_rows):
            x = columns[column, uint64(order[column, i])]
            distinct, previous = distinct + (x != previous), x
        last, quantile, previous = -1, 0, np.nan
        for i in range(n_rows):
            row = uint64(order[column, i])
            x = columns[column, row]
            if x != previous and (distinct <= n_bins or i * n_bins >= quantile * n_rows):
                last, quantile = last + 1, i * n_bins // n_rows + 1
                lowest[column, last] = x
            codes[column, row], highest[column, uint64(last)], previous = last, x, x
        count[column] = last + 1


@kernel
def add_cut_votes(paths: Any, limits: Any, stop: Array, votes: Array) -> None:
    """Add the votes that trees would give if cut, from the leaves that rows reach uncut.

    `child` and `leaves` count from their tree's root; a leaf's `child` is 0.
    """
    root, child, depth, size, value, leaves = paths
    n_trees, max_depth, min_split = limits
    for tree in range(n_trees):
        first = uint64(root[tree])
        stop[0] = first  # For each node, where a row that is bound for it stops.
        for node in range(first, uint64(root[tree + 1])):
            left = uint64(child[node])
            if left:
                if depth[node] < max_depth and size[node] >= min_split:
                    stop[left], stop[left + uint64(1)] = first + left, first + left + uint64(1)
                else:
                    stop[left] = stop[left + uint64(1)] = stop[node - first]
        if votes.shape[1] == 2:
            for row in range(len(votes)):
                node = stop[leaves[tree, row]]
                no, yes = votes[row, 0] + value[node, 0], votes[row, 1] + value[node, 1]
                votes[row, 0], votes[row, 1] = no, yes
        else:
            for row in range(len(votes)):
                node = stop[leaves[tree, row]]
                for k in range(votes.shape[1]):
                    votes[row, k] += value[node, k]
