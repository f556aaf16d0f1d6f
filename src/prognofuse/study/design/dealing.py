"""Stratified random splits, equal to scikit-learn's so that users can repeat them there.

Its splitters take a third as long to load as all the rest of a study's libraries.
"""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]


def deal_folds(strata: Codes, groups: NDArray | None, n_folds: int, seed: int) -> Codes:
    """Each row's fold, as `StratifiedKFold` or `StratifiedGroupKFold` gives it with shuffling."""
    numbers = np.empty(len(strata), dtype=np.intp)
    if groups is None:
        # Cards are dealt round the folds, to one stratum after another in the order of appearance.
        rng, n_dealt = np.random.RandomState(seed), 0
        for first in np.sort(np.unique(strata, return_index=True)[1]):
            rows = np.flatnonzero(strata == strata[first])
            cards = np.sort((n_dealt + np.arange(len(rows))) % n_folds)
            numbers[rows], n_dealt = rng.permutation(cards), n_dealt + len(rows)
        return numbers
    from sklearn.model_selection import StratifiedGroupKFold

    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
    for number, (_, test) in enumerate(splitter.split(strata, strata, groups)):
        numbers[test] = number
    return numbers


def draw_tested(strata: Codes, share: float, seed: int) -> Codes:
    """The rows of a hold-out. Raises ValueError if a stratum cannot stand on both sides."""
    from sklearn.model_selection import train_test_split

    rows = np.arange(len(strata))
    return train_test_split(rows, test_size=share, stratify=strata, random_state=seed)[1]
