"""Learn the fill that is stored with a model. It sees no outcome and keeps only summaries."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from prognofuse.learn.core.data import Floats, Integers
from prognofuse.predictor.nodes.conditional import ConditionalFill, Factors, Gaps
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

_LEAST_VALUES = 4 * FEWEST_PATIENTS  # A column with fewer keeps its median.
_TAIL = 0.005
_MOST_JOINT, _MOST_FACTORS, _ROWS_PER_FACTOR = 100, 10, 10
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 20_000, 500, 2_000_000
_LEAST_NOISE = 0.05
_MOST_STEPS, _TOLERANCE = 50, 2e-3


def learn_fill(values: Floats, typical: Floats, views: list[Integers]) -> ConditionalFill | None:
    """The normal model of some columns with empty cells; None if too few can be modelled.

    `typical` fills a column that cannot be modelled. `views` are disjoint lists of columns.
    """
    n_rows = int(np.clip(_MOST_CELLS // values.shape[1], _LEAST_ROWS, _MOST_ROWS))
    if len(values) > n_rows:
        values = values[np.random.default_rng(0).choice(len(values), n_rows, replace=False)]
    low, high = _plausible_range(values)
    modelled = low < high
    if modelled.sum() < 2:
        return None
    low, high = np.where(modelled, low, typical), np.where(modelled, high, typical)
    standard = np.where(modelled, values.clip(low, high), typical)
    mean, spread = np.nanmean(standard, axis=0), np.where(modelled, np.nanstd(standard, axis=0), 1)
    standard -= mean
    standard /= spread

    joint, wide_views = _sort_views([view[modelled[view]] for view in views], len(values))
    wide = [factors for view in wide_views if (factors := _learn_factors(standard, view))]
    if not (len(joint) or wide):
        return None
    summary = np.hstack([standard[:, joint], *(view(standard) for view in wide)])
    centre, precision = _fit_normal(_without_small_overlaps(summary))
    return ConditionalFill(
        mean=mean,
        spread=spread,
        low=low,
        high=high,
        joint=joint,
        wide=tuple(wide),
        centre=centre,
        precision=precision,
    )


def rest_on_many(squares: Floats) -> np.ndarray:
    """Which components may be stored, given their squared scores (patients x components).

    The loadings of a component that rests on a few odd patients would be those patients' rows.
    """
    return squares.sum(axis=0) ** 2 >= FEWEST_PATIENTS * (squares**2).sum(axis=0)


def _plausible_range(values: Floats) -> tuple[Floats, Floats]:
    """Limits that at least five patients reach; both 0 for a column of too few values.

    Each is a value that five share, or else the mean of five. Held within them, no patient stands
    out in a covariance, and a mistyped value does no harm.
    """
    ordered = np.sort(values, axis=0)  # Empty cells sort last.
    counts = np.count_nonzero(~np.isnan(ordered), axis=0)
    depth = np.maximum(FEWEST_PATIENTS - 1, (_TAIL * counts).astype(np.int64))
    inwards = depth + np.arange(FEWEST_PATIENTS)[:, None]

    def limit(ranks: Integers) -> Floats:
        five = np.take_along_axis(ordered, ranks.clip(0, len(ordered) - 1), axis=0)
        shared = np.count_nonzero(ordered == five[0], axis=0) >= FEWEST_PATIENTS
        return np.where(counts < _LEAST_VALUES, 0, np.where(shared, five[0], five.mean(axis=0)))

    return limit(inwards), limit(counts - 1 - inwards)


def _sort_views(views: list[Integers], n_rows: int) -> tuple[Integers, list[Integers]]:
    """The columns of the narrowest views, as many as a covariance can bear, and the other views."""
    views = sorted((view for view in views if len(view)), key=len)
    n_narrow = np.count_nonzero(np.cumsum([len(v) for v in views]) <= min(_MOST_JOINT, n_rows / 2))
    wide = views[n_narrow:]
    if len(wide) * _MOST_FACTORS > _MOST_JOINT:
        wide = [np.concatenate(wide)]
    return np.concatenate([np.empty(0, dtype=np.int64), *views[:n_narrow]]), wide


def _learn_factors(standard: Floats, columns: Integers) -> Factors | None:
    """A view's principal components that stand above chance, by the Marchenko-Pastur edge."""
    values = standard[:, columns]
    values = values[~np.isnan(values).all(axis=1)]
    empty = np.isnan(values)
    n_rows, n_known = len(values), np.count_nonzero(~empty, axis=0)
    n_factors = min(_MOST_FACTORS, n_rows // _ROWS_PER_FACTOR, len(columns) // 2)
    if n_factors == 0:
        return None
    values[empty] = 0
    scores, singular, _ = randomized_svd(values, n_factors, n_iter=2, random_state=0)
    edge = (1 - empty.mean()) * (np.sqrt(n_rows) + np.sqrt(len(columns))) ** 2
    if not (strong := (singular**2 > 1.1 * edge) & rest_on_many(scores**2)).any():
        return None
    # Each column is regressed on the scores in the rows that have it, where they remain nearly
    # orthogonal. Counting an empty cell as 0 would shrink its loadings.
    scores = scores[:, strong] * np.sqrt(n_rows)
    seen = ~empty.T @ scores**2
    loadings = values.T @ scores / (seen + 1)
    residuals = np.where(empty, 0, values - scores @ loadings.T)
    noise = np.einsum("ij,ij->j", residuals, residuals) / np.maximum(n_known - strong.sum(), 1)
    return Factors(columns=columns, loadings=loadings, noise=np.maximum(noise, _LEAST_NOISE))


def _without_small_overlaps(summary: Floats) -> Floats:
    """Empty the cells by which a covariance would describe fewer than five patients.

    That is where a column is known for only a few of those who have another column, or who have
    one of its two values.
    """
    low, high = np.fmin.reduce(summary), np.fmax.reduce(summary)
    while True:
        known, lowest, highest = ~np.isnan(summary), summary == low, summary == high
        two_valued = (known == (lowest | highest)).all(axis=0)
        sets = np.hstack([known, lowest[:, two_valued], highest[:, two_valued]]).astype(np.float32)
        overlap = sets.T @ known.astype(np.float32)
        small = (overlap > 0) & (overlap < FEWEST_PATIENTS)
        if not small.any():
            return summary
        summary = np.where(sets @ small > 0, np.nan, summary)


def _fit_normal(summary: Floats) -> tuple[Floats, Floats]:
    """The mean and inverse covariance of standardised columns with empty cells, by EM.

    A ridge prior, worth a row for each column, draws the correlations towards 0 (Schafer, Analysis
    of Incomplete Multivariate Data, 1997, sections 5.2.3 and 5.3).
    """
    n_rows, n_columns = summary.shape
    gaps, prior = Gaps(np.isnan(summary)), n_columns * np.eye(n_columns)
    centre: Floats = np.zeros(n_columns)
    covariance: Floats = np.eye(n_columns)
    for _ in range(_MOST_STEPS):
        precision = np.linalg.inv(covariance).astype(np.float64)
        completed, uncertainty = gaps.expect(summary - centre, precision)
        shift = completed.mean(axis=0)
        completed -= shift
        updated = (completed.T @ completed + uncertainty + prior) / (n_rows + n_columns)
        change = np.abs(np.append(updated - covariance, shift)).max(initial=0)
        centre, covariance = centre + shift, updated
        if change < _TOLERANCE:
            break
    inverse = np.linalg.inv(covariance)
    return centre, (inverse + inverse.T) / 2
