from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from prognofuse import make_model
from prognofuse.outcomes.base import Prediction
from prognofuse.outcomes.target import Target
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Linear
from prognofuse.predictor.what_if import WhatIf
from prognofuse.results.explanation import importance
from prognofuse.results.explanation.effects import explain, shapley_values
from prognofuse.results.explanation.equation import logistic
from prognofuse.results.explanation.importance import fold_importance
from prognofuse.results.explanation.nomogram import nomogram
from prognofuse.results.explanation.regression import Effect, LinearPredictor
from prognofuse.tables import Column, ColumnRule
from tests.results.studies import cohort_of, cross_validate, fit, patient_table


def with_noise(table, count):
    noise = np.random.default_rng(1).normal(size=(len(table), count))
    return table.join(pd.DataFrame(noise).add_prefix("dose_noise_"))


def by_hand(terms, rows):
    """The sum of an equation's terms, as a reader would compute it."""
    return sum(
        term.coefficient * (rows[term.column] == term.level if term.level else rows[term.column])
        for term in terms
    ).to_numpy(dtype=float)


def points(axis, terms, rows):
    """Points read off an axis."""
    if axis.kind == "category":
        return rows[axis.name].map({tick.label: tick.points for tick in axis.ticks}).to_numpy()
    if axis.kind == "score":
        values = by_hand([term for term in terms if term.view == axis.view], rows)
    else:
        values = rows[axis.name].to_numpy()
    line = np.polyfit(*zip(*[(tick.value, tick.points) for tick in axis.ticks], strict=True), 1)
    return np.polyval(line, values)


@pytest.mark.parametrize(("n_classes", "n_noise"), [(2, 0), (2, 40), (3, 0)])
def test_equation_and_nomogram_reproduce_the_models_risks(n_classes, n_noise):
    table = with_noise(patient_table(n_classes=n_classes), n_noise)
    cohort = cohort_of(table)
    model = fit(cohort, np.arange(300))
    written = logistic(cohort, model)
    rows = table.fillna(written.fill)  # The equation is for patients who have every value.
    risks = model.predict_proba(rows)
    for code, equation in enumerate(written.equations, 1):
        want, chart = risks[:, code] / (risks[:, 0] + risks[:, code]), equation.nomogram
        assert expit(equation.intercept + by_hand(equation.terms, rows)) == pytest.approx(want)
        total = sum(points(axis, equation.terms, rows) for axis in chart.axes)
        assert expit(chart.logit_at_zero + chart.logit_per_point * total) == pytest.approx(want)
        for tick in chart.risk_ticks:
            logit = chart.logit_at_zero + chart.logit_per_point * tick.points
            assert expit(logit) == pytest.approx(tick.risk)
        scores = [axis.name for axis in chart.axes if axis.kind == "score"]
        assert scores == (["dose"] if n_noise else [])
        (age,) = [term for term in equation.terms if term.column == "age"]
        assert age.odds_ratio_per_sd == pytest.approx(age.odds_ratio ** table.age.std())


@given(size=st.integers(-12, 12), centre=st.floats(-50, 50), slope=st.floats(0.01, 5))
def test_a_nomogram_axis_has_a_few_round_ticks_at_any_scale(size, centre, slope):
    values = (centre + np.linspace(-1, 1, 51)) * 10.0**size
    effect = Effect("x", "v", (), np.array([-slope / 10.0**size]), values, values.std())
    chart = nomogram(LinearPredictor(slope * centre, [effect]))
    ticks = chart.axes[0].ticks
    assert 3 <= len(ticks) <= 11
    assert (ticks[0].points, ticks[-1].points) == pytest.approx((100, 0))
    assert all(float(tick.label) == tick.value for tick in ticks)
    assert len(chart.risk_ticks) >= 2


def test_explanations_find_the_features_that_made_the_outcome():
    cohort = cohort_of(with_noise(patient_table(600), 10))
    run = cross_validate(cohort, repeats=1)
    found = explain(cohort, run.folds, run.model, 0)
    assert {feature.name for feature in found.features[:3]} == {"age", "dose_0", "stage"}
    assert all(abs(feature.auc_drop.mean) < 0.02 for feature in found.features[3:])
    assert all(view.auc_drop.mean > 0.05 for view in found.views)
    curves = {curve.column: curve for curve in found.risk_curves}
    older = cohort.frame.assign(age=curves["age"].values[-1])
    mean_risk = run.model.predict_proba(older)[:, 1].mean()
    assert curves["age"].risks["1"][-1] == pytest.approx(mean_risk, abs=0.04)
    assert curves["stage"].levels[np.argmax(curves["stage"].risks["1"])] == "III"
    leading = found.shap["1"].features[0]
    assert leading.column in ("age", "dose_0")
    assert leading.bands[0].mean < 0 < leading.bands[-1].mean
    assert min(band.n for each in found.shap["1"].features for band in each.bands) >= 5


def test_importance_in_wide_data_keeps_to_its_budget(monkeypatch):
    cohort = cohort_of(with_noise(patient_table(), 1300))
    train, test = np.arange(200), np.arange(200, 300)
    model, rows, checked = fit(cohort, train), [], Model.checked
    monkeypatch.setattr(
        Model, "checked", lambda m, risks: rows.append(len(risks)) or checked(m, risks)
    )
    costs = fold_importance(model, cohort, train, test, 0)["features"]
    assert {"age", "dose_0", "stage"} <= costs.keys()
    assert 0 < sum(rows) * len(model.columns) <= 30_000_000


