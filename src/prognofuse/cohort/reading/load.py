"""From files to a cohort: join, define the outcome, count who is left out, type the columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.checks.endpoints import other_endpoint
from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.model import Cohort, Comparator, Exclusion, Flow, LeftOut, Source, Texts
from prognofuse.cohort.reading.adjustments import UNADJUSTED, Adjustments
from prognofuse.cohort.reading.batches import batch_places, batches_as_written, learn_batches
from prognofuse.cohort.reading.comparators import ComparatorReader
from prognofuse.cohort.reading.extracted import ExtractedTable, stale_records
from prognofuse.cohort.reading.follow_up import with_follow_up_strata
from prognofuse.cohort.reading.identity.repeats import repeated_patients, with_ids_by_part
from prognofuse.cohort.reading.join import Joined, Rows, join
from prognofuse.cohort.reading.known.new_patients import apply_rules, locate_columns, with_batches
from prognofuse.cohort.reading.predictors import Choices, learn_predictors
from prognofuse.cohort.reading.roles import (
    TIME_ROLES,
    Roles,
    as_groups,
    copies,
    find_roles,
    read_role,
)
from prognofuse.cohort.reading.sources import (
    TableColumn,
    label,
    layout_findings,
    open_tables,
    select,
)
from prognofuse.cohort.reading.times import Times, read_times, require_no_event_date
from prognofuse.errors import noting, refuse_any
from prognofuse.messages import Message
from prognofuse.outcomes.base import Outcome, OutcomeColumns
from prognofuse.outcomes.classes import Classes
from prognofuse.outcomes.target import Target, time_label
from prognofuse.outcomes.time_to_event.horizons import horizons_fix
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.settings import CohortSpec
from prognofuse.tables import Column, Table

Mask = NDArray[np.bool_]


def load_cohort(
    spec: CohortSpec,
    frames: Mapping[str, pd.DataFrame] | None = None,
    *,
    columns: Mapping[str, Column] | None = None,
    target: Target | None = None,
    kind: type[Outcome] | None = None,
    adjustments: Adjustments = UNADJUSTED,
    against: Mapping[str, Comparator] | None = None,
    extracted: Sequence[ExtractedTable] = (),
) -> Cohort:
    """Read the files of `spec`, and any `frames` as further tables.

    With a fitted model's `columns` and `target`, its rules are applied and none are learnt.
    By default, the `kind` of outcome follows from the settings.
    """
    wanted = [spec.outcome, *(column.name for column in (columns or {}).values())]
    tables = open_tables(spec.files, frames, spec.encoding, spec.decimal, wanted=wanted, id=spec.id)
    return read_cohort(
        tables,
        spec,
        columns=columns,
        target=target,
        kind=kind,
        adjustments=adjustments,
        against=against,
        extracted=extracted,
    )


def kind_of(spec: CohortSpec) -> type[Outcome]:
    return Classes if spec.time is None else TimeToEvent


class Located(NamedTuple):
    """Joined tables, and where in them the columns with a role and a model's columns are."""

    joined: Joined
    roles: Roles
    choices: Choices
    places: dict[str, TableColumn]
    not_ids: set[TableColumn]
    tables: list[Table]  # those that were offered to the join, the leading one first
    dropped: list[Table]  # those that are excluded as a whole
    unverified: list[Finding]  # of the tables that do not say how they were extracted


def join_tables(
    tables: Sequence[Table],
    spec: CohortSpec,
    columns: Mapping[str, Column] | None = None,
    against: Mapping[str, Comparator] | None = None,
    extracted: Sequence[ExtractedTable] = (),
) -> Located:
    problems: list[Message] = []
    roles = find_roles(spec, tables, problems)
    choices = Choices(spec, tables, problems)
    refuse_any(problems)
    # The longest table that holds the outcome leads, and its copy of the outcome comes first.
    by_name = {table.name: table for table in tables}
    roles["outcome"].sort(key=lambda place: -len(by_name[place[0]].rows))
    lead = by_name[roles["outcome"][0][0]]
    batches = [] if columns else batch_places(spec, tables, roles)
    needed = {name for where in (*roles.values(), batches) for name, _ in where}
    needed |= {name for each in spec.against for name, _ in select(tables, each, "against", [])}
    needed |= {t.name for t in tables for c in (against or {}).values() if t.find(c.column.name)}
    dropped = [t for t in tables if t.name not in needed and choices.drops(t)]
    used = [lead, *(t for t in tables if t is not lead and t not in dropped)]
    places, unverified = locate_columns(used, columns, extracted) if columns else ({}, [])
    not_ids = {place for role in roles if role != "group" for place in roles[role]}
    not_ids.update(place for place in batches if place not in roles.get("group", ()))
    joined = join(used, spec.id, not_ids | set(places.values()))
    return Located(joined, roles, choices, places, not_ids, used, dropped, unverified)


