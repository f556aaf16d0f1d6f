"""How often risk groups from cross-validation differ significantly, on noise and on signal.

    python -m benchmarks.survival.risk_groups [--cohorts 1000]

Ridge Cox regression on 300 patients and 10 normal features is validated with 5 folds. The plain
test takes the held-out groups as if they were fixed in advance.
"""

import argparse

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from prognofuse.learn.survival.cox import RidgeCox
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.outcomes.target import Target
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.predictor.nodes import reporting
from prognofuse.results.folds import FoldResult
from prognofuse.results.performance.scoring import held_out
from prognofuse.results.survival import risk_groups as groups
from prognofuse.settings import Settings
from prognofuse.study.design.splits import random_folds

PATIENTS, FEATURES = 300, 10
TARGET = Target.of_time_to_event([36])
# name -> the first feature's log hazard ratio, the competing hazard, and the repeats
SETTINGS = {
    "noise, 1 repeat": (0.0, 0.0, 1),
    "noise, 3 repeats": (0.0, 0.0, 3),
    "noise, competing events, 1 repeat": (0.0, 0.01, 1),
    "hazard ratio 1.5 a standard deviation, 3 repeats": (np.log(1.5), 0.0, 3),
}


def p_values(seed, effect, competing, repeats):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(PATIENTS, FEATURES))
    hazards = [0.02 * np.exp(effect * X[:, 0]), np.full(PATIENTS, max(competing, 1e-12))]
    ends = np.array([rng.uniform(20, 100, PATIENTS), *rng.exponential(1 / np.array(hazards))])
    outcome = TimeToEvent("status", "time", ends.min(axis=0), ends.argmin(axis=0), TARGET)
    y = as_follow_up(pd.DataFrame({"time": outcome.time, "status": outcome.status}))
    results = []
    for fold in random_folds(outcome, None, Settings(outcome="", repeats=repeats, seed=seed)):
        train, test = fold.train, fold.test
        node = reporting(RidgeCox(penalty=20.0).fit(X[train], y[train]).to_node(), TARGET.times)
        cut_offs = np.quantile(node(X[train])[:, 1], [1 / 3, 2 / 3]).tolist()
        found = fold.repeat, fold.number, test, node(X[test]), np.zeros(2), len(train)
        results.append(FoldResult(*found, group_cut_offs=cut_offs))
    held = held_out(outcome, results, None)
    codes = groups.held_out_groups(held, results)
    inflations = 1.0, groups.design_effect(held, outcome, codes)
    return [groups.contrast(outcome, codes[0], each).test.p for each in inflations]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=1000)
    cohorts = parser.parse_args().cohorts
    print("| Setting | Plain test | Ours |\n| --- | ---: | ---: |")
    for name, setting in SETTINGS.items():
        found = np.mean([np.less(p_values(seed, *setting), 0.05) for seed in range(cohorts)], 0)
        print(f"| {name} | {found[0]:.1%} | {found[1]:.1%} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
