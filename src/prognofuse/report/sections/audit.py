"""The report of a leakage audit. Its figure and table label every shortcut invalid."""

from collections.abc import Iterator
from functools import partial

from prognofuse.labels.namer import Namer
from prognofuse.outcomes.target import Target
from prognofuse.outcomes.time_to_event.units import evident_unit
from prognofuse.report.document import Answer, Block, Figure, Notice, Paragraph, Row, Table, Verdict
from prognofuse.report.figures.performance.audit import auc_bars
from prognofuse.report.language import Language
from prognofuse.report.numbers import count, fixed, interval, p_value, percent, signed
from prognofuse.report.sections.context import software_sentence, validation_phrase
from prognofuse.results.schema import Number
from prognofuse.results.schema.audit import Audit, BestCutOff, Division, Shortcut

LARGE = 0.05  # An inflation of the AUC.
OFTEN = 0.15  # A share of shuffles with p < 0.05.


def namer(say: Language, audit: Audit) -> Namer:
    return Namer(say, audit.names, audit.outcome, audit.target or Target.of_classes(audit.classes))


def target(say: Language, audit: Audit) -> str:
    """The event by the horizon."""
    assert audit.horizon is not None
    stated = (audit.target and audit.target.unit) or audit.names.time_unit
    unit = stated or audit.settings.get("unit") or evident_unit(str(audit.settings.get("time")))
    return namer(say, audit).event_within(say.within(audit.horizon, unit and str(unit)))


def _worst(say: Language, outcomes: str, runs: dict[Shortcut, tuple[Number, Number]]) -> Answer:
    """Of the shortcut with the highest AUC. `runs` hold each one's AUC and inflation."""
    name = max(runs, key=lambda name: runs[name][0] or 0)
    auc, inflation = runs[name]
    return Answer(
        say(f"audit.{outcomes}.question"),
        say(f"audit.{outcomes}.answer", auc=fixed(auc, 2), inflation=signed(inflation, 2)),
        say(f"audit.{outcomes}.reason", auc=fixed(auc, 2), shortcut=say(f"audit.shortcut.{name}")),
        "poor" if (inflation or 0) >= LARGE else "fair",
    )


def _on_cut_offs(say: Language, best: BestCutOff) -> Answer:
    proper, shortcut = best.proper, best.shortcut
    reason = say(
        "audit.cut_off.reason",
        proper=percent(proper.false_findings, 0),
        ratio=fixed(shortcut.hazard_ratio.estimate, 2),
        proper_ratio=fixed(proper.hazard_ratio.estimate, 2),
    )
    answer = say("audit.cut_off.answer", share=percent(shortcut.false_findings, 0))
    often = shortcut.false_findings >= OFTEN
    return Answer(say("audit.cut_off.question"), answer, reason, "poor" if often else "fair")


def _cut_offs(say: Language, best: BestCutOff) -> Table:
    def cells(division: Division) -> list[str]:
        shares = percent(division.cut_off), percent(division.share_above, 0)
        test = interval(division.hazard_ratio, 2), p_value(division.p)
        return [*shares, *test, percent(division.false_findings, 0)]

    invalid = say("audit.invalid", shortcut=say("audit.cut_off.name"))
    rows = [
        Row([say("audit.cut_off.proper"), *cells(best.proper)], "strong"),
        Row([invalid, *cells(best.shortcut)]),
    ]
    header = [
        say("audit.procedure"),
        *say.each("audit.cut_off", "risk", "above", "ratio", "p", "false"),
    ]
    note = say("audit.cut_off.note", shuffles=best.shuffles)
    return Table("audit_cut_off", say("audit.cut_off.table"), header, rows, note)


def verdict(say: Language, audit: Audit) -> list[Block]:
    auc, runs = audit.proper.auc, audit.shortcuts
    answer = say("audit.honest.answer", auc=fixed(auc.estimate, 2))
    by_chance = fixed(audit.proper.shuffled_auc, 2)
    reason = say("audit.honest.reason", auc=say.stated(auc, 2), shuffled=by_chance)
    answers = [Answer(say("audit.honest.question"), answer, reason, "neutral")]
    if runs:
        real = {name: (run.auc, run.inflation) for name, run in runs.items()}
        shuffled = {name: (run.shuffled_auc, run.shuffled_inflation) for name, run in runs.items()}
        answers += [_worst(say, "real", real), _worst(say, "shuffled", shuffled)]
    if best := audit.best_cut_off:
        answers.append(_on_cut_offs(say, best))
    return [Verdict(answers), Notice(say("audit.warning"), serious=True)]


def scores(say: Language, audit: Audit) -> list[Block]:
    proper = audit.proper
    cells = [say("audit.proper"), interval(proper.auc), "", fixed(proper.shuffled_auc), ""]
    rows = [Row(cells, "strong")]
    for name, run in audit.shortcuts.items():
        label = say("audit.invalid", shortcut=say(f"audit.shortcut.{name}"))
        real = fixed(run.auc), signed(run.inflation)
        rows.append(Row([label, *real, fixed(run.shuffled_auc), signed(run.shuffled_inflation)]))
    draw = partial(auc_bars, say, audit, [row.cells[0] for row in rows])
    header = say.each("audit", "procedure", "real_auc", "inflation", "shuffled_auc", "inflation")
    return [
        Figure("audit", say("audit.figure"), say("audit.reading"), draw),
        Table("audit", say("audit.table"), header, rows, say("audit.note")),
        *([_cut_offs(say, audit.best_cut_off)] if audit.best_cut_off else []),
    ]


def _design(say: Language, audit: Audit) -> Iterator[str]:
    scheme = "holdout" if audit.folds == 1 else "cross_validation"
    phrase = validation_phrase(say, scheme, audit.folds, audit.repeats)
    model = say.about(audit.recipe, "title", audit.info.title)
    yield say("audit.design", model=model, scheme=phrase, shuffles=audit.shuffles)
    if len(audit.classes) > 2:
        yield say("audit.macro")
    if audit.horizon is not None:
        yield say("audit.weighted", target=target(say, audit))
    elif audit.settings.get("time"):  # Stored when follow-up gave only two classes.
        yield say("audit.unweighted")
    for name, code in audit.skipped.items():
        shortcut, why = say(f"audit.shortcut.{name}"), say(f"audit.why.{code}")
        yield say("audit.skipped", shortcut=shortcut, why=why)
    yield software_sentence(say, audit.versions, audit.seed)


def methods(say: Language, audit: Audit) -> Iterator[Block]:
    yield Paragraph(say.sentences(*_design(say, audit)))
    sizes = say.listing(map(count, audit.tuned_sizes))
    values = {"n_synthetic": audit.n_synthetic, "n_selected": audit.n_selected, "sizes": sizes}
    for name in audit.shortcuts:
        yield Paragraph(say(f"audit.shortcut.{name}"), "heading")
        yield Paragraph(say(f"audit.how.{name}", **values))
    if audit.best_cut_off:
        yield Paragraph(say("audit.cut_off.name"), "heading")
        yield Paragraph(say("audit.cut_off.how", n=audit.best_cut_off.n_tried))
