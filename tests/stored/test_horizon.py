"""A study that format 1 stored as two classes by a horizon. `make_horizon.py` wrote the archive."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prognofuse import load_model, run_study
from prognofuse.report.contents import compose
from prognofuse.results.schema import Results
from prognofuse.scoring.evaluate import evaluate
from tests.chinese import english_in
from tests.report import reading
from tests.support import run_command
from tests.web.models import client_for

MODEL = Path("study/model.prognofuse")
CAUTION = "fitted without the patients censored"


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(Path(__file__).with_name("horizon-1.zip")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_it_predicts_the_same_risks_with_a_caution():
    then = pd.read_csv("risks.csv")
    assert run_command("predict", MODEL, "new.csv", "--out", "risks.csv")[0] == 0
    now = pd.read_csv("risks.csv")
    pd.testing.assert_frame_equal(now.drop(columns="caution"), then, rtol=1e-12)
    assert now.caution.str.contains(CAUTION).all()
    risks = load_model(MODEL).predict_proba(pd.read_csv("new.csv"))
    np.testing.assert_allclose(risks, then[["p_无", "p_有"]], rtol=1e-12)


def test_it_redraws_with_a_caution():
    results = Results.load(Path("study/results.json"))
    assert english_in(reading.all_text(compose(results, "zh"))) == []
    assert run_command("report", "study")[0] == 0
    assert "Run this study again" in Path("study/report.html").read_text(encoding="utf-8")


def test_it_is_evaluated_on_every_patient(monkeypatch):
    monkeypatch.setattr("prognofuse.report.write_report", lambda *_: None)
    data = {"files": [Path("new.csv")], "outcome": "复发", "time": "随访月数"}
    results = evaluate(MODEL, data, Path("now"))
    assert results.cohort.follow_up.n_censored_early > 10
    assert (results.cohort.n_patients, results.evaluation.dropped_censored) == (150, True)
    written, then = pd.read_csv("now/predictions.csv"), pd.read_csv("risks.csv")
    both = written.merge(then, on="patient_id", suffixes=("_now", ""))
    assert len(both) == 150
    np.testing.assert_allclose(both.risk_36, both.p_有, rtol=1e-6)


def test_it_is_served():
    client, patient = client_for(load_model(MODEL)), pd.read_csv("new.csv").dropna().head(1)
    assert client.get("/api/model").json()["predicts"]["zh"] == "36个月内复发"
    values = patient[["age", "marker", "分期"]].to_dict("records")[0]
    answer = client.post("/api/predict", json={"values": values}).json()
    assert answer["risks"]["有"] == pytest.approx(pd.read_csv("risks.csv").p_有[patient.index[0]])
    assert "caution.dropped_censored" in [each["code"] for each in answer["cautions"]]


def test_its_settings_now_run_on_every_patient():
    stored = Results.load(Path("study/results.json"))
    again = run_study("study/study.toml", jobs=1, progress=False)
    assert stored.cohort.n_patients < again.results.cohort.n_patients == 150
    assert (again.model.recipe, again.model.target.horizons) == ("logistic", (36,))
