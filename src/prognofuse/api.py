"""Running a whole study from Python."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from prognofuse.errors import InputError
from prognofuse.messages import LANGUAGES, Language
from prognofuse.study.display.progress import ProgressDisplay
from prognofuse.study.display.summaries import failure_note
from prognofuse.study.events import ignore
from prognofuse.study.finished.result import Study
from prognofuse.study.review import Request
from prognofuse.study.run import run
from prognofuse.study.running.execute import Workers
from prognofuse.study.settings_file import gather_values

PathLike = str | os.PathLike[str]
Tables: TypeAlias = PathLike | Iterable[PathLike] | pd.DataFrame | Mapping[str, pd.DataFrame]

log = logging.getLogger(__name__)


def run_study(
    data: Tables,
    *,
    external: Mapping[str, Tables] | None = None,
    retest: Mapping[str, Tables] | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Check the data, validate the recipes, and keep the first of them as the model.

    Parameters
    ----------
    data : path, list of paths, DataFrame, or mapping of str to DataFrame
        Tables with one row per patient; each is a view, named by its file or its key.
        A path may also be a study.toml, whose settings then apply.
    external : mapping of str to tables, default=None
        Test cohorts by name, each given as `data` is.
    retest : mapping of str to tables, default=None
        Further readings of views, by the view's name, each given as `data` is.
    out : path, default=None
        A folder for the files of `prognofuse run`; a stopped study carries on from it.
        By default nothing is written.
    jobs : int, default=None
        Processor cores to use. By default, all.
    scheduler : str, default=None
        The address of a Dask cluster to run on. Patient data goes to its workers.
    progress : bool, default=True
        Whether to show how the data were understood, the warnings, and a progress bar.
        The warnings are also in `results.cohort.findings`.
    **settings
        Any setting of study.toml, such as `outcome`, `site`, `models` or `parameters`.

    Examples
    --------
    >>> study = run_study({"clinical": clinical, "dose": dose}, outcome="toxicity")
    >>> study.measures.loc["auto", "auc"]
    >>> study.model.predict_proba(new_patients)
    """
    files, frames = _sort_tables(data)
    if not isinstance(external, Mapping | None):
        raise InputError("division.not_by_name")
    if not isinstance(retest, Mapping | None):
        raise InputError("retest.not_by_name")
    in_memory = {}
    for key, given in (("external", external), ("retest", retest)):
        named = {str(name): _sort_tables(tables) for name, tables in (given or {}).items()}
        if named:
            settings[key] = {name: paths for name, (paths, _) in named.items()}
        in_memory[key] = {name: tables for name, (_, tables) in named.items() if tables}
    values, workers = gather_values(files, settings), Workers(jobs, scheduler)
    request = Request(
        values,
        frames,
        workers,
        external_frames=in_memory["external"],
        retest_frames=in_memory["retest"],
    )
    folder, asked = None if out is None else Path(out).expanduser(), request.values.get("language")
    say = Language(str(asked) if asked in LANGUAGES else "en")
    with ProgressDisplay(say) as display:
        study = run(request, folder, display if progress else ignore)
    for failure in study.results.failures:
        log.warning(say.render(failure_note(failure)))
    return study


def _sort_tables(data: Any) -> tuple[list[Path], dict[str, pd.DataFrame] | None]:
    if isinstance(data, pd.DataFrame):
        data = {"data": data}
    elif isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, Mapping):
        if all(isinstance(frame, pd.DataFrame) for frame in data.values()):
            return [], {str(name): frame for name, frame in data.items()}
    elif isinstance(data, Iterable):
        paths = list(data)
        if all(isinstance(path, str | os.PathLike) for path in paths):
            return [Path(path).expanduser() for path in paths], None
    raise InputError("settings.not_tables")
