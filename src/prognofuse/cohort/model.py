"""A cohort: the patients of a study, with their predictors and outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding
from prognofuse.errors import InputError
from prognofuse.outcomes.base import Outcome
from prognofuse.tables import Column
from prognofuse.tables.provenance import Provenance
from prognofuse.tables.values.apply_rules import frame_cells, numeric_columns
from prognofuse.tables.values.batches import read_batches
from prognofuse.tables.values.feature_headers import characteristics
from prognofuse.tables.values.text import normalise, suggest

Texts = NDArray[np.str_]


@dataclass(frozen=True)
class Exclusion:
    """Patients left out for one reason, a key of `excluded` in the catalogue."""

    code: str
    count: int


@dataclass(frozen=True)
class Flow:
    """`read` equals `included` plus all exclusions."""

    read: int
    exclusions: tuple[Exclusion, ...]
    included: int


@dataclass(frozen=True)
class LeftOut:
    """A column that is no predictor, for a reason that is a key of `left_out.reason`."""

    view: str
    name: str
    code: str


@dataclass(frozen=True)
class Source:
    """One table, and how it joined: `n_matched` of the cohort's rows have a row in it."""

    name: str
    source: str
    id_column: str | None
    n_rows: int
    n_matched: int


class Comparator(NamedTuple):
    """A stage or score to compare a model with."""

    column: Column
    values: NDArray[np.float64]  # numbers, or codes of levels; NaN where empty
    is_predictor: bool
    written: Texts | None = None  # as `Cohort.written`, for the checks of a cohort just read


@dataclass(frozen=True)
class Cohort:
    """Joined, typed patients, in the order of the table that holds the outcome.

    Attributes
    ----------
    frame : DataFrame
        Float or Categorical predictors. A key is the header, or "view:header" if that is shared.
    groups, sites, split : ndarray of str, or None
        An empty site or split is ``""``; a row without a group forms its own.
    findings : list of Finding
        What reading found. `check_cohort` adds the statistical checks.
    kept : frozenset of str
        Keys that the user vouches for.
    ids_vouched : bool
        Whether the user vouches that different ids are different people.
    unseen : dict
        Where a model's rules were applied, the categories that it does not know.
    written : dict
        Likewise, each row's text where that is such a category, or `none` among numbers.
    against : dict
        The comparators, each under the key that it has if it is a predictor too.
    table_rows : dict
        Each patient's row in each table, as a spreadsheet numbers it, or -1.
    harmonised : dict
        For each view that is harmonised, the key of its batch: a column that is in no view.
    batches : dict
        By that key, the name of each row's batch, even if it is too small to be a level.
    provenance : dict
        What lay beside each table that came from a file.
    read_from : dict
        The name of each predictor's table, which is its view unless the user chose others.
    """

    ids: Texts
    frame: pd.DataFrame
    views: dict[str, list[str]]
    columns: dict[str, Column]
    outcome: Outcome
    flow: Flow
    groups: Texts | None = None
    sites: Texts | None = None
    split: Texts | None = None
    left_out: tuple[LeftOut, ...] = ()
    findings: list[Finding] = field(default_factory=list)
    sources: tuple[Source, ...] = ()
    kept: frozenset[str] = frozenset()
    ids_vouched: bool = False
    unseen: dict[str, list[str]] = field(default_factory=dict)
    written: dict[str, Texts] = field(default_factory=dict)
    against: dict[str, Comparator] = field(default_factory=dict)
    table_rows: dict[str, NDArray[np.intp]] = field(default_factory=dict)
    harmonised: dict[str, str] = field(default_factory=dict)
    batches: dict[str, Texts] = field(default_factory=dict)
    provenance: dict[str, Provenance] = field(default_factory=dict)
    read_from: dict[str, str] = field(default_factory=dict)

    @property
    def n_groups(self) -> int | None:
        return None if self.groups is None else len(set(self.groups))

    def column_values(self, key: str) -> NDArray[np.float64]:
        """A predictor's numbers, or its levels' indices; NaN for an empty cell."""
        column = self.frame[key]
        if self.columns[key].rule.kind == "number":
            return column.to_numpy(dtype=np.float64)
        codes = column.array.codes
        return np.where(codes < 0, np.nan, codes)

    def values(self, keys: Sequence[str] | None = None) -> NDArray[np.float64]:
        """The `column_values` of several predictors, side by side. Read-only."""
        frame = self.frame if keys is None or list(keys) == list(self.columns) else self.frame[keys]
        if (is_number := numeric_columns(frame)).all():
            return frame.to_numpy(dtype=np.float64)
        values = np.empty(frame.shape, order="F")
        values[:, is_number] = frame.loc[:, is_number].to_numpy(dtype=np.float64)
        for j in np.flatnonzero(~is_number):
            values[:, j] = self.column_values(frame.columns[j])
        return values

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Some of the patients. `flow` and `sources` still count all."""
        labels = {name: getattr(self, name) for name in ("ids", "groups", "sites", "split")}
        return replace(
            self,
            **{name: each[rows] for name, each in labels.items() if each is not None},
            frame=self.frame.iloc[rows].reset_index(drop=True),
            outcome=self.outcome.take(rows),
            written={key: texts[rows] for key, texts in self.written.items()},
            batches={key: texts[rows] for key, texts in self.batches.items()},
            against={
                k: each._replace(values=each.values[rows], written=None)
                for k, each in self.against.items()
            },
            table_rows={name: each[rows] for name, each in self.table_rows.items()},
        )

    def with_batches_coded(self) -> Self:
        """With the batch columns made afresh from `batches`."""
        frame, columns = self.frame.copy(deep=False), dict(self.columns)
        for key, names in self.batches.items():
            cells = frame_cells(pd.DataFrame({key: names}), [key])[key]
            rule, codes, *_ = read_batches(cells, self.groups)
            frame[key] = pd.Categorical.from_codes(
                np.nan_to_num(codes, nan=-1).astype(int), rule.levels
            )
            columns[key] = replace(columns[key], rule=rule)
        return replace(self, frame=frame, columns=columns)

    def only_predictors(self) -> Self:
        """Without the batch columns."""
        if not self.batches:
            return self
        columns = {key: each for key, each in self.columns.items() if key not in self.batches}
        return replace(self, frame=self.frame[list(columns)], columns=columns)

    def acquisition(self, view: str) -> pd.DataFrame:
        """How each patient's scan was acquired, as text. It has no columns if that is unknown."""
        if view not in self.provenance:
            return pd.DataFrame(index=range(len(self.ids)))
        return self.provenance[view].acquired(self.table_rows[view])

    def characteristics(self, view: str) -> list[str]:
        """The columns of a view of features that describe the patient instead, such as age."""
        names = {key: self.columns[key].name for key in self.views.get(view, ())}
        found = characteristics(list(names.values()))
        return [key for key, name in names.items() if name in found]

    def harmonised_features(self) -> set[str]:
        """The columns in which batches are expected to differ."""
        keys = {key for view in self.harmonised for key in self.views[view]}
        return keys.difference(*map(self.characteristics, self.harmonised))

    def key_of(self, name: str) -> str | None:
        """The key of the predictor that the user calls `name`, if there is one."""
        if name in self.columns:
            return name
        for key, column in self.columns.items():
            if normalise(name) in (normalise(key), normalise(f"{column.view}:{column.name}")):
                return key
        return None

    def find(self, name: str) -> str:
        """As `key_of`, for a column of `subgroups`."""
        if (key := self.key_of(name)) is None:
            hint = suggest(name, self.columns)
            raise InputError("study.no_predictor", setting="subgroups", name=name, hint=hint)
        return key
