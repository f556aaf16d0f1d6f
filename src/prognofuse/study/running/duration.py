"""Roughly how long a study will take, before it has begun.

The costs are CPU seconds on one core of a cloud server, from `python -m benchmarks.duration`.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import Any, NamedTuple

from joblib import cpu_count

from prognofuse.cohort.checks.sample_size import count_parameters
from prognofuse.kernel_cache import is_compiled
from prognofuse.messages import Message, message
from prognofuse.recipes.parameters import own_fields
from prognofuse.study.plan import Plan
from prognofuse.study.running.fitting import Fit

_FOREST, _GIBBS, _LASSO = "learn/forest/kernels", "learn/bayes/gibbs", "learn/lasso/descent"
_COMPILING = {_FOREST: 3.9, _GIBBS: 1.2, _LASSO: 2.5}


class Cost(NamedTuple):
    """One fit's seconds: always, and for each 1,000 rows, 1,000 columns and million cells."""

    terms: tuple[float, float, float, float]
    compared: float = 1.0  # The multiple with its comparisons.
    kernels: tuple[str, ...] = ()
    budget: tuple[str, ...] = ()  # The parameters to which the seconds are in proportion.


_OF_CLASSES = {
    "auto": Cost((0.047, 0.1, 0, 0.83), 2.2, (_FOREST, _GIBBS), ("effort",)),
    "logistic": Cost((0.033, 0, 0, 0.29)),
    "classical": Cost((0, 0.048, 4.0, 3.7)),
    "signature": Cost((0.13, 0.15, 0, 0.82), 1, (_LASSO,)),
    "h-mcf": Cost((0.29, 0.25, 0, 1.3), 3.3, (_FOREST, _LASSO), ("n_splits",)),
    "mvmkl": Cost((0.047, 0.6, 0, 3.5), 7.5, (), ("n_splits",)),
    "iabc-del": Cost((4.0, 10, 3.0, 0), 1.8, (_FOREST,), ("n_sources", "n_rounds", "search_folds")),
    "etdtb-s": Cost((0.21, 0.27, 0, 8.6), 3.4, (_FOREST,), ("n_trees", "n_splits")),
    "pso-rf": Cost((0, 5.4, 0, 6.2), 3.1, (_FOREST,), ("n_particles", "n_rounds", "n_splits")),
}
_OF_FOLLOW_UP = {
    "auto": Cost((0.083, 0.084, 0, 0.46), 2.6, (_FOREST, _GIBBS), ("effort",)),
    "cox": Cost((0.037, 0.008, 0, 0.38)),
    "classical": Cost((0, 0.23, 7.6, 8.4)),
    "signature": Cost((0.27, 0.5, 0.096, 0), 1, (_LASSO,)),
}
_STARTING, _STARTING_WORKERS, _DRAWING = 2.0, 2.0, 0.8
_KEEPING = 0.03  # For each fit: explaining and storing it.
_REAL_DATA = 1.5  # Fits to real cohorts took about this multiple of those to simulated ones.
_MEASURING, _MEASURING_1000_PATIENTS = 0.3, 0.03  # For each model and horizon.
_SHARING = 0.85  # N cores are N to this power times as fast as one; two measured 1.8.
_MARGIN = 2  # Other computers and other data differ by about this factor, either way.

_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_ROUND_TIMES = [
    *(5, 10, 15, 20, 30, 45),
    *(60 * minutes for minutes in (1, 2, 3, 5, 10, 15, 20, 30, 45)),
    *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 18)),
    *(86_400 * days for days in (1, 2, 3, 5, 10, 20, 50, 100, 1000)),
]


class Duration(NamedTuple):
    """The likely seconds of each stage, by the clock."""

    starting: float
    compiling: float
    fitting: float
    measuring: float
    drawing: float

    @property
    def span(self) -> tuple[int, int]:
        """Round numbers of seconds, between which the whole is likely to lie."""
        last = len(_ROUND_TIMES) - 1
        below = bisect_right(_ROUND_TIMES, sum(self) / _MARGIN) - 1
        above = bisect_left(_ROUND_TIMES, sum(self) * _MARGIN)
        return _ROUND_TIMES[min(max(below, 0), last - 1)], _ROUND_TIMES[min(above, last)]

    def phrase(self) -> Message:
        """Such as "2 to 10 minutes"."""
        (low, low_unit), (high, unit) = map(_counted, self.span)
        first = low if low_unit == unit else message(f"running_time.{low_unit}", n=low)
        return message("running_time.span", low=first, high=message(f"running_time.{unit}", n=high))


def estimate_duration(plan: Plan, jobs: int | None = None) -> Duration:
    """For a run from the start on this computer, with so many cores or else all of them."""
    target = plan.cohort.outcome.target
    costs = {name: _cost_of(name, bool(target.horizons)) for name in plan.recipes}
    # A competing event has a model of its own, as has each further class.
    n_equations = 2 if target.competing else len(target.classes) - 1
    scales = {
        name: n_equations * _budget(costs[name], recipe.own_parameters(), own_fields(type(recipe)))
        for name, recipe in plan.recipes.items()
    }
    n_columns = count_parameters(plan.cohort)
    fits = [
        _KEEPING + scales[fit.recipe] * _seconds(costs[fit.recipe], fit, n_columns)
        for fit in plan.fits
    ]
    n_cores = max(min(jobs or cpu_count(), cpu_count(), len(fits)), 1)
    kernels = {kernel for cost in costs.values() for kernel in cost.kernels}
    n_measured = len(plan.recipes) * max(len(target.horizons), 1)
    thousands = sum(len(cohort.ids) for cohort in plan.cohorts.each) / 1000
    return Duration(
        starting=_STARTING + (_STARTING_WORKERS if n_cores > 1 else 0),
        compiling=sum(_COMPILING[kernel] for kernel in kernels if not is_compiled(kernel)),
        fitting=_REAL_DATA * max(sum(fits) / n_cores**_SHARING, *fits),
        measuring=n_measured * (_MEASURING + _MEASURING_1000_PATIENTS * thousands),
        drawing=_DRAWING,
    )


def _cost_of(recipe: str, is_timed: bool) -> Cost:
    """A recipe of the user's own is taken to be like the default."""
    if is_timed and recipe in _OF_FOLLOW_UP:
        return _OF_FOLLOW_UP[recipe]
    cost = _OF_CLASSES.get(recipe, _OF_CLASSES["auto"]._replace(kernels=(), budget=()))
    if not is_timed:
        return cost
    a, b, c, d = map(sum, zip(cost.terms, _OF_FOLLOW_UP["cox"].terms, strict=True))
    return cost._replace(terms=(a, b, c, d))  # A Cox model first tells it who had the event.


def _budget(cost: Cost, given: Mapping[str, Any], declared: Mapping[str, Any]) -> float:
    """The work that a recipe's parameters ask for, as a multiple of what its defaults do."""
    return math.prod(given[name] / declared[name][1] for name in cost.budget if name in declared)


def _seconds(cost: Cost, fit: Fit, n_columns: int) -> float:
    rows, columns = len(fit.fold.train) / 1000, n_columns / 1000
    always, by_row, by_column, by_cell = cost.terms
    seconds = always + by_row * rows + by_column * columns + by_cell * rows * columns
    return seconds * cost.compared if fit.compare else seconds


def _counted(seconds: int) -> tuple[int, str]:
    unit = next(unit for unit, length in _UNITS.items() if seconds >= length)
    return seconds // _UNITS[unit], unit
