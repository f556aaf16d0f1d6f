"""scikit-survival's models and measures. This runs in the peers' environment.

`python -m benchmarks.survival.peers COHORT SEED [FILE]` prints a JSON object of the mean measures:
of each peer, or of the predictions in FILE.
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator
from sksurv.metrics import concordance_index_censored, integrated_brier_score

from benchmarks.survival.cohorts import Cohort, load


def prepare(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    numbers = list(train.select_dtypes("number"))
    text = [column for column in train if column not in numbers]
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
    )
    return steps.fit_transform(train), steps.transform(test)


def breslow_risks(scores: np.ndarray, y: np.ndarray, new_scores: np.ndarray, grid: np.ndarray):
    baseline = BreslowEstimator().fit(scores, y["status"], y["time"]).cum_baseline_hazard_
    hazard = np.append(0, baseline.y)[np.searchsorted(baseline.x, grid, side="right")]
    return new_scores, -np.expm1(-np.outer(np.exp(new_scores), hazard))


def log_likelihood(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Breslow's partial likelihood of each column of scores."""
    order = np.argsort(-y["time"])
    falling, event, scores = -y["time"][order], y["status"][order], scores[order]
    at_risk = np.logaddexp.accumulate(scores)[np.searchsorted(falling, falling, "right") - 1]
    return (scores - at_risk)[event].sum(axis=0)


def coefficient_path(X: np.ndarray, y: np.ndarray, l1_ratio: float, penalties: np.ndarray):
    """Small penalties on which the solver overflows are left out."""
    for n_kept in range(len(penalties), 0, -1):
        try:
            model = CoxnetSurvivalAnalysis(l1_ratio=l1_ratio, alphas=penalties[:n_kept], tol=1e-5)
            return model.fit(X, y).coef_
        except ArithmeticError:
            continue
    return np.zeros((X.shape[1], 1))


def penalised_cox(X, y, new, grid, l1_ratio: float, penalties: np.ndarray):
    gains = []
    for train, _ in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y["status"]):
        scores = X @ coefficient_path(X[train], y[train], l1_ratio, penalties)
        gains.append(log_likelihood(scores, y) - log_likelihood(scores[train], y[train]))
    n_common = min(map(len, gains))
    best = np.argmax(sum(gain[:n_common] for gain in gains))
    coefficients = coefficient_path(X, y, l1_ratio, penalties[: best + 1])[:, -1]
    return breslow_risks(X @ coefficients, y, new @ coefficients, grid)


def ridge(X, y, new, grid):
    largest, smallest = (1000, 0.3) if X.shape[1] > len(X) else (100, 0.001)
    return penalised_cox(X, y, new, grid, 1e-6, np.geomspace(largest, smallest, 13))


def elastic_net(X, y, new, grid):
    start = CoxnetSurvivalAnalysis(l1_ratio=0.5, n_alphas=2, alpha_min_ratio=0.99).fit(X, y)
    shares = np.geomspace(1, 0.2 if X.shape[1] > len(X) else 0.02, 15)
    return penalised_cox(X, y, new, grid, 0.5, start.alphas_[0] * shares)


def forest(X, y, new, grid):
    steps = np.union1d(grid, np.quantile(y["time"], np.linspace(0, 1, 31)))
    rounded = y.copy()
    rounded["time"] = steps[np.searchsorted(steps, y["time"])]
    settings = {"min_samples_leaf": 10, "max_samples": min(1000, len(X)), "random_state": 0}
    model = RandomSurvivalForest(100, **settings).fit(X, rounded)
    curves = np.column_stack([np.ones(len(new)), model.predict_survival_function(new, True)])
    return model.predict(new), 1 - curves[:, np.searchsorted(model.unique_times_, grid, "right")]


def boosting(X, y, new, grid):
    rows = np.random.default_rng(0).permutation(len(X))[:1500]
    settings = {"min_samples_leaf": 10, "max_features": "sqrt", "random_state": 0}
    model = GradientBoostingSurvivalAnalysis(**settings).fit(X[rows], y[rows])
    return breslow_risks(model.predict(X[rows]), y[rows], model.predict(new), grid)


PEERS = (ridge, elastic_net, forest, boosting)


def measure(cohort: Cohort, test: np.ndarray, scores: np.ndarray, risks: np.ndarray) -> dict:
    y = cohort.y[test]
    return {
        "harrell_c": concordance_index_censored(y["status"], y["time"], scores)[0],
        "ibs": integrated_brier_score(cohort.y, y, 1 - risks, cohort.grid),
    }


def run_peers(cohort: Cohort, seed: int) -> list[dict]:
    rows = []
    for train, test in cohort.folds(seed):
        start = time.process_time()
        X, new = prepare(cohort.frame.iloc[train], cohort.frame.iloc[test])
        preparing = time.process_time() - start
        for peer in PEERS:
            start = time.process_time()
            predicted = peer(X, cohort.y[train], new, cohort.grid)
            cost = {"model": peer.__name__, "cpu_s": preparing + time.process_time() - start}
            rows.append(cost | measure(cohort, test, *predicted))
    return rows


def score_file(cohort: Cohort, seed: int, path: str) -> list[dict]:
    """The file holds, for each model, every patient's held-out score, risks and fit's seconds."""
    return [
        {"model": model, "cpu_s": held[test[0], -1]}
        | measure(cohort, test, held[test, 0], held[test, 1:-1])
        for model, held in np.load(path).items()
        for _, test in cohort.folds(seed)
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, seed, *file = sys.argv[1:]
    cohort = load(name, int(seed))
    rows = score_file(cohort, int(seed), *file) if file else run_peers(cohort, int(seed))
    print(json.dumps(pd.DataFrame(rows).groupby("model").mean().to_dict("index")))
