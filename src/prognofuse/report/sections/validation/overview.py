"""Every validation in one table, and its curves in one lettered figure."""

from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_uppercase

from prognofuse.report.document import Block, Figure, Paragraph, Row, Table
from prognofuse.report.figures.performance.curves import Strip, lettered
from prognofuse.report.figures.style import DASHES
from prognofuse.report.numbers import ABSENT, count, fixed, interval
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.topics import rivals_in
from prognofuse.report.sections.validation import cohorts
from prognofuse.report.sections.validation.cohorts import Tested
from prognofuse.results.schema import Curves, Estimate, Measures

TABLE, FIGURE, FURTHER_FIGURES = "performance", "roc-calibration-decision", "further-curves"
MOST_STRIPS = 4  # That a journal's page holds.
_MOST_HORIZONS = 3
_MOST_INTERVALS = 4  # That fit under a panel's ROC curves.
_THREE_DECIMALS = ("auc", "c_index", "brier")

Lines = dict[str, tuple[Estimate, Curves]]  # By label: the AUC, and the curves.


def _columns(context: Context) -> list[tuple[str, str | None]]:
    """Each metric, with its horizon if it is read at one."""
    if not context.timed:
        metrics = ("auc", "brier", "calibration_intercept", "calibration_slope")
        return [(metric, None) for metric in (*metrics, "sensitivity", "specificity")]
    horizons = sorted(list(context.results.cohort.target.reported)[:_MOST_HORIZONS], key=float)
    at_main = ["brier"] if len(horizons) < _MOST_HORIZONS else []  # As the page's width allows.
    at_main += ["observed_expected", "calibration_slope"]
    aucs = [("auc", horizon) for horizon in horizons]
    return [("c_index", None), *aucs, *((metric, None) for metric in at_main)]


def _cells(context: Context, measures: Measures, by_horizon: dict[str, Measures]) -> list[str]:
    cells = []
    for metric, horizon in _columns(context):
        source = measures if horizon in (None, context.main_question) else by_horizon.get(horizon)
        digits = 3 if metric in _THREE_DECIMALS else 2
        cells.append(context.say.metric_cell(metric, (source or {}).get(metric), digits))
    return cells


def _band(context: Context, heading: str, class_counts: Sequence[int]) -> Row:
    sizes = {"cohort": heading, "n": sum(class_counts)}
    if context.binary:
        return Row([context.say("overview.band", **sizes, events=class_counts[1])], "band")
    return Row([context.say.aside(heading, f"n = {count(sum(class_counts))}")], "band")


def _rows(context: Context, tested: Tested) -> Iterator[Row]:
    validation = tested.validation
    yield _band(context, tested.heading, validation.cohort.class_counts)
    for recipe in context.recipes:
        own = validation.performance[recipe]
        yield Row(
            [context.title(recipe), *_cells(context, validation.models[recipe], own.by_horizon)]
        )
        if recipe == context.results.primary:
            for name, measures in own.per_class.items():
                yield Row([context.stratum(name), *_cells(context, measures, {})], "indented")


def _apparent(context: Context) -> Iterator[Row]:
    results = context.results
    if results.apparent and results.training:
        heading = context.say("overview.apparent", cohort=cohorts.training_heading(context))
        yield _band(context, heading, results.training.class_counts)
        for recipe in context.recipes:
            by_horizon = results.apparent_by_horizon.get(recipe, {})
            cells = _cells(context, results.apparent.get(recipe, {}), by_horizon)
            yield Row([context.title(recipe), *cells])


def _table(context: Context) -> Table:
    say, apparent = context.say, list(_apparent(context))
    rows = [row for tested in cohorts.tested(context) for row in _rows(context, tested)]
    rows += apparent
    header = [say("delong.model")]
    for metric, horizon in _columns(context):
        if horizon:
            header.append(say("overview.auc_at", time=context.duration(float(horizon))))
        else:
            header.append("O/E" if metric == "observed_expected" else context.metric(metric))
    kind = "timed" if context.timed else "binary" if context.binary else "classes"
    note = say.sentences(
        say("overview.note.values"),
        say(f"overview.note.{kind}"),
        say("overview.note.apparent") if apparent else "",
        say("overview.note.dash") if any(ABSENT in row.cells for row in rows) else "",
    )
    title = say("overview.title", outcome=context.outcome if context.timed else context.target)
    return Table(TABLE, title, header, rows, note, limit=len(rows))


