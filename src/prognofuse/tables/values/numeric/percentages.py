"""Columns in which some cells are percentages and others may be on another scale."""

import numpy as np
from numpy.typing import NDArray


def are_shares(values: NDArray[np.float64]) -> bool:
    """Whether the values look like shares from 0 to 1."""
    return bool(columns_of_shares(values[:, None])[0])


def columns_of_shares(X: NDArray[np.float64]) -> NDArray[np.bool_]:
    """`are_shares` for each column."""
    shares: NDArray[np.bool_] = np.count_nonzero(np.abs(X[:20]) > 1, axis=0) == 0
    likely = X[:, shares]
    shares[shares] = ~(np.abs(likely) > 1).any(axis=0) & ((likely > 0) & (likely < 1)).any(axis=0)
    return shares


def may_be_ratios(bare: NDArray[np.float64], percentages: NDArray[np.float64]) -> bool:
    """Whether numbers without a % sign fit those with one better when multiplied by 100.

    They do if 1.2 stands beside 95%, and if 20 stands beside 2000%, which is how a spreadsheet
    shows a 20 that was typed before its cell got the percent format.
    """
    bare, percentages = np.abs(bare[bare != 0]), np.abs(percentages[percentages != 0])
    if not (len(bare) and len(percentages)):
        return False
    all_smaller = np.median(bare) < percentages.min()
    return bool(all_smaller and 100 * np.median(bare) <= 2 * percentages.max() + 1e-9)


def formatted_afterwards(percentages: NDArray[np.float64]) -> bool:
    """Whether whole numbers shown as 2000% and 500% stand among percentages up to 100."""
    high = percentages[percentages > 100]
    has_low = ((percentages > 0) & (percentages <= 100)).any()
    return bool(has_low and len(high) > 1 and not (high % 100).any() and np.median(high) >= 500)
