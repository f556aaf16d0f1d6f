"""Digests that name a piece of work by everything that decides its result."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import prognofuse
from prognofuse.cohort import Cohort
from prognofuse.results.summary import library_versions


def digest(*parts: Any) -> str:
    """A digest of JSON values and NumPy arrays, however they are nested."""
    text = json.dumps(parts, sort_keys=True, default=_array_digest)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def cohort_digest(cohort: Cohort) -> str:
    """A digest of the data as they were understood, wherever and however the files were saved."""
    follow_up = cohort.follow_up
    categories = cohort.frame.select_dtypes("category")
    return digest(
        [cohort.ids, cohort.y, cohort.classes, cohort.groups, cohort.sites, cohort.split],
        list(cohort.views.items()),
        [(key, column.model_dump(mode="json")) for key, column in cohort.columns.items()],
        cohort.frame.select_dtypes(exclude="category").to_numpy(),
        [column.cat.codes.to_numpy() for _, column in categories.items()],
        follow_up and vars(follow_up),
    )


@cache
def software_digest() -> str:
    """A digest of our own code and of the libraries' versions.

    The code itself counts because an install from git can change without a new version number.
    """
    sources = sorted(Path(prognofuse.__file__).parent.rglob("*.py"))
    return digest([source.read_text(encoding="utf-8") for source in sources], library_versions())


def _array_digest(array: np.ndarray) -> Any:
    if array.dtype.kind in "OUT":
        return array.tolist()
    return [array.shape, hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()]
