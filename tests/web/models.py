"""Models whose risks can be worked out by hand, their patients, and a server on loopback."""

import threading
from contextlib import contextmanager

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from scipy.special import expit, logit

from prognofuse.outcomes.target import Target
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Linear, Prepare, chain
from prognofuse.predictor.nodes.incidence import Incidence
from prognofuse.results.model_card import read_card
from prognofuse.tables import Column, ColumnRule
from prognofuse.web.calculator.answers import Calculator
from prognofuse.web.calculator.app import create_app
from prognofuse.web.shared.access import Access
from prognofuse.web.shared.server import configure, listen, page_address

MARKUP = "<img src=x onerror=alert(1)>"
NUMBER = ColumnRule(kind="number")
PATIENT = {"age": 70, "分期": "III", MARKUP: 2.5, "clinical:volume": 12, "dose:volume": 30}
CLINICAL = pd.DataFrame(
    {
        "patient_id": ["007", "=1+1", "王五"],
        "age": [70, 95, None],
        "分期": ["III", "IV", "I"],
        MARKUP: [2.5, 0, 1],
        "volume": [12, 10, 8],
    }
)
DOSE = pd.DataFrame({"patient_id": ["王五", "007", "=1+1"], "volume": [10, 30, 20]})
# No other cell shows whether its comma is a decimal mark.
UNCLEAR_DECIMAL = CLINICAL.assign(age="1,234", **{MARKUP: 1}).to_csv(index=False, sep="\t").encode()


def formula(age=60, stage="II", marker=1, volume=10, dose=20):
    """The risk that `relapse_model` should give. The defaults stand in for empty inputs."""
    score = 0.05 * (age - 60) + (stage == "III") - 0.4 * (marker - 1)
    return expit(-1 + score + 0.1 * (volume - 10) + 0.02 * (dose - 20))


RISKS = [formula(70, "III", 2.5, 12, 30), formula(95, "III", 0), formula(60, "I", 1, 8, 10)]


def relapse_model():
    stage = ColumnRule(kind="category", levels=("I", "II", "III"))
    columns = {
        "age": Column(view="clinical", name="age", rule=ColumnRule(kind="number", missing=["999"])),
        "分期": Column(view="clinical", name="分期", rule=stage),
        MARKUP: Column(view="clinical", name=MARKUP, rule=NUMBER),
        "clinical:volume": Column(view="clinical", name="volume", rule=NUMBER),
        "dose:volume": Column(view="dose", name="volume", rule=NUMBER),
    }
    prepare = Prepare(
        source=np.arange(5),
        level=np.array([-1, 2, -1, -1, -1]),
        fill=np.array([60.0, 1, 1, 10, 20]),
        centre=np.array([60.0, 0, 1, 10, 20]),
        scale=np.ones(5),
    )
    weights = np.array([[0.05], [1], [-0.4], [0.1], [0.02]])
    summary = {"description": {"n": 200, "missing": 0}, "levels": [], "skewed": False}
    card = {
        "outcome": "relapse",
        "time": "months",
        "horizon": 24,
        "recipe": {"title": "Bayesian regression with a forest"},
        "n_patients": 200,
        "class_counts": [140, 60],
        "class_shares": [0.7, 0.3],
        "scheme": "cross_validation",
        "performance": {"auc": {"estimate": 0.812, "low": 0.74, "high": 0.87}, "brier": {}},
        "columns": dict.fromkeys(columns, summary),
        "constant_columns": [],
    }
    return Model(
        recipe="auto",
        columns=columns,
        target=Target.of_classes(["no", "是"]),
        ranges={"age": (30, 85), MARKUP: (0, 5), "clinical:volume": (1, 50)},
        root=chain(prepare, Linear(weights=weights, intercept=-np.ones(1), link="logistic")),
        info=card,
    )


def with_card(model, **changes):
    return model.model_copy(update={"info": model.info | changes})


def hazard_ratio(**patient):
    """The event's in `timed_model`, against the typical patient."""
    return np.exp(logit(formula(**patient)) + 1)


def timed_model(*, competing=False):
    """Monthly hazards of 0.01 x `hazard_ratio` for relapse, and of 0.005 for death."""
    model, n_causes = relapse_model(), 1 + competing
    prepare, linear = model.root.parts
    weights = np.column_stack([linear.weights, np.zeros(5)])[:, :n_causes]
    incidence = Incidence(
        times=np.arange(1.0, 81),
        hazards=np.tile([0.01, 0.005][:n_causes], (80, 1)),
        cuts=np.empty(0),
        score_at=np.array([24.0]),
        last_time=80,
        at=np.array([24.0, 12, 60]),
    )
    target = Target.of_time_to_event(
        [24, 12, 60], classes=["no", "是"], competing=["death"] * competing, unit="months"
    )
    card = model.info | {
        "class_shares": [0, 0.3, 0.15, 0.5],
        "group_cut_offs": [0.15, 0.35],
        "incidence": {"times": [0, 12, 24, 60, 72], "rates": [0, 0.15, 0.3, 0.5, 0.55]},
        "performance": model.info["performance"] | {"c_index": interval(0.745, 0.7, 0.79)},
        "assessment": {"by_question": {"12": {"auc": interval(0.777, 0.7, 0.85)}}},
    }
    root = chain(prepare, Linear(weights=weights, intercept=np.zeros(n_causes)), incidence)
    return Model(**dict(model) | {"target": target, "root": root, "info": card, "recipe": "cox"})


def interval(estimate, low, high):
    return {"estimate": estimate, "low": low, "high": high}


def wide_model(n=1300):
    """Three classes and no card. Returns the model and its weights."""
    names = ["age", *(f"texture_{j}" for j in range(1, n))]
    views = ["clinical"] + ["radiomics"] * (n - 1)
    columns = {k: Column(view=v, name=k, rule=NUMBER) for k, v in zip(names, views, strict=True)}
    weights = np.random.default_rng(0).normal(size=(n, 3)) / np.sqrt(n)
    zeros = np.zeros(n)
    root = chain(
        Prepare(
            source=np.arange(n), level=np.full(n, -1), fill=zeros, centre=zeros, scale=zeros + 1
        ),
        Linear(weights=weights, intercept=np.zeros(3), link="softmax"),
    )
    classes = ("轻", "<b>中</b>", "重")
    return Model(
        recipe="logistic", columns=columns, target=Target.of_classes(classes), ranges={}, root=root
    ), weights


def write_tables(folder):
    paths = [folder / "clinical.csv", folder / "dose.csv"]
    for table, path in zip((CLINICAL, DOSE), paths, strict=True):
        table.to_csv(path, index=False)
    return paths


def app_for(model, access=None, max_bytes=5_000_000):
    calculator = Calculator(model, read_card(model, "model.prognofuse"))
    return create_app(calculator, access or Access(), max_bytes)


def client_for(model):
    return TestClient(app_for(model), base_url="http://localhost")


@contextmanager
def running(model, access=None, port=0, **options):
    """Serve on a free loopback port, and yield the address."""
    server = configure(app_for(model, access, **options), None, None)
    with listen(Access(), port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield page_address(listener, secure=False)
        finally:
            server.should_exit = True
            thread.join()
