"""The feature screening of Ye, Tao, Chen and Wu (2023), view by view."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc
from sklearn.utils import Tags

from prognofuse.learn.core.classifier import read_training
from prognofuse.learn.core.data import Floats, Integers, Layout, Rows
from prognofuse.learn.core.diagnostics import SweepPoint
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.forest import Forest
from prognofuse.learn.preparation import NodeTransformer, Preparation
from prognofuse.learn.search.tuner import sample_rows
from prognofuse.learn.selection.base import Selector, best_first, standardised
from prognofuse.measure import auc
from prognofuse.measure.ranks import midranks
from prognofuse.predictor.nodes import Select, chain

_VARIANCE_QUANTILES = (0.0, 0.5, 0.9)
_COUNTS = (4, 8, 16, 32)
_SWEEP_ROWS, _SWEEP_SPLITS = 2000, 3


@dataclass(eq=False, repr=False)
class ClassDifference(Selector):
    """Keep what differs between classes: by chi-square for categories, else by Kruskal-Wallis.

    Parameters
    ----------
    category : ndarray of shape (n_features,), default=None
        -1 for a number; the indicator columns of one category share any other value, and are
        kept or dropped together. By default all are numbers.

    Attributes
    ----------
    p_values_ : ndarray of shape (n_features_in_,)
    """

    alpha: float = 0.05
    category: Integers | None = None

    def _choose(self, X: Floats, y: Integers, groups: Integers | None) -> Integers:
        classes = np.eye(y.max() + 1)[y]
        counts = classes.sum(axis=0)
        # H, corrected for ties, is n - 1 times the share of the ranks' variance between classes.
        sums = classes.T @ standardised(midranks(X))
        h = (sums**2 / counts[:, None]).sum(axis=0) * (len(y) - 1) / len(y)
        self.p_values_ = chdtrc(len(counts) - 1, h)

        category = np.full(X.shape[1], -1) if self.category is None else self.category
        for code in np.unique(category[category >= 0]):
            marks = X[:, category == code]
            table = (marks > marks.min(axis=0)).T @ classes
            table = np.vstack([table, counts - table.sum(axis=0)])  # The level with no column.
            table = table[table.any(axis=1)]
            expected = np.outer(table.sum(axis=1), counts) / len(y)
            freedom = max(1, (len(table) - 1) * (len(counts) - 1))
            statistic = ((table - expected) ** 2 / expected).sum()
            self.p_values_[category == code] = chdtrc(freedom, statistic)
        return np.flatnonzero(self.p_values_ < self.alpha)


@dataclass(eq=False, repr=False)
class ImportanceSweep(Selector):
    """Keep columns by their variance after min-max scaling, then by a forest's importance.

    A floor that is not given is swept, by a forest's AUC in three inner folds: the variance floor
    to keep all, half or a tenth of the columns, and the importance floor to keep 4, 8, 16 or 32.

    Parameters
    ----------
    variance_floor, importance_floor : float, default=None
        Published: 0.06 and 0.015.

    Attributes
    ----------
    variance_floor_, importance_floor_ : float
    importance_ : dict of column to float
        Of the columns that reach both floors, the most important first.
    sweep_ : list of SweepPoint
        Every pair of floors that was tried; none if both were given.
    """

    variance_floor: float | None = None
    importance_floor: float | None = None
    random_state: int | None = None

    def _choose(self, X: Floats, y: Integers, groups: Integers | None) -> Integers:
        rows = Rows(X, y, groups)
        quantiles = _VARIANCE_QUANTILES if self.variance_floor is None else (0.0,)
        counts = _COUNTS if self.importance_floor is None else (0,)  # A given floor ignores it.
        pairs = [(quantile, count) for quantile in quantiles for count in counts]
        areas, splits = np.zeros(len(pairs)), []
        if len(pairs) > 1:
            sample = rows.take(sample_rows(y, groups, _SWEEP_ROWS, self.random_state))
            splits = list(inner_splits(sample.y, sample.groups, _SWEEP_SPLITS, self.random_state))
            for train, test in splits:
                areas += list(self._areas(sample.take(train), sample.take(test), quantiles, counts))
        rankings = {quantile: self._rank(rows, quantile) for quantile in quantiles}
        points = [
            self._point(*rankings[quantile], count, area / max(len(splits), 1))
            for (quantile, count), area in zip(pairs, areas, strict=True)
        ]
        best, self.sweep_ = int(areas.argmax()), points if splits else []
        self.variance_floor_ = points[best].variance_floor
        self.importance_floor_ = points[best].importance_floor
        quantile, count = pairs[best]
        _, ranked, importance = rankings[quantile]
        kept = self._keep(importance, count)
        kept = kept[best_first(importance[kept])]
        self.importance_ = dict(zip(ranked[kept].tolist(), importance[kept].tolist(), strict=True))
        return ranked[kept]

    def _point(
        self, variance_floor: float, ranked: Integers, importance: Floats, count: int, area: float
    ) -> SweepPoint:
        kept = self._keep(importance, count)
        least = importance[kept].min() if len(kept) else 0.0
        return SweepPoint(
            variance_floor=variance_floor,
            n_varying=len(ranked),
            importance_floor=least if self.importance_floor is None else self.importance_floor,
            n_kept=len(kept),
            auc=area,
        )

    def _areas(
        self, train: Rows, test: Rows, quantiles: tuple[float, ...], counts: tuple[int, ...]
    ) -> Iterator[float]:
        for quantile in quantiles:
            _, ranked, importance = self._rank(train, quantile)
            for count in counts:
                columns = ranked[self._keep(importance, count)]
                if not len(columns):
                    yield 0.0
                    continue
                forest = self._forest(30, train, columns)
                yield np.nan_to_num(auc(test.y, forest.predict_proba(test.X[:, columns])), nan=0.5)

    def _rank(self, rows: Rows, quantile: float) -> tuple[float, Integers, Floats]:
        """The variance floor, the columns that reach it, and their importance."""
        variance = rows.X.var(axis=0) / np.maximum(np.ptp(rows.X, axis=0) ** 2, 1e-300)
        floor = self.variance_floor
        if floor is None:
            floor = float(np.quantile(variance, quantile))
        columns = np.flatnonzero(variance >= floor)
        if not len(columns):
            return floor, columns, np.zeros(0)
        return floor, columns, self._forest(100, rows, columns).feature_importances_

    def _keep(self, importance: Floats, count: int) -> Integers:
        if self.importance_floor is None:
            return best_first(importance)[:count]
        return np.flatnonzero(importance >= self.importance_floor)

    def _forest(self, n_trees: int, rows: Rows, columns: Integers) -> Forest:
        leaf = max(3, len(rows.y) // 100)
        forest = Forest(n_trees, min_samples_leaf=leaf, random_state=self.random_state)
        return forest.fit(rows.X[:, columns], rows.y, groups=rows.groups)


@dataclass(eq=False, repr=False)
class Screening(NodeTransformer):
    """Prepare the columns, and screen each view by `ClassDifference` or `ImportanceSweep`.

    Parameters
    ----------
    alpha, variance_floor, importance_floor
        Passed to the selectors.
    wide : int, default=50
        A view with more numeric columns than this gets the sweep.

    Attributes
    ----------
    selectors_ : dict of view to Selector
        A view in which nothing varies has none.
    inputs_ : dict of view to ndarray
        The input column behind each column that the view's selector saw.
    source_ : ndarray of shape (n_outputs,)
        The input column behind each output column.
    """

    layout: Layout | None = None
    _: KW_ONLY
    alpha: float = 0.05
    wide: int = 50
    variance_floor: float | None = None
    importance_floor: float | None = None
    random_state: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose columns from the training rows; inner splits keep each group together."""
        rows, codes, groups = read_training(self, X, y, groups, allow_nan=True)
        layout = self.layout or Layout.of_numbers(rows.shape[1])
        preparation = Preparation(layout).fit(rows)
        prepared, source = preparation.transform(rows), preparation.source_
        category = np.where(preparation.level_ < 0, -1, source)

        self.selectors_: dict[str, Selector] = {}
        self.inputs_: dict[str, Integers] = {}
        kept = np.zeros(len(source), dtype=bool)
        for view, inputs in layout.views.items():
            columns = np.flatnonzero(np.isin(source, inputs))
            if len(columns):
                selector = (
                    ImportanceSweep(self.variance_floor, self.importance_floor, self.random_state)
                    if np.count_nonzero(layout.n_levels[inputs] == 0) > self.wide
                    else ClassDifference(self.alpha, category[columns])
                )
                self.selectors_[view] = selector.fit(prepared[:, columns], codes, groups)
                self.inputs_[view] = source[columns]
                kept[columns[selector.support_]] = True
        self.source_ = source[kept]
        self.node_ = chain(preparation.to_node(), Select(columns=np.flatnonzero(kept)))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
