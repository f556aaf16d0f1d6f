"""One study: a results folder whose study.toml is the draft until the study has run.

What loads a scientific library is imported where it is used, as the first page needs none.
"""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from prognofuse.errors import InputError
from prognofuse.files import require_closed
from prognofuse.messages import Fix
from prognofuse.study.finished.headline import Headline, headline
from prognofuse.study.running.folder import RESULTS, SETTINGS, WORK
from prognofuse.study.status import forget_status, status
from prognofuse.web.workbench.jobs import BackgroundJob
from prognofuse.web.workbench.paths import inside, is_inside, read_text, save_upload, write_text
from prognofuse.web.workbench.workspace.comments import with_comments_of
from prognofuse.web.workbench.workspace.history import Attempts, attempts_among, content_digest

if TYPE_CHECKING:
    from prognofuse.study.preparing.inspector import Inspector
    from prognofuse.study.review import Request, Review
    from prognofuse.tables import Table
    from prognofuse.web.workbench.workspace.studies import Workspace

State = Literal["draft", "running", "stopped", "failed", "done"]

DATA, RUN, LABELS = "data", "run", "labels.csv"
NOTES = f"{WORK}/workbench.json"
# Among the notes: the draft before the last fix, and before a run wrote out its defaults.
_BEFORE_FIX, _ASKED = "before_fix", "asked"
_INPUTS = "inputs"  # And the digests of the files from which the results came.


