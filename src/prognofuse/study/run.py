"""Running a study, into a folder or in memory."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prognofuse.report import write_report
from prognofuse.report.contents import KINDS
from prognofuse.study.events import Listener, Planned, Reached, ignore
from prognofuse.study.finished.result import Study
from prognofuse.study.review import Request, keeps_edited_settings, review
from prognofuse.study.running.folder import (
    MODEL,
    NOMOGRAM,
    PREDICTIONS,
    RESULTS,
    SCORES,
    TRAINING_PREDICTIONS,
    Folder,
    claim_folder,
)
from prognofuse.study.running.store import Store
from prognofuse.study.running.validate import validate
from prognofuse.study.settings_file import FILE_NAME, to_toml
from prognofuse.study.status import recording
from prognofuse.tables import write_csv

DATA = "data"


def run(
    request: Request,
    out: Path | None = None,
    on_event: Listener = ignore,
    copy: Sequence[Path] = (),
) -> Study:
    """Review the study, and run it or carry it on. With `out`, write all its files there.

    Files to `copy` go into the folder, and study.toml then points at the copies.
    """
    on_event(Reached("reviewing"))
    plan = review(request, out).require_plan()
    on_event(Planned(plan))
    if out is None:
        study = validate(plan, None, request.workers, on_event)
        on_event(Reached("done"))
        return study

    job = plan.job("run")
    with claim_folder(out, job, take_over=True) as folder, recording(folder, on_event) as on_event:
        settings = plan.settings
        if copy:
            _copy_tables(folder, copy, settings.labels)
            settings = replace(settings, files=[out / DATA / file.name for file in settings.files])
            if settings.labels:
                settings = replace(settings, labels=out / settings.labels.name)
        if not keeps_edited_settings(plan, folder):
            with folder.publishing() as scratch:
                (scratch / FILE_NAME).write_text(to_toml(settings, out), encoding="utf-8")

        store = Store(folder.work / "fits")
        study = validate(plan, store, request.workers, on_event)
        # The numbers go first, so that they are safe whatever happens to the drawing.
        with folder.publishing(job) as scratch:
            write_csv(study.predictions, scratch / PREDICTIONS)
            if study.training_predictions is not None:
                write_csv(study.training_predictions, scratch / TRAINING_PREDICTIONS)
            if study.scores is not None:
                write_csv(study.scores, scratch / SCORES)
            study.results.save(scratch / RESULTS)
            for name, model in ((MODEL, study.model), (NOMOGRAM, study.nomogram)):
                if model is not None:
                    model.save(scratch / name)
        store.delete_unused()
        if plan.cohort.outcome.target.kind in KINDS:
            on_event(Reached("drawing"))
            with folder.publishing() as scratch:
                write_report(study.results, scratch, settings.language)
        on_event(Reached("done"))
    return replace(study, settings=settings, folder=out)


def _copy_tables(folder: Folder, files: Sequence[Path], labels: Path | None) -> None:
    with folder.publishing() as scratch:
        if labels:  # Beside the tables, it would be taken for one by `data/*.csv`.
            shutil.copyfile(labels, scratch / labels.name)
        (scratch / DATA).mkdir()
        for file in files:
            shutil.copyfile(file, scratch / DATA / file.name)
