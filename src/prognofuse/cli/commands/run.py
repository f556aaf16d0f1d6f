"""`prognofuse run`: from tables to a validated model and a report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from prognofuse.cli.options import Files, Jobs, Out, Scheduler, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.settings import Settings, options

if TYPE_CHECKING:
    from prognofuse.study.running.execute import Workers


@with_settings(options())
def run(
    files: Files,
    given: dict[str, Any],
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    from prognofuse.study.running.execute import Workers
    from prognofuse.study.settings_file import default_folder

    workers = Workers(jobs, scheduler)
    settings = gather_settings(files, given)
    if (out := out or default_folder(files)) is None:
        raise InputError("settings.no_out", setting="out", fix=Fix("out", "study"))
    run_and_tell(settings, out, workers)


def gather_settings(files: Sequence[Path], given: dict[str, Any]) -> Settings:
    from prognofuse.study.settings_file import gather_values, is_toml

    asked = {"language": terminal.asked} if terminal.asked else {}
    return Settings.parse(
        gather_values(files, given | asked), as_flags=not any(map(is_toml, files))
    )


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
