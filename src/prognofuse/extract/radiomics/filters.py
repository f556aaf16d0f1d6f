"""The image types: each filter's values at the region's voxels.

Only the region's box and the margin that a filter reaches are read, a slab of slices at a time.
The values are those that filtering the whole image would give.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import pywt
import SimpleITK as sitk
from numpy.typing import NDArray

from prognofuse.extract.images.volume import Box, Floats, Region
from prognofuse.extract.radiomics.preparation import Scan
from prognofuse.extract.radiomics.settings import RadiomicsSettings

Values = NDArray[Any]
_SLAB_VOXELS = 2**21
# The recursive Gaussian's tails fall exponentially, to single-precision rounding by here.
_LOG_MARGIN_SIGMAS = 12


def filtered(
    image_type: str, scan: Scan, region: Region, settings: RadiomicsSettings
) -> Iterator[tuple[str, Values]]:
    """Yield the column prefix and the values of each image of one type."""
    if image_type == "Original":
        yield "original", scan.values(region)
    elif image_type == "Wavelet":
        yield from _wavelet_bands(scan, region, settings)
    elif image_type == "LoG":
        for sigma in settings.sigmas:
            name = f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D"
            yield name, _in_slabs(region, _laplacian, scan, float(sigma))
    elif image_type == "Gradient":
        spacing = scan.grid.spacing if settings.gradient_use_spacing else np.ones(3)
        yield "gradient", _in_slabs(region, _gradient, scan, spacing)
    else:
        peak = float(np.abs(scan.extremes).max())
        values = scan.values(region).astype(np.float64)
        yield image_type.lower(), _TRANSFORMS[image_type](values, peak)


# Each maps the whole image's largest absolute intensity to itself.
_TRANSFORMS: dict[str, Callable[[Floats, float], Floats]] = {
    "Square": lambda x, peak: (x * (1 / math.sqrt(peak))) ** 2,
    "SquareRoot": lambda x, peak: np.sign(x) * np.sqrt(np.abs(x) * peak),
    "Logarithm": lambda x, peak: np.sign(x) * np.log(np.abs(x) + 1) * (peak / np.log(peak + 1)),
    "Exponential": lambda x, peak: np.exp(x * (np.log(peak) / peak)),
}


def _in_slabs(region: Region, compute: Callable[..., Values], *arguments: Any) -> Values:
    """Gather `compute(box, *arguments)`, whose last three axes cover `box`, over the region."""
    slices, rows, columns = region.box
    depth = max(_SLAB_VOXELS // region.mask[0].size, 1)
    parts = []
    for start in range(0, len(region.mask), depth):
        mask = region.mask[start : start + depth]
        if mask.any():
            box = slice(slices.start + start, slices.start + start + len(mask)), rows, columns
            result = compute(box, *arguments)
            parts.append(result.reshape(*result.shape[:-3], -1).compress(mask.ravel(), axis=-1))
    return np.concatenate(parts, axis=-1)


def _gather(scan: Scan, indices: list[NDArray[np.intp]]) -> Values:
    """The voxels at these indices along each axis; by slicing, where they are consecutive."""
    ranges = [slice(index.min(), index.max() + 1) for index in indices]
    if all((np.diff(index) == 1).all() for index in indices):
        return scan[tuple(ranges)]
    return scan[indices[0][:, None, None], indices[1][:, None], indices[2]]


def _gradient(box: Box, scan: Scan, spacing: Floats) -> Values:
    """The length of the central-difference gradient, with the image's edge voxels repeated."""
    indices = [
        np.arange(part.start - 1, part.stop + 1).clip(0, size - 1)
        for part, size in zip(box, scan.grid.shape, strict=True)
    ]
    image = _gather(scan, indices).astype(np.float64)
    squares = ((image[2:, 1:-1, 1:-1] - image[:-2, 1:-1, 1:-1]) / (2 * spacing[0])) ** 2
    squares += ((image[1:-1, 2:, 1:-1] - image[1:-1, :-2, 1:-1]) / (2 * spacing[1])) ** 2
    squares += ((image[1:-1, 1:-1, 2:] - image[1:-1, 1:-1, :-2]) / (2 * spacing[2])) ** 2
    return np.sqrt(squares).astype(np.float32)


def _wavelet_bands(
    scan: Scan, region: Region, settings: RadiomicsSettings
) -> Iterator[tuple[str, Values]]:
    """One undecimated level. The first letter of a band is its filter along the rows (x)."""
    wavelet = pywt.Wavelet(settings.wavelet)
    taps = {"L": wavelet.dec_lo, "H": wavelet.dec_hi}
    axes = [axis for axis in (2, 1, 0) if axis != settings.flat_axis]
    for letters in map("".join, product("LH", repeat=len(axes) - 1)):
        low, high = _in_slabs(region, _band_pair, scan, axes, letters, taps)
        if "H" in letters:
            yield f"wavelet-{letters}L", low
        else:
            approximation = f"wavelet-{letters}L", low
        yield f"wavelet-{letters}H", high
    yield approximation


