"""Running a study into its folder."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prognofuse.report import OUTPUTS, write_report
from prognofuse.settings import Settings
from prognofuse.study.prepare import Prepared, complete
from prognofuse.study.result import Study
from prognofuse.study.running.execute import Workers
from prognofuse.study.running.folder import RESULTS, Folder, claim_folder
from prognofuse.study.running.store import Store
from prognofuse.study.running.validate import validate
from prognofuse.study.settings_file import FILE_NAME, read_values, to_toml
from prognofuse.tables import write_csv

PREDICTIONS, MODEL, DATA = "predictions.csv", "model.prognofuse", "data"


def run_into(out: Path, prepared: Prepared, workers: Workers, copy: Sequence[Path] = ()) -> Study:
    """Run the study, or carry it on, and write all its files.

    Files to `copy` go into the folder, and study.toml then points at the copies.
    """
    job = prepared.job("run")
    with claim_folder(out, job, take_over=True) as folder:
        folder.require_untouched([RESULTS, PREDICTIONS, MODEL, *OUTPUTS])
        settings = prepared.settings
        if copy:
            with folder.publishing() as scratch:
                (scratch / DATA).mkdir()
                for file in copy:
                    shutil.copyfile(file, scratch / DATA / file.name)
            files = [out / DATA / file.name for file in settings.files]
            settings = replace(settings, files=files)
        _write_settings(folder, settings, len(prepared.cohort.y))

        store = Store(folder.work / "fits")
        study = validate(prepared, store, workers)
        # The numbers go first, so that they are safe whatever happens to the drawing.
        with folder.publishing(job) as scratch:
            write_csv(study.predictions, scratch / PREDICTIONS)
            study.results.save(scratch / RESULTS)
            if study.model is not None:
                study.model.save(scratch / MODEL)
        store.delete_unused()
        with folder.publishing() as scratch:
            write_report(study.results, scratch, settings.language)
    return replace(study, settings=settings, folder=out)


def _write_settings(folder: Folder, settings: Settings, n_rows: int) -> None:
    """Write study.toml, unless the user's own edit of it is what is being run."""
    if folder.is_foreign(FILE_NAME):
        edited = complete(Settings.parse(read_values(folder.path / FILE_NAME)), n_rows)
        if edited.without_files() | {"language": settings.language} == settings.without_files():
            return
    with folder.publishing() as scratch:
        (scratch / FILE_NAME).write_text(to_toml(settings, folder.path), encoding="utf-8")
