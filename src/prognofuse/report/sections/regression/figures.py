"""The forest plot of the multivariable model, and its splines' curves."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Figure
from prognofuse.report.figures.model.ratios import RatioRow, ratio_curves, ratio_forest
from prognofuse.report.numbers import exact, p_statement, p_value
from prognofuse.report.sections.context import capitalised
from prognofuse.report.sections.regression.fitted import Fitted, ratio_cell
from prognofuse.results.schema import Contrast, RatioCurve, RatioTable

_MOST_ROWS, _MOST_PANELS = 40, 9


def _row(fitted: Fitted, label: str, contrast: Contrast, *, indented: bool) -> RatioRow:
    if (ratio := contrast.multivariable) is None:
        text = fitted.say("regression.reference" if contrast.is_reference else "layout.unknown")
        return RatioRow(label, None, (text, ""), indented)
    return RatioRow(label, ratio, (ratio_cell(ratio), p_value(ratio.p)), indented)


def _rows(fitted: Fitted, table: RatioTable) -> Iterator[RatioRow]:
    if len(fitted.main) > 1:
        yield RatioRow(capitalised(fitted.outcome(table)), band=True)
    for term in (term for term in table.terms if term.multivariable):
        if term.kind == "number":
            yield _row(fitted, fitted.term_label(term), term.contrasts[0], indented=False)
            continue
        yield RatioRow(fitted.term_label(term))
        for contrast in term.contrasts:
            yield _row(fitted, fitted.contrast_label(term, contrast), contrast, indented=True)


def forest(fitted: Fitted) -> Iterator[Figure]:
    if not fitted.in_model:
        return
    say, rows = fitted.say, [row for table in fitted.main for row in _rows(fitted, table)]
    ratios = say(f"regression.ratios.{fitted.ratio}")
    legend = say.sentences(
        say("regression.forest.legend", ratios=ratios),
        say("regression.forest.cut") if len(rows) > _MOST_ROWS else "",
        say("regression.note.optimistic") if fitted.regression.selection != "none" else "",
    )
    axis = say("regression.axis", ratio=say(f"regression.short.{fitted.ratio}"))
    yield Figure(
        fitted.key("forest"),
        fitted.title(say("regression.forest.title", outcome=fitted.subject)),
        say.sentences(legend, say("regression.forest.reading")),
        partial(ratio_forest, rows[:_MOST_ROWS], axis, (axis, say("regression.p"))),
        legend,
    )


def curves(fitted: Fitted) -> Iterator[Figure]:
    say, context = fitted.say, fitted.context
    for table in fitted.main:
        panels, knots = list[tuple[str, str, RatioCurve]](), []
        for term in table.terms:
            if term.curve and term.multivariable and len(panels) < _MOST_PANELS:
                p = p_statement(term.multivariable.nonlinear_p)
                title = say("regression.curves.panel", p=p)
                panels.append((title, context.name_with_unit(term.column), term.curve))
                places = say.listing(map(exact, term.knots))
                knots.append(
                    say("regression.curves.knots", name=context.in_prose(term.column), at=places)
                )
        if not panels:
            continue
        ratios = say(f"regression.ratios.{table.ratio}")
        legend = say.sentences(say("regression.curves.legend", ratios=ratios), *knots)
        axis = say("regression.axis", ratio=say(f"regression.short.{table.ratio}"))
        yield Figure(
            fitted.key("splines"),
            fitted.title(say("regression.curves.title", outcome=fitted.outcome(table))),
            say.sentences(legend, say("regression.curves.reading")),
            partial(ratio_curves, panels, axis),
            legend,
        )
