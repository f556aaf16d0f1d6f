"""The audit's one figure: each procedure's AUC, on real and on shuffled outcomes."""

from collections.abc import Sequence

import numpy as np

from prognofuse.drawing.axis import Axis, hidden
from prognofuse.drawing.marks import END, START, Marker
from prognofuse.drawing.plot import Plot
from prognofuse.drawing.shapes import DASHED, FAINT, INK, Pen
from prognofuse.drawing.sheet import Sheet
from prognofuse.drawing.text import wrap
from prognofuse.report.figures.style import COLOURS, FULL, REFERENCE
from prognofuse.report.language import Language
from prognofuse.report.numbers import fixed
from prognofuse.results.schema.audit import Audit

_ROW_INCHES, _HALF_BAR = 0.44, 0.275


def auc_bars(say: Language, audit: Audit, labels: Sequence[str]) -> Sheet:
    """`labels` name the proper run, then the shortcuts."""
    proper, shortcuts = audit.proper, audit.shortcuts.values()
    real = [proper.auc.estimate, *(run.auc for run in shortcuts)]
    shuffled = [proper.shuffled_auc, *(run.shuffled_auc for run in shortcuts)]
    dots = np.array([proper.shuffled_aucs, *(run.shuffled_aucs for run in shortcuts)], dtype=float)
    low, high = np.array([proper.auc.low, proper.auc.high], dtype=float)
    least = np.nanmin([0.45, *np.array(real, dtype=float), *dots.ravel(), low]) - 0.03

    left, right = _bars(say, real, "real", least), _bars(say, shuffled, "shuffled", least)
    left.across(0, Pen(INK, 0.9), low, high)
    right.dots(dots, np.arange(len(labels))[:, None], Marker(INK, 3.6))
    for row, label in enumerate(labels):
        left.label(wrap(label, 28), START, row, anchor=(1, 0.5), shift=-5)
    return Sheet(FULL, [left, right], 2)


def _bars(say: Language, scores: Sequence[float | None], kind: str, least: float) -> Plot:
    """Bars from chance. The shortcuts' are hatched."""
    rows, ends = np.arange(len(scores)), np.array(scores, dtype=float)
    x, y = Axis(say("metric.auc"), (least, 1), most=10), hidden(len(rows) - 0.5, -0.5)
    plot = Plot(_ROW_INCHES * len(rows), x, y, say(f"audit.{kind}_outcomes"))
    plot.across(rows, Pen(FAINT, 0.6))
    plot.boxes(0.5, ends[0], -_HALF_BAR, _HALF_BAR, COLOURS[5])
    sides = rows[1:] - _HALF_BAR, rows[1:] + _HALF_BAR
    plot.boxes(0.5, ends[1:], *sides, "#fae6d6", pen=Pen(COLOURS[1], 0.7), hatched=True)
    plot.upright(0.5, REFERENCE)
    plot.upright(ends[0], Pen(COLOURS[0], 0.9, DASHED))
    for row, score in enumerate(scores):
        plot.label(fixed(score, 2), END, row, shift=5)
    return plot
