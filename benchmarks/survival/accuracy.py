"""`auto`, `cox` and four peers on the same folds: `python -m benchmarks.survival.accuracy`."""

import argparse
import json
import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.support import CACHE, ONE_THREAD, ROOT, peer_python
from benchmarks.survival.cohorts import FOLDER, PACKAGED, PACKAGED_FOLDER, load, public_names
from benchmarks.survival.simulated import DESIGNS
from prognofuse import make_model

RECORDS = CACHE / "survival"
RECIPES = ("auto", "cox")
TITLES = {"harrell_c": "Harrell's C", "ibs": "Integrated Brier score", "cpu_s": "CPU seconds a fit"}
LEAST_C, MOST_BRIER = 0.727, 0.139


def peer_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--python", help="an interpreter with scikit-survival; else one is made")
    parser.add_argument("--rscript", default="Rscript")


@cache
def interpreter(given: str | None) -> str:
    return given or str(peer_python("scikit-survival", "scikit-survival==0.28.0"))


def ask_peer(python: str | None, module: str, *arguments: object) -> str:
    command = [interpreter(python), "-m", f"benchmarks.survival.{module}", *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, env=os.environ | ONE_THREAD, text=True)


def write_held_out(name: str, seed: int, path: Path) -> None:
    """For each recipe and patient: the held-out score, the risks, and the fit's seconds."""
    cohort = load(name, seed)
    held = {recipe: np.empty((len(cohort.time), len(cohort.grid) + 2)) for recipe in RECIPES}
    for train, test in cohort.folds(seed):
        for recipe, rows in held.items():
            model = make_model(recipe, cohort.views, random_state=0, kind="time-to-event")
            model.fit(cohort.frame.iloc[train], cohort.y[train])
            new = cohort.frame.iloc[test]
            rows[test, 0] = model.predict(new)
            rows[test, 1:-1] = model.predict_risk(new, cohort.grid)
            rows[test, -1] = model.fit_seconds_
    np.savez(path, **held)


def measures(name: str, seed: int, options: argparse.Namespace) -> pd.DataFrame:
    """Each model's means over the folds. The peers' are kept, and computed only once."""
    ours, theirs = (RECORDS / f"{who}-{name}-{seed}.json" for who in ("ours", "peers"))
    if not (options.resume and ours.exists()):
        write_held_out(name, seed, held := RECORDS / "held_out.npz")
        ours.write_text(ask_peer(options.python, "peers", name, seed, held))
    if seed == 0 and name in public_names():
        peers = pd.read_csv(FOLDER / "peers.csv", index_col=["cohort", "peer"]).loc[name]
    else:
        if not theirs.exists():
            theirs.write_text(ask_peer(options.python, "peers", name, seed))
        peers = pd.DataFrame(json.loads(theirs.read_text())).T
    return pd.concat([pd.DataFrame(json.loads(ours.read_text())).T, peers])[list(TITLES)]


def print_table(title: str, table: pd.DataFrame, digits: int) -> None:
    print(f"\n| {title} | {' | '.join(table)} |\n{'| --- ' * (table.shape[1] + 1)}|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.{digits}f}' for value in row)} |")


def main() -> None:
    sets = {"public": public_names(), "packaged": PACKAGED, "simulated": DESIGNS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", choices=sets, default="public")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--resume", action="store_true", help="reuse the recipes' stored results")
    peer_arguments(parser)
    options = parser.parse_args()
    RECORDS.mkdir(parents=True, exist_ok=True)
    if options.cohorts == "packaged" and not (PACKAGED_FOLDER / PACKAGED[-1]).exists():
        ask_peer(options.python, "packaged", options.rscript)

    jobs = [(name, seed) for seed in options.seeds for name in sets[options.cohorts]]
    found = pd.concat({job: measures(*job, options) for job in jobs})
    found.index.names = ["cohort", "seed", "model"]
    for measure, title in TITLES.items():
        table = found[measure].unstack("model")[found.index.unique("model")]
        if measure != "cpu_s":
            peers = table.drop(columns=list(RECIPES))
            table["best peer"] = peers.max(axis=1) if measure == "harrell_c" else peers.min(axis=1)
        by_seed = table.groupby("seed").mean().rename("Mean, seed {}".format)
        digits = 2 if measure == "cpu_s" else 4
        print_table(title, pd.concat([table.groupby("cohort").mean(), by_seed]), digits)

    if options.cohorts == "public" and 0 in options.seeds:
        auto = found.xs((0, "auto"), level=["seed", "model"]).mean()
        if auto["harrell_c"] < LEAST_C or auto["ibs"] > MOST_BRIER:
            raise SystemExit(f"auto needs C of {LEAST_C} and a Brier score of {MOST_BRIER}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
