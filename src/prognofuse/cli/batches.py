"""What the `extract` commands share: their common options, progress and closing summary."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from prognofuse.cli.options import flag_for, option
from prognofuse.cli.terminal import terminal

NOTES_SHOWN = 10
PROGRESS_LINES = 20  # Where a log file takes the place of the bar.

ManifestFile = Annotated[Path, typer.Argument(metavar="MANIFEST.csv")]
TableFile = Annotated[Path, option("--out", "TABLE.csv")]
Encoding: Any = flag_for("encoding")


def run_and_report(
    kind: str,
    extract: Callable[..., Any],
    settings: Any,
    manifest: Any,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Call `run_batch` with progress, say what happened, and exit with 2 or 1 if anyone failed."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from prognofuse.extract.batch import run_batch

    say, total = terminal.say, len(manifest.patients)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(say("extract.patients"), total=total)

        def progress(finished: int, total: int) -> None:
            bar.update(task, completed=finished)
            if bar.disable and finished and finished % math.ceil(total / PROGRESS_LINES) == 0:
                terminal.tell(say("extract.progress", n=finished, total=total), error=True)

        batch = run_batch(
            kind,
            extract,
            settings,
            manifest,
            out,
            jobs=jobs,
            scheduler=scheduler,
            language=terminal.asked or "en",
            progress=progress,
        )

    outputs = batch.outputs
    notes = [(name, note.message) for name, result in batch.done.items() for note in result.notes]
    for name, note in notes[:NOTES_SHOWN]:
        terminal.tell(say("extract.note_on", id=name, note=note))
    if len(notes) > NOTES_SHOWN:
        terminal.tell(say("extract.all_notes", n=len(notes), path=outputs.notes))
    if batch.done:
        features = len(next(iter(batch.done.values())).features)
        reused = say("extract.reused", n=batch.skipped) if batch.skipped else ""
        terminal.tell(
            say("extract.wrote", path=out, n=len(batch.done), reused=reused, features=features),
            say("extract.see_also", settings=outputs.settings, details=outputs.details),
        )
    if batch.failures:
        heading = "extract.some_failed" if batch.done else "extract.all_failed"
        lines = [say(heading, n=len(batch.failures), total=total)]
        for name, failure in batch.failures.items():
            reason = say("extract.failure", id=name, reasons=failure.messages)
            lines.append("  " + reason.replace("\n", "\n    "))
        if not batch.done and out.exists():
            lines.append(say("extract.unchanged", path=out))
        terminal.tell(*lines, say("extract.failure_list", path=outputs.failures), error=True)
        raise typer.Exit(2 if all(failure.bad_input for failure in batch.failures.values()) else 1)
