"""Columns in which some cells are percentages and others may be on another scale."""

import numpy as np
from numpy.typing import NDArray


def are_shares(values: NDArray[np.float64]) -> bool:
    """Whether the values look like shares from 0 to 1."""
    if len(values) and abs(values[0]) > 1:
        return False
    return bool(not (np.abs(values) > 1).any() and ((values > 0) & (values < 1)).any())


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
