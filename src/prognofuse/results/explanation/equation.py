"""The logistic model written out in the columns' own units."""

import numpy as np

from prognofuse.cohort import Cohort
from prognofuse.measure.statistic import Floats
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Linear, Prepare, chain
from prognofuse.results import schema
from prognofuse.results.explanation.nomogram import Effect, nomogram


def logistic(cohort: Cohort, model: Model) -> schema.Logistic | None:
    """The equations of a model that is a logistic regression; None for any other."""
    match chain(model.root).parts:
        case (Prepare() as prepare, Linear(link="logistic" | "softmax") as linear):
            weights, intercepts = linear.weights, linear.intercept
        case _:
            return None
    if linear.link == "softmax":
        weights, intercepts = weights[:, 1:] - weights[:, :1], intercepts[1:] - intercepts[0]
    slopes = weights / prepare.scale[:, None]
    intercepts = intercepts - prepare.centre @ slopes

    keys, X = list(model.columns), model.encode(cohort.frame).values
    outputs: dict[int, list[int]] = {}
    for output, source in enumerate(prepare.source.tolist()):
        outputs.setdefault(source, []).append(output)
    fills = {source: float(prepare.fill[made[0]]) for source, made in outputs.items()}
    values = {j: np.where(np.isnan(X[:, j]), fill, X[:, j]) for j, fill in fills.items()}
    levels = [column.rule.levels for column in model.columns.values()]

    equations = []
    for outcome, slope, intercept in zip(model.classes[1:], slopes.T, intercepts, strict=True):
        effects, terms = [], []
        for j, made in outputs.items():
            coefficients = slope[made]
            if levels[j]:
                coefficients = np.bincount(prepare.level[made], coefficients, len(levels[j]))
                intercept += coefficients[0]
                coefficients = coefficients - coefficients[0]
            view = cohort.columns[keys[j]].view
            effects.append(Effect(keys[j], view, levels[j], coefficients, values[j]))
            terms += _terms(effects[-1], X[:, j])
        equations.append(
            schema.Equation(
                outcome=outcome,
                versus=model.classes[0],
                intercept=intercept,
                terms=terms,
                nomogram=nomogram(effects, intercept),
            )
        )
    fill = {keys[j]: levels[j][int(value)] if levels[j] else value for j, value in fills.items()}
    return schema.Logistic(recipe=model.recipe, penalised=True, fill=fill, equations=equations)


def _terms(effect: Effect, observed: Floats) -> list[schema.Term]:
    sd = None if effect.levels else float(np.nanstd(observed, ddof=1))
    levels = [*effect.levels[1:]] if effect.levels else [None]
    coefficients = effect.coefficients[1:] if effect.levels else effect.coefficients
    with np.errstate(over="ignore"):  # Per unit of a tiny-valued feature, the ratio is null.
        return [
            schema.Term(
                column=effect.column,
                view=effect.view,
                level=level,
                reference=effect.levels[0] if effect.levels else None,
                coefficient=coefficient,
                odds_ratio=np.exp(coefficient) or None,
                sd=sd,
                odds_ratio_per_sd=None if sd is None else np.exp(coefficient * sd),
            )
            for level, coefficient in zip(levels, coefficients, strict=True)
        ]
