"""The compiled loops that grow trees.

`hazards` is None for trees that `gini` judges; `log_rank` judges the others.
A difference shifted right by 63 is its sign: a comparison that cannot be mispredicted.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from prognofuse.learn.forest import gini, log_rank
from prognofuse.learn.forest.kernels import Array, either, helper, kernel

_ONE = np.uint64(1)
_STEP = np.uint64(0x9E3779B97F4A7C15)
_LEFT = np.uint64(0xD1B54A32D192ED03)
_RIGHT = np.uint64(0x8CB92BA72F3D8DD7)

_open_node = either(gini.open_node, log_rank.open_node)
_fill_histogram = either(gini.fill_histogram, log_rank.fill_histogram)
_fill_sides = either(gini.fill_sides, log_rank.fill_sides)
_best_cut = either(gini.best_cut, log_rank.best_cut)


@helper
def _mix(state: Any) -> Any:
    """SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@helper
def _below(state: Any, limit: Any) -> Any:
    return ((_mix(state) >> uint64(32)) * uint64(limit)) >> uint64(32)


@kernel
def draw_units(seeds: Array, n_draws: int, draws: Array) -> None:
    """Count, in zeroed `draws` (trees x units), how often each tree's bootstrap takes each unit."""
    n_units = draws.shape[1]
    for tree in range(len(seeds)):
        state = _mix(~seeds[tree])
        for _ in range(n_draws):
            state += _STEP
            draws[tree, _below(state, n_units)] += 1


@helper
def _draw_cut(
    codes: Array, lowest: Array, rows: Array, local: Array, state: Any
) -> tuple[float, int]:
    """A uniform threshold within a node's values, and the last bin that it sends left."""
    low, high = 255, 0
    for i in range(len(rows)):
        code = local[i] = codes[rows[i]]
        low, high = min(low, code), max(high, code)
    if low == high:
        return 0.0, low
    share = (_mix(~state) >> uint64(11)) / 2.0**53
    cut = (1 - share) * lowest[low] + share * lowest[high]
    last = low
    for later in range(uint64(low + 1), uint64(high)):
        last += lowest[later] <= cut
    return cut, last


@helper
def _partition(codes: Array, last: int, rows: Array, spare: Array) -> Any:
    """Move the rows up to bin `last` to the front, and return their number."""
    n_left = n_right = uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        goes_right = uint64(last - codes[row]) >> uint64(63)
        rows[n_left] = spare[n_right] = row
        n_left += _ONE - goes_right
        n_right += goes_right
    for i in range(n_right):
        rows[n_left + i] = spare[i]
    return int64(n_left)


@helper
def _find_split(
    bins: Any, hazards: Any, rules: Any, rows: Array, start: int, mass: int, state: Any, work: Any
) -> tuple[int, int, float]:
    """A node's column (-1 if it has none), last bin on the left, and threshold."""
    codes, lowest, highest, n_bins = bins
    n_tried, _, _, min_leaf, random_cuts = rules
    sums, local, order, swaps, constant_until = work
    sizes = (min_leaf, len(rows) - min_leaf)
    best, best_column, best_below, best_above, best_cut = -1.0, -1, 0, 0, 0.0
    tried, any_varies, cut, last = 0, False, 0.0, 0
    while tried < len(order) and (tried < n_tried or not any_varies):
        state += _STEP
        pick = uint64(tried) + _below(state, len(order) - tried)
        column = order[pick]
        order[pick], order[tried], swaps[tried] = order[tried], column, pick
        tried += 1
        if start < constant_until[column]:  # Nodes come left to right, so an ancestor found this.
            continue

        if random_cuts:
            cut, last = _draw_cut(codes[column], lowest[column], rows, local, state)
            _fill_sides(hazards, local[: len(rows)], last, sums)
        else:
            _fill_histogram(hazards, codes[column], n_bins[column], rows, sums)
        gain, below, above = _best_cut(hazards, n_bins[column], sums, mass, sizes)
        if gain < -1:
            constant_until[column] = start + len(rows)
        any_varies |= gain >= -1
        if gain > best:
            best, best_column, best_cut = gain, int64(column), cut
            best_below, best_above = (last, last + 1) if random_cuts else (below, above)

    while tried:  # Undo the shuffle, which would otherwise carry over to other nodes.
        tried -= 1
        pick = swaps[tried]
        order[pick], order[tried] = order[tried], order[pick]
    if best_column < 0:
        return -1, 0, 0.0

    low, high = highest[best_column, best_below], lowest[best_column, best_above]
    cut = best_cut if random_cuts else low / 2 + high / 2
    # Neither rounding nor a random cut inside a bin may move a row across.
    return best_column, best_below, cut if low <= cut < high else low


@kernel
def grow_trees(
    bins: Any,
    sample: Any,
    hazards: Any,
    rules: Any,
    seeds: Array,
    draws: Array,
    space: Any,
    out: Any,
) -> int:
    """Grow one tree per seed into `out`, and return the number of nodes.

    A node's random numbers come from its path alone, so that stopping early elsewhere in the
    tree changes nothing about it.
    """
    y, row_weight, unit = sample
    _, max_depth, min_split, min_leaf, _ = rules
    rows, spare, drawn_weight, stack, stack_seed, work = space
    sums, constant_until = work[0], work[-1]
    root, feature, threshold, child, depth, size, weight, value = out

    n_nodes = 0
    for tree in range(len(seeds)):
        n_rows = uint64(0)
        for row in range(len(y)):
            drawn = draws[tree, unit[row]] * row_weight[row]
            drawn_weight[row], rows[n_rows] = drawn, row
            n_rows += uint64(-drawn) >> uint64(63)
        for column in range(len(constant_until)):
            constant_until[column] = 0
        root[tree], depth[n_nodes], size[n_nodes] = n_nodes, 0, n_rows
        stack[0, 0], stack[0, 1], stack_seed[0] = n_nodes, 0, seeds[tree]
        n_nodes += 1
        pending = 1
        while pending:
            pending -= 1
            node, start, seed = stack[pending, 0], stack[pending, 1], stack_seed[pending]
            inside = rows[start : start + size[node]]
            may_split = depth[node] < max_depth and size[node] >= max(min_split, 2 * min_leaf)
            mass, splits = _open_node(
                hazards, inside, drawn_weight, y, sums, value[node], may_split
            )
            weight[node], feature[node], threshold[node], child[node] = mass, -1, 0.0, -1
            if not splits:
                continue
            column, last, cut = _find_split(bins, hazards, rules, inside, start, mass, seed, work)
            if column < 0:
                continue

            n_left = _partition(bins[0][column], last, inside, spare)
            feature[node], threshold[node], child[node] = column, cut, n_nodes
            depth[n_nodes] = depth[n_nodes + 1] = depth[node] + 1
            size[n_nodes], size[n_nodes + 1] = n_left, size[node] - n_left
            stack[pending, 0], stack[pending, 1] = n_nodes + 1, start + n_left
            stack[pending + 1, 0], stack[pending + 1, 1] = n_nodes, start
            stack_seed[pending], stack_seed[pending + 1] = _mix(seed ^ _RIGHT), _mix(seed ^ _LEFT)
            pending += 2
            n_nodes += 2
    return n_nodes
