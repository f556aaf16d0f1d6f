"""`prognofuse report`: draw a report again without refitting."""

from pathlib import Path
from typing import Annotated

import typer

from prognofuse.cli.options import option
from prognofuse.cli.terminal import terminal
from prognofuse.process import loading_libraries


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    out: Annotated[Path | None, option("--out", "DIR")] = None,
    labels: Annotated[Path | None, option("--labels", "FILE")] = None,
) -> None:
    with loading_libraries():
        from prognofuse.study.finished.redraw import redraw

    page = redraw(folder, terminal.asked, out, labels, terminal.tell)
    terminal.tell(terminal.say("evaluate.report", path=page))
