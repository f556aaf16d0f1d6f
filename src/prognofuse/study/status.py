"""How far the study in a folder has come, as any other process can see it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from prognofuse.files import atomic_path
from prognofuse.study.events import Event, Listener, Progress, Reached, Stage
from prognofuse.study.running.folder import REPORT, WORK, Folder, is_locked

_FILE = "status.json"


class Status(BaseModel):
    """`stage` and `progress` are the last that the run recorded. A stopped study can carry on."""

    state: Literal["absent", "running", "stopped", "done"] = "running"
    stage: Stage | None = None
    progress: Progress | None = None


def status(out: Path) -> Status:
    """The state of a results folder. The folder's lock shows whether its run is alive."""
    if not (out / WORK).is_dir():
        return Status(state="absent")
    running, found = is_locked(out), Status()
    with suppress(OSError, ValueError):
        found = Status.model_validate_json((out / WORK / _FILE).read_bytes())
    if not running:
        # Audits and evaluations record no stage, and write their report last.
        finished = found.stage == "done" if found.stage else (out / REPORT).is_file()
        found.state = "done" if finished else "stopped"
    return found


def recording(folder: Folder, listener: Listener) -> Listener:
    """A listener that keeps each event for `status`, and then passes it on."""
    latest = Status()

    def record(event: Event) -> None:
        if isinstance(event, Reached):
            latest.stage = event.stage
        elif isinstance(event, Progress):
            latest.progress = event
        # On Windows, a reader holds the file for a moment. That must not end the study.
        with suppress(PermissionError), atomic_path(folder.work / _FILE) as scratch:
            scratch.write_text(latest.model_dump_json(exclude={"state"}), encoding="utf-8")
        listener(event)

    return record
