"""Drawing a report again from results.json."""

from contextlib import suppress
from pathlib import Path

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.report import write_report
from prognofuse.results.schema import Results
from prognofuse.results.schema.audit import Audit
from prognofuse.study.running.folder import REPORT, RESULTS, Job, claim_folder, lock_folder
from prognofuse.study.running.keys import digest
from prognofuse.tables.values.text import excerpt


def redraw(source: Path, language: str | None = None, out: Path | None = None) -> Path:
    """Write the report beside the results, or into `out`, and return the page's path."""
    path = source if source.is_file() else source / RESULTS
    results = _load(path)
    language = language or ("zh" if results.settings.get("language") == "zh" else "en")
    if out is None or out.resolve() == path.parent.resolve():
        if path.name != RESULTS:  # The report beside it may be another study's.
            raise InputError("stored.results_elsewhere", fix=Fix("out"), path=path)
        job, guard = None, lock_folder(path.parent)
    else:
        job = Job("report", "", "", digest(results.model_dump_json()))
        guard = claim_folder(out, job)
    with guard as folder, folder.publishing(job) as scratch:
        try:
            write_report(results, scratch, language)
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:
            # The schema checks each part alone. That they agree shows only in drawing them.
            detail = f"{type(error).__name__}: {excerpt(str(error))}"
            raise InputError("stored.results_inconsistent", path=path, detail=detail) from error
    return folder.path / REPORT


def _load(path: Path) -> Results | Audit:
    with suppress(OSError, ValueError):  # If it is neither, `Results.load` says why.
        return Audit.model_validate_json(path.read_bytes())
    return Results.load(path)
