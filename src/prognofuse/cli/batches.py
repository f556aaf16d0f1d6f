"""What the `extract` commands share: their common options, progress and closing summary."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from prognofuse.cli.options import flag_for, option

NOTES_SHOWN = 10

ManifestFile = Annotated[Path, typer.Argument(metavar="MANIFEST.csv")]
TableFile = Annotated[Path, option("--out", "TABLE.csv")]
Encoding: Any = flag_for("encoding")


def run_and_report(
    kind: str,
    extract: Callable[..., Any],
    settings: Any,
    manifest: Any,
    out: Path,
    *,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Call `run_batch` with progress, say what happened, and exit with 2 or 1 if anyone failed."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from prognofuse.extract.batch import run_batch

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Patients", total=len(manifest.patients))

        def progress(finished: int, total: int) -> None:
            bar.update(task, completed=finished)
            if bar.disable and finished and finished % -(-total // 20) == 0:
                console.print(f"{finished} of {total} patients")

        batch = run_batch(
            kind,
            extract,
            settings,
            manifest,
            out,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )

    notes = [f"{name}: {note}" for name, result in batch.done.items() for note in result.notes]
    for note in notes[:NOTES_SHOWN]:
        _say(f"Note on {note}")
    if len(notes) > NOTES_SHOWN:
        _say(f"All {len(notes)} notes are in {batch.outputs.notes}")
    if batch.done:
        features = len(next(iter(batch.done.values())).features)
        reused = f" ({batch.skipped} already done, skipped)" if batch.skipped else ""
        patients = f"{len(batch.done):,} patient{'s' * (len(batch.done) != 1)}"
        _say(f"Wrote {out}: {patients}{reused}, {features:,} features.")
        _say(f"Settings: {batch.outputs.settings}. Details to check: {batch.outputs.details}")
    if batch.failures:
        rest = "are not in the table" if batch.done else "no table was written"
        _say(f"{len(batch.failures)} of {len(manifest.patients)} failed and {rest}:", error=True)
        for name, failure in batch.failures.items():
            _say(f"  {name}: {failure.cause}".replace("\n", "\n    "), error=True)
        if not batch.done and out.exists():
            _say(f"{out} is unchanged: it is from an earlier run.", error=True)
        _say(f"This list is in {batch.outputs.failures}. Fix them and run again.", error=True)
        raise typer.Exit(2 if all(failure.bad_input for failure in batch.failures.values()) else 1)


def _say(text: str, *, error: bool = False) -> None:
    # Names from users' files must not steer the terminal.
    shown = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
    typer.echo(shown, err=error)
