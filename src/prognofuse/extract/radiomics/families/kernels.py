"""Compiled loops over a region's voxels.

`levels` is the region's box, padded by one voxel and flattened: 0 outside the region, and inside
it a voxel's rank (from 1) among the grey levels that occur. `voxels` lists the region's places in
that array, in rising order, and `steps` the positive offset to the neighbour in each direction.
Indices are cast to unsigned, which spares numba a test for negative ones.
"""

import math

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

Levels = NDArray[np.uint16]
Indices = NDArray[np.int32]
Floats = NDArray[np.float64]
EPSILON = float(np.finfo(np.float64).eps)


@njit(cache=True)
def count_pairs(levels: Levels, voxels: Indices, steps: Indices, counts: Indices) -> None:
    """Add each voxel and its neighbour to `counts[direction, level, neighbour's level]`."""
    for direction in range(len(steps)):
        step, matrix = steps[direction], counts[direction]
        for voxel in voxels:
            matrix[levels[uint64(voxel)], levels[uint64(voxel + step)]] += 1


@njit(cache=True, error_model="numpy")
def sum_pairs(
    counts: Indices, grey: Indices, margin: Floats, sums: Floats, gaps: Floats, joint: Floats
) -> None:
    """Reduce each direction's symmetric co-occurrence matrix to what its features need.

    Fills the distributions of a level, of the sum and of the absolute difference of two levels,
    and `joint` with the matrix's energy, entropy and largest entry.
    """
    size = len(grey)
    for direction in range(len(counts)):
        matrix = counts[direction]
        total = 0
        for i in range(size):
            for j in range(size):
                total += 2 * matrix[i + 1, j + 1]
        energy = entropy = largest = 0.0
        for i in range(size):
            for j in range(i + 1):
                count = matrix[i + 1, j + 1] + matrix[j + 1, i + 1]
                if count:
                    p = count / total
                    both = p if i == j else 2 * p
                    margin[direction, i] += both / 2
                    margin[direction, j] += both / 2
                    sums[direction, uint64(grey[i] + grey[j])] += both
                    gaps[direction, uint64(grey[i] - grey[j])] += both
                    energy += both * p
                    entropy -= both * math.log2(p + EPSILON)
                    largest = max(largest, p)
        joint[direction, 0] = energy
        joint[direction, 1] = entropy
        joint[direction, 2] = largest


@njit(cache=True)
def count_runs(
    levels: Levels, voxels: Indices, steps: Indices, lengths: Indices, counts: Indices
) -> None:
    """Add each run to `counts[direction, length, level]`. `lengths` is scratch, like `levels`."""
    for direction in range(len(steps)):
        step, matrix = steps[direction], counts[direction]
        for voxel in voxels:
            level = levels[uint64(voxel)]
            before = uint64(voxel - step)
            length = 1 + lengths[before] * (levels[before] == level)
            lengths[uint64(voxel)] = length
            matrix[uint64(length), level] += levels[uint64(voxel + step)] != level


@njit(cache=True)
def find_zones(
    unseen: Levels, voxels: Indices, steps: Indices, queue: Indices, level: Levels, size: Indices
) -> int:
    """List the level and size of each connected zone, erasing `unseen`; return their number."""
    zones = 0
    for seed in voxels:
        wanted = unseen[uint64(seed)]
        if wanted == 0:
            continue
        unseen[uint64(seed)] = 0
        queue[0] = seed
        done, found = 0, 1
        while done < found:
            voxel = queue[uint64(done)]
            done += 1
            for step in steps:
                for other in (voxel - step, voxel + step):
                    if unseen[uint64(other)] == wanted:
                        unseen[uint64(other)] = 0
                        queue[uint64(found)] = other
                        found += 1
        level[zones] = wanted
        size[zones] = found
        zones += 1
    return zones


@njit(cache=True, error_model="numpy")
def count_neighbours(
    levels: Levels,
    voxels: Indices,
    steps: Indices,
    grey: Indices,
    tolerance: int,
    dependence: Indices,
    difference: Floats,
) -> None:
    """Fill `dependence[alike neighbours, level]`, and each level's summed distance from its
    neighbours' mean. `grey` gives each level's grey value, and 0 for level 0.
    """
    for voxel in voxels:
        level = levels[uint64(voxel)]
        own = grey[level]
        neighbours = total = alike = 0
        for step in steps:
            for other in (voxel - step, voxel + step):
                value = grey[levels[uint64(other)]]
                neighbours += value > 0
                total += value
                alike += (value > 0) & (abs(value - own) <= tolerance)
        dependence[uint64(alike), level] += 1
        if neighbours:
            difference[level] += abs(own - total / neighbours)


@njit(cache=True)
def longest_distance(points: Floats, groups: NDArray[np.intp]) -> float:
    """The longest distance between two points of one group. Groups are consecutive."""
    longest = 0.0
    for i in range(len(points)):
        for j in range(i + 1, len(points)):
            if groups[j] != groups[i]:
                break
            square = 0.0
            for axis in range(3):
                square += (points[i, axis] - points[j, axis]) ** 2
            longest = max(longest, square)
    return math.sqrt(longest)
