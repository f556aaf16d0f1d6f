"""Prepared columns as `auto` sees them: evened out, sorted into views, and ranked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.learn.imputation.conditional import rest_on_many
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.ridge import principal_axes
from prognofuse.predictor.fills import fills_conditionally
from prognofuse.predictor.nodes import Concat, Curves, Linear, Link, Node, Select, chain
from prognofuse.tables.blocks import count_distinct, sorted_quantiles

WIDE = 50  # A view with more columns is summarised, and only its screened columns lead.
_KNOTS, _LEAST_KNOTS = 17, 5
_MOST_CORRELATION = 0.9
_MOST_FACTORS = 10


@dataclass(frozen=True)
class View:
    """Some columns, and their principal axes with the variance along each.

    The first `n_factors` axes have more variance than independent columns reach by chance (the
    Marchenko-Pastur edge).
    """

    columns: Integers
    axes: Floats
    variances: Floats
    n_factors: int

    @classmethod
    def of(cls, values: Floats, columns: Integers) -> Self:
        scores, axes = principal_axes(values[:, columns])
        variances = scores.var(axis=0)
        mean_variance, aspect_ratio = variances.sum() / len(columns), len(columns) / len(values)
        edge = mean_variance * (1 + np.sqrt(aspect_ratio)) ** 2
        return cls(columns, axes, variances, int(np.count_nonzero(variances > 1.1 * edge)))


@dataclass(frozen=True)
class Columns:
    """The training rows after `curves`, centred.

    `leading` lists the columns that may interact and that the forest sees, strongest first.
    `z_scores` are all columns' strengths.
    `estimated` marks the cells that a conditional fill gave, if there is one.
    """

    curves: Curves
    values: Floats
    continuous: np.ndarray
    views: list[View]
    leading: Integers
    z_scores: Floats
    estimated: np.ndarray | None

    @classmethod
    def learn(
        cls,
        rows: Floats,
        prepare: Preparation,
        outcomes: np.ndarray,
        views: list[Integers],
        n_patients: float,
    ) -> Self:
        """A column's strength is its largest correlation with a row of `outcomes`."""
        X = known = prepare.transform(rows)
        estimated = None
        if fills_conditionally(prepare.node_):
            estimated = np.isnan(rows)[:, prepare.source_]
            known = np.where(estimated, np.nan, X)
        curves, values, continuous = _towards_normal_scores(X, known)
        spread = np.maximum(values.std(axis=0), 1e-9)
        correlation = (
            outcomes @ values / np.outer(np.maximum(outcomes.std(axis=1), 1e-9), spread) / len(X)
        )
        z_scores = np.abs(correlation).max(axis=0) * np.sqrt(n_patients)
        kept = [v if len(v) <= WIDE else _bonferroni_screen(values, z_scores, v) for v in views]
        leading = np.unique(np.concatenate(kept)).astype(np.int64)
        leading = leading[np.argsort(-z_scores[leading], kind="stable")]
        with_axes = [View.of(values, view) for view in views]
        return cls(curves, values, continuous, with_axes, leading, z_scores, estimated)

    def shows_small_effects(self, view: View) -> bool:
        """Many small effects cannot be learnt from unrelated columns that outnumber patients."""
        return view.n_factors > 0 or len(view.columns) <= max(WIDE, len(self.values))


def forest_inputs(data: Columns, units: Integers) -> Node:
    """What the forest sees: leading columns, and wide views' factors with a column for each."""
    columns, factors = [data.leading], []
    for view in (view for view in data.views if len(view.columns) > WIDE and view.n_factors):
        axes = view.axes[:, : min(_MOST_FACTORS, view.n_factors)]
        squares = np.zeros((units.max() + 1, axes.shape[1]))
        np.add.at(squares, units, (data.values[:, view.columns] @ axes) ** 2)
        if (axes := axes[:, rest_on_many(squares)]).size == 0:
            continue
        scores = Linear(weights=axes, intercept=np.zeros(axes.shape[1]))
        factors.append(chain(Select(columns=view.columns), scores))
        # A column's correlation with a factor is its loading over its standard deviation.
        spread = np.maximum(data.values[:, view.columns].std(axis=0), 1e-9)
        columns.append(view.columns[np.abs(axes / spread[:, None]).argmax(axis=0)])
    chosen = np.unique(np.concatenate(columns))
    if len(chosen) == 0 or (len(chosen) == data.values.shape[1] and not factors):
        return _to_known_values(data, np.arange(data.values.shape[1])) or Link(link="identity")
    return Concat.model_validate({"parts": (columns_for_trees(data, chosen), *factors)})


