"""The TRIPOD+AI checklist (Collins et al., BMJ 2024;385:e078378), with the evidence for each item.

An item counts as supplied only if the table, figure or paragraph that it points to exists.
"""

from prognofuse.report.document import Block, Document, Paragraph, Row, Table
from prognofuse.report.sections.context import Context

PARTS = {
    "front": "1 2",
    "introduction": "3a 3b 3c 4",
    "methods": "5a 5b 6a 6b 6c 7 8a 8b 8c 9a 9b 9c 10 11 "
    "12a 12b 12c 12d 12e 12f 12g 13 14 15 16 17",
    "open_science": "18a 18b 18c 18d 18e 18f 19",
    "results": "20a 20b 20c 21 22 23a 23b 24",
    "discussion": "25 26 27a 27b 27c",
}
_DEVELOPMENT_ONLY = {"9a", "12a", "12b", "12c", "15", "22", "27a", "27b"}
_EXTERNAL_ONLY = {"12f", "12g", "24"}

# Items that the software can answer in full. The authors must add to the other evidence.
_WHOLE = {"11", "12a", "12d", "12e", "12f", "12g", "20c", "23a", "23b", "24"}


def _evidence(context: Context, document: Document) -> dict[str, list[str]]:
    say, results, cite = context.say, context.results, document.cite
    data, models, validation, statistics, software = (
        [say("checklist.methods", part=say(f"methods.heading.{part}"))]
        for part in ("data", "models", "validation", "statistics", "software")
    )
    unseen = cite("unseen_sites")
    cohorts = cite("baseline-split", "baseline-cohort", "shifts")
    updated = cite("recalibration")
    settings = [] if results.evaluation else ["study.toml"]
    model_file = ["model.prognofuse"] if results.model_file else []
    equation = []
    if results.cox and results.cox.recipe == results.primary:
        equation = cite("cox-coefficients", "cox-baseline", "cox-nomogram")
    elif results.logistic and results.logistic.recipe == results.primary:
        equation = cite("coefficients", "nomogram")
    resampling = {str(i.parameters.get("resampling", "none")) for i in results.recipes.values()}
    return {
        "7": data + cite("views", "left-out"),
        "8a": data,
        "9a": data + cite("views", "left-out"),
        "10": cite("sample-size"),
        "11": models + cite("flow", "views"),
        "12a": validation + cite("flow"),
        "12b": models,
        "12c": models + validation + cite("hazards"),
        "12d": validation + unseen if unseen else [],
        "12e": statistics,
        "12f": validation if updated else [],
        "12g": models,
        "13": models if resampling - {"none"} else [],
        "15": statistics + cite("cut-offs", "risk-groups"),
        "16": cohorts,
        "18f": software + settings,
        "20a": cite("flow", "horizons", "kaplan-meier", "incidence"),
        "20b": cite("baseline-outcome", "baseline-site", "baseline-cohort"),
        "20c": cohorts,
        "21": cite("flow", "horizons", "confusion"),
        "22": model_file + equation,
        "23a": cite("test_cohorts", "measures", "at_horizon", "roc", "calibration", "decision")
        + cite("subgroups"),
        "23b": cite("sites") + unseen,
        "24": updated,
        "27a": models,
    }


def blocks(context: Context, document: Document) -> list[Block]:
    say, results = context.say, context.results
    evidence = _evidence(context, document)
    irrelevant = _DEVELOPMENT_ONLY if results.evaluation else _EXTERNAL_ONLY
    whole = _WHOLE if results.subgroups else _WHOLE - {"23a"}
    rows = []
    for part, items in PARTS.items():
        rows.append(Row([say(f"checklist.part.{part}")], "band"))
        for item in items.split():
            places = [] if item in irrelevant else evidence.get(item, [])
            if places:
                state = "supplied" if item in whole else "partly"
            else:
                state = "irrelevant" if item in irrelevant else "open"
            where = say("layout.semicolon").join(places)
            rows.append(Row([item, say(f"tripod.{item}"), say(f"checklist.{state}"), where]))
    header = say.each("checklist", "item", "asks", "state", "where")
    table = Table(
        "checklist", say("checklist.title"), header, rows, text_columns=4, limit=len(rows)
    )
    return [Paragraph(say("checklist.introduction")), table]
