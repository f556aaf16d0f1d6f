"""How the models did on patients that they had not seen."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from prognofuse.measure.metric import QUESTION_METRICS
from prognofuse.report.document import Block, Figure, Row, Table
from prognofuse.report.figures import curves
from prognofuse.report.figures.rows import Entry, forest
from prognofuse.report.numbers import count, fixed, interval, p_value, percent
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Estimate, Measures

COLUMNS_ACROSS = 4  # Of intervals; more would not fit a printed page.
_AT_CUT_OFF = ("sensitivity", "specificity", "precision", "npv", "net_benefit")

Column = tuple[str, Measures]


def auc_entry(label: str, auc: Estimate, *, marked: bool = False) -> Entry:
    return Entry(label, auc.estimate, auc.low, auc.high, interval(auc, 2), marked=marked)


def _at_cut_off(metric: str) -> bool:
    return metric in QUESTION_METRICS and QUESTION_METRICS[metric].at_cut_off


def measure_tables(
    context: Context, key: str, title: str, columns: Sequence[Column], note: str
) -> Iterator[Table]:
    """Measures down the side; as many tables as the columns need."""
    say = context.say
    parts = math.ceil(len(columns) / COLUMNS_ACROSS)
    step = math.ceil(len(columns) / parts)
    for start in range(0, len(columns), step):
        names, measures = zip(*columns[start : start + step], strict=True)
        rows = []
        for band, at_cut_off in (("of_risks", False), ("at_cut_off", True)):
            metrics = [m for m in measures[0] if _at_cut_off(m) == at_cut_off]
            if metrics:
                rows.append(Row([say(f"measures.{band}")], "band"))
            for metric in metrics:
                cells = (interval(column.get(metric)) for column in measures)
                rows.append(Row([context.metric(metric), *cells]))
        heading = say.aside(title, say("layout.continued")) if start else title
        yield Table(key, heading, [say("measures.measure"), *names], rows, note)


def _measures(context: Context) -> Iterator[Table]:
    say, results = context.say, context.results
    primary, *others = context.recipes
    columns = [(context.title(name), results.models[name]) for name in context.recipes]
    differences = [(context.title(n), results.performance[n].difference) for n in others]
    note = say.sentences(say("measures.note"), "" if context.binary else say("measures.macro"))
    paired = say("measures.paired", model=context.title(primary))
    title = say("measures.title", scheme=context.scheme)
    if len(others) == 1:
        columns.append((say("measures.difference"), differences.pop()[1]))
        note = say.sentences(note, say("measures.second_minus_first"))
    yield from measure_tables(context, "measures", title, columns, note)
    if differences:
        title = say("measures.differences_title")
        yield from measure_tables(context, "differences", title, differences, paired)
    if not context.binary:
        for recipe in context.recipes:
            classes = [(context.event(name), m) for name, m in context.by_class(recipe).items()]
            title = say("measures.classes_title", model=context.title(recipe))
            yield from measure_tables(context, "classes", title, classes, say("measures.rest"))


def _delong(context: Context) -> Iterator[Table]:
    say, results = context.say, context.results
    rows = []
    for recipe in context.recipes:
        for name, test in results.performance[recipe].delong.items():
            model = context.of_class(context.title(recipe), name)
            rows.append(Row([model, interval(test.difference), fixed(test.z, 2), p_value(test.p)]))
    if rows:
        note = say.sentences(
            say("measures.paired", model=context.title(results.primary)),
            say("delong.adapted") if results.design.grouped or results.design.weighted else "",
        )
        header = say.each("delong", "model", "difference", "z", "p")
        yield Table("delong", say("delong.title"), header, rows, note)


def _by_model(context: Context, kind: str, name: str) -> dict[str, Any]:
    """One kind of curve for one class, by the label of each model."""
    results, lines = context.results, {}
    for recipe in context.recipes:
        label = context.title(recipe)
        if kind == "roc" and context.binary:
            auc = fixed(results.models[recipe]["auc"].estimate, 2)
            label = context.say.aside(label, f"AUC {auc}")
        lines[label] = getattr(results.performance[recipe].curves[name], kind)
    return lines


def _plots(context: Context) -> Iterator[Figure]:
    say, results = context.say, context.results
    if len(context.recipes) > 2:
        entries = [
            auc_entry(context.title(n), results.models[n]["auc"], marked=n == results.primary)
            for n in context.recipes
        ]
        draw = partial(forest, entries, say("axis.auc"))
        yield Figure("models", say("models.title"), say("models.reading"), draw)
    model, drawn = context.title(results.primary), results.performance[results.primary].curves
    plots: dict[str, curves.Plot] = {
        "roc": curves.roc,
        "calibration": curves.calibration,
        "decision": curves.decision,
    }
    for kind, plot in plots.items():
        lines = {context.panel(name): _by_model(context, kind, name) for name in drawn}
        draw = partial(curves.in_panels, plot, say, lines)
        yield Figure(kind, say(f"{kind}.title"), say(f"{kind}.reading", model=model), draw)
    histograms = {context.panel(name): drawn[name].distribution for name in drawn}
    draw = partial(curves.in_panels, curves.distribution, say, histograms)
    yield Figure("risks", say("distribution.title"), say("distribution.reading", model=model), draw)


def _confusion(context: Context) -> Table:
    say, results = context.say, context.results
    matrix, classes = results.performance[results.primary].confusion, results.cohort.classes
    assert matrix is not None
    averaged = results.design.repeats > 1
    rows = []
    for name, counts, shares in zip(classes, matrix.counts, matrix.shares, strict=True):
        sizes = [fixed(n, 1) if averaged else count(n) for n in counts]
        cells = [f"{size} ({percent(share)})" for size, share in zip(sizes, shares, strict=True)]
        rows.append(Row([context.event(name), *cells]))
    header = [say("confusion.observed"), *(say("confusion.predicted", name=n) for n in classes)]
    note = say.sentences(
        say("confusion.note"),
        say("confusion.averaged") if averaged else "",
        say("confusion.weighted") if results.design.weighted else "",
    )
    title = say("confusion.title", model=context.title(results.primary))
    return Table("confusion", title, header, rows, note)


def _cut_offs(context: Context) -> Table:
    say, primary = context.say, context.results.primary
    rows = []
    for name, cut_offs in context.results.performance[primary].cut_offs.items():
        if not context.binary:
            rows.append(Row([context.event(name)], "band"))
        for cut in cut_offs:
            threshold = percent(cut.threshold)
            if cut.from_training:
                threshold += "*"
            measures = (interval(getattr(cut, metric), 2) for metric in _AT_CUT_OFF)
            cells = [threshold, percent(cut.flagged), *measures]
            rows.append(Row(cells, "strong" if cut.from_training else "plain"))
    header = [*say.each("cut_offs", "threshold", "flagged"), *map(context.metric, _AT_CUT_OFF)]
    title = say("cut_offs.title", model=context.title(primary))
    return Table("cut-offs", title, header, rows, say("cut_offs.note"))


def blocks(context: Context) -> Iterator[Block]:
    yield from _measures(context)
    yield from _delong(context)
    yield from _plots(context)
    if not context.results.cohort.target.horizons:
        yield _confusion(context)
    yield _cut_offs(context)
