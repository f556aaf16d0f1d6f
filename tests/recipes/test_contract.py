"""Promises that every registered recipe keeps."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.estimator_checks import check_estimator

from prognofuse import InputError, load_model, make_model, run_study
from prognofuse.outcomes.target import CLASSES, TIME_TO_EVENT
from prognofuse.predictor.nodes import Linear
from prognofuse.predictor.what_if import WhatIf
from prognofuse.recipes import RECIPES
from prognofuse.recipes.base import Recipe
from tests.recipes.quick import CLASSIFIERS, HORIZON, NAMES_AND_KINDS, QUICK, as_kind, quick
from tests.support import simulate_patients

every_classifier = pytest.mark.parametrize("name", CLASSIFIERS)
every_recipe = pytest.mark.parametrize(("name", "kind"), NAMES_AND_KINDS)


def held_out_auc(name, kind, X, y, splitter, groups=None, patients=None):
    scores, outcome = [], as_kind(y, kind, patients)
    for train, test in splitter.split(X, y, groups):
        model = quick(name, kind=kind)
        model.fit(X[train], outcome.take(train, axis=0), None if groups is None else groups[train])
        scores.append(roc_auc_score(y[test], model.predict_proba(X[test])[:, 1]))
    return np.mean(scores)


@every_recipe
def test_noise_scores_chance_unless_features_are_chosen_on_everyone(name, kind):
    y, folds = np.tile([0, 0, 1], 50), StratifiedKFold(2)
    honest, leaked = [], []
    for X in np.random.default_rng(0).normal(size=(3, 150, 3000)):
        honest.append(held_out_auc(name, kind, X[:, :16], y, folds))
        best = np.argsort(np.abs(X.T @ (y - y.mean())))[-16:]
        leaked.append(held_out_auc(name, kind, X[:, best], y, folds))

    assert np.mean(honest) == pytest.approx(0.5, abs=0.09)  # About 2.5 standard errors.
    assert np.mean(leaked) > 0.65


@every_recipe
def test_noise_with_several_rows_a_patient_scores_chance_unless_groups_are_ignored(name, kind):
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(60), 6)
    y = groups % 2
    honest, leaked = [], []
    for patients in rng.normal(size=(3, 60, 16)):
        X = patients[groups] + 0.01 * rng.normal(size=(360, 16))
        honest.append(held_out_auc(name, kind, X, y, StratifiedGroupKFold(2), groups, groups))
        by_row = StratifiedKFold(2, shuffle=True, random_state=0)
        leaked.append(held_out_auc(name, kind, X, y, by_row, patients=groups))

    assert np.mean(honest) == pytest.approx(0.5, abs=0.13)  # About 2.5 standard errors.
    assert np.mean(leaked) > 0.65


@every_classifier
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_saved_model_agrees_with_the_fitted_one(name, n_classes, tmp_path):
    frame, y, views = simulate_patients(400, n_classes=n_classes, strength=2)
    labels = np.array(["alive", "dead", "依赖"])[y]
    model = quick(name, views).fit(frame[:200], labels[:200])
    model.save(tmp_path / "model.prognofuse")
    saved = load_model(tmp_path / "model.prognofuse")

    new = frame[200:].iloc[:, ::-1].assign(note="ignored")
    new.loc[200, "stage"], new.loc[201, "age"], new.loc[202] = "IV", 500, None
    risks = model.predict_proba(new)
    np.testing.assert_allclose(saved.predict_proba(new), risks, atol=1e-6)
    assert saved.classes == tuple(model.classes_)
    assert roc_auc_score(y[200:] == 0, risks[:, 0]) > 0.65
    assert saved.holds_patient_rows == (name in ("h-mcf", "mvmkl"))

    X, rows = saved.encode(new).values, np.arange(20)
    mixed = np.column_stack([X[rows + 20, 0], X[rows, 1:]])
    swapped = WhatIf(saved, X[:40]).swapped(rows, rows + 20, [0])
    np.testing.assert_allclose(swapped, saved.predict_encoded(mixed), atol=1e-9)


@pytest.mark.parametrize("name", RECIPES)
def test_the_saved_curves_agree_with_the_fitted_ones(name, tmp_path):
    frame, y, views = simulate_patients(400, n_classes=3, strength=2)
    y = np.array([0, 2, 1])[y]  # The worst class is the event, and the middle one competes.
    follow_up = as_kind(y, TIME_TO_EVENT)
    model = quick(name, views, TIME_TO_EVENT).fit(frame[:200], follow_up[:200])
    model.save(tmp_path / "model.prognofuse")
    saved = load_model(tmp_path / "model.prognofuse")

    new, times = frame[200:].iloc[:, ::-1].assign(note="ignored"), [0, 3, HORIZON, 25]
    new.loc[200, "stage"], new.loc[201, "age"], new.loc[202] = "IV", 500, None
    risks = model.predict_risk(new, times)
    np.testing.assert_allclose(saved.predict_risk(new, times), risks, atol=1e-6)
    np.testing.assert_allclose(saved.predict_proba(new)[:, 1], risks[:, 2], atol=1e-6)
    np.testing.assert_allclose(saved.predict(new), model.predict(new), atol=1e-6)
    assert (risks[:, 0] == 0).all()
    assert (np.diff(risks) >= 0).all()
    assert (risks <= 1).all()
    assert roc_auc_score(y[200:] == 1, risks[:, 2]) > 0.65
    assert model.score(new, follow_up[200:]) > 0.6
    assert saved.holds_patient_rows == (name in ("h-mcf", "mvmkl"))


@every_classifier
def test_a_fold_never_sees_its_own_outcomes_and_jobs_change_nothing(name, tmp_path):
    frame, y, _ = simulate_patients(120)
    table = frame.assign(patient_id=[f"P{i}" for i in range(120)], fold=np.arange(120) % 2)

    def risks(outcome, jobs):
        study = run_study(
            {"patients": table.assign(outcome=outcome)},
            outcome="outcome",
            split="fold",
            folds=2,
            models=[name],
            parameters={name: QUICK.get(name, {})},
            jobs=jobs,
        )
        return study.predictions.set_index(["fold", "patient_id"])["p_1"].sort_index()

    plain = risks(y, jobs=1)
    flipped = risks(np.where(table["fold"] == 0, 1 - y, y), jobs=1)

    pd.testing.assert_series_equal(flipped[0], plain[0], check_exact=True)
    assert not np.allclose(flipped[1], plain[1])  # The other fold did train on them.
    pd.testing.assert_series_equal(risks(y, jobs=2), plain, check_exact=True)


def test_a_fold_never_sees_its_own_follow_up_and_jobs_change_nothing(recwarn):
    frame, y, _ = simulate_patients(120)
    table = frame.assign(patient_id=[f"P{i}" for i in range(120)], fold=np.arange(120) % 2)

    def risks(outcome, jobs):
        study = run_study(
            {"patients": table.join(as_kind(outcome, TIME_TO_EVENT))},
            outcome="status",
            time="time",
            horizon=HORIZON,
            split="fold",
            folds=2,
            models=RECIPES,
            parameters=QUICK,
            jobs=jobs,
        )
        by_model = study.predictions.set_index(["fold", "patient_id", "model"])[f"risk_{HORIZON}"]
        return by_model.unstack()

    plain = risks(y, jobs=1)
    flipped = risks(np.where(table["fold"] == 0, 1 - y, y), jobs=2)

    assert set(plain) == set(RECIPES)
    pd.testing.assert_frame_equal(flipped.loc[0], plain.loc[0], check_exact=True)
    assert ((flipped.loc[1] - plain.loc[1]).abs().max() > 0.01).all()  # It did train on them.
    assert not [each for each in recwarn if "worker stopped" in str(each.message)]


@every_classifier
def test_recipes_pass_the_checks_of_scikit_learn(name):
    check_estimator(quick(name), on_skip=None)


@every_recipe
def test_recipes_fit_awkward_training_rows(name, kind):
    """Two events, an empty column, a constant view and a patient with nothing recorded."""
    frame, _, views = simulate_patients(24)
    frame = frame.assign(empty=np.nan, same=1.0)
    frame.loc[3] = None
    views |= {"blank": ["empty", "same"]}

    y = np.arange(24) < 2
    if kind != CLASSES:
        y = pd.DataFrame({"time": np.arange(24), "status": np.where(np.arange(24) == 5, 2, y)})

    risks = quick(name, views, kind).fit(frame, y).predict_proba(frame)

    assert risks.shape == (24, 2)
    np.testing.assert_allclose(risks.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_model("forest"), 'There is no recipe "forest". Choose from: auto, logistic'),
        (lambda: make_model("hmcf"), 'There is no recipe "hmcf". Did you mean "h-mcf"'),
        (lambda: make_model("logistic", C=1), 'no setting "C". Choose from: penalty.'),
        (lambda: make_model("auto", effort=0), 'of auto. "effort" cannot be 0: it should be great'),
        (lambda: make_model("logistic", {}), "There are no views"),
        (lambda: make_model("logistic", {"a": ["agee"]}), 'names the column "agee", which the'),
        (lambda: make_model("logistic", {"a": "age"}), "needs a list of one or more column names"),
    ],
)
def test_mistakes_are_named(make, message):
    frame, y, _ = simulate_patients(30)
    with pytest.raises(InputError, match=message):
        make().fit(frame, y)


def test_a_value_too_large_to_square_is_named():
    frame, y, _ = simulate_patients(30)
    frame.loc[0, "age"] = 1e160

    with pytest.raises(InputError, match=r'"age" holds 1e\+160, which is too large'):
        quick("logistic").fit(frame, y)
    with pytest.raises(InputError, match=r'"age" holds 1e\+160, which is too large'):
        quick("logistic").read(frame)
    quick("logistic", {"dose": ["dose_0"]}).read(frame)  # No view reads the column.


def test_views_named_by_numbers_give_a_model_file_that_opens(tmp_path):
    frame, y, _ = simulate_patients(80)
    quick("logistic", {1: ["age"], 2: ["dose_0"]}).fit(frame, y).save(tmp_path / "m.prognofuse")

    columns = load_model(tmp_path / "m.prognofuse").columns
    assert [column.view for column in columns.values()] == ["1", "2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1] * 4}, "only one class"),
        ({"y": [0, 1, 1, np.nan]}, "outcome y is empty"),
        ({"groups": ["a", "b", None, "c"]}, "group is empty"),
        ({"X": pd.DataFrame(np.eye(4)[:, :2], columns=["a", "a"])}, 'several columns named "a"'),
    ],
)
def test_unusable_training_data_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        quick("logistic").fit(**{"X": np.eye(4), "y": [0, 1, 0, 1]} | change)


@pytest.mark.parametrize("name", ["auto", "h-mcf", "iabc-del", "etdtb-s", "pso-rf"])
def test_more_rows_than_a_forest_takes_are_refused_beforehand(name):
    quick(name).check_size(8_000_000, 5, [4_000_000, 4_000_000])
    with pytest.raises(InputError, match=f"{name} takes at most 8,000,000 rows"):
        quick(name).check_size(8_000_002, 5, [4_000_001, 4_000_001])


def test_resampled_rows_count_towards_a_forests_limit():
    size = (5_000_000, 5, [4_500_000, 500_000])
    quick("etdtb-s", resampling="none").check_size(*size)
    with pytest.raises(InputError, match="there would be 9,000,000"):
        quick("etdtb-s").check_size(*size)


class LeastSquares(Recipe):
    name = "least-squares"
    learns_from = ("number",)

    def _fit(self, training):
        slopes, *_ = np.linalg.lstsq(training.X, training.y)
        node = Linear(weights=slopes[:, None], intercept=[0])
        return SimpleNamespace(to_node=lambda: node)


def test_a_recipe_for_another_kind_of_outcome_needs_only_a_fit():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    y = 2 * frame["a"] - frame["b"]

    recipe = LeastSquares.checked({}).fit(frame[:20], groups=None, y=y[:20])

    np.testing.assert_allclose(recipe.predict_target(frame[20:])[:, 0], y[20:])
    assert recipe.compare(frame[20:], frame[:20], y=y[:20]) == []
    assert (recipe.title, recipe.summary, recipe.source) == ("least-squares", "", "")
    assert not hasattr(recipe, "classes_")
