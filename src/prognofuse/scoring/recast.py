"""A saved model recast for a cohort whose outcome is of the other kind."""

import numpy as np

from prognofuse.outcomes.target import MAIN_HORIZON, Target
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Linear, Link, chain
from prognofuse.predictor.nodes.incidence import Incidence
from prognofuse.results.model_card import ModelCard


def at_one_horizon(model: Model, target: Target) -> Model:
    """A model of two classes as one of time to event, with its risk by the target's horizon."""
    horizon = np.array(target.horizons)
    step = Incidence(
        times=horizon,
        hazards=np.ones((1, 1)),
        cuts=np.empty(0),
        score_at=horizon,
        last_time=target.horizons[0],
        at=horizon,
    )
    root = chain(model.root, Link(link="cloglog"), step)
    return model.model_copy(update={"root": root, "target": target})


def as_two_classes(model: Model, card: ModelCard | None) -> tuple[Model, ModelCard | None]:
    """A model of time to event, for an outcome that says only whether it came by the horizon."""
    weights = np.zeros((len(model.target.outputs), 2))
    weights[MAIN_HORIZON] = -1, 1
    root = chain(model.root, Linear(weights=weights, intercept=np.array([1.0, 0.0])))
    if card:
        shares = model.target.class_risks(np.array([card.class_shares]))[0].tolist()
        untimed = {"time": None, "horizon": None, "group_cut_offs": (), "class_shares": shares}
        card = card.model_copy(update=untimed | {"against": {}})
    return model.model_copy(update={"root": root, "target": Target.of_classes(model.classes)}), card
