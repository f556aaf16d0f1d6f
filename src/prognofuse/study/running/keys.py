"""Digests that name a piece of work by everything that decides its result."""

import hashlib
import json
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter

import prognofuse
from prognofuse.cohort import Cohort
from prognofuse.results.versions import library_versions
from prognofuse.tables import Column

_COLUMNS = TypeAdapter(dict[str, Column])


def digest(*parts: Any) -> str:
    """A digest of JSON values, dataclasses and NumPy arrays, however they are nested."""
    text = json.dumps(parts, sort_keys=True, default=_as_json)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def cohort_digest(cohort: Cohort) -> str:
    """A digest of the data as they were understood, wherever and however the files were saved."""
    categories = cohort.frame.select_dtypes("category")
    return digest(
        [cohort.ids, cohort.groups, cohort.sites, cohort.split, cohort.batches],
        list(cohort.views.items()),
        _COLUMNS.dump_json(cohort.columns).decode(),
        cohort.frame.select_dtypes(exclude="category").to_numpy(),
        [column.cat.codes.to_numpy() for _, column in categories.items()],
        cohort.outcome,
        cohort.against,
    )


@cache
def software_digest() -> str:
    """A digest of our own code and of the libraries' versions.

    The code itself counts because an install from git can change without a new version number.
    """
    code = hashlib.sha256()
    for source in sorted(Path(prognofuse.__file__).parent.rglob("*.py"), key=Path.as_posix):
        code.update(source.read_bytes().replace(b"\r", b""))  # Git may end lines as Windows does.
    return digest(code.hexdigest(), library_versions())


def _as_json(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if value.dtype.kind in "OUT":
        return value.tolist()
    return [value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