def read_cohort(
    tables: Sequence[Table],
    spec: CohortSpec,
    *,
    columns: Mapping[str, Column] | None = None,
    target: Target | None = None,
    kind: type[Outcome] | None = None,
    adjustments: Adjustments = UNADJUSTED,
    against: Mapping[str, Comparator] | None = None,
    extracted: Sequence[ExtractedTable] = (),
    measured: bool = True,
) -> Cohort:
    """`load_cohort`, for tables that are already open. `against` are another cohort's to follow.

    A cohort that is only to be divided, and not `measured`, needs no strata of follow-up.
    """
    kind = kind or kind_of(spec)
    problems: list[Message] = []
    tables = with_batches(tables, columns or {}, adjustments, extracted)
    located = join_tables(tables, spec, columns, against, extracted)
    joined, roles, choices, places, not_ids, tables, dropped, unverified = located
    lead = tables[0]

    def missing(place: TableColumn) -> tuple[str, ...]:
        return choices.missing(place) + kind.not_known

    times = read_times(joined, roles, spec, missing, target) if "time" in roles else Times()
    values = dict(times.roles)
    for role, where in roles.items():
        if role not in values and role not in TIME_ROLES:
            values[role] = read_role(joined, where, role, missing(where[0]))
    if "group" in values:
        values["group"] = as_groups(values["group"], joined.ids)
    else:
        for role in (role for role in ("site", "split") if role in values):
            joined = with_ids_by_part(joined, values[role])

    labels, name = values.pop("outcome"), roles["outcome"][0][1]
    in_lead = joined.rows[lead.name] >= 0
    reserved = copies(tables, roles) | {(n, h) for n, h in joined.id_columns.items() if h}
    if columns:
        reserved.update(places[key] for key, column in columns.items() if column.rule.batch)
    else:
        reserved.update(batch_places(spec, tables, roles))
    reasons = {
        "not_in_outcome_table": ~in_lead & (labels == ""),
        "no_outcome": labels == "",
        "no_time": np.isnan(values.get("time", np.zeros(len(labels)))),
        "no_predictors": _without_predictors(joined, reserved | choices.excluded),
    }
    observed = OutcomeColumns(
        name=name,
        caption=lead.captions.get(name, ""),
        labels=labels,
        place=lambda patient: lead.cells(name).place(joined.rows[lead.name][patient]),
        roles=values,
        time_name=roles["time"][0][1] if "time" in roles else None,
        unit=times.unit,
        usable=~np.logical_or.reduce(list(reasons.values())),
    )
    with noting(problems):
        outcome, own_reasons = kind.read(observed, spec, target)
        reasons |= own_reasons
    flow, included = _exclude(reasons, joined.n_without_id)
    if not len(included):
        refuse_any(problems)
    with noting(problems):
        if columns:
            predictors = apply_rules(joined, included, columns, places, adjustments)
        else:
            predictors = learn_predictors(joined, included, choices, reserved)
    refuse_any(problems)
    if isinstance(outcome, TimeToEvent) and "start" in roles and "event_date" not in values:
        unused = [each.name for each in predictors.left_out if each.code == "date"]
        require_no_event_date(joined, included, outcome, values["last_contact"], unused)
    keys = predictors.keys or {place: key for key, place in places.items()}
    reader = ComparatorReader(joined, included, choices, keys, adjustments)
    comparators = reader.read(spec.against, roles, against or {})
    views = defaultdict(list)
    for key, column in predictors.columns.items():
        if not column.rule.batch:
            views[column.view].append(key)

    def texts(role: str) -> Texts | None:
        return values[role][included].astype(str) if role in values else None

    settled = choices.excluded | choices.kept | not_ids
    ids_vouched = (lead.name, joined.id_columns[lead.name]) in choices.kept
    cohort = Cohort(
        ids=joined.ids[included].astype(str),
        frame=predictors.frame,
        views=dict(views),
        columns=predictors.columns,
        outcome=outcome,
        flow=flow,
        groups=texts("group"),
        sites=texts("site"),
        split=texts("split"),
        left_out=(
            *predictors.left_out,
            *(LeftOut(t.name, header, "excluded") for t in dropped for header in t.columns),
        ),
        findings=[
            *repeated_patients(joined, included, values.get("group"), settled, ids_vouched),
            *times.findings,
            *other_endpoint({role: where[0][1] for role, where in roles.items()}),
            *_chosen_horizons(outcome, spec, target),
            *layout_findings(list(joined.tables.values())),
            *(unverified if columns else stale_records(joined.tables.values())),
            *joined.findings,
            *_join_findings(joined, included, in_lead),
            *predictors.findings,
        ],
        sources=tuple(_sources(joined, included)),
        kept=predictors.kept,
        ids_vouched=ids_vouched,
        unseen=predictors.unseen,
        written=predictors.written,
        against=comparators,
        table_rows={name: rows[included] for name, rows in joined.table_rows().items()},
        provenance={name: t.provenance for name, t in joined.tables.items() if t.provenance},
        read_from={key: name for (name, _), key in keys.items()},
    )
    if columns:
        cohort = batches_as_written(cohort)
    elif spec.harmonise:
        cohort = learn_batches(cohort, spec, joined, included, roles, keys)
    return with_follow_up_strata(cohort) if measured else cohort


