"""Recipes of follow-up from Python: their `y`, `cox`, and classifiers at a horizon."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from benchmarks.survival.truth import HORIZON, SETTINGS
from prognofuse import InputError, load_model, make_model, run_study
from prognofuse.measure.survival.horizons import default_horizons
from tests.recipes.quick import quick

KIND = "time-to-event"


def simulate(setting="competing_death", n=300, seed=0):
    return SETTINGS[setting](n, np.random.default_rng(seed))


def fit(name, cohort, **parameters):
    model = quick(name, kind=KIND, **parameters).set_params(horizon=HORIZON)
    return model.fit(cohort.frame, cohort.y)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda y: y[["status", "time"]].assign(note="ignored"),
        lambda y: y.set_axis(["months", "Event"], axis=1),
        lambda y: y.set_axis(["Time", "dead"], axis=1),
        lambda y: pd.DataFrame({"months": y["time"], "dead": y["status"] == 1}),
        lambda y: y.astype({"status": "Int64"}).set_axis(y.index[::-1]),
        lambda y: np.rec.fromarrays([y["status"] == 1, y["time"]], names="cens,t.tdm"),
        lambda y: np.rec.fromarrays([y["status"], y["time"]], names="Status,Survival_in_days"),
        lambda y: np.rec.fromarrays([y["status"], y["time"]], names="a,b"),
    ],
)
def test_every_way_of_writing_follow_up_gives_one_model(rewrite):
    frame, y, *_ = simulate("later_drug", 100)
    model = make_model("cox", random_state=0)

    expected = model.fit(frame, y).predict_target(frame)

    np.testing.assert_array_equal(model.fit(frame, rewrite(y)).predict_target(frame), expected)


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (lambda y: y["status"], 'a data frame with the columns "time" and "status"'),
        (lambda y: y.to_numpy(), "a data frame with the columns"),
        (lambda y: y.set_axis(["a", "b"], axis=1), "a data frame with the columns"),
        (lambda y: y.assign(time=y["time"].mask(y.index == 3)), "in 1 row, first at position 3"),
        (lambda y: y.assign(time=-y["time"]), "empty, negative or not a number in 60 rows"),
        (lambda y: y.assign(time=pd.to_timedelta(y["time"], "D")), "as a number of days"),
        (lambda y: y.assign(status="dead"), "not 0, 1 or 2"),
        (lambda y: y.assign(status=3), "not 0, 1 or 2"),
        (lambda y: y.assign(status=0), "No training patient had the event"),
    ],
)
def test_unusable_follow_up_is_refused(rewrite, message):
    frame, y, *_ = simulate(n=60)
    with pytest.raises(InputError, match=message):
        make_model("cox").fit(frame, rewrite(y))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_model("cox", kind="classes"), "cox learns from follow-up"),
        (lambda: make_model("auto", kind="time_to_event"), 'Did you mean "time-to-event"'),
        (lambda: make_model("auto", horizon=12), 'Add kind="time-to-event"'),
        (lambda: make_model("cox", horizon=0), "The horizon cannot be 0"),
        (lambda: make_model("cox", horizon=[12, 1e4]), "the longest follow-up"),
        (lambda: make_model("cox", horizon="soon"), "The horizon cannot be 'soon'"),
        (lambda: make_model("logistic", kind=KIND, horizon=1e-9), "0 training patients had"),
        (lambda: make_model("logistic", kind=KIND, C=1), "Choose from: penalty."),
    ],
)
def test_mistakes_are_named(make, message):
    frame, y, *_ = simulate(n=60)
    with pytest.raises(InputError, match=message):
        make().fit(frame, y)


def test_a_status_of_only_ones_and_twos_is_queried():
    frame, y, *_ = simulate("later_drug", 60)
    with pytest.warns(UserWarning, match="If 1 means censored"):
        make_model("cox").fit(frame, y.assign(status=y["status"] + 1))


def test_a_study_of_cox_asks_for_the_time():
    frame, y, *_ = simulate("later_drug", 100)
    with pytest.raises(InputError, match=r"cox needs each patient's time.*\nName .* with --time"):
        run_study({"patients": frame.join(y["status"])}, outcome="status", models=["cox"])


@pytest.mark.parametrize("name", ["cox", "logistic"])
def test_recipes_work_with_scikit_learn_and_pickle(name):
    frame, y, *_ = simulate()
    model = make_model(name, kind=KIND, horizon=[36, 12], random_state=0, penalty=5.0)

    copy = pickle.loads(pickle.dumps(clone(model).fit(frame, y)))

    assert copy.get_params() == model.get_params()
    assert copy.target_.horizons == (36, 12)
    assert copy.diagnostics().settings["Ridge penalty"] == 5
    np.testing.assert_array_equal(copy.predict(frame), model.fit(frame, y).predict(frame))
    assert cross_val_score(model, frame, y, cv=3).mean() > 0.6


def test_a_model_with_no_horizon_is_saved_with_the_default_ones(tmp_path):
    frame, y, *_ = simulate()
    make_model("cox").fit(frame, y).save(tmp_path / "model")

    expected = default_horizons(y["time"].to_numpy(), y["status"].to_numpy())
    assert load_model(tmp_path / "model").target.horizons == expected


@pytest.mark.parametrize("time", ["time_exact", "time"])
def test_cox_without_a_penalty_gives_the_risks_of_r(shared, time):
    folder = shared / "reference" / "followup"
    table, new = (pd.read_csv(folder / f"{name}.csv") for name in ("patients", "new_patients"))
    expected = json.loads((folder / "expected.json").read_text())

    def risks(status):
        y = pd.DataFrame({"time": table[time], "status": table[status]})
        model = make_model("cox", penalty=1e-9).fit(table[new.columns], y)
        return model.predict_risk(new, [12, 36, 60])

    with_competing = expected["cause_specific"][time]["risk_product_limit"]
    np.testing.assert_allclose(risks("status"), with_competing, atol=1e-6, rtol=0)
    if time == "time":
        survival = expected["cox"]["new_patients"]["survival"]
        np.testing.assert_allclose(1 - risks("event"), survival, atol=1e-6, rtol=0)


def test_cox_finds_the_true_curves_of_both_causes():
    known, new = simulate(n=6000), simulate(seed=1)
    rival = new._replace(rates=new.rates[:, ::-1])

    model = fit("cox", known)

    for cause, truth in ((1, new), (2, rival)):
        true = np.column_stack([truth.risk(12), truth.risk(60)])
        assert np.abs(model.predict_risk(new.frame, [12, 60], cause) - true).mean() < 0.015
    as_censored = known._replace(y=known.y.assign(status=known.y["status"] % 2))
    control = fit("cox", as_censored)
    assert np.mean(control.predict_proba(new.frame)[:, 1] - new.risk()) > 0.05
    with pytest.raises(InputError, match="no curve for a competing event"):
        control.predict_risk(new.frame, [12], cause=2)


def test_a_wild_value_decides_no_risk_of_a_wide_cox_model():
    frame, y, *_ = simulate("later_drug", 200)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 60))).add_prefix("gene_")

    def scores(table):
        model = make_model("cox", random_state=0).fit(table, y)
        return model.predict(table.iloc[[0] * 4].assign(x1=[0, 2, 50, 5000]))

    wide, narrow = scores(frame.join(noise)), scores(frame)
    assert wide[0] < wide[1] < wide[2] == wide[3]
    assert narrow[2] - narrow[0] == pytest.approx(25 * (narrow[1] - narrow[0]))


@pytest.mark.parametrize("name", ["cox", "logistic", "etdtb-s"])
@pytest.mark.parametrize("setting", ["later_drug", "short_site"])
def test_a_marker_of_short_follow_up_does_not_move_the_risk(name, setting):
    known = simulate(setting, 8000)
    new = known.frame[:1000]

    def moved(model):
        marked, unmarked = (model.predict_proba(new.assign(marker=m))[:, 1] for m in (1, 0))
        return np.mean(marked - unmarked)

    model = fit(name, known)

    assert abs(moved(model)) < 0.04
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(known.risk().mean(), abs=0.03)
    happened = (known.y["status"] == 1) & (known.y["time"] <= HORIZON)
    kept = happened | (known.y["time"] > HORIZON)
    assert moved(make_model("logistic").fit(known.frame[kept], happened[kept])) > 0.3  # Control.


def test_with_no_early_censoring_a_classifier_learns_as_it_does_from_classes():
    known = simulate()
    happened = (known.uncensored["status"] == 1) & (known.uncensored["time"] <= HORIZON)
    y = known.uncensored.assign(
        status=known.uncensored["status"].mask(known.uncensored["time"] > 90, 0)
    )

    for name in ("logistic", "pso-rf"):
        expected = quick(name).fit(known.frame, happened).predict_proba(known.frame)[:, 1]
        risks = fit(name, known._replace(y=y)).predict_risk(known.frame, [HORIZON])[:, 0]
        np.testing.assert_allclose(risks, expected, atol=1e-6)


def test_a_classifiers_curve_has_the_right_mean_at_other_times():
    known = simulate(n=6000)

    means, of_cox = (
        fit(name, known).predict_risk(known.frame, [6, 24, 60, 96]).mean(axis=0)
        for name in ("logistic", "cox")
    )

    assert means == pytest.approx(of_cox, abs=0.002)
    assert means[:3] == pytest.approx([known.risk(time).mean() for time in (6, 24, 60)], abs=0.01)


def test_comparisons_and_limits_pass_through_to_the_classifier():
    frame, y, *_ = simulate(n=100)
    model = quick("pso-rf", kind=KIND).set_params(horizon=[24, 12])

    variants = {each.row: each.risks for each in model.compare(frame, frame, y)}

    assert len(variants) == 5
    assert all(model.target_.admits(each).all() for each in variants.values())
    np.testing.assert_array_equal(variants["PSO-RF"], model.predict_target(frame))
    assert model.diagnostics().settings["Candidates proposed"] == 12
    assert model.set_params(recalibrate=False).departures() == {"recalibrate": False}
    with pytest.raises(InputError, match="mvmkl takes at most 10,000 patients"):
        quick("mvmkl", kind=KIND).check_size(10_001, 5, [9_000, 1_001])
