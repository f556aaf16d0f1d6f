"""Reading an image from NIfTI, NRRD, MetaImage or DICOM, and writing one as NIfTI."""

import gzip
import math
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.extract import dicom
from prognofuse.extract.images.series import read_series
from prognofuse.extract.images.volume import Volume, require_size
from prognofuse.files import atomic_path

_FORMATS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
_NIFTI_HEADER_SIZE = 348
_NIFTI_FLOATS = {"16": "f4", "64": "f8"}


def is_volume_file(path: Path) -> bool:
    """Whether `path` is named as a NIfTI, NRRD or MetaImage file."""
    return path.is_file() and path.name.lower().endswith(_FORMATS)


def read_image(path: Path, series: str | None = None) -> Volume:
    """Read an image file, or a DICOM folder. `series` picks one by its series number."""
    if not path.exists():
        raise InputError(f'"{path}" does not exist.\nCheck its spelling.')
    if is_volume_file(path):
        return read_volume(path, "The image")
    if path.is_dir() or dicom.is_dicom(path):
        return read_series(path, series)
    raise InputError(
        "The image is not in a format that can be read.\n"
        f"Give a folder of DICOM slices, or a file that ends in {', '.join(_FORMATS)}."
    )


def read_volume(path: Path, role: str) -> Volume:
    """Read one file that holds one value per voxel."""
    sitk.ProcessObject.SetGlobalWarningDisplay(False)  # Its warnings quote paths.
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        size = reader.GetSize()
        layers = reader.GetNumberOfComponents() * math.prod(size[3:])
        if layers > 1:
            raise InputError(
                f"{role} holds {layers} values for each voxel, such as time points, colours or "
                "layers of segments.\nSave the one to use as a file of its own."
            )
        require_size(math.prod(size), role)
        is_nifti = reader.HasMetaDataKey("vox_offset")
        gaps = _check_nifti(path, reader) if is_nifti else {}
        image = reader.Execute()
    except (RuntimeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        if "orthonormal" in str(error):
            raise InputError(
                f"{role} has a sheared grid, as a tilted gantry gives.\n"
                "Resample it to a rectangular grid, for example in 3D Slicer."
            ) from None
        raise InputError(f"{role} is damaged or incomplete.\nCopy or export it again.") from None
    if len(size) == 2:
        image = sitk.JoinSeries([image])
    elif image.GetDimension() > 3:
        image = image[(slice(None),) * 3 + (0,) * (image.GetDimension() - 3)]
    volume = Volume.from_sitk(image)
    if gaps:
        volume = replace(volume, array=volume.array.copy())
        for index, missing in gaps.items():
            volume.array[index].flat[missing] = np.nan
    return volume


def _check_nifti(path: Path, header: sitk.ImageFileReader) -> dict[int, NDArray[np.bool_]]:
    """Raise EOFError if voxels are missing, and return where each slice holds no number.

    ITK silently reads both as 0, which would pass for an intensity.
    """
    size, kind = header.GetSize(), _NIFTI_FLOATS.get(header.GetMetaData("datatype"))
    length = size[0] * size[1] * int(header.GetMetaData("bitpix")) // 8
    gaps = {}
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        order = "<" if int.from_bytes(file.read(4), "little") == _NIFTI_HEADER_SIZE else ">"
        file.seek(int(float(header.GetMetaData("vox_offset"))))
        for index in range(math.prod(size[2:])):
            if len(data := file.read(length)) < length:
                raise EOFError
            if kind and (missing := ~np.isfinite(np.frombuffer(data, order + kind))).any():
                gaps[index] = missing
        file.read(1)  # Reaching the end makes gzip test its checksum.
    return gaps


def require_new(*paths: Path) -> None:
    """Refuse to replace a file: it may be an input, or a mask that someone has corrected."""
    for path in paths:
        if path.exists():
            raise InputError(f'"{path}" already exists.\nDelete it, or choose another name.')


def nifti_stem(path: Path) -> str:
    """The name of an output file without its .nii or .nii.gz."""
    if not path.name.endswith((".nii", ".nii.gz")):
        raise InputError(f'"{path}" must end in .nii.gz or .nii.\nChange its name.')
    return path.name.removesuffix(".gz").removesuffix(".nii")


def write_nifti(volume: Volume, path: Path) -> None:
    """Write the voxels and their grid. No other attribute of the source is carried over."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as scratch:
            scratch.touch()
            sitk.WriteImage(volume.to_sitk(), str(scratch))
    except OSError as error:
        raise InputError(
            f'Cannot write "{path}": {error.strerror}.\nChoose another place for it.'
        ) from None
