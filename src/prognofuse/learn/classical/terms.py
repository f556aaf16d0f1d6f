"""How each column enters a regression: as a line, a spline, or levels against a reference."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from prognofuse.learn.core.data import Floats, Integers, Layout
from prognofuse.predictor.nodes.basis import cubic_terms, knots_by_term
from prognofuse.tables.values.pooling import FEWEST_PATIENTS, POOLED
from prognofuse.tables.values.text import level_key

DEFAULT_KNOTS = 4
_KNOT_FIGURES = 6  # A knot is rounded so that a paper can print it exactly.
_OUTER_SHARES = {3: 0.1, 7: 0.025}  # By the number of knots; otherwise 0.05.
_SMALL_SAMPLE, _OUTER_RANK = 100, 5

# The columns to bend; or for each, its number of knots or the knots themselves.
SplineSettings = Sequence[str] | Mapping[str, int | Sequence[float]]


@dataclass(frozen=True, eq=False)
class Term:
    """One column. A category, or a number with two values, has `levels`: labels by value.

    A pooled level of a few patients is not among them. It is `joined` to the commonest.
    """

    column: int
    name: str
    is_number: bool
    levels: dict[float, str] = field(default_factory=dict)
    reference: float = 0.0
    knots: Floats = field(default_factory=lambda: np.empty(0))
    joined: dict[float, float] = field(default_factory=dict)

    @property
    def width(self) -> int:
        """Its number of coefficients in one equation."""
        return max(1, len(self.knots) - 1) if self.is_number else max(0, len(self.levels) - 1)

    def counted_as(self, values: Floats) -> Floats:
        for rare, common in self.joined.items():
            values = np.where(values == rare, common, values)
        return values

    def basis(self, values: Floats) -> Floats:
        """Rows x `width`. An empty cell gives NaN."""
        column = self.counted_as(values)[:, None]
        if self.is_number:
            return np.hstack([column, cubic_terms(column, knots_by_term(self.knots))])
        others = [level for level in self.levels if level != self.reference]
        return np.where(np.isnan(column), np.nan, column == np.array(others))


def design(terms: Sequence[Term], X: Floats) -> Floats:
    """The terms' bases side by side."""
    return np.hstack([X[:, :0], *(term.basis(X[:, term.column]) for term in terms)])


def spans(terms: Sequence[Term]) -> dict[Term, Integers]:
    """Each term's columns in the `design`."""
    ends = np.cumsum([term.width for term in terms], dtype=np.int64)
    return {term: np.arange(end - term.width, end) for term, end in zip(terms, ends, strict=True)}


def plan_terms(
    X: Floats,
    layout: Layout,
    levels: Mapping[str, Sequence[str]],
    reference: Mapping[str, str],
    splines: SplineSettings,
    patients: Integers,
) -> list[Term]:
    """A term for each column of the views, given each row's patient. It never reads the outcome."""
    bent, terms = knots_asked(splines), []
    for column in layout.columns().tolist():
        name, known = layout.names[column], X[~np.isnan(X[:, column]), column]
        values, is_number = np.unique(known).tolist(), not layout.n_levels[column]
        if is_number and len(values) != 2:
            knots = _knots(known, bent[name]) if name in bent else np.empty(0)
            terms.append(Term(column, name, is_number, knots=knots))
            continue
        labels = levels.get(name)
        named = {value: labels[int(value)] if labels else f"{value:.12g}" for value in values}
        sizes = {value: len(np.unique(patients[X[:, column] == value])) for value in values}
        joined = _joined(named, sizes)
        named = {value: label for value, label in named.items() if value not in joined}
        base = _reference(named, sizes, level_meant(named.values(), reference.get(name)))
        terms.append(Term(column, name, is_number, named, base, joined=joined))
    return terms


def knots_asked(splines: SplineSettings) -> Mapping[str, int | Sequence[float]]:
    return splines if isinstance(splines, Mapping) else dict.fromkeys(splines, DEFAULT_KNOTS)


def level_meant(levels: Iterable[str], typed: str | None) -> str | None:
    """The level so spelled, or else the first that differs only as `Ⅱ` from `ii`, or 1.0 from 1."""
    alike = [level for level in levels if typed and level_key(level) == level_key(typed)]
    return typed if typed in alike else next(iter(alike), None)


def default_knots(values: Floats, n_knots: int) -> Floats:
    """Harrell's quantiles (Regression Modeling Strategies, 2nd edition, table 2.3)."""
    outer = _OUTER_SHARES.get(n_knots, 0.05)
    knots = np.quantile(values, np.linspace(outer, 1 - outer, n_knots))
    if 2 * _OUTER_RANK <= len(values) < _SMALL_SAMPLE:
        knots[[0, -1]] = np.sort(values)[[_OUTER_RANK - 1, -_OUTER_RANK]]
    return knots


def _knots(values: Floats, asked: int | Sequence[float]) -> Floats:
    """Rising knots, or none if the values are too few to show a bend."""
    n_knots = len(asked) if isinstance(asked, Sequence) else asked
    if len(distinct := np.unique(values)) <= n_knots:
        return np.empty(0)
    if isinstance(asked, Sequence):
        return np.unique(np.array(asked, dtype=np.float64))
    for sample in (values, distinct):  # Where most rows share a value, its knots coincide.
        rounded = [float(f"{knot:.{_KNOT_FIGURES}g}") for knot in default_knots(sample, n_knots)]
        if len(knots := np.unique(rounded)) >= 3:
            return knots
    return np.empty(0)


def _joined(levels: dict[float, str], sizes: dict[float, int]) -> dict[float, float]:
    """A pooled level that is still rare, with the commonest level, as which it counts.

    A coefficient of its own would tell those few patients' outcomes, would often have no finite
    estimate, and would be given to every new patient of an unseen category.
    """
    rare = [v for v, label in levels.items() if label == POOLED and sizes[v] < FEWEST_PATIENTS]
    others = [value for value in levels if value not in rare]
    return dict.fromkeys(rare, max(others, key=sizes.__getitem__)) if others else {}


def _reference(levels: dict[float, str], sizes: dict[float, int], asked: str | None) -> float:
    """The level asked for, if these rows have it; else the first that is not pooled or rare."""

    def faults(value: float) -> tuple[bool, ...]:
        return levels[value] != asked, levels[value] == POOLED, sizes[value] < FEWEST_PATIENTS

    return min(levels, key=faults, default=0.0)
