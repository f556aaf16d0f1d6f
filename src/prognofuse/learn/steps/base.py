"""What a view step is, and how the steps of all views become one node."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pandas as pd

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Floats, Layout
from prognofuse.predictor.nodes import AnyNode, Concat, Node, Select, chain


class ViewStep:
    """Learns from one view's training rows, and is never shown the outcome.

    `reads` names other columns that it needs, such as a batch. They become inputs of the model,
    but are not predictors unless a view lists them.
    """

    reads: Sequence[str] = ()

    def fit(self, rows: pd.DataFrame, n_levels: np.ndarray) -> Node:
        """Return the node that does the step to any rows with these columns.

        `rows` has the training rows' labels, and the view's columns followed by `reads`, encoded
        as `Layout` describes. The node is a `Select` of some of the view's columns, or else gives
        new values for all of them.
        """
        raise NotImplementedError


ViewSteps = Mapping[str, Sequence[ViewStep]]


class FittedSteps(NamedTuple):
    """The node that does all the steps, and the layout of its output."""

    node: Node | None
    layout: Layout

    def transform(self, X: Floats) -> Floats:
        return X if self.node is None else self.node(X)

    def before(self, node: Node) -> Node:
        return node if self.node is None else chain(self.node, node)


def fit_view_steps(steps: ViewSteps, X: Floats, layout: Layout, labels: pd.Index) -> FittedSteps:
    """Fit copies of each view's steps in turn. The output holds only the views, side by side."""
    if not any(steps.values()):
        return FittedSteps(None, layout)
    names = np.array(layout.names, dtype=object)
    nodes, views, sources = [], {}, list[int]()
    for view, kept in layout.views.items():
        node: AnyNode = Select(columns=kept)
        for step in map(deepcopy, steps.get(view, [])):
            others = np.array([layout.names.index(name) for name in step.reads], dtype=np.int64)
            node = Concat(parts=(node, Select(columns=others)))
            read = np.append(kept, others)
            learnt = step.fit(pd.DataFrame(node(X), labels, names[read]), layout.n_levels[read])
            if isinstance(learnt, Select):
                kept = kept[learnt.columns]
            if len(kept) == 0:
                raise InputError("recipe.view_emptied", view=view)
            if learnt.output_width(len(read)) != len(kept):
                raise ValueError(f"{step!r} must give one column for each that {view!r} has.")
            node = chain(node, learnt)
        nodes.append(node)
        views[view] = len(sources) + np.arange(len(kept))
        sources += kept.tolist()
    output = Layout(tuple(names[sources]), views, layout.n_levels[sources])
    return FittedSteps(Concat(parts=tuple(nodes)), output)
