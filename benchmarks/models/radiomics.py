"""Score `auto` on twenty radiomics tables of radMLBench, beside the pipelines published with it."""

import argparse
import time

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.models.cohorts import Data
from benchmarks.models.tables import show
from benchmarks.models.worker import auc, held_out_risks, log_loss
from benchmarks.support import SHARED
from prognofuse.learn.bayes.wide_views import shares

FOLDER = SHARED / "radiomics_tables"
PUBLISHED_SEED = 463
LEAST_AUC, MOST_LOG_LOSS = 0.680, 0.565
PIPELINES = {"best_pipeline_auc": "Best pipeline", "median_pipeline_auc": "Median pipeline"}


def load(name: str) -> Data:
    table = pd.read_csv(FOLDER / f"{name}.csv.gz")
    features = table.drop(columns=["ID", "Target"])
    return Data(features, table["Target"].to_numpy(int), None, {"radiomics": list(features)})


def score(model: str, data: Data, seed: int) -> dict[str, float]:
    """The published measure is the AUC of the ten folds' risks together."""
    splitter = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=seed)
    risks, within_folds, seconds = np.empty((len(data.y), 2)), [], []
    for train, test in splitter.split(data.frame, data.y):
        start = time.process_time()
        risks[test] = held_out_risks(model, data, train, test)
        seconds.append(time.process_time() - start)
        within_folds.append(auc(data.y[test], risks[test]))
    return {
        "AUC": auc(data.y, risks),
        "AUC within folds": float(np.mean(within_folds)),
        "Log loss": log_loss(data.y, risks),
        "CPU s a fit": float(np.median(seconds)),
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.models.radiomics", description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[PUBLISHED_SEED], help="of folds")
    parser.add_argument("--model", default="auto", help="a recipe")
    parser.add_argument("--two-members", action="store_true", help="none for wide views")
    options = parser.parse_args()
    if options.two_members:
        shares._MOST_ROWS = 0
    published = pd.read_csv(FOLDER / "published.csv", index_col="table")
    pipelines = published[list(PIPELINES)].rename(columns=PIPELINES)
    tables = {name: load(name) for name in published.index}

    means = {}
    for seed in options.seeds:
        found = pd.DataFrame({name: score(options.model, tables[name], seed) for name in tables}).T
        if seed == PUBLISHED_SEED:
            found = found.join(pipelines)
            show("The published folds", found, ".3f")
        means[f"Fold seed {seed}"] = found.mean()
    by_seed = pd.concat(means, axis=1).T
    show("Means of the tables", by_seed, ".4f")

    if options.two_members:
        return
    # One seed is noisy, so the others are judged by their mean.
    judged = by_seed.groupby(np.equal(list(dict.fromkeys(options.seeds)), PUBLISHED_SEED)).mean()
    if (judged["AUC"] < LEAST_AUC).any() or (judged["Log loss"] >= MOST_LOG_LOSS).any():
        raise SystemExit(f"It needs an AUC of {LEAST_AUC} and a log loss under {MOST_LOG_LOSS}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
