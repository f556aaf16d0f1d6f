"""How the models did on patients that they had not seen."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from prognofuse.measure.metric import QUESTION_METRICS
from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.performance import curves
from prognofuse.report.figures.rows import Entry, forest
from prognofuse.report.numbers import (
    count,
    enough_digits,
    fixed,
    interval,
    p_value,
    percent,
    rounded,
    width,
)
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.validation.side_by_side import COLUMNS_ACROSS, of_every_cohort
from prognofuse.results.schema import Estimate, Measures

_AT_CUT_OFF = ("sensitivity", "specificity", "precision", "npv", "net_benefit")
OVER_FOLLOW_UP = ("c_index", "uno_c", "integrated_brier")

Column = tuple[str, Measures]


def forest_entry(label: str, found: Estimate, *, marked: bool = False) -> Entry:
    return Entry(label, found.estimate, found.low, found.high, interval(found, 2), marked=marked)


def _band(context: Context, metric: str) -> str | None:
    """The heading under which a measure stands; None for one that the report leaves out."""
    if metric in OVER_FOLLOW_UP:
        unscored = metric == "integrated_brier" and not context.results.cohort.target.grid
        return None if unscored else "over_follow_up"
    if not (metric in QUESTION_METRICS and QUESTION_METRICS[metric].at_cut_off):
        return "of_risks"
    if context.timed and metric not in _AT_CUT_OFF:
        return None
    return "at_cut_off" if context.binary else "assigned"


def measure_tables(
    context: Context,
    key: str,
    title: str,
    columns: Sequence[Column],
    note: str,
    horizon: str | None = None,
) -> Iterator[Table]:
    """Measures down the side; as many tables as the columns need."""
    say = context.say
    within = context.question(horizon or context.main_question)
    parts = math.ceil(len(columns) / COLUMNS_ACROSS)
    step = math.ceil(len(columns) / parts)
    for start in range(0, len(columns), step):
        names, measures = zip(*columns[start : start + step], strict=True)
        rows = []
        for band in ("over_follow_up", "of_risks", "at_cut_off", "assigned"):
            metrics = [metric for metric in measures[0] if _band(context, metric) == band]
            if metrics:
                rows.append(Row([say(f"measures.{band}", within=within)], "band"))
            for metric in metrics:
                cells = [
                    say.metric_cell(metric, each, enough_digits(width(each) / 2, 3))
                    for each in (column.get(metric) for column in measures)
                ]
                rows.append(Row([context.metric(metric), *cells]))
        heading = say.aside(title, say("layout.continued")) if start else title
        yield Table(key, heading, [say("measures.measure"), *names], rows, note)


def _compared(
    context: Context,
    key: str,
    note: str,
    measures: Mapping[str, Measures],
    differences: Mapping[str, Measures],
    horizon: str | None = None,
) -> Iterator[Table]:
    """The recipes side by side, and their paired differences from the primary one."""
    say, (primary, *others) = context.say, context.recipes
    values = {"within": context.question(horizon or context.main_question)}
    columns = [(context.title(name), measures[name]) for name in context.recipes]
    gaps = [(context.title(name), differences[name]) for name in others]
    if len(others) == 1:
        columns.append((say("measures.difference"), gaps.pop()[1]))
        note = say.sentences(note, say("measures.second_minus_first"))
    yield from measure_tables(context, key, say(f"{key}.title", **values), columns, note, horizon)
    if gaps:
        title = say(f"{key}.differences_title", **values)
        paired = say("measures.paired", model=context.title(primary))
        yield from measure_tables(context, "differences", title, gaps, paired, horizon)


def _measures_of_classes(context: Context) -> Iterator[Table]:
    say, results = context.say, context.results
    rule = "" if context.binary else say("measures.assignment")
    note = say.sentences(
        say("measures.note"), "" if context.binary else say("measures.macro"), rule
    )
    differences = {name: own.difference for name, own in results.performance.items()}
    yield from _compared(context, "measures", note, results.models, differences)
    if not context.binary:
        for recipe in context.recipes:
            classes = [
                (context.stratum(name), m) for name, m in context.by_question(recipe).items()
            ]
            title = say("measures.classes_title", model=context.title(recipe))
            note = say.sentences(say("measures.rest"), rule)
            yield from measure_tables(context, "classes", title, classes, note)


def _measures_over_time(context: Context) -> Iterator[Table]:
    """One table for the whole of follow-up, and one for each horizon, the main one first."""
    say, results = context.say, context.results

    def overall(measures: Measures) -> Measures:
        return {name: found for name, found in measures.items() if name in OVER_FOLLOW_UP}

    performance = results.performance
    yield from _compared(
        context,
        "measures",
        say.sentences(say("measures.note"), integration_sentence(context)),
        {name: overall(measures) for name, measures in results.models.items()},
        {name: overall(own.difference) for name, own in performance.items()},
    )
    for label in results.cohort.target.reported:
        main = label == context.main_question
        yield from _compared(
            context,
            "at_horizon",
            say("at_horizon.note" if main else "at_horizon.as_above"),
            {name: own.by_horizon[label] for name, own in performance.items()},
            {name: own.difference_by_horizon.get(label, {}) for name, own in performance.items()},
            label,
        )


def integration_sentence(context: Context) -> str:
    if not (grid := context.results.cohort.target.grid):
        return ""
    if context.results.training:  # Then each cohort has times of its own.
        return context.say("measures.integrated_by_cohort")
    first, last = (context.duration(rounded(time)) for time in (grid[0], grid[-1]))
    return context.say("measures.integrated", first=first, last=last)


def _delong(context: Context) -> Iterator[Table]:
    say, results = context.say, context.results
    rows = []
    for recipe in context.recipes:
        for name, test in results.performance[recipe].delong.items():
            model = context.of_question(context.title(recipe), name)
            rows.append(Row([model, interval(test.difference), fixed(test.z, 2), p_value(test.p)]))
    if rows:
        note = say.sentences(
            say("measures.paired", model=context.title(results.primary)),
            say("delong.adapted") if results.design.grouped or results.design.weighted else "",
        )
        header = say.each("delong", "model", "difference", "z", "p")
        yield Table("delong", say("delong.title"), header, rows, note)


def _plots(context: Context) -> Iterator[Figure]:
    say, results = context.say, context.results
    if len(context.recipes) > 2:
        found = {name: results.models[name][context.ranking] for name in context.recipes}
        entries = [
            forest_entry(context.title(name), own, marked=name == results.primary)
            for name, own in found.items()
        ]
        draw = partial(forest, entries, say("axis.auc"))
        yield Figure(
            "models", say("models.title"), say("models.reading"), draw, say("caption.models")
        )
    model, drawn = context.title(results.primary), results.performance[results.primary].curves
    labels = [label for label in context.questions if drawn[label].calibration.bins]
    if not labels:  # Follow-up ends before every horizon.
        return
    histograms = {context.panel(name): drawn[name].distribution for name in labels}
    draw = partial(curves.in_panels, curves.distribution, say, histograms)
    title, reading = say.each("distribution", "title", "reading")
    yield Figure("risks", title, reading, draw, say("caption.risks", model=model))


def _confusion(context: Context) -> Table:
    say, results = context.say, context.results
    matrix, classes = results.performance[results.primary].confusion, results.cohort.classes
    assert matrix is not None
    averaged = results.design.repeats > 1
    rows = []
    for name, counts, shares in zip(classes, matrix.counts, matrix.shares, strict=True):
        sizes = [fixed(n, 1) if averaged else count(n) for n in counts]
        cells = [f"{size} ({percent(share)})" for size, share in zip(sizes, shares, strict=True)]
        rows.append(Row([context.stratum(name), *cells]))
    header = [
        say("confusion.observed"),
        *(say("confusion.predicted", name=context.event(n)) for n in classes),
    ]
    note = say.sentences(
        say("confusion.note") if context.binary else say("confusion.rows"),
        "" if context.binary else say("measures.assignment"),
        say("confusion.averaged") if averaged else "",
        say("confusion.weighted") if results.design.weighted else "",
    )
    title = say("confusion.title", model=context.title(results.primary))
    return Table("confusion", title, header, rows, note)


def _cut_offs(context: Context) -> Table:
    say, primary = context.say, context.results.primary
    rows = []
    for name, cut_offs in context.results.performance[primary].cut_offs.items():
        if cut_offs and (heading := context.panel(name)):
            rows.append(Row([heading], "band"))
        for cut in cut_offs:
            threshold = percent(cut.threshold)
            if cut.from_training:
                threshold += "*"
            measures = (interval(getattr(cut, metric), 2) for metric in _AT_CUT_OFF)
            cells = [threshold, percent(cut.flagged), *measures]
            rows.append(Row(cells, "strong" if cut.from_training else "plain"))
    header = [*say.each("cut_offs", "threshold", "flagged"), *map(context.metric, _AT_CUT_OFF)]
    title = say("cut_offs.title", model=context.title(primary))
    note = say.sentences(say("cut_offs.note"), "" if context.binary else say("cut_offs.each_class"))
    return Table("cut-offs", title, header, rows, note)


def blocks(context: Context) -> Iterator[Block]:
    measures = _measures_over_time if context.timed else _measures_of_classes
    yield from of_every_cohort(context, measures)
    yield from of_every_cohort(context, _delong)
    yield from _plots(context)
    if not context.timed:
        yield from of_every_cohort(context, lambda own: [_confusion(own)])
    yield from of_every_cohort(context, lambda own: [_cut_offs(own)])
    yield Paragraph(context.say("cut_offs.advice"))
