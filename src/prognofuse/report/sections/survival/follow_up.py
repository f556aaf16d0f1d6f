"""How long the patients were followed, and what happened to them."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial

from prognofuse.drawing.shapes import GREY
from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.performance.survival import Line, Panel, TimeAxis, over_time
from prognofuse.report.figures.style import COLOURS
from prognofuse.report.numbers import count, decimals_for, percent, percent_interval, span
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Estimate, FollowUp


def time_axis(context: Context, times: Sequence[float], ticks: Sequence[int]) -> TimeAxis:
    unit = context.unit
    label = context.say(f"incidence.x.{unit or 'unknown'}")
    # Results from when follow-up gave only two classes mark no round times.
    quarters = [round(quarter * (len(times) - 1) / 4) for quarter in range(5)]
    return TimeAxis(label, times, ticks or quarters)


def stated_median(context: Context, median: Estimate) -> tuple[str, str]:
    """A median and its limits, with the same decimals.

    A limit is not reached if that edge of the curve's band never crosses one half.
    """
    times = median.estimate, median.low, median.high
    most = decimals_for(median.estimate, 3) if median.estimate else 0
    known = [round(time, most) for time in times if time is not None]
    digits = next(n for n in range(most + 1) if all(round(time, n) == time for time in known))
    value, low, high = (
        context.say("incidence.unreached") if time is None else f"{time:,.{digits}f}"
        for time in times
    )
    return value, span(low, high)


def _in_prose(context: Context, median: Estimate) -> tuple[str, str]:
    """The same, with the median's unit."""
    value, limits = stated_median(context, median)
    return context.say.duration(Decimal(value.replace(",", "")), context.unit), limits


def _median(context: Context, key: str, median: Estimate, see: str = "") -> str:
    if median.estimate is None:
        return context.say(f"incidence.{key}.unreached", see=see)
    time, limits = _in_prose(context, median)
    return context.say(f"incidence.{key}.reached", time=time, limits=limits, see=see)


def stated_rate(context: Context, rate: Estimate) -> str:
    if rate.low is None:
        return percent(rate.estimate)
    limits = span(percent(rate.low), percent(rate.high))
    return context.say("layout.stated", value=percent(rate.estimate), limits=limits)


def sentences(context: Context, follow_up: FollowUp, see: str = "") -> Iterator[str]:
    """`see` cites the curve."""
    say, cohort = context.say, context.results.cohort
    if not context.timed:
        rate, crude = stated_rate(context, follow_up.rate), percent(follow_up.crude_rate)
        yield say("incidence.against_crude", rate=rate, crude=crude, n=follow_up.n_censored_early)
        return
    others, events = cohort.class_counts
    yield _median(context, "follow_up", follow_up.median)
    yield say(
        "incidence.counts_competing" if context.competes else "incidence.counts",
        events=events,
        competing=follow_up.n_competing,
        censored=others - follow_up.n_competing,
    )
    rates = [
        say("incidence.at", rate=stated_rate(context, each.rate), within=context.within(each.time))
        for each in sorted(follow_up.horizons, key=lambda horizon: horizon.time)
    ]
    yield say("incidence.rates", rates=say.listing(rates), see=see)
    yield _median(context, "to_event", follow_up.median_time)


def for_a_paper(context: Context, follow_up: FollowUp, see: str) -> Iterator[str]:
    """The Results have counted the events already, and the Methods have named the estimators."""
    say, median = context.say, follow_up.median
    if not context.timed:
        yield from sentences(context, follow_up)
        return
    if median.estimate is not None:
        time, limits = _in_prose(context, median)
        yield say("results.follow_up", time=time, limits=limits)
    if context.competes:
        yield say("results.competing", n=follow_up.n_competing, event=context.competing)
    horizons = sorted(follow_up.horizons, key=lambda horizon: horizon.time)
    yield say(
        "results.rates",
        outcome=context.outcome,
        times=say.listing(context.duration(each.time) for each in horizons),
        rates=say.listing(stated_rate(context, each.rate) for each in horizons),
        order=say("results.respectively") if len(horizons) > 1 else "",
        see=see,
    )


def _curve(context: Context, follow_up: FollowUp) -> Figure:
    say = context.say
    everyone = say("strata.all")
    lines = [Line(context.cause("event"), follow_up.rates, follow_up.at_risk, COLOURS[0], everyone)]
    if context.competes:
        label = context.cause("competing")
        lines.append(Line(label, follow_up.competing_rates, colour=GREY))
    survival = context.timed and not context.competes
    key = "competing" if context.competes else "survival" if survival else "event_rate"
    title, reading = say.each(f"incidence.{key}", "title", "reading")
    if not context.timed:
        reading = say.sentences(reading, *sentences(context, follow_up))
    axis = time_axis(context, follow_up.times, follow_up.ticks)
    draw = partial(over_time, say, [Panel(axis, lines)], survival=survival)
    name = "incidence" if context.competes else "kaplan-meier"
    return Figure(name, title, reading, draw, say(f"caption.{key}"))


def _horizons(context: Context, follow_up: FollowUp) -> Table:
    say, rows = context.say, []
    for each in sorted(follow_up.horizons, key=lambda horizon: horizon.time):
        counts = map(count, (each.n_events, each.n_censored_early, each.at_risk))
        cells = [context.heading(str(each.time)), *counts, percent_interval(each.rate)]
        main = each.time == follow_up.horizon and len(follow_up.horizons) > 1
        rows.append(Row(cells, "strong" if main else "plain"))
    header = say.each("horizons", "horizon", "events", "censored", "at_risk", "rate")
    note = say.sentences(say("horizons.note"), say("horizons.main") if len(rows) > 1 else "")
    return Table("horizons", say("horizons.title"), header, rows, note)


def blocks(context: Context) -> Iterator[Block]:
    if (follow_up := context.results.cohort.follow_up) is None:
        return
    if context.timed:
        yield Paragraph(context.say.sentences(*sentences(context, follow_up)))
    yield _curve(context, follow_up)
    if follow_up.horizons:
        yield _horizons(context, follow_up)
