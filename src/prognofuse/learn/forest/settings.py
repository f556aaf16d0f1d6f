"""A forest's parameters, and the plan for growing it that they make."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state, check_scalar

from prognofuse.errors import InputError
from prognofuse.learn.core.data import MAX_FOREST_ROWS
from prognofuse.learn.forest.binning import Bins, bin_columns
from prognofuse.learn.forest.trees import NO_LIMIT, Plan, Rules, Sample

_MEAN_WEIGHT = 4096


class Limits(NamedTuple):
    """The settings that cutting a grown forest can tighten."""

    n_estimators: int
    max_depth: int
    min_samples_split: int

    def loosest(self, other: "Limits") -> "Limits":
        """The limits of the smallest forest from which both can be cut."""
        return Limits(
            max(self.n_estimators, other.n_estimators),
            max(self.max_depth, other.max_depth),
            min(self.min_samples_split, other.min_samples_split),
        )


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


@dataclass(eq=False, repr=False)
class ForestSettings(BaseEstimator):
    """The parameters that `Forest` describes."""

    n_estimators: int = 100
    _: KW_ONLY
    mode: str = "random-forest"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    max_features: str | float | None = None
    bootstrap: bool | None = None
    max_samples: float = 1.0
    oob_risks: bool = False
    n_jobs: int | None = None
    random_state: Any = None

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
        if len(X) > MAX_FOREST_ROWS:
            raise InputError("learn.forest_rows", most=MAX_FOREST_ROWS, n=len(X))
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
        check_scalar(
            self.max_samples, "max_samples", Real, min_val=0, max_val=1, include_boundaries="right"
        )
        n_draws = max(1, round(self.max_samples * (unit.max() + 1))) if bootstrap else None
        return Plan(bins or bin_columns(X[used]), sample, n_classes, rules, seeds, n_draws)

    def limits(self) -> Limits:
        depth = NO_LIMIT if self.max_depth is None else self.max_depth
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        check_scalar(depth, "max_depth", Integral, min_val=1)
        check_scalar(self.min_samples_split, "min_samples_split", Integral, min_val=2)
        n_trees = 1 if self.mode == "tree" else self.n_estimators
        return Limits(int(n_trees), int(depth), int(self.min_samples_split))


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
