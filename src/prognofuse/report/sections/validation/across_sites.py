"""The random-effects summary of sites, and what it predicts for a new one."""

from collections.abc import Iterator
from functools import partial

from prognofuse.measure.metric import HORIZON_METRICS
from prognofuse.report.document import Block, Cite, Figure, Paragraph, Row, Table
from prognofuse.report.figures.performance.across_sites import Panel, site_forests
from prognofuse.report.numbers import bounds, count, fixed, interval, percent
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.manuscript.wording import see
from prognofuse.report.sections.validation import cohorts
from prognofuse.results.performance.across_sites import (
    FEWEST_SITE_EVENTS,
    FEWEST_SITES,
    FEWEST_TO_PREDICT,
)
from prognofuse.results.schema import BY_SITE, Pooled

MOST_PLOTTED = 30
_KEY = "across_sites"
Summary = dict[str, Pooled]  # by metric


def _summaries(context: Context) -> dict[str, Summary]:
    """By validation. Sites that were left out of training supersede folds that mix the sites."""
    validations = context.results.validations
    found = {name: each.across_sites for name, each in validations.items() if each.across_sites}
    if BY_SITE not in found:
        return found
    tested = {
        name: summary
        for name, summary in found.items()
        if validations[name].design.scheme in ("user_split", "external")
    }
    return {BY_SITE: found[BY_SITE], **tested}


def where(context: Context, name: str) -> str:
    """A validation, to follow "in"."""
    if name == BY_SITE:
        return context.say("across_sites.left_out")
    return next(each.where for each in cohorts.tested(context) if each.name == name)


def _leading(context: Context, summary: Summary) -> Summary:
    """With follow-up, C stands for discrimination and the AUC stays in the table."""
    return {k: pooled for k, pooled in summary.items() if not (context.timed and k == "auc")}


def _too_few(context: Context, summaries: list[Summary]) -> str:
    lacking = any(p.prediction.low is None for summary in summaries for p in summary.values())
    return context.say("across_sites.too_few", least=FEWEST_TO_PREDICT) if lacking else ""


def _table(context: Context, summaries: dict[str, Summary]) -> Table:
    say, rows = context.say, []
    for name, summary in summaries.items():
        rows.append(Row([say("across_sites.band", where=where(context, name))], "band"))
        for metric, pooled in summary.items():
            used = len(pooled.sites)
            cells = [f"{count(used)}/{count(used + pooled.n_left_out)}", interval(pooled.mean, 2)]
            cells += [bounds(pooled.prediction, 2), fixed(pooled.tau, 2), percent(pooled.i2, 0)]
            rows.append(Row([context.metric(metric), *cells]))
    header = [say("measures.measure"), *say.each(_KEY, "sites", "mean", "prediction", "tau", "i2")]
    note = say.sentences(
        say("across_sites.note", least=FEWEST_SITE_EVENTS),
        say("across_sites.horizon") if context.timed else "",
        _too_few(context, list(summaries.values())),
    )
    title = say("across_sites.title", model=context.title(context.results.primary))
    return Table(_KEY, title, header, rows, note)


def _figure(context: Context, name: str, summary: Summary) -> Figure:
    say, panels = context.say, {}
    for metric, pooled in _leading(context, summary).items():
        reference = 0.5 if metric == context.ranking else HORIZON_METRICS[metric].best
        panels[context.metric(metric)] = Panel(pooled, reference)
    sites = list(dict.fromkeys(site for pooled in summary.values() for site in pooled.sites))
    labels = say.each(_KEY, "mean", "prediction")
    legend = say.sentences(
        say("across_sites.legend"),
        say("across_sites.horizon") if context.timed else "",
        say("across_sites.cut", n=MOST_PLOTTED) if len(sites) > MOST_PLOTTED else "",
        _too_few(context, [summary]),
    )
    names = {site: context.site(site) for site in sites[:MOST_PLOTTED]}
    return Figure(
        "site_forest",
        say("across_sites.figure", where=where(context, name)),
        say.sentences(legend, say("across_sites.reading")),
        partial(site_forests, panels, names, *labels),
        legend,
    )


def blocks(context: Context) -> Iterator[Block]:
    if summaries := _summaries(context):
        yield _table(context, summaries)
        for name, summary in summaries.items():
            if _leading(context, summary):
                yield _figure(context, name, summary)
    elif any(each.across_sites == {} for each in context.results.validations.values()):
        least = {"least": FEWEST_SITES, "events": FEWEST_SITE_EVENTS}
        yield Paragraph(context.say("across_sites.small", **least))


def methods(context: Context) -> str:
    if not (summaries := _summaries(context)):
        return ""
    say, pooled = context.say, [p for summary in summaries.values() for p in summary.values()]
    predicts = any(each.prediction.low is not None for each in pooled)
    return say.sentences(
        say("across_sites.methods", least=FEWEST_SITE_EVENTS),
        say("across_sites.methods_prediction") if predicts else "",
    )


def _stated(context: Context, metric: str, pooled: Pooled) -> str:
    values = {
        "metric": context.say(f"across_sites.metric.{metric}"),
        "value": fixed(pooled.mean.estimate, 2),
        "limits": bounds(pooled.mean, 2),
    }
    if pooled.prediction.low is None:
        return context.say("across_sites.item", **values)
    return context.say("across_sites.predicted", **values, new=bounds(pooled.prediction, 2))


def findings(context: Context, cite: Cite) -> str:
    say, summaries, sentences = context.say, _summaries(context), list[str]()
    for name, summary in summaries.items():
        if not (leading := _leading(context, summary)):
            continue
        items = say("layout.semicolon").join(_stated(context, *item) for item in leading.items())
        n_sites = max(len(pooled.sites) for pooled in leading.values())
        cohort = where(context, name)
        shown = "" if sentences else see(context, cite, _KEY, "site_forest")
        sentences.append(say("across_sites.found", where=cohort, n=n_sites, items=items, see=shown))
    if not sentences:
        return ""
    return say.sentences(*sentences, _too_few(context, list(summaries.values())))
