"""What a study hands over: each recipe's held-out predictions, fold by fold."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from prognofuse.results.schema import RecipeInfo

if TYPE_CHECKING:
    from prognofuse.predictor import Model


@dataclass(frozen=True)
class FoldVariant:
    """A published variant's risks for the fold's test rows."""

    table: str
    row: str
    column: str
    risks: NDArray[np.float64]
    seconds: float


@dataclass(frozen=True)
class FoldResult:
    """One recipe on one fold. Every recipe must have the same folds, in the same order."""

    repeat: int  # counted from 0, like fold
    fold: int
    test: NDArray[np.intp]  # positions in the cohort
    risks: NDArray[np.float64]  # test rows x classes
    shares: NDArray[np.float64]  # the training rows' class shares, weighted for censoring
    n_train: int
    seconds: float = 0.0
    diagnostics: dict[str, Any] = field(default_factory=dict)  # Diagnostics.model_dump()
    comparisons: list[FoldVariant] = field(default_factory=list)
    importance: dict[str, Any] = field(default_factory=dict)  # from fold_importance; plain JSON


@dataclass(frozen=True)
class RecipeRun:
    """A recipe that finished every fold."""

    name: str
    info: RecipeInfo
    folds: list[FoldResult]
    site_folds: list[FoldResult] = field(default_factory=list)  # each holds out whole sites
    model: Model | None = None  # fitted on everyone; needed for the primary and for "logistic"
    diagnostics: dict[str, Any] = field(default_factory=dict)  # of that final fit
