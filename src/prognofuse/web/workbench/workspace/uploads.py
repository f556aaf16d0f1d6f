"""A study's files: adding, replacing and removing them, and choosing their encoding."""

import filecmp
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from prognofuse.cohort.reading.sources import expand_files, match
from prognofuse.errors import InputError, noting
from prognofuse.files import PARTIAL_PREFIX, is_sidecar, patiently
from prognofuse.labels.table import Entry, are_labels, read_labels
from prognofuse.messages import Message
from prognofuse.study.preparing.edits import with_owner_renamed, with_table_renamed, without_absent
from prognofuse.tables import Table
from prognofuse.tables.encodings import UNDECODABLE, as_marked_utf8, preview_encodings
from prognofuse.tables.read import is_text_file
from prognofuse.web.workbench.workspace.labels import put_labels, readable_labels, save_labels
from prognofuse.web.workbench.workspace.study import DATA, LABELS, StudyFolder

# An upload waits in the first until it may replace its namesake. In the second, under the
# encoding that the user chose, lies each text file as it was before it became UTF-8.
_WAITING, _ORIGINALS = f"{DATA}/waiting", f"{DATA}/originals"


class DataFile(NamedTuple):
    """One that has neither tables nor problems only describes a table beside it."""

    relative: str  # as the draft names it
    path: Path
    tables: list[Table]
    problems: list[Message]
    encoding: str | None  # the one that the user chose for it

    @property
    def is_undecodable(self) -> bool:
        return any(said.code in UNDECODABLE for said in self.problems)


