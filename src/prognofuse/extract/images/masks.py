"""An image with its region of interest, from a mask image or an RTSTRUCT."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from prognofuse.errors import InputError
from prognofuse.extract import dicom
from prognofuse.extract.images.contours import fill_contours
from prognofuse.extract.images.files import is_volume_file, read_image, read_volume
from prognofuse.extract.images.volume import IMAGE, Grid, Region, Volume, bounding_box
from prognofuse.extract.structures import read_structure, require_same_frame
from prognofuse.messages import Fix, label, message

_TOLERANCE = 0.05  # Grids whose voxels lie within this share of a voxel are the same grid.
_MANY_LABELS = 12


def read_case(
    image: Path,
    mask: Path,
    labels: Sequence[int] = (),
    structures: Sequence[str] = (),
    series: str | None = None,
) -> tuple[Volume, Region]:
    """Read an image and the region on its grid. Several `labels` are joined into one region."""
    if not mask.exists():
        raise InputError("images.absent", path=mask)
    if is_volume_file(mask):
        # The mask shrinks to its bounding box before the image takes up memory.
        region = choose_labels(read_volume(mask, message("images.mask")), labels)
        volume = read_image(image, series)
        return volume, move_to_grid(region, volume.grid)
    if mask.is_file() and not dicom.is_dicom(mask):
        raise InputError("images.mask_format")
    structure = read_structure(mask, structures)
    volume = read_image(image, series)
    unchecked = require_same_frame(structure, volume.frame_of_reference, IMAGE)
    region = fill_contours(structure, volume.grid)
    unnamed = [] if structures else [label("images.only_structure", name=structure.name)]
    return volume, replace(region, notes=(*unnamed, *region.notes, *unchecked))


def choose_labels(mask: Volume, labels: Sequence[int]) -> Region:
    """The voxels that carry one of `labels`, or else the mask's only label."""
    marked = (mask.array > 0) | (mask.array < 0)  # Some programs leave the background NaN.
    if not marked.any():
        raise InputError("images.empty_mask")
    box = bounding_box(marked)
    found = np.unique(mask.array[box][marked[box]])
    # Scaled NIfTI files store 1 as 0.99999994.
    whole = np.round(found.astype(float))
    if not np.allclose(found, whole, rtol=1e-6, atol=1e-4):
        raise InputError("images.not_labels")
    present = [int(value) for value in np.unique(whole) if value]
    doubt = message("images.maybe_swapped") if len(present) > _MANY_LABELS else None
    listed = message("images.labels", present=present, doubt=doubt)
    notes = []
    if list(labels) == [1] and present == [255]:
        labels, notes = present, [label("images.label_255")]
    elif not labels and len(present) > 1:
        raise InputError("images.several_labels", fix=Fix("label"), n=len(present), listed=listed)
    chosen = [value for value in labels or present if value in present]
    if not chosen:
        raise InputError("images.no_label", fix=Fix("label"), wanted=labels, listed=listed)
    notes += [label("images.label_absent", value=value) for value in labels if value not in chosen]
    inside = np.isin(mask.array[box], found[np.isin(whole, chosen)])
    return Region.of(inside, mask.grid, box, tuple(notes))


def move_to_grid(region: Region, grid: Grid) -> Region:
    """Move a region to the image's grid, by position, if it is not on it already."""
    own = region.grid
    if own.shape == grid.shape:
        corners = own.corners()
        if np.abs(grid.indices(own.positions(corners)) - corners).max() < _TOLERANCE:
            return replace(region, grid=grid)
        _refuse_if_unplaced(own, grid)

    part = own.crop(region.box)
    outside = 0
    for index, plane in enumerate(region.mask):
        voxels = np.insert(np.argwhere(plane), 0, index, axis=1)
        outside += int((grid.overhang(grid.indices(part.positions(voxels))) > 1e-3).sum())
    if outside:
        raise InputError("images.mask_outside", n=outside, total=np.count_nonzero(region.mask))
    box = grid.around(grid.indices(part.positions(part.corners(beyond=0.5))))
    mask = Volume(region.mask, part).resample(grid.crop(box)).astype(bool)
    if not mask.any():
        raise InputError("images.mask_too_fine")
    old, new = own.describe(), grid.describe()
    note = label("images.mask_moved" if old == new else "images.mask_resampled", old=old, new=new)
    return Region.of(mask, grid, box, (*region.notes, note))


def _refuse_if_unplaced(mask: Grid, image: Grid) -> None:
    """A bare array saved as an image starts at the origin, which says nothing of its place."""
    if mask.origin.any() and image.origin.any():
        return
    # An image that does start there may have a mask whose axes are merely flipped or swapped.
    corners = image.indices(mask.positions(mask.corners()))
    apart = np.abs(corners[:, None] - image.corners()).max(axis=2).min(axis=1)
    turned_in_place = (mask.origin != image.origin).any() and apart.max() < _TOLERANCE
    if not turned_in_place:
        raise InputError("images.no_position")
