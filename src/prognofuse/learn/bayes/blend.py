"""A Bayesian regression, a forest and models of wide views, weighted by their held-out risks."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from prognofuse.learn.bayes.blending import budget, columns_tried, row_worth, student_prior
from prognofuse.learn.bayes.columns import Columns, columns_for_trees, forest_inputs
from prognofuse.learn.bayes.emptiness import learn_columns
from prognofuse.learn.bayes.regression import fit_regression
from prognofuse.learn.bayes.wide_views import Shares, fit_flattened_ridge
from prognofuse.learn.calibrated import floored_log
from prognofuse.learn.core.classifier import NodeClassifier, against_the_rest
from prognofuse.learn.core.data import Floats, Integers, Layout, class_shares, unit_codes
from prognofuse.learn.forest import Forest
from prognofuse.measure.recalibration import fit_log_pool
from prognofuse.predictor.nodes import Concat, Linear, Link, Node, chain

PRIOR_WEIGHTS = np.array([0.6, 0.35])  # Regression, forest. A sum below 1 shrinks the risks.
# Then the flattened ridge and the randomised trees, whose own risks are shrunk already.
_WEIGHTS_IF_ALL_WIDE = np.array([0.15, 0.15, 0.5, 0.35])
_PRIOR_SCALE = 0.1
_MOST_DRAWN = 200_000  # Rows for one tree. More outgrow the processor's cache, and each costs more.
_FOREST_FLOOR = 0.02
_COLUMNS_DRAWN = 1000


class _Member(NamedTuple):
    """A node from evened-out columns to log risks, and those of held-out training rows."""

    node: Node
    held_out: Floats


@dataclass(eq=False, repr=False)
class Blend(NodeClassifier):
    """Add the log odds of a Bayesian regression and a random forest.

    In a small cohort with wide views of correlated columns, a flattened ridge and extremely
    randomised trees join them. The weights start at fixed values, and move only as far as held-out
    risks justify: hardly in a small cohort, freely in a large one. Empty cells are allowed.

    Parameters
    ----------
    layout : Layout, default=None
        What the columns are. By default they are one view of numbers.
    effort : float, default=1.0
        Multiplies the sampler's sweeps and the forests' trees.
    random_state : int, default=None

    Attributes
    ----------
    weights_ : ndarray of shape (2,) or (4,)
        Of the regression and the forest, and then of any ridge and randomised trees.
    """

    layout: Layout | None = None
    _: KW_ONLY
    effort: float = 1.0
    random_state: int | None = None

    def _fit(self, X: Floats, y: Integers, groups: np.ndarray | None) -> None:
        seed = check_random_state(self.random_state).randint(2**30)
        units = unit_codes(groups, len(y))
        counts = _effective_counts(y, units)
        outcomes = against_the_rest(y)
        prepare, data, units = learn_columns(X, self.layout, y, outcomes, units, counts.sum(), seed)

        share = budget(self.effort, len(y))
        regression = fit_regression(data, y, units, counts, max(20, int(800 * share)), seed)
        to_log = Link(link="log")
        forest = Forest(max(10, int(300 * share)), oob_risks=True, random_state=seed)
        members = [
            _Member(chain(regression.node, to_log), to_log(regression.held_out)),
            _fit_forest(forest, data, y, units),
        ]
        start = PRIOR_WEIGHTS
        names = (self.layout or Layout.of_numbers(X.shape[1])).names
        if shares := Shares.of(data, [names[source] for source in prepare.source_]):
            members.append(_Member(*fit_flattened_ridge(data.values, shares, y, units, counts)))
            members.append(_fit_random_trees(forest, data, shares, y, units))
            start = np.pad(start, (0, 2))
            start += shares.wide_share * (_WEIGHTS_IF_ALL_WIDE - start)

        held_out = np.stack([member.held_out for member in members])
        self.weights_, shifts = fit_log_pool(
            held_out,
            y,
            counts,
            start=start,
            bounds=(0, np.inf),
            penalty=partial(_pool_prior, start),
        )
        pooling = np.kron(self.weights_[:, None], np.eye(len(shifts)))
        pool = Linear(weights=pooling, intercept=shifts, link="softmax")
        side_by_side = Concat.model_validate({"parts": [member.node for member in members]})
        self.node_ = chain(prepare.to_node(), data.curves, side_by_side, pool)

    def _allows_nan(self) -> bool:
        return True


def _fit_forest(template: Forest, data: Columns, y: Integers, units: Integers) -> _Member:
    """Best cuts of the few columns that lead or summarise, which find thresholds."""
    reduce = forest_inputs(data, units)
    reduced = reduce(data.values)
    n_drawn = min(len(y), _MOST_DRAWN)
    forest = replace(
        template,
        max_samples=n_drawn / len(y),
        min_samples_leaf=max(3, int(0.3 * np.sqrt(n_drawn))),
        max_features=columns_tried(0.4, reduced.shape[1]),
    ).fit(reduced, y, groups=units)
    return _as_member(chain(reduce, forest.to_node()), forest, y)


def _fit_random_trees(
    template: Forest, data: Columns, shares: Shares, y: Integers, units: Integers
) -> _Member:
    """Random cuts of any column, which follow many weak effects (Geurts et al., Mach Learn 2006).

    The trees try a column as often as it was drawn, and the stored ones read it once.
    """
    columns, drawn = np.unique(shares.draw(_COLUMNS_DRAWN, data.z_scores), return_inverse=True)
    select = columns_for_trees(data, columns)
    forest = replace(
        template,
        mode="extra-trees",
        min_samples_leaf=max(3, int(0.5 * np.sqrt(len(y)))),
        max_features=columns_tried(1, _COLUMNS_DRAWN),
    ).fit(select(data.values)[:, drawn], y, groups=units)
    trees = forest.to_node()
    trees = trees.model_copy(update={"feature": drawn[trees.feature].astype(trees.feature.dtype)})
    return _as_member(chain(select, trees), forest, y)


def _as_member(risks: Node, forest: Forest, y: Integers) -> _Member:
    to_log = floored_log(_FOREST_FLOOR, np.bincount(y))
    return _Member(chain(risks, to_log), to_log(forest.oob_risks_))


def _effective_counts(y: Integers, units: Integers) -> Floats:
    """Rows' worth, where the ICC is how much more often than by chance a group's classes agree."""
    sizes = np.bincount(units)
    n_pairs = (sizes * (sizes - 1)).sum()
    if n_pairs == 0:
        return np.ones(len(y))
    by_class = np.zeros((len(sizes), y.max() + 1))
    np.add.at(by_class, (units, y), 1)
    agreement = (by_class * (by_class - 1)).sum() / n_pairs
    by_chance = np.square(class_shares(y)).sum()
    return row_worth((agreement - by_chance) / (1 - by_chance), units)


def _pool_prior(start: Floats, parameters: Floats) -> tuple[float, Floats]:
    """The prior's cost and gradient. The shifts, which follow the weights, are free.

    It lets weight pass from one member to the others, and lets all grow or shrink together.
    """
    n_members = len(start)
    passing = np.sqrt(2) * (np.eye(n_members) - 1 / n_members)
    axes = _PRIOR_SCALE * np.vstack([passing, start])
    cost, gradient = student_prior(parameters[:n_members] - start, axes)
    return cost, np.append(gradient, np.zeros_like(parameters[n_members:]))
