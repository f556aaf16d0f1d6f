"""From a raw table, with text and empty cells, to the matrix that estimators read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from prognofuse.errors import InputError
from prognofuse.learn.core.data import Floats, Layout
from prognofuse.tables import Column, encode, infer_rules

Views = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Encoder:
    """The input columns, with the rules learnt from the training rows."""

    columns: dict[str, Column]
    layout: Layout

    @classmethod
    def learn(cls, frame: pd.DataFrame, views: Views | None) -> Self:
        """Learn the columns that `views` names; without views, all columns are one view."""
        named = _checked_views(frame, views)
        view_of = {name: view for view, names in named.items() for name in names}
        rules = infer_rules(frame.rename(columns=str)[list(view_of)])
        columns = {
            name: Column(view=view, name=name, rule=rules[name]) for name, view in view_of.items()
        }
        position = {name: j for j, name in enumerate(columns)}
        layout = Layout(
            names=tuple(columns),
            views={view: np.array([position[n] for n in names]) for view, names in named.items()},
            n_levels=np.array([len(column.rule.levels) for column in columns.values()]),
        )
        return cls(columns, layout)

    def __call__(self, frame: pd.DataFrame) -> Floats:
        return encode(frame, {name: column.rule for name, column in self.columns.items()}).values

    def ranges(self, X: Floats) -> dict[str, tuple[float, float]]:
        """The least and greatest value of each numeric column that has any."""
        low, high = np.fmin.reduce(X).tolist(), np.fmax.reduce(X).tolist()
        return {
            name: (low[j], high[j])
            for j, (name, column) in enumerate(self.columns.items())
            if column.rule.kind == "number" and low[j] <= high[j]
        }


def _checked_views(frame: pd.DataFrame, views: Views | None) -> dict[str, list[str]]:
    present = pd.Index(map(str, frame.columns))
    if present.has_duplicates:
        raise InputError(
            f'The table has several columns named "{present[present.duplicated()][0]}".\n'
            "Rename them, so that each view can name its own."
        )
    if views is None:
        views = {"all": list(present)}
    if not views:
        raise InputError('There are no views. Give views={"clinical": ["age", ...]}, or None.')
    named = {}
    for view, names in views.items():
        if isinstance(names, str) or len(names) == 0:
            raise InputError(f'The view "{view}" needs a list of one or more column names.')
        named[view] = list(dict.fromkeys(map(str, names)))
        if absent := [name for name in named[view] if name not in present]:
            raise InputError(
                f'The view "{view}" names the column "{absent[0]}", which the table lacks.\n'
                "Correct the name, or take it out of the view."
            )
    return named
