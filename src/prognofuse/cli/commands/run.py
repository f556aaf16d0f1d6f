"""`prognofuse run`: from tables to a validated model and a report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from prognofuse.cli.options import (
    DataOptions,
    Files,
    Jobs,
    Out,
    Scheduler,
    StudyOptions,
    with_option_groups,
)
from prognofuse.errors import InputError

if TYPE_CHECKING:
    from prognofuse.study.running.execute import Workers
    from prognofuse.study.settings import Settings

NO_FOLDER = "--out is required. Add it with a new folder for the results, as in --out study"


def register(app: typer.Typer) -> None:
    app.command()(run)


@with_option_groups
def run(
    files: Files,
    data: DataOptions,
    study: StudyOptions,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Validate models, fit the first on everyone, and write the report.

    Give the tables, or a study.toml. After an interruption, the same command carries on.
    """
    from prognofuse.study.running.execute import Workers
    from prognofuse.study.settings import default_folder, gather_settings

    workers = Workers(jobs, scheduler)
    settings = gather_settings(files, data.given() | study.given())
    if (out := out or default_folder(files)) is None:
        raise InputError(NO_FOLDER)
    run_and_tell(settings, out, workers)


def run_and_tell(
    settings: "Settings", out: Path, workers: "Workers", copy: Sequence[Path] = ()
) -> None:
    """Run a study, say what it found, and exit with 1 if a recipe failed."""
    from prognofuse.study.prepare import prepare
    from prognofuse.study.run import MODEL, run_into
    from prognofuse.study.wording import describe_data, describe_plan, describe_results

    prepared = prepare(settings)
    print(describe_data(prepared), describe_plan(prepared), "", sep="\n", flush=True)
    with telling_how_it_ended():
        finished = run_into(out, prepared, workers, copy)
    print(describe_results(finished.results), end="\n\n")
    print(f"{'Report':<12}{out / 'report.html'}")
    if finished.model is not None:
        print(f"{'Model':<12}{out / MODEL}")
    if finished.results.failures:
        raise typer.Exit(1)


@contextmanager
def telling_how_it_ended() -> Iterator[None]:
    """Turn Ctrl-C, or the failure of every recipe, into a message and exit status 1."""
    from prognofuse.study.running.execute import FitError

    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command carries on from the fits that are done.", err=True)
        raise typer.Exit(1) from None
    except FitError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
