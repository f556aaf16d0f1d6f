"""The terms of `auto`'s regressions, in blocks that each have a prior."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from prognofuse.learn.bayes.columns import WIDE, Columns, View
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.predictor.nodes import Node, Products, chain

MOST_PAIRED = 28
_MOST_AXES, _MOST_BENT = 1000, 100
_CELLS_AT_ONCE = 2**19


class Prior(NamedTuple):
    """Three normals centred on 0, by their standard deviations in log odds, and their odds."""

    spreads: tuple[float, float, float]
    odds: tuple[float, float, float]


def _diffuse_prior(share: float) -> Prior:
    """For the standard deviation of a view's whole score: slight, moderate or strong."""
    return Prior((0.1 * share, 0.4 * share, share), (0.5, 1, 1))


def sparse_prior(small: float, large: float, null_odds: float) -> Prior:
    """For one term: none, a small or a large effect. The data update the odds."""
    return Prior((0, small, large), (null_odds, 1, 0.5))


class Block(NamedTuple):
    """Terms with one prior: the expanded `columns`, times `mix` if that is given."""

    columns: Integers
    mix: Floats | None
    prior: Prior
    dense: bool = False

    @property
    def size(self) -> int:
        return len(self.columns) if self.mix is None else self.mix.shape[1]


class Terms(NamedTuple):
    """Blocks of the columns that `expand` gives. Block b is `design[bounds[b]:bounds[b + 1]]`."""

    expand: Node
    width: int  # Of what `expand` gives.
    blocks: list[Block]
    bounds: Integers
    design: np.ndarray
    centre: Floats

    @classmethod
    def of(cls, values: Floats, expand: Node, blocks: list[Block]) -> Self:
        bounds = np.cumsum([1, *(block.size for block in blocks)])
        width = expand.output_width(values.shape[1])
        return cls(expand, width, blocks, bounds, *_design(values, expand, blocks, bounds))

    def priors(self, variance_factor: float = 1.0) -> tuple[Any, ...]:
        """The bounds, and each block's kind, variances and odds, as `gibbs` reads them."""
        dense = np.array([block.dense for block in self.blocks], dtype=bool)
        spreads = np.array([block.prior.spreads for block in self.blocks], dtype=np.float64)
        odds = np.array([block.prior.odds for block in self.blocks], dtype=np.float64)
        return (
            self.bounds,
            dense,
            variance_factor * spreads.reshape(-1, 3) ** 2,
            odds.reshape(-1, 3),
        )

    def coefficients(self, posterior: Floats) -> tuple[Floats, Floats]:
        """Weights on the expanded columns, and intercepts, from each score's row of terms."""
        weights = np.zeros((self.width, len(posterior)))
        for block, own in zip(self.blocks, np.split(posterior.T, self.bounds)[1:], strict=False):
            weights[block.columns] += own if block.mix is None else block.mix @ own
        return weights, posterior[:, 0] - posterior @ self.centre


def all_terms(data: Columns, most_paired: int = MOST_PAIRED) -> Terms:
    """Main effects, bends, and the products of the strongest columns."""
    expand, extra = _bends_and_pairs(data, most_paired)
    return Terms.of(data.values, expand, [*_main_effects(data), *extra])


def _main_effects(data: Columns) -> Iterator[Block]:
    """Each view may act through a few large effects or many small ones; so may all together.

    Many small effects cannot be learnt from unrelated columns that outnumber the patients.
    """
    for view in data.views:
        yield Block(view.columns, None, sparse_prior(0.15, 0.5, 1.5 * len(view.columns)))
    most_columns = max(WIDE, len(data.values))
    diffuse = [view for view in data.views if view.n_factors or len(view.columns) <= most_columns]
    for view in diffuse:
        yield _ridge(view, _diffuse_prior(len(diffuse) ** -0.75))
    if len(diffuse) > 1:
        joined = np.unique(np.concatenate([view.columns for view in diffuse]))
        yield _ridge(View.of(data.values, joined), _diffuse_prior(1))


def _ridge(view: View, prior: Prior) -> Block:
    total = view.variances.sum()
    kept = min(_MOST_AXES, np.searchsorted(np.cumsum(view.variances), 0.995 * total) + 1)
    return Block(view.columns, view.axes[:, :kept] / np.sqrt(max(total, 1e-12)), prior, dense=True)


def _bends_and_pairs(data: Columns, most_paired: int) -> tuple[Node, list[Block]]:
    """Squares and cubes of leading measurements, and products of the strongest columns.

    Columns picked from a view with under five patients a column are too often lucky to get these.
    """
    n_rows, width = data.values.shape
    flexible = data.leading
    for view in (view for view in data.views if len(view.columns) > max(WIDE, n_rows / 5)):
        flexible = flexible[~np.isin(flexible, view.columns)]
    bent = flexible[data.continuous[flexible]][:_MOST_BENT]
    paired = flexible[:most_paired]
    first, second = (paired[side] for side in np.triu_indices(len(paired), 1))
    squares = width + np.arange(len(bent))
    pairs = width + len(bent) + np.arange(len(first))
    cubes = squares + len(bent) + len(first)
    expand = chain(
        Products(first=np.append(bent, first), second=np.append(bent, second)),
        Products(first=bent, second=squares),
    )
    blocks = []
    if len(bent):
        powers, mix = np.concatenate([bent, squares, cubes]), _orthogonal(data.values[:, bent])
        blocks.append(Block(powers, mix, sparse_prior(0.1, 0.3, 2 * len(bent))))
    if len(pairs):
        blocks.append(Block(pairs, None, sparse_prior(0.15, 0.4, max(2, len(pairs) / 2))))
    return expand, blocks


def _orthogonal(values: Floats) -> Floats:
    """Weights on [x, x^2, x^3] for each column's orthonormal quadratic and cubic."""
    size = values.shape[1]
    mix = np.zeros((3, size, 2, size))
    for j, x in enumerate(values.T):
        covariance = np.cov([x, x * x, x * x * x]) + 1e-6 * np.eye(3)
        mix[:, j, :, j] = np.linalg.inv(np.linalg.cholesky(covariance)).T[:, 1:]
    return mix.reshape(3 * size, 2 * size)


def _design(
    values: Floats, expand: Node, blocks: list[Block], bounds: Integers
) -> tuple[np.ndarray, Floats]:
    """The centred terms as rows, under a row of ones, and the means that were taken off."""
    design = np.ones((bounds[-1], len(values)), dtype=np.float32)
    step = max(256, _CELLS_AT_ONCE // len(design))
    for start in range(0, len(values), step):
        expanded = expand(values[start : start + step])
        for block, low in zip(blocks, bounds, strict=False):
            terms = expanded.take(block.columns, axis=1)
            terms = terms if block.mix is None else terms @ block.mix
            design[low : low + block.size, start : start + step] = terms.T
    centre = np.append(0, design[1:].mean(axis=1, dtype=np.float64))
    design -= centre[:, None].astype(np.float32)
    return design, centre
