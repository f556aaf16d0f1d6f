"""The tables of `--compare`, with the measures that each method's paper shows."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.performance import curves
from prognofuse.report.numbers import ABSENT, fixed, interval, mean_and_sd, p_value, significant
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import ComparisonTable, Presentation, Variant

_ABBREVIATED = {
    "label.fusion_strategies": "compare.key.strategies",
    "label.weighting_rules": "compare.key.rules",
    "label.ensembles": "compare.key.ensembles",
}
MOST_CURVES = 10


def _title(context: Context, table: ComparisonTable) -> str:
    topic = context.term(table.title)
    return context.say("compare.title", model=context.title(table.recipe), topic=topic)


def _abbreviations(context: Context, table: ComparisonTable) -> str:
    key = _ABBREVIATED.get(context.say.code_of(table.title) or "")
    return context.say(key) if key else ""


def _is_recipe(recipe: str, variant: Variant) -> bool:
    """Papers list their own method among its rivals."""
    return variant.row.lower() == recipe


def _shown(context: Context, recipe: str) -> Presentation:
    return context.results.recipes[recipe].presentation


def _metrics(context: Context, recipe: str) -> tuple[str, ...]:
    """Those after the leading one."""
    metrics = _shown(context, recipe).measures
    return ("auc", *metrics) if context.timed else metrics


def _cells(context: Context, recipe: str, variant: Variant) -> Iterator[str]:
    yield context.term(variant.row)
    yield interval(variant.measures[context.ranking])
    own = _is_recipe(recipe, variant)
    yield ABSENT if own else interval(variant.difference.get(context.ranking))
    for metric in _metrics(context, recipe):
        if _shown(context, recipe).mean_and_sd:
            yield mean_and_sd(variant.over_folds[metric])
        else:
            yield fixed(variant.measures[metric].estimate)
    if _shown(context, recipe).seconds:
        yield significant(variant.seconds.mean, 2)


def _listing(context: Context, table: ComparisonTable) -> Table:
    say, recipe, rows = context.say, table.recipe, []
    for column in table.columns:
        if len(table.columns) > 1:
            rows.append(Row([context.term(column)], "band"))
        rows += [
            Row(list(_cells(context, recipe, v)), "strong" if _is_recipe(recipe, v) else "plain")
            for v in table.variants
            if v.column == column
        ]
    header = say.each("compare", "variant", "auc", "difference")
    header += map(context.metric, _metrics(context, recipe))
    if _shown(context, recipe).seconds:
        header.append(say("compare.seconds"))
    note = say.sentences(
        say("compare.note", value=fixed(context.results.models[recipe][context.ranking].estimate)),
        say("compare.cut_off") if context.binary else say("measures.assignment"),
        say("compare.mean_and_sd") if _shown(context, recipe).mean_and_sd else "",
        _abbreviations(context, table),
    )
    return Table("comparison", _title(context, table), header, rows, note)


def _tests(context: Context, table: ComparisonTable) -> Table:
    say, rows = context.say, []
    for variant in (each for each in table.variants if each.p_values):
        rows.append(Row([context.term(variant.row)], "band"))
        for name, p in variant.p_values.items():
            cells = interval(variant.difference[name]), p_value(p), p_value(variant.holm[name])
            rows.append(Row([context.metric(name), *cells]))
    header = [say("measures.measure"), *say.each("variant_tests", "difference", "p", "holm")]
    design = "one_split" if context.results.design.intervals == "test_set" else "folds"
    note = say.sentences(*say.each("variant_tests", "note", design))
    title = say("variant_tests.title", title=_title(context, table))
    return Table("comparison_tests", title, header, rows, note)


def _grid(context: Context, table: ComparisonTable) -> Table:
    say = context.say
    cells = {(v.row, v.column): fixed(v.measures[context.ranking].estimate) for v in table.variants}
    rows = [
        Row([context.term(row), *(cells.get((row, column), ABSENT) for column in table.columns)])
        for row in table.rows
    ]
    header = [say("compare.variant"), *map(context.term, table.columns)]
    title = say.aside(_title(context, table), context.metric(context.ranking))
    return Table("comparison", title, header, rows)


def _roc(context: Context, table: ComparisonTable) -> Figure:
    say, lines = context.say, {}
    own_first = sorted(table.variants, key=lambda variant: not _is_recipe(table.recipe, variant))
    for variant in own_first[:MOST_CURVES]:
        label = context.term(variant.row)
        if len(table.columns) > 1:
            label = say.aside(label, context.term(variant.column))
        lines[label] = variant.roc
    title = say.aside(_title(context, table), say("roc.title"))
    remarks = say.sentences(
        say("compare.mean_curve") if len(context.questions) > 1 else "",
        say("compare.first_curves") if len(table.variants) > MOST_CURVES else "",
        _abbreviations(context, table),
    )
    reading, legend = (
        say.sentences(say(k), remarks) for k in ("compare.reading", "caption.variants")
    )
    draw = partial(curves.in_panels, curves.roc, say, {"": lines})
    return Figure(f"{table.recipe}-variants", title, reading, draw, legend)


def blocks(context: Context) -> Iterator[Block]:
    if context.results.comparisons:
        yield Paragraph(context.say("compare.introduction"))
    for recipe in context.recipes:
        tables = [table for table in context.results.comparisons if table.recipe == recipe]
        if not tables:
            continue
        yield Paragraph(context.title(recipe), "heading")
        for table in tables:
            if len(table.columns) > 1:
                yield _grid(context, table)
            yield _listing(context, table)
            if any(variant.p_values for variant in table.variants):
                yield _tests(context, table)
        wanted = _shown(context, recipe).roc
        drawn = [table for table in tables if context.say.code_of(table.title) in wanted]
        yield from (_roc(context, table) for table in drawn or tables[:1])
