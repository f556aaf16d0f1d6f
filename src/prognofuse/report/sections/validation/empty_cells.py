"""Missing values: where they were, and what the models did about them."""

from collections.abc import Iterator, Sequence

from prognofuse.report.document import Block, Cite, Paragraph, Row, Table
from prognofuse.report.numbers import count, percent
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.validation import cohorts
from prognofuse.results.schema.studied.empty_cells import EmptyCells

_KEY = "empty_cells"
_MOST_NAMED = 3


def _table(context: Context, empty: EmptyCells) -> Table:
    say, sizes = context.say, [sum(empty.sizes), *empty.sizes]

    def row(name: str, counts: Sequence[int]) -> list[str]:
        pairs = zip([sum(counts), *counts], sizes, strict=True)
        return [name, *(f"{count(n)} ({percent(n / size if size else None)})" for n, size in pairs)]

    rows = [Row(row(say("empty_cells.any"), empty.incomplete), "strong")]
    for wide in empty.wide_views:
        values = {"view": context.view(wide.view), "n": wide.n_columns}
        for key, counts in (("all", wide.lacking_all), ("some", wide.lacking_some)):
            if any(counts):
                rows.append(Row(row(say(f"empty_cells.view.{key}", **values), counts)))
    rows += [Row(row(context.name(each.column), each.counts)) for each in empty.columns]

    if empty.by == "outcome":
        names = list(map(context.stratum, empty.groups))
    else:
        headings = {each.name: each.heading for each in cohorts.tested(context)}
        names = [cohorts.training_heading(context), *(headings[name] for name in empty.groups[1:])]
    headed = zip([say("empty_cells.everyone"), *names], sizes, strict=True)
    header = [say("empty_cells.predictor"), *(f"{name} (n = {count(n)})" for name, n in headed)]
    return Table(_KEY, say("empty_cells.title"), header, rows, say("empty_cells.note"))


def blocks(context: Context) -> Iterator[Block]:
    empty = context.results.empty_cells
    if empty is None or not any(empty.incomplete):
        return
    yield _table(context, empty)
    if not context.results.evaluation:
        yield Paragraph(context.say("empty_cells.reading"))


def _imputation(context: Context) -> str:
    """Of the regressions that give ratios with intervals."""
    say, results, empty = context.say, context.results, context.results.empty_cells
    if empty is None or not results.regression:
        return ""
    if empty.by == "cohort" and not (results.refitted or empty.incomplete[0]):
        return ""
    copies = sorted({each.n_imputations for each in results.regression.values()} - {1})
    outcome = say("empty_cells.outcome.timed" if context.timed else "empty_cells.outcome.classes")
    if not copies:
        return say("empty_cells.once", outcome=outcome)
    return say.sentences(
        say("empty_cells.multiple", copies="–".join(map(str, copies)), outcome=outcome),
        say("empty_cells.compatible") if context.timed else "",
        say("empty_cells.pooled"),
    )


def _prediction(context: Context) -> str:
    say, fills = context.say, context.results.fills
    by_median = [recipe for recipe in context.recipes if fills.get(recipe) != "conditional"]
    if len(by_median) == len(context.recipes):
        return say("empty_cells.median")
    models = say.listing(map(context.title, by_median))
    drawn = fills.get("auto") == "conditional"
    return say.sentences(
        say("empty_cells.conditional"),
        say("empty_cells.drawn", model=context.title("auto")) if drawn else "",
        say("empty_cells.in_scores") if context.results.signature else "",
        say("empty_cells.except", models=models) if by_median else "",
    )


def methods(context: Context) -> str:
    results = context.results
    if results.evaluation or not any(view.missing_share for view in results.cohort.views):
        return ""
    return context.say.sentences(_imputation(context), _prediction(context))


def findings(context: Context, cite: Cite) -> str:
    say, empty = context.say, context.results.empty_cells
    if empty is None or not any(empty.incomplete):
        return ""
    n_patients, n_incomplete = sum(empty.sizes), sum(empty.incomplete)
    emptiest = [(context.in_prose(each.column), sum(each.counts)) for each in empty.columns]
    for wide in empty.wide_views:
        lacking = sum(wide.lacking_all + wide.lacking_some)
        emptiest.append((context.view(wide.view), lacking))
    emptiest.sort(key=lambda pair: -pair[1])
    named = say.listing(
        say.aside(name, percent(n / n_patients)) for name, n in emptiest[:_MOST_NAMED]
    )
    shown = cite(_KEY)
    values = {"n": n_incomplete, "share": percent(n_incomplete / n_patients)}
    values["shown"] = say("empty_cells.shown", shown=shown) if shown else ""
    if len(emptiest) == 1:
        return say("empty_cells.found.one", name=emptiest[0][0], **values)
    return say("empty_cells.found.several", named=named, **values)
