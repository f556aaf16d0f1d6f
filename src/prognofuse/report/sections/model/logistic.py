"""The logistic model in full: equation, odds ratios and nomogram."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Block, Figure, Paragraph, Table
from prognofuse.report.figures.model.nomogram import nomogram
from prognofuse.report.numbers import significant
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.model import equation as written
from prognofuse.report.sections.model.harmonisation import equation_sentence
from prognofuse.report.sections.validation.admission import printed_model
from prognofuse.results.schema import Equation, Logistic


def _formula(context: Context, equation: Equation) -> str:
    score = written.formula(context, "z", equation.intercept, equation.terms)
    return f"{score}\n{context.say('logistic.link')}" if context.binary else score


def _table(context: Context, model: Logistic, equation: Equation, versus: str) -> Table:
    say = context.say
    rows = list(written.coefficient_rows(context, equation.intercept, equation.terms, model.fill))
    fill, about_fill = written.fill_words(context, model.recipe)
    header = [*say.each("logistic", "term", "coefficient", "odds_ratio", "per_sd"), fill]
    fitted = "logistic.penalised" if model.penalised else "logistic.plain"
    title, note = (
        say("logistic.title", versus=versus),
        say.sentences(say("logistic.note"), say(fitted), about_fill),
    )
    return Table("coefficients", title, header, rows, note, limit=written.MOST_ROWS)


def _nomogram(context: Context, equation: Equation, versus: str) -> Iterator[Block]:
    say, chart = context.say, equation.nomogram
    if chart is None:
        return
    axes = [written.predictor_scale(context, axis) for axis in chart.axes]
    event, other = context.event(equation.outcome), context.event(equation.versus)
    risk_key = "nomogram.risk" if context.binary else "nomogram.conditional_axis"
    risk_axis = say(risk_key, event=event, other=other)
    remarks = say.sentences(
        written.scores_sentence(say, chart.axes),
        written.curves_sentence(say, chart.axes, "axis"),
        equation_sentence(context),
        "" if context.binary else say("nomogram.conditional"),
    )
    risks = [written.risk_scale(risk_axis, chart.risk_ticks)]
    draw = partial(
        nomogram, say, [*written.drawn_scales(context, chart.axes)], chart.max_total, risks
    )
    reading = say.sentences(say("nomogram.reading"), remarks)
    legend = say.sentences(say("caption.nomogram.plain"), remarks)
    yield Figure("nomogram", say("nomogram.title", versus=versus), reading, draw, legend)
    note = say(
        "nomogram.note",
        intercept=significant(chart.logit_at_zero, written.FIGURES),
        slope=significant(chart.logit_per_point, written.FIGURES),
    )
    note = say.sentences(note, written.curves_sentence(say, chart.axes, "points"))
    yield written.points_table(say, "points", say("nomogram.table", versus=versus), axes, note)


def blocks(context: Context) -> Iterator[Block]:
    say, model = context.say, context.results.logistic
    if model is None:
        return
    yield Paragraph(
        say.sentences(
            say("logistic.introduction" if model.penalised else "regression.equation.logistic"),
            printed_model(context),
            equation_sentence(context),
            "" if context.results.primary == model.recipe else say("logistic.not_primary"),
            "" if context.binary else say("logistic.softmax"),
            "" if context.results.cox else written.classical_hint(context),
        )
    )
    for equation in model.equations:
        versus = context.target
        if not context.binary:
            event, other = context.event(equation.outcome), context.event(equation.versus)
            versus = say("logistic.versus", event=event, other=other)
            yield Paragraph(capitalised(versus), "heading")
        yield from _nomogram(context, equation, versus)
        if len(equation.terms) <= written.MOST_WRITTEN_TERMS:
            yield Paragraph(_formula(context, equation), "formula")
        elif definitions := written.cubic_definitions(context, equation.terms):
            yield Paragraph("\n".join(definitions), "formula")
        yield _table(context, model, equation, versus)
