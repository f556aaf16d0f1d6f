"""What every node of a saved model can do."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel, ConfigDict

from prognofuse.predictor.arrays import Floats

# Pairs of (row, tree) or (row, stored row) handled at once: small enough to stay in the cache.
_CELLS_AT_ONCE = 2**16


class Node(BaseModel):
    """A fitted function from one matrix to another, held as plain arrays."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    def __call__(self, X: Floats) -> Floats:
        raise NotImplementedError

    def output_width(self, width: int) -> int:
        """Check every shape and index against an input of `width` columns."""
        raise NotImplementedError

    @property
    def holds_rows(self) -> bool:
        """Whether training rows can be read from this node."""
        return False

    @property
    def n_trees(self) -> int:
        """How many each row walks down."""
        return 0


def in_chunks(function: Callable[[Floats], Floats], X: Floats, cells_per_row: int) -> Floats:
    """Apply `function` to a few rows at a time, to bound its working memory."""
    step = max(32, _CELLS_AT_ONCE // max(1, cells_per_row))
    return np.concatenate([function(X[i : i + step]) for i in range(0, max(1, len(X)), step)])
