"""What a `Tuner` hands to a classifier that can share work between candidates."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from prognofuse.learn.core.data import Floats, Integers

Settings = dict[str, Any]

# For each candidate in turn, the risks of all folds' held-out rows, fold after fold.
CandidatePredictor = Callable[[Sequence[Settings]], Iterable[Floats]]


class PreparedFold(NamedTuple):
    """Training rows, which hold every class, and held-out rows."""

    X: Floats
    y: Integers
    groups: Integers | None
    held_out: Floats
    held_out_y: Integers
