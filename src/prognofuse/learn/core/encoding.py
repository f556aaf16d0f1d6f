"""From a raw table, with text and empty cells, to the matrix that estimators read."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Floats, Layout
from prognofuse.tables import Column, encode, infer_rules
from prognofuse.tables.blocks import column_ranges
from prognofuse.tables.values.apply_rules import frame_cells
from prognofuse.tables.values.batches import read_batches
from prognofuse.tables.values.pooling import FEWEST_PATIENTS, pool

Views = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Encoder:
    """The input columns, with the rules learnt from the training rows."""

    columns: dict[str, Column]
    layout: Layout

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        views: Views | None,
        others: Sequence[str] = (),
        batches: Mapping[str, str] | None = None,
    ) -> Self:
        """Learn the columns that `views` names; without views, all columns are one view.

        `others` are read too. Those that no view lists have the view "". Rare categories are
        pooled, except in a Categorical, whose levels the caller has chosen.

        `batches` gives the view of each of the `others` that names batches. No view may list it.
        """
        batches = batches or {}
        named = _checked_views(frame, views, batches)
        view_of = {name: view for view, names in named.items() for name in names}
        for name in others:
            if name not in map(str, frame.columns):
                raise InputError("recipe.step_column_absent", column=name)
            view_of.setdefault(name, batches.get(name, ""))
        read = frame.set_axis(labels := list(map(str, frame.columns.tolist())), axis=1)
        if labels != list(view_of):
            read = read[list(view_of)]
        rules = {str(name): rule for name, rule in infer_rules(read).items()}
        for name, rule in rules.items():
            if name in batches:
                rules[name] = read_batches(frame_cells(read, [name])[name]).rule
            elif rule.levels and not isinstance(read[name].dtype, pd.CategoricalDtype):
                codes = encode(read[[name]], {name: rule}).values[:, 0]
                counts = np.bincount(
                    codes[~np.isnan(codes)].astype(int), minlength=len(rule.levels)
                )
                rules[name] = pool(rule, counts, name)[0]
        columns = {
            name: Column(view=view, name=name, rule=rules[name]) for name, view in view_of.items()
        }
        n_levels = np.array([len(column.rule.levels) for column in columns.values()])
        return cls(columns, replace(_layout(columns, named), n_levels=n_levels))

    def __call__(self, frame: pd.DataFrame) -> Floats:
        return encode(frame, {name: column.rule for name, column in self.columns.items()}).values

    def training_rows(self, frame: pd.DataFrame) -> Floats:
        """The rows to learn from. A column of a few values is emptied: a fit would tell them."""
        rows = self(frame)
        n_values = np.count_nonzero(~np.isnan(rows), axis=0)
        rows[:, n_values < min(FEWEST_PATIENTS, len(rows))] = np.nan
        return rows

    def ranges(self, X: Floats) -> dict[str, tuple[float, float]]:
        """The least and greatest value of each numeric column that has any."""
        low, high = column_ranges(X).tolist()
        return {
            name: (low[j], high[j])
            for j, (name, column) in enumerate(self.columns.items())
            if column.rule.kind == "number" and low[j] <= high[j]
        }


def layout_by_name(frame: pd.DataFrame, views: Views | None) -> Layout:
    """An `Encoder`'s layout, as far as headers tell: every column counts as a number."""
    named = _checked_views(frame, views, ())
    return _layout(dict.fromkeys(chain(*named.values())), named)


def _layout(names: Collection[str], views: Views) -> Layout:
    position = {name: j for j, name in enumerate(names)}
    positions = {view: np.array([position[name] for name in own]) for view, own in views.items()}
    return Layout(tuple(names), positions, np.zeros(len(names), dtype=np.int64))


def _checked_views(
    frame: pd.DataFrame, views: Views | None, batches: Collection[str]
) -> dict[str, list[str]]:
    present = Counter(map(str, frame.columns.tolist()))
    if repeated := [name for name, count in present.items() if count > 1]:
        raise InputError("recipe.repeated_column", column=repeated[0])
    if views is None:
        views = {"all": [name for name in present if name not in batches]}
    if not views:
        raise InputError("recipe.no_views")
    named = {}
    for view, names in zip(map(str, views), views.values(), strict=True):
        if isinstance(names, str) or len(names) == 0:
            raise InputError("recipe.view_not_a_list", view=view)
        named[view] = list(dict.fromkeys(map(str, names)))
        if absent := [name for name in named[view] if name not in present]:
            raise InputError("recipe.view_column_absent", view=view, column=absent[0])
        if listed := [name for name in named[view] if name in batches]:
            raise InputError("harmonise.batch_in_view", view=view, column=listed[0])
    return named
