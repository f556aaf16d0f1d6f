"""What each recipe chose while it was fitted: weights, features, settings and time."""

import json
from collections.abc import Iterator
from functools import partial

from pydantic import JsonValue

from prognofuse.report.document import Block, Figure, Notice, Paragraph, Row, Table
from prognofuse.report.figures.model.fitting import chosen_settings, search_progress
from prognofuse.report.figures.model.lasso import lasso_path
from prognofuse.report.figures.rows import Entry, bars
from prognofuse.report.numbers import ABSENT, count, fixed, percent, significant, span
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.model import searches
from prognofuse.report.sections.model.drivers import spread_entry
from prognofuse.results.schema import CROSS_VALIDATION, Diagnostics, Spread

MOST_BARS = 36
MOST_PANELS = 9
MOST_PATHS = 6
# These multiply log odds; other weights are shares.
_SLOPES = {"label.model_weights", "label.stacking_coefficients"}


def _setting_text(context: Context, value: JsonValue) -> str:
    say = context.say
    match value:
        case None:
            return ABSENT
        case bool():
            return say("layout.yes" if value else "layout.no")
        case int():
            return count(value)
        case float():
            return f"{value:.3g}"
        case str():
            return context.term(value)
    return json.dumps(value, ensure_ascii=False)


def _weights(context: Context, recipe: str, found: Diagnostics) -> Iterator[Block]:
    say, model = context.say, context.title(recipe)
    entries: list[Entry] = []
    rows: list[Row] = []
    for title, weights in found.weights.items():
        rows.append(Row([context.term(title)], "band"))
        if len(entries) < MOST_BARS:
            entries.append(Entry(context.term(title), band=True))
            entries += [spread_entry(context.term(k), w, 2) for k, w in weights.items()][:MOST_BARS]
        for label, weight in weights.items():
            extent = span(fixed(weight.minimum), fixed(weight.maximum))
            rows.append(Row([context.term(label), fixed(weight.mean), fixed(weight.sd), extent]))
    title = say("weights.title", model=model)
    draw = partial(bars, entries, say("weights.x"))
    slopes = all(say.code_of(title) in _SLOPES for title in found.weights)
    reading = say("weights.slopes" if slopes else "weights.reading")
    yield Figure(f"{recipe}-weights", title, reading, draw, say("caption.weights"))
    yield Table("weights", title, say.each("weights", "part", "mean", "sd", "range"), rows)


def _selected(context: Context, recipe: str, found: Diagnostics) -> Iterator[Block]:
    say = context.say
    each = min(12, max(3, MOST_BARS // len(found.selected) - 1))
    entries: list[Entry] = []
    rows: list[Row] = []
    for title, selection in found.selected.items():
        shares = [(context.feature(name), share) for name, share in selection.shares.items()]
        if len(entries) < MOST_BARS:
            entries.append(Entry(context.term(title), band=True))
            entries += [Entry(name, share, text=percent(share, 0)) for name, share in shares[:each]]
        heading = say(
            "selected.band",
            title=context.term(title),
            mean=fixed(selection.n_selected.mean, 1),
            ever=selection.n_ever_selected,
        )
        rows += [Row([heading], "band"), *(Row([name, percent(s, 0)]) for name, s in shares)]
    title, axis = say("selected.title", model=context.title(recipe)), say("selected.x")
    draw = partial(bars, entries, axis, shares=True)
    yield Figure(
        f"{recipe}-selection", title, say("selected.reading"), draw, say("caption.selected")
    )
    yield Table("selection", title, [say("selected.feature"), axis], rows, limit=20)


def _settings(context: Context, recipe: str, found: Diagnostics) -> Iterator[Block]:
    say, folds = context.say, found.settings
    names = list(dict.fromkeys(name for fold in folds for name in fold.values))
    title = say("chosen.title", model=context.title(recipe))
    varied: dict[str, list[float | str]] = {}
    rows = []
    for name in names:
        values = [fold.values.get(name) for fold in folds]
        texts = [_setting_text(context, value) for value in values]
        numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
        if len(set(texts)) > 1:
            varied[context.term(name)] = [*numbers] if len(numbers) == len(values) else [*texts]
        if len(folds) > 1 and len(set(texts)) == 1:
            texts = [say("chosen.same", value=texts[0])]
        rows.append(Row([context.term(name), say("layout.semicolon").join(texts)]))
    if varied and found.searches:
        draw = partial(chosen_settings, say, dict(list(varied.items())[:MOST_PANELS]))
        yield Figure(
            f"{recipe}-settings", title, say("chosen.reading"), draw, say("caption.chosen")
        )
    if rows and (varied or recipe not in context.results.regression):
        yield Table("settings", title, say.each("chosen", "setting", "values"), rows, "", 2)


def _recipe(context: Context, recipe: str, found: Diagnostics) -> Iterator[Block]:
    say, model = context.say, context.title(recipe)
    for note, n in found.notes.items():
        yield Notice(say("fitting.note", note=context.term(note), n=n, folds=found.n_folds))
    if found.weights:
        yield from _weights(context, recipe, found)
    signature = context.results.signature
    in_formula = signature and signature.recipe == recipe and signature.kept  # Its table has them.
    if found.selected and not in_formula:
        yield from _selected(context, recipe, found)
    for name, path in list(found.lasso_paths.items())[:MOST_PATHS]:
        title = say("lasso.title", name=context.term(name))
        named = {context.feature(key): values for key, values in path.coefficients.items()}
        draw = partial(lasso_path, say, path.model_copy(update={"coefficients": named}))
        yield Figure(f"{recipe}-lasso", title, say("lasso.reading"), draw, say("caption.lasso"))
    if progress := {context.term(k): s for k, s in list(found.searches.items())[:MOST_PANELS]}:
        title, draw = say("search.title", model=model), partial(search_progress, say, progress)
        yield Figure(f"{recipe}-search", title, say("search.reading"), draw, say("caption.search"))
    yield from searches.figures(context, recipe, found)
    yield from _settings(context, recipe, found)


def _times(context: Context) -> Iterator[Figure]:
    say, results, entries = context.say, context.results, []

    def entry(label: str, seconds: Spread, marked: bool) -> Entry:
        text = significant(seconds.mean, 2)
        return Entry(label, seconds.mean, seconds.minimum, seconds.maximum, text, marked=marked)

    for recipe in context.recipes:
        if seconds := results.performance[recipe].seconds:
            entries.append(entry(context.title(recipe), seconds, False))
            steps = results.diagnostics[recipe].seconds if recipe in results.diagnostics else {}
            entries += [entry(f"– {context.term(step)}", s, True) for step, s in steps.items()]
    if len(entries) > 1:  # One time alone compares nothing.
        draw = partial(bars, entries, say("times.x"))
        stages = say("times.stages") if any(entry.marked for entry in entries) else ""
        legend = say.sentences(say("times.reading"), stages)
        yield Figure("times", say("times.title"), legend, draw, legend)


def blocks(context: Context) -> Iterator[Block]:
    if CROSS_VALIDATION not in context.results.validations and context.one_split:
        yield Paragraph(context.say("importance.one_split"))
    yield from _times(context)
    for recipe in context.recipes:
        found = context.results.diagnostics.get(recipe)
        if found and (parts := list(_recipe(context, recipe, found))):
            yield Paragraph(context.title(recipe), "heading")
            yield from parts
