"""All features of one image and region."""

from collections.abc import Iterator

import numpy as np

from prognofuse.errors import InputError
from prognofuse.extract.images.volume import Region, Volume
from prognofuse.extract.outputs import Extracted
from prognofuse.extract.radiomics.families import intensity, texture
from prognofuse.extract.radiomics.families.cooccurrence import glcm
from prognofuse.extract.radiomics.families.lattice import Binned, Lattice
from prognofuse.extract.radiomics.families.shape import shape_features
from prognofuse.extract.radiomics.filters import Values, filtered
from prognofuse.extract.radiomics.preparation import Scan, prepare, resegment
from prognofuse.extract.radiomics.settings import MAX_BINS, RadiomicsSettings

_USUAL_BINS = 32


def compute_features(image: Volume, region: Region, settings: RadiomicsSettings) -> Extracted:
    """The features that `settings` ask for, and notes on what was assumed."""
    _require_extent(region, settings, "The region")
    scan, outlined = prepare(image, region, settings)
    region = resegment(scan, outlined, settings)
    _require_extent(region, settings, "After resampling or resegmenting, the region")
    notes = [*image.notes, *region.notes]
    if min(region.mask.shape) == 1:
        notes.append("The region lies in one slice, so its texture is measured within that slice.")

    features = {}
    if "shape" in settings.features:
        shaped = region if settings.resegment_shape else outlined
        shape = shape_features(shaped.mask, scan.grid.spacing)
        features = {f"original_shape_{n}": float(shape[n]) for n in settings.features["shape"]}
    if set(settings.features) == {"shape"}:
        return Extracted(features, notes)

    lattice = Lattice(region.mask, settings.flat_axis)
    if not len(lattice.steps):
        raise InputError(
            "No two voxels of the region are neighbours, so it has no texture.\n"
            "Outline a connected region."
        )
    notes += _check_bin_width(scan, region, settings)
    voxel_volume = float(scan.grid.spacing.prod())
    for image_type in settings.image_types:
        for prefix, values in filtered(image_type, scan, region, settings):
            width, count = settings.binning(image_type)
            if count:
                bins = intensity.bins_by_count(values, count)
            else:
                _require_few_bins(prefix, values, width)
                bins = intensity.bins_of_width(values, width)
            binned = Binned.of(bins, lattice)
            for family, computed in _families(values, binned, voxel_volume, settings):
                for name in settings.features.get(family, ()):
                    features[f"{prefix}_{family}_{name}"] = float(computed[name])
    return Extracted(features, notes)


def _families(
    values: Values, binned: Binned, voxel_volume: float, settings: RadiomicsSettings
) -> Iterator[tuple[str, dict[str, float]]]:
    wanted = settings.features
    if "firstorder" in wanted:
        statistics = intensity.first_order(values, voxel_volume, settings.voxel_array_shift)
        yield "firstorder", statistics | intensity.histogram_features(binned.counts)
    if "glcm" in wanted:
        yield "glcm", glcm(binned)
    gldm: dict[str, float] = {}
    ngtdm: dict[str, float] = {}
    if "gldm" in wanted or "ngtdm" in wanted:
        gldm, ngtdm = texture.neighbourhoods(binned, settings.gldm_a)
    yield "gldm", gldm
    if "glrlm" in wanted:
        yield "glrlm", texture.glrlm(binned)
    if "glszm" in wanted:
        yield "glszm", texture.glszm(binned)
    yield "ngtdm", ngtdm


def _require_extent(region: Region, settings: RadiomicsSettings, subject: str) -> None:
    voxels = np.count_nonzero(region.mask)
    dimensions = sum(size > 1 for size in region.mask.shape)
    if dimensions < settings.minimum_dimensions:
        extent = ("a single voxel", "a single line of voxels", "a single slice")[dimensions]
        raise InputError(
            f"{subject} is {extent}, which is too little for shape and texture.\n"
            "Check the mask and its label, or outline a larger region."
        )
    if voxels < settings.minimum_size:
        raise InputError(
            f"{subject} has {voxels} voxels, and minimumROISize is {settings.minimum_size}.\n"
            "Outline a larger region, or leave this patient out."
        )


def _check_bin_width(scan: Scan, region: Region, settings: RadiomicsSettings) -> list[str]:
    """Notice a width that leaves the unfiltered region without texture."""
    width, count = settings.binning("Original")
    values = scan.values(region)
    low, high = float(values.min()), float(values.max())
    if low == high:
        return [f"Every voxel of the region is {low:g}, so it has no texture."]
    if count or high - low >= width:
        return []
    problem = (
        f"The region's intensities, {low:.4g} to {high:.4g}, span less than one bin of width "
        f"{width:g}, so its texture features say next to nothing."
    )
    cure = _better_binning(high - low)
    # If the whole image is that narrow, the default width was made for other units.
    if settings.refuse_one_bin and np.ptp(scan.extremes) < 4 * width:
        raise InputError(f"{problem}\n{cure}")
    return [f"{problem} {cure}"]


def _require_few_bins(prefix: str, values: Values, width: float) -> None:
    span = float(values.max()) - float(values.min())
    if span / width > MAX_BINS:
        raise InputError(
            f'Bin width {width:g} cuts the "{prefix}" image of the region into {span / width:,.0f} '
            f"grey levels; the limit is {MAX_BINS:,}.\n"
            f"{_better_binning(span)}"
        )


def _better_binning(span: float) -> str:
    width = float(f"{span / _USUAL_BINS:.1g}")
    return f"Use --bin-width {width:g} or --bin-count {_USUAL_BINS}."
