"""Drawing a report again from results.json."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from prognofuse.errors import InputError
from prognofuse.labels.resolve import resolve
from prognofuse.labels.subjects import Subjects
from prognofuse.labels.table import read_labels
from prognofuse.messages import Fix, Message, message
from prognofuse.outcomes.target import Target
from prognofuse.predictor import load_model
from prognofuse.report import write_report
from prognofuse.results.model_card import read_card
from prognofuse.results.relabel import awaiting_a_run, relabel, subjects_of
from prognofuse.results.schema import Results
from prognofuse.results.schema.audit import Audit
from prognofuse.study.running.folder import (
    MODEL,
    NOMOGRAM,
    REPORT,
    RESULTS,
    Folder,
    Job,
    claim_folder,
    lock_folder,
)
from prognofuse.study.running.keys import digest
from prognofuse.tables.values.text import excerpt


def redraw(
    source: Path,
    language: str | None = None,
    out: Path | None = None,
    labels: Path | None = None,
    tell: Callable[[Message], None] = lambda said: None,
    *,
    renew: bool = False,
) -> Path:
    """Write the report beside the results, or into `out`, and return the page's path.

    `labels` replace those of the results. In the study's own folder they are stored too, with
    the results and in the model files. With `renew`, `out` may hold a report of earlier results.
    """
    path = source if source.is_file() else source / RESULTS
    results = stored = load_results(path)
    if labels:
        results = _relabelled(stored, labels, tell)
    language = language or ("zh" if results.settings.get("language") == "zh" else "en")
    if out is None or out.resolve() == path.parent.resolve():
        if path.name != RESULTS:  # The report beside it may be another study's.
            raise InputError("stored.results_elsewhere", fix=Fix("out"), path=path)
        job, guard = None, lock_folder(path.parent)
    else:
        job, held = _drawing(stored), Folder(out).ledger.job
        is_renewed = renew and held is not None and held.command == job.command
        guard = claim_folder(out, job, extends=held if is_renewed else None)
    with guard as folder, folder.publishing(job) as scratch:
        if labels and job is None:
            _store_labels(results, folder, scratch)
        try:
            write_report(results, scratch, language)
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:
            # The schema checks each part alone. That they agree shows only in drawing them.
            detail = f"{type(error).__name__}: {excerpt(str(error))}"
            raise InputError("stored.results_inconsistent", path=path, detail=detail) from error
    return folder.path / REPORT


def is_drawn(results: Results | Audit, out: Path) -> bool:
    """Whether `redraw` has written the report of these very results into `out`."""
    return (out / REPORT).is_file() and Folder(out).ledger.job == _drawing(results)


def _drawing(results: Results | Audit) -> Job:
    return Job("report", "", "", digest(results.model_dump_json()))


def _relabelled(
    results: Results | Audit, labels: Path, tell: Callable[[Message], None]
) -> Results | Audit:
    encoding = results.settings.get("encoding")
    entries = read_labels(labels, str(encoding) if encoding else None)
    if isinstance(results, Audit):  # It names only the outcome and its time.
        roles = {"time": str(time)} if (time := results.settings.get("time")) else {}
        target = results.target or Target.of_classes(results.classes)
        subjects = Subjects(results.outcome, target, {}, [], roles=roles, other_data=True)
        names = resolve(entries, subjects)
        return results.model_copy(update={"names": names})
    names = resolve(entries, subjects_of(results))
    if columns := awaiting_a_run(results, names):
        tell(message("names.needs_run", columns=columns))
    return relabel(results, names)


def _store_labels(results: Results | Audit, folder: Folder, scratch: Path) -> None:
    (scratch / RESULTS).write_text(results.model_dump_json(indent=1) + "\n", encoding="utf-8")
    for path in (folder.path / MODEL, folder.path / NOMOGRAM):
        if path.is_file() and not folder.is_foreign(path.name):
            model = load_model(path)
            card = read_card(model, path)
            keys = [*model.columns, *(card.against if card else ())]
            names = results.names.of_model(keys).model_dump(mode="json")
            model.model_copy(update={"info": model.info | {"names": names}}).save(
                scratch / path.name
            )


def load_results(path: Path) -> Results | Audit:
    """The results.json of a study, an evaluation or an audit."""
    with suppress(OSError, ValueError):  # If it is neither, `Results.load` says why.
        return Audit.model_validate_json(path.read_bytes())
    return Results.load(path)
