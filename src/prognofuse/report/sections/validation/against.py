"""The primary model against a stage or an existing score."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from prognofuse.report.document import Answer, Block, Cite, Figure, Row, Table, Tone
from prognofuse.report.figures.performance.curves import paired_curves
from prognofuse.report.numbers import fixed, interval, p_statement, p_value, percent
from prognofuse.report.sections.context import Context
from prognofuse.report.sections.manuscript.wording import placed
from prognofuse.report.sections.validation import cohorts
from prognofuse.report.sections.validation.across_sites import where
from prognofuse.results.performance.verdict import side, standing
from prognofuse.results.schema import Against, Curves, Measures

_TONES: dict[str, Tone] = {"better": "good", "worse": "poor", "by_cohort": "poor"}
_OF_RISKS = ("brier", "net_benefit", "calibration_intercept", "calibration_slope")


class _Comparison(NamedTuple):
    validation: str
    column: str
    found: Against


def _comparisons(context: Context) -> list[_Comparison]:
    """Column by column, in the order in which the cohorts stand everywhere."""
    validations = {each.name: each.validation for each in cohorts.tested(context)}
    validations |= context.results.validations
    return [
        _Comparison(name, column, validation.against[column])
        for column in _main(context)
        for name, validation in validations.items()
        if column in validation.against
    ]


def _main(context: Context) -> dict[str, Against]:
    return context.results.validations[context.results.main].against


def _title(context: Context, key: str) -> str:
    names = context.say.listing(map(context.in_prose, _main(context)))
    return context.say(key, model=context.title(context.results.primary), names=names)


def _heading(context: Context, each: _Comparison) -> str:
    return context.say(
        "against.band_empty" if each.found.n_empty else "against.band",
        name=context.name(each.column),
        where=where(context, each.validation),
        n=each.found.n_patients,
        empty=each.found.n_empty,
    )


def _how_learnt(context: Context) -> str:
    say, columns = context.say, _main(context)
    here = [key for key, found in columns.items() if not found.from_training]
    if not (here and context.results.evaluation):
        return say("against.learnt.training")
    if len(here) == len(columns):
        return say("against.learnt.here")
    names = say.listing(map(context.name, here))
    return say.sentences(say("against.learnt.training"), say("against.learnt.except", names=names))


def _table(context: Context, comparisons: list[_Comparison]) -> Table:
    say, rows = context.say, []
    for each in comparisons:
        found = each.found
        rows.append(Row([_heading(context, each)], "band"))
        if not found.gain:
            rows.append(Row([say("against.few")], "band"))
        for name, gain in found.gain.items():
            cells = map(interval, (found.model[name], found.measures[name], gain))
            rows.append(Row([context.metric(name), *cells, p_value(found.p_values[name])]))
    header = [say("measures.measure"), *say.each("against", "model", "comparator", "gain", "p")]
    note = say.sentences(
        say("against.note"),
        say("across_sites.horizon") if context.timed else "",
        "" if context.binary else say("against.macro"),
        _how_learnt(context),
    )
    return Table("against", _title(context, "against.title"), header, rows, note)


def _risks_table(context: Context, comparisons: list[_Comparison]) -> Table:
    say, rows = context.say, []
    for each in comparisons:
        rows.append(Row([_heading(context, each)], "band"))
        found = each.found
        sides = {"model": found.model, "comparator": found.measures, "as_given": found.as_given}
        for key, measures in sides.items():
            if measures:
                cells = (say.metric_cell(name, measures[name]) for name in _OF_RISKS)
                rows.append(Row([say(f"against.{key}"), *cells]))
    note = say.sentences(
        say("against.risks_note"),
        say("across_sites.horizon") if context.timed else "",
        say("against.as_given_note") if any(each.found.as_given for each in comparisons) else "",
    )
    header = [say("against.risks_of"), *map(context.metric, _OF_RISKS)]
    return Table("against_risks", _title(context, "against.risks_title"), header, rows, note)


def _reclassification(context: Context, comparisons: list[_Comparison]) -> Table:
    say, rows = context.say, []
    for each in comparisons:
        for label in (x for x in context.questions if x in each.found.reclassification):
            found, heading = each.found.reclassification[label], _heading(context, each)
            if question := context.panel(label):
                heading = say("layout.semicolon").join([heading, question])
            rows.append(Row([heading], "band"))
            for kind in ("categorical", "continuous", "idi"):
                moves = getattr(found, kind)
                name = say(f"against.moves.{kind}", cut=percent(found.cut_off, 0))
                parts = moves.total, moves.with_event, moves.without_event
                rows.append(Row([name, *map(interval, parts)]))
    header = [say("measures.measure"), *say.each("against.moves", "total", "with", "without")]
    note = say.sentences(
        say("against.moves.note"),
        say("against.moves.weighted") if context.timed else "",
        say("against.moves.weaknesses"),
    )
    return Table("reclassification", _title(context, "against.moves.title"), header, rows, note)


def _curves(context: Context, each: _Comparison) -> Iterator[Figure]:
    """Where the main figure cannot compare them: it has all patients, and one line a class."""
    say, found, primary = context.say, each.found, context.results.primary
    if context.binary and not found.n_empty:
        return
    performance = context.results.validations[each.validation].performance[primary]
    cohort, name = where(context, each.validation), context.in_prose(each.column)
    legend = say("against.legend", n=found.n_patients, name=name)
    for label in (x for x in context.explained if found.curves[x].decision.thresholds):
        ours = (found.model_curves or performance.curves)[label]
        draw = partial(
            paired_curves, say, {context.title(primary): ours, name: found.curves[label]}
        )
        title = context.of_question(say("against.figure", name=name, where=cohort), label)
        yield Figure("against_curves", title, legend, draw, legend)


def blocks(context: Context) -> Iterator[Block]:
    if not (comparisons := _comparisons(context)):
        return
    yield _table(context, comparisons)
    scored = [each for each in comparisons if each.found.gain]
    for each in scored:
        yield from _curves(context, each)
    if scored:
        yield _risks_table(context, scored)
        yield _reclassification(context, scored)


def rivals(context: Context, validation: str) -> dict[str, tuple[Measures, dict[str, Curves]]]:
    """The lines to draw beside the models', by label. One that is of fewer patients says so."""
    lines = {}
    for column, found in context.results.validations[validation].against.items():
        label = context.name(column)
        if any(each.column == column and each.found.n_empty for each in _comparisons(context)):
            label = context.say("overview.where_recorded", name=label)  # The same in every row.
        if found.curves:
            lines[label] = found.measures, found.curves
    return lines


