"""A patient's whole dose: several files summed, optionally as 2 Gy equivalents."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from pydicom import Dataset

from prognofuse.errors import InputError
from prognofuse.extract import dicom
from prognofuse.extract.dose.grid import DoseGrid, Floats
from prognofuse.messages import Fix, Label, Message, label, message

_WHOLE_PLANS = ("PLAN", "MULTI_PLAN")
_PARTS_OF_A_FRACTION = ("BEAM", "BRACHY", "CONTROL_POINT")
_FRACTIONS = Fix("fractions")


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
            same_group = other.fraction_group == self.fraction_group
            return same_group and other.kind in _PARTS_OF_A_FRACTION
        return self.kind in _WHOLE_PLANS and other.kind != "MULTI_PLAN"


class DoseFile:
    """One RTDOSE file. Messages call it `role`; its UIDs are only ever compared."""

    def __init__(self, path: Path, role: Message, fractions: int | None) -> None:
        self.role, self.fractions = role, fractions
        dataset = dicom.read_dicom(path, role, "RTDOSE")
        with dicom.parsing(role):
            self.grid = DoseGrid(dataset, role)
            self.scope = _scope(dataset)
            self.effective = dataset.get("DoseType") == "EFFECTIVE"
            self.instance = str(dataset.get("SOPInstanceUID") or "")
            self.frame_of_reference = str(dataset.get("FrameOfReferenceUID") or "")


class TotalDose:
    """The sum of courses. A course is the files whose doses were given in the same fractions."""

    def __init__(self, doses: Iterable[tuple[Path, int | None]], alpha_beta: float | None) -> None:
        """Read each dose file or folder with its number of fractions, refusing double counts."""
        listed = [
            (path, count)
            for source, count in doses
            for path in (_one_plan(source) if source.is_dir() else [source])
        ]
        files = []
        for number, (path, count) in enumerate(listed, start=1):
            role = message("dose.numbered_file" if len(listed) > 1 else "dose.file", number=number)
            files.append(DoseFile(path, role, count))
        self.notes = _check_overlaps(files)
        courses: dict[object, list[DoseFile]] = {}
        for index, file in enumerate(files):
            if file.fractions is None and file.scope.per_fraction:
                raise InputError("dose.session_needs_fractions", fix=_FRACTIONS, role=file.role)
            if file.fractions is None and alpha_beta is not None:
                raise InputError("dose.eqd2_needs_fractions", fix=_FRACTIONS, role=file.role)
            # Tissue feels a fraction's beams together, so they are added before any conversion.
            together = file.scope.kind in _PARTS_OF_A_FRACTION
            key = (file.scope.plans, file.scope.fraction_group) if together else index
            courses.setdefault(key, []).append(file)
        for course in courses.values():
            self.notes += _check_course(course, alpha_beta)
        self.courses, self.alpha_beta = list(courses.values()), alpha_beta
        self.files = [file for course in self.courses for file in course]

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


def _scope(dataset: Dataset) -> Scope:
    kind = str(dataset.get("DoseSummationType") or "PLAN").upper()
    plans = dataset.get("ReferencedRTPlanSequence") or []
    groups = [g for plan in plans for g in plan.get("ReferencedFractionGroupSequence") or []]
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
    role = message("dose.in_folder")
    headers = dicom.find_dicom(folder, role)
    with dicom.parsing(role):
        # An RTDOSE file without rows holds only the planning system's histograms.
        doses = [pair for pair in headers if dicom.modality(pair[1]) == "RTDOSE"]
        scopes = {path: _scope(one) for path, one in doses if one.get("Rows")}
    if not scopes:
        raise InputError("dose.none_in_folder")
    kept = {
        path: scope
        for path, scope in scopes.items()
        if not any(other.includes(scope) for other in scopes.values())
    }
    for first, second in combinations(kept.values(), 2):
        same_plan = first.kind == second.kind == "BEAM" and first.plans == second.plans
        if not same_plan or first.beams & second.beams:
            raise InputError("dose.several_plans", n=len(kept))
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
        raise InputError("dose.missing_beams", n=len(missing), total=len(planned))


def _check_overlaps(files: list[DoseFile]) -> list[Label]:
    notes = []
    for (i, first), (j, second) in combinations(enumerate(files, start=1), 2):
        pair = message("dose.pair", first=i, second=j)
        a, b = first.grid, second.grid
        equal = a.scale == b.scale and np.array_equal(a.stored, b.stored)
        # A second export of one dose has a new UID of its own, but the same plan.
        if equal and (first.instance == second.instance or first.scope == second.scope):
            raise InputError("dose.same_dose", pair=pair)
        if first.scope.includes(second.scope) or second.scope.includes(first.scope):
            raise InputError("dose.whole_and_part", pair=pair)
        if equal and first.scope.plans != second.scope.plans:
            notes.append(label("dose.same_values", pair=pair))
        elif first.scope == second.scope and first.scope.plans:
            notes.append(label("dose.same_plan", pair=pair))
    return notes


def _check_course(course: list[DoseFile], alpha_beta: float | None) -> list[Label]:
    first = course[0]
    used = alpha_beta is not None or any(file.scope.per_fraction for file in course)
    if used and len({file.fractions for file in course}) > 1:
        raise InputError("dose.beam_fractions")
    notes = []
    if first.scope.kind in _PARTS_OF_A_FRACTION:
        notes.append(label("dose.by_beam", n=len(course)))
    if first.scope.per_fraction:
        notes.append(label("dose.multiplied", role=first.role, n=first.fractions))
    elif first.scope.kind == "FRACTION":
        notes.append(label("dose.fraction_group", role=first.role))
    if alpha_beta is not None and first.effective:
        notes.append(label("dose.effective", role=first.role))
    if alpha_beta is not None and first.scope.kind == "MULTI_PLAN":
        raise InputError("dose.plan_sum", role=first.role)
    return notes
