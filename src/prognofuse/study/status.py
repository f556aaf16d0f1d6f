"""How far the study in a folder has come, as any other process can see it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from prognofuse.errors import messages_of
from prognofuse.files import atomic_path
from prognofuse.messages import Message
from prognofuse.study.events import Event, Failed, Listener, Progress, Reached, Stage
from prognofuse.study.running.folder import REPORT, RESULTS, WORK, Folder, is_locked

_FILE = "status.json"


class Status(BaseModel):
    """`stage` and `progress` are the last that the run recorded. A stopped study can carry on."""

    state: Literal["absent", "running", "stopped", "done"] = "running"
    stage: Stage | None = None
    progress: Progress | None = None
    failures: list[Failed] = []
    cause: list[Message] = []  # what stopped it, unless it was killed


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
        found.state = "done" if finished and (out / RESULTS).is_file() else "stopped"
    return found


def forget_status(out: Path) -> None:
    """For a stopped study whose settings have changed: how far it came is no longer true."""
    (out / WORK / _FILE).unlink(missing_ok=True)


@contextmanager
def recording(folder: Folder, listener: Listener) -> Iterator[Listener]:
    """A listener that keeps each event for `status`, and then passes it on."""
    latest = Status()

    def save(durable: bool = True) -> None:
        # On Windows, a reader holds the file for a moment. That must not end the study.
        with suppress(OSError), atomic_path(folder.work / _FILE, durable=durable) as scratch:
            scratch.write_text(latest.model_dump_json(exclude={"state"}), encoding="utf-8")

    def record(event: Event) -> None:
        match event:
            case Reached():
                latest.stage = event.stage
            case Progress():
                latest.progress = event
            case Failed():
                latest.failures.append(event)
        save(durable=not isinstance(event, Progress))
        listener(event)

    try:
        yield record
    except Exception as error:
        latest.cause = messages_of(error)
        save()
        raise
