"""DICOM to NIfTI."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from prognofuse.errors import InputError
from prognofuse.extract.images.files import nifti_stem, read_image, require_new, write_nifti
from prognofuse.extract.images.masks import read_case
from prognofuse.extract.images.volume import Grid
from prognofuse.messages import Fix, Label


@dataclass(frozen=True)
class Converted:
    """The files that were written, their grid, and notes on what was assumed."""

    files: tuple[Path, ...]
    grid: Grid
    notes: tuple[Label, ...]


def convert_to_nifti(
    image: Path,
    out: Path,
    *,
    series: str | None = None,
    mask: Path | None = None,
    structures: Sequence[str] = (),
) -> Converted:
    """Write an image as NAME.nii.gz and, given an RTSTRUCT, one structure as NAME_mask.nii.gz."""
    stem = nifti_stem(out)
    require_new(out)
    if mask is None:
        if structures:
            raise InputError("images.needs_mask", fix=Fix("mask"))
        volume = read_image(image, series)
        write_nifti(volume, out)
        return Converted((out,), volume.grid, volume.notes)
    mask_out = out.with_name(f"{stem}_mask{out.name.removeprefix(stem)}")
    require_new(mask_out)
    volume, region = read_case(image, mask, structures=structures, series=series)
    write_nifti(volume, out)
    write_nifti(region.volume(), mask_out)
    return Converted((out, mask_out), volume.grid, (*volume.notes, *region.notes))
