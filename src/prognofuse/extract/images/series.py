"""Stacking a DICOM series into a volume, and refusing slices that do not make one."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid

from prognofuse.errors import InputError
from prognofuse.extract import dicom
from prognofuse.extract.images.volume import IMAGE, Floats, Grid, Volume, require_size
from prognofuse.messages import Fix, label, message

ROLE = message("images.slice")
_NOT_SCANS = ("RTDOSE", "RTIMAGE", "SEG")
_SAME_POSITION = 0.01  # mm
_TOLERANCE = 0.1  # How far a slice may lie from an even spacing, as a share of that spacing.


class _Slice:
    """One frame of a file: where it lies, and how its pixels are scaled."""

    def __init__(self, path: Path, header: Dataset, frame: int) -> None:
        if header.get("SamplesPerPixel", 1) != 1 or "MOSAIC" in (header.get("ImageType") or ()):
            raise InputError("images.colour")
        measures = _functional_group(header, frame, "PixelMeasuresSequence")
        scaling = _functional_group(header, frame, "PixelValueTransformationSequence")
        position = _functional_group(header, frame, "PlanePositionSequence")
        orientation = _functional_group(header, frame, "PlaneOrientationSequence")
        self.path, self.frame = path, frame
        self.position = dicom.numbers(position, "ImagePositionPatient", ROLE).reshape(3)
        self.orientation = dicom.numbers(orientation, "ImageOrientationPatient", ROLE).reshape(2, 3)
        self.spacing = dicom.numbers(measures, "PixelSpacing", ROLE).reshape(2)
        self.shape = int(header.Rows), int(header.Columns)
        self.thickness = float(measures.get("SliceThickness") or 1)
        self.slope = float(scaling.get("RescaleSlope") or 1)
        self.intercept = float(scaling.get("RescaleIntercept") or 0)


_Files = list[tuple[Path, Dataset]]
_Reader = Callable[[_Slice], NDArray[Any]]


def read_series(path: Path, series: str | None = None) -> Volume:
    """Read the series in a folder or multi-frame file, in order of position, rescaled."""
    if path.is_dir():
        found = dicom.find_dicom(path, ROLE)
    else:
        found = [(path, dicom.read_dicom(path, ROLE, pixels=False))]
    with dicom.parsing(ROLE):
        files = _choose_series([pair for pair in found if _is_scan(pair[1])], series)
        slices = [
            _Slice(file, header, frame)
            for file, header in files
            for frame in range(int(header.get("NumberOfFrames") or 1))
        ]
        frame_of_reference = str(files[0][1].get("FrameOfReferenceUID") or "")
        lossy = any(header.get("LossyImageCompression") == "01" for _, header in files)
    require_size(sum(part.shape[0] * part.shape[1] for part in slices), IMAGE)

    read = _reader()
    axes = _shared_axes(slices)
    ordered = _without_copies(sorted(slices, key=lambda s: s.position @ axes[0]), axes[0], read)
    copies = len(slices) - len(ordered)
    notes = [label("images.copies", n=copies)] if copies else []
    if lossy:
        notes.append(label("images.lossy"))
    grid = _grid(ordered, axes)
    return Volume(_stack(ordered, read), grid, frame_of_reference, tuple(notes))


def _is_scan(header: Dataset) -> bool:
    scout = "LOCALIZER" in (header.get("ImageType") or ())
    # Saved screens, such as a CT's dose report, lie nowhere in the patient.
    capture = header.get("SOPClassUID") == uid.SecondaryCaptureImageStorage
    screen = capture and not header.get("ImagePositionPatient")
    return "Rows" in header and dicom.modality(header) not in _NOT_SCANS and not (scout or screen)


def _choose_series(found: _Files, wanted: str | None) -> _Files:
    groups = defaultdict(list)
    for path, header in found:
        groups[str(header.get("SeriesInstanceUID")), _number(header)].append((path, header))
    if not groups:
        raise InputError("images.no_slices")
    matching = [files for (_, number), files in groups.items() if wanted in (None, number)]
    if len(matching) == 1:
        return matching[0]
    # Series descriptions are free text, and may hold a name.
    held = sorted((number, dicom.modality(g[0][1]), len(g)) for (_, number), g in groups.items())
    listed = [
        message("images.series", number=number, kind=kind or dicom.NO_MODALITY, n=n)
        for number, kind, n in held
    ]
    if matching:
        raise InputError("images.mixed_series", fix=Fix("series"), n=len(matching), held=listed)
    raise InputError("images.no_series", fix=Fix("series"), number=wanted, held=listed)


def _number(header: Dataset) -> str:
    number = header.get("SeriesNumber")
    return "none" if number is None else str(int(number))


def _functional_group(header: Dataset, frame: int, keyword: str) -> Dataset:
    """Where an enhanced multi-frame file keeps an attribute; other files keep it at the top."""
    per_frame = header.get("PerFrameFunctionalGroupsSequence")
    own = [per_frame[frame]] if per_frame else []
    for groups in (*own, *(header.get("SharedFunctionalGroupsSequence") or [])):
        if groups.get(keyword):
            return groups[keyword][0]
    return header


def _reader() -> _Reader:
    @lru_cache(maxsize=1)  # A multi-frame file is decoded once.
    def stored(path: Path) -> NDArray[Any]:
        return dicom.pixel_array(dicom.read_dicom(path, ROLE), ROLE)

    def read(part: _Slice) -> NDArray[Any]:
        pixels = stored(part.path).reshape(-1, *part.shape)[part.frame]
        if (part.slope, part.intercept) == (1, 0):
            return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        scaled = pixels * np.float64(part.slope) + part.intercept
        if not (part.slope.is_integer() and part.intercept.is_integer()):
            return scaled.astype(np.float32)
        return scaled.astype(np.int16 if np.abs(scaled).max() < 2**15 else np.int32)

    return read


def _shared_axes(slices: list[_Slice]) -> Floats:
    first = slices[0]
    for part in slices:
        turned = np.abs(part.orientation - first.orientation).max() > 1e-3
        if turned or part.shape != first.shape or np.abs(part.spacing - first.spacing).max() > 1e-3:
            raise InputError("images.mixed_slices")
    across, down = first.orientation
    normal = np.cross(across, down)
    if abs(np.linalg.norm(normal) - 1) > 0.01 or first.spacing.min() <= 0:
        raise InputError("images.geometry", role=ROLE)
    # Cosines are stored rounded, but NIfTI needs axes at exact right angles.
    axes = np.array([normal, np.cross(normal, across), across])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _without_copies(slices: list[_Slice], normal: Floats, read: _Reader) -> list[_Slice]:
    kept = slices[:1]
    for part in slices[1:]:
        if (part.position - kept[-1].position) @ normal > _SAME_POSITION:
            kept.append(part)
        elif not np.array_equal(read(part), read(kept[-1])):
            raise InputError("images.two_slices", mm=part.position @ normal)
    return kept


def _grid(slices: list[_Slice], axes: Floats) -> Grid:
    first = slices[0]
    offsets = np.array([part.position for part in slices]) @ axes.T
    heights = offsets[:, 0]
    step = np.ptp(heights) / (len(slices) - 1) if len(slices) > 1 else first.thickness
    gaps = np.diff(heights)
    if np.abs(heights - heights[0] - step * np.arange(len(slices))).max() > _TOLERANCE * step:
        usual, widest = median_low(gaps), int(gaps.argmax())
        if gaps[widest] > 1.75 * usual:
            below, above = heights[widest], heights[widest + 1]
            raise InputError("images.missing_slices", usual=usual, below=below, above=above)
        raise InputError("images.uneven_slices", least=gaps.min(), most=gaps.max())
    drift = np.ptp(offsets[:, 1:], axis=0)
    if (drift > 0.5 * first.spacing).any():
        raise InputError("images.tilted", mm=drift.max())
    return Grid((len(slices), *first.shape), np.array([step, *first.spacing]), first.position, axes)


def _stack(slices: list[_Slice], read: _Reader) -> NDArray[Any]:
    array = np.zeros((len(slices), *slices[0].shape), read(slices[0]).dtype)
    for index, part in enumerate(slices):
        pixels = read(part)
        array = array.astype(np.promote_types(array.dtype, pixels.dtype), copy=False)
        array[index] = pixels
    return array
