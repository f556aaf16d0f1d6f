"""Perturbed outlines, and the overlap of two outlines.

A perturbation joins the volume adaptation and the contour randomisation of Zwanenburg et al.
(Sci Rep 2019;9:614). Theirs is a share of the volume and a choice of supervoxels. Here both are
distances by which the border moves, so that their size depends on neither the region nor its image.
"""

import hashlib
from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from prognofuse.extract.images.volume import Box, Floats, Region, bounding_box
from prognofuse.extract.regions.outline import voxels_in

Mask = NDArray[np.bool_]

_WAVE_MM = 5.0  # The standard deviation of the Gaussian that smooths the local movement.
_MOST_DEVIATIONS = 3.0


def dice(first: Region, second: Region) -> float:
    """The Dice coefficient of two regions on one grid."""
    both = first.mask & voxels_in(second, first.box)
    return float(2 * both.sum() / (first.mask.sum() + second.mask.sum()))


def perturbed(region: Region, mm: float, patient: str) -> Iterator[Region]:
    """Ever more outlines, whose border has moved in or out with a standard deviation of `mm`.

    They depend on the region and the patient's id alone. Half of the variance is the same all
    round the border, and half changes smoothly along it. A region of one slice stays on it.
    """
    spacing, box = region.grid.spacing, _reach(region, _MOST_DEVIATIONS * mm)
    mask = voxels_in(region, box)
    near, distance, step = _near_border(mask, spacing, _MOST_DEVIATIONS * mm)
    inside, n_deep = mask[near], np.count_nonzero(mask & ~near)
    seed = int.from_bytes(hashlib.sha256(patient.encode()).digest())
    for number in count():
        rng = np.random.default_rng([seed, number])
        deviates = (rng.normal() + _smooth_noise(mask.shape, spacing, rng)[near]) / np.sqrt(2)
        outwards = mm * np.clip(deviates, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        # The true border lies anywhere between the last voxel inside and the first outside. Were
        # it put midway, a movement of under half a voxel would never show.
        beyond = special.ndtr(_smooth_noise(mask.shape, spacing, rng)[near])
        depth = np.where(inside, distance - (1 - beyond) * step, beyond * step - distance)
        moved = mask.copy()
        moved[near] = depth + outwards > 0
        if (n_inside := np.count_nonzero(inside)) > n_deep:  # A small region keeps its deeper half.
            moved[near] |= depth >= np.sort(depth[inside])[(n_inside + n_deep) // 2]
        if _dimensions(moved) < _dimensions(region.mask):
            moved |= mask
        yield Region.of(moved, region.grid, box)


def _reach(region: Region, mm: float) -> Box:
    """The box that the region may grow into."""
    margins = np.where(np.array(region.mask.shape) > 1, np.ceil(mm / region.grid.spacing), 0)
    return tuple(
        slice(max(part.start - margin, 0), min(part.stop + margin, size))
        for part, margin, size in zip(region.box, map(int, margins), region.grid.shape, strict=True)
    )


def _near_border(mask: Mask, spacing: Floats, mm: float) -> tuple[Mask, Floats, Floats]:
    """The voxels that a movement of `mm` could reach.

    With them, each one's distance to the nearest across the border, and a voxel's length that way.
    """
    window = 2 * np.ceil(mm / spacing).astype(int) + 1
    near = ndimage.maximum_filter(mask, window) & ~ndimage.minimum_filter(mask, window)
    voxels, apart = np.array(np.nonzero(near)), np.zeros((3, np.count_nonzero(near)))
    for side in (mask, ~mask) if near.any() else ():  # From the other side, it adds 0.
        nearest = ndimage.distance_transform_edt(side, spacing, False, return_indices=True)
        apart += nearest[:, near] - voxels
    distance = np.sqrt(spacing**2 @ apart**2)
    return near, distance, np.sqrt(spacing**4 @ apart**2) / distance


def _smooth_noise(shape: tuple[int, ...], spacing: Floats, rng: np.random.Generator) -> Floats:
    """A Gaussian field of variance 1: white noise on a coarse lattice, smoothed along each axis."""
    weights = []
    for size, step in zip(shape, spacing, strict=True):
        places = np.arange(size) * step / _WAVE_MM
        kernel = np.exp(-0.5 * np.subtract.outer(places, np.arange(-2, places[-1] + 3)) ** 2)
        weights.append(kernel / np.linalg.norm(kernel, axis=1, keepdims=True))
    field = rng.normal(size=[each.shape[1] for each in weights])
    for each in weights:
        field = np.tensordot(field, each, axes=(0, 1))
    return field


def _dimensions(mask: Mask) -> int:
    return sum(part.stop - part.start > 1 for part in bounding_box(mask))
