"""The audit of `auto` on pure noise, shaped like the cohorts of the published methods.

    python -m benchmarks.audit

Exits with 1 unless, on each shape, resampling first reaches 0.9 with deep trees and the proper
run's interval holds 0.5.
"""

import sys

import numpy as np
import pandas as pd

from prognofuse.messages import Language
from prognofuse.study.audit.trials import audit
from prognofuse.study.display.summaries import interval, number
from prognofuse.study.review import Request, review
from prognofuse.study.running.execute import Workers

FIVE_FOLDS, HOLDOUT = {"repeats": 1}, {"holdout": 0.3}
# Class counts, features, and the split. The first is a narrow table; the others are the papers'.
SHAPES = [
    ([440, 60], 10, FIVE_FOLDS),
    ([422, 96], 210, FIVE_FOLDS),
    ([5267, 727], 16, HOLDOUT),
    ([62, 213, 42], 1795, HOLDOUT),
    ([17, 27], 1138, FIVE_FOLDS),
]


def main() -> None:
    print("| Classes | Features | Proper | Resampling first | With deep trees | Selecting first |")
    print("| --- " * 6 + "|")
    missed = False
    for counts, width, design in SHAPES:
        noise = pd.DataFrame(np.random.default_rng(0).normal(size=(sum(counts), width)))
        table = noise.add_prefix("x").assign(y=np.repeat(range(len(counts)), counts))
        plan = review(
            Request({"outcome": "y", "models": ["auto"], **design}, {"noise": table})
        ).require_plan()
        found = audit(plan, 1, None, Workers(1))
        ways = ("resample_first", "resample_first_trees", "select_first")
        proper, aucs = found.proper.auc, [found.shortcuts[way].auc for way in ways]
        cells = [
            " / ".join(f"{count:,}" for count in counts),
            f"{width:,}",
            interval(Language("en"), proper, ".2f"),
        ]
        print("|", " | ".join(cells + [number(auc, ".2f") for auc in aucs]), "|", flush=True)
        missed |= aucs[1] < 0.9 or not proper.low < 0.5 < proper.high
    sys.exit(missed)


if __name__ == "__main__":
    main()
