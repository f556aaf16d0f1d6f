"""A regression's coefficients as the nodes of a model file."""

from collections.abc import Sequence

import numpy as np

from prognofuse.learn.classical.terms import Term, spans
from prognofuse.learn.core.data import Floats
from prognofuse.predictor.nodes import Node, Prepare
from prognofuse.predictor.nodes.basis import Splines, knots_by_term


def prepared_equations(
    prepare: Prepare, terms: Sequence[Term], slopes: Floats, intercepts: Floats
) -> tuple[list[Node], Floats, Floats]:
    """The nodes that make the columns, and weights and intercepts that give the same sums on them.

    `slopes` (columns of the terms' design x equations) and `intercepts` are in the columns' units.
    """
    per_unit = np.zeros((len(prepare.source), len(intercepts)))
    bent, knots, cubic_weights = list[int](), list[Floats](), list[Floats]()
    for term, span in spans(terms).items():
        outputs = np.flatnonzero(prepare.source == term.column)
        if term.is_number:
            (output,) = outputs.tolist()
            centre, scale = prepare.centre[output], prepare.scale[output]
            per_unit[output] = slopes[span[0]]
            bent += [output] * (term.width - 1)
            knots.append(knots_by_term((term.knots - centre) / scale))
            cubic_weights.append(slopes[span[1:]] * scale)
        else:
            # Of two levels, the first has no column of its own, and so joins the intercept.
            unmarked = np.setdiff1d(list(term.levels), prepare.level[outputs])
            base = (term.basis(unmarked) @ slopes[span]).sum(axis=0)
            per_unit[outputs] = term.basis(prepare.level[outputs] * 1.0) @ slopes[span] - base
            intercepts = intercepts + base
    nodes: list[Node] = [prepare]
    if bent:
        nodes.append(Splines(source=np.array(bent), knots=np.vstack(knots)))
    weights = np.vstack([per_unit * prepare.scale[:, None], *cubic_weights])
    return nodes, weights, intercepts + prepare.centre @ per_unit
