"""The logistic model in full: equation, odds ratios and nomogram."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.nomogram import Scale, nomogram
from prognofuse.report.numbers import exact, fixed, significant
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Equation, Logistic, Nomogram, Term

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
    rows = [
        Row([say("logistic.intercept"), significant(equation.intercept, FIGURES + 1), "", "", ""])
    ]
    for view in dict.fromkeys(term.view for term in equation.terms):
        rows.append(Row([view], "band"))
        for term in (term for term in equation.terms if term.view == view):
            name = term.column
            if term.level is not None:
                name = say(
                    "logistic.level", column=name, level=term.level, reference=term.reference
                )
            fill = model.fill.get(term.column, "")
            cells = [
                significant(term.coefficient, FIGURES),
                significant(term.odds_ratio, 4),
                "" if term.sd is None else significant(term.odds_ratio_per_sd),
                fill if isinstance(fill, str) else significant(fill, 4),
            ]
            rows.append(Row([name, *cells]))
    header = say.each("logistic", "term", "coefficient", "odds_ratio", "per_sd", "fill")
    note = say.sentences(
        say("logistic.note"), say("logistic.penalised" if model.penalised else "logistic.plain")
    )
    return Table("coefficients", say("logistic.title", versus=versus), header, rows, note, limit=45)


def _risk_axis(context: Context, equation: Equation) -> str:
    if context.binary:
        return context.say("axis.risk")
    return context.say("nomogram.conditional_axis", event=equation.outcome, other=equation.versus)


def _nomogram(context: Context, chart: Nomogram, versus: str, risk_axis: str) -> Iterator[Block]:
    say = context.say
    axes = [
        Scale(
            say("nomogram.score", view=axis.view) if axis.kind == "score" else axis.name,
            [
                (tick.points, tick.label.replace("-", "−") if tick.value else tick.label)
                for tick in axis.ticks
            ],
            continuous=axis.kind != "category",
        )
        for axis in chart.axes
    ]
    ticks = [(tick.points, f"{exact(100 * tick.risk)}%") for tick in chart.risk_ticks]
    reading = say.sentences(
        say("nomogram.reading"),
        say("nomogram.scores") if any(axis.kind == "score" for axis in chart.axes) else "",
        "" if context.binary else say("nomogram.conditional"),
    )
    draw = partial(nomogram, say, axes, chart.max_total, Scale(risk_axis, ticks))
    yield Figure("nomogram", say("nomogram.title", versus=versus), reading, draw)
    rows = [
        Row(
            [
                axis.name,
                say("layout.semicolon").join(f"{text} → {fixed(p, 1)}" for p, text in axis.ticks),
            ]
        )
        for axis in axes
    ]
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
        versus = say(
            "logistic.versus", event=context.event(equation.outcome), other=equation.versus
        )
        if not context.binary:
            yield Paragraph(versus, "heading")
        if equation.nomogram:
            yield from _nomogram(context, equation.nomogram, versus, _risk_axis(context, equation))
        if len(equation.terms) <= MOST_WRITTEN_TERMS:
            yield Paragraph(_formula(context, equation), "formula")
        yield _table(context, model, equation, versus)