class StudyFolder:
    """It holds nothing in memory: any process sees the same."""

    def __init__(self, workspace: "Workspace", path: Path) -> None:
        self.workspace, self.path = workspace, path

    @property
    def name(self) -> str:
        return self.path.name

    def url(self, /, *parts: object, **query: Any) -> str:
        return self.workspace.url("studies", self.name, *parts, **query)

    def file(self, relative: str | Path) -> Path:
        """A path within the study's folder. Any other is refused."""
        return inside(self.path, self.path / relative)

    def job(self, name: str) -> BackgroundJob:
        job = BackgroundJob(self.path, name)
        inside(self.path, job.home)
        return job

    @property
    def changed(self) -> float:
        """When it was last edited or run, in seconds since 1970."""
        times = [0.0]
        for name in (SETTINGS, RESULTS):
            with suppress(OSError):
                times.append((self.path / name).stat().st_mtime)
        return max(times)

    @property
    def state(self) -> State:
        """It tells of a run from the command line too."""
        own = BackgroundJob(self.path, RUN).status().state
        if own == "running":
            return "running"
        found = status(self.path)
        if found.state == "done" or (found.state, found.stage) == ("running", "done"):
            return "done"  # Redrawing the report locks the folder too.
        if found.state == "running":
            return "running"
        if own == "failed" or (own == "absent" and found.cause):
            return "failed"
        return "stopped" if own != "absent" or found.stage else "draft"

    @property
    def locked(self) -> bool:
        """Results must stay with the data and settings that gave them."""
        return self.is_locked_in(self.state)

    def is_locked_in(self, state: State) -> bool:
        return state == "running" or self.has_results

    # Its results

    @property
    def has_results(self) -> bool:
        return (self.path / RESULTS).exists()

    @property
    def headline(self) -> Headline | None:
        return headline(self.path) if is_inside(self.path, self.path / RESULTS) else None

    def attempts(self) -> Attempts | None:
        """If other studies have been run on its patients and outcome."""
        found = attempts_among(self.workspace.studies())
        return next((each for each in found if self.name in (x.name for x in each.studies)), None)

    def record_inputs(self) -> None:
        """Before a run, so that a later edit in Excel is not taken for what the results are of."""
        files = [self.path / SETTINGS, *self.workspace.reader.inputs(self.request().values)]
        own = (each for each in files if each.is_relative_to(self.path))
        digests = {each.relative_to(self.path).as_posix(): content_digest(each) for each in own}
        self.note(**{_INPUTS: digests, _ASKED: None})

    def edited_since_run(self) -> list[str]:
        digests = self.notes.get(_INPUTS, {}) if self.has_results else {}
        return [name for name, was in digests.items() if content_digest(self.file(name)) != was]

    def write_out(self, text: str) -> None:
        """After a run: replace the draft by settings whose defaults a later release will keep."""
        from prognofuse.web.workbench.workspace.draft import as_toml

        path, digests = self.file(SETTINGS), self.notes.get(_INPUTS, {})
        if _ASKED not in self.notes and content_digest(path) == digests.get(SETTINGS):
            draft = as_toml(self.draft)
            write_text(path, with_comments_of(read_text(path), text))
            self.note(**{_ASKED: draft, _INPUTS: digests | {SETTINGS: content_digest(path)}})

    # The draft

    @property
    def draft(self) -> dict[str, Any]:
        """The unchecked settings, as study.toml has them."""
        from prognofuse.web.workbench.workspace.draft import read_draft

        return read_draft(self.file(SETTINGS))

    @property
    def asked(self) -> dict[str, Any]:
        """The draft, without the defaults that its run wrote out."""
        asked = self.notes.get(_ASKED)
        if asked and self.has_results and SETTINGS not in self.edited_since_run():
            return tomllib.loads(asked)
        return self.draft

    @contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        """The draft, which is saved if the block succeeds. Empty values are left out."""
        with self.workspace.lock:
            self._require_unlocked()
            draft = self.draft
            yield draft
            self.begin(draft)

    def change(self, **values: Any) -> None:
        with self.editing() as draft:
            draft.update(values)

    def revise(self, values: Mapping[str, Any]) -> None:
        """Make these settings the draft, unless the study is locked."""
        with self.workspace.lock:
            self._require_unlocked()
            self.begin(values)

    def apply(self, *fixes: Fix) -> None:
        """Apply a message's fixes. Until the next change, `undo` takes them back."""
        from prognofuse.study.preparing.edits import with_fix

        with self.undoably():
            draft, tables = self.draft, []
            with suppress(InputError):  # A fix may be what makes them readable.
                tables = self.tables()
            for fix in fixes:
                draft = with_fix(draft, fix, tables)
            self.begin(draft)

    @contextmanager
    def undoably(self) -> Iterator[None]:
        """Until the next change, `undo` takes back what the block does to the draft and labels."""

        def texts() -> dict[str, str]:
            names = (name for name in (LABELS, SETTINGS) if self.file(name).exists())
            return {name: read_text(self.file(name)) for name in names}

        with self.workspace.lock:
            self._require_unlocked()
            before = texts()
            yield
            after = texts()
            if changed := {name: text for name, text in before.items() if after[name] != text}:
                self.note(**{_BEFORE_FIX: changed})

    @property
    def can_undo(self) -> bool:
        return _BEFORE_FIX in self.notes

    @property
    def written(self) -> dict[str, Any]:
        """study.toml, with nothing made of it."""
        return tomllib.loads(read_text(self.file(SETTINGS)))

    def offer_undo(self, screen: str) -> dict[str, Any] | None:
        """What `undo` would leave `written`, unless another screen has offered it first."""
        if not self.can_undo:
            return None
        with self.workspace.lock:
            before = self.notes.get(_BEFORE_FIX)
            if before and "screen" not in before:
                self.note(**{_BEFORE_FIX: (before := before | {"screen": screen})})
        if not before or before["screen"] != screen:
            return None
        return tomllib.loads(before[SETTINGS]) if SETTINGS in before else self.written

    def undo(self) -> None:
        with self.workspace.lock:
            self._require_unlocked()
            if before := self.notes.get(_BEFORE_FIX):
                for name in before.keys() & {LABELS, SETTINGS}:
                    mark = "\ufeff" if name == LABELS else ""  # Excel needs it.
                    write_text(self.file(name), mark + before[name])
                self._forget_run()

    def begin(self, values: Mapping[str, Any]) -> None:
        """Make these settings the draft."""
        from prognofuse.web.workbench.workspace.draft import as_toml

        self._save(as_toml(values))

    def _save(self, text: str) -> None:
        path = self.file(SETTINGS)
        old = read_text(path) if path.exists() else ""
        if (text := with_comments_of(old, text)) != old:
            write_text(path, text)
            self._forget_run()

    def _forget_run(self) -> None:
        """What stopped an earlier run is not true of this draft. Its fits may still serve."""
        self.job(RUN).forget()
        forget_status(self.path)
        if self.can_undo:
            self.note(**{_BEFORE_FIX: None})

    def _require_unlocked(self) -> None:
        if self.is_locked_in(state := self.state):
            raise InputError(f"workbench.locked.{'running' if state == 'running' else 'done'}")

    # Its files

    def store(self, name: str | None, stream: BinaryIO, folder: str = DATA) -> str:
        """Keep an upload, and return its path as the draft would name it."""
        with self.workspace.lock:
            self._require_unlocked()
            path = save_upload(name, stream, self.file(folder))
            self._forget_run()
        return path.relative_to(self.path).as_posix()

    def discard(self, relative: str) -> None:
        """Delete an upload. Any other file, such as one that the command was given, stays."""
        with self.workspace.lock:
            self._require_unlocked()
            with suppress(InputError):
                inside(self.file(DATA), self.path / relative).unlink(missing_ok=True)

    def require_closed(self, *relatives: str) -> None:
        """Before a change of several steps, which a file that is open in Excel would cut short."""
        paths = (self.path / relative for relative in relatives)
        require_closed(path for path in paths if is_inside(self.path, path))

    @property
    def notes(self) -> dict[str, Any]:
        """What the screens remember that is no setting."""
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(read_text(self.file(NOTES))))
        return {}

    @property
    def screens_notes(self) -> dict[str, Any]:
        """Those that are true of a copy too."""
        own = (_BEFORE_FIX, _ASKED, _INPUTS)
        return {name: value for name, value in self.notes.items() if name not in own}

    def note(self, **values: Any) -> None:
        """None removes a note."""
        with self.workspace.lock:
            notes = {name: v for name, v in (self.notes | values).items() if v is not None}
            self.file(WORK).mkdir(exist_ok=True)
            write_text(self.file(NOTES), json.dumps(notes))

    # What its files hold. Each is read once, and the review is kept until something changes.

    def request(self) -> "Request":
        return self.workspace.reader.request(self)

    def tables(self) -> "list[Table]":
        return self.workspace.reader.tables(self)

    def review(self) -> "Review":
        return self.workspace.reader.review(self)

    def last_review(self) -> "tuple[Review | None, bool]":
        return self.workspace.reader.last_review(self)

    def inspector(self) -> "Inspector":
        return self.workspace.reader.inspector(self)
