"""Plots of a LASSO: its cross-validation, and its coefficients' paths."""

from collections.abc import Mapping

import numpy as np

from prognofuse.drawing.axis import Axis
from prognofuse.drawing.marks import Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import DASHED, DOTTED, GREY, INK, Floats, Pen
from prognofuse.drawing.sheet import Entries, Sheet
from prognofuse.report.figures.style import (
    COLOURS,
    DASHED_REFERENCE,
    FULL,
    UNNAMED,
    nth_pen,
    panel_letters,
    panels,
)
from prognofuse.report.language import Language
from prognofuse.results.schema import LassoPath
from prognofuse.results.schema.signature import LassoSearch

NAMED_PATHS = 6
_HEIGHT, _LOW_HEIGHT, _COUNTS_SHOWN = 1.7, 1.1, 9
_WHISKER = Pen("#aab3bd", 0.7)


def lasso_path(say: Language, path: LassoPath) -> Sheet:
    """The features with the largest coefficients at the chosen penalty are named."""
    sheet = panels([""], height=2.1)
    (plot,) = sheet.plots
    at_chosen = int(np.argmin(np.abs(np.subtract(path.penalties, path.chosen))))
    ranked = sorted(
        path.coefficients.items(), key=lambda item: (-abs(item[1][at_chosen]), -abs(item[1][-1]))
    )
    x = np.log10(path.penalties)
    for _, values in ranked[NAMED_PATHS:]:
        plot.line(x, values, UNNAMED)
    for index, (name, values) in enumerate(ranked[:NAMED_PATHS]):
        sheet.legend[name] = plot.line(x, values, nth_pen(index, 1.2))
    plot.upright(np.log10(path.chosen), DASHED_REFERENCE)
    plot.x, plot.y = Axis(say("lasso.x")), Axis(say("lasso.y"))
    return sheet


def lasso_plots(say: Language, searches: Mapping[str, LassoSearch], deviance: str) -> Sheet:
    """A row of two lettered panels for each search, by its title."""
    height = _HEIGHT if len(searches) < 3 else _LOW_HEIGHT
    letters, plots, legend = panel_letters(), [], Entries()
    for title, search in searches.items():
        x = np.log(search.penalties)
        curve = Plot(height, y=Axis(deviance))
        paths = Plot(height, y=Axis(say("signature.lasso.coefficient")))
        _deviances(curve, x, search)
        _paths(paths, x, search)
        for plot in (curve, paths):
            legend |= _penalties(say, plot, x, search)
            plot.title = f"{next(letters)}  {title}"
            plots.append(plot)
    return Sheet(FULL, plots, 2, legend)


def _deviances(plot: Plot, x: Floats, search: LassoSearch) -> None:
    mean, error = np.array([search.deviance, search.standard_error], dtype=float)
    plot.upright(x, _WHISKER, mean - error, mean + error)
    plot.dots(x, [mean - error, mean + error], Marker(None, 3, "dash", _WHISKER), layer=0)
    plot.dots(x, mean, Marker(COLOURS[1], 3.4))


def _paths(plot: Plot, x: Floats, search: LassoSearch) -> None:
    plot.across(0, Pen(GREY, 0.5))
    for index, path in enumerate(search.paths.values()):
        if path[search.chosen]:
            plot.line(x, path, Pen(COLOURS[index % len(COLOURS)], 1), layer=1)
        else:
            plot.line(x, path, UNNAMED)


def _penalties(say: Language, plot: Plot, x: Floats, search: LassoSearch) -> Entries:
    """Mark the two rules' penalties, and count the kept features along the top."""
    plot.x = Axis(say("signature.lasso.penalty"))
    step = -(-len(x) // _COUNTS_SHOWN)
    counts = {x[at]: str(search.n_kept[at]) for at in range(search.chosen % step, len(x), step)}
    plot.top = Axis(say("signature.lasso.n_kept"), ticks=counts)
    marks = {"best": (search.best, DASHED), "simplest": (search.simplest, DOTTED)}
    return {
        say(f"signature.lasso.{rule}"): plot.upright(x[at], Pen(INK, 0.8, dash))
        for rule, (at, dash) in marks.items()
    }
