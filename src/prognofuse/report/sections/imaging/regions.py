"""Which images and regions were measured, in a journal's sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

from prognofuse.report.numbers import exact
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.imaging.naming import DOSE, modality_name
from prognofuse.results.schema.studied.imaging import FeatureTable

Settings = dict[str, Any]


def images(context: Context, tables: Sequence[FeatureTable]) -> Iterator[str]:
    """`MRI (T1 and T2)`, if every table tells its modality or has a name for its image."""
    say, by_modality = context.say, dict[str, dict[str, None]]()
    for table in tables:
        modality = say.listing(modality_name(context, code) for code in table.modalities)
        name = _settings(table).get("image_name")
        if not (modality or name):
            return
        own = by_modality.setdefault(modality, {})
        if name and name.casefold() not in map(str.casefold, [modality, *table.modalities]):
            own[name] = None
    listed = []
    for modality, names in by_modality.items():
        if not modality:
            listed.append(say("imaging.named_images", names=say.quoted(names)))
        else:
            listed.append(
                say.aside(modality, say("layout.comma").join(names)) if names else modality
            )
    yield say("imaging.computed_from", images=say.listing(listed))


def regions(context: Context, tables: Sequence[FeatureTable]) -> Iterator[str]:
    say = context.say
    known = [_as_done(table) for table in tables if table.extraction]
    outlines = list(dict.fromkeys(_outline(context, settings) for settings in known))
    if len(known) == len(tables) and all(outlines):
        key = "imaging.regions" if len(outlines) > 1 else "imaging.region"
        yield say(key, names=say.listing(outlines, 20))
    yield from _rings(context, known, len(outlines))
    if len({settings.get("image_name") for settings in known} - {None}) > 1:
        yield say("imaging.unregistered")


def _settings(table: FeatureTable) -> Settings:
    return table.extraction.settings if table.extraction else {}


def _as_done(table: FeatureTable) -> Settings:
    """A dose does not show where the body ends, so its ring keeps any air."""
    return _settings(table) | ({"ring_keep_air": True} if table.modalities == [DOSE] else {})


def _outline(context: Context, settings: Settings) -> str:
    """By its name, its structures' or both. A label's number tells a reader nothing."""
    say, name = context.say, settings.get("region_name")
    spellings = [] if settings.get("labels") else settings.get("structures", [])
    quoted = say("layout.or").join(say("layout.quote", text=each) for each in spellings)
    structure = say("imaging.structure", names=quoted) if spellings else ""
    if not name or spellings == [name]:
        return structure or (say.quoted([name]) if name else "")
    return say.aside(say.quoted([name]), structure) if structure else say.quoted([name])


def _rings(context: Context, known: Sequence[Settings], n_outlines: int) -> Iterator[str]:
    say = context.say
    alike: dict[tuple[str | None, bool], list[Settings]] = {}
    for settings in (each for each in known if each.get("ring")):
        limits = settings.get("ring_within"), bool(settings.get("ring_keep_air"))
        alike.setdefault(limits, []).append(settings)
    also = say("imaging.also") if not all(each.get("ring") for each in known) else ""
    for (within, keeps_air), rings in alike.items():
        widths = sorted({each["ring"] for each in rings})
        names = list(dict.fromkeys(filter(None, (each.get("region_name") for each in rings))))
        yield say(
            "imaging.ring",
            also=also,
            of=say("imaging.ring_of", names=say.quoted(names)) if names and n_outlines > 1 else "",
            mm=say("layout.or").join(map(exact, widths)),
            within=say("imaging.ring_within", name=within) if within else "",
            air="" if keeps_air else say("imaging.ring_without_air"),
        )
