"""The order of a study's or an external evaluation's report."""

from prognofuse.report.document import Document
from prognofuse.report.language import Language
from prognofuse.report.numbers import count
from prognofuse.report.sections import (
    cautions,
    checklist,
    comparisons,
    drivers,
    external,
    fitting,
    logistic,
    methods,
    narrative,
    patients,
    performance,
    subgroups,
    verdict,
)
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Results


def _facts(context: Context) -> list[tuple[str, str]]:
    cohort = context.results.cohort
    facts = {
        "records" if cohort.n_groups else "patients": cohort.n_patients,
        "groups": cohort.n_groups,
        "events": cohort.class_counts[1] if context.binary else None,
        "classes": None if context.binary else len(cohort.classes),
        "predictors": sum(view.n_numbers + view.n_categories for view in cohort.views),
        "views": len(cohort.views),
        "sites": cohort.n_sites,
    }
    return [(count(n), context.say(f"facts.{name}")) for name, n in facts.items() if n is not None]


def study_document(results: Results, language: str) -> Document:
    say = Language(language, names=[view.name for view in results.cohort.views])
    context = Context(results, say)
    kind = "external" if results.evaluation else "study"
    document = Document(
        say,
        title=say(f"front.{kind}", outcome=results.cohort.outcome),
        subtitle=say("front.subtitle", target=context.target, scheme=context.scheme),
        facts=_facts(context),
        footer=say("front.footer"),
    )
    document.add("verdict", verdict.blocks(context), leads_manuscript=True)
    document.add("cautions", cautions.blocks(context), leads_manuscript=True)
    document.add("patients", patients.blocks(context))
    document.add("performance", performance.blocks(context))
    document.add("external", external.blocks(context))
    document.add("baseline", patients.baseline_blocks(context))
    document.add("subgroups", subgroups.blocks(context))
    document.add("comparisons", comparisons.blocks(context))
    document.add("drivers", drivers.blocks(context))
    document.add("logistic", logistic.blocks(context))
    document.add("fitting", fitting.blocks(context))
    document.add("methods", methods.blocks(context), leads_manuscript=True)
    document.add("results", narrative.blocks(context, document), leads_manuscript=True)
    document.add("checklist", checklist.blocks(context, document))
    return document
