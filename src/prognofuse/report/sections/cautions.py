"""What a reader should know before relying on the numbers."""

from collections.abc import Iterator

from prognofuse.report.document import Block, Notice
from prognofuse.report.sections.context import Context

SUSPICIOUS_AUC = 0.95


def blocks(context: Context) -> Iterator[Block]:
    say, results = context.say, context.results
    for failure in results.failures:
        text = say("cautions.failed", recipe=failure.recipe, cause=failure.cause.strip())
        stand_in = say("cautions.stand_in", model=context.title(results.primary))
        yield Notice(say.sentences(stand_in if failure.named_first else "", text), serious=True)
    if (results.models[results.primary]["auc"].estimate or 0) >= SUSPICIOUS_AUC:
        yield Notice(say("cautions.too_good"), serious=True)
    shifts = results.evaluation.shifts if results.evaluation else []
    if miscoded := [shift.column for shift in shifts if shift.code in ("coding", "scale")]:
        yield Notice(say("cautions.miscoded", columns=say.quoted(miscoded)), serious=True)
    for finding in sorted(results.cohort.findings, key=lambda finding: finding.severity == "note"):
        yield Notice(finding.message, finding.severity != "note", finding.code)
    if results.model_file and results.model_file.holds_patient_rows:
        yield Notice(say("cautions.patient_rows"), serious=True)
