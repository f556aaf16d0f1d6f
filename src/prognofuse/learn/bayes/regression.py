"""Logistic regression averaged over how much each view, column, bend and interaction matters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prognofuse.learn.bayes import gibbs
from prognofuse.learn.bayes.columns import WIDE, Columns, View
from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.core.export import regression_node
from prognofuse.predictor.nodes import Node, Products, chain

_MOST_AXES, _MOST_BENT, _MOST_PAIRED = 1000, 100, 28
_CELLS_AT_ONCE = 2**21


class Prior(NamedTuple):
    """Three normals centred on 0, by their standard deviations in log odds, and their odds."""

    spreads: tuple[float, float, float]
    odds: tuple[float, float, float]


def _diffuse(share: float) -> Prior:
    """For the standard deviation of a view's whole score: slight, moderate or strong."""
    return Prior((0.1 * share, 0.4 * share, share), (0.5, 1, 1))


def _sparse(small: float, large: float, null_odds: float) -> Prior:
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


class Regression(NamedTuple):
    """A node that reads evened-out columns, and each training row's held-out risks."""

    node: Node
    held_out: Floats


def fit_regression(
    data: Columns, y: Integers, groups: Integers, counts: Floats, sweeps: int, seed: int
) -> Regression:
    """Sample the posterior, and keep its mean coefficients."""
    expand, extra = _bends_and_pairs(data)
    blocks = [*_main_effects(data), *extra]
    bounds = np.cumsum([1, *(block.size for block in blocks)])
    design, centre = _design(data.values, expand, blocks, bounds)

    n_classes = int(y.max()) + 1
    n_scores = 1 if n_classes == 2 else n_classes
    # Log odds are the difference of two scores, where every class has one.
    variances = np.square([block.prior.spreads for block in blocks]) / (1 if n_scores == 1 else 2)
    odds = np.array([block.prior.odds for block in blocks], dtype=np.float64)
    dense = np.array([block.dense for block in blocks])
    posterior, held_out = np.zeros((n_scores, len(design))), np.zeros((len(y), n_classes))
    rows = (design, y.astype(np.int64), counts, groups.astype(np.int64))
    gibbs.sample(*rows, bounds, dense, variances, odds, sweeps, seed, posterior, held_out)

    weights = np.zeros((expand.output_width(data.values.shape[1]), n_scores))
    for block, own in zip(blocks, np.split(posterior.T, bounds)[1:], strict=False):
        weights[block.columns] += own if block.mix is None else block.mix @ own
    node = chain(expand, regression_node(weights, posterior[:, 0] - posterior @ centre))
    return Regression(node, held_out / held_out.sum(axis=1, keepdims=True))


def _main_effects(data: Columns) -> Iterator[Block]:
    """Each view may act through a few large effects or many small ones; so may all together.

    Many small effects cannot be learnt from unrelated columns that outnumber the patients.
    """
    for view in data.views:
        yield Block(view.columns, None, _sparse(0.15, 0.5, 1.5 * len(view.columns)))
    most_columns = max(WIDE, len(data.values))
    diffuse = [view for view in data.views if view.n_factors or len(view.columns) <= most_columns]
    for view in diffuse:
        yield _ridge(view, _diffuse(len(diffuse) ** -0.75))
    if len(diffuse) > 1:
        joined = np.unique(np.concatenate([view.columns for view in diffuse]))
        yield _ridge(View.of(data.values, joined), _diffuse(1))


def _ridge(view: View, prior: Prior) -> Block:
    total = view.variances.sum()
    kept = min(_MOST_AXES, np.searchsorted(np.cumsum(view.variances), 0.995 * total) + 1)
    return Block(view.columns, view.axes[:, :kept] / np.sqrt(max(total, 1e-12)), prior, dense=True)


def _bends_and_pairs(data: Columns) -> tuple[Node, list[Block]]:
    """Squares and cubes of leading measurements, and products of the strongest columns.

    Columns picked from a view with under five patients a column are too often lucky to get these.
    """
    n_rows, width = data.values.shape
    flexible = data.leading
    for view in (view for view in data.views if len(view.columns) > max(WIDE, n_rows / 5)):
        flexible = flexible[~np.isin(flexible, view.columns)]
    bent = flexible[data.continuous[flexible]][:_MOST_BENT]
    paired = flexible[:_MOST_PAIRED]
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
        blocks.append(Block(powers, mix, _sparse(0.1, 0.3, 2 * len(bent))))
    if len(pairs):
        blocks.append(Block(pairs, None, _sparse(0.15, 0.4, max(2, len(pairs) / 2))))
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
