"""A Results section, pointing to the tables and figures that the document holds."""

from collections.abc import Iterator

from prognofuse.report.document import Block, Document, Paragraph
from prognofuse.report.numbers import fixed
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.validation import patients
from prognofuse.report.sections.validation.external import recalibration_sentence
from prognofuse.report.sections.verdict import side

LEADING = 3


class _Narrator:
    def __init__(self, context: Context, document: Document) -> None:
        self.context, self.document = context, document
        self.say, self.results = context.say, context.results

    def see(self, *keys: str) -> str:
        cited = self.document.cite(*keys)
        labels = self.say.listing(cited, 30)
        if keys == ("comparison",) and len(cited) > 2:  # These tables follow one another.
            labels = self.say("layout.range", first=cited[0], last=cited[-1])
        return self.say.aside("", labels) if labels else ""

    def counts(self, class_counts: list[int]) -> str:
        pairs = zip(self.results.cohort.classes, class_counts, strict=True)
        say, event = self.say, self.context.event
        return say.listing((say("results.class", n=n, event=event(name)) for name, n in pairs), 30)

    def cohort(self) -> Iterator[str]:
        say, cohort = self.say, self.results.cohort
        key = "results.flow" if cohort.flow.included < cohort.flow.read else "results.all"
        yield say(key, read=cohort.flow.read, n=cohort.flow.included, see=self.see("flow"))
        if excluded := patients.exclusions(self.context):
            yield say("results.excluded", reasons=say("layout.semicolon").join(excluded))
        if cohort.n_groups:
            yield say("flow.grouped", n=cohort.n_groups)
        see = self.see(*(f"baseline-{table.by}" for table in self.results.baseline))
        yield say("results.classes", counts=self.counts(cohort.class_counts), see=see)
        if self.context.one_split:
            tested = self.counts(self.results.design.tested_class_counts)
            yield say("results.test_set", counts=tested)
        if cohort.follow_up:
            yield patients.follow_up_sentence(self.context, cohort.follow_up)
        if self.results.sample_size:
            yield patients.sample_size_sentence(self.context, self.results.sample_size)

    def performance(self) -> Iterator[str]:
        say, context, primary = self.say, self.context, self.results.primary
        stated = {name: say.stated(m) for name, m in self.results.models[primary].items()}
        yield say(
            "results.discrimination" if context.binary else "results.macro",
            scheme=context.scheme,
            model=context.title(primary),
            see=self.see("measures", "roc"),
            **stated,
        )
        for name, measures in context.by_class(primary).items():
            yield say(
                "results.calibration",
                which="" if context.binary else say("results.for_class", event=context.event(name)),
                intercept=say.stated(measures["calibration_intercept"], 2),
                slope=say.stated(measures["calibration_slope"], 2),
                see=self.see("calibration") if name == context.classes[-1] else "",
            )
        at_cut_off = "results.at_cut_off" if context.binary else "results.at_cut_off_macro"
        yield say(at_cut_off, see=self.see("confusion", "decision"), **stated)

    def others(self) -> Iterator[str]:
        say, context, results = self.say, self.context, self.results
        for recipe in context.recipes[1:]:
            difference = results.performance[recipe].difference["auc"]
            yield say(
                "results.other",
                model=context.title(recipe),
                auc=say.stated(results.models[recipe]["auc"]),
                difference=say.stated(difference),
                reading=say("results.differs" if side(difference, 0) else "results.includes_zero"),
            )
        if results.comparisons:
            yield say("results.compare", see=self.see("comparison"))

    def elsewhere(self) -> Iterator[str]:
        say, results = self.say, self.results
        if results.subgroups or results.sites:
            yield say("results.subgroups", see=self.see("subgroups", "sites"))
        if unseen := results.performance[results.primary].leave_site_out:
            auc = say.stated(unseen.overall["auc"])
            yield say("results.unseen_sites", auc=auc, see=self.see("unseen_sites"))
        if evaluation := results.evaluation:
            yield say("results.shifts", n=evaluation.n_shifted, see=self.see("shifts"))
            if evaluation.recalibration:
                yield recalibration_sentence(self.context, evaluation.recalibration)

    def drivers(self) -> Iterator[str]:
        say, explanation = self.say, self.results.explanation
        if explanation:
            views = explanation.views
            if len(views) > 1 and (drop := views[0].auc_drop.mean or 0) > 0:
                see = self.see("view-importance")
                yield say("results.view", view=views[0].name, drop=fixed(drop), see=see)
            if names := [f.name for f in explanation.features if (f.loss_rise.mean or 0) > 0]:
                see = self.see("feature-importance")
                yield say("results.features", names=say.quoted(names[:LEADING]), see=see)
        if self.results.logistic:
            tables = [table for table in self.document.tables if table.key == "coefficients"]
            cut = any(len(table.shown) < len(table.rows) for table in tables)
            see = self.see("coefficients", "nomogram")
            yield say("results.logistic_cut" if cut else "results.logistic", see=see)


def blocks(context: Context, document: Document) -> list[Block]:
    narrator = _Narrator(context, document)
    parts = (
        narrator.cohort,
        narrator.performance,
        narrator.others,
        narrator.elsewhere,
        narrator.drivers,
    )
    return [Paragraph(text) for part in parts if (text := context.say.sentences(*part()))]