def _band_pair(
    box: Box, scan: Scan, axes: list[int], letters: str, taps: dict[str, list[float]]
) -> Values:
    """Filter by `letters` along the first axes, and by both filters along the last."""
    half = len(taps["L"]) // 2
    indices = [np.arange(part.start, part.stop) for part in box]
    for axis in axes:
        # The image is periodic, after an odd length is made even with a copy of its first voxel.
        size = scan.grid.shape[axis]
        reach = np.arange(box[axis].start - half + 1, box[axis].stop + half)
        indices[axis] = reach % (size + size % 2) % size
    image = _gather(scan, indices)
    image = image.astype(np.float32 if image.dtype == np.float32 else np.float64, copy=False)
    for axis, letter in zip(axes, letters, strict=False):
        image = _convolve(image, taps[letter], axis)
    return np.stack([_convolve(image, taps[letter], axes[-1]) for letter in "LH"])


def _convolve(image: Values, taps: list[float], axis: int) -> Values:
    # Summing tap by tap rounds as PyWavelets does, which decides the bin of a value near 0.
    length = image.shape[axis] - len(taps) + 1
    shifted = [
        image[(slice(None),) * axis + (slice(start, start + length),)]
        for start in reversed(range(len(taps)))
    ]
    total = shifted[0] * taps[0]
    for part, tap in zip(shifted[1:], taps[1:], strict=True):
        total += part * tap
    return total


def _laplacian(box: Box, scan: Scan, sigma: float) -> Values:
    """The scale-normalised Laplacian of Gaussian, as matrix products along each axis in turn."""
    (slices, z), (rows, y), (columns, x) = (
        _gaussian_matrices(part, size, sigma / step)
        for part, size, step in zip(box, scan.grid.shape, scan.grid.spacing, strict=True)
    )
    depth, width = z.shape[1], x.shape[2]
    stacked = z.reshape(2 * depth, -1)
    across = np.empty((2, depth, y.shape[2], width))
    at_once = max(_SLAB_VOXELS // (z.shape[2] * width), 1)
    for start in range(0, y.shape[2], at_once):
        chunk = slice(rows.start + start, min(rows.start + start + at_once, rows.stop))
        block = scan[slices, chunk, columns].astype(np.float64).reshape(z.shape[2], -1)
        across[:, :, start : start + at_once] = (stacked @ block).reshape(2, depth, -1, width)
    smooth, second_derivative = across
    result = (y[0] @ second_derivative + y[1] @ smooth) @ x[0].T + y[0] @ smooth @ x[1].T
    return result.astype(np.float32)


def _gaussian_matrices(part: slice, size: int, sigma: float) -> tuple[slice, Floats]:
    """The voxels that `part` of an axis depends on, and their weights for derivatives 0 and 2.

    Beyond the image its edge voxel is repeated, so that voxel collects the weights out there.
    """
    kernels = _gaussian_kernels(sigma)
    reach = kernels.shape[1] // 2
    window = slice(max(part.start - reach, 0), min(part.stop + reach, size))
    centres = np.arange(part.start, part.stop)[:, None]
    sources = np.clip(centres + np.arange(-reach, reach + 1), 0, size - 1)
    length, width = len(sources), window.stop - window.start
    cells = (sources - window.start + width * np.arange(length)[:, None]).ravel()
    weights = [np.bincount(cells, np.tile(kernel, length), length * width) for kernel in kernels]
    return window, np.reshape(weights, (2, length, width))


@lru_cache(maxsize=64)
def _gaussian_kernels(sigma: float) -> Floats:
    """The impulse responses of ITK's recursive Gaussian and its second derivative, in voxels."""
    reach = math.ceil(_LOG_MARGIN_SIGMAS * sigma) + 1
    impulse = np.zeros((1, 4 * reach + 1))
    impulse[0, 2 * reach] = 1
    image = sitk.GetImageFromArray(impulse)
    gaussian = sitk.RecursiveGaussianImageFilter
    orders = gaussian.ZeroOrder, gaussian.SecondOrder
    images = [sitk.RecursiveGaussian(image, sigma, True, order) for order in orders]
    responses = np.concatenate([sitk.GetArrayFromImage(response) for response in images])
    # The tails go to the outermost voxels, so that a constant image still has no curvature.
    kernels = responses[:, reach:-reach].copy()
    kernels[:, [0, -1]] += responses[:, :reach].sum(axis=1, keepdims=True)
    return kernels
