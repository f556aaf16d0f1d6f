"""How images were processed and radiomic features computed, in a journal's sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

from prognofuse.report.numbers import exact
from prognofuse.report.sections.context import Context
from prognofuse.results.schema.studied.imaging import FeatureTable
from prognofuse.tables.extraction.effects import WITHIN, in_effect
from prognofuse.tables.extraction.record import Extraction

_SUV = "SUVbw"
_NAMED_INTERPOLATORS = ("NearestNeighbor", "Linear", "BSpline")
_TEXTURE = {"glcm", "gldm", "glrlm", "glszm", "ngtdm"}
_DIRECTED = ("glcm", "glrlm")

Settings = dict[str, Any]


def preparation(context: Context, table: FeatureTable) -> Iterator[str]:
    """In the order in which the steps are taken."""
    assert table.extraction
    say, settings, unit = context.say, in_effect(table.extraction), table.extraction.unit
    if unit in ("HU", _SUV):
        yield say(f"imaging.unit.{unit}")
    elif unit:
        yield say("imaging.unit.other", unit=unit)
    if alpha_beta := settings.get("eqd2"):
        yield say("imaging.dose.eqd2_image", alpha_beta=exact(alpha_beta))
    yield say("imaging.dose.delivered") if settings.get("fractions_from") == "delivered" else ""
    yield say("imaging.n4") if settings.get("n4") else ""
    yield _normalisation(context, settings)
    yield from _resampling(context, settings)
    # Scores have no unit, and nor have the values of a filtered image.
    unit = "" if settings.get("normalize") else "SUV" if unit == _SUV else unit
    if settings.get("resegment_range"):
        yield _resegmentation(context, settings, unit)
    yield _discretisation(context, settings, unit if _filters(settings) == [] else "")


def features(context: Context, table: FeatureTable) -> Iterator[str]:
    assert table.extraction
    say, settings = context.say, in_effect(table.extraction)
    classes = {family: len(names) for family, names in settings["features"].items()}
    shapes = {family: n for family, n in classes.items() if family.startswith("shape")}
    others = {family: n for family, n in classes.items() if family not in shapes}

    def listed(sizes: dict[str, int]) -> str:
        counted = (say(f"imaging.class.{family}", n=n) for family, n in sizes.items())
        return say("imaging.classes", classes=say.listing(counted))

    n_images = _n_images(settings)
    kinds = listed(classes)
    if n_images > 1 and others:
        each = say("imaging.from_each", classes=listed(others), n=n_images)
        kinds = say("imaging.shape_and", shape=listed(shapes), others=each) if shapes else each
    version = table.extraction.version
    yield say("imaging.extracted", n=n_features(table.extraction), version=version, kinds=kinds)
    if others and _filters(settings):
        types = (_image_type(context, settings, name) for name in settings["image_types"])
        yield say("imaging.image_types", types=say("layout.semicolon").join(types))
    elif others:
        yield say("imaging.unfiltered")
    if _TEXTURE & others.keys():
        yield say("imaging.texture.2d" if settings.get("force_2d") else "imaging.texture.3d")
    if directed := [family.upper() for family in _DIRECTED if family in others]:
        how = "merged" if settings.get("merge_directions") else "averaged"
        yield say(f"imaging.texture.{how}", classes=say.listing(directed))


def standard(context: Context, tables: Sequence[FeatureTable]) -> Iterator[str]:
    """The features that depart from the consensus are named, where they were extracted."""
    asked = [table.extraction.settings["features"] for table in tables if table.extraction]
    names = {name for classes in asked for own in classes.values() for name in own}
    yield context.say("imaging.ibsi")
    yield context.say("imaging.kurtosis") if "Kurtosis" in names else ""
    yield context.say("imaging.axes") if names & {"MinorAxisLength", "LeastAxisLength"} else ""
    yield context.say("imaging.all_settings")


def n_features(extraction: Extraction) -> int:
    """How many the settings ask for."""
    n_images = _n_images(extraction.settings)
    return sum(
        len(names) * (1 if family.startswith("shape") else n_images)
        for family, names in extraction.settings["features"].items()
    )


def _n_images(settings: Settings) -> int:
    several = {"Wavelet": _n_bands(settings), "LoG": len(settings.get("sigmas", ()))}
    return sum(several.get(name, 1) for name in settings["image_types"])


def _n_bands(settings: Settings) -> int:
    return 4 if settings.get("force_2d") else 8


def _filters(settings: Settings) -> list[str]:
    return [name for name in settings["image_types"] if name != "Original"]


def _image_type(context: Context, settings: Settings, name: str) -> str:
    sigmas = context.say.listing(map(exact, settings.get("sigmas", ())), 20)
    about = {"n": _n_bands(settings), "wavelet": settings.get("wavelet"), "sigmas": sigmas}
    return context.say(f"imaging.image_type.{name}", **about)


def _normalisation(context: Context, settings: Settings) -> str:
    say = context.say
    if not settings.get("normalize"):
        return say("imaging.not_normalised")
    limit, scale = settings.get("remove_outliers"), settings["normalize_scale"]
    within = settings.get("normalize_within") or "image"
    kind = within if within in (*WITHIN, "image") else "structure"
    return say(
        "imaging.normalised",
        voxels=say(f"imaging.within.{kind}", name=within),
        limited=say("imaging.limited", limit=exact(limit)) if limit else "",
        scaled=say("imaging.scaled", scale=exact(scale)) if scale != 1 else "",
    )


def _resampling(context: Context, settings: Settings) -> Iterator[str]:
    say, sizes = context.say, settings.get("resample") or ()
    if not any(sizes):
        yield say("imaging.not_resampled")
        return
    name = settings["interpolator"].removeprefix("sitk")
    method = say(f"imaging.interpolator.{name}") if name in _NAMED_INTERPOLATORS else name
    size = " × ".join(exact(each) for each in sizes if each)
    kept = [axis for axis, each in zip("xyz", sizes, strict=True) if not each]
    if kept:
        voxels = say("imaging.voxels_but", size=size, axes=say.listing(kept))
    else:
        voxels = say("imaging.voxels", size=size)
    yield say("imaging.resampled", voxels=voxels, method=method)
    yield say("imaging.stored_precision") if settings["resample_precision"] == "stored" else ""


def _resegmentation(context: Context, settings: Settings, unit: str) -> str:
    say, mode = context.say, settings["resegment_mode"]
    low, *high = map(exact, sorted(settings["resegment_range"]))
    limits = say("imaging.between", low=low, high=high[0]) if high else say("imaging.from", low=low)
    return say(
        f"imaging.resegmented.{mode}",
        limits=f"{limits} {unit}".strip() if mode == "absolute" else limits,
        shape=say(f"imaging.resegmented.{'all' if settings['resegment_shape'] else 'not_shape'}"),
    )


def _discretisation(context: Context, settings: Settings, unit: str) -> str:
    say, ways = context.say, []
    for kind in ("bin_width", "bin_count"):
        by_image = settings.get(f"{kind}_by_type") or {"": settings.get(kind)}
        for value in filter(None, dict.fromkeys(by_image.values())):
            way = say(f"imaging.{kind}", value=exact(value), unit=unit).strip()
            images = [image for image in by_image if image and by_image[image] == value]
            ways.append(say.aside(way, say.listing(images)) if images else way)
    return say("imaging.discretised", ways=say.listing(ways)) if ways else ""
