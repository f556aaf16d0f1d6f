"""What the logistic and the Cox equation share: their terms, written out, and their points."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

from prognofuse.report.document import Row, Table
from prognofuse.report.figures.model.nomogram import Scale
from prognofuse.report.language import Language
from prognofuse.report.numbers import exact, fixed, rounded, significant, span
from prognofuse.report.sections.context import Context, capitalised
from prognofuse.results.schema import Axis, HazardTerm, RiskTick, Term, Tick

MOST_WRITTEN_TERMS = 40
MOST_ROWS = 45
_BEARABLE = 5  # Events for each parameter, from which `classical` is worth suggesting.
FIGURES = 5  # Of a coefficient: enough for the printed equation to give the model's risks.

AnyTerm = Term | HazardTerm


def formula(context: Context, symbol: str, intercept: float, terms: Sequence[AnyTerm]) -> str:
    def written(term: AnyTerm) -> str:
        name = _term_name(context, term)
        if term.level is not None:
            name = f"[{context.name(term.column)} = {context.level(term.column, term.level)}]"
        sign = "−" if term.coefficient < 0 else "+"
        return f" {sign} {significant(abs(term.coefficient), FIGURES)} × {name}"

    added = "".join(written(term) for term in terms if term.coefficient)
    lines = [f"{symbol} = {significant(intercept, FIGURES + 1)}{added}"]
    return "\n".join([*lines, *cubic_definitions(context, terms)])


def _term_name(context: Context, term: AnyTerm) -> str:
    """A spline's cubic terms are marked with primes."""
    if term.cubic:
        return context.name(term.column) + "′" * term.cubic
    return context.name_with_unit(term.column)


def cubic_definitions(context: Context, terms: Sequence[AnyTerm]) -> list[str]:
    """Each cubic term in full. Its weights are left as fractions, so that nothing is rounded."""
    lines = []
    for term in (term for term in terms if term.cubic):
        own, (last_but_one, last) = term.knots[term.cubic - 1], term.knots[-2:]
        x = context.name(term.column)
        first, second, third = (
            f"({x} {'+' if knot < 0 else '−'} {exact(abs(knot))})₊³"
            for knot in (own, last_but_one, last)
        )
        gap = exact(last - last_but_one)
        cubes = f"{first} − {exact(last - own)}/{gap} × {second}"
        cubes += f" + {exact(last_but_one - own)}/{gap} × {third}"
        lines.append(f"{_term_name(context, term)} = [{cubes}] / {exact(last - term.knots[0])}²")
    return [*lines, context.say("regression.equation.positive")] if lines else []


def fill_words(context: Context, recipe: str) -> tuple[str, str]:
    """The header of the column of fills, and a sentence for the note if it needs one."""
    if context.results.fills.get(recipe) == "conditional":
        return context.say("empty_cells.typical"), context.say("empty_cells.equation")
    return context.say("logistic.fill"), ""


def coefficient_rows(
    context: Context,
    intercept: float,
    terms: Sequence[AnyTerm],
    fills: Mapping[str, float | str],
    limits: Mapping[str, tuple[float, float]] | None = None,
) -> Iterator[Row]:
    """Each term with its coefficient, its ratios per unit and per SD, and its value if empty.

    With `limits`, two more cells give the least and the most that a number counts as.
    """
    say = context.say
    blanks = [""] * (5 if limits else 3)
    yield Row([say("logistic.intercept"), significant(intercept, FIGURES + 1), *blanks])
    for view in dict.fromkeys(term.view for term in terms):
        if len(context.results.cohort.views) > 1:
            yield Row([capitalised(context.view(view))], "band")
        for term in (term for term in terms if term.view == view):
            name, named = _term_name(context, term), partial(context.level, term.column)
            if term.level is not None:
                level, reference = named(term.level), named(term.reference or "")
                name = say("logistic.level", column=name, level=level, reference=reference)
            if isinstance(term, Term):
                per_unit, per_sd = term.odds_ratio, term.odds_ratio_per_sd
            else:
                per_unit, per_sd = term.hazard_ratio, term.hazard_ratio_per_sd
            fill = "" if term.cubic else fills.get(term.column, "")
            cells = [
                significant(term.coefficient, FIGURES),
                "" if term.knots else significant(per_unit, 4),
                "" if term.sd is None else significant(per_sd),
                named(fill) if isinstance(fill, str) else significant(fill, 4),
            ]
            if limits:
                ends = limits.get(term.column)
                cells += [significant(end, FIGURES) for end in ends] if ends else ["", ""]
            yield Row([name, *cells])


def predictor_scale(context: Context, axis: Axis) -> Scale:
    def label(tick: Tick) -> str:
        text = context.level(axis.name, tick.label)
        return text.replace("-", "−") if tick.value and text == tick.label else text

    name = context.name_with_unit(axis.name)
    if axis.kind == "score":
        name = context.say("nomogram.score", view=context.view(axis.view))
    ticks = [(tick.points, label(tick)) for tick in axis.ticks if tick.label]
    return Scale(name, ticks, continuous=axis.kind != "category")


def drawn_scales(context: Context, axes: Sequence[Axis]) -> Iterator[Scale]:
    """A spline whose points rise and fall gets a scale for each stretch, lest its ticks overlap."""
    for axis in axes:
        whole, ticks = predictor_scale(context, axis), axis.ticks
        rises = [after.points > before.points for before, after in pairwise(ticks)]
        turns = [i + 1 for i, (before, after) in enumerate(pairwise(rises)) if before != after]
        if not (_is_curved(axis) and turns):
            yield whole
            continue
        for first, last in pairwise([0, *turns, len(ticks) - 1]):
            low, high = (exact(rounded(ticks[i].value or 0)) for i in (first, last))
            inner = [(t.points, exact(t.value or 0)) for t in ticks[first + 1 : last] if t.label]
            marks = [(ticks[first].points, low), *inner, (ticks[last].points, high)]
            yield Scale(f"{whole.name}, {span(low, high)}", marks)


def _is_curved(axis: Axis) -> bool:
    return axis.kind == "number" and not all(tick.label for tick in axis.ticks)


def curves_sentence(say: Language, axes: Sequence[Axis], about: str) -> str:
    return say(f"regression.equation.curved_{about}") if any(map(_is_curved, axes)) else ""


def classical_hint(context: Context) -> str:
    """For a study that has no ratios with intervals, but events enough for them."""
    results = context.results
    model = results.cox or results.logistic
    if model is None or results.regression or results.failures:
        return ""
    counts = results.cohort.class_counts
    n_events = counts[1] if context.timed else min(counts)
    n_parameters = (len(counts) - 1) * len(model.equations[0].terms)
    return context.say("regression.equation.hint") if n_events >= _BEARABLE * n_parameters else ""


def risk_scale(name: str, ticks: Sequence[RiskTick]) -> Scale:
    return Scale(name, [(tick.points, f"{exact(100 * tick.risk)}%") for tick in ticks])


def scores_sentence(say: Language, axes: Sequence[Axis]) -> str:
    return say("nomogram.scores") if any(axis.kind == "score" for axis in axes) else ""


def points_table(say: Language, key: str, title: str, axes: Sequence[Scale], note: str) -> Table:
    rows = []
    for axis in axes:
        pairs = (f"{text} → {fixed(points, 1)}" for points, text in axis.ticks)
        rows.append(Row([axis.name, say("layout.semicolon").join(pairs)]))
    return Table(key, title, say.each("nomogram", "predictor", "value_points"), rows, note, 2)
