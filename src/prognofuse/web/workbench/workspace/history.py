"""What a reader of a study's results should know of its past."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prognofuse.files import sha256_of
from prognofuse.messages import Message, message
from prognofuse.study.finished.repeated import repeated_studies
from prognofuse.study.running.folder import PREDICTIONS, RESULTS, TRAINING_PREDICTIONS
from prognofuse.web.workbench.paths import is_inside

if TYPE_CHECKING:
    from prognofuse.web.workbench.workspace.study import StudyFolder

# Notes: how many studies of the same patients are gone, and of which outcome. A copy has them too.
_N_DELETED, _DELETED_OF = "n_deleted", "deleted_of"
_READ = (RESULTS, PREDICTIONS, TRAINING_PREDICTIONS)


class Attempts(NamedTuple):
    """Studies of the same patients and outcome. Deleting one does not undo having seen it."""

    studies: list["StudyFolder"]
    n_deleted: int

    @property
    def warning(self) -> Message:
        names = [each.name for each in self.studies]
        code = "repeated.with_deleted" if self.n_deleted else "repeated.studies"
        return message(code, n=len(names) + self.n_deleted, names=names, deleted=self.n_deleted)


def attempts_among(studies: Sequence["StudyFolder"]) -> list[Attempts]:
    """Each set of two or more."""
    finished = {
        each.path: each
        for each in studies
        if (each.path / RESULTS).exists()
        and all(is_inside(each.path, each.path / x) for x in _READ)
    }
    groups = repeated_studies(finished)
    groups += [[path] for path in finished if not any(path in group for group in groups)]
    found = []
    for group in groups:
        members = [finished[path] for path in group]
        found.append(Attempts(members, max(map(_n_deleted, members))))
    return [each for each in found if len(each.studies) + each.n_deleted > 1]


def note_deleted(study: "StudyFolder", n_deleted: int) -> None:
    study.note(**{_N_DELETED: n_deleted, _DELETED_OF: _outcome_of(study)})


def _n_deleted(study: "StudyFolder") -> int:
    notes, outcome = study.notes, _outcome_of(study)
    return notes.get(_N_DELETED, 0) if notes.get(_DELETED_OF, outcome) == outcome else 0


def _outcome_of(study: "StudyFolder") -> str | None:
    return found.outcome if (found := study.headline) else None


def content_digest(path: Path) -> str | None:
    """None if the file is gone. A file is read again only if it has changed."""
    try:
        status = path.stat()
        return _digest(path, status.st_mtime_ns, status.st_size)
    except OSError:
        return None


@lru_cache(maxsize=1024)
def _digest(path: Path, *version: int) -> str:
    return sha256_of(path)
