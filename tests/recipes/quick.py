"""Every recipe with its budgets cut, so that tests can fit it many times."""

from prognofuse import make_model

QUICK = {
    "auto": {"effort": 0.2},
    "h-mcf": {"n_trees": 5, "n_splits": 2},
    "mvmkl": {"n_splits": 2, "C": 1.0},
    "etdtb-s": {"n_trees": 5, "n_splits": 3},
    "pso-rf": {"n_particles": 4, "n_rounds": 3, "trees": (20, 40)},
    "iabc-del": {
        "n_sources": 2,
        "n_rounds": 1,
        "depth": (1, 1),
        "epochs": 3,
        "n_splits": 2,
        "learning_rate": 0.03,
    },
}


def quick(name, views=None, **parameters):
    return make_model(name, views, random_state=0, **QUICK.get(name, {}) | parameters)
