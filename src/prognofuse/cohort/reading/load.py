"""From files to a cohort: join, define the outcome, count who is left out, type the columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort, Exclusion, Flow, FollowUp, LeftOut, Source, Texts
from prognofuse.cohort.outcome import LOST, define_classes
from prognofuse.cohort.reading.join import Joined, Rows, join
from prognofuse.cohort.reading.new_patients import apply_rules, locate_columns
from prognofuse.cohort.reading.predictors import Choices, learn_predictors
from prognofuse.cohort.reading.roles import (
    as_groups,
    copies,
    find_roles,
    read_role,
    repeated_patients,
)
from prognofuse.cohort.reading.sources import Place, label, layout_findings, open_tables
from prognofuse.errors import InputError
from prognofuse.settings import CohortSpec
from prognofuse.tables import Column, Table

Mask = NDArray[np.bool_]


def load_cohort(
    spec: CohortSpec,
    frames: Mapping[str, pd.DataFrame] | None = None,
    *,
    columns: Mapping[str, Column] | None = None,
    classes: Sequence[str] | None = None,
) -> Cohort:
    """Read the files of `spec`, and any `frames` as further tables.

    With a fitted model's `columns` and `classes`, its rules are applied and none are learnt.
    """
    tables = open_tables(spec.files, frames, spec.encoding, spec.decimal)
    roles = find_roles(spec, tables)
    choices = Choices(spec, tables)
    lead = _leading_table(tables, roles)
    needed = {name for where in roles.values() for name, _ in where}
    others = [t for t in tables if t is not lead and (t.name in needed or not choices.drops(t))]
    dropped = [t for t in tables if t.name not in needed and choices.drops(t)]
    tables = [lead, *others]
    places = locate_columns(tables, columns) if columns else {}
    not_ids = {place for role in roles if role != "group" for place in roles[role]}
    joined = join(tables, spec.id, not_ids | set(places.values()))
    # With times, a lost patient is censored, and dropping such patients would overstate risk.
    lost = () if "time" in roles else LOST
    values = {
        role: read_role(joined, where, role, choices.missing(where[0]) + lost)
        for role, where in roles.items()
    }
    if "group" in values:
        values["group"] = as_groups(values["group"], joined.ids)

    outcome = roles["outcome"][0][1]
    in_lead = joined.rows[lead.name] >= 0
    found, status = define_classes(
        values["outcome"],
        outcome,
        spec.positive,
        lambda i: lead.cells(outcome).place(joined.rows[lead.name][i]),
        timed="time" in roles,
        caption=lead.captions.get(outcome, ""),
        known=classes,
    )
    reserved = copies(tables, roles) | {(n, h) for n, h in joined.id_columns.items() if h}
    reasons = {
        "not_in_outcome_table": ~in_lead & (status < 0),
        "no_outcome": status < 0,
        "no_time": np.isnan(values.get("time", np.zeros(len(status)))),
        "no_predictors": _without_predictors(joined, reserved | choices.excluded),
    }
    y = status
    if spec.horizon is not None:
        _require_times(status, values["time"], found, outcome, roles["time"][0][1])
        y = ((status == 1) & (values["time"] <= spec.horizon)).astype(np.intp)
        reasons["censored_early"] = (status == 0) & (values["time"] < spec.horizon)
    flow, included, censored = _exclude(reasons, joined.n_without_id)
    _require_each_class(y[included], found, outcome, spec.horizon, values.get("time"))

    if columns:
        predictors = apply_rules(joined, included, columns, places)
    else:
        predictors = learn_predictors(joined, included, choices, reserved)
    views = defaultdict(list)
    for key, column in predictors.columns.items():
        views[column.view].append(key)

    def texts(role: str, rows: Rows) -> Texts | None:
        return values[role][rows].astype(str) if role in values else None

    follow_up = None
    if spec.horizon is not None:
        rows = np.concatenate([included, censored])
        follow_up = FollowUp(
            spec.horizon,
            roles["time"][0][1],
            values["time"][rows],
            status[rows] == 1,
            texts("group", rows),
            texts("site", rows),
            texts("split", rows),
            len(censored),
        )
    settled = choices.excluded | choices.kept | not_ids
    return Cohort(
        ids=joined.ids[included].astype(str),
        frame=predictors.frame,
        views=dict(views),
        columns=predictors.columns,
        y=y[included],
        classes=found,
        outcome=outcome,
        flow=flow,
        groups=texts("group", included),
        sites=texts("site", included),
        split=texts("split", included),
        follow_up=follow_up,
        left_out=(
            *predictors.left_out,
            *(LeftOut(t.name, header, "excluded") for t in dropped for header in t.columns),
        ),
        findings=[
            *repeated_patients(joined, included, values.get("group"), settled),
            *layout_findings(list(joined.tables.values())),
            *joined.findings,
            *_join_findings(joined, included, in_lead),
            *predictors.findings,
        ],
        sources=tuple(_sources(joined, included)),
        kept=predictors.kept,
        unseen=predictors.unseen,
    )


def _leading_table(tables: list[Table], roles: dict[str, list[Place]]) -> Table:
    """The longest table that holds the outcome. Its copy of the outcome is moved to the front."""
    by_name = {table.name: table for table in tables}
    roles["outcome"].sort(key=lambda place: -len(by_name[place[0]].rows))
    return by_name[roles["outcome"][0][0]]


def _without_predictors(joined: Joined, unused: set[Place]) -> Mask:
    present = [
        joined.rows[name] >= 0
        for name, table in joined.tables.items()
        if any((name, header) not in unused for header in table.columns)
    ]
    return ~np.any(present, axis=0) if present else np.zeros(len(joined.ids), dtype=bool)


def _exclude(reasons: dict[str, Mask], n_without_id: int) -> tuple[Flow, Rows, Rows]:
    """Count each patient under the first reason that applies."""
    remaining = np.ones(len(reasons["no_outcome"]), dtype=bool)
    dropped = {}
    for code, applies in reasons.items():
        dropped[code] = np.flatnonzero(remaining & applies)
        remaining &= ~applies
    counts = {"no_id": n_without_id} | {code: len(rows) for code, rows in dropped.items()}
    exclusions = tuple(Exclusion(code, count) for code, count in counts.items() if count)
    flow = Flow(len(remaining) + n_without_id, exclusions, int(remaining.sum()))
    return flow, np.flatnonzero(remaining), dropped.get("censored_early", np.empty(0, np.intp))


def _require_times(
    status: Rows, time: NDArray, classes: tuple[str, ...], outcome: str, column: str
) -> None:
    """A time that is filled in only after an event would leave a cohort of events alone."""
    sizes = np.bincount(status[status >= 0], minlength=2)
    lacking = np.bincount(status[(status >= 0) & np.isnan(time)], minlength=2)
    shares = lacking / np.maximum(sizes, 1)
    k = int(np.argmax(shares))
    if lacking[k] >= 5 and np.ptp(shares) > 0.3:
        raise InputError(
            f'"{column}" (--time) is empty for {lacking[k]:,} of the {sizes[k]:,} patients with '
            f'{outcome} = "{classes[k]}". Leaving them out would distort every risk.\n'
            "Give each patient a time: to the event or, without one, to the last contact."
        )


def _require_each_class(
    y: Rows, classes: tuple[str, ...], outcome: str, horizon: float | None, time: NDArray | None
) -> None:
    counts = np.bincount(y, minlength=len(classes))
    if counts.all():
        return
    if horizon is not None and time is not None and not np.isnan(time).all():
        lack = "is followed that long without the event" if counts[1] else "has the event by then"
        raise InputError(
            f"Cannot predict for --horizon {horizon:g}: no patient {lack}. Follow-up times run "
            f"from {np.nanmin(time):g} to {np.nanmax(time):g}.\n"
            "Choose a horizon within them, in the same units."
        )
    raise InputError(
        f'None of the {len(y):,} usable patients has {outcome} = "{classes[np.argmin(counts)]}".\n'
        "A study needs patients with each outcome. Check that they are in the other tables too."
    )


def _join_findings(joined: Joined, included: Rows, in_lead: Mask) -> list[Finding]:
    found = []
    for name, table in list(joined.tables.items())[1:]:
        present = joined.rows[name] >= 0
        n_extra, n_absent = int(np.sum(present & ~in_lead)), int(np.sum(in_lead & ~present))
        if n_extra and n_absent:
            counts: dict[str, Any] = {"n_extra": n_extra, "n_absent": n_absent}
            found.append(finding("unmatched_ids", source=label(table), **counts))
        if n_without := int(np.sum(~present[included])):
            found.append(finding("missing_view", source=label(table), n_patients=n_without))
    return found


def _sources(joined: Joined, included: Rows) -> list[Source]:
    matched = {name: int(np.sum(rows[included] >= 0)) for name, rows in joined.rows.items()}
    return [
        Source(name, label(table), joined.id_columns[name], len(table.rows), matched[name])
        for name, table in joined.tables.items()
    ]
