"""A kind of outcome, a recipe and a view step that the source has never heard of."""

import json
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from prognofuse import InputError, load_model
from prognofuse.learn.preparation import Preparation
from prognofuse.learn.steps.base import ViewStep
from prognofuse.measure.metric import Metric
from prognofuse.measure.statistic import weighted_mean
from prognofuse.outcomes.base import Outcome
from prognofuse.outcomes.target import Output, Target
from prognofuse.predictor.nodes import Linear, Products, Select, chain
from prognofuse.recipes.base import Recipe
from prognofuse.results.schema import Results
from prognofuse.study.finished.redraw import redraw
from prognofuse.study.plan import Parts
from prognofuse.study.review import Request, review
from prognofuse.study.run import run
from prognofuse.study.running.execute import Workers
from tests.study.studies import QUICK, patients

NOISE = 2.0


def mean_error(power):
    def statistic(prediction):
        errors = np.abs(prediction.outcome.amounts - prediction.values[:, 0]) ** power
        return weighted_mean(errors, prediction.weights)

    return statistic


@dataclass(frozen=True)
class Amount(Outcome):
    """A measurement, stratified at its median."""

    amounts: np.ndarray
    median: float

    metrics: ClassVar = {
        name: Metric(name, mean_error(power), 0, (0, np.inf), "log", headline=True)
        for name, power in (("absolute_error", 1), ("squared_error", 2))
    }
    main_metric, loss_metric = "absolute_error", "squared_error"
    target = Target(kind="amount", outputs=[Output(label="amount", header="expected")])
    stratum_labels = ("low", "high")

    @classmethod
    def read(cls, columns, spec, known):
        amounts = columns.labels[columns.usable].astype(float)
        return cls(columns.name, amounts, float(np.median(amounts))), {}

    def take(self, rows):
        return replace(self, amounts=self.amounts[rows])

    def strata(self):
        return (self.amounts > self.median).astype(np.intp)

    def fit_arguments(self):
        return {"y": self.amounts}

    def reference(self):
        return np.array([self.amounts.mean()])

    def table(self):
        return {"amount": self.amounts}


@dataclass
class Fitted:
    node: object

    def to_node(self):
        return self.node


class LeastSquares(Recipe):
    name, learns_from = "least-squares", ("amount",)

    def _fit(self, training):
        preparation = Preparation(training.layout)
        X, mean = preparation.fit_transform(training.X), training.y.mean()
        weights = np.linalg.lstsq(X, training.y - mean)[0]
        return Fitted(
            chain(preparation.to_node(), Linear(weights=weights[:, None], intercept=[mean]))
        )


@pytest.fixture(scope="module")
def amounts(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("amounts"), patients(1500).drop(columns="relapse")
    rng = np.random.default_rng(1)
    table["weight_loss"] = (20 + 2 * table.dose + rng.normal(0, NOISE, len(table))).round(2)
    table["hospital"] = rng.choice(["north", "south"], len(table))
    table.to_csv(folder / "patients.csv", index=False)
    values = {"files": [folder / "patients.csv"], "outcome": "weight_loss", "site": "hospital"}
    values |= {"models": ["least-squares"], "folds": 3, "repeats": 2}
    parts = Parts(outcome=Amount, recipes={"least-squares": LeastSquares})
    request = Request(values, workers=Workers(1), parts=parts)
    assert "squared_error" in repr(run(request, folder / "study"))
    return request, folder / "study"


def test_a_new_kind_runs_from_table_to_results(amounts):
    _, out = amounts
    stored = json.loads((out / "results.json").read_text(encoding="utf-8"))
    assert list(stored["validations"]) == ["cross_validation", "by_site"]
    truth = {"squared_error": NOISE**2, "absolute_error": 2 * NOISE * norm.pdf(0)}
    for validation in stored["validations"].values():
        measures = validation["models"]["least-squares"]
        assert measures.keys() == truth.keys()
        assert all(measures[name]["low"] < truth[name] < measures[name]["high"] for name in truth)
    results = Results.load(out / "results.json")
    assert results.cohort.target == Amount.target
    assert results.explanation.features[0].name == "dose"
    assert results.sites[0].measures.keys() == truth.keys()


def test_its_predictions_and_model_file_follow_its_target(amounts):
    _, out = amounts
    table = pd.read_csv(out / "predictions.csv")
    assert list(table)[-2:] == ["amount", "expected"]
    model = load_model(out / "model.prognofuse")
    expected = model.predict_proba(pd.DataFrame({"dose": [-1, 1], "volume": 0}))
    assert expected.ravel() == pytest.approx([18, 22], abs=0.25)


def test_what_cannot_serve_the_new_kind_says_so(amounts):
    request, out = amounts
    (problem,) = review(replace(request, values=request.values | {"models": ["auto"]})).problems
    assert str(problem).startswith('The recipe "auto" cannot learn the kind of outcome in')
    with pytest.raises(InputError, match='cannot report on an outcome of the kind "amount"'):
        redraw(out)


class SquaredDistance(ViewStep):
    """Each column becomes its squared distance from the training rows' mean."""

    seen: ClassVar[list] = []

    def fit(self, rows, n_levels):
        self.seen.append(rows)
        own = np.arange(rows.shape[1])
        centred = Linear(weights=np.eye(len(own)), intercept=-rows.mean().to_numpy())
        return chain(centred, Products(first=own, second=own), Select(columns=len(own) + own))


def test_a_new_view_step_runs_from_table_to_results(tmp_path, undrawn):
    table = patients(400)
    table["relapse"] = (table.dose.abs() + np.random.default_rng(2).normal(0, 0.3, 400) > 0.8) * 1
    request = Request(QUICK | {"views": {"plan": ["dose"]}}, {"data": table}, Workers(1))
    stepped = replace(request, parts=Parts(view_steps={"plan": [SquaredDistance()]}))
    study = run(stepped, tmp_path / "study")

    assert Results.load(tmp_path / "study/results.json").models["logistic"]["auc"].low > 0.85
    assert run(request).results.models["logistic"]["auc"].estimate < 0.6  # Control.
    far, near, other_side = load_model(tmp_path / "study/model.prognofuse").predict_proba(
        pd.DataFrame({"dose": [-2, 0, 2], "volume": 0})
    )[:, 1]
    assert near < 0.2 < 0.9 < min(far, other_side)

    final, *of_folds = SquaredDistance.seen
    assert (list(final), len(final), len(of_folds)) == (["dose"], 400, 3)
    for rows, (_, tested) in zip(of_folds, study.predictions.groupby("fold"), strict=True):
        assert set(table.patient_id[rows.index]) == set(table.patient_id) - set(tested.patient_id)
