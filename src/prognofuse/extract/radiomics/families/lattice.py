"""A region's voxels and neighbour directions, and an image binned on them."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from prognofuse.extract.radiomics.families.kernels import EPSILON, Floats, Indices, Levels


class Lattice:
    """What the texture of every image type shares: which voxels are neighbours.

    Of the 13 directions, co-occurrence uses those in which some voxel has a neighbour, and run
    length those in which some line meets the region twice. `flat_axis` leaves out every direction
    that crosses slices along that axis.
    """

    def __init__(self, mask: NDArray[np.bool_], flat_axis: int | None) -> None:
        padded = np.pad(mask, 1)
        self.size = padded.size
        self.longest_run = max(mask.shape)
        self.voxels = np.flatnonzero(padded).astype(np.int32)
        # One of each pair of opposite directions.
        directions = np.array([d for d in product((-1, 0, 1), repeat=3) if d > (0, 0, 0)])
        if flat_axis is not None:
            directions = directions[directions[:, flat_axis] == 0]
        steps = (directions @ np.array(padded.strides)).astype(np.int32)
        has_pair = [bool(padded.ravel()[self.voxels + step].any()) for step in steps]
        has_run = [p or _meets_twice(mask, d) for p, d in zip(has_pair, directions, strict=True)]
        self.steps: Indices = steps[has_pair]
        self.run_steps: Indices = steps[has_run]


class Binned:
    """An image's grey levels, from each voxel's bin (from 1). Only those that occur are counted."""

    def __init__(self, bins: NDArray[np.intp], lattice: Lattice) -> None:
        counts = np.bincount(bins)
        self.lattice = lattice
        self.grey: Indices = np.flatnonzero(counts).astype(np.int32)
        self.counts = counts[self.grey]
        self.levels: Levels = np.zeros(lattice.size, np.uint16)
        self.levels[lattice.voxels] = np.cumsum(counts > 0).astype(np.uint16)[bins]


def entropy(p: Floats) -> Floats:
    """Entropy in bits along the last axis, with PyRadiomics's guard against the log of 0."""
    return -(p * np.log2(p + EPSILON)).sum(axis=-1)


def _meets_twice(mask: NDArray[np.bool_], direction: NDArray[np.intp]) -> bool:
    voxels = np.argwhere(mask)
    axis = np.flatnonzero(direction)[0]
    lines = voxels - np.outer(voxels[:, axis], direction)
    return len(np.unique(lines, axis=0)) < len(lines)
