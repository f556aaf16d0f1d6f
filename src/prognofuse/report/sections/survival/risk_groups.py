"""What happened to the patients whom the primary model put at low and at high risk."""

from collections.abc import Iterator, Sequence
from functools import partial

from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.performance.survival import Line, Panel, over_time
from prognofuse.report.figures.style import COLOURS
from prognofuse.report.numbers import (
    count,
    fixed,
    interval,
    p_statement,
    percent,
    percent_interval,
)
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.survival.follow_up import (
    stated_median,
    stated_rate,
    time_axis,
)
from prognofuse.report.sections.validation import cohorts
from prognofuse.report.sections.validation.cohorts import Tested
from prognofuse.results.schema import Estimate, RiskGroup, RiskGroups

KEY = "risk-groups"
_MOST_PANELS = 4
_COLOURS = {"low": COLOURS[0], "intermediate": COLOURS[2], "high": COLOURS[1]}


def _name(context: Context, group: RiskGroup) -> str:
    return capitalised(context.say(f"groups.name.{group.name}"))


def test_statement(context: Context, found: RiskGroups) -> str:
    say = context.say
    test = say(f"groups.test.{found.test}")
    return say(
        "groups.tested",
        test=test,
        chi_square=fixed(found.chi_square, 1),
        df=found.df,
        p=p_statement(found.p),
    )


def how_formed(context: Context, found: RiskGroups) -> str:
    say, design = context.say, context.results.design
    source = "model" if context.results.evaluation else "folds" if design.folds > 1 else "training"
    return say.sentences(
        say(
            f"groups.formed.{source}",
            quantiles=say("groups.median" if len(found.cut_offs) == 1 else "groups.tertiles"),
            cut_offs=say.listing(map(percent, found.cut_offs)),
        ),
        say("groups.first_repeat") if design.repeats > 1 else "",
    )


def sentences(context: Context, found: RiskGroups) -> Iterator[str]:
    say = context.say
    rates = [
        say("groups.rate", rate=stated_rate(context, rate), group=say(f"groups.name.{group.name}"))
        for group in found.groups
        if (rate := group.observed[context.main_question]).estimate is not None
    ]
    if rates:
        yield say("groups.rates", rates=say.listing(rates))
    if found.p is not None:
        yield say(
            "groups.differ" if found.p < 0.05 else "groups.alike",
            test=test_statement(context, found),
        )
    yield ratio_sentence(context, found)


def ratio_sentence(context: Context, found: RiskGroups) -> str:
    say, lowest, highest = context.say, found.groups[0], found.groups[-1]
    if highest.hazard_ratio.estimate is None:
        return ""
    return say(
        "groups.ratio",
        kind=say("groups.cause_specific") if context.competes else "",
        high=say(f"groups.name.{highest.name}"),
        low=say(f"groups.name.{lowest.name}"),
        ratio=say.stated(highest.hazard_ratio, 2),
    )


def grouped(context: Context) -> list[tuple[Tested, RiskGroups]]:
    tested = cohorts.tested(context)
    return [(each, found) for each in tested if (found := each.validation.risk_groups)]


def _panel(context: Context, tested: Tested, found: RiskGroups) -> Panel:
    say, lines = context.say, []
    for group in found.groups:
        label = name = _name(context, group)
        if group.hazard_ratio.estimate is not None:
            label = say("groups.legend", group=name, ratio=interval(group.hazard_ratio, 2))
        lines.append(Line(label, group.rates, group.at_risk, _COLOURS[group.name], name))
    test = say("groups.short", test=say(f"groups.test.{found.test}"), p=p_statement(found.p))
    note = "" if found.p is None else capitalised(test)
    return Panel(time_axis(context, found.times, found.ticks), lines, note, tested.heading)


def _curves(context: Context, panels: Sequence[Panel], *, continued: bool) -> Figure:
    say, kind = context.say, "incidence" if context.competes else "survival"
    title = say(f"groups.{kind}.title", outcome=context.outcome)
    title = say.aside(title, say("layout.continued")) if continued else title
    reading = say.sentences(say(f"groups.{kind}.reading"), say("groups.key"))
    legend = say.sentences(
        say("caption.groups", model=context.title(context.results.primary)),
        say("groups.competing_note") if context.competes else "",
    )
    draw = partial(over_time, say, panels, survival=not context.competes)
    return Figure(KEY, title, reading, draw, legend)


def _median(context: Context, median: Estimate) -> str:
    text, limits = stated_median(context, median)
    return text if median.estimate is None else f"{text} ({limits})"


def _table(context: Context, found: RiskGroups, cohort: str) -> Table:
    say, groups = context.say, found.groups
    ratios = [say("groups.reference"), *(interval(each.hazard_ratio, 2) for each in groups[1:])]
    unit = context.unit or "unknown"
    rows = [
        Row([say("strata.patients"), *(count(group.n) for group in groups)]),
        Row([say("strata.events"), *(count(group.n_events) for group in groups)]),
        Row([say("groups.hazard_ratio"), *ratios]),
        Row(
            [say(f"groups.median_time.{unit}"), *(_median(context, g.median_time) for g in groups)]
        ),
    ]
    for label in context.questions:
        observed = (percent_interval(group.observed[label]) for group in groups)
        rows += [
            Row([context.heading(label)], "band"),
            Row([say("groups.predicted"), *(percent(group.predicted[label]) for group in groups)]),
            Row([say("groups.observed"), *observed]),
        ]
    note = say.sentences(
        say("groups.note"),
        say("groups.competing_note") if context.competes else "",
        say("groups.widened") if found.cross_validated else "",
    )
    title = say.aside(say("groups.title"), cohort) if cohort else say("groups.title")
    header = [say("sample_size.quantity"), *(_name(context, group) for group in groups)]
    return Table(KEY, title, header, rows, note)


def blocks(context: Context) -> Iterator[Block]:
    say, by_cohort = context.say, grouped(context)
    if context.risk_groups:
        yield Paragraph(how_formed(context, context.risk_groups))
    panels = [_panel(context, tested, found) for tested, found in by_cohort]
    for start in range(0, len(panels), _MOST_PANELS):
        yield _curves(context, panels[start : start + _MOST_PANELS], continued=start > 0)
    for tested, found in by_cohort:
        cohort = tested.heading if len(by_cohort) > 1 else ""
        if cohort:
            yield Paragraph(cohort, "heading")
        yield Paragraph(say.sentences(*sentences(context, found)))
        yield _table(context, found, cohort)