class Uploads:
    def __init__(self, study: StudyFolder) -> None:
        self.study = study

    def files(self) -> list[DataFile]:
        """Each is read apart, so that one that cannot be read does not hide the others."""
        request = self.study.request()
        paths = request.values.get("files", [])
        read, found = expand_files(paths), []
        for relative, path in zip(self._listed(), paths, strict=True):
            tables: list[Table] = []
            problems: list[Message] = []
            with noting(problems):
                if path in read:
                    tables = request.read(path, encoding=request.values.get("encoding"))
                    _labels_in(path, tables)
            original = self._original(path.name)
            found.append(
                DataFile(
                    relative, path, tables, problems, original.parent.name if original else None
                )
            )
        return found

    def waiting(self) -> list[str]:
        """The names of uploads that would replace a file, if the user agrees."""
        return sorted(
            path.name
            for path in self.study.file(_WAITING).glob("*")
            if not path.name.startswith(PARTIAL_PREFIX)
        )

    def add(self, uploads: Iterable[tuple[str, BinaryIO]]) -> None:
        with self.study.workspace.lock:
            for name, stream in uploads:
                if is_sidecar(name):
                    continue
                new = self.study.file(self.study.store(name, stream, _WAITING))
                if (old := self._namesake(new.name)) is None:
                    self._admit(new, None)
                elif self._is_same(new, old):
                    new.unlink()
            self._settle()

    def replace(self, relative: str, name: str, stream: BinaryIO) -> None:
        """The new file takes the old one's place. Under another file's name, it has to wait."""
        with self.study.workspace.lock:
            self.study.require_closed(relative)
            new = self.study.file(self.study.store(name, stream, _WAITING))
            if relative in self._listed() and self._namesake(new.name) in (None, relative):
                self._admit(new, relative)
                self._settle()

    def decide(self, name: str, *, replaces: bool) -> None:
        """What becomes of an upload that is waiting."""
        with self.study.workspace.lock:
            if name not in self.waiting():
                return
            if replaces:
                self._admit(self.study.file(f"{_WAITING}/{name}"), self._namesake(name))
                self._settle()
            else:
                self.study.discard(f"{_WAITING}/{name}")

    def remove(self, relative: str) -> None:
        """With it go the files that describe it, and the settings and labels of its columns."""
        study = self.study
        with study.workspace.lock:
            if relative not in self._listed():
                return
            files, start = self.files(), f"{Path(relative).stem}."
            had_tables = any(x.tables for x in files if x.relative == relative)
            beside = [x for x in files if had_tables and not (x.tables or x.problems)]
            gone = [relative, *(x.relative for x in beside if x.path.name.startswith(start))]
            study.require_closed(*gone, LABELS)
            study.change(files=[each for each in self._listed() if each not in gone])
            for each in gone:
                self._discard(each)
            if had_tables:
                with suppress(InputError):  # What another file holds is not yet known.
                    self._forget_absent(study.tables())

    def previews(self) -> dict[str, dict[str, list[str]]]:
        return previews_of(file.path for file in self.files() if file.is_undecodable)

    def decode(self, encoding: str, only: str = "") -> None:
        """Text files become UTF-8, so that each can have had its own. `only` is a file's name."""
        study = self.study
        with study.workspace.lock:
            for file in (x for x in self.files() if x.is_undecodable and only in ("", x.path.name)):
                if not is_text_file(file.path):
                    study.change(encoding=encoding)
                elif content := as_marked_utf8(file.path, encoding):
                    study.require_closed(file.relative)
                    with file.path.open("rb") as original:
                        study.store(file.path.name, original, f"{_ORIGINALS}/{encoding}")
                    self._overwrite(file.relative, content)
            self._settle()

    def undecode(self, relative: str) -> None:
        """Take back the choice of a file's encoding."""
        with self.study.workspace.lock:
            if relative in self._listed() and (original := self._original(Path(relative).name)):
                self._overwrite(relative, original.read_bytes())
                original.unlink()

    def _listed(self) -> list[str]:
        return self.study.draft.get("files", [])

    def _namesake(self, name: str) -> str | None:
        return next((x for x in self._listed() if Path(x).name.casefold() == name.casefold()), None)

    def _original(self, name: str) -> Path | None:
        kept = (folder / name for folder in self.study.file(_ORIGINALS).glob("*"))
        return next(filter(Path.is_file, kept), None)

    def _is_same(self, new: Path, relative: str) -> bool:
        old = self._original(new.name) or self.study.path / relative
        return old.is_file() and filecmp.cmp(new, old, shallow=False)

    def _admit(self, new: Path, replaced: str | None) -> None:
        """A file that cannot be read replaces none."""
        study = self.study
        if replaced:
            try:
                study.request().read(new)
            except InputError as error:
                if error.messages[0].code not in UNDECODABLE:
                    new.unlink()
                    raise
        relative, listed = f"{DATA}/{new.name}", self._listed()
        before = self._table_names() if replaced else set()
        patiently(lambda: new.replace(study.file(relative)))
        files = [relative if each == replaced else each for each in listed]
        study.change(files=files if replaced else [*files, relative])
        study.note(known_answered=None)
        if replaced:
            self._discard(replaced, kept=study.file(relative))
            after = self._table_names()
            if len(before - after) == len(after - before) == 1:
                self._follow(*(before - after), *(after - before))

    def _table_names(self) -> set[str]:
        with suppress(InputError):
            return {table.name for table in self.study.tables()}
        return set()

    def _follow(self, old: str, new: str) -> None:
        """A table is named after its file, and the choices about it stay when that changes."""

        def followed(entry: Entry) -> Entry:
            if entry.kind == "view" and old == (entry.value or entry.column):
                return replace(entry, column=new, value="")
            return replace(entry, column=with_owner_renamed(entry.column, old, new))

        self.study.revise(with_table_renamed(self.study.draft, old, new))
        if entries := readable_labels(self.study):
            save_labels(self.study, list(map(followed, entries)))

    def _discard(self, relative: str, kept: Path | None = None) -> None:
        if original := self._original(Path(relative).name):
            original.unlink()
        old = self.study.path / relative
        if not (kept and old.exists() and old.samefile(kept)):  # On Windows, A.csv is a.csv.
            self.study.discard(relative)

    def _overwrite(self, relative: str, content: bytes) -> None:
        path = Path(relative)
        self.study.store(path.name, BytesIO(content), path.parent.as_posix())

    def _settle(self) -> None:
        """Take labels out of the files, and keep an encoding that was set from garbling UTF-8."""
        study = self.study
        if study.draft.get("encoding"):
            for relative in self._listed():
                if content := as_marked_utf8(study.path / relative):
                    self._overwrite(relative, content)
        for file in self.files():
            if not file.problems and (entries := _labels_in(file.path, file.tables)) is not None:
                put_labels(study, entries)
                study.change(files=[each for each in self._listed() if each != file.relative])
                self._discard(file.relative)

    def _forget_absent(self, tables: list[Table]) -> None:
        with self.study.editing() as draft:
            draft |= without_absent(draft, tables)
        views = {*draft["views"], *(table.name for table in tables)}

        def is_there(entry: Entry) -> bool:
            if entry.kind == "view":
                return (entry.value or entry.column) in views
            return entry.kind == "cohort" or not entry.column or bool(match(tables, entry.column))

        if entries := readable_labels(self.study):
            save_labels(self.study, list(filter(is_there, entries)))


def previews_of(undecodable: Iterable[Path]) -> dict[str, dict[str, list[str]]]:
    """By encoding, some cells of each of these files that is valid in it."""
    found: dict[str, dict[str, list[str]]] = {}
    for path in undecodable:
        for encoding, samples in preview_encodings(path):
            found.setdefault(encoding, {})[path.name] = samples
    return found


def _labels_in(path: Path, tables: list[Table]) -> list[Entry] | None:
    """The rows of a file that is a table of labels."""
    if tables and all(are_labels(table.columns) for table in tables):
        return read_labels(path)
    return None
