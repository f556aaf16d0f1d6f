"""Finding each patient's batch, such as a scanner, for the views that are harmonised."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa

from prognofuse.cohort.model import Cohort, Texts
from prognofuse.cohort.reading.join import Joined, Rows
from prognofuse.cohort.reading.roles import Roles, read_labels
from prognofuse.cohort.reading.sources import TableColumn, match, match_views
from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.settings import CohortSpec
from prognofuse.tables import Column, Table
from prognofuse.tables.values.pooling import FEWEST_PATIENTS
from prognofuse.tables.values.rules import UNREAD
from prognofuse.tables.values.text import header_key, suggest

_MAY_BE_BATCHES = ("site", "split", "group")


def batch_places(spec: CohortSpec, tables: Sequence[Table], roles: Roles) -> list[TableColumn]:
    """The columns of the tables that hold the batch. They are no predictors."""
    if not spec.harmonise:
        return []
    places = match(tables, spec.batch) if spec.batch else roles.get("site", [])
    of_outcome = {p for role, where in roles.items() if role not in _MAY_BE_BATCHES for p in where}
    if of_outcome.intersection(places):
        raise InputError("harmonise.batch_is_outcome", setting="batch", name=spec.batch)
    if len(headers := {header_key(header) for _, header in places}) > 1 and spec.batch:
        raise InputError("harmonise.several_batches", setting="batch", names=sorted(headers))
    return places


def learn_batches(
    cohort: Cohort,
    spec: CohortSpec,
    joined: Joined,
    included: Rows,
    roles: Roles,
    keys: Mapping[TableColumn, str],
) -> Cohort:
    """The cohort with a batch column for each view of `harmonise`. Like views share one.

    `keys` are the predictors', by where each was read.
    """
    places = batch_places(spec, list(joined.tables.values()), roles)
    places_by_key = {key: place for place, key in keys.items()}
    names, labels, harmonised = dict[str, str](), dict[str, Texts](), dict[str, str]()
    for view in _views_meant(spec.harmonise, cohort.views):
        if cohort.sites is not None and places == roles["site"]:
            name, own = places[0][1], cohort.sites
        else:
            table = _commonest(places_by_key[key][0] for key in cohort.views[view])
            name, own = _read_batch(joined, str(spec.batch), places, table, view)
            own = own[included]
        first = next((v for v, known in labels.items() if np.array_equal(known, own)), view)
        names[first], labels[first], harmonised[view] = name, own, first

    plain = len(names) == 1 and set(names.values()).isdisjoint(cohort.columns)
    key_of = {view: name if plain else f"{view}:{name}" for view, name in names.items()}
    columns = {key_of[v]: Column(view=v, name=name, rule=UNREAD) for v, name in names.items()}
    cohort = replace(
        cohort,
        columns=cohort.columns | columns,
        batches={key_of[view]: own for view, own in labels.items()},
        harmonised={view: key_of[first] for view, first in harmonised.items()},
    ).with_batches_coded()
    for key in cohort.batches:
        if len(cohort.columns[key].rule.levels) < 2:
            raise InputError(
                "harmonise.one_batch", setting="batch", column=key, least=FEWEST_PATIENTS
            )
    return cohort


def batches_as_written(cohort: Cohort) -> Cohort:
    """A cohort that was read by a model's rules, with the names of its batches, known or not."""
    batches = {}
    for key in (key for key, column in cohort.columns.items() if column.rule.batch):
        known = np.array([*cohort.columns[key].rule.levels, ""])[cohort.frame[key].array.codes]
        batches[key] = np.where(known == "", cohort.written.get(key, ""), known)
    return replace(cohort, batches=batches)


def with_batch_columns(
    tables: Sequence[Table],
    columns: Mapping[str, Column],
    places: Mapping[str, TableColumn],
    one_batch: str | None,
) -> list[Table]:
    """New patients' tables, with each batch column of a model that none of them has.

    It comes from the view's acquisition table, or else everyone is in `one_batch`. `places` are
    those of the model's predictors.
    """
    by_name = {table.name: table for table in tables}
    for column in (column for column in columns.values() if column.rule.batch):
        header = f"{column.view}:{column.name}"
        if any(table.find(header) or table.find(column.name) for table in tables):
            continue
        of_view = [place for key, place in places.items() if columns[key].view == column.view]
        holders = [name for name, _ in of_view or places.values()]
        if not of_view:  # The model reads only another view, which shares this batch.
            holders = [name for name in holders if _acquired(by_name[name], column.name)] or holders
        table = by_name[_commonest(holders)]
        if acquired := _acquired(table, column.name):
            texts = acquired[1]
        elif one_batch is not None:
            texts = [one_batch] * len(table.rows)
        else:
            raise InputError(
                "harmonise.no_batch_column",
                fix=Fix("one_batch"),
                column=column.name,
                view=column.view,
                known=column.rule.levels,
            )
        by_name[table.name] = _with_column(table, header, texts)
    return list(by_name.values())


def _views_meant(patterns: Sequence[str], views: Mapping[str, list[str]]) -> list[str]:
    meant: list[str] = []
    for pattern in patterns:
        if not (found := match_views(views, pattern)):
            raise InputError("harmonise.no_view", setting="harmonise", name=pattern, views=[*views])
        meant += found
    return [view for view in views if view in meant]


def _read_batch(
    joined: Joined, name: str, places: Sequence[TableColumn], own: str, view: str
) -> tuple[str, Texts]:
    """Its header and labels: in the view's `own` table, in another, or in its acquisition table."""
    if places:
        owner, header = next((place for place in places if place[0] == own), places[0])
        table = joined.tables[owner]
    elif acquired := _acquired(joined.tables[own], name):
        header, table = acquired[0], _with_column(joined.tables[own], *acquired)
    else:
        headers = [header for table in joined.tables.values() for header in table.columns]
        hint = suggest(name, [*_acquisition_headers(joined.tables[own]), *headers])
        raise InputError("harmonise.no_batch", setting="batch", name=name, view=view, hint=hint)
    return header, joined.spread(table.name, read_labels(table.cells(header)), "").astype(str)


def _acquisition_headers(table: Table) -> list[str]:
    return list(table.provenance.acquisition.columns) if table.provenance else []


def _acquired(table: Table, name: str) -> tuple[str, list[str]] | None:
    """The header that `name` means in the table's acquisition table, and a text for each row."""
    for header in _acquisition_headers(table):
        if table.provenance and header_key(header) == header_key(name):
            return header, table.provenance.acquired(table.rows)[header].tolist()
    return None


def _with_column(table: Table, header: str, texts: Sequence[str]) -> Table:
    cells = pa.array([text or None for text in texts], pa.string())
    others = cast(dict[str, pa.Array], table.arrays)  # They are not copied: they may be on disk.
    return replace(table, arrays=ChainMap({header: cells}, others))


def _commonest(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]