def _lines(context: Context, tested: Tested, question: str, recipes: Sequence[str]) -> Lines:
    lines = {}
    for recipe in recipes:
        own = tested.validation.performance[recipe]
        measures = (own.per_class or own.by_horizon).get(question, tested.validation.models[recipe])
        lines[context.title(recipe)] = measures.get("auc", Estimate()), own.curves[question]
    return lines


def _rivals(context: Context, tested: Tested, question: str) -> Lines:
    """A stage, or a model of fewer predictors. Their AUC is known for the main question alone."""
    if not context.binary or question != context.main_question:
        return {}
    return {
        label: (measures.get("auc", Estimate()), curves[question])
        for label, (measures, curves) in rivals_in(context, tested.name).items()
        if question in curves
    }


def _strip(title: str, lines: Lines) -> Strip:
    """It is empty if follow-up ends before the horizon."""
    drawn = {label: line for label, line in lines.items() if line[1].calibration.bins}
    short = len(drawn) > _MOST_INTERVALS
    areas = [fixed(auc.estimate, 2) if short else interval(auc, 2) for auc, _ in drawn.values()]
    return Strip(title, {label: curves for label, (_, curves) in drawn.items()}, areas)


def _of_models(context: Context, questions: Sequence[str]) -> list[Strip]:
    """A row for each validation and question, with a line for each model."""
    strips, validations = [], cohorts.tested(context)
    for tested in validations:
        for question in questions:
            names = [tested.heading] if len(validations) > 1 else []
            if not context.binary or question != context.main_question:
                names.append(context.heading(question))
            lines = _lines(context, tested, question, context.recipes)
            title = context.say.aside(*names) if len(names) > 1 else "".join(names)
            strips.append(_strip(title, lines | _rivals(context, tested, question)))
    return [strip for strip in strips if strip.lines]


def _of_primary(context: Context) -> list[Strip]:
    """If that would be too many rows: a line for each class, or else for each validation."""
    validations = cohorts.tested(context)

    def line(tested: Tested, question: str) -> tuple[Estimate, Curves]:
        return next(iter(_lines(context, tested, question, context.recipes[:1]).values()))

    if context.binary:
        lines = {each.heading: line(each, context.main_question) for each in validations}
        return [_strip("", dict(list(lines.items())[: len(DASHES)]))]
    return [
        _strip(each.heading, {context.heading(q): line(each, q) for q in context.questions})
        for each in validations[:MOST_STRIPS]
    ]


def _figure(
    context: Context, key: str, title: str, strips: Sequence[Strip], *, same_patients: bool = True
) -> Figure:
    say = context.say
    letters = ascii_uppercase[: 3 * len(strips)]
    roc, calibration, decision = (say("layout.comma").join(letters[i::3]) for i in range(3))
    first = next(iter(strips[0].lines))
    several = any(len(strip.lines) > 1 for strip in strips)
    legend = say.sentences(
        say("overview.legend.panels", roc=roc, calibration=calibration, decision=decision),
        say("overview.legend.circles_of", line=first)
        if several
        else say("overview.legend.circles"),
        "" if context.binary else say("overview.legend.classes"),
        say("overview.legend.weighted") if context.results.design.weighted else "",
        "" if same_patients else say("overview.legend.own_defaults"),
    )
    readings = say.each("roc", "reading") + say.each("calibration", "reading")
    readings += say.each("decision", "reading")
    lessons = zip((roc, calibration, decision), readings, strict=True)
    reading = say.sentences(*(say("overview.lesson", panels=p, text=text) for p, text in lessons))
    draw = partial(lettered, say, strips, same_patients=same_patients)
    return Figure(key, title, reading, draw, legend)


def _figures(context: Context) -> Iterator[Figure]:
    say = context.say
    title = say("overview.figure", target=context.target)
    further = _of_models(context, context.explained)
    if len(further) > MOST_STRIPS:
        title = say.aside(title, context.title(context.results.primary))
        yield _figure(context, FIGURE, title, _of_primary(context), same_patients=False)
    elif further:
        yield _figure(context, FIGURE, title, further)
        further = []
    other_horizons = _of_models(
        context, [q for q in context.questions if q not in context.explained]
    )
    for kind, strips in (("by_cohort", further), ("other_horizons", other_horizons)):
        for start in range(0, len(strips), MOST_STRIPS):
            title = say(f"overview.{kind}")
            title = say.aside(title, say("layout.continued")) if start else title
            yield _figure(context, FURTHER_FIGURES, title, strips[start : start + MOST_STRIPS])


def blocks(context: Context) -> Iterator[Block]:
    yield _table(context)
    yield from _figures(context)
    if which := cohorts.which(context):
        yield Paragraph(which)
