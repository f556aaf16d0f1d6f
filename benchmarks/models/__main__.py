"""Score the recipes and the peers on the same folds of the public cohorts, and print the tables."""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from benchmarks.models.cohorts import NOISES
from benchmarks.models.peers import REQUIREMENTS
from benchmarks.models.tables import GROWTH, print_tables
from benchmarks.models.worker import record_path
from benchmarks.support import ONE_THREAD, ROOT, SHARED, peer_python

# How many fold seeds each model gets by default: the slow ones get fewer.
SEEDS = {"auto": 5, "logistic": 5, "ridge": 5, "forest": 5, "autogluon": 2}
SEEDS |= dict.fromkeys(("h-mcf", "mvmkl", "etdtb-s", "pso-rf", "iabc-del"), 1)
Job = tuple[str, str, int, list[int]]  # model, cohort, folds, seeds


def arguments() -> argparse.Namespace:
    cohorts = sorted(path.name for path in (SHARED / "cohorts").iterdir() if path.is_dir())
    parser = argparse.ArgumentParser("python -m benchmarks.models", description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(SEEDS), choices=list(SEEDS))
    parser.add_argument("--cohorts", nargs="+", default=cohorts, choices=cohorts)
    parser.add_argument("--seeds", nargs="+", type=int, help="fold seeds, for every model")
    parser.add_argument("--noise", nargs="*", help="models to score with a noise view added too")
    parser.add_argument("--growth", nargs="*", help="models to time on tenfold data too")
    parser.add_argument("--resume", action="store_true", help="reuse the results already stored")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    whole = options.models == list(SEEDS) and options.cohorts == cohorts
    if options.noise is None:
        options.noise = ["auto"] if whole else []
    if options.growth is None:
        options.growth = ["auto", "logistic"] if whole else []
    return options


def plan(options: argparse.Namespace) -> list[Job]:
    jobs: list[Job] = []
    for model in options.models:
        seeds = options.seeds or list(range(SEEDS[model]))
        jobs += [(model, cohort, 5, seeds) for cohort in options.cohorts]
        if model in options.noise:
            diluted = [f"{cohort}+{noise}" for noise in NOISES for cohort in options.cohorts]
            jobs += [(model, cohort, 5, seeds[:2]) for cohort in diluted]
        if model in options.growth:
            jobs += [(model, enlarged, 3, seeds[:1]) for enlarged in GROWTH]
    return jobs


def main() -> None:
    options = arguments()
    jobs = plan(options)
    interpreters = {
        peer: peer_python(peer, *REQUIREMENTS[peer])
        for peer in REQUIREMENTS.keys() & options.models
    }

    def run(job: Job) -> None:
        model, cohort, folds, seeds = job
        due = [s for s in seeds if not (options.resume and record_path(model, cohort, s).exists())]
        if due:
            print(model, cohort, file=sys.stderr, flush=True)
            python = interpreters.get(model, sys.executable)
            command = [python, "-m", "benchmarks.models.worker", model, cohort, folds, *due]
            subprocess.run(
                list(map(str, command)),
                cwd=ROOT,
                env=os.environ | ONE_THREAD | {"PYTHONWARNINGS": "ignore"},
                check=True,
            )

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(run, jobs))
    records = [
        {"model": model, "cohort": cohort, "seed": seed}
        | json.loads(record_path(model, cohort, seed).read_text(encoding="utf-8"))
        for model, cohort, _, seeds in jobs
        for seed in seeds
    ]
    print_tables(pd.DataFrame(records))


if __name__ == "__main__":
    main()
