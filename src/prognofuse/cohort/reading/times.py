"""Each patient's time: from a column of numbers, or from dates."""

import datetime as dt
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.reading.join import Joined, Rows
from prognofuse.cohort.reading.predictors import durations_finding
from prognofuse.cohort.reading.roles import Roles, read_role
from prognofuse.cohort.reading.sources import TableColumn
from prognofuse.errors import InputError, noting, refuse_any
from prognofuse.measure.statistic import Flags, Floats
from prognofuse.measure.survival import EVENT
from prognofuse.messages import Fix, Message, Place, message
from prognofuse.outcomes.event_words import says_no_event, says_not_known
from prognofuse.outcomes.target import Target
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.outcomes.time_to_event.units import DAYS, DEFAULT_UNIT, evident_unit
from prognofuse.settings import CohortSpec
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.numeric.dates import Dates, are_dates, read_dates, refusal_of_cells
from prognofuse.tables.values.numeric.durations import SECONDS, time_unit, unit_in_header
from prognofuse.tables.values.numeric.numbers import Reading, plain_numbers
from prognofuse.tables.values.text import excerpt

Missing = Callable[[TableColumn], tuple[str, ...]]  # The codes for "no value" in a column.
_LISTED = 5
_SHORTER = ("minutes", "hours", "weeks")  # Units that `--unit` cannot name.


@dataclass(frozen=True)
class Times:
    """`roles` hold "time" and, from dates, "last_contact" and any "event_date" as days.

    They hold the "outcome" too if that date stands for the status.
    """

    roles: dict[str, NDArray] = field(default_factory=dict)
    unit: str | None = None
    findings: list[Finding] = field(default_factory=list)


class _Dated(NamedTuple):
    """A role's dates, one for each patient, and the cells that they came from."""

    dates: Dates
    cells: Cells
    rows: Rows

    def place(self, *patients: int) -> Place:
        return self.cells.place(*(row for row in self.rows[list(patients)] if row >= 0))

    def cell(self, patient: int) -> Message:
        texts, _, codes = self.cells.distinct
        text = excerpt(texts[codes[self.rows[patient]]]) if self.rows[patient] >= 0 else ""
        return message("dates.cell", self.place(patient), text=text)


def read_times(
    joined: Joined, roles: Roles, spec: CohortSpec, missing: Missing, known: Target | None
) -> Times:
    """`known` is the target of a saved model, in whose unit dates are counted by default."""
    if "start" in roles:
        if not (unit := spec.unit or (known.unit if known else DEFAULT_UNIT)):
            raise InputError("timing.unit_of_model", fix=[Fix("unit", each) for each in DAYS])
        return _from_dates(joined, roles, spec, missing, unit)
    codes = missing(roles["time"][0])
    time = read_role(joined, roles["time"], "time", codes)
    name, header = next(place for place in roles["time"] if place[0] in joined.tables)
    table = joined.tables[name]
    cells = table.cells(header)
    reading = Reading(cells, codes) if plain_numbers(cells, codes) is None else None
    in_cells = reading.learn("time").unit if reading else ""
    in_header = evident_unit(f"{header} {table.captions.get(header, '')}")
    if reading and reading.durations:  # Lengths of time can be counted in any unit.
        wanted = spec.unit or in_header or in_cells
        time = time * SECONDS[in_cells] / SECONDS[wanted]
        note = durations_finding([header], wanted)
        return Times({"time": time}, wanted if wanted in DAYS else None, [note])
    evident = evident_unit(in_cells) or in_header
    if spec.unit and not evident and (time_unit(in_cells) or unit_in_header(header)) in _SHORTER:
        raise InputError("timing.no_such_unit", place=cells.place(), unit=spec.unit)
    if spec.unit and evident and spec.unit != evident:
        units = {"evident": message(f"timing.unit.{evident}"), "unit": spec.unit}
        raise InputError(
            "timing.other_unit", place=cells.place(), fix=Fix("unit", evident), **units
        )
    return Times({"time": time}, spec.unit or evident)


def require_no_event_date(
    joined: Joined, included: Rows, outcome: TimeToEvent, contact: Floats, unused: list[str]
) -> None:
    """Refuse to put events at the last contact if an `unused` column dates them otherwise."""
    event = outcome.status == EVENT
    for name, table in joined.tables.items():
        for cells in (table.cells(header) for header in unused if header in table.arrays):
            texts, _, codes = cells.distinct
            written = np.array([len(re.findall(r"\d", text)) > 2 for text in texts])[codes]
            dated = joined.spread(name, written, False)[included]
            if np.sum(dated & ~event) > 0.1 * event.sum() or 2 * dated[event].sum() < event.sum():
                continue
            with suppress(InputError):
                days = joined.spread(name, read_dates(cells, _denials(cells)).middle, np.nan)
                # A column that dates only some events may be of something later, such as death.
                sooner, of_all = (contact - days)[included], dated[event].mean() >= 0.9
                if not ((np.abs(sooner) if of_all else sooner) > 0).any():
                    continue
            fixes = [Fix("event_date", cells.name), Fix("exclude", [cells.name])]
            raise InputError("timing.event_date_unused", place=cells.place(), fix=fixes)


