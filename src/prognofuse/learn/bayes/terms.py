"""The terms of `auto`'s regressions, in blocks that each have a prior."""

from collections.abc import Iterator
from typing import NamedTuple, Self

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
    """A constant, then blocks of the columns that `expand` gives. Block b starts at `bounds[b]`."""

    expand: Node
    width: int  # Of what `expand` gives.
    blocks: list[Block]
    bounds: Integers

    @classmethod
    def of(cls, n_columns: int, expand: Node, blocks: list[Block]) -> Self:
        bounds = np.cumsum([1, *(block.size for block in blocks)])
        return cls(expand, expand.output_width(n_columns), blocks, bounds)

    def expanded(self, values: Floats) -> Iterator[tuple[slice, np.ndarray]]:
        """A few rows at a time, in single precision."""
        step = max(256, _CELLS_AT_ONCE // self.width)
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            yield rows, self.expand(values[rows].astype(np.float32))

    def design(self, values: Floats) -> tuple[np.ndarray, Floats]:
        """The centred terms as rows, under a row of ones, and the means that were taken off."""
        design = np.ones((self.bounds[-1], len(values)), dtype=np.float32)
        mixes = [None if b.mix is None else b.mix.astype(np.float32) for b in self.blocks]
        for rows, expanded in self.expanded(values):
            for block, mix, low in zip(self.blocks, mixes, self.bounds, strict=False):
                terms = expanded.take(block.columns, axis=1).T
                design[low : low + block.size, rows] = terms if mix is None else mix.T @ terms
        centre = np.append(0, design[1:].mean(axis=1, dtype=np.float64))
        design -= centre[:, None].astype(np.float32)
        return design, centre

    def coefficients(self, posterior: Floats, centre: Floats) -> tuple[Floats, Floats]:
        """Weights on the expanded columns, and intercepts, from each score's row of terms."""
        weights = np.zeros((self.width, len(posterior)))
        for block, own in zip(self.blocks, np.split(posterior.T, self.bounds)[1:], strict=False):
            weights[block.columns] += own if block.mix is None else block.mix @ own
        return weights, posterior[:, 0] - posterior @ centre


def all_terms(data: Columns, most_paired: int = MOST_PAIRED) -> Terms:
    """Main effects, bends, and the products of the strongest columns."""
    expand, extra = _bends_and_pairs(data, most_paired)
    return Terms.of(data.values.shape[1], expand, [*_main_effects(data), *extra])


def _main_effects(data: Columns) -> Iterator[Block]:
    """Each view may act through a few large effects or many small ones; so may all together."""
    for view in data.views:
        yield Block(view.columns, None, sparse_prior(0.15, 0.5, 1.5 * len(view.columns)))
    diffuse = [view for view in data.views if data.shows_small_effects(view)]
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
    covariances = np.empty((size, 3, 3))
    for j, x in enumerate(np.ascontiguousarray(values.T)):
        powers = np.array([x, x * x, x * x * x])
        powers -= powers.sum(axis=1, keepdims=True) / len(x)
        covariances[j] = powers @ powers.T / max(len(x) - 1, 1)
    whitening = np.linalg.inv(np.linalg.cholesky(covariances + 1e-6 * np.eye(3)))
    mix, each = np.zeros((3, size, 2, size)), np.arange(size)
    mix[:, each, :, each] = whitening[:, 1:].transpose(0, 2, 1)
    return mix.reshape(3 * size, 2 * size)
