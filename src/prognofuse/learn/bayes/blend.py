"""A Bayesian regression and a forest, weighted by their held-out risks."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.utils import Tags, check_random_state

from prognofuse.learn.bayes.columns import WIDE, Columns
from prognofuse.learn.bayes.regression import fit_regression
from prognofuse.learn.core.classifier import RiskClassifier
from prognofuse.learn.core.data import Floats, Integers, Layout
from prognofuse.learn.forest import Forest
from prognofuse.learn.preparation import Preparation
from prognofuse.predictor.nodes import Concat, Linear, Link, Node, Select, chain

PRIOR_WEIGHTS = np.array([0.6, 0.35])  # Regression, forest. A sum below 1 shrinks the risks.
_SHARE_SPREAD, _SLOPE_SPREAD, _PRIOR_DEGREES = 0.1, 0.1, 4
_FOREST_FLOOR = 0.02
_MOST_FACTORS, _MOST_TRIED = 10, 20


class Blend(RiskClassifier):
    """Add the log odds of a Bayesian regression and a random forest.

    The weights start at `PRIOR_WEIGHTS`, and move only as far as held-out risks justify: hardly
    in a small cohort, freely in a large one. Empty cells are allowed.

    Parameters
    ----------
    layout : Layout, default=None
        What the columns are. By default they are one view of numbers.
    effort : float, default=1.0
        Multiplies the sampler's sweeps and the forest's trees.
    random_state : int, default=None

    Attributes
    ----------
    weights_ : ndarray of shape (2,)
        Of the regression and of the forest.
    """

    def __init__(
        self, layout: Layout | None = None, *, effort: float = 1.0, random_state: int | None = None
    ) -> None:
        self.layout = layout
        self.effort = effort
        self.random_state = random_state

    def _fit(self, X: Floats, y: Integers, groups: np.ndarray | None) -> None:
        seed = check_random_state(self.random_state).randint(2**30)
        layout = self.layout or Layout.of_numbers(X.shape[1])
        prepare = Preparation(layout).fit(X)
        views = [np.flatnonzero(np.isin(prepare.source_, v)) for v in layout.views.values()]
        X = prepare.transform(X)
        units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        counts = _independent_share(y, units)
        data = Columns.learn(X, y, [view for view in views if len(view)], counts.sum())

        # Sampling noise matters less, and costs more, as patients grow in number.
        budget = self.effort * np.clip(np.sqrt(1000 / len(y)), 0.15, 1)
        regression = fit_regression(data, y, units, counts, max(20, int(800 * budget)), seed)
        digest = _digest(data)
        summary = digest(data.values)
        forest = Forest(
            max(10, int(300 * budget)),
            min_samples_leaf=max(3, int(0.3 * np.sqrt(len(y)))),
            max_features=int(np.clip(round(0.4 * summary.shape[1]), 1, _MOST_TRIED)),
            oob_risks=True,
            random_state=seed,
        ).fit(summary, y, groups=units)

        # A forest may give a risk of 0, so some of the class shares are mixed in.
        shares = np.bincount(y) / len(y)
        identity = np.eye(len(shares))
        soften = Linear(
            weights=(1 - _FOREST_FLOOR) * identity, intercept=_FOREST_FLOOR * shares, link="log"
        )
        held_out = np.stack([Link(link="log")(regression.held_out), soften(forest.oob_risks_)])
        self.weights_, shift = _weigh(held_out, y, counts)
        members = (
            chain(regression.node, Link(link="log")),
            chain(digest, forest.to_node(), soften),
        )
        self.node_ = chain(
            prepare.to_node(),
            data.curves,
            Concat(parts=members),
            Linear(
                weights=np.kron(self.weights_[:, None], identity), intercept=shift, link="softmax"
            ),
        )

    def _risks(self, X: Floats) -> Floats:
        return self.node_(X)

    def _needs_finite(self) -> bool:
        return False

    def to_node(self) -> Node:
        return self.node_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _independent_share(y: Integers, units: Integers) -> Floats:
    """How much of an independent patient each row is worth, by its group's design effect."""
    sizes = np.bincount(units)
    n_pairs = (sizes * (sizes - 1)).sum()
    if n_pairs == 0:
        return np.ones(len(y))
    by_class = np.zeros((len(sizes), y.max() + 1))
    np.add.at(by_class, (units, y), 1)
    agreement = (by_class * (by_class - 1)).sum() / n_pairs
    by_chance = np.square(np.bincount(y) / len(y)).sum()
    correlation = np.clip((agreement - by_chance) / (1 - by_chance), 0, 1)
    return 1 / (1 + correlation * (sizes[units] - 1))


def _digest(data: Columns) -> Node:
    """What the forest sees: leading columns, and wide views' factors with a column for each."""
    columns, factors = [data.leading], []
    for view in (view for view in data.views if len(view.columns) > WIDE and view.n_factors):
        axes = view.axes[:, : min(_MOST_FACTORS, view.n_factors)]
        scores = Linear(weights=axes, intercept=np.zeros(axes.shape[1]))
        factors.append(chain(Select(columns=view.columns), scores))
        # A column's correlation with a factor is its loading over its standard deviation.
        spread = np.maximum(data.values[:, view.columns].std(axis=0), 1e-9)
        columns.append(view.columns[np.abs(axes / spread[:, None]).argmax(axis=0)])
    chosen = np.unique(np.concatenate(columns))
    if len(chosen) == 0:
        return Link(link="identity")
    return Concat(parts=(Select(columns=chosen), *factors))


def _weigh(log_risks: Floats, y: Integers, counts: Floats) -> tuple[Floats, Floats]:
    """The members' weights and the classes' shifts that are likeliest under the prior."""
    trade = np.array([1, -1])
    precision = np.linalg.inv(
        _SHARE_SPREAD**2 * np.outer(trade, trade)
        + _SLOPE_SPREAD**2 * np.outer(PRIOR_WEIGHTS, PRIOR_WEIGHTS)
    )
    observed = np.eye(log_risks.shape[2])[y]

    def loss(theta: Floats) -> tuple[float, Floats]:
        blended = log_softmax(np.tensordot(theta[:2], log_risks, 1) + theta[2:], axis=1)
        error = counts[:, None] * (np.exp(blended) - observed)
        pull = precision @ (theta[:2] - PRIOR_WEIGHTS)
        # A Student prior holds the weights against weak evidence, and yields to strong.
        stretch = 1 + pull @ (theta[:2] - PRIOR_WEIGHTS) / _PRIOR_DEGREES
        power = 1 + _PRIOR_DEGREES / 2
        value = power * np.log(stretch) - counts @ (observed * blended).sum(axis=1)
        slope = (log_risks * error).sum(axis=(1, 2)) + 2 * power * pull / _PRIOR_DEGREES / stretch
        return value, np.append(slope, error.sum(axis=0))

    start = np.append(PRIOR_WEIGHTS, np.zeros(observed.shape[1]))
    bounds = [(0, None)] * 2 + [(None, None)] * observed.shape[1]
    theta = minimize(loss, start, jac=True, bounds=bounds).x
    return theta[:2], theta[2:]
