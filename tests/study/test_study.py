"""What a study promises about its numbers."""

import html

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from prognofuse import InputError, run_study
from prognofuse.recipes.base import Variant
from prognofuse.recipes.logistic import Logistic
from tests.study.studies import patients, quick

OWN_FOLDS = {"split": "fold", "folds": None, "repeats": None}


def risks(study, fold):
    return study.predictions.query("fold == @fold").set_index("patient_id")["p_1"]


def test_a_test_folds_outcomes_cannot_change_its_predictions():
    table = patients(fold=np.arange(90) % 3 + 1)
    flipped = table.assign(relapse=table["relapse"] ^ (table["fold"] == 2).astype(int))
    before, after = (quick(each, **OWN_FOLDS, parameters={}) for each in (table, flipped))
    assert risks(before, 2).equals(risks(after, 2))
    assert not np.allclose(risks(before, 1), risks(after, 1))  # Control: fold 1 trains on them.


def followed(n, seed=0):
    """Patients with a known risk by time 1, about 30% of whom are lost before it."""
    rng, table = np.random.default_rng(seed), patients(n, seed, fold=np.arange(n) % 3 + 1)
    rate = 0.5 * np.exp(0.7 * table["dose"])
    event, lost = rng.exponential(1 / rate), rng.exponential(1 / 0.48, n)
    table = table.assign(years=np.minimum(event, lost), relapse=(event <= lost).astype(int))
    return table, np.mean(1 - np.exp(-rate))


def test_a_test_folds_follow_up_cannot_change_its_predictions():
    table = followed(150)[0]
    longer = table.assign(years=table["years"] * np.where(table["fold"] == 2, 1.7, 1))
    before, after = (quick(each, time="years", horizon=1, **OWN_FOLDS) for each in (table, longer))
    both = pd.concat([risks(before, 2), risks(after, 2)], axis=1).dropna().to_numpy()
    assert len(both) > 20
    assert np.array_equal(both[:, 0], both[:, 1])
    assert not np.allclose(risks(before, 1), risks(after, 1))


def test_early_censoring_does_not_inflate_risks():
    table, truth = followed(6000)
    study = quick(table.drop(columns="fold"), time="years", horizon=1)
    assert study.results.cohort.n_patients == len(study.predictions) == 6000
    assert study.model.predict_proba(table)[:, 1].mean() == pytest.approx(truth, abs=0.02)
    assert study.predictions["p_1"].mean() == pytest.approx(truth, abs=0.025)
    known = study.predictions.query("outcome != ''")
    assert (known["outcome"] == "1").mean() > truth + 0.04  # Control: dropping the censored.


def test_the_reported_auc_is_that_of_the_predictions(monkeypatch):
    table = patients(hospital=np.arange(90) % 2)
    views = {"a": table.drop(columns="volume"), "b": table[["patient_id", "volume"]]}
    study = quick(views, repeats=2, site="hospital")
    predictions = study.predictions
    assert list(predictions) == ["patient_id", "model", "repeat", "fold", "outcome", "p_0", "p_1"]
    assert predictions["patient_id"].value_counts().tolist() == [2] * 90
    by_fold = [
        roc_auc_score(fold["outcome"] == "1", fold["p_1"])
        for _, fold in predictions.groupby(["repeat", "fold"])
    ]
    reported = study.measures.loc[("logistic", "auc"), "estimate"]
    assert reported == pytest.approx(np.mean(by_fold), abs=0.005)
    assert len(study.results.performance["logistic"].leave_site_out.sites) == 2
    assert f"logistic   {reported:.3f} (" in repr(study)

    monkeypatch.setattr("prognofuse.report.render_html", lambda *_: '<p class="a">&lt;b&gt;</p>')
    assert html.unescape(study._repr_html_().split('srcdoc="')[1].split('"')[0]) == (
        '<base href="about:srcdoc"><p class="a">&lt;b&gt;</p>'
    )


def test_comparisons_leave_the_predictions_alone_and_are_stored(monkeypatch, tmp_path, undrawn):
    plain = quick(patients())
    monkeypatch.setattr(Logistic, "_fit_variants", lambda self, _: [Variant("T", "R", self.model_)])
    compared = quick(patients(), compare=True, out=tmp_path)
    assert compared.predictions.equals(plain.predictions)
    (variant,) = compared.results.comparisons[0].variants
    assert variant.measures["auc"] == plain.results.models["logistic"]["auc"]
    monkeypatch.setattr(Logistic, "_fit", None)
    assert quick(patients(), compare=True, out=tmp_path).results == compared.results


def test_three_classes_on_a_holdout():
    table = patients(relapse=np.resize(["none", "local", "distant"], 90))
    study = quick(table, holdout=1 / 3, folds=None, repeats=None)
    assert study.results.design.scheme == "holdout"
    assert study.predictions["outcome"].value_counts().tolist() == [10, 10, 10]
    assert np.allclose(study.predictions[["p_none", "p_local", "p_distant"]].sum(axis=1), 1)


def test_a_recipe_refuses_a_cohort_before_any_work(monkeypatch, tmp_path):
    def refuse(self, n_rows, n_columns, class_counts):
        if n_rows > 80:
            raise InputError("recipe.too_many_rows", recipe="logistic", most=80, n=n_rows)

    monkeypatch.setattr(Logistic, "check_size", refuse)
    with pytest.raises(InputError, match="at most 80"):
        quick(patients(), out=tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_python_users_are_told_which_class_is_the_event(capsys):
    quick(patients(), positive=0, progress=True)
    assert 'the event is relapse = "0"' in capsys.readouterr().out


def test_misuse_from_python_is_explained():
    with pytest.raises(InputError, match="Name each view like this"):
        run_study([patients(), patients()], outcome="relapse")
    with pytest.raises(InputError, match='Did you mean "models"'):
        run_study(patients(), outcome="relapse", model="auto")
