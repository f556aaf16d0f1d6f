"""An image with its region of interest, from a mask image or an RTSTRUCT."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from prognofuse.errors import InputError
from prognofuse.extract import dicom
from prognofuse.extract.images.contours import fill_contours
from prognofuse.extract.images.files import is_volume_file, read_image, read_volume
from prognofuse.extract.images.volume import Grid, Region, Volume, bounding_box
from prognofuse.extract.structures import read_structure, require_same_frame

_ROUNDING = 0.05  # Grids whose voxels lie within this share of a voxel are the same grid.
_MOST_LABELS_SHOWN = 12


def read_case(
    image: Path,
    mask: Path,
    *,
    labels: Sequence[int] = (),
    structures: Sequence[str] = (),
    series: str | None = None,
) -> tuple[Volume, Region]:
    """Read an image and the region on its grid. Several `labels` are joined into one region."""
    if not mask.exists():
        raise InputError(f'"{mask}" does not exist.\nCheck its spelling.')
    if is_volume_file(mask):
        # The mask shrinks to its bounding box before the image takes up memory.
        region = choose_labels(read_volume(mask, "The mask"), labels)
        volume = read_image(image, series)
        return volume, place(region, volume.grid)
    if mask.is_file() and not dicom.is_dicom(mask):
        raise InputError(
            "The mask is not in a format that can be read.\n"
            "Give a NIfTI, NRRD or MetaImage file, or an RTSTRUCT."
        )
    structure = read_structure(mask, structures)
    volume = read_image(image, series)
    unchecked = require_same_frame(structure, volume.frame_of_reference, "The image")
    region = fill_contours(structure, volume.grid)
    unnamed = [] if structures else [f'Used "{structure.name}", the only structure with contours.']
    return volume, replace(region, notes=(*unnamed, *region.notes, *unchecked))


def choose_labels(mask: Volume, labels: Sequence[int]) -> Region:
    """The voxels that carry one of `labels`, or else the mask's only label."""
    marked = (mask.array > 0) | (mask.array < 0)  # Some programs leave the background NaN.
    if not marked.any():
        raise InputError("The mask is empty: all its voxels are 0.\nOutline the region in it.")
    box = bounding_box(marked)
    found = np.unique(mask.array[box][marked[box]])
    # Scaled NIfTI files store 1 as 0.99999994.
    whole = np.round(found.astype(float))
    if not np.allclose(found, whole, rtol=1e-6, atol=1e-4):
        raise InputError(
            "The mask holds values that are not whole numbers, as a probability map or an image "
            "does.\nThreshold it, or check that image and mask are not swapped."
        )
    present = [int(label) for label in np.unique(whole) if label]
    listed = ", ".join(map(str, present[:_MOST_LABELS_SHOWN]))
    if len(present) > _MOST_LABELS_SHOWN:
        listed += ", ... (so many that image and mask may be swapped)"
    notes: tuple[str, ...] = ()
    if list(labels) == [1] and present == [255]:
        labels, notes = present, ("The mask's only label, 255, was taken for label 1.",)
    elif not labels and len(present) > 1:
        raise InputError(
            f"The mask has {len(present)} labels: {listed}.\n"
            'Say which to use with --label, or in a manifest column "label".'
        )
    chosen = [label for label in labels or present if label in present]
    if not chosen:
        raise InputError(
            f"The mask has no label {' or '.join(map(str, labels))}. Its labels are: {listed}.\n"
            'Say which to use with --label, or in a manifest column "label".'
        )
    notes += tuple(f"The mask has no label {label}." for label in labels if label not in chosen)
    inside = np.isin(mask.array[box], found[np.isin(whole, chosen)])
    return Region.of(inside, mask.grid, box, notes)


def place(region: Region, grid: Grid) -> Region:
    """Move a region to the image's grid, by position, if it is not on it already."""
    own = region.grid
    if own.shape == grid.shape:
        corners = own.corners()
        if np.abs(grid.indices(own.positions(corners)) - corners).max() < _ROUNDING:
            return replace(region, grid=grid)
        _refuse_if_unplaced(own, grid)

    part = own.crop(region.box)
    outside = 0
    for index, plane in enumerate(region.mask):
        voxels = np.insert(np.argwhere(plane), 0, index, axis=1)
        outside += int((grid.overhang(grid.indices(part.positions(voxels))) > 1e-3).sum())
    if outside:
        raise InputError(
            f"{outside:,} of the mask's {np.count_nonzero(region.mask):,} voxels lie outside the "
            "image.\nCheck that it was drawn on this scan, and that all slices were exported."
        )
    box = grid.around(grid.indices(part.positions(part.corners(beyond=0.5))))
    mask = Volume(region.mask, part).resample(grid.crop(box)).array.astype(bool)
    if not mask.any():
        raise InputError(
            "The mask covers no voxel centre of the image, whose grid is coarser.\n"
            "Outline the region on the image itself."
        )
    change = f"from {own} to {grid}" if str(own) != str(grid) else "by position"
    note = f"The mask lies on another grid than the image, and was resampled {change}."
    return Region.of(mask, grid, box, (*region.notes, note))


def _refuse_if_unplaced(mask: Grid, image: Grid) -> None:
    """A bare array saved as an image starts at the origin, which says nothing of its place."""
    if mask.origin.any() and image.origin.any():
        return
    # An image that does start there may have a mask whose axes are merely flipped or swapped.
    corners = image.indices(mask.positions(mask.corners()))
    apart = np.abs(corners[:, None] - image.corners()).max(axis=2).min(axis=1)
    turned_in_place = (mask.origin != image.origin).any() and apart.max() < _ROUNDING
    if not turned_in_place:
        raise InputError(
            "Image and mask have the same size, but one was saved without its position.\n"
            "Save it again with the origin, voxel size and orientation of the other."
        )
