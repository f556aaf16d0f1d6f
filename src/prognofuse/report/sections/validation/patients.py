"""Who was studied: flow, views, baseline tables and sample size."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from prognofuse.report.document import Block, Figure, Row, Table
from prognofuse.report.figures.patients.flow import MOST_ABREAST, flow
from prognofuse.report.numbers import (
    ABSENT,
    count,
    decimals_for,
    fixed,
    p_value,
    percent,
)
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.report.sections.validation import cohorts, sample_size
from prognofuse.results.patients.columns import WIDE_VIEW
from prognofuse.results.schema import (
    BaselineRow,
    BaselineTable,
    CohortDetails,
    CohortSummary,
    Description,
)
from prognofuse.tables.values.feature_headers import beside_features

BASELINE_ROWS = 80


def exclusions(context: Context) -> list[str]:
    return [
        context.say("flow.count", label=context.say(f"excluded.{step.code}"), n=step.count)
        for step in context.results.cohort.flow.exclusions
        if step.count
    ]


def _outcomes(context: Context, patients: CohortSummary | CohortDetails) -> list[str]:
    """How many of these patients had each outcome."""
    say, classes = context.say, context.results.cohort.classes
    counts = list(zip(map(context.stratum, classes), patients.class_counts, strict=True))
    if context.timed and patients.follow_up:
        others, n_competing = patients.class_counts[0], patients.follow_up.n_competing
        competing = [(context.cause("competing"), n_competing)] if n_competing else []
        events = context.cause("event"), patients.class_counts[1]
        counts = [events, *competing, (say("flow.censored"), others - n_competing)]
    return [say("flow.count", label=label, n=n) for label, n in counts]


def _cohort_boxes(context: Context, training: CohortDetails) -> list[list[str]]:
    """A box for each cohort with its outcomes, or one that lists many test cohorts."""
    tests = [(t.heading, t.validation.details) for t in cohorts.tested(context) if not t.resampled]
    boxes = [
        [context.say("flow.count", label=heading, n=own.n_patients), *_outcomes(context, own)]
        for heading, own in [(cohorts.training_heading(context), training), *tests]
        if own
    ]
    return boxes if len(boxes) <= MOST_ABREAST else [boxes[0], [box[0] for box in boxes[1:]]]


def flow_chart(context: Context) -> Figure:
    say, cohort, design = context.say, context.results.cohort, context.results.design
    included = [say("flow.included", n=cohort.flow.included), *_outcomes(context, cohort)]
    if design.scheme == "external":
        uses = [[say("flow.scored")]]
    elif training := context.results.training:
        uses = _cohort_boxes(context, training)
    elif context.one_split:  # An earlier release's results hold only the sizes.
        tests = [(t.heading, t.validation.cohort.n_patients) for t in cohorts.tested(context)]
        listed = [say("flow.count", label=heading, n=n) for heading, n in tests]
        uses = [[say("flow.training", n=design.n_train)], listed]
    else:
        uses = [[context.scheme, say("flow.each_fit", n=design.n_train)]]
    excluded = exclusions(context)
    box = [say("flow.excluded"), *excluded] if excluded else []
    read = say("flow.read", n=cohort.flow.read)
    grouped = say("flow.grouped", n=cohort.n_groups) if cohort.n_groups else ""
    reading = say.sentences(say("flow.reading"), grouped)
    draw = partial(flow, read, box, included, uses)
    return Figure(
        "flow", say("flow.title"), reading, draw, say.sentences(say("caption.flow"), grouped)
    )


def _views(context: Context) -> Table:
    say = context.say
    rows = []
    views = context.results.cohort.views
    for view in views:
        columns = count(view.n_numbers), count(view.n_categories)
        missing = percent(view.missing_share), count(view.n_patients_without)
        named = len(views) > 1 or context.namer.names_view(view.name)
        name = context.view(view.name) if named else say("views.all")
        rows.append(Row([name, *columns, *missing]))
    header = say.each("views", "view", "numbers", "categories", "missing", "without")
    return Table("views", say("views.title"), header, rows, say("views.note"))


def _left_out(context: Context) -> Table:
    say = context.say
    rows = [
        Row([context.name(c.column), context.view(c.view), say(f"left_out.reason.{c.code}")])
        for c in context.results.cohort.left_out
    ]
    header = say.each("left_out", "column", "view", "why")
    return Table("left-out", say("left_out.title"), header, rows, text_columns=3, limit=15)


def describe_number(summary: str, values: Description, digits: int) -> str:
    if values.mean is None:
        return ABSENT
    if summary == "mean_sd":
        return f"{fixed(values.mean, digits)} ± {fixed(values.sd, digits)}"
    median, q1, q3 = (fixed(value, digits) for value in (values.median, values.q1, values.q3))
    return f"{median} [{q1}, {q3}]"


def decimals(values: Description) -> int:
    """Enough to give the spread to two figures, and the middle to three."""
    spread = (values.q3 or 0) - (values.q1 or 0) or values.sd or 1
    return min(12, max(decimals_for(spread, 2), decimals_for(abs(values.median or 0) + spread, 3)))


def _describe_level(values: Description, level: int) -> str:
    if not (values.n and values.counts):
        return ABSENT
    return f"{count(values.counts[level])} ({percent(values.shares[level])})"


def _baseline_rows(context: Context, row: BaselineRow, marks: dict[str, str]) -> Iterator[Row]:
    sets = [row.overall, *row.groups] if row.overall else row.groups
    missing = count(sum(group.missing for group in row.groups))
    p = f"{p_value(row.p)}{marks[row.test]}" if row.test and row.p is not None else ABSENT
    tail = [missing, p, fixed(row.smd, 2)]
    name = context.name_with_unit(row.column)
    if row.summary != "counts":
        digits = decimals(sets[0])
        yield Row([name, *(describe_number(row.summary, s, digits) for s in sets), *tail])
        return
    yield Row([name, *[""] * len(sets), *tail])
    for index, level in enumerate(row.levels):
        cells = [context.level(row.column, level), *(_describe_level(s, index) for s in sets)]
        yield Row([*cells, "", "", ""], "indented")


def _baseline(context: Context, table: BaselineTable) -> Table:
    say = context.say
    class_counts = _class_counts(context, table.by)
    if table.by == "outcome":
        names = [context.stratum(name) for name in table.groups]
    elif table.by == "site":
        names = [context.site(name) for name in table.groups]
    elif len(class_counts) == len(table.groups):
        names = list(class_counts)
    elif table.by == "split" and len(table.groups) > 2:
        names = [say("baseline.group.training"), *map(context.cohort, table.groups[1:])]
    else:
        names = [say(f"baseline.group.{name}") for name in table.groups]
    if table.n_pooled_sites:
        names[-1] = say("sites.pooled", n=table.n_pooled_sites)
    groups = list(zip(names, table.sizes, strict=True))
    if any(row.overall for row in table.rows):
        groups.insert(0, (say("baseline.all"), sum(table.sizes)))
    header = [
        say("baseline.characteristic"),
        *(f"{name}\n(n = {count(size)})" for name, size in groups),
        *say.each("baseline", "missing", "p", "smd"),
    ]
    tests = dict.fromkeys(row.test for row in table.rows if row.test)
    marks: dict[str, str] = dict(zip(tests, "ᵃᵇᶜᵈᵉᶠᵍʰ", strict=False))
    rows: list[Row] = []
    for view in dict.fromkeys(row.view for row in table.rows):
        if len(context.results.cohort.views) > 1:
            rows.append(Row([capitalised(context.view(view))], "band"))
        rows += [
            r for row in table.rows if row.view == view for r in _baseline_rows(context, row, marks)
        ]
    counts = list(class_counts.values())
    if len(counts) == len(names) and all(
        len(own) == len(context.results.cohort.classes) for own in counts
    ):
        everyone = [context.results.cohort.class_counts] * (len(groups) - len(counts))
        rows.append(Row([say("baseline.outcome")], "band"))
        rows += _outcome_rows(context, [*everyone, *counts], 3)
    omitted = [
        say("baseline.of_view", n=n, view=context.view(view))
        for view, n in table.omitted.items()
        if n
    ]
    note = say.sentences(
        say("baseline.note"),
        say("baseline.no_event") if context.timed and table.by == "outcome" else "",
        say("baseline.by_hazard") if tests.keys() & {"log_rank", "cox_score"} else "",
        say("baseline.untested") if context.results.design.grouped and not marks else "",
        *(say("baseline.marked", mark=marks[t], test=say(f"test.{t}")) for t in marks),
        say("baseline.omitted", columns=say.listing(omitted)) if omitted else "",
    )
    at_random = table.by == "split" and not context.results.test_cohorts
    title = say("baseline.title.holdout" if at_random else f"baseline.title.{table.by}")
    return Table(f"baseline-{table.by}", title, header, rows, note, limit=BASELINE_ROWS)


def first_baseline(context: Context) -> BaselineTable | None:
    """The paper's Table 1: by cohort if there are cohorts. The features of wide views stay out."""
    tables = {table.by: table for table in context.results.baseline if table.rows}
    table = tables.get("split") or tables.get("cohort") or tables.get("outcome")
    views = context.results.cohort.views
    if table is None or any(view.n_numbers + view.n_categories <= WIDE_VIEW for view in views):
        return table
    listed = [row.column for row in table.rows]
    beside = (_characteristics(tuple(view.columns)) for view in views)
    return table if set(listed) <= {key for keys in beside for key in keys} else None


