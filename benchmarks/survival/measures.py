"""The reported AUC against that in new patients: `python -m benchmarks.survival.measures`.

Each cohort is cross-validated once in five folds. The new patients are scored by the model that
was fitted on the whole cohort, against their true risks. "Plain" is the AUC with one Kaplan-Meier
curve of censoring for everyone.
"""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.survival import truth
from benchmarks.survival.truth import HORIZON, Simulated
from prognofuse import make_model
from prognofuse.cohort import Cohort, load_cohort
from prognofuse.cohort.reading.follow_up import with_follow_up_strata
from prognofuse.measure import auc
from prognofuse.outcomes.target import Target
from prognofuse.outcomes.time_to_event.kind import TimeToEvent
from prognofuse.results.folds import FoldResult
from prognofuse.results.performance.scoring import held_out
from prognofuse.settings import CohortSpec

MOST_OFF = 0.02


def plain(n: int, rng: np.random.Generator) -> Simulated:
    """Half are censored before the horizon, for no reason."""
    return truth.follow(rng, rng.random(n) < 0.5, rng.uniform(6, 108, n))


def plain_competing(n: int, rng: np.random.Generator) -> Simulated:
    """The same, with death from other causes."""
    return truth.follow(rng, rng.random(n) < 0.5, rng.uniform(6, 108, n), death_rate=0.008)


def sick_leave_early(n: int, rng: np.random.Generator) -> Simulated:
    """The strongest predictor of the event also predicts loss to follow-up."""
    everyone = truth.follow(rng, rng.random(n) < 0.5, np.full(n, np.inf))
    followed = rng.exponential(80 * np.exp(-0.8 * everyone.frame["x1"]))
    return _censored(everyone, np.minimum(followed, 120))


def risky_short_site(n: int, rng: np.random.Generator) -> Simulated:
    """The marked site has twice the hazard, and all its follow-up ends before the horizon."""
    everyone = truth.follow(rng, marked := rng.random(n) < 0.5, np.full(n, np.inf))
    ratio = np.where(marked, 2.0, 1.0)
    everyone = everyone._replace(
        uncensored=everyone.uncensored.assign(time=lambda frame: frame["time"] / ratio),
        rates=everyone.rates * ratio[:, None],
    )
    return _censored(everyone, np.where(marked, rng.uniform(6, 42, n), rng.uniform(48, 120, n)))


SETTINGS = truth.SETTINGS | {
    each.__name__: each for each in (plain, plain_competing, sick_leave_early, risky_short_site)
}


def _censored(everyone: Simulated, followed: np.ndarray) -> Simulated:
    time, status = everyone.uncensored["time"], everyone.uncensored["status"]
    y = {"time": np.minimum(time, followed), "status": np.where(time <= followed, status, 0)}
    return everyone._replace(y=pd.DataFrame(y))


def outcome_of(known: Simulated, *, by_site: bool = False, grid: tuple = ()) -> TimeToEvent:
    """The outcome as a study would hold it. The marker is a predictor, or else names the site."""
    time, status = (known.y[name].to_numpy() for name in ("time", "status"))
    outcome = TimeToEvent("status", "time", time, status, Target.of_time_to_event([HORIZON], grid))
    template = _template()
    columns = {k: v for k, v in template.columns.items() if not (by_site and k == "marker")}
    cohort = replace(
        template,
        ids=np.arange(len(time)).astype(str),
        frame=known.frame.astype(float),
        columns=columns,
        outcome=outcome,
        sites=known.frame["marker"].to_numpy().astype(str) if by_site else None,
    )
    return with_follow_up_strata(cohort).outcome


@cache
def _template() -> Cohort:
    """Reading a table takes longer than a fit, so it is done once."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 4)))
    frame.columns = ["x1", "x2", "x3", "marker"]
    return load_cohort(CohortSpec.parse({"outcome": "y"}), {"table": frame.assign(y=[0, 1] * 25)})


def true_auc(risk: np.ndarray, true_risk: np.ndarray) -> float:
    """Each patient counts as a case and as a control, by the true risk."""
    weights = np.append(true_risk, 1 - true_risk)
    return auc(np.repeat([1, 0], len(risk)), np.tile(risk, 2), weights)


def errors(recipe: str, setting: str, n: int, seed: int) -> dict[str, float]:
    """The AUC in new patients, and how far from it the reported and the plain one are."""
    rng = np.random.default_rng(seed)
    known, new = SETTINGS[setting](n, rng), SETTINGS[setting](20_000, rng)
    outcome = outcome_of(known)

    def predict(train: np.ndarray, frame: pd.DataFrame) -> np.ndarray:
        model = make_model(recipe, kind="time-to-event", horizon=HORIZON, random_state=seed)
        model.fit(known.frame.iloc[train], known.y.iloc[train])
        return np.column_stack([model.predict(frame), model.predict_risk(frame, [HORIZON])])

    splits = StratifiedKFold(5, shuffle=True, random_state=seed).split(known.y, outcome.strata())
    folds = [
        FoldResult(0, k, test, predict(train, known.frame.iloc[test]), outcome.reference(), 0)
        for k, (train, test) in enumerate(splits)
    ]
    true = true_auc(predict(np.arange(n), new.frame)[:, 1], new.risk())
    reported, unstratified = (
        held_out(each, folds, None).measure(["auc"])["auc"].estimate
        for each in (outcome, replace(outcome, follow_up_strata=None))
    )
    return {"true": true, "reported": reported - true, "plain": unstratified - true}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default=",".join(truth.DEFAULTS))
    parser.add_argument("--settings", default=",".join(SETTINGS))
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--patients", type=int, default=3000)
    asked, missed = parser.parse_args(), []
    print(
        "| Recipe | Setting | AUC in new patients | Reported, less that (SE) | Plain, less that |"
    )
    print("| --- " * 5 + "|")
    for recipe in asked.models.split(","):
        for setting in asked.settings.split(","):
            seeds = range(asked.cohorts)
            found = pd.DataFrame([errors(recipe, setting, asked.patients, s) for s in seeds])
            true, off, plain_off = found.mean()
            cells = f"{true:.3f} | {off:+.3f} ({found['reported'].sem():.3f}) | {plain_off:+.3f}"
            print(f"| `{recipe}` | {setting} | {cells} |", flush=True)
            if abs(off) > MOST_OFF:
                missed.append(f"{recipe} on {setting}")
    if missed:
        raise SystemExit(f"Too far from the truth: {', '.join(missed)}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
