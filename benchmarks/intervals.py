"""How often 95% intervals from cross-validation hold the final model's true performance.

    python -m benchmarks.intervals [--cohorts 1000] [--repeats 5]

Ridge logistic regression on 20 normal features is validated with 5 stratified folds. The paired
difference is against the same model on the first 10 features. The truth is the performance, in
the whole population, of the model fitted on the whole cohort. An "exact" interval is the estimate
plus or minus the fixed amount that, in hindsight, holds the truth in 95% of a setting's cohorts.
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import expit, logit
from scipy.stats import t as student
from threadpoolctl import threadpool_limits

from prognofuse.measure import auc
from prognofuse.outcomes.base import Prediction
from prognofuse.outcomes.classes import Classes
from prognofuse.outcomes.held_out import HeldOut

FOLDS, FEATURES, PENALTY = 5, 20, 20.0
MEASURES = ("AUC", "Brier", "AUC difference")
METHODS = ("folds", "patients", "Nadeau-Bengio", "ours", "1.3 x Nadeau-Bengio")


def fit_ridge(X, y):
    design = np.column_stack([np.ones(len(X)), X])
    penalty = np.diag([0.0] + [PENALTY] * X.shape[1])
    beta = np.zeros(design.shape[1])
    for _ in range(4):
        p = expit(design @ beta)
        curvature = (design.T * (p * (1 - p))) @ design + penalty
        beta += np.linalg.solve(curvature, design.T @ (y - p) - penalty @ beta)
    return lambda new: expit(beta[0] + new[:, : X.shape[1]] @ beta[1:])


def cross_validate(X, y, folds):
    risks = np.empty(folds.shape)
    for repeat, fold in product(range(len(folds)), range(FOLDS)):
        test = folds[repeat] == fold
        risks[repeat, test] = fit_ridge(X[~test], y[~test])(X[test])
    risks = np.stack([1 - risks, risks], axis=2)
    outcome, shares = Classes("y", ("0", "1"), y.astype(np.intp)), np.full(risks.shape[1:], 0.5)
    repeats = [
        Prediction(outcome, r, shares, np.ones(len(y)), f)
        for r, f in zip(risks, folds, strict=True)
    ]
    return HeldOut(repeats, None, FOLDS)


def our_intervals(full, small, sampling):
    areas = full.statistics("auc")
    return [
        sampling.interval(Classes.metrics["auc"], areas),
        sampling.interval(Classes.metrics["brier"], full.statistics("brier")),
        sampling.difference(Classes.metrics["auc"], areas, small.statistics("auc")),
    ]


def intervals(X, y, repeats, rng):
    """Limits, as methods x measures x (low, high)."""
    folds = np.empty((repeats, len(y)), dtype=np.intp)
    for row in folds:
        row[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % FOLDS
    full, small = cross_validate(X, y, folds), cross_validate(X[:, :10], y, folds)

    scores = []
    for repeat, fold in product(range(repeats), range(FOLDS)):
        test = folds[repeat] == fold
        p, q = full.repeats[repeat].values[test, 1], small.repeats[repeat].values[test, 1]
        area = auc(y[test], p)
        scores.append([area, np.mean((y[test] - p) ** 2), area - auc(y[test], q)])
    count, mean = len(scores), np.mean(scores, axis=0)
    spread = student.ppf(0.975, count - 1) * np.std(scores, axis=0, ddof=1)
    plain, corrected = (
        mean[:, None] + np.outer(spread * np.sqrt(1 / count + extra), [-1, 1])
        for extra in (0, 1 / (FOLDS - 1))
    )
    patients, ours = (
        np.array(our_intervals(full, small, sampling))[:, 1:]
        for sampling in (replace(full.sampling, n_folds=1), full.sampling)
    )
    widened = mean[:, None] + 1.3 * (corrected - mean[:, None])
    return np.array([plain, patients, corrected, ours, widened])


def truth(X, y, population, true_risk):
    """Each member of the population counts as a case and as a control, by the true risk."""
    p, q = fit_ridge(X, y)(population), fit_ridge(X[:, :10], y)(population)
    outcome, weights = np.repeat([1, 0], len(p)), np.append(true_risk, 1 - true_risk)
    area, smaller = (auc(outcome, np.tile(risk, 2), weights) for risk in (p, q))
    return [area, np.mean((p - true_risk) ** 2 + true_risk * (1 - true_risk)), area - smaller]


def simulate(n, signal, rate, cohorts, repeats):
    """Coverage and mean width, each as methods x measures, and each measure's exact width."""
    rng = np.random.default_rng([n, signal, int(100 * rate)])
    beta = np.zeros(FEATURES)
    beta[3:13] = signal / np.sqrt(10)
    population = rng.normal(size=(10_000, FEATURES))
    true_risk = expit(logit(rate) + population @ beta)
    held, widths, errors = [], [], []
    for _ in range(cohorts):
        X = rng.normal(size=(n, FEATURES))
        y = (rng.random(n) < expit(logit(rate) + X @ beta)).astype(np.intp)
        low, high = np.moveaxis(intervals(X, y, repeats, rng), 2, 0)
        target = truth(X, y, population, true_risk)
        held.append((low <= target) & (target <= high))
        widths.append(high - low)
        errors.append(np.abs((low[0] + high[0]) / 2 - target))
    return np.mean(held, axis=0), np.mean(widths, axis=0), 2 * np.quantile(errors, 0.95, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    print("| Base risk | n | Signal | Measure |", " | ".join(METHODS), "| Width ratio | Exact |")
    print("| --- " * 11 + "|")
    coverages, ratios, exact_ratios = [], [], []
    for rate, n, signal in product((0.5, 0.3), (100, 500), (0, 1)):
        coverage, width, exact = simulate(n, signal, rate, options.cohorts, options.repeats)
        coverages.append(coverage[3])
        ratios.append(width[3] / width[2])
        exact_ratios.append(exact / width[2])
        for index, name in enumerate(MEASURES):
            cells = [f"{rate:.0%}", str(n), "yes" if signal else "no", name]
            cells += [f"{share:.1%}" for share in coverage[:, index]]
            cells += [f"{each[-1][index]:.2f}" for each in (ratios, exact_ratios)]
            print("|", " | ".join(cells), "|", flush=True)
    print(f"\nLeast coverage: {np.min(coverages):.1%} (target: at least 90%)")
    print(f"Mean width over Nadeau-Bengio's: {np.mean(ratios):.2f} (target: at most 1.3)")
    means = zip(MEASURES, np.mean(ratios, axis=0), np.mean(exact_ratios, axis=0), strict=True)
    for name, ours, exact in means:
        print(f"  {name}: {ours:.2f}; an exact interval's is {exact:.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
