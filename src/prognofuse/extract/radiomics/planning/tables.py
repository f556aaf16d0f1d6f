"""Which tables a run writes, and with which settings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from prognofuse.errors import InputError
from prognofuse.extract.batch import TableJob
from prognofuse.extract.dose.summing.search import PlanSearch
from prognofuse.extract.images.dose import DOSE
from prognofuse.extract.radiomics.agreement.request import asking_for_readings
from prognofuse.extract.radiomics.planning.kinds import (
    DOSE_BIN_WIDTH,
    FOR_DOSE,
    FOR_MR,
    image_modality,
    suited,
)
from prognofuse.extract.radiomics.planning.layout import SECOND, Layout, find_name, read_layout
from prognofuse.extract.radiomics.planning.naming import notes_on_names, table_paths
from prognofuse.extract.radiomics.planning.request import (
    RadiomicsRequest,
    Values,
    checked_settings,
    require_effect,
    with_options,
)
from prognofuse.extract.radiomics.planning.rows import named_regions, table_manifest, with_plans
from prognofuse.extract.radiomics.settings import RadiomicsSettings
from prognofuse.extract.regions.expression import parse_labels
from prognofuse.messages import Fix, Message, flag, message

MAX_TABLES = 200


@dataclass(frozen=True)
class TablePlan:
    """The tables, image by image, and notes on the run as a whole."""

    tables: list[TableJob]
    notes: list[Message]
    has_second_reader: bool  # Whether the manifest or the request names any.


def plan_tables(
    manifest: Path, out: Path, request: RadiomicsRequest, encoding: str | None = None
) -> TablePlan:
    """Check the request against the manifest. Nothing is written."""
    files, spellings = request.parameter_files(), request.region_spellings()
    asked = [*spellings, *(values["region_name"] or "" for _, values in files)]
    layout = read_layout(manifest, encoding, asked)
    own_options = {_image(name, layout): own for name, own in request.image_options().items()}
    starts = _starting_values(files, layout)
    for image in [*own_options, *(chosen := [_image(name, layout) for name in request.images])]:
        if image not in starts:
            raise InputError("regions.no_image", name=image, known=list(starts))
    if layout.is_plain and not chosen:
        with_file = [image for image, each in starts.items() if each[0].get("image_name")]
        chosen = ["", *own_options, *with_file]
    starts = {image: each for image, each in starts.items() if image in chosen or not chosen}
    modalities = {image: image_modality(layout, image) for image in starts}

    planned: list[tuple[str, RadiomicsSettings]] = []
    for image, each in starts.items():
        own = own_options.get(image, {})
        tables = []
        for start in each:
            values = with_options(_general(start, request, image, modalities), own)
            values["image_name"] = image or start.get("image_name")
            settings = checked_settings(values, [*request.options, *own])
            for region in _regions(settings, spellings, layout, image):
                tables += _rings(region, request.ring_widths())
        require_effect(own, tables)
        planned += [(image, settings) for settings in tables]
    require_effect(request.options, [settings for _, settings in planned])
    notes = layout.notes + _not_asked_for(layout, planned) + _left_out(request, planned)
    if len(planned) > MAX_TABLES:
        raise InputError("regions.many_tables", n=len(planned), most=MAX_TABLES)

    planned = [(image, _without_idle(settings)) for image, settings in planned]
    paths = table_paths(out, [settings for _, settings in planned])
    notes += notes_on_names(out, paths)
    jobs = [
        TableJob(path, settings, table_manifest(layout, image, settings))
        for path, (image, settings) in zip(paths, planned, strict=True)
    ]
    search = PlanSearch()
    for number, (image, _) in enumerate(planned):
        if modalities[image] == DOSE:
            jobs[number] = replace(jobs[number], manifest=with_plans(jobs[number].manifest, search))
    second = any(slot.field.startswith(SECOND) and layout.is_used(slot) for slot in layout.headers)
    second |= bool(request.second_structures)
    return TablePlan(asking_for_readings(jobs, request), notes, second)


def _general(
    start: Values, request: RadiomicsRequest, image: str, modalities: dict[str, str]
) -> Values:
    """An image's settings before --set. A parameter file that is its own is taken whole."""
    if not start.get("image_name"):
        start = suited(start, image, modalities)
    options = suited(dict(request.options), image, modalities)
    if modalities[image] == DOSE and "bin_width" not in start:
        start = start | {"bin_width": DOSE_BIN_WIDTH}
    return with_options(start, options)


