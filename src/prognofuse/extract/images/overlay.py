"""A picture of a mask on its image, slice by slice."""

import numpy as np
from numpy.typing import NDArray

from prognofuse.drawing.axis import Axis
from prognofuse.drawing.marks import runs_of
from prognofuse.drawing.picture import render
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import DASHED, Floats, Pen, channels
from prognofuse.drawing.sheet import Sheet
from prognofuse.extract.dicom import SIDES
from prognofuse.extract.images.volume import Box, Region, Volume, widen
from prognofuse.messages import Message, label, message

_MOST_SLICES, _COLUMNS = 12, 4
_MASK_COLOUR, _BOX_COLOUR = "#ff6a00", "#56b4e9"
_TINT = 0.22  # An outline alone does not show which side of it is the mask.
_PANEL, _TALLEST_PANEL, _DPI = 1.9, 2.85, 140  # Inches, and pixels to one.


def draw_overlay(image: Volume, region: Region, box: Box, title: str) -> bytes:
    """A PNG of up to twelve slices with the region's outline and `box`; ticks are voxel indices."""
    # One slice more at each end shows whether the region stops too early.
    span = widen(region.box, 1, image.grid.shape)[0]
    first, last = max(span.start, box[0].start), min(span.stop, box[0].stop) - 1
    shown = np.unique(np.linspace(first, last, _MOST_SLICES).round().astype(int))
    mask = region.volume().array
    _, rows, columns = box
    height, width = rows.stop - rows.start, columns.stop - columns.start
    _, y, x = widen(box, max(height, width) // 4 + 2, image.grid.shape)
    inside = image.array[box]
    window = np.percentile(inside[np.isfinite(inside)], [0.5, 99.9])
    (left, right), flip_x = _sides(image.grid.axes[2])
    (top, bottom), flip_y = _sides(image.grid.axes[1])
    aspect = image.grid.spacing[1] / image.grid.spacing[2]
    tallness = aspect * (y.stop - y.start) / (x.stop - x.start)
    inches_wide = min(_PANEL, _TALLEST_PANEL / tallness)
    box_x = columns.start - 0.5 + width * np.array([0, 1, 1, 0, 0])
    box_y = rows.start - 0.5 + height * np.array([0, 0, 1, 1, 0])

    plots = []
    for index in shown:
        name = label("images.picture.slice", index=index)
        axes = _indices(x, descending=flip_x), _indices(y, descending=not flip_y)
        plot = Plot(inches_wide * tallness, *axes, name, inches_wide)
        pixels = _tinted(image.array[index, y, x], window, mask[index, y, x])
        plot.pixels = pixels[:: -1 if flip_y else 1, :: -1 if flip_x else 1]
        (x0, y0), (x1, y1) = _edges(mask[index]).transpose(1, 2, 0)
        plot.line(runs_of(x0, x1), runs_of(y0, y1), Pen(_MASK_COLOUR, 0.9), layer=1)
        plot.line(box_x, box_y, Pen(_BOX_COLOUR, 0.8, DASHED))
        plots.append(plot)
    across = min(len(shown), _COLUMNS)
    sheet = Sheet(max((_PANEL + 0.5) * across, 5.5), plots, across)
    sheet.headings = [label("images.picture.title", title=title)]
    sideways = label("images.picture.column", left=left, right=right)
    sheet.note = f"{sideways}\n{label('images.picture.row', top=top, bottom=bottom)}"
    return render(sheet, ["png"], _DPI).files["png"]


def _indices(span: slice, *, descending: bool) -> Axis:
    low, high = span.start - 0.5, span.stop - 0.5
    return Axis(limits=(high, low) if descending else (low, high), most=6, whole=True)


def _tinted(values: Floats, window: Floats, mask: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Greys from black to white across `window`. An unknown value is white."""
    greys = np.nan_to_num(np.interp(values, window, (0, 255)), nan=255)[..., None]
    tint = _TINT * mask[..., None]
    return ((1 - tint) * greys + tint * channels(_MASK_COLOUR)).round().astype(np.uint8)


def _sides(direction: NDArray[np.float64]) -> tuple[list[Message], bool]:
    """The sides in radiological order, and whether the array runs against that order."""
    axis = int(np.abs(direction).argmax())
    sides = [message(f"extract.side.{side}") for side in SIDES[axis]]
    if axis == 2:  # The head is shown at the top.
        return sides[::-1], bool(direction[axis] > 0)
    return sides, bool(direction[axis] < 0)


def _edges(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The (column, row) ends of each pixel edge between inside and outside."""
    vertical = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False))[:, None, ::-1]
    horizontal = np.argwhere(np.diff(mask, axis=0, prepend=False, append=False))[:, None, ::-1]
    steps = np.array([[[0, 0], [0, 1]], [[0, 0], [1, 0]]])
    return np.concatenate([vertical + steps[0], horizontal + steps[1]]) - 0.5
