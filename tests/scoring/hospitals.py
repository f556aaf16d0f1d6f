"""Made-up patients, and the models that a study saves of them."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from prognofuse import run_study
from prognofuse.cohort import read_new_patients
from prognofuse.cohort.reading.adjustments import Adjustments
from prognofuse.results.model_card import read_card
from prognofuse.scoring.predict import score


def ward(n=300, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "patient_id": [f"W{seed}-{i}" for i in range(n)],
            "age": rng.uniform(25, 70, n).round(),
            "sex": rng.choice(["F", "M"], n),
            "creatinine": rng.lognormal(4.4, 0.3, n).round(1),
            "AFP": rng.lognormal(3, 2, n).round(2) + 0.1,
            "marker": rng.lognormal(0, 0.5, n).round(3),
            "stage": rng.choice(["Ⅱ期", "Ⅲ期", "Ⅳ期"], n, p=[0.3, 0.5, 0.2]),
            "smoker": rng.integers(0, 2, n),
            "nodes": rng.poisson(3, n),
            "weight change": rng.normal(2, 3, n).round(1),
        }
    )
    score = 0.04 * (table.age - 50) + 0.4 * (table.nodes - 3) - 1.5 * (table.stage == "Ⅱ期")
    return table.assign(died=1 * (rng.random(n) < expit(score)))


@cache
def ward_model():
    """The model of `ward()`, and its card."""
    plan = {"models": ["logistic"], "folds": 2, "repeats": 1, "jobs": 1, "progress": False}
    model = run_study(ward(), outcome="died", **plan).model
    return model, read_card(model, "model.prognofuse")


def scores_of(table, *, card=True, **settings):
    model, own_card = ward_model()
    adjustments = Adjustments.parse(model.columns, **settings)
    patients = read_new_patients([], model.inputs, frames={"new": table}, adjustments=adjustments)
    return score(model, own_card if card else None, patients)


def followed(n=600, seed=0, *, speed=1.0, strength=1.0, competing=False):
    """Patients with months of follow-up, which a useless drug shortens, and their true risks."""
    rng = np.random.default_rng(seed)
    x, drug = rng.normal(size=(2, n)).round(3), rng.integers(0, 2, n)
    event = speed * 0.012 * np.exp(strength * (0.6 * x[0] + 0.4 * x[1]))
    total = event + (0.012 * np.exp(0.5 * x[0]) if competing else 0)
    ended, seen = (
        rng.exponential(1 / total),
        np.where(drug, rng.uniform(6, 48, n), rng.uniform(30, 90, n)),
    )
    cause = np.where(rng.random(n) < event / total, "relapse", "death")
    table = pd.DataFrame(
        {
            "patient_id": [f"F{seed}-{i}" for i in range(n)],
            "a": x[0],
            "b": x[1],
            "drug": drug,
            "months": np.minimum(ended, seen).round(2) + 0.01,
            "status": np.where(ended <= seen, cause, "censored"),
        }
    )
    return table, lambda time: event / total * -np.expm1(-total * time)


@cache
def timed_model(recipe="cox", competing=False):
    table = followed(900, speed=0.5, competing=competing)[0]
    plan = {"models": [recipe], "folds": 2, "repeats": 1, "jobs": 1, "progress": False}
    plan |= {"competing": ["death"]} if competing else {}
    return run_study(
        table, outcome="status", positive="relapse", time="months", horizon=[36, 12], **plan
    ).model
