"""One patient's dose features, from files to a row of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prognofuse.errors import InputError
from prognofuse.extract.dose.histogram import Histogram, build_histogram
from prognofuse.extract.dose.picture import draw, tabulate
from prognofuse.extract.dose.regions import map_features
from prognofuse.extract.dose.settings import DoseSettings, read_fractions
from prognofuse.extract.dose.solid import Solid, build_solid
from prognofuse.extract.dose.surface import SurfaceMap, unfold
from prognofuse.extract.dose.total import DoseFile, TotalDose
from prognofuse.extract.manifest import Patient
from prognofuse.extract.outputs import Extracted
from prognofuse.extract.structures import read_structure, require_same_frame
from prognofuse.messages import Label, label, message

_IMPLAUSIBLE_MEAN_GY = 300


@dataclass(frozen=True)
class DoseAnalysis:
    """A structure's features, the histogram and map behind them, and anything to check."""

    features: dict[str, float]
    histogram: Histogram
    surface: SurfaceMap | None
    notes: list[Label]


def analyse_dose(
    doses: Sequence[Path],
    structures: Path,
    settings: DoseSettings,
    fractions: Sequence[int | None] | None = None,
) -> DoseAnalysis:
    """Measure one structure in the sum of `doses`, which may each have their own `fractions`."""
    counts = [count or settings.fractions for count in fractions or [None] * len(doses)]
    structure = read_structure(Path(structures), settings.structure)
    dose = TotalDose(zip(map(Path, doses), counts, strict=True), settings.alpha_beta)
    solid = build_solid(structure)
    notes = [*structure.notes, *dose.notes, *solid.notes]
    for file in dose.files:
        notes += require_same_frame(structure, file.frame_of_reference, file.role)
        _require_covered(solid, file)

    histogram = build_histogram(solid, dose)
    mean = float(histogram.doses.mean())
    features = {
        "volume_cc": histogram.volume,
        "Dmin": histogram.least,
        "Dmean": mean,
        "Dmax": histogram.greatest,
    }
    features |= {name: histogram.metric(name) for name in settings.metric_names()}
    if np.isnan(list(features.values())).any():
        notes.append(label("dose.small", name=solid.name, volume=histogram.volume))
    if not 0 < mean < _IMPLAUSIBLE_MEAN_GY:
        notes.append(label("dose.odd_mean", mean=mean))
    surface = unfold(solid, dose) if settings.surface_map else None
    if surface:
        features |= map_features(surface, settings.dose_levels())
        notes += surface.notes
    return DoseAnalysis(features, histogram, surface, list(dict.fromkeys(notes)))


def extract_dose(settings: DoseSettings, patient: Patient) -> Extracted:
    """The batch's work for one patient, each of whose rows names a dose."""
    entries = patient.entries
    structures = {one.paths["structures"].resolve() for one in entries if "structures" in one.paths}
    if len(structures) > 1:
        raise InputError("dose.structure_files")
    if not all("dose" in entry.paths for entry in entries):
        raise InputError("dose.row_without_dose")
    cells = [entry.values.get("fractions") for entry in entries]
    where = message("dose.manifest_column", column="fractions")
    fractions = [read_fractions(cell, where) if cell else None for cell in cells]
    doses = [entry.paths["dose"] for entry in entries]
    analysis = analyse_dose(doses, structures.pop(), settings, fractions)
    files = {".dvh.csv": tabulate(analysis.histogram)}
    if settings.pictures:
        unit = label("dose.picture.dose" if settings.alpha_beta is None else "dose.picture.eqd2")
        files[".png"] = draw(analysis.histogram, analysis.surface, unit)
    # Digits beyond these are rounding noise, which a model could take for variation.
    # Adding 0.0 turns -0.0 into 0.0.
    features = {name: round(value, 4) + 0.0 for name, value in analysis.features.items()}
    return Extracted(features, analysis.notes, files)


def _require_covered(solid: Solid, file: DoseFile) -> None:
    corners = np.concatenate([slab.corners(slab.height) for slab in solid.slabs])
    beyond = file.grid.overshoot(corners @ solid.axes)
    if not beyond:
        return
    points = np.concatenate([points for _, points in solid.sample(2**17)]) @ solid.axes
    outside = [mm > 0 for mm in file.grid.overshoot(points).values()]
    share = np.any(outside, axis=0).mean()
    sides = [
        message("dose.overshoot", mm=round(mm.max(), 2), side=message(f"extract.side.{side}"))
        for side, mm in beyond.items()
    ]
    lost = message("dose.uncovered", volume=share * solid.volume / 1000, share=share)
    raise InputError("dose.off_grid", role=file.role, name=solid.name, sides=sides, lost=lost)
