"""The compiled loops that grow and walk trees.

Callers allocate every array, which keeps compiling short. Indices are unsigned where it matters,
because numba tests each signed index for wrap-around.

A *tally* packs a number of rows (high bits) and their whole-number weight (low bits) into one
integer. One addition updates both, and sums are exact whatever the order of the rows.
"""

from typing import Any

import numpy as np
from numba import boolean, njit, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[Any]

WEIGHT_BITS = 40
_ONE_ROW = 1 << WEIGHT_BITS
_WEIGHT = _ONE_ROW - 1
_STEP = np.uint64(0x9E3779B97F4A7C15)
_LEFT = np.uint64(0xD1B54A32D192ED03)
_RIGHT = np.uint64(0x8CB92BA72F3D8DD7)

_kernel = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_helper = njit(
    error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True
)


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, True))

    return word(word), emit


@_helper
def _mix(state: Any) -> Any:
    """SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@_helper
def _below(state: Any, limit: Any) -> Any:
    return ((_mix(state) >> uint64(32)) * uint64(limit)) >> uint64(32)


@_kernel
def draw_units(seeds: Array, draws: Array) -> None:
    """Count, in zeroed `draws` (trees x units), how often each tree's bootstrap takes each unit."""
    n_units = draws.shape[1]
    for tree in range(len(seeds)):
        state = _mix(~seeds[tree])
        for _ in range(n_units):
            state += _STEP
            draws[tree, _below(state, n_units)] += 1


