"""`prognofuse report`: draw a report again without refitting."""

from pathlib import Path
from typing import Annotated

import typer

from prognofuse.cli.options import LanguageCode


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a study, audit or evaluation.")
    ],
    language: Annotated[
        LanguageCode | None,
        typer.Option(metavar="en|zh", help="By default, the language that it was run in."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder, to keep the present report.")
    ] = None,
) -> None:
    """Draw a report again from its results.json, in either language."""
    from prognofuse.study.redraw import redraw

    print(f"{'Report':<12}{redraw(folder, language and language.value, out)}")
