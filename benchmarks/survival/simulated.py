"""Simulated cohorts, each of which tries a model in one way. Nothing here uses Prognofuse."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd


class Design(NamedTuple):
    """`early` and `late` give log hazard ratios, before and after time 0.4."""

    n: int
    early: Callable[[np.ndarray], np.ndarray]
    late: Callable[[np.ndarray], np.ndarray] | None = None
    n_genes: int = 0
    whole_times: bool = False


def linear(x: np.ndarray) -> np.ndarray:
    return x[:, :6] @ [0.5, 0.6, -0.4, 0.3, 0.2, -0.1]


def interacting(x: np.ndarray) -> np.ndarray:
    return 0.7 * x[:, 0] * x[:, 2] + 1.2 * x[:, 1] * (x[:, 3] > 0.3) + 0.8 * np.abs(x[:, 4]) - 0.9


def few_genes(x: np.ndarray) -> np.ndarray:
    return 0.4 * x[:, 0] + x[:, 12:16] @ [0.6, -0.5, 0.4, 0.3]


def many_genes(x: np.ndarray) -> np.ndarray:
    return 0.4 * x[:, 0] + 0.02 * x[:, 12::10].sum(axis=1)


DESIGNS = {
    "proportional": Design(400, linear),
    "crossing": Design(
        600,
        early=lambda x: 0.7 * x[:, 0] + 1.2 * x[:, 1] + 0.4 * x[:, 2],
        late=lambda x: -0.5 * x[:, 0] - 1.0 * x[:, 1] + 0.4 * x[:, 2],
    ),
    "fading": Design(400, early=lambda x: 1.6 * linear(x), late=lambda x: 0.3 * linear(x)),
    "interactions": Design(800, interacting),
    "noise": Design(300, lambda x: np.zeros(len(x)), n_genes=200),
    "few_genes": Design(300, few_genes, n_genes=1000),
    "many_genes": Design(300, many_genes, n_genes=1000),
    "heavy_ties": Design(500, linear, whole_times=True),
    "sixty_patients": Design(60, lambda x: 1.5 * linear(x)),
}


def draw(design: Design, seed: int) -> dict[str, pd.DataFrame]:
    """A table for each view, and the outcome. Genes fall into ten correlated families."""
    n, rng = design.n, np.random.default_rng(seed)
    clinical = 0.9 * rng.normal(size=(n, 12)) + 0.4 * rng.normal(size=(n, 1))
    clinical[:, 1::4] = clinical[:, 1::4] > 0
    families = rng.normal(size=(n, 10))[:, np.arange(design.n_genes) % 10]
    genes = 0.4 * families + 0.9 * rng.normal(size=families.shape)
    x = np.hstack([clinical, genes])

    early, late = np.exp(design.early(x)), np.exp((design.late or design.early)(x))
    hazard = rng.exponential(size=n)
    time = np.where(hazard < 0.4 * early, hazard / early, 0.4 + (hazard - 0.4 * early) / late)
    last_contact = rng.uniform(0.1, 2, n)
    if design.whole_times:
        time, last_contact = np.ceil(3 * time), np.ceil(3 * last_contact)
    tables = {
        "clinical": pd.DataFrame(clinical).add_prefix("x"),
        "genes": pd.DataFrame(genes).add_prefix("gene"),
        "outcome": pd.DataFrame(
            {"time": np.minimum(time, last_contact), "status": 1 * (time <= last_contact)}
        ),
    }
    return {view: table for view, table in tables.items() if not table.empty}
