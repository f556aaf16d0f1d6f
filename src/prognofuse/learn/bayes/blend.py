"""A Bayesian regression and a forest, weighted by their held-out risks."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.utils import check_random_state

from prognofuse.learn.bayes.columns import Columns, forest_inputs, prepare_views
from prognofuse.learn.bayes.regression import fit_regression
from prognofuse.learn.calibrated import floored_log
from prognofuse.learn.core.classifier import NodeClassifier, against_the_rest
from prognofuse.learn.core.data import Floats, Integers, Layout, class_shares, unit_codes
from prognofuse.learn.forest import Forest
from prognofuse.measure.recalibration import fit_log_pool
from prognofuse.predictor.nodes import Concat, Linear, Link, chain

PRIOR_WEIGHTS = np.array([0.6, 0.35])  # Regression, forest. A sum below 1 shrinks the risks.
# The prior lets weight pass from one member to the other, and lets both grow or shrink together.
_PRIOR_AXES = 0.1 * np.array([[1, -1], PRIOR_WEIGHTS])
_PRIOR_PRECISION = np.linalg.inv(_PRIOR_AXES.T @ _PRIOR_AXES)
_PRIOR_DEGREES = 4
_FOREST_FLOOR = 0.02
_MOST_TRIED = 20


@dataclass(eq=False, repr=False)
class Blend(NodeClassifier):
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

    layout: Layout | None = None
    _: KW_ONLY
    effort: float = 1.0
    random_state: int | None = None

    def _fit(self, X: Floats, y: Integers, groups: np.ndarray | None) -> None:
        seed = check_random_state(self.random_state).randint(2**30)
        prepare, views = prepare_views(X, self.layout)
        X = prepare.transform(X)
        units = unit_codes(groups, len(y))
        counts = _effective_counts(y, units)
        data = Columns.learn(X, against_the_rest(y), views, counts.sum())

        # Sampling noise matters less, and costs more, as patients grow in number.
        budget = self.effort * np.clip(np.sqrt(1000 / len(y)), 0.15, 1)
        regression = fit_regression(data, y, units, counts, max(20, int(800 * budget)), seed)
        reduce = forest_inputs(data)
        reduced = reduce(data.values)
        forest = Forest(
            max(10, int(300 * budget)),
            min_samples_leaf=max(3, int(0.3 * np.sqrt(len(y)))),
            max_features=int(np.clip(round(0.4 * reduced.shape[1]), 1, _MOST_TRIED)),
            oob_risks=True,
            random_state=seed,
        ).fit(reduced, y, groups=units)

        to_log = floored_log(_FOREST_FLOOR, np.bincount(y))
        held_out = np.stack([Link(link="log")(regression.held_out), to_log(forest.oob_risks_)])
        self.weights_, shifts = fit_log_pool(
            held_out, y, counts, start=PRIOR_WEIGHTS, bounds=(0, np.inf), penalty=_student_prior
        )
        members = (
            chain(regression.node, Link(link="log")),
            chain(reduce, forest.to_node(), to_log),
        )
        pooling = np.kron(self.weights_[:, None], np.eye(len(shifts)))
        pool = Linear(weights=pooling, intercept=shifts, link="softmax")
        self.node_ = chain(prepare.to_node(), data.curves, Concat(parts=members), pool)

    def _allows_nan(self) -> bool:
        return True


def _effective_counts(y: Integers, units: Integers) -> Floats:
    """How much of an independent patient each row is worth: 1 over its group's design effect.

    That is `1 + (size - 1) * ICC` (Kish, Survey Sampling, 1965). The ICC is how much more often
    than by chance two rows of one group have the same class.
    """
    sizes = np.bincount(units)
    n_pairs = (sizes * (sizes - 1)).sum()
    if n_pairs == 0:
        return np.ones(len(y))
    by_class = np.zeros((len(sizes), y.max() + 1))
    np.add.at(by_class, (units, y), 1)
    agreement = (by_class * (by_class - 1)).sum() / n_pairs
    by_chance = np.square(class_shares(y)).sum()
    icc = np.clip((agreement - by_chance) / (1 - by_chance), 0, 1)
    return 1 / (1 + icc * (sizes[units] - 1))


def _student_prior(parameters: Floats) -> tuple[float, Floats]:
    """The negative log density of a bivariate Student's t on the weights, and its gradient.

    It holds the weights against weak evidence, and yields to strong. The shifts are free.
    """
    weights, shifts = parameters[:2], parameters[2:]
    deviation = weights - PRIOR_WEIGHTS
    squared_distance = deviation @ _PRIOR_PRECISION @ deviation
    exponent = (_PRIOR_DEGREES + 2) / 2
    cost = exponent * np.log(1 + squared_distance / _PRIOR_DEGREES)
    gradient = 2 * exponent * _PRIOR_PRECISION @ deviation / (_PRIOR_DEGREES + squared_distance)
    return cost, np.append(gradient, np.zeros_like(shifts))
