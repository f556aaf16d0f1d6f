"""`prognofuse demo`: a real study, offline."""

from pathlib import Path
from typing import Annotated, Any

from prognofuse.cli.commands.run import gather_settings, run_and_tell
from prognofuse.cli.options import Jobs, option, with_settings

HOME = Path(__file__).parents[2] / "demo"
TABLES = ("clinical", "nuclei_mean", "nuclei_spread", "nuclei_worst", "outcome")
CREDIT = """\
Will breast cancer recur within 24 months of surgery?
Data: Wisconsin Prognostic Breast Cancer (Wolberg, Street and Mangasarian),
CC BY 4.0, doi:10.24432/C5GK50
"""


@with_settings(["models", "compare", "folds", "repeats", "holdout", "subgroups", "seed"])
def demo(
    given: dict[str, Any],
    out: Annotated[Path, option("--out", "DIR", "running")] = Path("prognofuse-demo"),
    jobs: Jobs = None,
) -> None:
    from prognofuse.study.run import DATA
    from prognofuse.study.running.execute import Workers

    workers = Workers(jobs)
    files = [HOME / f"{name}.csv" for name in TABLES]
    outcome = {"outcome": "recurrence", "time": "months", "horizon": 24}
    settings = gather_settings(files, outcome | given)
    print(CREDIT)
    run_and_tell(settings, out, workers, copy=[*files, HOME / "README.md"])
    print(f"{'Tables':<12}{out / DATA}  (lay out your own like these)")
