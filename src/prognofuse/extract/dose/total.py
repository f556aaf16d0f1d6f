"""A patient's whole dose: several files summed, optionally as 2 Gy equivalents."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from pydicom import Dataset

from prognofuse.errors import InputError
from prognofuse.extract import dicom
from prognofuse.extract.dose.grid import DoseGrid, Floats

_WHOLE_PLANS = ("PLAN", "MULTI_PLAN")
_PARTS_OF_A_FRACTION = ("BEAM", "BRACHY", "CONTROL_POINT")


@dataclass(frozen=True)
class Scope:
    """What a dose file covers: its DoseSummationType, and the plans and beams it refers to."""

    kind: str
    per_fraction: bool
    plans: frozenset[str]
    fraction_group: str
    beams: frozenset[str]

    def includes(self, other: "Scope") -> bool:
        """Whether `other` is a smaller part of this same dose."""
        if not other.plans or not other.plans <= self.plans or self.kind == other.kind:
            return False
        if self.kind == "FRACTION":
            return (
                other.kind in _PARTS_OF_A_FRACTION and other.fraction_group == self.fraction_group
            )
        return self.kind in _WHOLE_PLANS and other.kind != "MULTI_PLAN"


@dataclass(frozen=True)
class DoseFile:
    """One RTDOSE file. Messages call it `role`; its UIDs are only ever compared."""

    role: str
    grid: DoseGrid
    scope: Scope
    fractions: int | None
    effective: bool
    instance: str
    frame_of_reference: str


@dataclass(frozen=True)
class TotalDose:
    """The sum of courses. A course is the files whose doses were given in the same fractions."""

    courses: tuple[tuple[DoseFile, ...], ...]
    alpha_beta: float | None
    notes: tuple[str, ...]

    @property
    def files(self) -> list[DoseFile]:
        """Every file of every course."""
        return [file for course in self.courses for file in course]

    def at(self, points: Floats) -> Floats:
        """The dose in Gy at points of shape (n, 3)."""
        total = np.zeros(len(points))
        for course in self.courses:
            fractions = course[0].fractions or 1
            dose = np.zeros(len(points))
            for file in course:
                dose += file.grid.at(points) * (fractions if file.scope.per_fraction else 1)
            if self.alpha_beta is not None:
                dose *= (dose / fractions + self.alpha_beta) / (2 + self.alpha_beta)
            total += dose
        return total


def read_total(
    sources: Sequence[tuple[Path, int | None]], alpha_beta: float | None = None
) -> TotalDose:
    """Read each dose file or folder with its number of fractions, refusing double counts."""
    listed = [
        (path, count)
        for source, count in sources
        for path in (_one_plan(source) if source.is_dir() else [source])
    ]
    files = [
        _read(path, f"Dose file {number}" if len(listed) > 1 else "The dose file", count)
        for number, (path, count) in enumerate(listed, start=1)
    ]
    notes = _check_overlaps(files)
    courses: dict[object, list[DoseFile]] = {}
    for file in files:
        if file.fractions is None and (alpha_beta is not None or file.scope.per_fraction):
            need = (
                "holds the dose of one fraction"
                if file.scope.per_fraction
                else "is to be converted to EQD2"
            )
            raise InputError(
                f"{file.role} {need}, so its number of fractions is needed.\n"
                'Give it in a "fractions" column of the manifest, or with --fractions.'
            )
        # Tissue feels a fraction's beams together, so they are added before any conversion.
        together = file.scope.kind in _PARTS_OF_A_FRACTION
        key = (file.scope.plans, file.scope.fraction_group) if together else file.role
        courses.setdefault(key, []).append(file)
    for course in courses.values():
        notes += _check_course(course, alpha_beta)
    return TotalDose(tuple(map(tuple, courses.values())), alpha_beta, tuple(notes))


def _read(path: Path, role: str, fractions: int | None) -> DoseFile:
    dataset = dicom.read_dicom(path, role)
    dicom.require_modality(dataset, "RTDOSE", role)
    with dicom.parsing(role):
        return DoseFile(
            role=role,
            grid=DoseGrid.from_dicom(dataset, role),
            scope=_scope(dataset),
            fractions=fractions,
            effective=dataset.get("DoseType") == "EFFECTIVE",
            instance=str(dataset.get("SOPInstanceUID") or ""),
            frame_of_reference=str(dataset.get("FrameOfReferenceUID") or ""),
        )


def _scope(dataset: Dataset) -> Scope:
    kind = str(dataset.get("DoseSummationType") or "PLAN").upper()
    plans = dataset.get("ReferencedRTPlanSequence") or []
    groups = [
        group for plan in plans for group in plan.get("ReferencedFractionGroupSequence") or []
    ]
    beams = [beam for group in groups for beam in group.get("ReferencedBeamSequence") or []]
    return Scope(
        kind=kind.removesuffix("_SESSION"),
        per_fraction=kind.endswith("_SESSION") or kind == "CONTROL_POINT",
        plans=frozenset(str(plan.get("ReferencedSOPInstanceUID") or "") for plan in plans) - {""},
        fraction_group=str(groups[0].get("ReferencedFractionGroupNumber")) if groups else "",
        beams=frozenset(str(beam.get("ReferencedBeamNumber")) for beam in beams),
    )


def _one_plan(folder: Path) -> list[Path]:
    """A folder's one dose, or the beams of its one plan. Trial plans must not be added unasked."""
    role = "A file in the dose folder"
    headers = dicom.find_dicom(folder, role)
    with dicom.parsing(role):
        # An RTDOSE file without rows holds only the planning system's histograms.
        doses = [pair for pair in headers if dicom.modality(pair[1]) == "RTDOSE"]
        scopes = {path: _scope(one) for path, one in doses if one.get("Rows")}
    if not scopes:
        raise InputError(
            "The dose folder holds no RTDOSE file with a grid.\nExport the plan with its 3-D dose."
        )
    kept = {
        path: scope
        for path, scope in scopes.items()
        if not any(other.includes(scope) for other in scopes.values())
    }
    for first, second in combinations(kept.values(), 2):
        same_plan = first.kind == second.kind == "BEAM" and first.plans == second.plans
        if not same_plan or first.beams & second.beams:
            raise InputError(
                f"The dose folder holds {len(kept)} doses that are not the beams of one plan, and "
                "some may never have been delivered.\n"
                "List each file to be summed on its own row of the manifest."
            )
    with dicom.parsing(role):
        _require_every_beam(list(kept.values()), [header for _, header in headers])
    return list(kept)


