"""The logistic model written out in the columns' own units."""

from prognofuse.cohort import Cohort
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Incidence, Linear, Prepare, chain
from prognofuse.results import schema
from prognofuse.results.explanation.nomogram import nomogram
from prognofuse.results.explanation.regression import Regression


def logistic(cohort: Cohort, model: Model) -> schema.Logistic | None:
    """The equations of a model that is a logistic regression; None for any other.

    For time to event, it is the equation of the risk by the main horizon.
    """
    match chain(model.root).parts:
        case (Prepare() as prepare, Linear(link="logistic" | "softmax") as linear) | (
            Prepare() as prepare,
            Linear(link="logistic") as linear,
            *_,
            Incidence(),
        ):
            weights, intercepts = linear.weights, linear.intercept
        case _:
            return None
    if linear.link == "softmax":
        weights, intercepts = weights[:, 1:] - weights[:, :1], intercepts[1:] - intercepts[0]
    regression = Regression(cohort, model, prepare)
    predictors = map(regression.predictor, weights.T, intercepts)
    equations = [
        schema.Equation(
            outcome=outcome,
            versus=model.classes[0],
            intercept=predictor.intercept,
            terms=[schema.Term(**term) for term in predictor.terms("odds_ratio")],
            nomogram=nomogram(predictor),
        )
        for outcome, predictor in zip(model.classes[1:], predictors, strict=True)
    ]
    return schema.Logistic(
        recipe=model.recipe, penalised=True, fill=regression.fill(), equations=equations
    )
