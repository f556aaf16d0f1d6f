"""From one patient's files to their row in each table."""

from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from prognofuse.errors import InputError
from prognofuse.extract.checking.look import LOOK, look_at
from prognofuse.extract.images.dose import DOSE
from prognofuse.extract.images.pet.suv import SUV
from prognofuse.extract.images.volume import Notes, Region, Source, Volume
from prognofuse.extract.manifest import Entry, Patient
from prognofuse.extract.outputs import Extracted, as_note
from prognofuse.extract.radiomics.agreement.readings import second_outline, with_readings
from prognofuse.extract.radiomics.features import compute_features
from prognofuse.extract.radiomics.planning.kinds import DOSE_BIN_WIDTH
from prognofuse.extract.radiomics.settings import DEFAULT_BIN_WIDTH, RadiomicsSettings
from prognofuse.extract.radiomics.sources import Sources
from prognofuse.extract.regions.ring import ring_around
from prognofuse.messages import Fix, Message
from prognofuse.tables.extraction.record import MASKED


@dataclass(frozen=True, eq=False)
class Pair:
    """One patient's image and outlined region for one table.

    `limit` bounds a ring, and `baseline` is the other region by which the image is normalised.
    `second` is a second reader's outline, and `notes` say why one that was named is not there.
    """

    settings: RadiomicsSettings
    image: Volume
    outlined: Region
    limit: Region | None = None
    baseline: Region | None = None
    second: Region | None = None
    notes: Notes = ()

    def region(self, outlined: Region) -> Region:
        """The voxels that the table describes, for this or another reading of the outline."""
        if not (mm := self.settings.ring):
            return outlined
        return ring_around(outlined, self.image, mm, self.limit, self.settings.ring_keep_air)

    def measure(self, outlined: Region) -> Extracted:
        """The table's features, for this or another reading of the outline."""
        return compute_features(self.scaled(outlined), self.region(outlined), self.settings)

    def scaled(self, outlined: Region) -> Volume:
        """The image, with the values by which it is to be normalised if they are not all."""
        if not (self.settings.normalize and self.settings.normalize_within):
            return self.image
        region = self.baseline or outlined
        values = self.image.array[region.box][region.mask]
        values = values[np.isfinite(values)]
        if values.size < 2 or values.min() == values.max():
            raise InputError("regions.flat_baseline", name=self.settings.normalize_within)
        return replace(self.image, baseline=values[np.newaxis])


class PatientExtractor:
    """Gives one patient's row of each table in turn, with an overlay `for_checking`."""

    def __init__(self, for_checking: bool = True) -> None:
        self.sources, self.for_checking = Sources(), for_checking

    def __call__(self, settings: RadiomicsSettings, patient: Patient) -> Extracted:
        try:
            result = self.extract(settings, patient)
        except InputError as error:
            raise InputError(_for_image(said, settings) for said in error.messages) from None
        notes = [as_note(_for_image(note.message, settings)) for note in result.notes]
        return replace(result, notes=notes)

    def extract(self, settings: RadiomicsSettings, patient: Patient) -> Extracted:
        """The features of one row, and whatever else is kept of it."""
        (entry,) = patient.entries
        pair = self.read(settings, entry)
        quantity = "" if settings.allow_mixed else pair.image.source.quantity
        if quantity and settings.quantity and quantity != settings.quantity:
            raise InputError("extract.other_quantity", found=quantity, table=settings.quantity)
        _require_bins_for_unit(pair.image.source, settings)
        region = pair.region(pair.outlined)
        result = compute_features(pair.scaled(pair.outlined), region, settings)
        result = replace(result, quantity=quantity, notes=[*result.notes, *pair.notes])
        if masked := self.sources.masked_spellings(entry, settings):
            result = replace(result, facts=result.facts | {MASKED: masked})
        if self.for_checking:
            ring = region if settings.ring else None
            look, files = look_at(pair.image, pair.outlined, ring, pair.second)
            result = replace(result, files=files, facts=result.facts | {LOOK: asdict(look)})
        return with_readings(result, pair.measure, pair.outlined, pair.second, patient)

    def read(self, settings: RadiomicsSettings, entry: Entry) -> Pair:
        """The row's image, with its region on it."""
        sources = self.sources
        outline = sources.outline(entry, settings)
        image = sources.image(entry, settings, outline.positions)
        outlined, limit = sources.place(outline, image), None
        if settings.ring and settings.ring_within:
            limit = sources.other_region(entry, settings, settings.ring_within, image)
        baseline = sources.baseline(entry, settings, image)
        second = second_outline(sources, entry, settings, image)
        if settings.n4:
            image = sources.corrected(image, outlined)
        return Pair(settings, image, outlined, limit, baseline, *second)


def radiomics_features(
    image: str | PathLike[str], mask: str | PathLike[str], settings: RadiomicsSettings | None = None
) -> Extracted:
    """One patient's `features` by column name, and `notes` on what was assumed."""
    entry = Entry({"image": Path(image), "mask": Path(mask)})
    extractor = PatientExtractor(for_checking=False)
    return extractor.extract(settings or RadiomicsSettings(), Patient("", (entry,)))


def _for_image(said: Message, settings: RadiomicsSettings) -> Message:
    """Among several images, bins that suit one must not be given to all."""
    fixes = [
        Fix("parameters", {f"{settings.image_name}.{fix.setting}": f"{fix.value:g}"})
        if settings.image_name and fix.setting in ("bin_width", "bin_count")
        else fix
        for fix in said.fixes
    ]
    return replace(said, fixes=tuple(fixes))


def _require_bins_for_unit(source: Source, settings: RadiomicsSettings) -> None:
    """The default width is meant for CT, and finds its way into files for PET and dose too."""
    if settings.normalize or not settings.intensity_classes:
        return
    for width, count in map(settings.binning, settings.image_types):
        if count or width < DEFAULT_BIN_WIDTH:
            continue
        if source.unit == SUV:
            fixes = [Fix("bin_width", 0.25), Fix("bin_count", 64)]
            raise InputError("pet.bin_width", fix=fixes, width=width)
        if source.modality == DOSE:
            raise InputError("regions.dose_bins", fix=Fix("bin_width", DOSE_BIN_WIDTH), width=width)
