"""CPU time of `h-mcf --compare` in one fold, against fitting each variant from scratch.

A separate fit does only the work that its variant needs: a single classifier, S1 and the
plurality vote run no inner folds for weights. Both ways must give the same risks.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.models.cohorts import Data, load
from prognofuse.learn.core.data import Training
from prognofuse.learn.core.folds import Folds
from prognofuse.learn.core.panel import Panel
from prognofuse.learn.fusion import fuse
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.stacking import Stack
from prognofuse.learn.voting import Plurality, Voter
from prognofuse.recipes.published.h_mcf import ACCURACY_RULES, HMCF, selector_names

TARGET = 1 / 3
Key = tuple[str, str]  # row, column
Published = partial(HMCF, recalibrate=False)


def separate_fits(training: Training) -> Iterator[tuple[Key, Any]]:
    """Fit each distinct variant with nothing kept from the others."""
    recipe, layout, seed = HMCF(), training.layout, training.seed
    members = list(recipe.classifiers(training).items())

    def steps(view: str | None) -> list[Any]:
        return [Preparation(layout, view), recipe.make_selector("lasso")]

    def without_folds(view: str | None, estimators: list[Any]) -> Voter:
        voter = Voter(estimators, steps=steps(view), random_state=seed)
        return voter.fit(training.X, training.y, training.groups)

    def pairs() -> Panel:
        folds = {
            view: Folds.fit(steps(view), training, recipe.n_splits, seed) for view in layout.views
        }
        return Panel.join({view: Panel.fit(members, folds[view], training, seed) for view in folds})

    for kind, label in selector_names().items():
        yield (label, ""), Published(selector=kind)._fit(training)
    for rule in ACCURACY_RULES:
        yield (rule.upper(), ""), Published(weighting=rule)._fit(training)
    for view in layout.views:
        for name, estimator in members:
            yield (name, view), without_folds(view, [(name, estimator)])
        yield (
            ("Decision fusion", view),
            Published()._fit(replace(training, layout=layout.only(view))),
        )
    for name, estimator in members[-2:]:
        yield (f"S1: {name}", ""), without_folds(None, [(name, estimator)])
    voters = Panel.join({view: without_folds(view, members).panel_ for view in layout.views})
    yield ("S2: Plurality vote", ""), Plurality(voters, voters.shares)
    yield ("S2: Weighted average", ""), fuse(pairs(), "wf1")
    yield ("S2: Stacking", ""), Stack.fit(pairs())


def measure(data: Data) -> tuple[int, float, float]:
    """The number of variants, and the seconds that they take shared and separately."""
    train, test = data.folds(0)[0]
    frame, y, new = data.frame.iloc[train], data.y[train], data.frame.iloc[test]
    recipe = Published(views=data.views, random_state=0)
    training = recipe._learn(frame, y, None)  # This also loads the compiled code.

    start = time.process_time()
    shared = {(c.row, c.column): c.risks for c in recipe.compare(new, frame, y)}
    middle = time.process_time()
    rows = recipe.encoder_(new)
    separate = {key: model.predict_proba(rows) for key, model in separate_fits(training)}
    end = time.process_time()

    assert separate.keys() == {key for key in shared if key[0] != "H-MCF"}
    for key, risks in separate.items():
        np.testing.assert_allclose(risks, shared[key], atol=1e-6, err_msg=str(key))
    return len(separate), middle - start, end - middle


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compare_cost", description=__doc__)
    parser.add_argument("--cohorts", nargs="+", default=["hypothyroidism", "rectal_toxicity"])
    print("| Cohort | Variants | Shared (CPU s) | Separate (CPU s) | Ratio |")
    print("| --- | --- | --- | --- | --- |")
    ratios = []
    for cohort in parser.parse_args().cohorts:
        with threadpool_limits(1):
            n_variants, shared, separate = measure(load(cohort))
        ratios.append(shared / separate)
        print(f"| `{cohort}` | {n_variants} | {shared:.1f} | {separate:.1f} | {ratios[-1]:.2f} |")
    if max(ratios) > TARGET:
        sys.exit(f"Sharing should cost at most {TARGET:.2f} of separate fits.")


if __name__ == "__main__":
    main()