@lru_cache(maxsize=16)  # Many sentences ask, and a view may have tens of thousands of headers.
def _characteristics(headers: tuple[str, ...]) -> list[str]:
    return beside_features(headers, only_source=True)


def first_key(context: Context) -> str:
    first = first_baseline(context)
    return f"baseline-{first.by if first else 'counts'}"


def _class_counts(context: Context, by: str) -> dict[str, list[int]]:
    """Of each cohort that a table sets side by side. It is empty if the table has other groups."""
    say, results, everyone = context.say, context.results, context.results.cohort.class_counts
    if by == "cohort" and results.evaluation and results.evaluation.development_class_counts:
        names = say.each("baseline.group", "development", "external")
        return dict(
            zip(names, [results.evaluation.development_class_counts, everyone], strict=True)
        )
    if by != "split" or not context.one_split:
        return {}
    tests = [each for each in cohorts.tested(context) if not each.resampled]
    counts = {each.heading: each.validation.cohort.class_counts for each in tests}
    training = [n - sum(tested) for n, *tested in zip(everyone, *counts.values(), strict=True)]
    return {cohorts.training_heading(context): training, **counts}


def _outcome_rows(context: Context, counts: Sequence[Sequence[int]], n_blank: int) -> list[Row]:
    classes, rows = context.results.cohort.classes, []
    for index, name in enumerate(classes):
        if index or not context.binary:
            cells = [f"{count(own[index])} ({percent(own[index] / sum(own))})" for own in counts]
            rows.append(Row([context.stratum(name), *cells, *[""] * n_blank]))
    return rows


def _counts_alone(context: Context) -> Table:
    """Table 1 where the data hold nothing but measured features."""
    say = context.say
    counts = {say("baseline.all"): context.results.cohort.class_counts}
    counts |= _class_counts(context, "split")
    header = [say("baseline.characteristic")]
    header += [f"{name}\n(n = {count(sum(own))})" for name, own in counts.items()]
    note = say.sentences(
        say("baseline.counts_note"), say("paper.authors", text=say("authors.characteristics"))
    )
    rows = _outcome_rows(context, list(counts.values()), 0)
    return Table("baseline-counts", say("baseline.title.counts"), header, rows, note)


def blocks(context: Context) -> Iterator[Block]:
    results, cohort = context.results, context.results.cohort
    if first_baseline(context) is None:
        yield _counts_alone(context)
    yield from (_baseline(context, table) for table in results.baseline if table.rows)
    yield _views(context)
    if cohort.left_out:
        yield _left_out(context)
    if results.sample_size:
        yield sample_size.table(context, results.sample_size)
