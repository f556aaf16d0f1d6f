"""Which endpoint a header is about, so that a recurrence is not timed by overall survival."""

import re
from collections.abc import Mapping
from typing import Literal

from prognofuse.cohort.findings import Finding, finding
from prognofuse.tables.values.names import names_last_contact, words

Endpoint = Literal["death", "disease"]  # The second is its return or progress, perhaps or death.

_UNIT = r"(?:time|stat|status|event|days?|months?|mos?|years?|yrs?|m|d|y)?"
_DISEASE = re.compile(
    rf"(?<![a-z])(?:(?:[pdref]|d?m|lr+)fs|tt[pr]|[pd]fi){_UNIT}(?![a-z])"
    r"|\b(?:recur|relaps|progress|metasta)|\b(?:disease|event|failure) free\b"
    r"|复发|復發|进展|進展|转移|轉移|无病|无瘤|无事件"
)
_DEATH = re.compile(
    rf"(?<![a-z])(?:os|dss|css){_UNIT}(?![a-z])"
    r"|\b(?:overall surv|deaths?\b|dead\b|died\b|deceased|alive|mortality|vital)"
    r"|死亡|存活|总生存|總生存"
)
_SURVIVAL = re.compile(r"\bsurviv|生存")


def endpoint_of(header: str) -> Endpoint | None:
    """None for a header such as `status` or `follow_up`, which would suit either."""
    name = words(header)
    if _DISEASE.search(name):
        return "disease"
    return "death" if _DEATH.search(name) or _SURVIVAL.search(name) else None


def times_another_endpoint(header: str, outcome: str) -> bool:
    """Whether a time or date is plainly not the outcome's. A mere "survival time" suits any."""
    own, wanted, name = endpoint_of(header), endpoint_of(outcome), words(header)
    if own == "death" and (not _DEATH.search(name) or names_last_contact(header)):
        return False
    return bool(own and wanted and own != wanted)


def mistimed_role(headers: Mapping[str, str]) -> Literal["time", "event_date"] | None:
    """The role whose column, in `headers` by role, tells when another endpoint happened."""
    role: Literal["time", "event_date"] = "event_date" if "event_date" in headers else "time"
    is_other = times_another_endpoint(headers.get(role, ""), headers.get("outcome", ""))
    return role if is_other else None


def other_endpoint(headers: Mapping[str, str]) -> list[Finding]:
    if role := mistimed_role(headers):
        outcome, column = headers["outcome"], headers[role]
        return [finding("other_endpoint", outcome=outcome, column=column, setting=role)]
    return []
