"""An audit as a table for the terminal."""

from prognofuse.messages import Language, message
from prognofuse.results.schema.audit import Audit
from prognofuse.study.display.summaries import align, interval, number


def describe_audit(say: Language, found: Audit) -> str:
    """Each shortcut's AUC beside the proper one, and the shortcuts that were not tried."""
    proper = found.proper
    rows = [
        [found.recipe, say("metric.auc"), say("told.audit.shuffled"), ""],
        [say("audit.proper"), interval(say, proper.auc), number(proper.shuffled_auc), ""],
    ]
    for way, run in found.shortcuts.items():
        real = f"{number(run.auc)} ({number(run.inflation, '+.3f')})"
        shuffled = f"{number(run.shuffled_auc)} ({number(run.shuffled_inflation, '+.3f')})"
        rows.append([say(f"audit.shortcut.{way}"), real, shuffled, say("told.audit.invalid")])
    notes = [
        say(
            "audit.skipped",
            shortcut=message(f"audit.shortcut.{way}"),
            why=message(f"audit.why.{why}"),
        )
        for way, why in found.skipped.items()
    ]
    return "\n".join([align(rows), "", *notes, say("told.audit.advice")])