def _from_dates(
    joined: Joined, roles: Roles, spec: CohortSpec, missing: Missing, unit: str
) -> Times:
    """From the start to the event's date if there is one, and else to the last contact."""
    places = {role: roles[role] for role in ("start", "time", "event_date") if role in roles}
    name, header = roles["outcome"][0]
    if "event_date" not in places and are_dates(joined.tables[name].cells(header)):
        places["event_date"] = roles["outcome"]
    problems: list[Message] = []
    read = {}
    for role, where in places.items():
        with noting(problems):
            read[role] = _read_dated(joined, where, role, spec, missing)
    refuse_any(problems)
    start, *ends = read.values()
    refuse_any([*_of_one_calendar(start, ends)] or [*_in_future(start, ends)])
    refuse_any([said for end in ends for said in _before_start(start, end)])

    last_contact = end_day = read["time"].dates.middle
    values: dict[str, NDArray] = {"last_contact": last_contact}
    if event := read.get("event_date"):
        dated = ~np.isnan(event.dates.first)
        end_day = np.where(dated, event.dates.middle, last_contact)
        # Where one of the two has no day, they count as the same if they may be.
        contact, own = read["time"].dates, event.dates
        overlap = (own.first <= contact.last) & (contact.first <= own.last)
        values = {
            "event_date": own.middle,
            "last_contact": np.where(overlap, end_day, last_contact),
        }
        if (name, header) in places["event_date"]:
            values["outcome"] = _statuses(event, dated, ~np.isnan(start.dates.first))
    values["time"] = np.maximum(end_day - start.dates.middle, 0) / DAYS[unit]
    rough = {each.cells.name: each.dates.first < each.dates.last for each in read.values()}
    findings = []
    if columns := [column for column, flags in rough.items() if flags.any()]:
        n = int(np.any(list(rough.values()), axis=0).sum())
        findings.append(finding("dates_without_day", columns=columns, n_patients=n))
    return Times(values, unit, findings)


def _read_dated(
    joined: Joined, places: list[TableColumn], role: str, spec: CohortSpec, missing: Missing
) -> _Dated:
    """Copies in other tables fill gaps, and must not contradict."""
    merged = None
    for name, header in (place for place in places if place[0] in joined.tables):
        cells, codes = joined.tables[name].cells(header), missing((name, header))
        if role == "event_date":
            codes += _denials(cells)
        if not are_dates(cells, codes) and Reading(cells, codes).keys:
            code = "timing.time_is_no_date" if role == "time" else "timing.no_dates"
            raise InputError(code, place=cells.place(), fix=Fix(role), setting=role)
        dates = read_dates(cells, codes, spec.date_order)
        spread = Dates(*(joined.spread(name, each, np.nan) for each in dates))
        own = _Dated(spread, cells, joined.rows[name])
        merged = own if merged is None else _merge(merged, own, Fix(role, f"{name}:{header}"))
    if merged is None:
        raise InputError("cohort.role_without_ids", column=places[0][1], setting=role)
    if np.isnan(merged.dates.first).all():
        raise InputError("cohort.empty_role", fix=Fix(role), column=places[0][1], setting=role)
    return merged


def _denials(cells: Cells) -> tuple[str, ...]:
    """What stands in place of a date to say that there was no event."""
    words = zip(cells.distinct.texts, cells.keys, strict=True)
    return tuple(text for text, key in words if says_no_event(key))


def _merge(a: _Dated, b: _Dated, fix: Fix) -> _Dated:
    differ = np.flatnonzero((a.dates.first > b.dates.last) | (b.dates.first > a.dates.last))
    if len(differ):
        here, there = (each.cell(differ[0]).values["text"] for each in (b, a))
        place, n = b.place(differ[0]), len(differ)
        raise InputError("cohort.copies_differ", place=place, fix=fix, here=here, there=there, n=n)
    return a._replace(dates=Dates(*np.where(np.isnan(a.dates.first), b.dates, a.dates)))


def _of_one_calendar(start: _Dated, ends: list[_Dated]) -> Iterator[Message]:
    """Days counted from an unknown zero can be subtracted from each other, but not from dates."""
    columns = [start, *ends]
    counted = next((each for each in columns if (each.dates.anchored == 0).any()), None)
    if counted and any((each.dates.anchored == 1).any() for each in columns):
        patient = int(np.argmax(counted.dates.anchored == 0))
        yield message("dates.unknown_zero", counted.place(patient), cell=counted.cell(patient))


def _in_future(start: _Dated, ends: list[_Dated]) -> Iterator[Message]:
    tomorrow = dt.date.today().toordinal() + 1  # It may be today in another time zone.
    if np.nanmin(start.dates.first) > tomorrow:  # All were shifted, to hide who the patients are.
        return
    for each in (start, *ends):
        rows = each.rows[(each.dates.first > tomorrow) & (each.rows >= 0)]
        if len(rows):
            distinct = np.unique(each.cells.distinct.codes[rows]).tolist()
            yield from refusal_of_cells("dates.future", each.cells, distinct).messages


def _before_start(start: _Dated, end: _Dated) -> Iterator[Message]:
    wrong = np.flatnonzero(end.dates.last < start.dates.first)
    if len(wrong):
        listed = wrong[:_LISTED]
        lines = [
            message("timing.earlier", cell=end.cell(i), start=start.cell(i).values["text"])
            for i in listed
        ]
        place, n = end.place(*listed), len(wrong)
        yield message("timing.before_start", place, n=n, start=start.cells.name, lines=lines)


def _statuses(event: _Dated, dated: Flags, started: Flags) -> NDArray[np.object_]:
    """1 with a date and 0 without, unless the cell says that nobody knows.

    A table that lists only the patients with the event says 0 of the others.
    """
    unknown = np.array([says_not_known(key) for key in event.cells.keys])[
        event.cells.distinct.codes
    ]
    listed = event.rows >= 0
    only_events = (dated | unknown[event.rows])[listed].all()
    known = np.where(listed, ~unknown[event.rows], started & only_events)
    return np.where(dated, "1", np.where(known, "0", "")).astype(object)
