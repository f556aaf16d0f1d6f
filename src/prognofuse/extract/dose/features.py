"""One patient's dose features, from files to a row of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prognofuse.errors import InputError
from prognofuse.extract.dose.histogram import Histogram, build_histogram
from prognofuse.extract.dose.regions import map_features
from prognofuse.extract.dose.settings import DoseSettings, read_fractions
from prognofuse.extract.dose.solid import Solid, build_solid
from prognofuse.extract.dose.surface import SurfaceMap, unfold
from prognofuse.extract.dose.total import DoseFile, read_total
from prognofuse.extract.manifest import Patient
from prognofuse.extract.outputs import Extracted
from prognofuse.extract.structures import read_structure, require_same_frame

_IMPLAUSIBLE_MEAN_GY = 300


@dataclass(frozen=True)
class DoseAnalysis:
    """A structure's features, the histogram and map behind them, and anything to check."""

    features: dict[str, float]
    histogram: Histogram
    surface: SurfaceMap | None
    notes: list[str]


def analyse_dose(
    doses: Sequence[Path],
    structures: Path,
    settings: DoseSettings,
    fractions: Sequence[int | None] | None = None,
) -> DoseAnalysis:
    """Measure one structure in the sum of `doses`, which may each have their own `fractions`."""
    counts = [count or settings.fractions for count in fractions or [None] * len(doses)]
    structure = read_structure(Path(structures), settings.structure)
    dose = read_total(list(zip(map(Path, doses), counts, strict=True)), settings.alpha_beta)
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
        notes.append(
            f'"{solid.name}" is only {histogram.volume:.3g} cc, so the doses to larger volumes '
            "are empty."
        )
    if not 0 < mean < _IMPLAUSIBLE_MEAN_GY:
        notes.append(f"The mean dose is {mean:.0f} Gy. Check the dose file and its units.")
    surface = unfold(solid, dose) if settings.surface_map else None
    if surface:
        features |= map_features(surface, settings.dose_levels())
        notes += surface.notes
    return DoseAnalysis(features, histogram, surface, list(dict.fromkeys(notes)))


def extract_dose(settings: DoseSettings, patient: Patient) -> Extracted:
    """The batch's work for one patient, each of whose rows names a dose."""
    from prognofuse.extract.dose.picture import draw, tabulate

    entries = patient.entries
    structures = {one.paths["structures"].resolve() for one in entries if "structures" in one.paths}
    if len(structures) > 1:
        raise InputError(
            "The patient's rows name different structure files.\n"
            "Doses are summed in one set of contours: name the same file on every row."
        )
    if not all("dose" in entry.paths for entry in entries):
        raise InputError("One of the patient's rows names no dose.\nFill it in, or delete the row.")
    cells = [entry.values.get("fractions") for entry in entries]
    fractions = [read_fractions(cell, 'Column "fractions"') if cell else None for cell in cells]
    doses = [entry.paths["dose"] for entry in entries]
    analysis = analyse_dose(doses, structures.pop(), settings, fractions)
    files = {".dvh.csv": tabulate(analysis.histogram)}
    if settings.pictures:
        unit = "Dose (Gy)" if settings.alpha_beta is None else "EQD2 (Gy)"
        files[".png"] = draw(analysis.histogram, analysis.surface, unit)
    # Digits beyond these are rounding noise, which a model could take for variation.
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
    sides = " and ".join(
        f"{round(mm.max(), 2):g} mm on the {side} side" for side, mm in beyond.items()
    )
    raise InputError(
        f'"{solid.name}" leaves the grid of {file.role.lower()} by {sides}: '
        f"{share * solid.volume / 1000:.2f} cc ({share:.1%} of it) has no dose.\n"
        "Calculate the dose on a grid that covers it, and export that."
    )
