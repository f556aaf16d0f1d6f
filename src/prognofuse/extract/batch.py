"""Running one function over a manifest's patients, and resuming where the last run stopped."""

import hashlib
import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from prognofuse import __version__
from prognofuse.errors import InputError
from prognofuse.extract.manifest import Manifest, Patient
from prognofuse.extract.outputs import Extracted, Outputs
from prognofuse.parallel import Failure, check_workers, run_tasks

__all__ = ["Batch", "Extracted", "run_batch"]

Settings = TypeVar("Settings")

_UID = re.compile(r"\b[0-2](?:\.\d+){4,}")
_VOXEL_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file:) *(.+?)\s*$", re.MULTILINE)


@dataclass
class Batch:
    """What became of a manifest's patients. The dictionaries are keyed by patient id."""

    outputs: Outputs
    done: dict[str, Extracted] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    skipped: int = 0


def run_batch(
    kind: str,
    extract: Callable[[Settings, Patient], Extracted],
    settings: Settings,
    manifest: Manifest,
    out: Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda finished, total: None,
) -> Batch:
    """Write the table `out` from `extract(settings, patient)`, a module-level function.

    `settings` is a dataclass or a pydantic model, and `kind` names the command in its record.
    A patient is skipped if an earlier run finished it with the same files and settings. One who
    fails is listed, and the others are written.
    """
    check_workers(jobs, scheduler)
    outputs = Outputs(out, kind)
    outputs.prepare(manifest.path)
    recorded = TypeAdapter(type(settings)).dump_python(settings, mode="json")
    batch = Batch(outputs)
    stamps: dict[str, str] = {}
    waiting = []
    for patient in manifest.patients:
        try:
            _require_files(patient, manifest.files)
            stamps[patient.id] = _stamp(patient, recorded, outputs)
        except (InputError, OSError) as error:
            batch.failures[patient.id] = _discreet(Failure(str(error), bad_input=True), patient)
            continue
        if earlier := outputs.load(patient.id, stamps[patient.id]):
            batch.done[patient.id] = earlier
            batch.skipped += 1
        else:
            waiting.append(patient)

    total = len(manifest.patients)
    progress(total - len(waiting), total)
    results = run_tasks(_attempt, (extract, settings), waiting, jobs=jobs, scheduler=scheduler)
    for patient, result in results:
        if isinstance(result, Failure):
            batch.failures[patient.id] = _discreet(result, patient)
        else:
            notes = [_without_identifiers(note, patient) for note in result.notes]
            batch.done[patient.id] = Extracted(result.features, notes)
            outputs.save(patient.id, stamps[patient.id], batch.done[patient.id], result.files)
        progress(len(batch.done) + len(batch.failures), total)

    order = [patient.id for patient in manifest.patients]
    batch.done = {name: batch.done[name] for name in order if name in batch.done}
    batch.failures = {name: batch.failures[name] for name in order if name in batch.failures}
    _note_shared_files(manifest, batch)
    reasons = {name: failure.cause for name, failure in batch.failures.items()}
    try:
        outputs.finish(batch.done, reasons, recorded)
    except PermissionError:
        raise InputError(
            f'Cannot replace "{out}" or the lists in "{outputs.details}".\n'
            "Close them in Excel and run again. Finished patients are not redone."
        ) from None
    return batch


def _attempt(job: tuple[Callable[[Any, Patient], Extracted], Any], patient: Patient) -> Extracted:
    extract, settings = job
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")  # They quote names and UIDs.
        try:
            return extract(settings, patient)
        except PermissionError:
            raise InputError(
                "A file cannot be opened.\nClose it in other programs, and check its permissions."
            ) from None
        except FileNotFoundError:
            raise InputError(
                "A file was not found when its turn came.\n"
                "With --scheduler, every worker must see the files at the same paths as here."
            ) from None


def _require_files(patient: Patient, columns: tuple[str, ...]) -> None:
    for column in columns:
        if not any(column in entry.paths for entry in patient.entries):
            raise InputError(f'Column "{column}" of the manifest is empty.\nName a file there.')
        for number, entry in enumerate(patient.entries, start=1):
            if column in entry.paths and not entry.paths[column].exists():
                row = f" of the patient's row {number}" if len(patient.entries) > 1 else ""
                raise InputError(
                    f'The path in column "{column}"{row} does not exist.\n'
                    "Check its spelling. Paths are relative to the manifest's folder."
                )


def _stamp(patient: Patient, settings: dict[str, Any], outputs: Outputs) -> str:
    """A digest that changes with the settings, the patient's rows or any of their files."""
    facts: list[Any] = [__version__, outputs.kind, settings]
    for entry in patient.entries:
        facts.append(entry.values)
        for column, path in entry.paths.items():
            for file in _files(path):
                if file.is_file() and not outputs.owns(file):
                    stat = file.stat()
                    # The change time exposes a swap that kept the size and modification time.
                    times = stat.st_mtime_ns, stat.st_ctime_ns
                    facts.append([column, str(file.resolve()), stat.st_size, *times])
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _files(path: Path) -> list[Path]:
    """A folder's files, or a file and any second one in which it keeps its voxels."""
    if path.is_dir():
        return sorted(path.rglob("*"))
    header = path.read_bytes() if path.suffix.lower() in (".mhd", ".nhdr") else b""
    names = _VOXEL_FILE.findall(header)
    return [path, *(path.parent / name.decode(errors="replace") for name in names)]


def _note_shared_files(manifest: Manifest, batch: Batch) -> None:
    """A row copied down a spreadsheet gives one patient another's features."""
    owners: dict[Path, str] = {}
    column = manifest.files[0]
    for patient in manifest.patients:
        paths = [
            entry.paths[column].resolve() for entry in patient.entries if column in entry.paths
        ]
        others = {owners.setdefault(path, patient.id) for path in paths} - {patient.id}
        if others and patient.id in batch.done:
            batch.done[patient.id].notes.append(f'Has the same {column} as "{min(others)}".')


def _discreet(failure: Failure, patient: Patient) -> Failure:
    return Failure(_without_identifiers(failure.cause, patient), bad_input=failure.bad_input)


def _without_identifiers(text: str, patient: Patient) -> str:
    """Remove the paths and UIDs that a library's message may quote."""
    for entry in patient.entries:
        for column, path in entry.paths.items():
            for form in (str(path), path.as_posix(), repr(str(path))[1:-1]):
                below = r"(?:[\\/][^\"'\n]*)?"
                text = re.sub(re.escape(form) + below, f"<{column}>", text)
    return _UID.sub("<UID>", text)