def _chosen_horizons(outcome: Outcome, spec: CohortSpec, known: Target | None) -> list[Finding]:
    horizons = outcome.target.horizons
    if not horizons or spec.horizon or (known and known.horizons):
        return []
    labels = [time_label(each) for each in horizons]
    times = {"horizons": labels, "main": labels[0], "time_unit": outcome.target.unit}
    return [finding("horizons_chosen", horizons_fix(horizons), **times)]


def _without_predictors(joined: Joined, unused: set[TableColumn]) -> Mask:
    present = [
        joined.rows[name] >= 0
        for name, table in joined.tables.items()
        if any((name, header) not in unused for header in table.columns)
    ]
    return ~np.any(present, axis=0) if present else np.zeros(len(joined.ids), dtype=bool)


def _exclude(reasons: dict[str, Mask], n_without_id: int) -> tuple[Flow, Rows]:
    """Count each patient under the first reason that applies."""
    remaining = np.ones(len(reasons["no_outcome"]), dtype=bool)
    counts = {"no_id": n_without_id}
    for code, applies in reasons.items():
        counts[code] = int(np.sum(remaining & applies))
        remaining &= ~applies
    exclusions = tuple(Exclusion(code, count) for code, count in counts.items() if count)
    flow = Flow(len(remaining) + n_without_id, exclusions, int(remaining.sum()))
    return flow, np.flatnonzero(remaining)


def _join_findings(joined: Joined, included: Rows, in_lead: Mask) -> list[Finding]:
    found = []
    for name, table in list(joined.tables.items())[1:]:
        present, source = joined.rows[name] >= 0, label(table)
        extra, absent = int(np.sum(present & ~in_lead)), int(np.sum(in_lead & ~present))
        if extra and absent:
            found.append(finding("unmatched_ids", source=source, n_extra=extra, n_absent=absent))
        if n_without := int(np.sum(~present[included])):
            found.append(finding("missing_view", source=source, n_patients=n_without))
    return found


def _sources(joined: Joined, included: Rows) -> list[Source]:
    matched = {name: int(np.sum(rows[included] >= 0)) for name, rows in joined.rows.items()}
    return [
        Source(name, label(table), joined.id_columns[name], len(table.rows), matched[name])
        for name, table in joined.tables.items()
    ]
