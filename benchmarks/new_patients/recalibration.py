"""Whether recalibration restores true risks: `python -m benchmarks.new_patients.recalibration`.

Models learn where the event is half as fast. For the slope, their predictors also act 1.5 times as
strongly there. Errors are of the mean risk by the horizon, in thirds of the model's own risk.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.survival.truth import HORIZON, SETTINGS, Simulated
from prognofuse import make_model
from prognofuse.applicability.follow_up import at_one_horizon
from prognofuse.cohort import load_cohort
from prognofuse.predictor import Model
from prognofuse.scoring.recalibrate import fitter, learnt_one_horizon
from prognofuse.settings import CohortSpec


def elsewhere(known: Simulated, strength: float, rng: np.random.Generator) -> pd.DataFrame:
    """Follow-up of the same patients under other hazards of the event."""
    event, rival = known.rates.T
    typical = np.median(event)
    event = typical / 2 * (event / typical) ** strength
    ended, followed = rng.exponential(1 / (event + rival)), rng.uniform(30, 120, len(event))
    cause = np.where(rng.random(len(event)) < event / (event + rival), 1, 2)
    return pd.DataFrame(
        {"time": np.minimum(ended, followed), "status": cause * (ended <= followed)}
    )


def develop(recipe: str, frame: pd.DataFrame, y: pd.DataFrame, seed: int) -> Model:
    if recipe == "two classes":  # As versions 1 and 2 fitted it, without the early-censored.
        known = (y.time >= HORIZON) | (y.status > 0)
        event = (y.status == 1) & (y.time <= HORIZON)
        return (
            make_model("logistic", random_state=seed).fit(frame[known], 1 * event[known]).to_model()
        )
    if recipe == "cox, one cause":
        recipe, y = "cox", y.assign(status=y.status % 2)
    fitted = make_model(recipe, kind="time-to-event", horizon=HORIZON, random_state=seed)
    return fitted.fit(frame, y).to_model()


def errors(recipe: str, setting: str, method: str, n: int, seed: int) -> np.ndarray:
    """Before and after, in each third; and after, at half the horizon."""
    rng = np.random.default_rng(seed)
    old, new, later = (SETTINGS[setting](size, rng) for size in (n, n, 5000))
    saved = develop(recipe, old.frame, elsewhere(old, 1.5 if method == "slope" else 1, rng), seed)
    competing = ["2"] if new.y.status.max() == 2 else []
    spec = CohortSpec(outcome="status", time="time", horizon=[HORIZON], competing=competing)
    cohort = load_cohort(spec, {"all": new.frame.join(new.y)}, columns=saved.columns)
    outcome = cohort.outcome
    if not saved.target.horizons:
        target = outcome.target.of_time_to_event([HORIZON])
        outcome = type(outcome)(
            outcome.name, outcome.time_name, outcome.time, outcome.status, target
        )
    model = (Model.for_target if saved.target.horizons else at_one_horizon)(saved, outcome.target)
    values = model.encode(cohort.frame).values
    risks, by_horizon = model.predict_encoded(values), learnt_one_horizon(saved, outcome)
    fit = fitter(model, outcome, values, risks, method, by_horizon=by_horizon)
    copy = model.model_copy(update={"root": fit(np.arange(n)).root})
    before, after = (each.predict_proba(later.frame)[:, 1] for each in (model, copy))
    thirds = pd.qcut(before, 3, labels=False)
    off = pd.DataFrame({"before": before, "after": after}).sub(later.risk(), axis=0)
    early = copy.predict_risk(later.frame, [HORIZON / 2])[:, 0] - later.risk(HORIZON / 2)
    return np.append(off.groupby(thirds).mean().T, early.mean())


def main(n_cohorts: int, n: int, recipes: list[str]) -> None:
    print("| Model | Setting | Method | Worst third before | After | At half the horizon |")
    print("| --- " * 6 + "|")
    for recipe in recipes:
        for setting in ("later_drug", "unequal_sites", "competing_death"):
            for method in ("intercept", "slope"):
                mean = np.mean([errors(recipe, setting, method, n, s) for s in range(n_cohorts)], 0)
                before, after = (max(part, key=abs) for part in (mean[:3], mean[3:6]))
                cells = f"{before:+.3f} | {after:+.3f} | {mean[6]:+.3f}"
                print(f"| {recipe} | {setting} | {method} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=3)
    parser.add_argument("--patients", type=int, default=3000)
    parser.add_argument("--model", action="append")
    asked = parser.parse_args()
    every = ["cox", "cox, one cause", "logistic", "two classes", "auto"]
    main(asked.cohorts, asked.patients, asked.model or every)