def columns_for_trees(data: Columns, columns: Integers) -> Node:
    """These columns, with no estimate that a tree could tell from a finding's known values."""
    select, rounding = Select(columns=columns), _to_known_values(data, columns)
    return chain(select, rounding) if rounding else select


def _to_known_values(data: Columns, columns: Integers) -> Node | None:
    """With a conditional fill, a step that rounds a finding's or grade's estimates to its values.

    A tree could otherwise cut out the fractions, and so learn from the mere emptiness of a cell.
    """
    if data.estimated is None:
        return None
    values, estimated = data.values[:, columns], data.estimated[:, columns]
    lowest, highest = data.curves.values[[0, -1]][:, columns]
    knots = np.linspace(lowest, highest, 2 * (_LEAST_KNOTS - 2))
    heights = knots.copy()
    for j in np.flatnonzero(estimated.any(axis=0)):
        known = np.unique(values[~estimated[:, j], j])
        if 1 < len(known) < _LEAST_KNOTS:
            # Each step rises over a hair's breadth, midway between two values.
            middles = np.repeat((known[:-1] + known[1:]) / 2, 2)
            middles[1::2] += 1e-9
            spare = (0, len(knots) - len(middles))
            knots[:, j] = np.pad(middles, spare, mode="edge")
            heights[:, j] = np.pad(np.repeat(known, 2)[1:-1], spare, mode="edge")
    return None if np.array_equal(knots, heights) else Curves(knots=knots, values=heights)


def _towards_normal_scores(X: Floats, known: Floats) -> tuple[Curves, Floats, np.ndarray]:
    """Move measurements halfway to their normal scores, which tames skew and outliers.

    Measurements get a standard deviation of 1. Columns of few values keep their shape and get a
    range of 2, so that a rare finding weighs less than a common one. Values are counted in `known`,
    which is X without the estimated cells.
    """
    tail = ndtri(np.clip(5 / len(X), 0.002, 0.01))
    scores = np.linspace(tail, -tail, _KNOTS)
    ordered = _sorted_columns(X)
    knots = sorted_quantiles(ordered, ndtr(scores))
    tied = knots[:, None] == knots  # Equal knots share the mean of their normal scores.
    normal = np.einsum("k,jkc->jc", scores, tied) / tied.sum(axis=1)
    counted = ordered if known is X else _sorted_columns(known)
    distinct = np.minimum(count_distinct(counted), count_distinct(knots))
    continuous = distinct >= _LEAST_KNOTS

    knots = np.where(continuous, knots, np.linspace(ordered[0], ordered[-1], _KNOTS))
    del ordered, counted
    heights = np.where(continuous, knots + normal, knots)
    values = Curves(knots=knots, values=heights)(X)
    centre = values.mean(axis=0)
    scale = np.maximum(np.where(continuous, values.std(axis=0), np.ptp(heights, axis=0) / 2), 1e-9)
    values -= centre
    values /= scale
    return Curves(knots=knots, values=(heights - centre) / scale), values, continuous


def _sorted_columns(X: Floats) -> Floats:
    """With empty cells last. A column sorts quickest where its cells lie side by side."""
    ordered = X.copy(order="F")
    ordered.sort(axis=0)
    return ordered


def _bonferroni_screen(values: Floats, z_scores: Floats, view: Integers) -> list[int]:
    """Columns tied to the outcome beyond chance for a view of this size, without near repeats."""
    most = np.clip(len(values) // 50, 5, WIDE)
    passing = view[z_scores[view] > -ndtri(0.05 / len(view))]
    kept: list[int] = []
    directions = np.empty((0, len(values)))
    for column in passing[np.argsort(-z_scores[passing], kind="stable")]:
        direction = values[:, column] / np.linalg.norm(values[:, column])
        if (np.abs(directions @ direction) < _MOST_CORRELATION).all():
            kept.append(column)
            directions = np.vstack([directions, direction])
        if len(kept) == most:
            break
    return kept
