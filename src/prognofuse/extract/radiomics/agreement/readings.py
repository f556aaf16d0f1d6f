"""One patient's features from further outlines. A reading that fails costs only itself."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from prognofuse.errors import messages_of
from prognofuse.extract.images.volume import Notes, Region, Volume
from prognofuse.extract.manifest import Entry, Patient
from prognofuse.extract.outputs import Extracted
from prognofuse.extract.radiomics.agreement.outlines import dice, perturbed
from prognofuse.extract.radiomics.agreement.request import IF_DRAWN, PERTURB, PERTURB_MM
from prognofuse.extract.radiomics.planning.layout import SECOND
from prognofuse.extract.radiomics.settings import RadiomicsSettings
from prognofuse.extract.radiomics.sources import Sources
from prognofuse.messages import Fix, Label, label
from prognofuse.tables.readings import DICE, PERTURBATION_MM, READING, reading_name

READINGS, VALUES = "readings", "values"  # Keys within a patient's `facts`.
SECOND_READER = reading_name("reader", 2)

_NOT_DRAWN = ("extract.no_structure", "extract.no_contour", "images.no_label")
_OF_THE_CHOICE = ("extract.also_has", "images.only_structure")
_LOW_DICE = 0.5


def second_outline(
    sources: Sources, entry: Entry, settings: RadiomicsSettings, image: Volume
) -> tuple[Region | None, Notes]:
    """The second reader's region on the image, if the row has one, or else any note of why not."""
    if (redrawn := _redrawn(entry)) is None:
        return None, ()
    if "mask" in entry.paths and _chooses(entry, ""):
        settings = settings.model_copy(update={"labels": (), "structures": ()})
    try:
        return sources.place(sources.outline(redrawn, settings), image), ()
    except Exception as error:
        reasons = messages_of(error)
        if IF_DRAWN in entry.values and reasons[0].code in _NOT_DRAWN:
            return None, ()
        return None, (_second_failed(error),)


def with_readings(
    result: Extracted,
    measure: Callable[[Region], Extracted],
    first: Region,
    second: Region | None,
    patient: Patient,
) -> Extracted:
    """The result of the `first` outline, with the further readings among its `facts`."""
    readings, notes = list[dict[str, Any]](), list(result.notes)

    def read(outline: Region, name: str, mm: float | None = None) -> None:
        features = measure(outline).features
        values = [float(features[key]) for key in result.features]
        overlap = dice(first, outline)
        readings.append({READING: name, DICE: overlap, PERTURBATION_MM: mm, VALUES: values})

    if second:
        try:
            read(second, SECOND_READER)
            notes += _doubts(first, second, readings[0][DICE])
        except Exception as error:
            notes.append(_second_failed(error))
    cells, errors = patient.entries[0].values, []
    if n := int(cells.get(PERTURB, 0)):
        mm = float(cells[PERTURB_MM])
        for number, outline in enumerate(islice(perturbed(first, mm, patient.id), n), start=1):
            try:
                read(outline, reading_name("perturbation", number), mm)
            except Exception as error:
                errors.append(messages_of(error))
    if errors:
        notes.append(label("readings.perturbed_failed", n=len(errors), reasons=errors[0]))
    return replace(
        result, notes=notes, facts=result.facts | ({READINGS: readings} if readings else {})
    )


def _redrawn(entry: Entry) -> Entry | None:
    """The row with the second reader's cells in place of the first's, if it has any.

    Of a region that is made of others, the parts that nobody drew again stay as they are.
    """
    masks = ["mask"] if "mask" in entry.paths else [c for c in entry.paths if c.startswith("mask:")]
    paths, values, headers = dict(entry.paths), dict(entry.values), dict(entry.headers)
    found = False
    for suffix in (column.removeprefix("mask") for column in masks):
        if path := entry.paths.get(f"{SECOND}mask{suffix}"):
            paths[f"mask{suffix}"], found = path, True
        if _chooses(entry, suffix):
            for column in (f"label{suffix}", f"structure{suffix}"):
                values[column] = entry.values.get(SECOND + column, "")
                headers[column], found = entry.header(SECOND + column), True
    return Entry(paths, values, headers) if found else None


def _chooses(entry: Entry, suffix: str) -> bool:
    return any(f"{SECOND}{name}{suffix}" in entry.values for name in ("label", "structure"))


def _second_failed(error: Exception) -> Label:
    """Its fixes must not name the options that choose the first reader's region."""
    instead = dict.fromkeys(("label", "structure"), Fix(f"{SECOND}structure"))
    reasons = [
        replace(said, fixes=tuple(instead.get(fix.setting, fix) for fix in said.fixes))
        for said in messages_of(error)
    ]
    return label("readings.second_failed", reasons=reasons)


def _doubts(first: Region, second: Region, overlap: float) -> Iterator[Label]:
    for note in second.notes:
        if note not in first.notes and note.message.code not in _OF_THE_CHOICE:
            yield label("readings.of_second", note=note.message)
    if overlap == 1:
        yield label("readings.identical")
    elif overlap < _LOW_DICE:
        yield label("readings.low_dice", dice=overlap)
