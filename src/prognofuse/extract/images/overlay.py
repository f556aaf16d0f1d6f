"""A picture of a mask on its image, slice by slice."""

import math

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from prognofuse.extract.dicom import SIDES
from prognofuse.extract.images.volume import Box, Region, Volume, widen
from prognofuse.messages import Message, label, message

_MOST_SLICES, _COLUMNS = 12, 4
_MASK_COLOUR, _BOX_COLOUR = "#ff6a00", "#56b4e9"


def draw_overlay(image: Volume, region: Region, box: Box, title: str) -> Figure:
    """Up to twelve slices with the region's outline and `box`; ticks are voxel indices."""
    # One slice more at each end shows whether the region stops too early.
    span = widen(region.box, 1, image.grid.shape)[0]
    first, last = max(span.start, box[0].start), min(span.stop, box[0].stop) - 1
    shown = np.unique(np.linspace(first, last, _MOST_SLICES).round().astype(int))
    mask = region.volume().array
    _, rows, columns = box
    height, width = rows.stop - rows.start, columns.stop - columns.start
    _, y, x = widen(box, max(height, width) // 4 + 2, image.grid.shape)
    inside = image.array[box]
    darkest, brightest = np.percentile(inside[np.isfinite(inside)], [0.5, 99.9])
    (left, right), flip_x = _sides(image.grid.axes[2])
    (top, bottom), flip_y = _sides(image.grid.axes[1])
    aspect = image.grid.spacing[1] / image.grid.spacing[2]

    across = min(len(shown), _COLUMNS)
    down = math.ceil(len(shown) / across)
    tall = np.clip(aspect * (y.stop - y.start) / (x.stop - x.start), 0.4, 1.5)
    size = max(2.8 * across, 7), (2.6 * tall + 0.4) * down + 0.9
    figure = Figure(figsize=size, layout="constrained")
    for place, index in enumerate(shown, start=1):
        axes = figure.add_subplot(down, across, place)
        grey = axes.imshow(
            image.array[index, y, x],
            cmap="gray",
            vmin=darkest,
            vmax=brightest,
            aspect=aspect,
            interpolation="nearest",
            extent=(x.start - 0.5, x.stop - 0.5, y.stop - 0.5, y.start - 0.5),
        )
        # An outline alone does not show which side of it is the mask.
        tint = mask[index, y, x, None] * np.array(to_rgba(_MASK_COLOUR, alpha=0.22))
        axes.imshow(tint, aspect=aspect, interpolation="nearest", extent=grey.get_extent())
        edges = _edges(mask[index])
        outline = LineCollection(list(edges), colors=_MASK_COLOUR, linewidths=1.1, zorder=3)
        axes.add_collection(outline, autolim=False)
        corner = columns.start - 0.5, rows.start - 0.5
        axes.add_patch(Rectangle(corner, width, height, fill=False, color=_BOX_COLOUR, ls="--"))
        for axis, flip in ((axes.xaxis, flip_x), (axes.yaxis, not flip_y)):
            axis.set_inverted(flip)
            axis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_title(label("images.picture.slice", index=index), fontsize=10)
        axes.tick_params(labelsize=8)
    figure.suptitle(label("images.picture.title", title=title), fontsize=11)
    figure.supxlabel(label("images.picture.column", left=left, right=right), fontsize=10)
    figure.supylabel(label("images.picture.row", top=top, bottom=bottom), fontsize=10)
    return figure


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
