"""Stacking a DICOM series into a volume, and refusing slices that do not make one."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid

from prognofuse.errors import InputError
from prognofuse.extract import dicom
from prognofuse.extract.images.volume import Grid, Volume, require_size

ROLE = "A slice of the image"
_NOT_SCANS = ("RTDOSE", "RTIMAGE", "SEG")
_SAME_POSITION = 0.01  # mm
_ROUNDING = 0.1  # How far a slice may lie from an even spacing, as a share of that spacing.


@dataclass(frozen=True, eq=False)
class _Slice:
    path: Path
    frame: int
    position: NDArray[np.float64]
    orientation: NDArray[np.float64]
    spacing: NDArray[np.float64]
    shape: tuple[int, int]
    thickness: float
    slope: float
    intercept: float


_Reader = Callable[[_Slice], NDArray[Any]]


def read_series(path: Path, series: str | None = None) -> Volume:
    """Read the series in a folder or multi-frame file, in order of position, rescaled."""
    if path.is_dir():
        found = dicom.find_dicom(path, ROLE)
    else:
        found = [(path, dicom.read_dicom(path, ROLE, pixels=False))]
    with dicom.parsing(ROLE):
        files = _choose_series([pair for pair in found if _is_scan(pair[1])], series)
        slices = [part for file, header in files for part in _slices(file, header)]
        frame_of_reference = str(files[0][1].get("FrameOfReferenceUID") or "")
        lossy = any(header.get("LossyImageCompression") == "01" for _, header in files)
    require_size(sum(part.shape[0] * part.shape[1] for part in slices), "The image")

    read = _reader()
    axes = _shared_axes(slices)
    ordered = _without_copies(sorted(slices, key=lambda s: s.position @ axes[0]), axes[0], read)
    copies = len(slices) - len(ordered)
    notes = [f"Slices stored twice were used once ({copies} of them)."] if copies else []
    if lossy:
        notes.append("The image was compressed with loss, which changes its texture.")
    grid = _grid(ordered, axes)
    return Volume(_stack(ordered, read), grid, frame_of_reference, tuple(notes))


def _is_scan(header: Dataset) -> bool:
    scout = "LOCALIZER" in (header.get("ImageType") or ())
    # Saved screens, such as a CT's dose report, lie nowhere in the patient.
    screen = header.get("SOPClassUID") == uid.SecondaryCaptureImageStorage and not header.get(
        "ImagePositionPatient"
    )
    return "Rows" in header and dicom.modality(header) not in _NOT_SCANS and not (scout or screen)


def _choose_series(
    found: list[tuple[Path, Dataset]], wanted: str | None
) -> list[tuple[Path, Dataset]]:
    groups = defaultdict(list)
    for path, header in found:
        groups[str(header.get("SeriesInstanceUID")), _number(header)].append((path, header))
    if not groups:
        raise InputError(
            "The image holds no DICOM slices of a scan.\n"
            "Name the folder of the CT, MR or PET series, or a NIfTI or NRRD file."
        )
    fitting = [files for (_, number), files in groups.items() if wanted in (None, number)]
    if len(fitting) == 1:
        return fitting[0]
    # Series descriptions are free text, and may hold a name.
    described = [
        f"number {number} ({dicom.modality(files[0][1])}, {len(files)} files)"
        for (_, number), files in groups.items()
    ]
    listed = ", ".join(sorted(described)[:12]) + (", ..." if len(described) > 12 else "")
    problem = f"mixes {len(fitting)} series" if fitting else f"has no series number {wanted}"
    raise InputError(
        f"The image folder {problem}. It holds: {listed}.\n"
        "Keep one series in the folder, or give its number with --series or in a manifest "
        'column "series".'
    )


def _number(header: Dataset) -> str:
    number = header.get("SeriesNumber")
    return "none" if number is None else str(int(number))


def _slices(path: Path, header: Dataset) -> list[_Slice]:
    if header.get("SamplesPerPixel", 1) != 1 or "MOSAIC" in (header.get("ImageType") or ()):
        raise InputError(
            "The image is a colour picture or a mosaic, not a stack of slices.\n"
            "Export the original series."
        )
    slices = []
    for frame in range(int(header.get("NumberOfFrames") or 1)):
        measures = _group(header, frame, "PixelMeasuresSequence")
        scaling = _group(header, frame, "PixelValueTransformationSequence")
        position = _group(header, frame, "PlanePositionSequence")
        orientation = _group(header, frame, "PlaneOrientationSequence")
        slices.append(
            _Slice(
                path,
                frame,
                dicom.numbers(position, "ImagePositionPatient", ROLE).reshape(3),
                dicom.numbers(orientation, "ImageOrientationPatient", ROLE).reshape(2, 3),
                dicom.numbers(measures, "PixelSpacing", ROLE).reshape(2),
                (int(header.Rows), int(header.Columns)),
                float(measures.get("SliceThickness") or 1),
                *_scaling(scaling),
            )
        )
    return slices


def _group(header: Dataset, frame: int, keyword: str) -> Dataset:
    """Where an enhanced multi-frame file keeps an attribute; other files keep it at the top."""
    own = header.get("PerFrameFunctionalGroupsSequence")
    for groups in ([own[frame]] if own else []) + list(
        header.get("SharedFunctionalGroupsSequence") or []
    ):
        if groups.get(keyword):
            return groups[keyword][0]
    return header


def _stored_values(path: Path) -> NDArray[Any]:
    return dicom.pixel_array(dicom.read_dicom(path, ROLE), ROLE)


def _scaling(dataset: Dataset) -> tuple[float, float]:
    return float(dataset.get("RescaleSlope") or 1), float(dataset.get("RescaleIntercept") or 0)


def _reader() -> _Reader:
    stored = lru_cache(maxsize=1)(_stored_values)

    def read(part: _Slice) -> NDArray[Any]:
        pixels = stored(part.path).reshape(-1, *part.shape)[part.frame]
        if (part.slope, part.intercept) == (1, 0):
            return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        scaled = pixels * np.float64(part.slope) + part.intercept
        if not (part.slope.is_integer() and part.intercept.is_integer()):
            return scaled.astype(np.float32)
        return scaled.astype(np.int16 if np.abs(scaled).max() < 2**15 else np.int32)

    return read


def _shared_axes(slices: list[_Slice]) -> NDArray[np.float64]:
    first = slices[0]
    for part in slices:
        turned = np.abs(part.orientation - first.orientation).max() > 1e-3
        if turned or part.shape != first.shape or np.abs(part.spacing - first.spacing).max() > 1e-3:
            raise InputError(
                "The slices of the image differ in orientation, size or pixel spacing.\n"
                "Keep only one stack of slices in the folder."
            )
    across, down = first.orientation
    normal = np.cross(across, down)
    if abs(np.linalg.norm(normal) - 1) > 0.01 or first.spacing.min() <= 0:
        raise InputError(f"{ROLE} has an impossible orientation or spacing.\nExport it again.")
    # Cosines are stored rounded, but NIfTI needs axes at exact right angles.
    axes = np.array([normal, np.cross(normal, across), across])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _without_copies(
    slices: list[_Slice], normal: NDArray[np.float64], read: _Reader
) -> list[_Slice]:
    kept = slices[:1]
    for part in slices[1:]:
        if (part.position - kept[-1].position) @ normal > _SAME_POSITION:
            kept.append(part)
        elif not np.array_equal(read(part), read(kept[-1])):
            raise InputError(
                f"The image has two different slices at {part.position @ normal:.1f} mm, as a "
                "series with several echoes, b-values or phases does.\n"
                "Keep only one set of slices in the folder."
            )
    return kept


def _grid(slices: list[_Slice], axes: NDArray[np.float64]) -> Grid:
    first = slices[0]
    offsets = np.array([part.position for part in slices]) @ axes.T
    heights = offsets[:, 0]
    step = np.ptp(heights) / (len(slices) - 1) if len(slices) > 1 else first.thickness
    gaps = np.diff(heights)
    if np.abs(heights - heights[0] - step * np.arange(len(slices))).max() > _ROUNDING * step:
        usual, widest = np.sort(gaps)[(len(gaps) - 1) // 2], int(gaps.argmax())
        if gaps[widest] > 1.75 * usual:
            raise InputError(
                f"Slices of the image are missing: they are {usual:.3g} mm apart, but there is "
                f"none between {heights[widest]:.1f} and {heights[widest + 1]:.1f} mm.\n"
                "Export the whole series again."
            )
        raise InputError(
            f"The slices of the image are unevenly spaced, {gaps.min():.3g} to {gaps.max():.3g} "
            "mm apart.\nExport an evenly spaced reconstruction."
        )
    drift = np.ptp(offsets[:, 1:], axis=0)
    if (drift > 0.5 * first.spacing).any():
        raise InputError(
            f"The slices of the image shift sideways by {drift.max():.1f} mm, as a tilted gantry "
            "makes them.\nExport a reconstruction without tilt, or correct it in 3D Slicer."
        )
    return Grid((len(slices), *first.shape), np.array([step, *first.spacing]), first.position, axes)


def _stack(slices: list[_Slice], read: _Reader) -> NDArray[Any]:
    array = np.zeros((len(slices), *slices[0].shape), read(slices[0]).dtype)
    for index, part in enumerate(slices):
        pixels = read(part)
        array = array.astype(np.promote_types(array.dtype, pixels.dtype), copy=False)
        array[index] = pixels
    return array
