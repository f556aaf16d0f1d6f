"""Particle swarms (Kennedy and Eberhart, 1995) with falling inertia (Shi and Eberhart, 1998)."""

from dataclasses import dataclass

import numpy as np

from prognofuse.learn.search.trials import Optimiser, Trials


@dataclass(frozen=True)
class Swarm(Optimiser):
    """`v <- w v + pull r1 (own best - x) + pull r2 (swarm best - x)`.

    It proposes `n_particles * n_rounds` candidates; the random start is the first round.

    Parameters
    ----------
    inertia : (float, float), default=(0.9, 0.4)
        `w` at the first and the last move.
    max_speed : float, default=0.2
        The longest move along an axis, as a share of its range.
    """

    n_particles: int = 50
    n_rounds: int = 150
    inertia: tuple[float, float] = (0.9, 0.4)
    pull: float = 2.0
    max_speed: float = 0.2

    def search(self, trials: Trials, rng: np.random.Generator) -> None:
        space = trials.space
        limit = self.max_speed * (space.high - space.low)
        position = space.snap(space.draw(self.n_particles, rng))
        velocity = rng.uniform(-limit, limit, position.shape)
        own_best, own_fitness = position.copy(), trials.score(position)
        trials.end_round()
        for inertia in np.linspace(*self.inertia, self.n_rounds - 1):
            r1, r2 = rng.random((2, *position.shape))
            swarm_best = own_best[own_fitness.argmax()]
            pulls = r1 * (own_best - position) + r2 * (swarm_best - position)
            velocity = np.clip(inertia * velocity + self.pull * pulls, -limit, limit)
            position = space.snap(position + velocity)
            fitness = trials.score(position)
            fitter = fitness > own_fitness
            own_best[fitter], own_fitness[fitter] = position[fitter], fitness[fitter]
            trials.end_round()
