"""Measures of acting on a risk: the four-fold table, kappa and net benefit."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from prognofuse.measure.risks.question import Question
from prognofuse.measure.statistic import Codes, Flags, Floats, Statistic, weighted_mean


def four_fold(name: str, q: Question) -> Statistic:
    """A measure of the four-fold table. Each is the share of right calls among some rows."""
    among: dict[str, NDArray] = {
        "accuracy": np.ones(len(q.event)),
        "sensitivity": q.event,
        "specificity": ~q.event,
        "precision": q.called,
        "npv": ~q.called,
        "f1": q.event + q.called.astype(np.float64),
    }
    return q.account(weighted_mean(q.event == q.called, q.weights * among[name]))


def net_benefit(q: Question) -> Statistic:
    """True positives per patient, less false positives priced at the cut-off's odds.

    With follow-up, the rate among the treated comes from their own curve where it can (Vickers and
    others, BMC Med Inform Decis Mak 2008;8:53).
    """
    treated, odds = q.risk >= q.cut_off, q.cut_off / np.maximum(1 - q.cut_off, 1e-12)
    if q.followed is not None and q.weights.any() and (own := q.followed.among(treated)):
        q = replace(q, weights=np.where(treated, own.weights, q.everyone), followed=own)
    return q.account(weighted_mean(treated * np.where(q.event, 1, -odds), q.weights))


def net_benefits(q: Question, thresholds: Floats) -> Floats:
    """`net_benefit` at each of these rising thresholds."""
    benefits = decision_curve(q.event, q.risk, q.weights, thresholds)
    if q.followed is not None:
        shares, rates = q.followed.rates_above(q.risk, thresholds)
        own = shares * (rates - (1 - rates) * thresholds / (1 - thresholds))
        benefits = np.where(np.isnan(own), benefits, own)
    return benefits


def decision_curve(event: Flags, risk: Floats, weights: Floats, thresholds: Floats) -> Floats:
    """Net benefit of treating everyone whose risk is at or above each threshold."""
    passed = np.searchsorted(thresholds, risk, side="right")
    true, false = (
        np.cumsum(np.bincount(passed, weights * side, len(thresholds) + 1)[::-1])[::-1][1:]
        for side in (event, ~event)
    )
    return (true - false * thresholds / (1 - thresholds)) / weights.sum()


def confusion(y: Codes, predicted: Codes, n_classes: int, weights: Floats) -> Floats:
    """True classes down, predicted classes across."""
    cells = np.bincount(y * n_classes + predicted, weights, n_classes**2)
    return cells.reshape(n_classes, n_classes).astype(np.float64)


def kappa(y: Codes, predicted: Codes, n_classes: int, weights: Floats) -> Statistic:
    """Cohen's kappa, with the large-sample variance of Fleiss, Cohen and Everitt."""
    if not weights.any():
        return Statistic.unknown(len(y))
    table = confusion(y, predicted, n_classes, weights) / weights.sum()
    true, called = table.sum(axis=1), table.sum(axis=0)
    chance = true @ called
    if chance > 1 - 1e-12:
        return Statistic.unknown(len(y))
    value = float((np.trace(table) - chance) / (1 - chance))
    gradient = ((y == predicted) - (1 - value) * (called[y] + true[predicted])) / (1 - chance)
    return Statistic(value, weighted_mean(gradient, weights).influence, len(y))
