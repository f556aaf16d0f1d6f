"""A fitted regression in the columns' own units, whatever its link."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Floats
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Prepare


@dataclass(frozen=True)
class Effect:
    """What one column adds to a linear predictor."""

    column: str
    view: str
    levels: tuple[str, ...]
    coefficients: Floats  # one for each level, or one for a number
    values: Floats  # the cohort's, with empty cells filled
    sd: float | None  # of a number

    @property
    def contributions(self) -> Floats:
        if self.levels:
            return self.coefficients[self.values.astype(np.intp)]
        return self.coefficients[0] * self.values


class LinearPredictor(NamedTuple):
    intercept: float
    effects: list[Effect]

    def terms(self, ratio: str) -> Iterator[dict[str, Any]]:
        """Each term's fields in results.json, where its exponential is called `ratio`."""
        for effect in self.effects:
            levels = [*effect.levels[1:]] if effect.levels else [None]
            for level, coefficient in zip(levels, effect.coefficients[-len(levels) :], strict=True):
                with np.errstate(over="ignore"):  # Per unit of a tiny-valued feature, it is null.
                    per_unit = np.exp(coefficient) or None
                    per_sd = None if effect.sd is None else np.exp(coefficient * effect.sd)
                yield {
                    "column": effect.column,
                    "view": effect.view,
                    "level": level,
                    "reference": effect.levels[0] if effect.levels else None,
                    "coefficient": coefficient,
                    ratio: per_unit,
                    "sd": effect.sd,
                    f"{ratio}_per_sd": per_sd,
                }


class Regression:
    """A model that begins with `prepare`, and the cohort's values of its inputs."""

    def __init__(self, cohort: Cohort, model: Model, prepare: Prepare) -> None:
        self.prepare, self.columns = prepare, list(model.columns.items())
        self.views = [cohort.columns[key].view for key in model.columns]
        self.X = model.encode(cohort.frame).values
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
        """From one output's weights on the prepared columns. A first level adds nothing."""
        slopes = weights / self.prepare.scale
        intercept, effects = intercept - self.prepare.centre @ slopes, []
        for j, made in self.outputs.items():
            (key, column), observed, coefficients = self.columns[j], self.X[:, j], slopes[made]
            if levels := column.rule.levels:
                by_level = np.bincount(self.prepare.level[made], coefficients, len(levels))
                intercept, coefficients = intercept + by_level[0], by_level - by_level[0]
            values = np.where(np.isnan(observed), self.fills[j], observed)
            sd = None if levels else float(np.nanstd(observed, ddof=1))
            effects.append(Effect(key, self.views[j], levels, coefficients, values, sd))
        return LinearPredictor(float(intercept), effects)
