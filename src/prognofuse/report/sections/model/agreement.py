"""The agreement filter: how well the features were reproduced, and how many it kept."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Block, Cite, Figure, Paragraph, Row, Table
from prognofuse.report.figures.patients.agreement import ranked_iccs
from prognofuse.report.numbers import ABSENT, count, exact, fixed, interval, span
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.manuscript.wording import see
from prognofuse.results.schema.studied.agreement import (
    Agreement,
    FeatureAgreement,
    Quartiles,
    ReadingComparison,
)

_KEY, _FIGURE, _EACH = "agreement", "icc", "feature-icc"
_MOST_SHOWN = 15  # The workbook has every feature.


def _comparisons(context: Context) -> list[tuple[str, Agreement, ReadingComparison]]:
    views = context.results.agreement.items()
    return [(view, found, each) for view, found in views for each in found.comparisons]


def _threshold(context: Context) -> float:
    """All views have the same."""
    return next(iter(context.results.agreement.values())).threshold


def _range(quartiles: Quartiles) -> str:
    return span(fixed(quartiles.q1, 2), fixed(quartiles.q3, 2))


def _median(quartiles: Quartiles | None) -> str:
    return f"{fixed(quartiles.median, 2)} ({_range(quartiles)})" if quartiles else ABSENT


def _kept_in_validation(found: Agreement) -> str:
    return "–".join(map(count, dict.fromkeys(found.kept_in_validation)))


def _summary_table(context: Context) -> Table:
    say, rows = context.say, []
    with_dice = any(each.dice for *_, each in _comparisons(context))
    for view, found, each in _comparisons(context):
        cells = [capitalised(context.view(view)), say(f"agreement.kind.{each.kind}")]
        cells += [count(each.n_patients), *([_median(each.dice)] if with_dice else [])]
        cells += [_median(each.icc), f"{count(each.n_above)}/{count(found.n_features)}"]
        rows.append(Row(cells))
    header = say.each(_KEY, "view", "comparison", "patients")
    header += [say("agreement.dice")] if with_dice else []
    header += [say("agreement.icc"), say("agreement.above", threshold=_threshold(context))]
    note = say.sentences(say("agreement.note"), say("agreement.note_dice") if with_dice else "")
    return Table(_KEY, say("agreement.title"), header, rows, note, text_columns=2)


def _lowest(feature: FeatureAgreement) -> float:
    return min(float("-inf") if icc.estimate is None else icc.estimate for icc in feature.icc)


def _feature_table(context: Context, view: str, found: Agreement) -> Table:
    say, rows = context.say, []
    for feature in sorted(found.features, key=_lowest):
        kept = say("agreement.each.yes" if feature.kept else "agreement.each.no")
        name = context.without_view(context.name(feature.column), view)
        rows.append(Row([name, *map(interval, feature.icc), kept]))
    kinds = (say(f"agreement.kind.{each.kind}") for each in found.comparisons)
    header = [say("agreement.each.feature"), *(say("agreement.each.icc", kind=k) for k in kinds)]
    header.append(say("agreement.each.kept"))
    title = say("agreement.each.title")
    if len(context.namer.views) > 1:
        title = say.aside(title, context.view(view))
    return Table(_EACH, title, header, rows, say("agreement.each.note"), limit=_MOST_SHOWN)


def _figure(context: Context) -> Figure:
    say, panels = context.say, {}
    for view, found in context.results.agreement.items():
        for j, each in enumerate(found.comparisons):
            title = say(f"agreement.kind.{each.kind}")
            if len(context.results.agreement) > 1:
                title = say.aside(title, context.view(view))
            panels[title] = [feature.icc[j] for feature in found.features]
    legend = say("agreement.legend")
    draw = partial(ranked_iccs, say, panels, _threshold(context))
    reading = say.sentences(legend, say("agreement.reading"))
    return Figure(_FIGURE, say("agreement.figure"), reading, draw, legend)


def blocks(context: Context) -> Iterator[Block]:
    if not context.results.agreement:
        return
    yield Paragraph(findings(context, lambda *keys: ""))
    yield _summary_table(context)
    yield _figure(context)
    for view, found in context.results.agreement.items():
        yield _feature_table(context, view, found)


def _how_read(context: Context) -> Iterator[str]:
    """Views that were read alike share a sentence."""
    say, alike = context.say, dict[tuple[str, int, int], list[str]]()
    for view, _, each in _comparisons(context):
        alike.setdefault((each.kind, each.n_patients, each.n_readings), []).append(view)
    for (kind, n, k), views in alike.items():
        features = say("agreement.of_view", view=say.listing(map(context.view, views)))
        if len(context.namer.views) == 1:
            features = say("agreement.of_only_view")
        readings = say("agreement.one_reading") if k == 1 else say("agreement.more_readings", k=k)
        yield say(f"agreement.how.{kind}", features=features, n=n, k=k, readings=readings)


def methods(context: Context) -> str:
    say, views = context.say, context.results.agreement.values()
    if not (comparisons := [each for *_, each in _comparisons(context)]):
        return ""
    sentences = list(_how_read(context))
    if sizes := {each.perturbation_mm for each in comparisons if each.kind == "perturbation"}:
        known = say.listing(map(exact, sorted(filter(None, sizes))))
        size = "" if None in sizes else say("agreement.size", mm=known)
        sentences.append(say("agreement.perturbed", size=size))
    if any(each.dice for each in comparisons):
        sentences.append(say("agreement.overlap"))
    every = say("agreement.in_every") if any(len(v.comparisons) > 1 for v in views) else ""
    rule = say("agreement.rule", threshold=_threshold(context), every=every)
    sentences += [rule, say("agreement.nested")]
    if any(each.kind != "perturbation" for each in comparisons):
        sentences.append(say("paper.authors", text=say("agreement.authors")))
    return say.sentences(*sentences)


def _stated(context: Context, each: ReadingComparison) -> str:
    if each.icc is None:
        return ""
    values = {"against": context.say(f"agreement.against.{each.kind}")}
    values |= {"icc": fixed(each.icc.median, 2), "icc_range": _range(each.icc)}
    if each.dice is None:
        return context.say("agreement.median_icc", **values)
    values |= {"dice": fixed(each.dice.median, 2), "dice_range": _range(each.dice)}
    return context.say("agreement.median_both", **values)


def _of_one_view(context: Context, view: str, found: Agreement, shown: str) -> Iterator[str]:
    say = context.say
    named = say("agreement.in_view", view=context.view(view))
    yield say(
        "agreement.found",
        threshold=found.threshold,
        n_kept=found.n_kept,
        n=found.n_features,
        view=named if len(context.namer.views) > 1 else "",
        see=shown,
    )
    if set(found.kept_in_validation) != {found.n_kept}:
        yield say("agreement.in_validation", range=_kept_in_validation(found))
    yield from (_stated(context, each) for each in found.comparisons)


def _of_several_views(context: Context, shown: str) -> Iterator[str]:
    """They mostly share their outlines, so Dice is told once. The rest is in the table."""
    say, views = context.say, context.results.agreement
    counts = (
        say("agreement.count", n_kept=found.n_kept, n=found.n_features, view=context.view(view))
        for view, found in views.items()
    )
    listed = say.listing(counts, len(views))
    yield say("agreement.found_each", threshold=_threshold(context), counts=listed, see=shown)
    medians: dict[str, set[str]] = {}
    for *_, each in _comparisons(context):
        if each.dice:
            medians.setdefault(each.kind, set()).add(fixed(each.dice.median, 2))
    for kind, values in medians.items():
        dice = "–".join(dict.fromkeys([min(values), max(values)]))
        yield say("agreement.median_dice", against=say(f"agreement.against.{kind}"), dice=dice)


def findings(context: Context, cite: Cite) -> str:
    say, views = context.say, context.results.agreement
    if not views:
        return ""
    shown = see(context, cite, _KEY, _EACH, _FIGURE)
    if len(views) == 1:
        sentences = list(_of_one_view(context, *next(iter(views.items())), shown))
    else:
        sentences = list(_of_several_views(context, shown))
    if n := sum(found.n_unassessed for found in views.values()):
        sentences.append(say("agreement.unassessed", n=n))
    return say.sentences(*sentences)
