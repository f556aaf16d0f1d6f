"""The recipe `signature`: its scores, its second stage and its test."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from prognofuse import InputError, load_model, make_model
from prognofuse.learn.core.data import Layout
from prognofuse.learn.signature.features import Features
from prognofuse.learn.signature.permutation import permutation_p
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.predictor.stages import view_scores
from tests.signature.cohorts import CLINICAL, outcome, simulate

both_kinds = pytest.mark.parametrize("kind", ["classes", "time-to-event"])
FRAME, VIEWS, PREDICTOR = simulate()
Y = outcome(PREDICTOR)


def fitted(frame=FRAME, y=Y, views=VIEWS, groups=None, **parameters):
    kind = "time-to-event" if isinstance(y, pd.DataFrame) else "classes"
    model = make_model("signature", views, 0, kind=kind, **{"n_splits": 5} | parameters)
    return model.fit(frame, y, groups)


def described(recipe):
    return recipe.saved_diagnostics().signature


def score_ratio(recipe):
    terms = recipe.saved_diagnostics().regression["tables"][0]["terms"]
    return terms[-1]["contrasts"][0]["multivariable"]


def scores_of(recipe, frame):
    model = recipe.to_model()
    return view_scores(model, model.encode(frame).values)


@both_kinds
def test_real_signal_is_found(kind):
    recipe = fitted(y=outcome(PREDICTOR, kind))
    (score,), ratio = described(recipe)["scores"], score_ratio(recipe)

    assert score["terms"][0]["column"] in VIEWS["radiomics"][:5]
    assert ratio["p"] < 0.01
    assert ratio["low"] > 1


def test_new_patients_risks_are_calibrated_unlike_those_of_a_fit_to_the_scores_themselves():
    slopes = []
    for seed in range(6):
        frame, views, predictor = simulate(900, seed, signal=1.2, n_features=300)
        y, known, new = outcome(predictor, seed=seed), slice(200), slice(200, None)
        recipe = fitted(frame[known], y[known], {"radiomics": views["radiomics"]})
        scores = scores_of(recipe, frame)["score_radiomics"][:, None]
        naive = LogisticRegression(C=1e6).fit(scores[known], y[known]).decision_function(scores)
        both = logit(recipe.predict_proba(frame)[:, 1]), naive
        slopes.append(
            [LogisticRegression(C=1e6).fit(b[new, None], y[new]).coef_[0, 0] for b in both]
        )

    honest, naive = np.median(slopes, axis=0)
    assert honest == pytest.approx(1, abs=0.2)
    assert naive < 0.78


def test_a_forced_score_of_noise_is_seldom_significant_although_it_fits_its_own_patients():
    significant, apparent = [], []
    for seed in range(25):
        frame, views, predictor = simulate(100, seed, signal=0, n_features=100)
        y = outcome(predictor, seed=seed)
        recipe = fitted(frame, y, views, min_features=8)
        assert len(described(recipe)["scores"][0]["terms"]) >= 8
        significant.append(score_ratio(recipe)["p"] < 0.05)
        apparent.append(roc_auc_score(y, scores_of(recipe, frame)["score_radiomics"]))

    assert sum(significant) <= 3
    assert np.mean(apparent) > 0.8


@both_kinds
def test_the_permutation_test_allows_for_other_predictors_and_for_groups(kind):
    rows, found = np.arange(50).repeat(5), []
    for seed in range(20):
        frame, views, _ = simulate(50, seed, n_features=20)
        volume, y = (
            frame[["volume"]].to_numpy(),
            outcome(2.5 * frame["volume"].to_numpy(), kind, seed),
        )
        y = (y if kind == "classes" else as_follow_up(y))[rows]
        features = frame[views["radiomics"]].to_numpy()[rows]
        features /= features.std(axis=0)
        given = [(volume[rows], rows), (volume[rows, :0], rows), (volume[rows], None)]
        found.append([permutation_p(features, others, y, None, g, seed) for others, g in given])

    valid, unadjusted, ungrouped = np.mean(np.less(found, 0.05), axis=0)
    assert valid <= 0.15
    assert min(unadjusted, ungrouped) >= 0.6


def test_the_permutation_test_holds_where_patients_with_the_event_have_more_lesions():
    rng, found = np.random.default_rng(0), []
    for seed in range(40):
        y = (rng.random(70) < 0.25).astype(int)
        rows = np.arange(70).repeat(1 + rng.poisson(0.3 + 3 * y))
        features = rng.normal(size=(70, 60))[rows] + rng.normal(size=(len(rows), 60))
        found.append(permutation_p(features, np.empty((len(rows), 0)), y[rows], None, rows, seed))

    assert np.less(found, 0.05).sum() <= 4


@pytest.mark.parametrize("n", [4, 9, 10, 12, 19])
def test_the_limits_of_a_view_that_few_patients_have_are_shared_by_five(n):
    X = np.full((40, 3), np.nan)
    X[:n] = 100 * np.arange(n)[:, None]
    terms = Features(X, Layout.of_numbers(3), "all").terms

    assert len(terms.source) == (3 if n >= 10 else 0)
    assert (terms.least == 400).all()
    assert (terms.most == 100 * (n - 5)).all()


def test_an_unstable_score_gets_a_wider_interval_than_a_steady_one():
    steady = fitted(y=outcome(3 * PREDICTOR))
    noise, views, _ = simulate(n_features=400)
    unstable = fitted(noise, outcome(0 * PREDICTOR), views, min_features=20)
    widenings = [described(each)["scores"][0]["widening"] for each in (steady, unstable)]
    assert 1 < widenings[0] < 1.2 < 1.5 < widenings[1]

    plain = unstable.model_.combined_.regression.tables()["tables"][0]["terms"][-1]
    plain, shown = plain["contrasts"][0]["multivariable"], score_ratio(unstable)
    widths = [np.log(each["high"] / each["low"]) for each in (plain, shown)]
    assert widths[1] / widths[0] == pytest.approx(widenings[1])
    assert shown["estimate"] == pytest.approx(plain["estimate"])
    assert shown["p"] > plain["p"]


def test_rows_of_one_patient_share_an_inner_fold():
    rows, y = np.arange(60).repeat(3), outcome(np.zeros(60))

    def out_of_fold_auc(groups):
        recipe = fitted(FRAME.iloc[rows], y[rows], groups=groups, min_features=5)
        return roc_auc_score(y[rows], recipe.out_of_fold_scores()["score_radiomics"])

    assert out_of_fold_auc(rows) < 0.7 < 0.9 < out_of_fold_auc(None)


def test_the_rule_of_one_standard_error_keeps_fewer_features():
    counts = [len(described(fitted(rule=rule))["scores"][0]["terms"]) for rule in ("1se", "min")]
    assert 0 < counts[0] < counts[1]


def test_a_wild_value_counts_as_the_limit():
    recipe = fitted()
    term = described(recipe)["scores"][0]["terms"][0]
    wild, at_limit = (FRAME[:5].assign(**{term["column"]: x}) for x in (1e12, term["most"]))

    assert_allclose(recipe.predict_proba(wild), recipe.predict_proba(at_limit))
    assert (FRAME[term["column"]] >= term["most"]).sum() >= 5


@both_kinds
def test_a_patient_who_lacks_the_view_has_a_risk_but_no_score(kind):
    frame = FRAME.copy()
    frame.loc[:19, VIEWS["radiomics"]] = np.nan
    recipe = fitted(frame, outcome(PREDICTOR, kind))
    lacking = np.arange(len(frame)) < 20

    assert (np.isnan(recipe.out_of_fold_scores()["score_radiomics"]) == lacking).all()
    assert (np.isnan(scores_of(recipe, frame)["score_radiomics"]) == lacking).all()
    assert described(recipe)["scores"][0]["n_lacking"] == 20
    assert np.corrcoef(recipe.predict_proba(frame[:20])[:, 1], frame["volume"][:20])[0, 1] > 0.5


@both_kinds
def test_without_a_wide_view_or_a_score_it_is_the_classical_model(kind):
    y, clinical = outcome(PREDICTOR, kind), {"clinical": CLINICAL}
    expected = make_model("classical", clinical, 0, kind=kind).fit(FRAME, y).predict_proba(FRAME)
    flat = FRAME.assign(**dict.fromkeys(VIEWS["radiomics"], 1.0))

    assert_allclose(fitted(y=y, views=clinical).predict_proba(FRAME), expected)
    assert_allclose(fitted(flat, y).predict_proba(FRAME), expected)


def test_by_default_no_score_has_a_negative_weight():
    lacks = set()
    for seed in range(12):
        frame, views, predictor = simulate(100, seed, signal=0)
        recipe = fitted(frame, outcome(predictor, seed=seed), views)
        lacks.add(lack := recipe.model_.scores_[0].lack)
        assert lack or score_ratio(recipe)["estimate"] > 1
    assert {None, "added_nothing"} <= lacks


def test_a_lone_view_of_noise_gives_everyone_the_event_rate(tmp_path):
    y = np.arange(len(FRAME)) % 4 == 0
    fitted(y=y, views={"radiomics": VIEWS["radiomics"]}, rule="1se").save(tmp_path / "model")
    assert_allclose(load_model(tmp_path / "model").predict_proba(FRAME)[:, 1], 0.25)


def test_each_of_several_classes_has_a_score():
    y = outcome(1.5 * PREDICTOR, n_classes=3)
    recipe = fitted(y=np.array(["low", "mid", "top"])[y], min_features=1)
    scores = scores_of(recipe, FRAME)

    assert list(scores) == [f"score_radiomics_{name}" for name in ("low", "mid", "top")]
    assert np.corrcoef(scores["score_radiomics_low"], scores["score_radiomics_top"])[0, 1] < -0.7


def test_which_columns_become_a_score():
    def arranged(frame=FRAME, views=VIEWS, **parameters):
        model = fitted(frame, views=views, n_splits=3, **parameters).model_
        return list(model.wide), [model.layout.names[j] for j in model.clinical_]

    assert arranged() == (["radiomics"], CLINICAL)
    assert arranged(wide=["clinical", "radiomics"]) == (["clinical", "radiomics"], [])
    assert arranged(wide_above=2) == (["clinical", "radiomics"], [])
    assert arranged(views=None) == (["all"], CLINICAL)
    assert arranged(views=None, clinical="age", forced="stage") == (["all"], ["age", "stage"])


def test_mistakes_and_too_many_clinical_columns_are_refused():
    with pytest.raises(InputError, match=r'not a view\. Did you mean "radiomics"'):
        fitted(wide="radiomic")
    with pytest.raises(InputError, match='clinical names "agee"'):
        fitted(clinical="agee")
    recipe = make_model("signature", VIEWS)
    recipe.check_study(FRAME, [150, 10])
    with pytest.raises(InputError, match=r"too many clinical predictors.*need 5 parameters"):
        recipe.check_study(FRAME, [151, 9])


@pytest.mark.parametrize(
    ("parameters", "n_classes", "expected"),
    [
        ({}, 2, 5),  # Two numbers, two contrasts of stage, and the score.
        ({}, 3, 7),  # A score for each class.
        ({"splines": {"AGE": 4}, "reference": {"stage": "II"}}, 2, 7),
        ({"reference": {"texture_3": "1"}}, 2, 5),  # It names a column that is not read.
        ({"forced": ["texture_3"]}, 2, 6),
        ({"wide": ["clinical", "radiomics"], "clinical": []}, 2, 2),
    ],
)
def test_parameters_are_counted_without_changing_the_recipe(parameters, n_classes, expected):
    recipe = make_model("signature", VIEWS, 0, **parameters)
    before = recipe.get_params()
    assert recipe.count_parameters(FRAME, n_classes) == expected
    assert recipe.get_params() == before
