"""Score one model on one cohort's folds, in a process of its own so that memory can be read.

python -m benchmarks.models.worker MODEL COHORT FOLDS SEED...
"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.models.cohorts import Data, load
from benchmarks.models.peers import PEERS
from benchmarks.support import CACHE

FLOOR = 1e-4


def record_path(model: str, cohort: str, seed: int) -> Path:
    return CACHE / "models" / f"{model}.{cohort}.{seed}.json"


def held_out_risks(model: str, data: Data, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    fitting, new, y = data.frame.iloc[train], data.frame.iloc[test], data.y[train]
    if model in PEERS:
        return PEERS[model](fitting, y, new)
    from prognofuse import make_model

    recipe = make_model(model, views=data.views, random_state=0)
    groups = None if data.groups is None else data.groups[train]
    return recipe.fit(fitting, y, groups=groups).predict_proba(new)


def scored_classes(risks: np.ndarray) -> range:
    return range(risks.shape[1] == 2, risks.shape[1])


def auc(y: np.ndarray, risks: np.ndarray) -> float:
    return float(np.mean([roc_auc_score(y == k, risks[:, k]) for k in scored_classes(risks)]))


def log_loss(y: np.ndarray, risks: np.ndarray) -> float:
    return float(-np.log(np.maximum(risks[np.arange(len(y)), y], FLOOR)).mean())


def calibration_slope(y: np.ndarray, risks: np.ndarray) -> float:
    risks = np.clip(risks, FLOOR, 1 - FLOOR)
    logits = np.log(risks / (1 - risks))
    fits = [LogisticRegression(C=1e9).fit(logits[:, [k]], y == k) for k in scored_classes(risks)]
    return float(np.mean([fit.coef_[0, 0] for fit in fits]))


def score(model: str, data: Data, seed: int, n_folds: int) -> dict[str, float | str]:
    folds = data.folds(seed)[:n_folds]
    outcomes, risks, seconds = [], [], []
    for train, test in folds:
        start = time.process_time()
        try:
            risks.append(held_out_risks(model, data, train, test))
        except ValueError as error:
            if type(error).__name__ != "InputError":
                raise
            return {"refused": str(error)}
        seconds.append(time.process_time() - start)
        outcomes.append(data.y[test])
    kilobytes = 1024 if sys.platform == "darwin" else 1
    return {
        "auc": float(np.mean(list(map(auc, outcomes, risks)))),
        "log_loss": float(np.mean(list(map(log_loss, outcomes, risks)))),
        "slope": calibration_slope(np.concatenate(outcomes), np.concatenate(risks)),
        # The median leaves out the imports and compiling that only a first fit pays.
        "cpu_s": float(np.median(seconds)),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / kilobytes / 1024,
    }


if __name__ == "__main__":
    model, cohort, n_folds, *seeds = sys.argv[1:]
    data = load(cohort)
    for seed in map(int, seeds):
        path = record_path(model, cohort, seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(score(model, data, seed, int(n_folds))), encoding="utf-8")
