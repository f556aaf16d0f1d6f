"""A Markov chain over a regression's coefficients, which visits most often those that matter."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prognofuse.learn.bayes import gibbs
from prognofuse.learn.bayes.terms import Terms
from prognofuse.learn.core.data import Floats

_INTERCEPT_VARIANCE = 25.0
_ALWAYS_VISITED = 0.4  # The influence from which a term is redrawn in every sweep.
_LEAST_VISITS = 16


class Rows(NamedTuple):
    """In float32, where a row's log likelihood is `score * (target - weight * score / 2)`."""

    weight: np.ndarray
    target: np.ndarray
    score: np.ndarray
    scratch: np.ndarray


class Chain:
    """The coefficients of `terms` for each score, with prior variances times `variance_factor`.

    Most terms of a sparse block are 0 in nearly every draw. So the burn-in gives each term visits
    in proportion to the root of its influence, as Neyman's allocation would. The schedule is then
    fixed, so the chain's distribution is still the posterior.
    """

    def __init__(
        self, terms: Terms, n_scores: int, variance_factor: float, rng: np.random.Generator
    ) -> None:
        self.rng = rng
        priors = [block.prior for block in terms.blocks]
        self._blocks = blocks = np.zeros(1 + len(priors), gibbs.BLOCK)
        blocks["high"], blocks["low"][1:] = terms.bounds, terms.bounds[:-1]
        blocks["dense"] = [False, *(block.dense for block in terms.blocks)]
        variances = [variance_factor * np.square(prior.spreads) for prior in priors]
        blocks["variances"] = [np.full(3, _INTERCEPT_VARIANCE), *variances]
        blocks["tally"] = [(1, 1, 1), *(prior.odds for prior in priors)]
        self._sizes, sparse = blocks["high"] - blocks["low"], blocks["dense"] == 0
        blocks["tally"][sparse, 0] += n_scores * self._sizes[sparse]  # All start in component 0.
        self._scales = np.tile(np.where(sparse, 1.0, 0.0), (n_scores, 1))
        self._terms = np.zeros((n_scores, terms.bounds[-1]), gibbs.TERM)
        self._of_score = list(zip(self._scales, self._terms, strict=True))
        self._sweep = 0
        self._most_draws = int(terms.bounds[-1]) + 2 * len(blocks)  # That one call can spend.
        self._noise = np.zeros((2, 4 * self._most_draws + 4096))
        self._used = self._noise.shape[1]

    def run(self, sweeps: int) -> Iterator[int]:
        """Number the sweeps, in each of which the caller redraws every score.

        Those of the burn-in are negative. A further run starts from the last draw.
        """
        burn_in = sweeps // 4
        self._terms["period"] = 1
        self._forget()
        for sweep in range(sweeps):
            if sweep == burn_in or (8 <= sweep < burn_in and sweep.bit_count() == 1):
                self._schedule(longest=min(sweep / 4, (sweeps - burn_in) / _LEAST_VISITS))
            if sweep == burn_in:
                self._forget()
            self._sweep = sweep
            yield sweep - burn_in

    def redraw(self, score: int, design: np.ndarray, rows: Rows) -> None:
        """Redraw one score's coefficients. `design` has a float32 row for each term."""
        if self._used + self._most_draws > self._noise.shape[1]:
            self.rng.standard_normal(out=self._noise[0, : self._used])
            self.rng.random(out=self._noise[1, : self._used])
            self._used = 0
        state = self._blocks, *self._of_score[score], self._sweep
        # numba reads a plain tuple's type several times as fast as a named one's.
        self._used = gibbs.sweep_terms(design, tuple(rows), *state, self._noise, self._used)

    def draw(self) -> Floats:
        """The present coefficients, with a row for each score."""
        return self._terms["beta"] * np.repeat(self._scales, self._sizes, axis=1)

    def mean(self) -> Floats:
        """The mean of the conditional means since the burn-in (Rao-Blackwell)."""
        return self._terms["sum_of_means"] / self._terms["visits"]

    def _schedule(self, longest: float) -> None:
        influence = self._terms["sum_of_influences"] / np.maximum(self._terms["visits"], 1)
        periods = np.sqrt(_ALWAYS_VISITED / np.maximum(influence, 1e-12)).clip(1, max(longest, 1))
        self._terms["period"] = 2 ** np.log2(periods).astype(np.int64)

    def _forget(self) -> None:
        for name in ("visits", "sum_of_means", "sum_of_influences"):
            self._terms[name] = 0