def _require_every_beam(scopes: list[Scope], headers: list[Dataset]) -> None:
    """Compare the doses of single beams with their plan, if it was exported too."""
    found = frozenset[str]().union(*(scope.beams for scope in scopes))
    if scopes[0].kind != "BEAM" or not found:
        return
    planned = {
        str(beam.get("ReferencedBeamNumber"))
        for plan in headers
        if plan.get("SOPInstanceUID") in scopes[0].plans
        for group in plan.get("FractionGroupSequence") or []
        for beam in group.get("ReferencedBeamSequence") or []
        if beam.get("BeamMeterset")  # Set-up beams have none.
    }
    if missing := planned - found:
        raise InputError(
            f"The dose folder lacks the dose of {len(missing)} of the plan's {len(planned)} beams."
            "\nExport the total dose of the plan, or the dose of every beam."
        )


def _check_overlaps(files: list[DoseFile]) -> list[str]:
    notes = []
    for first, second in combinations(files, 2):
        pair = f"{first.role} and {second.role.lower()}"
        equal = first.grid.scale == second.grid.scale and np.array_equal(
            first.grid.stored, second.grid.stored
        )
        # A second export of one dose has a new UID of its own, but the same plan.
        if equal and (first.instance == second.instance or first.scope == second.scope):
            raise InputError(f"{pair} are the same dose, which would count twice.\nList it once.")
        if first.scope.includes(second.scope) or second.scope.includes(first.scope):
            raise InputError(
                f"{pair} are a whole plan and a part of it, which would count twice.\n"
                "List either the whole or its parts."
            )
        if equal and first.scope.plans != second.scope.plans:
            notes.append(f"{pair} hold the same values. Check that both were delivered.")
        elif first.scope == second.scope and first.scope.plans:
            notes.append(f"{pair} cover the same plan or beam. Check that both were delivered.")
    return notes


def _check_course(course: list[DoseFile], alpha_beta: float | None) -> list[str]:
    first = course[0]
    used = alpha_beta is not None or any(file.scope.per_fraction for file in course)
    if used and len({file.fractions for file in course}) > 1:
        raise InputError(
            "The beams of one plan have different numbers of fractions in the manifest.\n"
            "Give each the plan's number."
        )
    notes = []
    if first.scope.kind in _PARTS_OF_A_FRACTION:
        notes.append(
            f"The dose comes beam by beam, in {len(course)} file{'s' * (len(course) > 1)}. "
            "Check that no beam is missing."
        )
    if first.scope.per_fraction:
        notes.append(f"{first.role} holds one fraction, and was multiplied by {first.fractions}.")
    elif first.scope.kind == "FRACTION":
        notes.append(f"{first.role} is marked FRACTION, which means all fractions of one group.")
    if alpha_beta is not None and first.effective:
        notes.append(f"{first.role} holds effective dose. Check that it is not EQD2 already.")
    if alpha_beta is not None and first.scope.kind == "MULTI_PLAN":
        raise InputError(
            f"{first.role} is a sum of plans, whose doses per fraction cannot be told apart.\n"
            "For EQD2, list each plan's dose on its own row with its fractions."
        )
    return notes
