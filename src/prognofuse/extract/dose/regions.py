"""Geometry of the part of a dose-surface map at or above each dose level.

The measures are those of He, Wang, Li and Zhen, J South Med Univ 2019;39:972. They are integrals
over the isodose outline rather than counts of pixels, so they are in mm whatever the mesh.
"""

from collections.abc import Sequence

import numpy as np
from contourpy import contour_generator

from prognofuse.extract.dose.grid import Floats
from prognofuse.extract.dose.histogram import ROUNDING_GY
from prognofuse.extract.dose.surface import SurfaceMap

MEASURES = (
    *("area", "relative_area"),  # Of all parts. The others describe the largest.
    *("eccentricity", "major_axis", "minor_axis", "perimeter", "DB", "DLR", "DRR", "DTB", "DDB"),
)


def map_features(surface: SurfaceMap, levels: Sequence[float]) -> dict[str, float]:
    """`map_<measure>_<level>Gy` for every measure and level; 0 where nothing reaches the level."""
    y = np.broadcast_to(surface.y[:, None], surface.x.shape)
    tracer = contour_generator(
        surface.x, y, np.ma.masked_invalid(surface.dose), fill_type="OuterOffset", corner_mask=False
    )
    greatest, whole = np.nanmax(surface.dose), surface.area
    table = np.zeros((len(levels), len(MEASURES)))
    for row, level in zip(table, levels, strict=True):
        if level - ROUNDING_GY >= greatest:
            continue
        parts = list(map(_edges, *tracer.filled(level - ROUNDING_GY, greatest + 1)))
        areas = [_shoelace_terms(*part).sum() / 2 for part in parts]
        if max(areas, default=0) > 1e-9:
            row[:2] = sum(areas), round(100 * sum(areas) / whole, 9)
            # Of equal parts, take the first, not whichever rounding favours.
            row[2:] = _shape_measures(*parts[np.argmax(np.round(areas, 6))], surface)
    return {
        f"map_{measure}_{level:g}Gy": value
        for measure, values in zip(MEASURES, table.T.tolist(), strict=True)
        for level, value in zip(levels, values, strict=True)
    }


def _edges(points: Floats, offsets: np.ndarray) -> tuple[Floats, Floats]:
    """Starts and ends of a part's edges. Its outline runs anticlockwise, its holes clockwise."""
    joined = np.ones(len(points) - 1, dtype=bool)
    joined[offsets[1:-1] - 1] = False
    return points[:-1][joined], points[1:][joined]


def _shoelace_terms(start: Floats, end: Floats) -> Floats:
    return start[:, 0] * end[:, 1] - end[:, 0] * start[:, 1]


def _shape_measures(start: Floats, end: Floats, surface: SurfaceMap) -> tuple[float, ...]:
    """The nine measures of one connected part, with its moments from Green's theorem."""
    bottom, top = start[:, 1].min(), start[:, 1].max()
    origin = start.mean(axis=0)
    start, end = start - origin, end - origin
    weight = _shoelace_terms(start, end)
    weight /= weight.sum()
    both = start + end
    centroid = weight @ both / 3
    moments = sum((points.T * weight) @ points for points in (start, end, both)) / 12
    minor, major = np.maximum(np.linalg.eigvalsh(moments - np.outer(centroid, centroid)), 0)
    x, y = centroid + origin
    left, right = (np.interp(y, surface.y, surface.x[:, column]) for column in (0, -1))
    return (
        np.sqrt(1 - minor / major),
        4 * np.sqrt(major),
        4 * np.sqrt(minor),
        np.hypot(*(end - start).T).sum(),
        y,
        max(x - left, 0),
        max(right - x, 0),
        top,
        bottom,
    )
