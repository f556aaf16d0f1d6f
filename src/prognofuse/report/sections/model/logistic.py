"""The logistic model in full: equation, odds ratios and nomogram."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.nomogram import Scale, nomogram
from prognofuse.report.numbers import exact, fixed, significant
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Axis, Equation, Logistic, Term

MOST_WRITTEN_TERMS = 40
FIGURES = 5  # Of a coefficient: enough for the printed equation to give the model's risks.


def _term_name(term: Term) -> str:
    return term.column if term.level is None else f"[{term.column} = {term.level}]"


def _formula(context: Context, equation: Equation) -> str:
    terms = [
        f" {'−' if t.coefficient < 0 else '+'} {significant(abs(t.coefficient), FIGURES)}"
        f" × {_term_name(t)}"
        for t in equation.terms
        if t.coefficient
    ]
    score = f"z = {significant(equation.intercept, FIGURES + 1)}{''.join(terms)}"
    return f"{score}\n{context.say('logistic.link')}" if context.binary else score


def _table(context: Context, model: Logistic, equation: Equation, versus: str) -> Table:
    say = context.say
    intercept = significant(equation.intercept, FIGURES + 1)
    rows = [Row([say("logistic.intercept"), intercept, "", "", ""])]
    for view in dict.fromkeys(term.view for term in equation.terms):
        rows.append(Row([view], "band"))
        for term in (term for term in equation.terms if term.view == view):
            name, level = term.column, term.level
            if level is not None:
                name = say("logistic.level", column=name, level=level, reference=term.reference)
            fill = model.fill.get(term.column, "")
            cells = [
                significant(term.coefficient, FIGURES),
                significant(term.odds_ratio, 4),
                "" if term.sd is None else significant(term.odds_ratio_per_sd),
                fill if isinstance(fill, str) else significant(fill, 4),
            ]
            rows.append(Row([name, *cells]))
    header = say.each("logistic", "term", "coefficient", "odds_ratio", "per_sd", "fill")
    fitted = "logistic.penalised" if model.penalised else "logistic.plain"
    note = say.sentences(say("logistic.note"), say(fitted))
    return Table("coefficients", say("logistic.title", versus=versus), header, rows, note, limit=45)


def _scale(context: Context, axis: Axis) -> Scale:
    name = context.say("nomogram.score", view=axis.view) if axis.kind == "score" else axis.name
    ticks = [(t.points, t.label.replace("-", "−") if t.value else t.label) for t in axis.ticks]
    return Scale(name, ticks, continuous=axis.kind != "category")


def _nomogram(context: Context, equation: Equation, versus: str) -> Iterator[Block]:
    say, chart = context.say, equation.nomogram
    if chart is None:
        return
    axes = [_scale(context, axis) for axis in chart.axes]
    risk_key = "axis.risk" if context.binary else "nomogram.conditional_axis"
    risk_axis = say(risk_key, event=equation.outcome, other=equation.versus)
    ticks = [(tick.points, f"{exact(100 * tick.risk)}%") for tick in chart.risk_ticks]
    reading = say.sentences(
        say("nomogram.reading"),
        say("nomogram.scores") if any(axis.kind == "score" for axis in chart.axes) else "",
        "" if context.binary else say("nomogram.conditional"),
    )
    draw = partial(nomogram, say, axes, chart.max_total, Scale(risk_axis, ticks))
    yield Figure("nomogram", say("nomogram.title", versus=versus), reading, draw)
    rows = []
    for axis in axes:
        pairs = (f"{text} → {fixed(points, 1)}" for points, text in axis.ticks)
        rows.append(Row([axis.name, say("layout.semicolon").join(pairs)]))
    note = say(
        "nomogram.note",
        intercept=significant(chart.logit_at_zero, FIGURES),
        slope=significant(chart.logit_per_point, FIGURES),
    )
    header = say.each("nomogram", "predictor", "value_points")
    yield Table("points", say("nomogram.table", versus=versus), header, rows, note, 2)


def blocks(context: Context) -> Iterator[Block]:
    say, model = context.say, context.results.logistic
    if model is None:
        return
    yield Paragraph(
        say.sentences(
            say("logistic.introduction"),
            "" if context.results.primary == model.recipe else say("logistic.not_primary"),
            "" if context.binary else say("logistic.softmax"),
        )
    )
    for equation in model.equations:
        event = context.event(equation.outcome)
        versus = say("logistic.versus", event=event, other=equation.versus)
        if not context.binary:
            yield Paragraph(versus, "heading")
        yield from _nomogram(context, equation, versus)
        if len(equation.terms) <= MOST_WRITTEN_TERMS:
            yield Paragraph(_formula(context, equation), "formula")
        yield _table(context, model, equation, versus)