def _not_asked_for(layout: Layout, planned: list[tuple[str, RadiomicsSettings]]) -> list[Message]:
    """Name the further images and regions of a plain manifest, unless some were chosen."""
    image, settings = planned[0]
    regions = layout.regions(image)
    limits = named_regions(settings.other_regions, regions)
    further = {}
    if not any(image for image, _ in planned):
        further["image"] = list(filter(None, layout.images))
    if not any(each.region_name for _, each in planned):
        further["region"] = [name for name in regions if name and name not in limits]
    return [
        message("regions.not_asked_for", fix=Fix(option, names), column=column, names=names)
        for option, column in (("image", "image"), ("region", "mask"))
        if layout.is_plain and (names := further.get(option))
    ]


def _left_out(
    request: RadiomicsRequest, planned: list[tuple[str, RadiomicsSettings]]
) -> list[Message]:
    """Say which images an option for all has passed over, and refuse one that reaches none."""
    for name in FOR_DOSE:
        if name in request.options and not any(getattr(each, name) for _, each in planned):
            raise InputError("regions.needs_dose", setting=name)
    given = [name for name in FOR_MR if request.options.get(name)]
    passed = dict.fromkeys(image for image, each in planned if not (each.n4 or each.normalize))
    if not given or not passed:
        return []
    return [message("regions.kept_units", images=list(passed), options=list(map(flag, given)))]


def _image(name: str, layout: Layout) -> str:
    if (image := find_name(name, layout.images)) is None:
        raise InputError("regions.no_image", name=name, known=list(filter(None, layout.images)))
    return image


def _starting_values(
    files: list[tuple[str | None, Values]], layout: Layout
) -> dict[str, list[Values]]:
    """What the parameter files give each image. A table's record asks for its own image alone."""
    recorded = {values["image_name"] for name, values in files if not name} - {None}
    own: dict[str, list[Values]] = {}
    general = []
    for name, values in files:
        if name:
            own.setdefault(_image(name, layout), []).append(values | {"image_name": name})
        elif not values["image_name"] or (layout.images == [""] and len(recorded) == 1):
            general.append(values)
        else:
            own.setdefault(_image(values["image_name"], layout), []).append(values)
    if not general and not recorded:
        general = [{}]
    return {image: found for image in layout.images if (found := own.get(image, general))}


def _regions(
    settings: RadiomicsSettings, spellings: dict[str, tuple[str, ...]], layout: Layout, image: str
) -> Iterator[RadiomicsSettings]:
    """Those of --region, or else the one of a table's record, or else the manifest's."""
    listed = layout.regions(image)

    def of_manifest(name: str) -> RadiomicsSettings:
        # In a shared mask, one choice for all regions must not stand in for an empty cell.
        choice = (
            {"labels": (), "structures": ()} if name and not layout.has_mask(image, name) else {}
        )
        return settings.model_copy(update={"region_name": name or None, **choice})

    for name, texts in spellings.items():
        if (own := find_name(name, listed)) and not texts:
            yield of_manifest(own)
        else:
            texts = texts or (name,)
            labels = next(filter(None, map(parse_labels, texts)), ())
            defined = {"region_name": name, "structures": texts, "labels": labels}
            yield settings.model_copy(update=defined)
    if spellings:
        return
    if settings.region_name:
        yield settings
        return
    limits = named_regions(settings.other_regions, listed)
    unlimited = [name for name in listed if name not in limits] or listed
    for name in [""] if layout.is_plain else unlimited:
        yield of_manifest(name)


def _rings(settings: RadiomicsSettings, widths: list[float]) -> list[RadiomicsSettings]:
    if not widths:
        return [settings]
    values = settings.model_dump()
    return [checked_settings(values | {"ring": mm}, []) for mm in (None, *widths)]


def _without_idle(settings: RadiomicsSettings) -> RadiomicsSettings:
    """A region's own table does not depend on how its ring is cut."""
    idle = {} if settings.ring else {"ring_within": None, "ring_keep_air": False}
    return settings.model_copy(update=idle)
