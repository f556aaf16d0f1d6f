"""How a recipe's searches went: the path of the best settings, and a wide view's screening."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import Figure
from prognofuse.report.figures.model.fitting import search_progress, threshold_sweep
from prognofuse.report.figures.rows import Entry, bars
from prognofuse.report.numbers import fixed
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Diagnostics

MOST_VIEWS = 6


def figures(context: Context, recipe: str, found: Diagnostics) -> Iterator[Figure]:
    say, model = context.say, context.title(recipe)
    if traces := {context.term(setting): trace for setting, trace in found.traces.items()}:
        legend, draw = say("trace.legend"), partial(search_progress, say, traces, "trace.y")
        reading = say.sentences(legend, say("trace.reading"))
        yield Figure(f"{recipe}-trace", say("trace.title", model=model), reading, draw, legend)
    for view, screening in list(found.screenings.items())[:MOST_VIEWS]:
        names = {"model": model, "view": context.view(view)}
        if screening.sweep:
            legend, draw = say("sweep.legend"), partial(threshold_sweep, say, screening.sweep)
            yield Figure(f"{recipe}-sweep", say("sweep.title", **names), legend, draw, legend)
        if ranked := screening.importance.items():
            entries = [Entry(context.name(key), value, text=fixed(value)) for key, value in ranked]
            legend, draw = say("ranking.legend"), partial(bars, entries, say("ranking.x"))
            yield Figure(f"{recipe}-ranking", say("ranking.title", **names), legend, draw, legend)
