"""`prognofuse demo`: a real study, offline."""

from pathlib import Path
from typing import Annotated

import typer

from prognofuse.cli.commands.run import run_and_tell
from prognofuse.cli.options import RUNNING, Jobs, StudyOptions, with_option_groups

HOME = Path(__file__).parents[2] / "demo"
TABLES = ("clinical", "nuclei_mean", "nuclei_spread", "nuclei_worst", "outcome")
CREDIT = """\
Will breast cancer recur within 24 months of surgery?
Data: Wisconsin Prognostic Breast Cancer (Wolberg, Street and Mangasarian),
CC BY 4.0, doi:10.24432/C5GK50
"""


def register(app: typer.Typer) -> None:
    app.command()(demo)


@with_option_groups
def demo(
    study: StudyOptions,
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="The folder for the results.", rich_help_panel=RUNNING),
    ] = Path("prognofuse-demo"),
    jobs: Jobs = None,
) -> None:
    """Run a real study of breast cancer recurrence, offline."""
    from prognofuse.study.run import DATA
    from prognofuse.study.running.execute import Workers
    from prognofuse.study.settings import gather_settings

    workers = Workers(jobs)
    files = [HOME / f"{name}.csv" for name in TABLES]
    outcome = {"outcome": "recurrence", "time": "months", "horizon": 24}
    settings = gather_settings(files, outcome | study.given())
    print(CREDIT)
    run_and_tell(settings, out, workers, copy=[*files, HOME / "README.md"])
    print(f"{'Tables':<12}{out / DATA}  (lay out your own like these)")
