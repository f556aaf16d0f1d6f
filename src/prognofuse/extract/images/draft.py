"""A first mask from Otsu's threshold inside a box, for a person to correct."""

import re
import unicodedata
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from prognofuse.errors import InputError
from prognofuse.extract.images.files import nifti_stem, read_image, require_new, write_nifti
from prognofuse.extract.images.overlay import draw_overlay
from prognofuse.extract.images.volume import Box, Notes, Region, Volume
from prognofuse.files import atomic_path
from prognofuse.messages import Message, label, message

_MUCH_OF_THE_RIM = 0.25


def parse_box(text: str) -> Box:
    """Read X1:X2,Y1:Y2,Z1:Z2: column, row and slice, counted from 0, both ends included."""
    one = r"\s*(\d+)\s*[:~-]\s*(\d+)\s*"
    found = re.fullmatch("[,; ]".join([one] * 3), unicodedata.normalize("NFKC", text))
    if not found:
        raise InputError("images.box", setting="box", text=text)
    ends = np.sort(np.array(found.groups(), float).reshape(3, 2))[::-1]
    return tuple(slice(int(first), int(last) + 1) for first, last in ends)


def otsu_draft(image: Volume, box: Box, dark: bool, all_parts: bool) -> tuple[Region, float, int]:
    """The voxels of `box` above Otsu's threshold (or, if `dark`, the rest): their largest part.

    Also returns the threshold, and how many parts passed it.
    """
    for name, part, size in zip(("slice", "row", "column"), box, image.grid.shape, strict=True):
        if part.stop > size:
            axis = message(f"images.axis.{name}")
            raise InputError("images.box_outside", axis=axis, end=part.stop - 1, last=size - 1)
    values = image.array[box]
    # A histogram of the values themselves, so that the threshold depends on no binning.
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) < 2:
        raise InputError("images.flat_box")
    threshold = threshold_otsu(hist=(counts, levels.astype(np.float64)))
    mask = values <= threshold if dark else values > threshold
    labels, parts = ndimage.label(mask)
    if not all_parts:
        mask = labels == np.bincount(labels[mask]).argmax()
    notes = image.notes
    rim = np.concatenate([mask[:, [0, -1]], mask[:, :, [0, -1]]], axis=None)
    if rim.mean() > _MUCH_OF_THE_RIM:
        notes += (label("images.try_bright" if dark else "images.try_dark"),)
    return Region.of(mask, image.grid, box, notes), float(threshold), parts


def write_draft(
    image: Path,
    box: Box,
    out: Path,
    *,
    series: str | None = None,
    dark: bool = False,
    all_parts: bool = False,
) -> tuple[Notes, Message]:
    """Write the draft as NAME.nii.gz and its overlay as NAME.png. Returns notes and a summary."""
    picture = out.with_name(f"{nifti_stem(out)}.png")
    require_new(out, picture)
    volume = read_image(image, series, "rescaled")  # A draft needs no SUV.
    region, threshold, parts = otsu_draft(volume, box, dark, all_parts)
    volume_cc = np.count_nonzero(region.mask) * region.grid.spacing.prod() / 1000
    side = message("images.picture.dark" if dark else "images.picture.bright")
    title = label("images.picture.draft", side=side, level=threshold, volume=volume_cc)
    drawn = draw_overlay(volume, region, box, title)
    write_nifti(region.volume(), out)
    with atomic_path(picture) as scratch:
        scratch.write_bytes(drawn)

    size = message("images.draft_size", volume=volume_cc, threshold=threshold)
    kept = None
    if parts > 1:
        kept = message("images.all_parts" if all_parts else "images.largest_part", n=parts)
    return region.notes, message("images.drafted", path=out, size=size, kept=kept, picture=picture)
