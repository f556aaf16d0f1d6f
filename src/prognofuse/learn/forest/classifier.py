"""The forest as a scikit-learn classifier."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_array, check_consistent_length, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from prognofuse.errors import InputError
from prognofuse.learn.core.candidates import PreparedFold
from prognofuse.learn.forest import kernels
from prognofuse.learn.forest.binning import Bins, bin_columns
from prognofuse.learn.forest.cutting import LIMITS, CutForests
from prognofuse.learn.forest.trees import NO_LIMIT, Plan, Rules, Sample, batches, join
from prognofuse.predictor import nodes

MAX_ROWS = 8_000_000  # A tally has 23 bits for its rows.
_MEAN_WEIGHT = 4096


class _Mode(NamedTuple):
    max_features: str | float
    bootstrap: bool
    random_cuts: bool


_MODES = {
    "random-forest": _Mode("sqrt", bootstrap=True, random_cuts=False),
    "extra-trees": _Mode("sqrt", bootstrap=False, random_cuts=True),
    "bagging": _Mode(1.0, bootstrap=True, random_cuts=False),
    "tree": _Mode(1.0, bootstrap=False, random_cuts=False),
}


class Forest(ClassifierMixin, BaseEstimator):
    """Gini trees on columns binned to bytes.

    Each node's random numbers come from its path, so a forest with fewer trees, less depth or a
    larger split size is exactly a truncation of a larger one: see `cut`.

    Parameters
    ----------
    n_estimators : int, default=100
        Number of trees. The mode "tree" grows one.
    mode : {"random-forest", "extra-trees", "bagging", "tree"}, default="random-forest"
        Breiman's forest (2001), Geurts's extremely randomised trees (2006), bagged trees that see
        every column, or one decision tree.
    max_depth : int or None, default=None
    min_samples_split : int, default=2
    min_samples_leaf : int, default=1
        Both sizes count distinct rows.
    max_features : "sqrt", int, float or None, default=None
        Columns tried at each node: a number or a share. None leaves it to the mode.
    bootstrap : bool or None, default=None
        None leaves it to the mode, but `oob_risks` turns it on.
    oob_risks : bool, default=False
        Whether to compute `oob_risks_`.
    n_jobs : int or None, default=None
        Threads; None is one and -1 is all. The result does not depend on it.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    trees_ : Trees
    feature_importances_ : ndarray of shape (n_features_in_,)
        Shares of the fall in Gini impurity.
    oob_risks_ : ndarray of shape (n_rows, n_classes)
        Each training row's risks from the trees that drew neither it nor its group. A row that
        every tree drew gets the class shares.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        mode: str = "random-forest",
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_features: str | float | None = None,
        bootstrap: bool | None = None,
        oob_risks: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.mode = mode
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.oob_risks = oob_risks
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees. Given `groups`, the bootstrap draws whole groups instead of rows."""
        rows, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        plan = self.plan(rows, codes, len(self.classes_), sample_weight, groups)

        n_threads = effective_n_jobs(self.n_jobs)
        runs = list(batches(len(plan.seeds), len(rows), n_threads))
        if n_threads == 1:
            self.trees_ = join([plan.grow(run) for run in runs])
        else:
            with ThreadPoolExecutor(n_threads) as pool:
                self.trees_ = join(list(pool.map(plan.grow, runs)))
        if self.oob_risks:
            self.oob_risks_ = self._out_of_bag(plan, rows, codes)
        return self

    def plan(
        self,
        X: NDArray[np.float64],
        y: NDArray[np.intp],
        n_classes: int,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        bins: Bins | None = None,
    ) -> Plan:
        """Check the settings and prepare to grow on finite `X` (or its `bins`) and codes `y`."""
        if self.mode not in _MODES:
            raise ValueError(f"mode must be one of {', '.join(_MODES)}; got {self.mode!r}.")
        if len(X) > MAX_ROWS:
            raise InputError(
                f"A forest takes at most {MAX_ROWS:,} rows, and there are {len(X):,}.\n"
                "Use a random sample of the patients."
            )
        mode = _MODES[self.mode]
        bootstrap = (mode.bootstrap or self.oob_risks) if self.bootstrap is None else self.bootstrap
        if self.oob_risks and not bootstrap:
            raise ValueError("oob_risks=True needs a bootstrap, but bootstrap=False.")
        n_trees, max_depth, min_split = self.limits()
        min_leaf = check_scalar(self.min_samples_leaf, "min_samples_leaf", Integral, min_val=1)
        n_tried = _count_features(
            mode.max_features if self.max_features is None else self.max_features, X.shape[1]
        )
        rules = Rules(n_tried, max_depth, min_split, int(min_leaf), int(mode.random_cuts))

        check_consistent_length(X, sample_weight, groups)
        weight = _whole_weights(sample_weight, len(X))
        used = slice(None) if weight.all() else weight > 0
        names = np.arange(len(X)) if groups is None else np.asarray(groups)
        unit = np.unique(names[used], return_inverse=True)[1]
        sample = Sample(y[used].astype(np.uint32), weight[used], unit.astype(np.uint32))
        entropy = check_random_state(self.random_state).randint(2**31 - 1)
        seeds: NDArray[Any] = np.random.SeedSequence(entropy).generate_state(n_trees, np.uint64)
        return Plan(bins or bin_columns(X[used]), sample, n_classes, rules, seeds, bootstrap)

    def limits(self) -> tuple[int, int, int]:
        """The settings that `cut` can tighten: trees, depth and split size."""
        depth = NO_LIMIT if self.max_depth is None else self.max_depth
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        check_scalar(depth, "max_depth", Integral, min_val=1)
        check_scalar(self.min_samples_split, "min_samples_split", Integral, min_val=2)
        n_trees = 1 if self.mode == "tree" else self.n_estimators
        return int(n_trees), int(depth), int(self.min_samples_split)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The trees' mean class shares."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return self.trees_.votes(rows) / len(self.trees_.root)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.trees_.importances(self.n_features_in_)

    def cut(self, **limits: int) -> Self:
        """The forest that a stricter `n_estimators`, `max_depth` or `min_samples_split` grows."""
        check_is_fitted(self)
        smaller = clone(self).set_params(**limits, oob_risks=False)
        if self.oob_risks:
            smaller.bootstrap = True
        (n_trees, depth, split), grown = smaller.limits(), self.limits()
        stricter = n_trees <= grown[0] and depth <= grown[1] and split >= grown[2]
        if not stricter or limits.keys() - set(LIMITS):
            raise ValueError(
                "A cut can only lower n_estimators or max_depth, or raise min_samples_split; "
                f"got {limits}."
            )
        for name in vars(self).keys() & {"classes_", "n_features_in_", "feature_names_in_"}:
            setattr(smaller, name, getattr(self, name))
        smaller.trees_ = self.trees_.cut(n_trees, depth, split)
        return smaller

    def candidate_predictor(self, folds: Sequence[PreparedFold]) -> CutForests:
        """Let a `Tuner` score candidates by cutting forests instead of growing each."""
        return CutForests(self, folds)

    def to_node(self) -> nodes.Trees:
        trees = self.trees_
        splits = trees.child >= 0
        return nodes.Trees(
            roots=trees.root,
            feature=np.maximum(trees.feature, 0),
            threshold=trees.threshold,
            left=trees.child,
            right=trees.child + splits,
            values=np.where(splits[:, None], 0, trees.value / len(trees.root)),
        )

    def _out_of_bag(
        self, plan: Plan, X: NDArray[np.float64], y: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        if len(plan.sample.y) < len(X):
            raise ValueError("oob_risks=True needs every sample_weight to be above zero.")
        votes = np.zeros((len(X), plan.n_classes))
        for run in batches(len(plan.seeds), len(X)):
            draws = plan.draws(run).take(plan.sample.unit, axis=1)
            kernels.add_votes(self.trees_.leaves(X, run), self.trees_.value, draws, votes)
        votes[~votes.any(axis=1)] = np.bincount(y, plan.sample.weight)
        return votes / votes.sum(axis=1, keepdims=True)


def _count_features(setting: str | float, n_features: int) -> int:
    if setting == "sqrt":
        return int(np.sqrt(n_features))
    if isinstance(setting, Integral) and int(setting) >= 1:
        return min(int(setting), n_features)
    if isinstance(setting, Real) and 0 < float(setting) <= 1:
        return max(1, int(float(setting) * n_features))
    raise ValueError(f'max_features must be "sqrt", a count or a share; got {setting!r}.')


def _whole_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.int64]:
    """Weights in fixed point, rounded up so that no positive weight is lost."""
    if sample_weight is None:
        return np.ones(n_rows, np.int64)
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, ensure_non_negative=True)
    if weight.ndim != 1 or not weight.any():
        raise ValueError("sample_weight must hold one number per row, not all zero.")
    return np.ceil(weight / weight.mean() * _MEAN_WEIGHT).astype(np.int64)
