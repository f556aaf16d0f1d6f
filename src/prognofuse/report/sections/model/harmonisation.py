"""Harmonisation: the batches, their effect before and after ComBat, and each feature's change."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from prognofuse.labels.letter_case import in_sentence
from prognofuse.labels.units import split_unit
from prognofuse.messages.catalogue import find_entry
from prognofuse.report.document import Block, Cite, Figure, Notice, Paragraph, Row, Table
from prognofuse.report.figures.patients.batch_effects import batch_effects
from prognofuse.report.numbers import count, exact, fixed, percent, span
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.validation import cohorts
from prognofuse.results.schema import BY_SITE
from prognofuse.results.schema.studied.harmonisation import (
    NOTABLE_SHARE,
    BatchEffect,
    Harmonisation,
)
from prognofuse.tables.values.batches import is_site
from prognofuse.tables.values.pooling import FEWEST_PATIENTS

_EFFECT, _FIGURE, _BATCHES = "batch_effect", "batch-effect", "batches"
_CONVERSIONS, _SLOPES = "harmonised_values", "harmonised_covariates"
_MOST_PANELS, _MOST_ROWS, _FIRST_ROWS = 6, 120, 24
_RECOGNISED = 0.7  # An AUC from which the batch can still be told.


def blocks(context: Context) -> Iterator[Block]:
    say, views = context.say, context.results.harmonisation
    if not views:
        return
    yield Paragraph(say.sentences(*(_done(context, *each) for each in views.items())))
    if measured := _measured(context):
        yield _effect_table(context, measured)
        yield _effect_figure(context, measured)
    for view, (_, after) in measured.items():
        if (after.auc or 0) >= _RECOGNISED:
            recognised = say("harmonisation.recognised", view=context.view(view), auc=after.auc)
            yield Notice(say.sentences(recognised, _with_case_mix(context)))
    yield _batch_table(context)
    yield Paragraph(say.sentences(say("harmonisation.rule"), _about_sites(context)))
    if any(own.conversions for own in views.values()):
        yield _conversion_table(context)
    if any(own.conversions and own.terms for own in views.values()):
        yield _slope_table(context)


def methods(context: Context) -> str:
    say, views = context.say, context.results.harmonisation
    if not any(own.batches for own in views.values()):
        return ""
    by_batch: dict[str, list[str]] = {}
    for view, own in views.items():
        by_batch.setdefault(_batch_name(context, own.batch), []).append(context.view(view))
    folds = max(own.n_folds for own in views.values())
    return say.sentences(
        *(
            say("harmonisation.methods.combat", views=say.listing(names), batch=batch)
            for batch, names in by_batch.items()
        ),
        *_options(context),
        say("harmonisation.methods.training"),
        say("harmonisation.methods.logs") if any(own.n_logged for own in views.values()) else "",
        say("harmonisation.methods.unseen", least=FEWEST_PATIENTS),
        _about_sites(context),
        say("harmonisation.methods.measured", folds=folds) if folds else "",
    )


def findings(context: Context, cite: Cite) -> str:
    say, views, measured = context.say, context.results.harmonisation, _measured(context)
    alike = len({tuple(own.batches) for own in views.values()}) == 1 and len(measured) == len(views)
    sentences = list(_together(context) if alike and len(views) > 1 else _one_by_one(context))
    if measured and (cited := cite(_EFFECT, _FIGURE)):
        sentences.append(say("harmonisation.found.shown", cited=cited))
    sentences += _unadjusted(context)
    if sentences and (cited := cite(_BATCHES)):
        sentences.append(say("harmonisation.found.batches", cited=cited))
    if any(own.conversions for own in views.values()) and (cited := cite(_CONVERSIONS, _SLOPES)):
        sentences.append(say("harmonisation.found.conversions", cited=cited))
    return say.sentences(*sentences)


def equation_sentence(context: Context) -> str:
    """For wherever an equation, score or nomogram is printed."""
    views = [view for view, own in context.results.harmonisation.items() if own.conversions]
    if not views:
        return ""
    return context.say(
        "harmonisation.equation", views=context.say.listing(map(context.view, views))
    )


def _batch_name(context: Context, column: str) -> str:
    """A column of the acquisition table has words of its own, unless the user gave it a label."""
    if context.name(column) == column and find_entry(key := f"imaging.fact.{column}"):
        return in_sentence(split_unit(context.say(key))[0])
    return context.in_prose(column)


def _options(context: Context) -> Iterator[str]:
    """All views have the same settings, though not each can use every covariate."""
    say, views = context.say, context.results.harmonisation.values()
    if keys := list(dict.fromkeys(key for own in views for key in own.covariates)):
        how = "covariates" if context.setting("batch_covariates") else "case_mix"
        names = say.listing(map(context.in_prose, keys), len(keys))
        yield say(f"harmonisation.methods.{how}", covariates=names)
    else:
        yield say("harmonisation.methods.no_covariates")
    references = [context.level(own.batch, own.reference) for own in views if own.reference]
    if references:
        yield say("harmonisation.methods.reference", names=say.listing(dict.fromkeys(references)))
    if any(own.mean_only for own in views):
        yield say("harmonisation.methods.mean_only")


def _with_case_mix(context: Context) -> str:
    preserved = any(own.covariates for own in context.results.harmonisation.values())
    return context.say("harmonisation.with_case_mix") if preserved else ""


def _one_by_one(context: Context) -> Iterator[str]:
    measured = _measured(context)
    for view, own in context.results.harmonisation.items():
        yield _done(context, view, own)
        if view in measured:
            before, after = measured[view]
            shares = {"before": percent(before.median), "after": percent(after.median)}
            aucs = {"auc_before": fixed(before.auc, 2), "auc_after": fixed(after.auc, 2)}
            yield context.say("harmonisation.found.effect", **shares, **aucs)


def _together(context: Context) -> Iterator[str]:
    """Views that share their batches are summed up. The table has each."""
    say, views = context.say, list(context.results.harmonisation.values())
    about = {
        "view": say("harmonisation.found.groups", n=len(views)),
        "of": sum(own.n_columns for own in views),
        "n": sum(own.n_harmonised for own in views),
        "logged": sum(own.n_logged for own in views),
    }
    key = "harmonisation.found.logged" if about["logged"] else "harmonisation.found.plain"
    yield say(key, batches=len(views[0].batches), **about)

    def ranging(values: Iterable[float | None], written: Callable[[float | None], str]) -> str:
        known = [value for value in values if value is not None]
        low, high = written(min(known, default=None)), written(max(known, default=None))
        return low if low == high else span(low, high)

    ranges = {}
    for when, effects in zip(
        ("before", "after"), zip(*_measured(context).values(), strict=True), strict=True
    ):
        ranges[when] = ranging((each.median for each in effects), percent)
        ranges[f"auc_{when}"] = ranging((each.auc for each in effects), partial(fixed, digits=2))
    yield say("harmonisation.found.effects", **ranges)


def _measured(context: Context) -> dict[str, tuple[BatchEffect, BatchEffect]]:
    views = context.results.harmonisation.items()
    return {view: (own.before, own.after) for view, own in views if own.before and own.after}


def _done(context: Context, view: str, own: Harmonisation) -> str:
    about = {"view": context.view(view), "n": own.n_harmonised, "of": own.n_columns}
    if not own.batches:
        return context.say("harmonisation.found.nothing", **about)
    key = "harmonisation.found.logged" if own.n_logged else "harmonisation.found.plain"
    return context.say(key, batches=len(own.batches), logged=own.n_logged, **about)


def _about_sites(context: Context) -> str:
    left_out = BY_SITE in context.results.validations
    by_site = is_site(context.setting("batch"), context.setting("site"))
    return context.say("harmonisation.sites") if by_site and left_out else ""


def _unadjusted(context: Context) -> list[str]:
    """Views that share their batch mostly say the same, which is said once."""
    say, headings, said = context.say, _test_headings(context), []
    for own in (own for own in context.results.harmonisation.values() if own.batches):
        if n := own.development.n_unadjusted:
            said.append(say("harmonisation.found.small", n=n, least=FEWEST_PATIENTS))
        for name, test in own.tests.items():
            if n := test.n_unadjusted:
                about = {"n": n, "of": n + sum(test.counts), "cohort": headings[name]}
                said.append(say("harmonisation.found.unseen", **about))
    return list(dict.fromkeys(said))


def _test_headings(context: Context) -> dict[str, str]:
    return {each.name: each.heading for each in cohorts.tested(context)}


def _band(context: Context, view: str) -> list[Row]:
    several = len(context.results.harmonisation) > 1
    return [Row([capitalised(context.view(view))], "band")] if several else []


def _effect_table(context: Context, measured: dict[str, tuple[BatchEffect, BatchEffect]]) -> Table:
    say, rows = context.say, []
    for view, pair in measured.items():
        notable = say("harmonisation.effect.notable", share=NOTABLE_SHARE)
        rows += [
            *_band(context, view),
            Row([say("harmonisation.effect.median"), *(percent(each.median) for each in pair)]),
            Row([say("harmonisation.effect.most"), *(percent(each.shares[-1]) for each in pair)]),
            Row([notable, *(count(each.n_notable) for each in pair)]),
            Row([say("harmonisation.effect.auc"), *(fixed(each.auc, 2) for each in pair)]),
        ]
    header = say.each("harmonisation", "measure", "before", "after")
    note = say.sentences(
        *say.each("harmonisation", "held_out", "effect.note"), _with_case_mix(context)
    )
    return Table(_EFFECT, say("harmonisation.effect.title"), header, rows, note)


def _effect_figure(
    context: Context, measured: dict[str, tuple[BatchEffect, BatchEffect]]
) -> Figure:
    say, shown = context.say, list(measured.items())[:_MOST_PANELS]
    panels = {capitalised(context.view(view)): pair for view, pair in shown}
    legend = say.sentences(say("harmonisation.figure.legend"), say("harmonisation.held_out"))
    reading = say.sentences(legend, say("harmonisation.figure.reading"))
    draw = partial(batch_effects, say, panels)
    return Figure(_FIGURE, say("harmonisation.figure.title"), reading, draw, legend)


def _batch_table(context: Context) -> Table:
    say, views, rows = context.say, context.results.harmonisation, []
    shared = len({repr((own.batches, own.development, own.tests)) for own in views.values()}) == 1
    for view, own in list(views.items())[: 1 if shared else None]:
        each = [own.development, *own.tests.values()]
        rows += [] if shared else _band(context, view)
        for i, name in enumerate(own.batches):
            rows.append(Row([context.level(own.batch, name), *(count(c.counts[i]) for c in each)]))
        others = [count(cohort.n_unadjusted) for cohort in each]
        rows.append(Row([say("harmonisation.batches.unadjusted"), *others]))
    headings, tests = _test_headings(context), next(iter(views.values())).tests
    first = say("harmonisation.batches.everyone")
    if tests and not context.results.refitted:
        first = cohorts.training_heading(context)
    header = [say("harmonisation.batch"), first, *(headings[name] for name in tests)]
    note = say("harmonisation.batches.note", least=FEWEST_PATIENTS)
    return Table(_BATCHES, say("harmonisation.batches.title"), header, rows, note)


def _conversion_table(context: Context) -> Table:
    say, rows = context.say, []
    for view, own in context.results.harmonisation.items():
        rows += _band(context, view) if own.conversions else []
        for each in own.conversions:
            form = "a × x^b" if each.logged else "a + b × x"
            if own.terms:
                form += " × exp((1 − b) × m)" if each.logged else " + (1 − b) × m"
            for name, shift, scale in zip(own.batches, each.shift, each.scale, strict=True):
                a = math.exp(shift) if each.logged else shift
                feature = context.without_view(context.name_with_unit(each.column), view)
                names = [feature, context.level(own.batch, name)]
                rows.append(Row([*names, form, exact(a), exact(scale)]))
    header = [*say.each("harmonisation", "feature", "batch", "formula"), "a", "b"]
    title, note = say.each("harmonisation.conversions", "title", "note")
    if any(own.terms for own in context.results.harmonisation.values()):
        note = say.sentences(note, say("harmonisation.slopes.see"))
    return Table(_CONVERSIONS, title, header, rows, note, text_columns=3, limit=_limit(rows))


def _slope_table(context: Context) -> Table:
    say, rows = context.say, []
    for view, own in context.results.harmonisation.items():
        rows += _band(context, view) if own.conversions and own.terms else []
        for each in own.conversions:
            feature = context.without_view(context.name_with_unit(each.column), view)
            for term, slope in zip(own.terms, each.slopes, strict=True):
                name = context.name_with_unit(term.column)
                if term.level is not None:
                    name = f"{name} = {context.level(term.column, term.level)}"
                rows.append(Row([feature, name, exact(slope)]))
    header = say.each("harmonisation", "feature", "slopes.covariate", "slopes.coefficient")
    title, note = say.each("harmonisation.slopes", "title", "note")
    return Table(_SLOPES, title, header, rows, note, text_columns=2, limit=_limit(rows))


def _limit(rows: list[Row]) -> int:
    return len(rows) if len(rows) <= _MOST_ROWS else _FIRST_ROWS
