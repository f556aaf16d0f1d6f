"""From folds' predictions to measures, as results.json holds them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from prognofuse.measure.held_out import HeldOut
from prognofuse.measure.intervals import Interval
from prognofuse.measure.statistic import Codes, Statistic, as_weights
from prognofuse.results.folds import FoldResult
from prognofuse.results.schema import Estimate, Measures, Spread

Statistics = dict[str, list[Statistic]]  # metric -> its value in each repeat


def tested_rows(folds: Sequence[FoldResult]) -> Codes:
    return np.unique(np.concatenate([fold.test for fold in folds]))


def held_out(
    y: NDArray,
    folds: Sequence[FoldResult],
    groups: NDArray | None = None,
    weights: ArrayLike | None = None,
) -> HeldOut:
    """Line up the folds' predictions. `weights` are those of `tested_rows(folds)`."""
    rows, repeats = tested_rows(folds), sorted({fold.repeat for fold in folds})
    shape = (len(repeats), len(rows), folds[0].risks.shape[1])
    risks, shares, labels = np.empty(shape), np.empty(shape), np.full(shape[:2], -1, dtype=np.intp)
    for label, fold in enumerate(folds):
        cells = repeats.index(fold.repeat), np.searchsorted(rows, fold.test)
        risks[cells], shares[cells], labels[cells] = fold.risks, fold.shares, label
    if labels.min() < 0 or labels.size != sum(len(fold.test) for fold in folds):
        raise ValueError("Each repeat must predict the same rows, once each.")
    return HeldOut(
        y=np.asarray(y, dtype=np.intp)[rows],
        risks=risks,
        folds=labels,
        shares=shares,
        weights=as_weights(weights, len(rows)),
        groups=None if groups is None else np.unique(groups[rows], return_inverse=True)[1],
        n_folds=len(folds) // len(repeats),
    )


def estimate(interval: Interval) -> Estimate:
    return Estimate(estimate=interval.estimate, low=interval.low, high=interval.high)


def measures(held: HeldOut, metrics: Iterable[str], code: int | None = None) -> Measures:
    return {name: estimate(interval) for name, interval in held.measure(metrics, code).items()}


def statistics(held: HeldOut, metrics: Iterable[str]) -> Statistics:
    return {name: held.statistics(name) for name in metrics}


def estimates(held: HeldOut, own: Statistics) -> Measures:
    return {name: estimate(held.sampling.interval(name, own[name])) for name in own}


def differences(held: HeldOut, own: Statistics, reference: Statistics) -> Measures:
    difference = held.sampling.difference
    return {name: estimate(difference(name, own[name], reference[name])) for name in own}


def by_fold(held: HeldOut, metrics: Sequence[str]) -> dict[str, list[float]]:
    """Each measure in each fold alone."""
    values: dict[str, list[float]] = {name: [] for name in metrics}
    for repeat, labels in enumerate(held.folds):
        for label in np.unique(labels):
            rows = labels == label
            shares, weights = held.shares[repeat, rows], held.weights[rows]
            fold = HeldOut.test_set(held.y[rows], held.risks[repeat, rows], shares, weights)
            for name in metrics:
                values[name].append(fold.statistics(name)[0].value)
    return values


def spread(values: ArrayLike) -> Spread:
    """The spread of the values that are known."""
    known = np.asarray(values, dtype=np.float64)
    known = known[np.isfinite(known)]
    if not len(known):
        return Spread(mean=None, sd=None, minimum=None, maximum=None)
    sd = known.std(ddof=1) if len(known) > 1 else None
    mean = np.clip(known.mean(), known.min(), known.max())
    return Spread(mean=mean, sd=sd, minimum=known.min(), maximum=known.max())
