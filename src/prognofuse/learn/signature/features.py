"""A wide view's columns, made fit for a LASSO, and the formula that its coefficients give."""

import numpy as np

from prognofuse.learn.core.data import Floats, Integers, Layout
from prognofuse.learn.preparation import Preparation
from prognofuse.predictor.nodes.linear import Prepare
from prognofuse.predictor.nodes.score import Score
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

TAIL = 0.05  # The share of training values that is pulled in at each end.
_DIGITS, _DECIMALS = 4, 4  # Of a formula's coefficients, and of its intercept.


class Features:
    """One view's columns: filled, held within limits (winsorised), and standardised.

    Limits and fills are round numbers, so that a printed formula is the model itself.

    Attributes
    ----------
    rows : ndarray
        The training rows that have any of the view.
    values : ndarray of shape (n_rows_with_view, n_features)
        Their standardised features. A category gives one for each level.
    terms : Prepare
        Gives the features in their own units.
    """

    def __init__(self, X: Floats, layout: Layout, view: str) -> None:
        self.view, self.taken = view, set(layout.names)
        self.rows = np.flatnonzero(~np.isnan(X[:, layout.columns(view)]).all(axis=1))
        X = X[self.rows] if len(self.rows) else X
        coded = Preparation(layout, view, scaling="none").fit(X).node_
        assert isinstance(coded, Prepare)
        least, most, places = _limits(coded(X))
        fill = np.where(coded.level < 0, _rounded(coded.fill, places), coded.fill)
        limited = coded.model_copy(update={"fill": fill, "least": least, "most": most})
        values = limited(X)
        varying = np.flatnonzero(np.ptp(values, axis=0) > 0)
        self.terms, values = _some_terms(limited, varying), values[:, varying]
        self.means, self.spreads = values.mean(axis=0), values.std(axis=0)
        self.values = (values - self.means) / self.spreads

    def score_name(self, of_class: int | None) -> str:
        """A name for the score's column, which no column of the table has."""
        name = f"score_{self.view}" if of_class is None else f"score_{self.view}_{of_class + 1}"
        while name in self.taken:
            name += "_"
        return name

    def formula(self, coefficients: Floats, of_class: int | None) -> Score:
        """The score of standardised `coefficients`, with mean 0 and variance 1 in training."""
        kept = strongest_first(coefficients)
        weights = coefficients[kept] / self.spreads[kept] / np.std(self.values @ coefficients)
        weights = np.array([float(f"{weight:.{_DIGITS}g}") for weight in weights])
        return Score(
            name=self.score_name(of_class),
            view=self.view,
            of_class=of_class,
            terms=_some_terms(self.terms, kept),
            weights=weights,
            intercept=round(float(-self.means[kept] @ weights), _DECIMALS),
        )


def strongest_first(coefficients: Floats) -> Integers:
    """The features that have a coefficient, in the order of a formula's terms."""
    return np.argsort(-np.abs(coefficients), kind="stable")[: np.count_nonzero(coefficients)]


def _limits(values: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """Each column's least and most, and the decimal places that suit it.

    A limit is rounded, and no further out than the fifth value, so it tells of no single patient.
    A column that would be flattened, such as a rare mutation, gets the widest such limits. In fewer
    than ten rows, every column is flattened.
    """
    ordered = np.sort(values, axis=0)
    outermost = min(FEWEST_PATIENTS - 1, len(values) // 2)
    usual = max(outermost, int(TAIL * len(values)))
    flattened = ordered[usual] == ordered[-1 - usual]
    low = np.where(flattened, ordered[outermost], ordered[usual])
    high = np.where(flattened, ordered[-1 - outermost], ordered[-1 - usual])
    varies = high - low > 1e-9 * np.maximum(np.abs(low), np.abs(high)) + 1e-150
    places = 2 - np.floor(np.log10(np.where(varies, high - low, 1))).astype(np.int64)
    return _rounded(low, places), _rounded(np.where(varies, high, low), places), places


def _rounded(values: Floats, places: np.ndarray) -> Floats:
    return np.array(list(map(round, values.tolist(), places.tolist()))) + 0.0  # No minus zero.


def _some_terms(terms: Prepare, kept: np.ndarray) -> Prepare:
    arrays = ("source", "level", "fill", "centre", "scale", "least", "most")
    return Prepare.model_validate({name: getattr(terms, name)[kept] for name in arrays})
