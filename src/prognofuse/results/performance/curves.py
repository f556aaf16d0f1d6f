"""The four standard plots of a risk model, on grids that reveal no patient's risk."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from prognofuse.measure.intervals import Sampling
from prognofuse.measure.risks.calibration import smooth_rate
from prognofuse.measure.risks.decisions import decision_curve, net_benefits
from prognofuse.measure.risks.discrimination import roc_curve
from prognofuse.measure.risks.question import Question
from prognofuse.measure.statistic import Flags, Floats, Statistic, weighted_mean
from prognofuse.results import schema
from prognofuse.results.performance.scoring import estimate

_FALSE_POSITIVE_RATES = np.arange(101) / 100
_THRESHOLDS = np.arange(1, 100) / 100
_SMOOTH_POINTS = 41
_HISTOGRAM_BINS = 20
_PATIENTS_PER_BIN, _MOST_BINS = 25, 10
_UNKNOWN = schema.Curves(  # Where follow-up ends before the horizon.
    roc=schema.Roc(false_positive_rate=[], sensitivity=[]),
    calibration=schema.Calibration(
        bins=[],
        smooth_risk=[],
        smooth_observed=[],
        mean_risk=None,
        observed_rate=None,
        mean_error=None,
    ),
    decision=schema.Decision(thresholds=[], net_benefit=[], treat_all=[]),
    distribution=schema.Distribution(edges=[], with_outcome=[], without_outcome=[]),
)


def curves(repeats: Sequence[Question], sampling: Sampling) -> schema.Curves:
    """The curves of one question. Repeats count equally."""
    if not repeats[0].weights.any():
        return _UNKNOWN
    event = np.concatenate([question.event for question in repeats])
    risk = np.concatenate([question.risk for question in repeats])
    weights = np.concatenate([question.weights for question in repeats])
    benefits = np.mean([net_benefits(question, _THRESHOLDS) for question in repeats], axis=0)
    return schema.Curves(
        roc=roc(repeats),
        calibration=_calibration(repeats, event, risk, weights, Sampling(sampling.groups)),
        decision=schema.Decision(
            thresholds=_THRESHOLDS.tolist(),
            net_benefit=_rounded(benefits),
            treat_all=_rounded(decision_curve(event, np.ones(len(risk)), weights, _THRESHOLDS)),
        ),
        distribution=_distribution(event, risk, weights),
    )


def roc(questions: Iterable[Question]) -> schema.Roc:
    """The mean curve over folds and these questions; empty if no fold holds both outcomes."""
    rates = _FALSE_POSITIVE_RATES
    drawn = [roc_curve(q.event, q.risk, q.weights, q.folds, rates) for q in questions]
    drawn = [curve for curve in drawn if not np.isnan(curve[0])]
    if not drawn:
        return schema.Roc(false_positive_rate=[], sensitivity=[])
    return schema.Roc(false_positive_rate=rates.tolist(), sensitivity=_rounded(np.mean(drawn, 0)))


def _calibration(
    repeats: Sequence[Question], event: Flags, risk: Floats, weights: Floats, sampling: Sampling
) -> schema.Calibration:
    """The arrays are the repeats', end to end."""
    grid, smooth, error = np.empty(0), np.empty(0), None
    low, high = np.quantile(risk[weights > 0], [0.01, 0.99])
    if high - low > 0.01 and np.count_nonzero(weights) >= 20 * len(repeats):
        grid = np.linspace(low, high, _SMOOTH_POINTS)
        smooth = np.clip(smooth_rate(event, risk, weights, grid), 0, 1)
        error = np.average(np.abs(np.interp(risk, grid, smooth - grid)), weights=weights)
    return schema.Calibration(
        bins=_bins(repeats, event, risk, weights, sampling),
        smooth_risk=_rounded(grid),
        smooth_observed=_rounded(smooth),
        mean_risk=float(np.mean([np.average(q.risk, weights=q.everyone) for q in repeats])),
        observed_rate=np.average(event, weights=weights),
        mean_error=error,
    )


def _bins(
    repeats: Sequence[Question], event: Flags, risk: Floats, weights: Floats, sampling: Sampling
) -> list[schema.CalibrationBin]:
    """Bins hold every patient, but there are only as many as the known outcomes can fill."""
    known = int(np.count_nonzero(weights)) // len(repeats)
    count = int(np.clip(known // _PATIENTS_PER_BIN, min(3, known // 5 + 1), _MOST_BINS))
    positions = np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)
    bins = []
    for position in np.unique(positions[weights > 0]):
        inside = positions == position
        rate = weighted_mean(event, weights * inside)
        # A patient's repeats are one observation, not several.
        parts = zip(repeats, np.split(rate.influence, len(repeats)), strict=True)
        shares = [q.account(replace(rate, influence=part)).influence for q, part in parts]
        rate = Statistic(rate.value, np.sum(shares, axis=0), max(1, rate.size / len(repeats)))
        bins.append(
            schema.CalibrationBin(
                n=max(1, round(inside.sum() / len(repeats))),
                mean_risk=np.average(risk, weights=weights * inside),
                observed=estimate(sampling.rate(rate)),
            )
        )
    return bins


def _distribution(event: Flags, risk: Floats, weights: Floats) -> schema.Distribution:
    top = next(limit for limit in (0.1, 0.2, 0.5, np.inf) if risk.max() <= limit)
    edges = np.linspace(0, min(top, 1), _HISTOGRAM_BINS + 1)
    counts = [np.histogram(risk, edges, weights=weights * side)[0] for side in (event, ~event)]
    cases, controls = (_rounded(count / (count.sum() or 1)) for count in counts)
    return schema.Distribution(edges=_rounded(edges), with_outcome=cases, without_outcome=controls)


def _rounded(values: Floats) -> list[float]:
    return np.round(values, 6).tolist()
