"""The Cox model in full: equation, baseline, hazard ratios and nomogram."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.model.nomogram import Scale, nomogram
from prognofuse.report.numbers import exact, significant
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.model import equation as written
from prognofuse.report.sections.model.harmonisation import equation_sentence
from prognofuse.report.sections.validation.admission import printed_model
from prognofuse.results.schema import Cox, CoxEquation, RiskAxis


def _risk_scale(context: Context, axis: RiskAxis) -> Scale:
    say = context.say
    name = say("cox.risk", within=context.within(axis.horizon))
    if axis.competing_points is not None:
        name = say("cox.risk_given", risk=name, points=exact(axis.competing_points))
    return written.risk_scale(name, axis.ticks)


def _nomogram(context: Context, model: Cox, equation: CoxEquation, of: str) -> Iterator[Block]:
    say, chart = context.say, equation.nomogram
    if chart is None:
        return
    axes = [written.predictor_scale(context, axis) for axis in chart.axes]
    two_scales = any(
        axis.competing_points is not None
        for each in model.equations
        for axis in (each.nomogram.risk_axes if each.nomogram else ())
    )
    if equation.cause == "competing" and not two_scales:
        return  # No risk axis asks for its total.
    remarks = say.sentences(
        say("cox.reading.typical") if not two_scales and len(model.equations) > 1 else "",
        written.scores_sentence(say, chart.axes),
        written.curves_sentence(say, chart.axes, "axis"),
        equation_sentence(context),
        say("cox.limits") if model.limits else "",
    )
    reading = say.sentences(
        say(f"cox.reading.{equation.cause}" if two_scales else "nomogram.reading"),
        say("cox.reading.horizons") if not two_scales and len(chart.risk_axes) > 1 else "",
        remarks,
    )
    kind = equation.cause if two_scales else "plain"
    legend = say.sentences(say(f"caption.nomogram.{kind}"), remarks)
    # With an axis for each competing total too, the other horizons would crowd the figure.
    main = context.results.cohort.target.horizons[0]
    apart = [axis for axis in chart.risk_axes if two_scales and axis.horizon != main]
    risks = [_risk_scale(context, axis) for axis in chart.risk_axes if axis not in apart]
    total = say("cox.competing_total" if equation.cause == "competing" else "nomogram.total")
    drawn = list(written.drawn_scales(context, chart.axes))
    draw = partial(nomogram, say, drawn, chart.max_total, risks, total)
    yield Figure("cox-nomogram", say("cox.nomogram", event=of), reading, draw, legend)
    if risks := [_risk_scale(context, axis) for axis in apart]:
        title, legend = say.each("caption.nomogram", "further_title", "further")
        draw = partial(nomogram, say, [], chart.max_total, risks, total)
        yield Figure("cox-nomogram-horizons", title, legend, draw, legend)
    note = say(
        "cox.points_note",
        intercept=significant(chart.at_zero, written.FIGURES),
        slope=significant(chart.per_point, written.FIGURES),
    )
    note = say.sentences(note, written.curves_sentence(say, chart.axes, "points"))
    yield written.points_table(say, "cox-points", say("nomogram.table", versus=of), axes, note)


def _coefficients(context: Context, model: Cox, equation: CoxEquation, of: str) -> Table:
    say = context.say
    rows = list(
        written.coefficient_rows(
            context, equation.intercept, equation.terms, model.fill, model.limits
        )
    )
    fill, about_fill = written.fill_words(context, model.recipe)
    header = say.each("logistic", "term", "coefficient")
    header += [*say.each("cox", "hazard_ratio", "per_sd"), fill]
    header += say.each("cox", "least", "most") if model.limits else []
    note = say.sentences(
        say("cox.note"),
        say("cox.limits") if model.limits else "",
        say("cox.penalised") if model.penalised else "",
        about_fill,
    )
    title = say("cox.title", event=of)
    return Table("cox-coefficients", title, header, rows, note, limit=written.MOST_ROWS)


def _baseline(context: Context, model: Cox) -> Table:
    say, alone = context.say, len(model.equations) == 1
    rows = []
    for label in context.questions:
        hazards = (equation.cumulative_hazards[label] for equation in model.equations)
        cells = (significant(hazard, written.FIGURES) for hazard in hazards)
        rows.append(Row([context.heading(label), *cells]))
    header = [say("horizons.horizon")]
    header += ["H₀(t)"] if alone else say.each("cox.baseline", "event", "competing")
    note = say("cox.baseline.note" if alone else "cox.baseline.competing_note")
    return Table("cox-baseline", say("cox.baseline.title"), header, rows, note)


def blocks(context: Context) -> Iterator[Block]:
    say, model = context.say, context.results.cox
    if model is None:
        return
    alone = len(model.equations) == 1
    introduction = "cox.introduction" if alone else "cox.cause_specific"
    if not model.penalised:
        introduction = "regression.equation.cox" if alone else "regression.equation.cause_specific"
    yield Paragraph(
        say.sentences(
            say(introduction),
            printed_model(context),
            equation_sentence(context),
            "" if context.results.primary == model.recipe else say("logistic.not_primary"),
            written.classical_hint(context),
        )
    )
    for equation in model.equations:
        of = context.event(context.results.cohort.classes[1])
        if equation.cause == "competing":
            of = context.competing
        if not alone:
            yield Paragraph(context.cause(equation.cause), "heading")
        yield from _nomogram(context, model, equation, of)
        if len(equation.terms) <= written.MOST_WRITTEN_TERMS:
            score = written.formula(context, "z", equation.intercept, equation.terms)
            yield Paragraph(f"{score}\n{say('cox.link')}" if alone else score, "formula")
        elif definitions := written.cubic_definitions(context, equation.terms):
            yield Paragraph("\n".join(definitions), "formula")
        yield _coefficients(context, model, equation, of)
    yield _baseline(context, model)
