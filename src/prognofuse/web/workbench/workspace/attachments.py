"""Files that only a plan names: other hospitals' cohorts, and further readings of a view."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import count
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from prognofuse.cohort.reading.sources import expand_files
from prognofuse.errors import InputError
from prognofuse.files import is_sidecar
from prognofuse.settings import FILES_BY_NAME
from prognofuse.study.preparing import planning
from prognofuse.tables.encodings import UNDECODABLE, as_marked_utf8
from prognofuse.tables.read import is_text_file
from prognofuse.web.workbench.paths import LONGEST_NAME, free_name, safe_name
from prognofuse.web.workbench.workspace.draft import files_of
from prognofuse.web.workbench.workspace.study import DATA, StudyFolder
from prognofuse.web.workbench.workspace.uploads import previews_of

Streams = Iterable[tuple[str, BinaryIO]]

# Each cohort and view has a folder in these, as its files may be namesakes of any others.
_COHORTS, _READINGS = f"{DATA}/cohorts", f"{DATA}/readings"


class Attachments:
    """Files are named as the draft names them."""

    def __init__(self, study: StudyFolder) -> None:
        self.study = study

    def add_to_cohort(self, name: str, uploads: Streams) -> None:
        """Each replaces its namesake. If no cohort has this `name`, they make a new one."""
        study = self.study
        with study.workspace.lock:
            external = study.draft.get("external", {})
            earlier = external.get(name, [])
            if stored := self._store(uploads, self._folder_for(earlier)):
                if not earlier:
                    table, *_ = expand_files(map(study.file, stored)) or [Path(stored[0])]
                    name = free_name(table.stem[:LONGEST_NAME], external)
                named = list(dict.fromkeys(earlier + stored))
                study.revise(planning.with_cohort(study.draft, name, named))

    def remove_from_cohort(self, name: str, file: str = "") -> None:
        """One file, or else the whole cohort."""
        study = self.study
        with study.workspace.lock:
            files = study.draft.get("external", {}).get(name, [])
            if gone := [each for each in files if file in ("", each)]:
                study.require_closed(*gone)
                kept = [each for each in files if each not in gone]
                study.revise(planning.with_cohort(study.draft, name, kept))
                self.discard_unnamed(gone)

    def store_readings(self, view: str, uploads: Streams) -> list[str]:
        return self._store(uploads, self._readings_folder(view))

    def readings(self, view: str) -> list[str]:
        """Those that were uploaded for a view, whether or not the draft uses them."""
        folder = self._readings_folder(view)
        names = (path.name for path in self.study.file(folder).glob("*"))
        return sorted(f"{folder}/{name}" for name in names if not is_sidecar(name))

    def discard_unnamed(self, files: Iterable[str]) -> None:
        """Delete those of these files that no setting names."""
        named = {path.as_posix() for path in files_of(self.study.draft)}
        for relative in set(files) - named:
            self.study.discard(relative)
            if relative.startswith((f"{_COHORTS}/", f"{_READINGS}/")):
                with suppress(OSError):  # It still holds others.
                    self.study.file(relative).parent.rmdir()

    def previews(self) -> dict[str, dict[str, list[str]]]:
        return previews_of(self._undecodable())

    def decode(self, encoding: str) -> None:
        """Text files become UTF-8, so that each hospital can have had an encoding of its own."""
        with self.study.workspace.lock:
            for path in list(self._undecodable()):
                if is_text_file(path):
                    self._mark(path, encoding)
                else:
                    self.study.change(encoding=encoding)

    def _undecodable(self) -> Iterator[Path]:
        request = self.study.request()
        for path in files_of({name: request.values.get(name) for name in FILES_BY_NAME}):
            try:
                request.read(path, encoding=request.values.get("encoding"))
            except InputError as error:
                if error.messages[0].code in UNDECODABLE:
                    yield path

    def _folder_for(self, files: list[str]) -> str:
        own = (str(PurePosixPath(x).parent) for x in files if x.startswith(f"{_COHORTS}/"))
        numbered = (f"{_COHORTS}/{n}" for n in count(1))
        return next(own, None) or next(x for x in numbered if not self.study.file(x).exists())

    def _readings_folder(self, view: str) -> str:
        return f"{_READINGS}/{safe_name(view) or '_'}"

    def _store(self, uploads: Streams, folder: str) -> list[str]:
        wanted = ((name, stream) for name, stream in uploads if not is_sidecar(name))
        stored = [self.study.store(name, stream, folder) for name, stream in wanted]
        if self.study.draft.get("encoding"):  # It must not garble a file that is UTF-8.
            for relative in stored:
                self._mark(self.study.file(relative), None)
        return stored

    def _mark(self, path: Path, encoding: str | None) -> None:
        """Rewrite the study's copy of a text file in a form that declares its encoding."""
        if content := as_marked_utf8(self.study.file(path), encoding):
            folder = path.parent.relative_to(self.study.path).as_posix()
            self.study.store(path.name, BytesIO(content), folder)
