"""The audit's one figure: each procedure's AUC, on real and on shuffled outcomes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from prognofuse.report.figures.canvas import COLOURS, FAINT, FULL, GREY, INK, wrap
from prognofuse.report.language import Language
from prognofuse.report.numbers import fixed
from prognofuse.results.schema.audit import Audit


def auc_bars(say: Language, audit: Audit, labels: Sequence[str]) -> Figure:
    """`labels` name the proper run, then the shortcuts."""
    proper, shortcuts = audit.proper, audit.shortcuts.values()
    real = [proper.auc.estimate, *(run.auc for run in shortcuts)]
    shuffled = [proper.shuffled_auc, *(run.shuffled_auc for run in shortcuts)]
    dots = np.array([proper.shuffled_aucs, *(run.shuffled_aucs for run in shortcuts)], dtype=float)
    limits = np.array([proper.auc.low, proper.auc.high], dtype=float)
    least = np.nanmin([0.45, *np.array(real, dtype=float), *dots.ravel(), *limits]) - 0.03

    figure = Figure(figsize=(FULL, 0.9 + 0.42 * len(labels)))
    left, right = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.05})
    rows = np.arange(len(labels))
    for ax, scores, kind in ((left, real, "real"), (right, shuffled, "shuffled")):
        lengths = np.array(scores, dtype=float) - 0.5
        ax.barh(0, lengths[0], 0.55, 0.5, color=COLOURS[5])
        ax.barh(rows[1:], lengths[1:], 0.55, 0.5, fc="#fae6d6", ec=COLOURS[1], hatch="////", lw=0.7)
        ax.axvline(0.5, color=GREY, linewidth=0.8)
        ax.axvline(0.5 + lengths[0], color=COLOURS[0], linewidth=0.9, linestyle="--")
        for row, score in zip(rows, scores, strict=True):
            ax.text(1.015, row, fixed(score, 2), va="center")
        ax.set(xlim=(least, 1.13), ylim=(len(labels) - 0.5, -0.5), xlabel=say("metric.auc"))
        ax.set_xticks([tick / 10 for tick in range(11) if tick / 10 >= least])
        ax.spines["bottom"].set_bounds(least, 1)
        ax.hlines(rows, least, 1, colors=FAINT, linewidth=0.6, zorder=0)
        ax.set_title(say(f"audit.{kind}_outcomes"), loc="left")
        ax.spines["left"].set_visible(False)
        ax.tick_params(left=False)
    left.hlines(0, *limits, colors=INK, linewidth=0.9)
    right.scatter(dots, np.broadcast_to(rows[:, None], dots.shape), s=7, color=INK, zorder=3)
    left.set_yticks(rows, [wrap(label, 28) for label in labels], fontsize=8)
    return figure