def test_importance_with_follow_up_counts_each_patient_once_however_many_shuffles(monkeypatch):
    """One site's follow-up runs out before the horizon, so its last patients are imputed."""
    rng, n = np.random.default_rng(0), 260
    table, site = patient_table(n).drop(columns="outcome"), np.arange(n) % 2
    onset = rng.exponential(40 * np.exp(-(table.age - table.age.mean()) / table.age.std()))
    lost = rng.uniform(1, np.where(site, 28, 90))
    table = table.assign(outcome=(onset < lost).astype(int), months=np.minimum(onset, lost))
    cohort = cohort_of(table, time="months", horizon=[24])
    cohort = replace(cohort, outcome=replace(cohort.outcome, follow_up_strata=site))
    train, test = np.arange(200), np.arange(200, n)
    recipe = make_model("cox", views=cohort.views, random_state=0)
    recipe.fit(cohort.frame.iloc[train], **cohort.outcome.take(train).fit_arguments())
    model = recipe.to_model(cohort.columns, cohort.outcome.target)
    monkeypatch.setattr(importance, "derangement", lambda size, _: np.roll(np.arange(size), 1))

    found = fold_importance(model, cohort, train, test, 0)["features"]["age"]

    frame, outcome = cohort.frame.iloc[test], cohort.outcome.take(test)
    reference = cohort.outcome.take(train).reference()
    before = Prediction.of_one_model(outcome, model.predict_target(frame), reference, np.ones(60))
    swapped = model.predict_target(frame.assign(age=np.roll(frame.age, 1)))
    after = replace(before, values=swapped, intact=before.values)
    metrics = outcome.metrics["auc"], outcome.metrics["brier"]
    assert outcome.censoring(before).completion is not None
    assert found == pytest.approx([each.error(after) - each.error(before) for each in metrics])


def test_shapley_values_of_an_additive_risk_are_its_centred_terms():
    X, slopes = np.random.default_rng(0).uniform(size=(40, 3)), np.array([0.5, 0.3, -0.1])
    root = Linear(weights=np.column_stack([-slopes, slopes]), intercept=np.array([0.9, 0.1]))
    columns = {name: Column(view="v", name=name, rule=ColumnRule(kind="number")) for name in "abc"}
    model = Model(
        recipe="sum", columns=columns, target=Target.of_classes("01"), ranges={}, root=root
    )
    values = shapley_values(WhatIf(model, X), [[0], [1], [2]], np.random.default_rng(0))
    assert values[:, :, 1] == pytest.approx((X - X.mean(axis=0)) * slopes)
    assert logistic(None, model) is None


def test_shapley_values_of_an_interaction_keep_their_direction_whatever_the_seed():
    X = np.random.default_rng(0).normal(size=(200, 2))
    X -= X.mean(axis=0)
    a, b = X.T

    def predict(rows):
        return (0.2 * rows[:, 0] + rows[:, 0] * rows[:, 1])[:, None]

    # Shapley's formula for two players, with every row as a reference.
    exact = 0.2 * a + (a * b - np.mean(a * b)) / 2
    what_if = WhatIf(SimpleNamespace(root=predict, checked=lambda risks: risks), X)
    for seed in range(10):
        values = shapley_values(what_if, [[0], [1]], np.random.default_rng(seed))[:, :, 0]
        assert np.polyfit(a, values[:, 0], 1)[0] == pytest.approx(
            np.polyfit(a, exact, 1)[0], abs=0.06
        )
        assert values.sum(axis=1) == pytest.approx(predict(X)[:, 0] - predict(X).mean())


def test_a_small_cohort_gets_fewer_shap_bands_rather_than_none():
    cohort = cohort_of(patient_table(20))
    run = cross_validate(cohort, repeats=1)
    features = {f.column: f for f in explain(cohort, run.folds, run.model, 0).shap["1"].features}
    assert [band.n for band in features["dose_0"].bands] == [5, 5, 5, 5]


def test_importance_tries_what_a_signature_reads_however_weak_it_is_alone(monkeypatch):
    """`dose_b` only corrects `dose_a`, so the noisy copies of `dose_a` are more correlated."""
    rng, n = np.random.default_rng(0), 400
    signal, nuisance = rng.normal(size=(2, n))
    copies = (signal + nuisance)[:, None] + rng.normal(size=(n, 80))
    table = pd.DataFrame(copies).add_prefix("dose_copy_")
    table = table.assign(dose_a=signal + nuisance, dose_b=nuisance)
    cohort = cohort_of(table.assign(outcome=(rng.random(n) < expit(3 * signal)).astype(int)))
    monkeypatch.setattr("prognofuse.results.explanation.importance._MOST_FEATURES", 40)
    train, test = np.arange(300), np.arange(300, n)
    recipe = make_model("signature", views=cohort.views, random_state=0, wide=["dose"], n_splits=3)
    recipe.fit(cohort.frame.iloc[train], **cohort.outcome.take(train).fit_arguments())
    model = recipe.to_model(cohort.columns, cohort.outcome.target)
    found = fold_importance(model, cohort, train, test, 0)
    # In a second fold, the model read none of them.
    folds = [SimpleNamespace(importance=each) for each in (found, found | {"features": {}})]
    explained = explain(cohort, folds, None, 0)
    leading = explained.features[0]
    assert leading.name == "dose_b"
    assert leading.loss_rise.mean == pytest.approx(found["features"][leading.name][1] / 2)
    assert explained.n_features_tried == 82
