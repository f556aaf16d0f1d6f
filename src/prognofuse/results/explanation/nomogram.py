"""A logistic equation as scales of points."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from prognofuse.measure.statistic import Floats
from prognofuse.results import schema

_MOST_AXES, _STEPS = 15, 8
_RISKS = np.array([0.001, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.98, 0.99, 0.999])


@dataclass(frozen=True)
class Effect:
    """What one column adds to the log odds."""

    column: str
    view: str
    levels: tuple[str, ...]
    coefficients: Floats  # one for each level, or one for a number
    values: Floats  # the cohort's, with empty cells filled

    @property
    def contributions(self) -> Floats:
        if self.levels:
            return self.coefficients[self.values.astype(np.intp)]
        return self.coefficients[0] * self.values


def nomogram(effects: list[Effect], intercept: float) -> schema.Nomogram | None:
    # Axes are first drawn in log odds, and then moved and stretched into points.
    axes = _axes(effects)
    logits = [np.array([tick.points for tick in axis.ticks]) for axis in axes]
    per_point = max(map(np.ptp, logits), default=0) / 100
    if per_point < 1e-12:
        return None
    at_zero = intercept + sum(values.min() for values in logits)
    max_total = sum(map(np.ptp, logits)) / per_point

    def in_points(axis: schema.Axis, lowest: float) -> schema.Axis:
        ticks = [
            tick.model_copy(update={"points": (tick.points - lowest) / per_point})
            for tick in axis.ticks
        ]
        return axis.model_copy(update={"ticks": ticks})

    low, high = expit([at_zero, at_zero + max_total * per_point])
    risks = _RISKS[(low <= _RISKS) & (high >= _RISKS)]
    if len(risks) < 4:
        risks = np.array([risk for risk in _round_steps(low, high) if low < risk < high])
    return schema.Nomogram(
        axes=[in_points(axis, float(each.min())) for axis, each in zip(axes, logits, strict=True)],
        max_total=max_total,
        risk_ticks=[
            schema.RiskTick(risk=risk, points=(logit(risk) - at_zero) / per_point) for risk in risks
        ],
        logit_at_zero=at_zero,
        logit_per_point=per_point,
    )


def _axes(effects: list[Effect]) -> list[schema.Axis]:
    """An axis for each column; the widest views collapse until the axes fit on a page."""
    views: dict[str, list[Effect]] = {}
    for effect in effects:
        views.setdefault(effect.view, []).append(effect)
    widths = [len(members) for members in views.values()]
    widest = max(widths)  # Views of equal width are treated alike.
    while widest > 1 and sum(width if width <= widest else 1 for width in widths) > _MOST_AXES:
        widest = max((width for width in widths if width < widest), default=1)

    axes = []
    for view, members in views.items():
        if len(members) > widest:
            ticks = _number_ticks(np.sum([each.contributions for each in members], axis=0), 1)
            size = len(members)
            axes.append(
                schema.Axis(name=view, view=view, kind="score", n_columns=size, ticks=ticks)
            )
        else:
            axes.extend(map(_axis, members))
    return axes


def _axis(effect: Effect) -> schema.Axis:
    if effect.levels:
        pairs = zip(effect.levels, effect.coefficients, strict=True)
        ticks = [schema.Tick(label=level, value=None, points=value) for level, value in pairs]
    else:
        ticks = _number_ticks(effect.values, effect.coefficients[0])
    return schema.Axis(
        name=effect.column,
        view=effect.view,
        kind="category" if effect.levels else "number",
        n_columns=1,
        ticks=ticks,
    )


def _number_ticks(values: Floats, slope: float) -> list[schema.Tick]:
    """Round values that span all but the most extreme patients."""
    low, high = np.quantile(values, [0.005, 0.995], method="nearest")
    if low == high:
        low, high = values.min(), values.max()
    marks = _round_steps(low, high, whole=not (values % 1).any())
    return [schema.Tick(label=f"{mark:.12g}", value=mark, points=slope * mark) for mark in marks]


def _round_steps(low: float, high: float, *, whole: bool = False) -> list[float]:
    """Evenly spaced round numbers from at most `low` to at least `high`."""
    if low == high:
        return [low]
    least = max((high - low) / _STEPS, 1.0 if whole else 0.0)
    power = 10 ** np.floor(np.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)
    multiples = range(int(np.floor(low / step)), int(np.ceil(high / step)) + 1)
    return [float(f"{multiple * step:.12g}") for multiple in multiples]
