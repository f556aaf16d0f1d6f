"""Optimisers that learn nothing from their trials."""

from dataclasses import dataclass

import numpy as np

from prognofuse.learn.core.data import Floats
from prognofuse.learn.search.trials import Optimiser, Trials

_ROUND = 10


@dataclass(frozen=True)
class Grid(Optimiser):
    """Every listed value, crossed with `points` even steps along each range."""

    points: int = 5

    def search(self, trials: Trials, rng: np.random.Generator) -> None:
        _score_in_rounds(trials, trials.space.grid(self.points))


@dataclass(frozen=True)
class RandomSearch(Optimiser):
    """Uniform draws."""

    n_trials: int = 50

    def search(self, trials: Trials, rng: np.random.Generator) -> None:
        _score_in_rounds(trials, trials.space.draw(self.n_trials, rng))


def _score_in_rounds(trials: Trials, positions: Floats) -> None:
    for first in range(0, len(positions), _ROUND):
        trials.score(positions[first : first + _ROUND])
        trials.end_round()
