"""How often 95% intervals hold the truth, in small and censored cohorts.

    python -m benchmarks.coverage [--cohorts 1000] [--settings NAME,...] [--seed 3]

The models are the estimators of `logistic` and `cox`. The first chooses its own penalty, and so
does the second in `censored_once`; elsewhere it is fixed, which saves most of the time. The truth
is the performance in the population: of the model fitted on everyone after cross-validation, and
of the tested model after a hold-out. An interval that is not given counts as a miss.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

from benchmarks.survival.measures import SETTINGS as FOLLOW_UPS
from benchmarks.survival.measures import outcome_of, true_auc
from prognofuse.learn.ridge import RidgeLogistic
from prognofuse.learn.survival.cox import RidgeCox
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.measure.logistic import LogisticProblem
from prognofuse.measure.risks.calibration import log_odds
from prognofuse.measure.stability import probe_rows
from prognofuse.measure.survival.concordance import harrell_c
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.classes import Classes
from prognofuse.outcomes.held_out import HeldOut
from prognofuse.results.folds import FoldResult
from prognofuse.results.performance.scoring import held_out

LEAST, MOST = 0.93, 0.99
MEASURES = ("c_index", "auc", "calibration_slope", "observed_expected")
FOLDS, POPULATION = 5, 10_000
_EFFECTS = np.array([0.8, 0.6, 0.4, 0.0, 0.0])

Predict = Callable[[np.ndarray], np.ndarray]


class Trial(NamedTuple):
    held: HeldOut
    truth: dict[str, float]


class Design(NamedTuple):
    repeats: int = 1
    tested: int = 0  # If not 0, so many of the last rows are a hold-out.

    def run(
        self,
        fit: Callable[[np.ndarray], Predict],
        X: np.ndarray,
        outcome: Outcome,
        rng: np.random.Generator,
        groups: np.ndarray | None = None,
    ) -> tuple[HeldOut, Predict]:
        """The held-out predictions, and the model that their intervals are about."""
        rows, folds = np.arange(len(X)), []
        for repeat in range(self.repeats):
            labels = self._labels(outcome.strata(), groups, rng)
            for number in range(labels.max() + 1):
                train, test = rows[labels != number], rows[labels == number]
                predict, reference = fit(train), outcome.take(train).reference()
                values, probe = predict(X[test]), predict(X[probe_rows(train, test)])
                folds.append(FoldResult(repeat, number, test, values, reference, 0, probe=probe))
        return held_out(outcome, folds, groups), predict if self.tested else fit(rows)

    def _labels(self, y: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator):
        labels = np.full(len(y), -1)
        if self.tested:
            labels[-self.tested :] = 0
        elif groups is None:
            labels[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % FOLDS
        else:
            splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=rng.integers(2**31))
            for number, (_, test) in enumerate(splitter.split(y, y, groups)):
                labels[test] = number
        return labels


def true_slope(risk: np.ndarray, true_risk: np.ndarray) -> float:
    score = log_odds(risk)
    design = np.stack([np.ones(len(score)), (score - score.mean()) / score.std()])
    fit = LogisticProblem(design, true_risk[None], np.ones(len(risk))).solve(stop_below=1e-3)
    return fit.coefficients[0, 1] / score.std()


def classes(
    rng: np.random.Generator,
    parts: list[tuple[int, int]],
    design: Design,
    signal: float = 1.0,
    copies: int = 1,
    n_columns: int = len(_EFFECTS),
) -> Trial:
    """Each of `parts` is so many patients, of whom so many have the event.

    With `copies`, a patient has that many rows, with one outcome and correlated predictors.
    Columns beyond the first three are noise.
    """
    rate = sum(events for _, events in parts) / sum(n for n, _ in parts)
    population, true_risk = _population(rate, signal, n_columns)
    y = np.concatenate([np.arange(n) < events for n, events in parts]).astype(np.intp)
    groups, y = np.repeat(np.arange(len(y)), copies), np.repeat(y, copies)
    own, shared = rng.normal(size=(2, len(y), n_columns))
    # Normal predictors that are shifted by the effects in cases make the logistic model true.
    X = np.sqrt(0.3) * own + np.sqrt(0.7) * shared[groups]
    X[:, : len(_EFFECTS)] += np.outer(y, signal * _EFFECTS)
    groups = groups if copies > 1 else None

    def fit(rows: np.ndarray) -> Predict:
        model = RidgeLogistic(random_state=0)
        return model.fit(X[rows], y[rows], groups=None if groups is None else groups[rows]).node_

    held, predict = design.run(fit, X, Classes("y", ("0", "1"), y), rng, groups)
    risk = predict(population)[:, 1]
    truth = {"auc": true_auc(risk, true_risk), "calibration_slope": true_slope(risk, true_risk)}
    return Trial(held, truth)


@cache
def _population(rate: float, signal: float, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    effects = np.pad(signal * _EFFECTS, (0, n_columns - len(_EFFECTS)))
    X = rng.normal(size=(POPULATION, len(effects)))
    X[: round(rate * POPULATION)] += effects
    return X, expit(np.log(rate / (1 - rate)) + X @ effects - effects @ effects / 2)


def follow_up(
    rng: np.random.Generator,
    name: str,
    n: int,
    design: Design,
    by_site: bool = False,
    penalty: float | None = 5.0,
) -> Trial:
    known, new = FOLLOW_UPS[name](n, rng), _followed_population(name)
    outcome, y = outcome_of(known, by_site=by_site), as_follow_up(known.y)
    used = slice(3 if by_site else 4)
    X = known.frame.to_numpy(float)[:, used]

    def fit(rows: np.ndarray) -> Predict:
        linear, incidence = (
            RidgeCox(penalty=penalty, n_splits=2 if penalty else 10, random_state=0)
            .fit(X[rows], y[rows])
            .node_.parts
        )
        return lambda new: incidence.reporting(outcome.target.times)(linear(new))

    held, predict = design.run(fit, X, outcome, rng)
    score, risk = predict(new.frame.to_numpy(float)[:, used]).T
    time, status = (new.y[column].to_numpy() for column in ("time", "status"))
    one_fold = np.zeros(len(time), dtype=np.intp)
    truth = {
        "c_index": harrell_c(time, status, score, np.ones(len(time)), one_fold).value,
        "auc": true_auc(risk, new.risk()),
        "calibration_slope": true_slope(risk, new.risk()),
        "observed_expected": new.risk().mean() / risk.mean(),
    }
    return Trial(held, truth)


@cache
def _followed_population(name: str):
    return FOLLOW_UPS[name](POPULATION, np.random.default_rng(0))


ONCE, TWICE = Design(), Design(repeats=2)
SETTINGS: dict[str, Callable[[np.random.Generator], Trial]] = {
    "ten_events": partial(classes, parts=[(100, 10)], design=Design(repeats=5)),
    "ten_events_once": partial(classes, parts=[(100, 10)], design=ONCE),
    "ten_events_tested": partial(classes, parts=[(300, 30), (100, 10)], design=Design(tested=100)),
    "noise": partial(classes, parts=[(100, 30)], design=ONCE, signal=0),
    "groups_once": partial(classes, parts=[(60, 20)], design=ONCE, copies=3),
    "wide_once": partial(classes, parts=[(200, 70)], design=ONCE, n_columns=60),
    "large_once": partial(classes, parts=[(1500, 400)], design=ONCE),
    "small_holdout": partial(classes, parts=[(120, 40), (30, 10)], design=Design(tested=30)),
    "small_holdout_strong": partial(
        classes, parts=[(120, 40), (30, 10)], design=Design(tested=30), signal=1.7
    ),
    "censored": partial(follow_up, name="plain", n=300, design=TWICE),
    "censored_once": partial(follow_up, name="plain", n=300, design=ONCE, penalty=None),
    "censored_holdout": partial(follow_up, name="plain", n=400, design=Design(tested=120)),
    "competing": partial(follow_up, name="plain_competing", n=300, design=TWICE),
    "later_drug": partial(follow_up, name="later_drug", n=500, design=TWICE),
    "sick_leave_early": partial(follow_up, name="sick_leave_early", n=500, design=TWICE),
    "unequal_sites": partial(follow_up, name="unequal_sites", n=500, design=TWICE, by_site=True),
    "risky_short_site_holdout": partial(
        follow_up, name="risky_short_site", n=800, design=Design(tested=300), by_site=True
    ),
}


def coverage(setting: str, cohorts: int, seed: int) -> pd.Series:
    """For each measure, the share of cohorts whose interval holds the truth."""
    held = []
    for cohort in range(cohorts):
        trial = SETTINGS[setting](np.random.default_rng([cohort, seed]))
        found = trial.held.measure(trial.truth)
        held.append({k: found[k].low <= true <= found[k].high for k, true in trial.truth.items()})
    return pd.DataFrame(held).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=1000)
    parser.add_argument("--settings", default=",".join(SETTINGS))
    parser.add_argument("--seed", type=int, default=3, help="the limits were chosen on 1 and 2")
    asked, missed = parser.parse_args(), []
    print("| Setting | C | AUC | Calibration slope | Observed/expected |")
    print("| --- " * 5 + "|")
    for setting in asked.settings.split(","):
        shares = coverage(setting, asked.cohorts, asked.seed)
        cells = [f"{shares[name]:.1%}" if name in shares else "" for name in MEASURES]
        print(f"| `{setting}` | {' | '.join(cells)} |", flush=True)
        judged = shares.drop("observed_expected", errors="ignore")
        missed += [f"{name} in {setting}" for name, x in judged.items() if not LEAST <= x <= MOST]
    if missed:
        raise SystemExit(f"Outside {LEAST:.0%} to {MOST:.0%}: {', '.join(missed)}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
