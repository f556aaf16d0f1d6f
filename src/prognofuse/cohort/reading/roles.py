"""Columns with a role: the outcome, follow-up time and dates, group, site and split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.reading.join import Ids, Joined
from prognofuse.cohort.reading.sources import TableColumn, match, select
from prognofuse.errors import InputError
from prognofuse.messages import Fix, Message, flag, message
from prognofuse.settings import CohortSpec
from prognofuse.tables import ColumnRule, Table, read_ids
from prognofuse.tables.values.apply_rules import encode_column
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.infer import find_levels, holds_dates
from prognofuse.tables.values.numeric.dates import are_dates
from prognofuse.tables.values.numeric.numbers import Reading, plain_numbers
from prognofuse.tables.values.numeric.stray_codes import stray_codes
from prognofuse.tables.values.text import cell_text, normalise

TIME_ROLES = ("time", "start", "event_date")
ROLES = ("outcome", *TIME_ROLES, "group", "site", "split")
_LONGEST_DAYS = 15_000  # Where even the shortest time is longer, the numbers may be dates.
_LEAST_TIME_CODE = 100  # A lone time of 9 or 99 may well be real.
Roles = dict[str, list[TableColumn]]


def find_roles(spec: CohortSpec, tables: Sequence[Table], problems: list[Message]) -> Roles:
    """Where each role's column is. It may be in several tables, and is a predictor in none."""
    roles: Roles = {}
    for role in ROLES:
        if (name := getattr(spec, role)) is None:
            continue
        roles[role] = select(tables, name, role, problems)
        about = {"fix": Fix(role), "setting": role, "name": name}
        for table in tables:
            headers = [header for owner, header in roles[role] if owner == table.name]
            if len(headers) > 1 or set(headers) & set(table.repeated):
                problems.append(message("cohort.ambiguous_role", source=table.source, **about))
        if role not in ("outcome", "event_date") and set(roles[role]) & set(roles["outcome"]):
            problems.append(message("cohort.two_roles", **about))
        elif role in TIME_ROLES:
            earlier = TIME_ROLES[: TIME_ROLES.index(role)]
            for other in (x for x in earlier if set(roles.get(x, ())) & set(roles[role])):
                problems.append(message("timing.same_dates", first=flag(other), **about))
    return roles


def copies(tables: Sequence[Table], roles: Roles) -> set[TableColumn]:
    """Columns with a role, and any other table's outcome or time that an option passed over."""
    headers = {header for role in ("outcome", *TIME_ROLES) for _, header in roles.get(role, ())}
    return set().union(*roles.values(), *(match(tables, header) for header in headers))


def read_labels(cells: Cells, missing: tuple[str, ...] = ()) -> Ids:
    """A column as categories, ``""`` where empty."""
    levels, _ = find_levels(cells, missing)
    codes, _ = encode_column(cells, ColumnRule(kind="category", levels=levels))
    labels = np.array([*levels, ""], dtype=object)
    return labels[np.nan_to_num(codes, nan=len(levels)).astype(np.intp)]


def read_role(
    joined: Joined, places: list[TableColumn], role: str, missing: tuple[str, ...]
) -> NDArray:
    """One value a patient. Copies in other tables fill gaps, and must not contradict."""
    merged = None
    for name, header in places:
        if name not in joined.tables:
            continue
        cells = joined.tables[name].cells(header)
        if role == "time":
            values = joined.spread(name, _read_times(cells, missing), np.nan)
        else:
            codes = missing if role == "outcome" else ()  # There may well be a site 99.
            texts = read_ids(cells) if role == "group" else read_labels(cells, codes)
            values = joined.spread(name, texts, "")
        merged = values if merged is None else _merge(joined, merged, values, cells, name, role)
    if merged is None:
        raise InputError("cohort.role_without_ids", column=places[0][1], setting=role)
    if role != "outcome" and (np.isnan(merged) if role == "time" else merged == "").all():
        raise InputError("cohort.empty_role", fix=Fix(role), column=places[0][1], setting=role)
    return merged


def _merge(joined: Joined, a: NDArray, b: NDArray, cells: Cells, name: str, role: str) -> NDArray:
    known_a, known_b = (~np.isnan(v) if role == "time" else v != "" for v in (a, b))
    both = np.flatnonzero(known_a & known_b)
    if role == "time":
        differ = both[~np.isclose(a[both], b[both], rtol=0.01)].tolist()
    else:
        differ = [i for i in both[a[both] != b[both]] if normalise(a[i]) != normalise(b[i])]
    if not differ:
        return np.where(known_a, a, b)
    pairs = set(zip(a[both], b[both], strict=True))
    recoded = len(pairs) == len(set(a[both])) == len(set(b[both]))
    if role != "time" and recoded and set(a[both]) != set(b[both]):  # As 0/1 and no/yes.
        recode = {theirs: ours for ours, theirs in pairs}
        return np.where(known_a, a, [recode.get(value, "") for value in b])
    i = differ[0]
    place, fix = cells.place(joined.rows[name][i]), Fix(role, f"{name}:{cells.name}")
    raise InputError(
        "cohort.copies_differ", place=place, fix=fix, here=b[i], there=a[i], n=len(differ)
    )


def _read_times(cells: Cells, missing: tuple[str, ...]) -> NDArray[np.float64]:
    if (times := plain_numbers(cells, missing)) is None:
        reading = Reading(cells, missing)
        if holds_dates(reading):
            raise InputError("cohort.time_is_date", place=cells.place(), fix=Fix("start"))
        times = reading.values(reading.learn("time"), "time")
    known = times[~np.isnan(times)]
    if len(known) and known.min() > _LONGEST_DAYS and are_dates(cells, missing):
        raise InputError("cohort.time_is_date", place=cells.place(), fix=Fix("start"))
    if (times < 0).any():
        first = int(np.argmax(times < 0))
        time, fix = times[first], Fix("missing", [f"{cells.name}={cell_text(times[first])}"])
        raise InputError("cohort.negative_time", place=cells.place(first), fix=fix, time=time)
    for code, _ in stray_codes(times, fewest=1):
        if code >= _LEAST_TIME_CODE:
            place, entry = cells.place(int(np.argmax(times == code))), f"{cells.name}={code}"
            fix = Fix("missing", [entry])
            raise InputError("timing.coded_time", place=place, fix=fix, time=str(code))
    return times


def as_groups(values: Ids, ids: Ids) -> Ids:
    """One spelling for each group. A row without a group is grouped by its id."""
    first: dict[str, str] = {}
    spelling = {text: first.setdefault(normalise(text), text) for text in pd.unique(values)}
    return np.array([spelling[v] or f"(id {i})" for v, i in zip(values, ids, strict=True)], object)
