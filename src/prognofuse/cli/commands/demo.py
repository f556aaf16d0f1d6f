"""`prognofuse demo`: a real study, offline."""

from pathlib import Path
from typing import Annotated, Any

from prognofuse.cli.commands.run import gather_request, run_and_tell
from prognofuse.cli.options import Jobs, option, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.messages import message
from prognofuse.process import loading_libraries
from prognofuse.study.demo import CREDIT, LABELS, OUTCOME, TABLES


@with_settings(["models", "compare", "folds", "repeats", "holdout", "subgroups", "seed"])
def demo(
    given: dict[str, Any],
    out: Annotated[Path, option("--out", "DIR", "running")] = Path("prognofuse-demo"),
    jobs: Jobs = None,
) -> None:
    with loading_libraries():
        from prognofuse.study.display.summaries import labelled
        from prognofuse.study.run import DATA

    request = gather_request(TABLES, OUTCOME | {"labels": LABELS} | given, jobs)
    terminal.tell(message("told.demo"), "")
    run_and_tell(request, out, [*TABLES, CREDIT])
    terminal.tell(
        labelled(terminal.say, "tables", terminal.say("told.demo_tables", path=out / DATA))
    )