@_kernel
def grow_trees(
    bins: Any, sample: Any, rules: Any, seeds: Array, draws: Array, work: Any, out: Any
) -> int:
    """Grow one tree per seed into `out`, and return the number of nodes.

    A node's random numbers come from its path alone, so that stopping early elsewhere in the
    tree changes nothing about it.
    """
    codes, lowest, highest, n_bins = bins
    y, row_weight, unit = sample
    n_tried, max_depth, min_split, min_leaf, random_cuts = rules
    rows, spare, tally, histogram, present, total, left, order, swaps, stack, stack_seed = work
    root, feature, threshold, child, depth, size, weight, value = out
    n_features, n_classes = len(order), uint64(len(total))
    one = uint64(1)

    n_nodes = 0
    for tree in range(len(seeds)):
        n_rows = uint64(0)
        for index in range(len(y)):
            drawn = draws[tree, unit[index]] * row_weight[index]
            tally[index] = _ONE_ROW + drawn
            rows[n_rows] = index
            n_rows += uint64(drawn > 0)

        root[tree] = n_nodes
        depth[n_nodes] = 0
        size[n_nodes] = n_rows
        stack[0, 0], stack[0, 1], stack_seed[0] = n_nodes, 0, seeds[tree]
        n_nodes += 1
        pending = 1
        while pending:
            pending -= 1
            node, start, seed = stack[pending, 0], uint64(stack[pending, 1]), stack_seed[pending]
            n_here = size[node]
            end = start + uint64(n_here)

            for k in range(n_classes):
                total[k] = 0
            if n_classes == 2:
                both = events = 0
                for i in range(start, end):
                    both += tally[rows[i]]
                    events += tally[rows[i]] * y[rows[i]]
                total[0], total[1] = (both - events) & _WEIGHT, events & _WEIGHT
            else:
                for i in range(start, end):
                    total[y[rows[i]]] += tally[rows[i]] & _WEIGHT
            mass = 0
            for k in range(n_classes):
                mass += total[k]
            pure = False
            for k in range(n_classes):
                value[node, k] = total[k] / mass
                pure |= total[k] == mass
            weight[node], feature[node], threshold[node], child[node] = mass, -1, 0.0, -1
            if pure or depth[node] >= max_depth or n_here < min_split or n_here < 2 * min_leaf:
                continue

            best, best_feature, best_bin, best_cut = -1.0, -1, uint64(0), 0.0
            state, tried, any_varies = seed, 0, False
            while tried < n_features and (tried < n_tried or not any_varies):
                state += _STEP
                pick = tried + np.int64(_below(state, n_features - tried))
                column = order[pick]
                order[pick], order[tried], swaps[tried] = order[tried], column, pick
                tried += 1

                # Tally the node's rows by bin and class, and mark the bins that they occupy.
                if random_cuts:
                    low, high = uint64(255), uint64(0)
                    for i in range(start, end):
                        code = uint64(codes[column, rows[i]])
                        low = code if code < low else low
                        high = code if code > high else high
                    if low == high:
                        continue
                    state += _STEP
                    share = (_mix(state) >> uint64(11)) / 2.0**53
                    cut = (1 - share) * highest[column, low] + share * lowest[column, high]
                    while high - low > one:
                        middle = (low + high) >> one
                        if lowest[column, middle] <= cut:
                            low = middle
                        else:
                            high = middle
                    for i in range(start, end):
                        row = rows[i]
                        side = uint64(codes[column, row] > low)
                        histogram[side * n_classes + y[row]] += tally[row]
                    present[0] = 3
                elif n_bins[column] <= 64:
                    word = uint64(0)
                    for i in range(start, end):
                        row = rows[i]
                        code = uint64(codes[column, row])
                        histogram[code * n_classes + y[row]] += tally[row]
                        word |= one << code
                    present[0] = word
                else:
                    for i in range(start, end):
                        row = rows[i]
                        code = uint64(codes[column, row])
                        histogram[code * n_classes + y[row]] += tally[row]
                        present[code >> uint64(6)] |= one << (code & uint64(63))

                # Try a cut before each occupied bin, clearing the tallies on the way. The gain
                # is proportional to the fall in Gini impurity.
                before, top, below, above = best, best, uint64(0), uint64(0)
                passed, passed_events, previous = 0, 0, uint64(0)
                for k in range(n_classes):
                    left[k] = 0
                for block in range(uint64(4)):
                    word = present[block]
                    present[block] = 0
                    while word:
                        code = block * uint64(64) + _lowest_bit(word)
                        word &= word - one
                        n_left = passed >> WEIGHT_BITS
                        if n_left >= min_leaf and n_here - n_left >= min_leaf:
                            mass_left = float(passed & _WEIGHT)
                            if n_classes == 2:
                                gap = float(passed_events & _WEIGHT) * mass - mass_left * total[1]
                                spread = gap * gap
                            else:
                                spread = 0.0
                                for k in range(n_classes):
                                    gap = float(left[k] & _WEIGHT) * mass - mass_left * total[k]
                                    spread += gap * gap
                            gain = spread / (mass_left * (mass - mass_left))
                            if gain > top:
                                top, below, above = gain, previous, code
                        cell = code * n_classes
                        if n_classes == 2:
                            passed += histogram[cell] + histogram[cell + one]
                            passed_events += histogram[cell + one]
                            histogram[cell] = histogram[cell + one] = 0
                        else:
                            for k in range(n_classes):
                                passed += histogram[cell + k]
                                left[k] += histogram[cell + k]
                                histogram[cell + k] = 0
                        previous = code
                any_varies |= n_left > 0
                if top > before:
                    best, best_feature = top, np.int64(column)
                    if random_cuts:
                        best_bin, above = low, high
                    else:
                        best_bin = below
                        cut = highest[column, below] / 2 + lowest[column, above] / 2
                    # Neither rounding nor a random cut inside a bin may move a row across.
                    inside = highest[column, best_bin] <= cut < lowest[column, above]
                    best_cut = cut if inside else highest[column, best_bin]

            while tried:  # Undo the shuffle, which would otherwise carry over to other nodes.
                tried -= 1
                pick = swaps[tried]
                order[pick], order[tried] = order[tried], order[pick]
            if best_feature < 0:
                continue

            middle, n_right = start, uint64(0)
            for i in range(start, end):
                row = rows[i]
                goes_left = uint64(codes[uint64(best_feature), row] <= best_bin)
                rows[middle] = spare[n_right] = row
                middle += goes_left
                n_right += one - goes_left
            for i in range(n_right):
                rows[middle + i] = spare[i]

            feature[node], threshold[node], child[node] = best_feature, best_cut, n_nodes
            depth[n_nodes] = depth[n_nodes + 1] = depth[node] + 1
            size[n_nodes], size[n_nodes + 1] = middle - start, n_right
            stack[pending, 0], stack[pending, 1] = n_nodes + 1, middle
            stack[pending + 1, 0], stack[pending + 1, 1] = n_nodes, start
            stack_seed[pending], stack_seed[pending + 1] = _mix(seed ^ _RIGHT), _mix(seed ^ _LEFT)
            pending += 2
            n_nodes += 2
    return n_nodes


@_kernel
def find_leaves(
    root: Array, feature: Array, threshold: Array, child: Array, X: Array, leaves: Array
) -> None:
    """Write the node that each row ends in to `leaves` (trees x rows)."""
    for tree in range(len(root)):
        for row in range(len(X)):
            node = uint64(root[tree])
            while feature[node] >= 0:
                node = uint64(child[node]) + uint64(X[row, uint64(feature[node])] > threshold[node])
            leaves[tree, row] = node


@_kernel
def add_votes(leaves: Array, value: Array, draws: Array, votes: Array) -> None:
    """Add each tree's class shares to `votes`, for the rows that the tree did not draw."""
    for tree in range(len(leaves)):
        for row in range(len(votes)):
            if draws[tree, row] == 0:
                for k in range(votes.shape[1]):
                    votes[row, k] += value[leaves[tree, row], k]
