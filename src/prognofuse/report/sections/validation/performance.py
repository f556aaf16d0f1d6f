"""How the models did on patients that they had not seen."""

from collections.abc import Callable, Iterator, Sequence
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
    parts = -(-len(columns) // COLUMNS_ACROSS)
    step = -(-len(columns) // parts)
    for start in range(0, len(columns), step):
        names, measures = zip(*columns[start : start + step], strict=True)
        rows = []
        for band, at_cut_off in (("of_risks", False), ("at_cut_off", True)):
            metrics = [m for m in measures[0] if _at_cut_off(m) == at_cut_off]
            if metrics:
                rows.append(Row([say(f"measures.{band}")], "band"))
            rows += [
                Row([context.metric(m), *(interval(column.get(m)) for column in measures)])
                for m in metrics
            ]
        heading = context.aside(title, say("layout.continued")) if start else title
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
    rows = [
        Row(
            [
                context.of_class(context.title(recipe), name),
                interval(t.difference),
                fixed(t.z, 2),
                p_value(t.p),
            ]
        )
        for recipe in context.recipes
        for name, t in results.performance[recipe].delong.items()
    ]
    if rows:
        note = say.sentences(
            say("measures.paired", model=context.title(results.primary)),
            say("delong.adapted") if results.design.grouped or results.design.weighted else "",
        )
        header = say.each("delong", "model", "difference", "z", "p")
        yield Table("delong", say("delong.title"), header, rows, note)


def _plots(context: Context) -> Iterator[Figure]:
    say, results = context.say, context.results
    drawn = results.performance[results.primary].curves

    def lines(kind: str) -> dict[str, dict[str, Any]]:
        def label(recipe: str) -> str:
            if kind != "roc" or not context.binary:
                return context.title(recipe)
            auc = fixed(results.models[recipe]["auc"].estimate, 2)
            return context.aside(context.title(recipe), f"AUC {auc}")

        return {
            context.panel(name): {
                label(recipe): getattr(results.performance[recipe].curves[name], kind)
                for recipe in context.recipes
            }
            for name in drawn
        }

    if len(context.recipes) > 2:
        entries = [
            auc_entry(context.title(n), results.models[n]["auc"], marked=n == results.primary)
            for n in context.recipes
        ]
        draw = partial(forest, entries, say("axis.auc"))
        yield Figure("models", say("models.title"), say("models.reading"), draw)
    model = context.title(results.primary)
    plots: dict[str, Callable[..., Any]] = {
        "roc": curves.roc,
        "calibration": curves.calibration,
        "decision": curves.decision,
    }
    for kind, plot in plots.items():
        reading = say(f"{kind}.reading", model=model)
        yield Figure(kind, say(f"{kind}.title"), reading, partial(plot, say, lines(kind)))
    histograms = {context.panel(name): drawn[name].distribution for name in drawn}
    yield Figure(
        "risks",
        say("distribution.title"),
        say("distribution.reading", model=model),
        partial(curves.distribution, say, histograms),
    )


def _confusion(context: Context) -> Table:
    say, results = context.say, context.results
    matrix, classes = results.performance[results.primary].confusion, results.cohort.classes
    assert matrix is not None
    averaged = results.design.repeats > 1
    rows = [
        Row(
            [context.event(name)]
            + [
                f"{fixed(n, 1) if averaged else count(n)} ({percent(share)})"
                for n, share in zip(counts, shares, strict=True)
            ]
        )
        for name, counts, shares in zip(classes, matrix.counts, matrix.shares, strict=True)
    ]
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
            threshold = (
                percent(cut.threshold) + "*" if cut.from_training else percent(cut.threshold)
            )
            measures = (interval(getattr(cut, metric), 2) for metric in _AT_CUT_OFF)
            cells = [threshold, percent(cut.flagged), *measures]
            rows.append(Row(cells, "strong" if cut.from_training else "plain"))
    header = [*say.each("cut_offs", "threshold", "flagged"), *map(context.metric, _AT_CUT_OFF)]
    title = say("cut_offs.title", model=context.title(primary))
    return Table("cut-offs", title, header, rows, say("cut_offs.note"))


def blocks(context: Context) -> list[Block]:
    return [
        *_measures(context),
        *_delong(context),
        *_plots(context),
        _confusion(context),
        _cut_offs(context),
    ]
