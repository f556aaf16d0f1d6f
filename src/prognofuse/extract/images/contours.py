"""From an RTSTRUCT's contours to the voxels whose centres they enclose."""

from statistics import median_low

import numpy as np
import shapely
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.extract.images.volume import Floats, Grid, Region
from prognofuse.extract.structures import Structure
from prognofuse.messages import label

Planes = list[list[shapely.Polygon]]

_SAME_PLANE = 0.1  # mm
_THICKEST_SLICE = 10.0  # mm; planes further apart belong to separate parts.
# Decides a centre that lies exactly on an edge, such as the channel of a keyhole contour.
_NUDGE = np.array([0, 1.3e-7, 0.7e-7])


def fill_contours(structure: Structure, grid: Grid) -> Region:
    """Mark the voxel centres inside the nearest contour plane, which is one spacing thick."""
    points = np.concatenate(structure.contours)
    indices = grid.indices(points)
    outside = grid.overhang(indices).max()
    # However thin the slices, a contour on the one past the last means that slice is missing.
    past_the_ends = indices[:, 0].min() < -0.75 or indices[:, 0].max() > grid.shape[0] - 0.25
    if outside > grid.spacing[1:].max() or past_the_ends:
        raise InputError("images.contour_outside", name=structure.name, mm=outside)
    frame = _contour_axes(structure, grid)
    heights, planes = _planes([contour @ frame.T for contour in structure.contours])
    slices = indices[:, 0]
    nearest = np.round(slices)
    on_slices = np.abs(slices - nearest).max() < 0.25 and len(heights) == len(np.unique(nearest))
    step = float(np.abs(grid.axes @ frame[0]) @ grid.spacing)
    thickness = _thickness(np.diff(heights), step, on_slices)

    reach = frame[0] * thickness / 2
    box = grid.around(grid.indices(np.concatenate([points - reach, points + reach])))
    part = grid.crop(box)
    first_slice = part.positions(np.moveaxis(np.indices((1, *part.shape[1:])), 0, -1))
    centres = first_slice.reshape(-1, 3) @ frame.T + _NUDGE
    advance = frame @ grid.axes[0] * grid.spacing[0]
    mask = np.array(
        [_inside(centres + k * advance, heights, planes, thickness) for k in range(part.shape[0])]
    ).reshape(part.shape)
    if not mask.any():
        raise InputError("images.contour_too_small", name=structure.name)

    notes = structure.notes
    if not on_slices or thickness > 1.5 * step:
        notes += (label("images.off_slices", name=structure.name, mm=thickness),)
    elif skipped := round(np.ptp(slices)) + 1 - len(heights):
        notes += (label("images.skipped_slices", name=structure.name, n=skipped),)
    return Region.of(mask, grid, box, notes)


def _contour_axes(structure: Structure, grid: Grid) -> Floats:
    """Three unit vectors: across the contours' planes, then two within them."""
    centred = np.concatenate([contour - contour.mean(axis=0) for contour in structure.contours])
    if np.abs(centred @ grid.axes[0]).max() < _SAME_PLANE:
        return grid.axes
    frame = np.linalg.eigh(centred.T @ centred).eigenvectors.T
    if np.abs(centred @ frame[0]).max() > _SAME_PLANE:
        raise InputError("images.not_parallel", name=structure.name)
    return frame


def _planes(contours: list[Floats]) -> tuple[Floats, Planes]:
    heights: list[float] = []
    planes: Planes = []
    for contour in sorted(contours, key=lambda contour: contour[:, 0].mean()):
        if not heights or contour[:, 0].mean() - heights[-1] > _SAME_PLANE:
            heights.append(contour[:, 0].mean())
            planes.append([])
        planes[-1].append(shapely.Polygon(contour[:, 1:]))
        shapely.prepare(planes[-1][-1])
    return np.array(heights), planes


def _thickness(gaps: Floats, step: float, on_slices: bool) -> float:
    gaps = gaps[gaps <= _THICKEST_SLICE]
    if not gaps.size or (on_slices and gaps.min() < 1.5 * step):
        return step
    return float(median_low(gaps))


def _inside(
    centres: Floats, heights: Floats, planes: Planes, thickness: float
) -> NDArray[np.bool_]:
    nearest = np.searchsorted((heights[1:] + heights[:-1]) / 2, centres[:, 0])
    offset = centres[:, 0] - heights[nearest]
    # Between neighbouring planes nothing is left out, even if their spacing varies a little.
    joined = np.r_[False, np.diff(heights) < 1.5 * thickness, False]
    within = joined[nearest + (offset > 0)] | (np.abs(offset + 1e-3) < thickness / 2)
    inside = np.zeros(len(centres), bool)
    for plane in np.unique(nearest[within]):
        chosen = np.flatnonzero(within & (nearest == plane))
        u, v = centres[chosen, 1], centres[chosen, 2]
        for polygon in planes[plane]:
            left, bottom, right, top = polygon.bounds
            near = (u >= left) & (u <= right) & (v >= bottom) & (v <= top)
            inside[chosen[near]] ^= shapely.contains_xy(polygon, u[near], v[near])
    return inside
