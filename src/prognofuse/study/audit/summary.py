"""An audit as a table for the terminal."""

from prognofuse.messages import Language, Message, message
from prognofuse.results.schema.audit import Audit, BestCutOff
from prognofuse.study.display.summaries import align, interval, number


def cut_off_summary(best: BestCutOff) -> Message:
    proper, shortcut = best.proper, best.shortcut
    return message(
        "told.audit.cut_off",
        proper=number(proper.hazard_ratio.estimate, ".2f"),
        shortcut=number(shortcut.hazard_ratio.estimate, ".2f"),
        proper_share=f"{proper.false_findings:.0%}",
        share=f"{shortcut.false_findings:.0%}",
    )


def describe_audit(say: Language, found: Audit) -> str:
    """Each shortcut's AUC beside the proper one, and the shortcuts that were not tried."""
    proper = found.proper
    rows = [
        [found.recipe, say("metric.auc"), say("told.audit.shuffled"), ""],
        [say("audit.proper"), interval(say, proper.auc), number(proper.shuffled_auc), ""],
    ]
    for way, run in found.shortcuts.items():
        real = f"{number(run.auc)} ({number(run.inflation, '+z.3f')})"
        shuffled = f"{number(run.shuffled_auc)} ({number(run.shuffled_inflation, '+z.3f')})"
        rows.append([say(f"audit.shortcut.{way}"), real, shuffled, say("told.audit.invalid")])
    notes = [
        say(
            "audit.skipped",
            shortcut=message(f"audit.shortcut.{way}"),
            why=message(f"audit.why.{why}"),
        )
        for way, why in found.skipped.items()
    ]
    if best := found.best_cut_off:
        notes.insert(0, say.render(cut_off_summary(best)))
    return "\n".join([align(rows), "", *notes, say("told.audit.advice")])
