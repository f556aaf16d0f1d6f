"""A results folder: one writer at a time, and nothing in it is lost."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from prognofuse.errors import InputError
from prognofuse.files import atomic_path

WORK = ".prognofuse"
RESULTS = "results.json"
LEDGER = "ledger.json"
_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_CURE = "Choose a new folder with --out."


class Job(NamedTuple):
    """What a folder's results come from: a command, and digests of the rest."""

    command: str
    software: str
    settings: str
    data: str


_OTHER = Job(
    "another command",
    "another version of Prognofuse or its libraries",
    "other settings",
    "other data",
)


class _Ledger(BaseModel):
    """Whose results a folder holds, and the digests of the files as we wrote them."""

    format: Literal[1] = 1
    job: Job | None = None
    files: dict[str, list[str]] = {}


class Folder:
    """A locked results folder. Get one from `claim_folder` or `lock_folder`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / WORK
        self._ledger_path = self.work / LEDGER
        self.ledger = _Ledger()
        if self._ledger_path.exists():
            try:
                self.ledger = _Ledger.model_validate_json(self._ledger_path.read_bytes())
            except ValidationError:
                raise InputError(
                    f'Cannot tell what the folder "{path}" holds: its record of files is damaged '
                    f"or comes from a newer Prognofuse.\n{_CURE}"
                ) from None

    @contextmanager
    def publishing(self, job: Job | None = None) -> Iterator[Path]:
        """Yield an empty scratch folder, whose files move here if the block succeeds.

        With a `job`, the folder holds that job's results from then on, and refuses other jobs.
        """
        scratch = self.work / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            files = sorted(path for path in scratch.rglob("*") if path.is_file())
            names = [path.relative_to(scratch).as_posix() for path in files]
            self.require_untouched(names)
            replaced = self._files_under(name.partition("/")[0] for name in names)
            # Recorded before the moves, so that a file is known as ours wherever a kill falls.
            for name, path in zip(names, files, strict=True):
                with path.open("rb+") as written:
                    os.fsync(written.fileno())
                known = self.ledger.files.setdefault(name, [])
                if (digest := _digest(path)) not in known:
                    known.append(digest)
            self.ledger.job = job or self.ledger.job
            with atomic_path(self._ledger_path) as ledger:
                ledger.write_text(self.ledger.model_dump_json(), encoding="utf-8")
            for name, path in zip(names, files, strict=True):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(self.path / name)
            for name in set(replaced).difference(names):  # Such as a figure that is gone.
                if not self.is_foreign(name):
                    (self.path / name).unlink(missing_ok=True)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def require_untouched(self, names: Sequence[str]) -> None:
        """Refuse if writing these files or folders would destroy something not ours."""
        for name in [*names, *self._files_under(names)]:
            if self.is_foreign(name):
                raise InputError(
                    f'"{self.path / name}" has been edited, or was not written by Prognofuse, so '
                    "it will not be overwritten.\n"
                    "Rename or move that file, or choose a new folder with --out."
                )

    def is_foreign(self, name: str) -> bool:
        """Whether there is such a file, and it is not as we wrote it."""
        path = self.path / name
        return path.is_file() and _digest(path) not in self.ledger.files.get(name, [])

    def _files_under(self, folders: Iterable[str]) -> list[str]:
        prefixes = tuple(f"{folder}/" for folder in folders)
        return [name for name in self.ledger.files if name.startswith(prefixes)]


@contextmanager
def claim_folder(
    path: Path, job: Job, *, take_over: bool = False, extends: Job | None = None
) -> Iterator[Folder]:
    """Lock a folder for a job, unless it holds other files or other results.

    With `take_over`, the job may have the folder of a study that has no results yet. It may also
    replace the results of the job that it `extends`, since its own include them.
    """
    if path.is_dir() and not (path / WORK / LEDGER).exists():
        others = sorted({entry.name for entry in path.iterdir()} - _SYSTEM_FILES - {WORK})
        if others:
            raise InputError(
                f'The folder "{path}" already holds other files, such as "{others[0]}", and is '
                f"left as it is.\n{_CURE}"
            )
    with lock_folder(path) as folder:
        if not any((path / name).exists() for name in folder.ledger.files):
            folder.ledger.job = None  # The user has emptied the folder.
        elif folder.ledger.job is None and not take_over:
            raise InputError(f'The folder "{path}" is in use for another study.\n{_CURE}')
        if (held := folder.ledger.job) and held not in (job, extends):
            other = next(words for words, a, b in zip(_OTHER, held, job, strict=True) if a != b)
            raise InputError(
                f'The folder "{path}" holds results from {other}, and is left as it is.\n{_CURE}'
            )
        yield folder


@contextmanager
def lock_folder(path: Path) -> Iterator[Folder]:
    """Create the folder if need be, and keep other runs out. A killed run leaves no lock."""
    lock = FileLock(path / WORK / "lock", timeout=0)
    try:
        (path / WORK).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f'Another run is writing to the folder "{path}".\n'
            "Wait for it to finish, or choose a new folder with --out."
        ) from None
    except OSError as error:
        reason = "it is a file" if path.is_file() else str(error.strerror).lower()
        raise InputError(f'Cannot write to the folder "{path}": {reason}.\n{_CURE}') from None
    try:
        yield Folder(path)
    finally:
        lock.release()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
