"""What a model's card keeps of its validation, so that a risk can be shown with its cautions."""

from typing import Literal

from pydantic import Field

from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.results import schema
from prognofuse.results.performance.verdict import worst_stratum
from prognofuse.results.survival.follow_up import describe_follow_up

Where = Literal["site", "subgroup", "unseen_site"]


class Assessment(schema.Part):
    """The primary model's validation, beyond its overall measures. It names no site."""

    by_question: dict[str, schema.Measures] = Field(default_factory=dict)  # by horizon or class
    at_unseen_sites: schema.Measures = Field(default_factory=dict)  # each left out in turn
    miscalibrated_in: tuple[Where, ...] = ()  # a site or subgroup, though perhaps not on the whole


class CohortIncidence(schema.Part):
    """The event's cumulative incidence in the cohort, on an even grid from 0."""

    times: list[float]
    rates: list[float]


def assess(results: schema.Results) -> Assessment:
    own = results.performance[results.primary]
    unseen = own.leave_site_out
    subgroups = [stratum for each in results.subgroups for stratum in each.strata]
    faults: list[Where] = []
    if worst := worst_stratum([*results.sites, *subgroups]):
        faults.append("site" if worst.position < len(results.sites) else "subgroup")
    if unseen and worst_stratum(unseen.sites):
        faults.append("unseen_site")
    return Assessment(
        by_question=own.per_class or own.by_horizon,
        at_unseen_sites=unseen.overall if unseen else {},
        miscalibrated_in=tuple(faults),
    )


def cohort_incidence(outcome: Outcome) -> CohortIncidence | None:
    """None unless the outcome is a time to event."""
    if not isinstance(outcome, TimeToEvent):
        return None
    follow_up = describe_follow_up(outcome)
    return CohortIncidence(
        times=follow_up.times, rates=[each.estimate or 0 for each in follow_up.rates]
    )
