"""The optimisers against random search at equal budget: on test functions, and on patients."""

import numpy as np

from benchmarks.search.common import SWARM_SPACE, prepared_folds
from benchmarks.search.functions import ackley, rastrigin, rosenbrock, sphere
from prognofuse.learn.forest import Forest
from prognofuse.learn.network import Network
from prognofuse.learn.search import (
    Colony,
    ImprovedColony,
    Integers,
    Layers,
    RandomSearch,
    Reals,
    Space,
    Swarm,
    Trials,
    Tuner,
)
from prognofuse.measure import auc

COHORTS = ("dlbcl", "fracture", "retinopathy")
FUNCTIONS = {  # Each is searched within plus or minus its bound.
    "Sphere": (sphere, 5.12),
    "Rosenbrock": (rosenbrock, 2.048),
    "Rastrigin": (rastrigin, 5.12),
    "Ackley": (ackley, 32.768),
}


def least_value(name: str, optimiser, seed: int, budget: int) -> float:
    """The best of the first `budget` scores in five dimensions, with the optimum off centre."""
    function, bound = FUNCTIONS[name]
    shift = np.random.default_rng(seed).uniform(-0.4, 0.4, 5) * bound

    def fitness(candidates):
        return [-function(np.array(list(each.values())) - shift) for each in candidates]

    space = Space({f"x{axis}": Reals(-bound, bound) for axis in range(5)})
    scored = Trials(space, fitness).run(optimiser, seed + 1000).scored
    return -max(score for _, score in scored[:budget])


def on_functions() -> None:
    optimisers = Swarm(20, 101), ImprovedColony(20, 50), Colony(20, 50), RandomSearch(2020)
    print("| Function | Swarm | Improved colony | Plain colony | Random |\n|---|---|---|---|---|")
    for name in FUNCTIONS:
        found = [[least_value(name, each, seed, 2020) for seed in range(20)] for each in optimisers]
        print(f"| {name} |", *(f"{value:.2g} |" for value in np.median(found, axis=1)), flush=True)


def on_patients(title: str, model, space: dict, scoring: str, optimisers: dict) -> None:
    """Random search gets as many proposals as the first optimiser made in the same fold."""
    results: dict[str, list] = {}
    for cohort in COHORTS:
        for seed, (X, y, groups, new, new_y) in enumerate(prepared_folds(cohort)):
            budgets = []
            for name, optimiser in (optimisers | {"Random": None}).items():
                optimiser = optimiser or RandomSearch(budgets[0])
                tuner = Tuner(model, space, optimiser, scoring=scoring, random_state=seed)
                area = auc(new_y, tuner.fit(X, y, groups).predict_proba(new))
                budgets.append(tuner.n_trials_)
                results.setdefault(name, []).append((tuner.n_trials_, tuner.best_score_, area))
    print(f"\n| {title} | Proposals | Inner {scoring} | Test AUC | Less random's (SE) |")
    print("|---|---|---|---|---|")
    for name, folds in results.items():
        trials, inner, area = np.mean(folds, axis=0)
        lead = np.subtract(folds, results["Random"])[:, 2]
        error = lead.std(ddof=1) / np.sqrt(len(lead))
        difference = f"{lead.mean():+.3f} ({error:.3f})"
        print(f"| {name} | {trials:.0f} | {inner:.3f} | {area:.3f} | {difference} |")


if __name__ == "__main__":
    on_functions()
    on_patients("Forest", Forest(200, max_depth=20), SWARM_SPACE, "kappa", {"Swarm": Swarm()})
    colonies = {"Improved colony": ImprovedColony(5, 3, 4), "Plain colony": Colony(5, 3, 4)}
    layers = {"layers": Layers(Integers(1, 5), Integers(4, 64))}
    on_patients("Dense network", Network(), layers, "accuracy", colonies)
