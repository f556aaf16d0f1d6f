"""What drives the primary model: importance, risk curves and SHAP."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.model.drivers import risk_curves, shap_summary
from prognofuse.report.figures.rows import Entry, bars
from prognofuse.report.numbers import enough_digits, fixed, mean_and_sd
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Explanation, Importance, RiskCurve, ShapFeature, Spread

MOST_BARS = 15
MOST_CURVES = 6
MOST_SHAP = 10
NIL = 1e-9


def spread_entry(label: str, spread: Spread, digits: int = 3) -> Entry:
    return Entry(label, spread.mean, spread.minimum, spread.maximum, fixed(spread.mean, digits))


def _named(context: Context, item: Importance, name: str) -> Importance:
    return item.model_copy(update={"name": name, "view": context.view(item.view)})


def _named_curve(context: Context, curve: RiskCurve) -> RiskCurve:
    levels = [context.level(curve.column, level) for level in curve.levels]
    column = context.name_with_unit(curve.column)
    return curve.model_copy(update={"column": column, "levels": levels})


def _named_shap(context: Context, feature: ShapFeature) -> ShapFeature:
    bands = [
        band.model_copy(update={"level": band.level and context.level(feature.column, band.level)})
        for band in feature.bands
    ]
    return feature.model_copy(update={"column": context.name(feature.column), "bands": bands})


def _importance_rows(heading: str, items: Sequence[Importance], digits: int) -> list[Row]:
    rows = [
        Row([item.name, item.view, mean_and_sd(item.auc_drop), mean_and_sd(item.loss_rise, digits)])
        for item in items
    ]
    return [Row([heading], "band"), *rows] if rows else []


def _importance(context: Context, explanation: Explanation) -> Iterator[Block]:
    say = context.say
    views = [_named(context, each, context.view(each.name)) for each in explanation.views]
    features = [_named(context, each, context.name(each.name)) for each in explanation.features]
    largest = max((abs(each.loss_rise.mean or 0) for each in (*views, *features)), default=0)
    digits = enough_digits(largest / 10, 4)  # A rare event's Brier score hardly moves.
    if len(views) > 1:
        entries = [spread_entry(view.name, view.auc_drop) for view in views[:MOST_BARS]]
        title, reading, axis = say.each("importance.views", "title", "reading", "x")
        yield Figure(
            "view-importance", title, reading, partial(bars, entries, axis), say("caption.views")
        )
    if features:
        entries = [spread_entry(f.name, f.loss_rise, digits) for f in features[:MOST_BARS]]
        title, reading, axis = say.each("importance.features", "title", "reading", "x")
        total = sum(view.n_numbers + view.n_categories for view in context.results.cohort.views)
        tried = explanation.n_features_tried
        some = say("importance.some", n=tried) if tried < total else ""
        reading, legend = (say.sentences(text, some) for text in (reading, say("caption.features")))
        yield Figure("feature-importance", title, reading, partial(bars, entries, axis), legend)
    whole = [
        view.model_copy(update={"view": ""}) for view in views if len(views) > 1 or not features
    ]
    rows = _importance_rows(say("importance.whole_views"), whole, digits)
    rows += _importance_rows(say("importance.single_features"), features, digits)
    if rows:
        header = say.each("importance", "shuffled", "view", "auc_drop", "loss_rise")
        title, note = say.each("importance", "title", "note")
        if any(each.auc_drop.sd is not None for each in (*views, *features)):
            note = say.sentences(say("importance.spread"), note)
        several = len(context.results.cohort.views) > 1
        if not several:  # The column of views would repeat one name.
            header = [header[0], *header[2:]]
            rows = [Row([row.cells[0], *row.cells[2:]], row.kind) for row in rows]
        limit = len(views) + 2 + MOST_BARS
        yield Table("importance", title, header, rows, note, 2 if several else 1, limit)


def blocks(context: Context) -> Iterator[Block]:
    say, explanation = context.say, context.results.explanation
    if explanation is None:
        return
    introduction = say("importance.introduction", model=context.title(context.results.primary))
    one_split = say("importance.one_split") if context.one_split else ""
    yield Paragraph(say.sentences(introduction, one_split))
    yield from _importance(context, explanation)
    # A model that selects features leaves the others with no effect to draw.
    asked = context.explained
    curves = [c for c in explanation.risk_curves if any(np.ptp(c.risks[k]) > NIL for k in asked)]
    if curves:
        labels = {label: context.heading(label) for label in asked}
        shown = [_named_curve(context, curve) for curve in curves[:MOST_CURVES]]
        draw = partial(risk_curves, say, shown, labels)
        yield Figure(
            "risk-curves",
            say("risk_curves.title"),
            say("risk_curves.reading"),
            draw,
            say("caption.risk_curves"),
        )
    for name, shap in explanation.shap.items():
        features = [f for f in shap.features if f.bands and f.mean_absolute > NIL][:MOST_SHAP]
        if features and name in asked:
            draw = partial(shap_summary, say, [_named_shap(context, f) for f in features])
            title = context.of_question(say("shap.title"), name)
            yield Figure(
                "shap",
                title,
                say("shap.reading", n=shap.n_patients),
                draw,
                say("caption.shap", n=shap.n_patients),
            )
