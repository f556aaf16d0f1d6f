"""The full swarm search on 805 x 12 against a scikit-learn loop, of which a sample is timed."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.search.common import SWARM_SPACE, corner, cpu_seconds
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.forest import Forest
from prognofuse.learn.search import Swarm, Tuner

SAMPLE = 25  # Forests timed after each of three searches.


def main() -> None:
    X, y = corner(805, 12)
    Tuner(Forest(1), {"max_depth": [1]}).fit(X, y)  # Compiled once per installation.
    splits = inner_splits(y, None, 5, 0)

    def one_forest(settings: dict, fold: int) -> None:
        train, test = splits[fold]
        RandomForestClassifier(**settings).fit(X[train], y[train]).predict_proba(X[test])

    print("| Seed | Distinct | Ours (s) | Loop (s) | Ratio | Ratio if the loop skips repeats |")
    print("|---|---|---|---|---|---|")
    for seed in range(3):
        forest = Forest(200, max_depth=20)
        tuner = Tuner(forest, SWARM_SPACE, Swarm(), scoring="kappa", random_state=seed)
        ours = cpu_seconds(tuner.fit, X, y)
        distinct = len(tuner.scored_)
        picks = np.random.default_rng(seed).choice(distinct, SAMPLE, replace=False)
        each = 5 * np.mean([cpu_seconds(one_forest, tuner.scored_[i][0], i % 5) for i in picks])
        loop = each * tuner.n_trials_
        print(
            f"| {seed} | {distinct} | {ours:.2f} | {loop:.0f} | {loop / ours:.0f} | "
            f"{each * distinct / ours:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
