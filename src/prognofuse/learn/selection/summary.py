"""What a fitted selector tells the report."""

from collections.abc import Sequence

import numpy as np

from prognofuse.learn.core.diagnostics import LassoPath
from prognofuse.learn.core.folds import Steps


def selected_names(steps: Steps, names: Sequence[str]) -> list[str]:
    """The input columns that pass the steps, each named once."""
    return [names[column] for column in np.unique(steps.sources(len(names)))]


def lasso_summary(steps: Steps, names: Sequence[str]) -> LassoPath:
    """The path of the ``LassoSelector`` that ends the steps.

    An input column with several coefficients (levels, classes) is shown by the one that grows
    largest.
    """
    *earlier, lasso = steps.transformers
    sources = Steps(tuple(earlier)).sources(len(names))
    reach = np.abs(lasso.path_).max(axis=0)
    coefficients: dict[str, list[float]] = {}
    for position in np.argsort(-reach, axis=None)[: np.count_nonzero(reach)]:
        outcome, column = divmod(position, len(sources))
        coefficients.setdefault(names[sources[column]], lasso.path_[:, outcome, column].tolist())
    return LassoPath(
        penalties=lasso.alphas_.tolist(), coefficients=coefficients, chosen=lasso.alpha_
    )
