"""The artificial bee colony (Karaboga, 2005), and as improved by Ye, Tao, Chen and Wu (2023)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from prognofuse.learn.core.data import Floats
from prognofuse.learn.search.space import Space
from prognofuse.learn.search.trials import Optimiser, Trials


@dataclass(frozen=True)
class Colony(Optimiser):
    """Employed bees, onlookers and scouts.

    It proposes `n_sources * (1 + 2 * n_rounds)` candidates, and one more for each source that is
    redrawn. The bees of one kind move at once, so that their candidates can be trained together.

    Parameters
    ----------
    limit : int, default=20
        A source is redrawn after this many tries that together gain less than `min_gain`, or
        gain nothing.
    """

    n_sources: int = 20
    n_rounds: int = 50
    limit: int = 20
    min_gain: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_sources < 2:
            raise ValueError("A colony needs at least 2 sources, since each moves by a partner.")

    def start(self, space: Space, rng: np.random.Generator) -> Floats:
        """The first sources."""
        return space.draw(self.n_sources, rng)

    def step_weight(self, round_: int, spread: float, last_spread: float) -> float:
        """The factor on this round's moves, given the standard deviations of fitness."""
        return 1.0

    def search(self, trials: Trials, rng: np.random.Generator) -> None:
        hive = _Hive(trials, self.start(trials.space, rng), self.min_gain, rng)
        trials.end_round()
        last_spread = float(hive.fitness.std())
        for round_ in range(1, self.n_rounds + 1):
            spread = float(hive.fitness.std())
            weight, last_spread = self.step_weight(round_, spread, last_spread), spread
            hive.forage(np.arange(self.n_sources), weight)
            onlookers = rng.choice(self.n_sources, self.n_sources, p=_roulette(hive.fitness))
            hive.forage(onlookers, weight)
            hive.redraw(np.flatnonzero(hive.tries >= self.limit))
            trials.end_round()


@dataclass(frozen=True)
class ImprovedColony(Colony):
    """A colony with a chaotic start, and moves that shrink at a pace set by its diversity.

    Parameters
    ----------
    chaos : float, default=10
        `a` of the ICMIC map `z <- sin(a / z)`.
    inertia : (float, float), default=(0.9, 0.4)
        The greatest and least weight of a move.
    damping : float, default=0.5
        How abruptly the weight falls.
    """

    min_gain: float = 0.01
    chaos: float = 10.0
    inertia: tuple[float, float] = (0.9, 0.4)
    damping: float = 0.5

    def start(self, space: Space, rng: np.random.Generator) -> Floats:
        orbit = [rng.uniform(0.1, 1, len(space.low))]
        for _ in range(self.n_sources):
            orbit.append(np.sin(self.chaos / orbit[-1]))
        return space.low + (np.array(orbit[1:]) + 1) / 2 * (space.high - space.low)

    def step_weight(self, round_: int, spread: float, last_spread: float) -> float:
        pace = np.clip(spread / last_spread, 0.5, 2) if last_spread else 1
        fallen = expit(10 * self.damping * (2 * round_ / (pace * self.n_rounds) - 1))
        most, least = self.inertia
        return float(most - (most - least) * fallen)


class _Hive:
    """The sources, their fitness, and the tries since each last gained enough."""

    def __init__(
        self, trials: Trials, sources: Floats, min_gain: float, rng: np.random.Generator
    ) -> None:
        self.trials, self.sources, self.min_gain, self.rng = trials, sources, min_gain, rng
        self.fitness = trials.score(sources)
        self.baseline = self.fitness.copy()
        self.tries = np.zeros(len(sources), dtype=int)

    def forage(self, visited: np.ndarray, weight: float) -> None:
        """Move one coordinate of each visited source, and keep the fitter."""
        n_sources, n_axes = self.sources.shape
        bees, space = np.arange(len(visited)), self.trials.space
        axis = self.rng.integers(n_axes, size=len(bees))
        partner = (visited + self.rng.integers(1, n_sources, len(bees))) % n_sources
        moved = self.sources[visited]
        apart = moved[bees, axis] - self.sources[partner, axis]
        moved[bees, axis] += weight * self.rng.uniform(-1, 1, len(bees)) * apart
        moved = moved.clip(space.low, space.high)
        for source, position, fitness in zip(visited, moved, self.trials.score(moved), strict=True):
            if fitness > self.fitness[source]:
                self.sources[source], self.fitness[source] = position, fitness
            self.tries[source] += 1
            gain = self.fitness[source] - self.baseline[source]
            if gain > 0 and gain >= self.min_gain:
                self.baseline[source], self.tries[source] = self.fitness[source], 0

    def redraw(self, spent: np.ndarray) -> None:
        self.sources[spent] = self.trials.space.draw(len(spent), self.rng)
        self.baseline[spent] = self.fitness[spent] = self.trials.score(self.sources[spent])
        self.tries[spent] = 0


def _roulette(fitness: Floats) -> Floats | None:
    """Chances in proportion to fitness, counted from the least fit if any is negative."""
    shifted = fitness - min(0, fitness.min())
    return shifted / shifted.sum() if shifted.any() else None
