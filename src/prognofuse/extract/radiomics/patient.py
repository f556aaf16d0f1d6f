"""From one patient's files to their features."""

import re
from os import PathLike
from pathlib import Path

from prognofuse.errors import InputError
from prognofuse.extract.images.masks import read_case
from prognofuse.extract.manifest import Patient
from prognofuse.extract.outputs import Extracted
from prognofuse.extract.radiomics.features import compute_features
from prognofuse.extract.radiomics.settings import RadiomicsSettings

FILE_COLUMNS = ("image", "mask")
OPTIONAL_COLUMNS = ("label", "structure", "series")


def radiomics_features(
    image: str | PathLike[str], mask: str | PathLike[str], settings: RadiomicsSettings | None = None
) -> Extracted:
    """One patient's `features` by column name, and `notes` on what was assumed."""
    settings = settings or RadiomicsSettings()
    volume, region = read_case(
        Path(image), Path(mask), settings.labels, settings.structures, settings.series
    )
    return compute_features(volume, region, settings)


def extract_patient(settings: RadiomicsSettings, patient: Patient) -> Extracted:
    """The features of a manifest's row, whose optional cells overrule the settings."""
    (entry,) = patient.entries
    own: dict[str, object] = {}
    if "label" in entry.values:
        own["labels"] = _labels(entry.values["label"])
    if "structure" in entry.values:
        own["structures"] = (entry.values["structure"],)
    if "series" in entry.values:
        own["series"] = entry.values["series"].removesuffix(".0")
    settings = settings.model_copy(update=own)
    return radiomics_features(entry.paths["image"], entry.paths["mask"], settings)


def _labels(cell: str) -> tuple[int, ...]:
    parts = [part.removesuffix(".0") for part in re.split(r"[\s,;+，；、＋]+", cell)]
    if not all(part.isdecimal() and int(part) for part in parts):
        raise InputError("radiomics.label_cell", column="label", text=cell)
    return tuple(map(int, parts))
