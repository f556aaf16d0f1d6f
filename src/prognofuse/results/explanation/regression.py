"""A fitted regression in the columns' own units, whatever its link."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Codes, Floats
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Linear, Node, Prepare, chain
from prognofuse.predictor.nodes.basis import Splines, cubic_terms, knots_by_term
from prognofuse.tables.blocks import column_blocks

_KNOT_FIGURES = 11


class EquationParts(NamedTuple):
    prepare: Prepare
    splines: Splines | None
    linear: Linear
    rest: list[Node]


def equation_parts(root: Node) -> EquationParts | None:
    """The nodes of a model that begins with a regression of its columns; None for any other."""
    match chain(root).parts:
        case (Prepare() as prepare, Linear() as linear, *rest):
            return EquationParts(prepare, None, linear, list(rest))
        case (Prepare() as prepare, Splines() as splines, Linear() as linear, *rest):
            return EquationParts(prepare, splines, linear, list(rest))
    return None


@dataclass(frozen=True)
class Effect:
    """What one column adds to a linear predictor."""

    column: str
    view: str
    levels: tuple[str, ...]
    coefficients: Floats  # one for each level; or a number's, and then its cubic terms'
    values: Floats  # the cohort's, with empty cells filled
    sd: float | None  # of a number
    reference: int = 0  # the level that adds nothing
    knots: Floats = field(default_factory=lambda: np.empty(0))  # of a spline

    @property
    def contributions(self) -> Floats:
        return self.at(self.values)

    def at(self, values: Floats) -> Floats:
        if self.levels:
            return self.coefficients[values.astype(np.intp)]
        if not len(self.knots):
            return self.coefficients[0] * values
        cubic = cubic_terms(values[:, None], knots_by_term(self.knots))
        return self.coefficients[0] * values + cubic @ self.coefficients[1:]


class LinearPredictor(NamedTuple):
    intercept: float
    effects: list[Effect]

    def terms(self, ratio: str) -> Iterator[dict[str, Any]]:
        """Each term's fields in results.json, where its exponential is called `ratio`."""
        for effect in self.effects:
            for index, coefficient in enumerate(effect.coefficients):
                if effect.levels and index == effect.reference:
                    continue
                with np.errstate(over="ignore"):  # Per unit of a tiny-valued feature, it is null.
                    per_unit = np.exp(coefficient) or None
                    per_sd = None if effect.sd is None else np.exp(coefficient * effect.sd)
                term = {
                    "column": effect.column,
                    "view": effect.view,
                    "level": effect.levels[index] if effect.levels else None,
                    "reference": effect.levels[effect.reference] if effect.levels else None,
                    "coefficient": coefficient,
                    ratio: per_unit,
                    "sd": effect.sd,
                    f"{ratio}_per_sd": per_sd,
                }
                if len(effect.knots):  # No term of a spline can change alone, so none has a ratio.
                    term |= dict.fromkeys([ratio, "sd", f"{ratio}_per_sd"])
                    term |= {"knots": effect.knots.tolist(), "cubic": index}
                yield term


def _standard_deviations(X: Floats, columns: Codes) -> dict[int, float]:
    sds: dict[int, float] = {}
    for block in column_blocks(len(X), len(columns)):
        values = np.nanstd(X[:, columns[block]], axis=0, ddof=1)
        sds.update(zip(columns[block].tolist(), values.tolist(), strict=True))
    return sds


class Regression:
    """A model's equations, and the cohort's values of its inputs."""

    def __init__(
        self, cohort: Cohort, model: Model, parts: EquationParts, references: Mapping[str, str]
    ) -> None:
        prepare, self.splines, self.references = parts.prepare, parts.splines, references
        self.prepare, self.columns = prepare, list(model.columns.items())
        self.views = [cohort.columns[key].view for key in model.columns]
        self.X = model.encode(cohort.frame).values
        self.sds = _standard_deviations(self.X, np.unique(prepare.source[prepare.level < 0]))
        self.outputs: dict[int, list[int]] = {}  # input -> the prepared columns made from it
        for output, source in enumerate(prepare.source.tolist()):
            self.outputs.setdefault(source, []).append(output)
        self.fills = {j: float(prepare.fill[made[0]]) for j, made in self.outputs.items()}

    def fill(self) -> dict[str, float | str]:
        """What stands in for an empty cell, by column."""
        named = ((*self.columns[j], value) for j, value in self.fills.items())
        return {key: c.rule.levels[int(v)] if c.rule.levels else v for key, c, v in named}

    def limits(self) -> dict[str, tuple[float, float]]:
        """The least and most that a number counts as, by column, if the model has such limits."""
        prepare = self.prepare
        if not len(prepare.least):
            return {}
        least, most = prepare.centre + prepare.scale * np.array([prepare.least, prepare.most])
        return {
            self.columns[j][0]: (float(least[output]), float(most[output]))
            for j, (output, *_) in self.outputs.items()
            if prepare.level[output] < 0
        }

    def predictor(self, weights: Floats, intercept: float) -> LinearPredictor:
        """From one output's weights. A reference level, by default the first, adds nothing."""
        weights, cubic_weights = np.split(weights, [len(self.prepare.source)])
        slopes = weights / self.prepare.scale
        intercept, effects = intercept - self.prepare.centre @ slopes, []
        for j, made in self.outputs.items():
            (key, column), observed, coefficients = self.columns[j], self.X[:, j], slopes[made]
            values, levels = (
                np.where(np.isnan(observed), self.fills[j], observed),
                column.rule.levels,
            )
            if levels:
                by_level = np.bincount(self.prepare.level[made], coefficients, len(levels))
                reference = levels.index(self.references.get(key, levels[0]))
                intercept += by_level[reference]
                by_level = by_level - by_level[reference]
                effect = Effect(key, self.views[j], levels, by_level, values, None, reference)
            else:
                knots, cubic = self._spline(made[0], cubic_weights)
                coefficients = np.append(coefficients, cubic)
                sd = self.sds[j]
                effect = Effect(key, self.views[j], (), coefficients, values, sd, knots=knots)
            effects.append(effect)
        return LinearPredictor(float(intercept), effects)

    def _spline(self, output: int, weights: Floats) -> tuple[Floats, Floats]:
        """A prepared column's knots and cubic terms' coefficients, in its own units, if any."""
        if self.splines is None:
            return np.empty(0), np.empty(0)
        own, scale = self.splines.source == output, self.prepare.scale[output]
        distances = scale * np.unique(self.splines.knots[own])
        # Rounding takes off what scaling added, so a knot at 0 is 0 again.
        decimals = _KNOT_FIGURES - int(np.log10(scale))
        return np.round(self.prepare.centre[output] + distances, decimals), weights[own] / scale
