"""`prognofuse run`: from tables to a validated model and a report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from prognofuse.cli.options import Files, Jobs, Out, Scheduler, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Fix, Message, flag, message
from prognofuse.process import loading_libraries
from prognofuse.settings import options

if TYPE_CHECKING:
    from prognofuse.study.review import Request


@with_settings(options())
def run(
    files: Files,
    given: dict[str, Any],
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    with loading_libraries():
        from prognofuse.study.review import review
        from prognofuse.study.settings_file import default_folder

    request = gather_request(files, given, jobs, scheduler)
    if (out := out or default_folder(files)) is None:
        no_out = message("settings.no_out", setting="out", fix=Fix("out", "study"))
        raise InputError([no_out, *review(request).problems])
    run_and_tell(request, out)


def gather_request(
    files: Sequence[Path], given: dict[str, Any], jobs: int | None, scheduler: str | None = None
) -> "Request":
    """The study that a command line asks for."""
    from prognofuse.study.review import Request
    from prognofuse.study.running.execute import Workers
    from prognofuse.study.settings_file import gather_values, is_toml

    def name_of(setting: str) -> str | Message:
        if setting in given or not (toml := next(filter(is_toml, files), None)):
            return flag(setting)
        return message("settings.in_file", name=setting, path=toml)

    values = gather_values(files, given | ({"language": terminal.asked} if terminal.asked else {}))
    return Request(values, workers=Workers(jobs, scheduler), name_of=name_of)


def run_and_tell(request: "Request", out: Path, copy: Sequence[Path] = ()) -> None:
    """Run a study, say what it found, and exit with 1 if a recipe failed."""
    with loading_libraries():
        from prognofuse.study.display.progress import ProgressDisplay
        from prognofuse.study.display.summaries import describe_results, labelled
        from prognofuse.study.run import run
        from prognofuse.study.running.folder import MODEL, NOMOGRAM, REPORT

    say = terminal.say
    with telling_how_it_ended(), ProgressDisplay(say) as display:
        finished = run(request, out, display, copy)
    terminal.tell(
        describe_results(say, finished.results), "", labelled(say, "report", out / REPORT)
    )
    if finished.model is not None:
        terminal.tell(labelled(say, "model", out / MODEL))
    if finished.nomogram is not None:
        terminal.tell(labelled(say, "nomogram", out / NOMOGRAM))
    if finished.results.failures:
        raise typer.Exit(1)


@contextmanager
def telling_how_it_ended() -> Iterator[None]:
    """Turn Ctrl-C, or the failure of every recipe, into a message and exit status 1."""
    from prognofuse.study.running.execute import FitError

    try:
        yield
    except KeyboardInterrupt:
        terminal.tell(message("progress.stopped"), error=True)
        raise typer.Exit(1) from None
    except FitError as error:
        terminal.tell(*error.args, error=True)
        raise typer.Exit(1) from None
