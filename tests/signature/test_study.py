"""`signature` through the commands: its formula, scores, comparison and pages."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from prognofuse import load_model, run_study
from prognofuse.drawing.picture import render
from prognofuse.report.contents import compose, context_of
from prognofuse.report.document import Notice, Paragraph
from prognofuse.report.sections.model import signature
from prognofuse.report.sections.validation import signature_models
from prognofuse.report.sections.validation.patients import first_baseline
from prognofuse.results.schema import Results
from prognofuse.scoring.evaluate import evaluate
from tests.signature.cohorts import CLINICAL, outcome, simulate
from tests.support import run_command

FRAME, VIEWS, PREDICTOR = simulate(260)
FRAME = FRAME.assign(patient_id=[f"case{i:03}" for i in range(260)], relapse=outcome(PREDICTOR))
FRAME["set"] = np.where(FRAME.index < 180, "train", "test")
FRAME["pattern"] = np.where(4 * FRAME["relapse"] + FRAME.index % 7 > 4, "ring", "solid")
FRAME.loc[::17, ["texture_0", "texture_1", "texture_2", "pattern"]] = None
FRAME.loc[200, VIEWS["radiomics"][:5]] = 1e7
WIDE = [*VIEWS["radiomics"], "pattern"]
QUICK = {"folds": 3, "repeats": 1, "jobs": 1}


def tables_of(frame, *roles):
    clinical = frame[["patient_id", *CLINICAL, *roles]]
    return {"clinical": clinical, "radiomics": frame[["patient_id", *WIDE]]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("signature")
    for name, table in tables_of(FRAME, "relapse", "set").items():
        table.to_csv(home / f"{name}.csv", index=False)
    options = "--outcome relapse --split set --models signature --folds 3 --repeats 1 --jobs 1"
    files = home / "clinical.csv", home / "radiomics.csv"
    status, _, errors = run_command("run", *files, *options.split(), "--out", home / "study")
    assert not status, errors
    return home / "study"


@pytest.fixture(scope="module")
def results(folder):
    return Results.load(folder / "results.json")


@pytest.fixture(scope="module")
def scores(folder):
    return pd.read_csv(folder / "scores.csv", index_col="patient_id")


def test_the_printed_formula_gives_every_patients_score(results, scores):
    (table,) = (t for t in compose(results, "en").tables if t.key == "signature_terms")
    *terms, intercept = ([cell.replace("−", "-") for cell in row.cells] for row in table.rows)
    patients = FRAME.set_index("patient_id").loc[scores.index]
    total = float(intercept[1])
    for name, coefficient, least, most, fill, *_ in terms:
        if level := re.fullmatch(r"\[(.+) = (.+)\]", name):
            values = (patients[level[1]] == level[2]).astype(float).mask(patients[level[1]].isna())
        else:
            values = patients[name]
        total += float(coefficient) * values.fillna(float(fill)).clip(float(least), float(most))

    assert any(name.startswith("[pattern") for name, *_ in terms)
    assert_allclose(total, scores["score_radiomics"], atol=1e-9)
    assert total[scores["cohort"] == "train"].std(ddof=0) == pytest.approx(1, abs=1e-3)


def test_the_equation_and_nomogram_read_the_score(folder, results, scores):
    patients = FRAME.join(scores["score_radiomics"], on="patient_id")
    (equation,) = results.logistic.equations
    log_odds = equation.intercept + sum(
        t.coefficient * (patients[t.column] == t.level if t.level else patients[t.column])
        for t in equation.terms
    )
    risks = load_model(folder / "model.prognofuse").predict_proba(FRAME)[:, 1]

    assert_allclose(expit(log_odds), risks, atol=1e-9)
    assert [axis.name for axis in equation.nomogram.axes] == [*CLINICAL, "score_radiomics"]


def test_only_training_patients_have_scores_out_of_fold_and_none_is_shared(folder, scores):
    known = scores["score_radiomics_out_of_fold"].notna()
    assert scores["cohort"].value_counts().to_dict() == {
        "train": 180,
        "test": scores.shape[0] - 180,
    }
    assert (known == (scores["cohort"] == "train")).all()
    assert 0.8 < scores[known].corr(numeric_only=True).iloc[0, 1] < 0.999
    assert "case0" not in (folder / "results.json").read_text("utf-8")


def test_new_patients_need_only_the_kept_columns_and_get_their_score(folder, results, scores):
    kept = list(dict.fromkeys(term.column for term in results.signature.scores[0].terms))
    new, out = folder.parent / "new.csv", folder.parent / "risks.csv"
    FRAME.loc[180:199, ["patient_id", *CLINICAL, *kept]].to_csv(new, index=False)
    status, _, errors = run_command("predict", folder / "model.prognofuse", new, "--out", out)

    assert not status, errors
    assert results.model_file.n_columns == len(CLINICAL) + len(kept) < 30
    found = pd.read_csv(out, index_col="patient_id")["score_radiomics"]
    assert_allclose(found, scores["score_radiomics"][found.index])


def test_the_three_models_are_compared_in_every_validation(results, scores):
    models = results.signature.models
    alone = run_study(
        {
            "clinical": tables_of(FRAME[FRAME["patient_id"].isin(scores.index)], "relapse", "set")[
                "clinical"
            ]
        },
        outcome="relapse",
        split="set",
        models=["classical"],
        **QUICK,
    )
    tested = FRAME.join(scores, on="patient_id").query("cohort == 'test'")

    assert set(models) == {"test", "cross_validation"}
    assert results.comparisons == []
    for name, stages in models.items():
        auc = {stage: model.measures["auc"].estimate for stage, model in stages.items()}
        assert auc["combined"] == results.validations[name].models["signature"]["auc"].estimate
        expected = alone.results.validations[name].models["classical"]["auc"].estimate
        assert auc["clinical"] == pytest.approx(expected)
        gain = stages["clinical"].gain["auc"]
        assert gain.estimate == pytest.approx(auc["combined"] - auc["clinical"])
        assert gain.low > 0
    by_score = roc_auc_score(tested["relapse"], tested["score_radiomics"])
    assert models["test"]["signature"].measures["auc"].estimate == pytest.approx(by_score)


def test_a_finished_study_gives_the_same_scores_from_its_stored_fits(folder, scores, monkeypatch):
    monkeypatch.setattr("prognofuse.study.run.write_report", lambda *_: None)
    monkeypatch.setattr("prognofuse.study.running.validate.run_fit", None)
    (folder / "scores.csv").unlink()
    status, _, errors = run_command("run", folder / "study.toml", "--jobs", "1", "--out", folder)

    assert not status, errors
    pd.testing.assert_frame_equal(pd.read_csv(folder / "scores.csv", index_col=0), scores)


@pytest.mark.parametrize(("language", "name"), [("en", "radiomics score"), ("zh", "影像组学评分")])
def test_the_prose_names_the_score_and_never_its_key(results, language, name):
    context, document = context_of(results, language), compose(results, language)
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    blocks = [block for section in document.sections for block in section.blocks]
    texts = [block.text for block in blocks if isinstance(block, Paragraph | Notice)]

    assert name in signature.findings(context, lambda *_: "")
    assert not [text for text in (*cells, *texts) if "score_radiomics" in text]
    assert len(signature_models.rivals(context, "test")) == 2


def test_one_table_gives_a_nomogram_and_a_table_1_of_its_clinical_columns():
    table = FRAME[["patient_id", "relapse", *VIEWS["radiomics"], *CLINICAL]].drop(200)
    settings = QUICK | {"models": ["signature"], "parameters": {"signature": {"n_splits": 4}}}
    results = run_study({"data": table}, outcome="relapse", **settings).results
    axes = results.logistic.equations[0].nomogram.axes

    assert [axis.name for axis in axes] == [*CLINICAL, "score_data"]
    assert [row.column for row in first_baseline(context_of(results, "en")).rows] == CLINICAL
    assert "(60 features)" in signature.methods(context_of(results, "en"))


def test_competing_events_and_several_classes_get_their_pages():
    follow_up = FRAME.join(outcome(PREDICTOR, "time-to-event"))
    graded = FRAME.assign(grade=np.array(["a", "b", "c"])[outcome(1.5 * PREDICTOR, n_classes=3)])
    settings = QUICK | {"models": ["signature"], "parameters": {"signature": {"n_splits": 4}}}
    timed = run_study(
        tables_of(follow_up, "time", "status"),
        outcome="status",
        time="time",
        competing=["2"],
        **settings,
    )
    several = run_study(tables_of(graded, "grade"), outcome="grade", **settings)

    for study in (timed, several):
        document = compose(study.results, "zh")
        assert {"signature_models", "signature_terms", "regression"} <= {
            t.key for t in document.tables
        }
        assert render(next(f for f in document.figures if f.key == "lasso").draw(), ["svg"]).files
    assert [each.terms[-1].column for each in timed.results.cox.equations] == [
        "score_radiomics"
    ] * 2
    assert {"score_radiomics_a", "score_radiomics_c_out_of_fold"} <= set(several.scores)


@pytest.mark.parametrize("views", [["clinical"], ["radiomics"], ["clinical", "radiomics"]])
def test_a_study_with_no_score_says_why(views):
    noise = FRAME.assign(relapse=np.arange(260) % 3 == 0)
    tables = {view: tables_of(noise)[view] for view in views}
    tables["outcome"] = noise[["patient_id", "relapse"]]
    parameters = {"signature": {"rule": "1se", "n_splits": 4}}
    study = run_study(
        tables, outcome="relapse", models=["signature"], parameters=parameters, **QUICK
    )
    (section,) = (s for s in compose(study.results, "en").sections if s.key == "signature")

    assert study.scores is None
    assert ("LASSO kept none" if "radiomics" in views else "No view was wide") in section.blocks[
        0
    ].text


def test_evaluate_repeats_the_study_where_censoring_differs_with_an_unread_column(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("prognofuse.report.write_report", lambda *_: None)
    frame = FRAME.drop(200).join(outcome(PREDICTOR, "time-to-event"))
    ends = (12 * (frame["texture_40"].median() / frame["texture_40"]) ** 3).round(2) + 0.01
    frame["status"] = (frame["status"] == 1) * (frame["time"] <= ends) * 1
    frame["time"] = np.minimum(frame["time"], ends)
    roles = {"outcome": "status", "time": "time"}
    parameters = {"signature": {"rule": "1se", "n_splits": 4}}
    settings = QUICK | {"models": ["signature"], "parameters": parameters, "horizon": 12}
    frame["set"] = np.where(frame.index < 110, "train", "test")
    study = run_study(tables_of(frame, "time", "status", "set"), split="set", **roles, **settings)
    study.model.save(tmp_path / "model")

    def brier(name, columns):
        tested = frame.loc[frame["set"] == "test", ["patient_id", "time", "status", *columns]]
        tested.to_csv(file := tmp_path / f"{name}.csv", index=False)
        results = evaluate(tmp_path / "model", {"files": [file], **roles}, tmp_path / name)
        return results.models["signature"]["brier"].estimate

    expected = pytest.approx(study.results.models["signature"]["brier"].estimate, abs=1e-9)
    assert brier("all", [*CLINICAL, *WIDE]) == expected
    assert brier("few", study.model.columns) != expected
