"""The columns of `against`: stages or scores to compare a model with, be they predictors or not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prognofuse.cohort.model import Comparator
from prognofuse.cohort.reading.adjustments import Adjustments
from prognofuse.cohort.reading.join import Joined, Rows
from prognofuse.cohort.reading.known.column import read_column
from prognofuse.cohort.reading.known.new_patients import locate_columns
from prognofuse.cohort.reading.predictors import Choices, Placement, type_column
from prognofuse.cohort.reading.roles import Roles
from prognofuse.cohort.reading.sources import TableColumn, select
from prognofuse.errors import InputError, noting, refuse_any
from prognofuse.messages import Fix, Message, flag, message
from prognofuse.tables import Column

MOST_COMPARATORS, MOST_LEVELS = 6, 50


@dataclass(frozen=True)
class ComparatorReader:
    """It reads the `included` patients. `predictors` gives the key of each that is one."""

    joined: Joined
    included: Rows
    choices: Choices
    predictors: Mapping[TableColumn, str]
    adjustments: Adjustments

    def read(
        self, names: Sequence[str], roles: Roles, known: Mapping[str, Comparator]
    ) -> dict[str, Comparator]:
        """The named columns, or without names all that are `known` from another cohort.

        One that is known follows that cohort's rules. Any other is typed as a predictor is.
        """
        located = {key: self._locate(key, each.column) for key, each in known.items()}
        if not names:
            return {key: self._followed(key, known[key], located[key]) for key in known}
        known_at = {place: key for key, place in located.items()}
        problems: list[Message] = []
        tables = list(self.joined.tables.values())
        places: dict[TableColumn, None] = {}
        for name in names:
            found = select(tables, name, "against", problems)
            if len({header for _, header in found}) < len(found) and not _role(found[0], roles):
                options = [f"{table}:{header}" for table, header in found]
                about: dict[str, Any] = {
                    "name": name,
                    "columns": options,
                    "fix": Fix("against", options[:1]),
                }
                problems.append(message("against.ambiguous", setting="against", **about))
            else:
                places |= dict.fromkeys(found)
        if len(places) > MOST_COMPARATORS:
            raise InputError(
                "against.too_many", setting="against", n=len(places), most=MOST_COMPARATORS
            )
        ids = [(table, header) for table, header in self.joined.id_columns.items() if header]
        headers, comparators = [header for _, header in places], {}
        for place in places:
            with noting(problems):
                if role := _role(place, roles | {"id": ids}):
                    about = {"column": place[1], "other": flag(role)}
                    raise InputError("against.has_role", setting="against", **about)
                if key := known_at.get(place):
                    comparators[key] = self._followed(key, known[key], place)
                    continue
                key = place[1] if headers.count(place[1]) == 1 else ":".join(place)
                key = self.predictors.get(place, key)
                comparators[key] = self._typed(key, place)
        refuse_any(list({str(said): said for said in problems}.values()))
        return comparators

    def _locate(self, key: str, column: Column) -> TableColumn | None:
        tables = list(self.joined.tables.values())
        if not any(table.find(column.name) for table in tables):
            return None
        places, _ = locate_columns(tables, {key: column})
        return places[key]

    def _followed(self, key: str, known: Comparator, place: TableColumn | None) -> Comparator:
        """One that is absent is empty."""
        if place is None:
            return known._replace(values=np.full(len(self.included), np.nan))
        placement, rule = self._placement(place[0]), known.column.rule
        rule = rule.model_copy(update={"missing": (*rule.missing, *self.choices.missing(place))})
        read = read_column(key, placement, place[1], rule, self.adjustments)
        return known._replace(values=read.values, written=read.written)

    def _placement(self, table: str) -> Placement:
        return Placement(self.joined.tables[table], self.joined.rows[table][self.included])

    def _typed(self, key: str, place: TableColumn) -> Comparator:
        (table, header), choices = place, self.choices
        placement = self._placement(table)
        cells = self.adjustments.recoded(key, placement.cells(header))
        kept = place in choices.kept or key in self.adjustments.kept
        how = choices.kinds.get(place), choices.missing(place), kept
        typed = type_column(cells, len(placement.table.rows), *how)
        about = {"setting": "against", "column": header}
        if not isinstance(typed, str) and np.nanmin(typed.values) == np.nanmax(typed.values):
            typed = "constant"
        if isinstance(typed, str):
            reason = message(f"left_out.reason.{typed}")
            raise InputError("against.unusable", reason=reason, fix=Fix("against"), **about)
        if (n_levels := len(typed.rule.levels)) > MOST_LEVELS:
            raise InputError("against.many_levels", n=n_levels, most=MOST_LEVELS, **about)
        column = Column(view=table, name=header, rule=typed.rule)
        return Comparator(column, placement.spread(typed.values), place in self.predictors)


def _role(place: TableColumn, roles: Roles) -> str | None:
    return next((role for role, places in roles.items() if place in places), None)