def _numbers(context: Context, found: Against, digits: int) -> dict[str, str]:
    say, metric = context.say, context.ranking
    return {
        "metric": say(f"across_sites.metric.{metric}"),
        "ours": fixed(found.model[metric].estimate, digits),
        "theirs": fixed(found.measures[metric].estimate, digits),
        "gain": say.stated(found.gain[metric]),
    }


def answers(context: Context) -> Iterator[Answer]:
    """For the verdict: whether the model beats each column."""
    say = context.say
    for column, found in _main(context).items():
        name, (state, behind_in) = context.in_prose(column), standing(context.results, column)
        evidence = []
        if found.gain:
            numbers = say("against.verdict.numbers", name=name, **_numbers(context, found, 2))
            evidence.append(placed(context, numbers))
        if found.gain and found.n_empty:
            evidence.append(say("against.verdict.empty", n=found.n_empty))
        if state == "by_cohort":
            there = say.listing(where(context, each) for each in behind_in)
            evidence.append(say("against.verdict.behind", where=there))
        tone = _TONES.get(state, "neutral")
        if state == "better" and side(found.gain["brier"], 0) > 0:
            evidence.append(say("against.verdict.worse_risks"))
            tone = "fair"
        answer, reason = say.each(f"against.verdict.{state}", "answer", "reason")
        question = say("against.verdict.question", name=name)
        yield Answer(question, answer, say.sentences(*evidence, reason), tone)


def methods(context: Context) -> str:
    say, columns = context.say, _main(context)
    if not columns:
        return ""

    def sentence(key: str, chosen: list[str]) -> str:
        return say(key, names=say.listing(map(context.in_prose, chosen))) if chosen else ""

    as_categories = [key for key, found in columns.items() if found.reading == "categories"]
    nested = [key for key, found in columns.items() if found.is_predictor]
    empty = [each.column for each in _comparisons(context) if each.found.n_empty]
    return say.sentences(
        sentence("against.methods.compared", list(columns)),
        sentence("against.methods.nested", nested),
        sentence("against.methods.apart", [key for key in columns if key not in nested]),
        _how_learnt(context),
        sentence("against.methods.categories", as_categories),
        sentence("against.methods.scores", [key for key in columns if key not in as_categories]),
        sentence("against.methods.empty", list(dict.fromkeys(empty))),
        say("against.methods.measures"),
    )


def findings(context: Context, cite: Cite) -> str:
    say, sentences = context.say, []
    for each in _comparisons(context):
        found = each.found
        names = {"name": context.in_prose(each.column), "where": where(context, each.validation)}
        if not found.gain:
            sentences.append(say("against.found.few", **names))
            continue
        key = "against.found.some" if found.n_empty else "against.found.all"
        gain = found.gain[context.ranking]
        numbers = _numbers(context, found, 3)
        if (p := found.p_values[context.ranking]) is not None and gain.low is not None:
            numbers["gain"] += say("layout.pause") + p_statement(p)
        sentences.append(say(key, n=found.n_patients, **names, **numbers))
    if not sentences:
        return ""
    shown = cite("against", "against_risks", "against_curves")
    moves = cite("reclassification")
    return say.sentences(
        *sentences,
        say("against.found.shown", shown=shown) if shown else "",
        say("against.found.moves", shown=moves) if moves else "",
    )


def abstract(context: Context) -> str:
    """Of the first column, in the main validation."""
    for column, found in _main(context).items():
        if found.gain:
            numbers = _numbers(context, found, 2)
            return context.say("against.abstract", name=context.in_prose(column), **numbers)
    return ""
