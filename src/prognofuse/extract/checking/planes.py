"""A picture of regions on their image: the whole slice, and three planes close up.

The planes are the image's own that lie nearest to axial, coronal and sagittal, as a radiologist
views them. The picture holds no text.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from prognofuse.extract.checking.windows import Window
from prognofuse.extract.images.volume import Floats, Grid, Region, Volume

PANEL = 256  # Pixels along a side.
# Of the axes to the feet, the back and the left: the one that a plane cuts, and those that run
# down and across it.
_AXIAL, _CORONAL, _SAGITTAL = (0, 1, 2), (1, 0, 2), (2, 0, 1)
_NARROWEST_MM = 80  # A close view shows enough anatomy to tell the organ.
_LINE = 2  # Pixels.
_DASHES = np.add.outer(np.arange(PANEL) // 5, np.arange(PANEL) // 5) % 2 == 0


class Outline(NamedTuple):
    """A region, and how its edge is drawn."""

    region: Region
    colour: str
    dashed: bool = False


@dataclass(frozen=True)
class _Upright:
    """Turns a grid's arrays so that their indices run to the feet, the back and the left."""

    order: tuple[int, ...]
    flipped: tuple[bool, ...]
    shape: NDArray[np.intp]
    spacing: Floats

    @classmethod
    def of(cls, grid: Grid) -> Self:
        cosines = grid.axes[:, ::-1] * (-1, 1, 1)
        order = max(permutations(range(3)), key=lambda o: np.abs(cosines[o, range(3)]).sum())
        flipped = tuple((cosines[order, range(3)] < 0).tolist())
        return cls(order, flipped, np.take(grid.shape, order), np.take(grid.spacing, order))

    def turn(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.flip(array.transpose(self.order), tuple(np.flatnonzero(self.flipped)))

    def span(self, region: Region) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The start and stop of the region's box."""
        start, stop = np.array([(region.box[a].start, region.box[a].stop) for a in self.order]).T
        flipped = np.array(self.flipped)
        return np.where(flipped, self.shape - stop, start), np.where(
            flipped, self.shape - start, stop
        )


class Planes:
    """Three planes through a voxel in the middle of the largest axial section of `focus`.

    The close views hold all of `around`.
    """

    def __init__(self, image: Volume, focus: Region, around: Region) -> None:
        self._upright = upright = _Upright.of(image.grid)
        self._array = upright.turn(image.array)
        mask = upright.turn(focus.mask)
        level = int(np.argmax([np.count_nonzero(section) for section in mask]))
        inside = np.argwhere(mask[level])
        middle = inside[np.square(inside - inside.mean(axis=0)).sum(axis=1).argmin()]
        self._voxel = upright.span(focus)[0] + np.r_[level, middle]
        start, stop = upright.span(around)
        self._centre = (start + stop) / 2
        length, whole = (float((n * upright.spacing).max()) for n in (stop - start, upright.shape))
        self.width_mm = min(max(_NARROWEST_MM, 1.2 * length + 40), whole)

    def close_values(self) -> NDArray[Any]:
        """The intensities in the close axial view."""
        plane, (top, left, bottom, right) = self._cut(_AXIAL, self._centre, self.width_mm)
        return plane[_covering(top, bottom), _covering(left, right)].ravel()

    def draw(self, outlines: Sequence[Outline], window: Window) -> bytes:
        """A JPEG of four square panels. Later outlines lie on top."""
        shape, spacing = self._upright.shape, self._upright.spacing
        views = [(_AXIAL, shape / 2, float((shape * spacing)[1:].max()))]
        views += [(axes, self._centre, self.width_mm) for axes in (_AXIAL, _CORONAL, _SAGITTAL)]
        picture = Image.new("RGB", (len(views) * PANEL, PANEL))
        for place, (axes, centre, width) in enumerate(views):
            plane, edges = self._cut(axes, centre, width)
            panel = _grey_panel(plane, edges, window).convert("RGB")
            for outline in outlines:
                if (inside := self._section(outline.region, axes, edges)) is not None:
                    line = _rim(inside, _LINE if place else 1)
                    stencil = Image.fromarray(line & _DASHES if outline.dashed else line)
                    panel.paste(ImageColor.getrgb(outline.colour), mask=stencil)
            picture.paste(panel, (place * PANEL, 0))
        content = io.BytesIO()
        picture.save(content, "JPEG", quality=85, subsampling=0)  # Subsampling blurs the lines.
        return content.getvalue()

    def _cut(
        self, axes: tuple[int, ...], centre: Floats, width: float
    ) -> tuple[NDArray[Any], Floats]:
        """A plane, and a square view's top, left, bottom and right in its voxels."""
        half = width / 2 / self._upright.spacing
        edges = np.r_[np.take(centre - half, axes[1:]), np.take(centre + half, axes[1:])]
        return self._array.transpose(axes)[self._voxel[axes[0]]], edges

    def _section(
        self, region: Region, axes: tuple[int, ...], edges: Floats
    ) -> NDArray[np.bool_] | None:
        """The pixels of a panel that lie in the region, or None if its plane misses the region."""
        start, stop = (np.take(end, axes) for end in self._upright.span(region))
        if not start[0] <= (level := self._voxel[axes[0]]) < stop[0]:
            return None
        section = self._upright.turn(region.mask).transpose(axes)[level - start[0]]
        padded = np.zeros(np.add(section.shape, 2), bool)
        padded[1:-1, 1:-1] = section
        steps = (np.arange(PANEL) + 0.5) / PANEL
        for axis, (first, last) in enumerate(zip(edges[:2], edges[2:], strict=True)):
            voxels = np.floor(first + steps * (last - first)).astype(int) - start[axis + 1] + 1
            padded = padded.take(voxels, axis, mode="clip")
        return padded


def _covering(first: float, last: float) -> slice:
    return slice(max(math.floor(first), 0), math.ceil(last))


def _grey_panel(plane: NDArray[Any], edges: Floats, window: Window) -> Image.Image:
    top, left, bottom, right = edges
    rows, columns = _covering(top - 1, bottom + 1), _covering(left - 1, right + 1)
    grey = Image.fromarray(np.ascontiguousarray(window.apply(plane[rows, columns])))
    extent = left - columns.start, top - rows.start, right - columns.start, bottom - rows.start
    beyond = 255 if window.white < window.black else 0
    return grey.transform(
        (PANEL, PANEL), Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR, fillcolor=beyond
    )


def _rim(inside: NDArray[np.bool_], width: int) -> NDArray[np.bool_]:
    """The region's outermost pixels. They lie within it, so a ring's line hides no other."""
    core = inside.copy()
    for step in range(1, width + 1):
        core[step:] &= inside[:-step]
        core[:-step] &= inside[step:]
        core[:, step:] &= inside[:, :-step]
        core[:, :-step] &= inside[:, step:]
    return inside & ~core
