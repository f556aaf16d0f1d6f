"""Whether the event's dates agree with the statuses and with the last contact."""

import re

import numpy as np

from prognofuse.errors import refuse_any
from prognofuse.measure.statistic import Codes, Flags
from prognofuse.measure.survival import COMPETING, EVENT
from prognofuse.messages import message
from prognofuse.outcomes.base import OutcomeColumns
from prognofuse.outcomes.event_words import mentions_event
from prognofuse.tables.values.names import words

_LISTED = 10
_SURVIVAL = re.compile(r"\b(?:os|css|dss|vital|dod)\b|(?<!free )survival|(?<![病展发瘤])生存")


def require_agreement(columns: OutcomeColumns, status: Codes, event: str, date_name: str) -> None:
    """Refuse an event with no date, a date with no event, and an event after the last contact.

    A death is often learnt of after the last contact, and one column may date deaths of any cause,
    or the end of everyone's follow-up.
    """
    date, contact = columns.roles["event_date"], columns.roles["last_contact"]
    dated, happened = ~np.isnan(date), status == EVENT
    others = (status >= 0) & ~happened
    deaths = [label for label in set(columns.labels) if mentions_event(label.casefold())]
    ended_by_it = ((status == COMPETING) | np.isin(columns.labels, deaths)) & ~(date < contact)
    title = words(f"{date_name} {columns.name} {event}")
    is_death = bool(mentions_event(title) or _SURVIVAL.search(title))
    wrong: dict[str, Flags] = {"event_without_date": happened & ~dated}
    if not dated[others].all():
        wrong["date_without_event"] = others & dated & ~ended_by_it
    if not is_death:
        wrong["after_last_contact"] = happened & (date > contact)

    problems = []
    for code, flags in wrong.items():
        if len(patients := np.flatnonzero(flags)):
            places = [columns.place(patient) for patient in patients[:_LISTED]]
            place = places[0]._replace(rows=tuple(row for each in places for row in each.rows))
            about = {"n": len(patients), "label": columns.labels[patients[0]]}
            names = {"date": date_name, "time": columns.time_name}
            problems.append(message(f"timing.{code}", place, (), **about, **names))
    refuse_any(problems)
