"""The report of a leakage audit. Its figure and table label every shortcut invalid."""

from collections.abc import Iterator
from functools import partial

from prognofuse.report.document import (
    Answer,
    Block,
    Figure,
    Notice,
    Paragraph,
    Row,
    Table,
    Verdict,
)
from prognofuse.report.figures.audit import inflation
from prognofuse.report.language import Language
from prognofuse.report.numbers import count, fixed, interval, signed
from prognofuse.report.sections.context import software_sentence, stated, validation_phrase
from prognofuse.results.schema.audit import Audit

LARGE = 0.05  # An inflation of the AUC.


def verdict(say: Language, audit: Audit) -> list[Block]:
    proper, runs = audit.proper, audit.shortcuts
    answers = [
        Answer(
            say("audit.honest.question"),
            say("audit.honest.answer", auc=fixed(proper.auc.estimate, 2)),
            say(
                "audit.honest.reason",
                auc=stated(say, proper.auc, 2),
                shuffled=fixed(proper.shuffled_auc, 2),
            ),
            "neutral",
        )
    ]
    if runs:
        worst = {
            "real": max(runs, key=lambda name: runs[name].auc or 0),
            "shuffled": max(runs, key=lambda name: runs[name].shuffled_auc or 0),
        }
        for outcomes, name in worst.items():
            values = {
                "shortcut": say(f"audit.shortcut.{name}"),
                "auc": fixed(runs[name].auc if outcomes == "real" else runs[name].shuffled_auc, 2),
                "inflation": signed(runs[name].inflation, 2),
            }
            question, answer, reason = (
                say(f"audit.{outcomes}.{part}", **values)
                for part in ("question", "answer", "reason")
            )
            gain = runs[name].inflation if outcomes == "real" else runs[name].shuffled_inflation
            answers.append(
                Answer(question, answer, reason, "poor" if (gain or 0) >= LARGE else "fair")
            )
    return [Verdict(answers), Notice(say("audit.warning"), serious=True)]


def scores(say: Language, audit: Audit) -> list[Block]:
    proper = audit.proper
    cells = [say("audit.proper"), interval(proper.auc), "", fixed(proper.shuffled_auc), ""]
    rows = [Row(cells, "strong")]
    for name, run in audit.shortcuts.items():
        label = say("audit.invalid", shortcut=say(f"audit.shortcut.{name}"))
        real = fixed(run.auc), signed(run.inflation)
        rows.append(Row([label, *real, fixed(run.shuffled_auc), signed(run.shuffled_inflation)]))
    draw = partial(inflation, say, audit, [row.cells[0] for row in rows])
    header = say.each("audit", "procedure", "real_auc", "inflation", "shuffled_auc", "inflation")
    return [
        Figure("audit", say("audit.figure"), say("audit.reading"), draw),
        Table("audit", say("audit.table"), header, rows, say("audit.note")),
    ]


def methods(say: Language, audit: Audit) -> Iterator[Block]:
    scheme = "holdout" if audit.folds == 1 else "cross_validation"
    yield Paragraph(
        say.sentences(
            say(
                "audit.design",
                model=say.about(audit.recipe, "title", audit.info.title),
                scheme=validation_phrase(say, scheme, audit.folds, audit.repeats),
                shuffles=audit.shuffles,
            ),
            say("audit.macro") if len(audit.classes) > 2 else "",
            say("audit.unweighted") if audit.settings.get("time") else "",
            *(
                say(
                    "audit.skipped",
                    shortcut=say(f"audit.shortcut.{name}"),
                    why=say(f"audit.why.{why}"),
                )
                for name, why in audit.skipped.items()
            ),
            software_sentence(say, audit.versions, audit.seed),
        )
    )
    sizes = say.listing(map(count, audit.tuned_sizes))
    for name in audit.shortcuts:
        yield Paragraph(say(f"audit.shortcut.{name}"), "heading")
        yield Paragraph(
            say(
                f"audit.how.{name}",
                n_synthetic=audit.n_synthetic,
                n_selected=audit.n_selected,
                sizes=sizes,
            )
        )
