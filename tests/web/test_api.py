import html
import io
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from prognofuse.messages import Language
from prognofuse.predictor.nodes import chain
from prognofuse.tables import Upload, read_tables
from prognofuse.tables.write import workbook_bytes
from prognofuse.web.calculator.answers import Calculator
from prognofuse.web.calculator.schema import Problem
from tests.chinese import english_in
from tests.web.models import (
    CLINICAL,
    DOSE,
    MARKUP,
    PATIENT,
    RISKS,
    app_for,
    client_for,
    formula,
    relapse_model,
    wide_model,
)


@pytest.fixture(scope="module")
def client():
    with TestClient(app_for(relapse_model()), base_url="http://localhost") as opened:
        yield opened


def predict(client, **changes):
    return client.post("/api/predict", json={"values": PATIENT | changes})


def refused(answer, status=422):
    """The refusal, checked for its documented form and for its Chinese."""
    problem = Problem.model_validate(answer.json())
    assert answer.status_code == status
    assert problem.detail == "\n\n".join(said.en for said in problem.messages)
    assert [english_in(said.zh) for said in problem.messages] == [[]]
    return problem


def uploads(paths):
    return [("files", (path.name, path.read_bytes())) for path in paths]


def test_describes_inputs_and_validated_performance(client):
    model = client.get("/api/model").json()
    assert (model["event"], model["development"]["horizon"]) == ("是", 24)
    assert model["development"]["performance"]["auc"]["estimate"] == 0.812
    age, stage, *_, dose = model["inputs"]
    assert (age["range"], stage["choices"]) == ([30, 85], ["I", "II", "III"])
    assert (dose["key"], dose["view"], dose["name"]) == ("dose:volume", "dose", "volume")


def test_the_method_is_named_by_the_catalogue_or_else_by_the_card(client):
    titles = {code: Language(code)("recipe.auto.title") for code in ("en", "zh")}
    assert client.get("/api/model").json()["method"] == titles
    own = app_for(relapse_model().model_copy(update={"recipe": "own"}))
    method = TestClient(own, base_url="http://localhost").get("/api/model").json()["method"]
    assert method == dict.fromkeys(titles, "Bayesian regression with a forest")


def test_scores_a_patient_and_lists_what_calls_for_care(client):
    answer = predict(client, age=95, 分期="IV", patient_id="extra", **{MARKUP: None}).json()
    assert answer["risks"]["是"] == pytest.approx(formula(95, "III", volume=12, dose=30), abs=1e-12)
    assert answer["typical_risks"]["是"] == pytest.approx(formula())
    assert (answer["empty"], answer["out_of_range"]) == ([MARKUP], ["age"])
    assert answer["unseen"] == {"分期": ["IV"]}
    assert answer["contributions"][0]["input"] == "age"


@pytest.mark.parametrize(
    ("typed", "age"), [("７０", 70), (">70", 70), ("70,5", 70.5), ("未知", 60), (999, 60), ("", 60)]
)
def test_values_are_read_like_cells(client, typed, age):
    risk = predict(client, age=typed, 分期=" iii").json()["risks"]["是"]
    assert risk == pytest.approx(formula(age, "III", 2.5, 12, 30))


@given(age=st.none() | st.floats(-1e6, 1e6), stage=st.sampled_from([None, "I", "III", "x", 3]))
def test_one_patient_and_a_table_of_one_agree(client, age, stage):
    table = pd.DataFrame([{"patient_id": "P1"} | PATIENT | {"age": age, "分期": stage}])
    answer = client.post("/api/table", files={"files": ("one.csv", table.to_csv(index=False))})
    single = predict(client, age=age, 分期=stage)
    if answer.status_code == 422:
        assert single.json() == answer.json()
    else:
        assert answer.json()["risks"]["是"] == [single.json().get("risks", {}).get("是")]


def test_bad_values_are_named(client):
    answer = predict(client, age="seventy", **{"dose:volume": "1,234"})
    problem = refused(answer)
    assert problem.detail == (
        'These inputs need a number: "age", "dose:volume".\nWrite it like 1234.5, '
        "without thousands separators or another unit, or send null if it is not known."
    )
    places = problem.messages[0].places
    assert problem.inputs == [place["column"] for place in places] == ["age", "dose:volume"]
    misspelt = {"Age" if key == "age" else key: value for key, value in PATIENT.items()}
    assert client.post("/api/predict", json={"values": misspelt}).json()["detail"] == (
        'The model needs inputs that the request lacks: "age".\n'
        'Did you mean "Age"? Send null for a value that is not known.'
    )


@pytest.mark.parametrize("age", ["NaN", "1e999", "9" * 400, "[1]", '"\\ud800"', "true", "}"])
def test_malformed_requests_get_a_message(client, age):
    body = json.dumps({"values": PATIENT}).replace("70", age, 1)
    answer = client.post("/api/predict", content=body, headers={"Content-Type": "application/json"})
    assert "\n" in refused(answer).detail


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ("[]", "The request is not a JSON object.\nSend one"),
        ("{}", '"values" is required. Add it, with its value.\nSee /docs'),
        ('{"values": {}}', 'The model needs inputs that the request lacks: "age", "分期"'),
        ('{"values": {"age": [1]}}', 'The value of "age" cannot be used.\nGive a finite number'),
        ('{"values": {}, "each_input": 1}', '"each_input" cannot be 1: it should be true or false'),
        ('{"values": {}, "id": 1}', 'There is no setting "id". Leave it out.\nSee /docs'),
        ('{"values": {}, "\\ud800": 1}', ""),
        ('{"values": {"\\ud800": []}}', ""),
    ],
)
def test_a_request_of_the_wrong_form_names_its_field(client, body, start):
    answer = client.post("/api/predict", content=body, headers={"Content-Type": "application/json"})
    assert refused(answer).detail.startswith(start)


def test_a_wrong_address_or_method_is_refused_in_the_same_form(client):
    assert "(Not Found)" in refused(client.get("/api/nothing"), 404).detail
    answer = client.get("/api/predict")
    assert refused(answer, 405).messages[0].code == "calculator.bad_request"
    assert answer.headers["allow"] == "POST"


def test_a_refusal_gives_its_table_and_the_option_that_fixes_it(client):
    files = {"files": ("a.csv", CLINICAL.to_csv(index=False).encode("gbk"))}
    (said,) = refused(client.post("/api/table", files=files)).messages
    assert [place["source"] for place in said.places] == ["a.csv"]
    assert {fix["setting"] for fix in said.fixes} == {"encoding"}


def test_tables_give_the_file_that_predict_writes(client, tables, cli):
    cli("predict", "model.prognofuse", *tables, "--out", "risks.csv")
    files = uploads(tables)
    assert client.post("/api/table?format=csv", files=files).content == (
        Path("risks.csv").read_bytes()
    )
    workbook = client.post("/api/table?format=xlsx", files=files).content
    book = pd.read_excel(io.BytesIO(workbook), engine="openpyxl")
    answer = client.post("/api/table", files=files).json()
    np.testing.assert_allclose([book["p_是"], answer["risks"]["是"]], [RISKS, RISKS], atol=1e-12)
    assert answer["ids"] == ["007", "=1+1", "王五"]
    assert (answer["n_empty"], answer["n_out_of_range"]) == ([0, 0, 1], [0, 1, 0])
    assert (answer["out_of_range"], answer["unseen"]) == ({"age": 1}, {"分期": ["IV"]})


def test_notes_on_tables_come_in_both_languages(client, tables):
    DOSE[:2].to_csv("dose.csv", index=False)
    (note,) = client.post("/api/table", files=uploads(tables)).json()["notes"]
    assert note["en"].startswith("Patients without a row in dose.csv: 1.")
    assert re.search(r"[一-龥]", note["zh"])


def test_one_view_of_one_patient_can_be_read(client, tables):
    answer = client.post("/api/values?view=dose&row=1", files=uploads(tables[1:])).json()
    assert (answer["ids"][1], answer["values"]) == ("007", {"dose:volume": 30})
    values = client.post("/api/values?row=2", files=uploads(tables)).json()["values"]
    assert (values["age"], values["分期"]) == (None, "I")
    assert predict(client, **values).json()["risks"]["是"] == pytest.approx(RISKS[2])


@pytest.mark.parametrize(
    ("address", "request_parts", "message"),
    [
        ("table", {"json": {}}, "The request holds no file.\nSend the tables as multipart"),
        ("table", {"files": {"id": (None, "x")}}, 'The part "id" is not a file.\nOptions go in'),
        ("table", {"files": {"files": ("a.xlsx", b"x")}}, "Cannot open a.xlsx as a workbook"),
        ("table", {"files": {"files": ("dose.csv", b"")}}, "dose.csv"),
        ("table?format=pdf", {}, "\"format\" cannot be \"pdf\": it should be one of 'json', 'csv'"),
        (
            "table",
            {"files": [("files", ("a.csv", b"x"))] * 101},
            "Cannot read the upload: Too",
        ),
        ("values?view=x", {}, 'The model has no view "x".\nIts views are "clinical", "dose".'),
        ("values?row=3", {}, "There is no row 3: the tables hold 3 patients.\nCount from 0."),
    ],
)
def test_bad_uploads_get_a_message(client, tables, address, request_parts, message):
    answer = client.post(f"/api/{address}", **request_parts or {"files": uploads(tables)})
    assert refused(answer).detail.startswith(message)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".ods", ".parquet", ".dta", ".sav"])
def test_every_format_reads_from_memory_as_from_disk(tmp_path, suffix):
    path = tmp_path / f"dose{suffix}"
    if suffix == ".sav":
        pyreadstat.write_sav(DOSE, path)
    elif suffix == ".xlsx":
        path.write_bytes(workbook_bytes(DOSE, "dose"))  # It writes the id =1+1 as text.
    elif suffix == ".dta":
        pyreadstat.write_dta(DOSE, path)
    else:
        kind = {".csv": "csv", ".parquet": "parquet"}.get(suffix, "excel")
        plain = DOSE.replace("=1+1", "P9")  # pandas would write that id as a formula.
        getattr(plain, f"to_{kind}")(path, index=False)
    (stored,), upload = read_tables(path), Upload(path.name, path.read_bytes())
    path.unlink()
    (table,) = read_tables(upload)
    assert (table.name, table.text("volume")) == ("dose", ["10", "30", "20"])
    assert table.arrays == stored.arrays


def test_a_large_upload_and_its_workbook_never_touch_the_disk(client, tables):
    padded = CLINICAL.loc[[0] * 30].assign(patient_id=range(30), remark="x" * 70_000)
    padded = padded.rename(columns={"volume": "clinical:volume"}).assign(**{"dose:volume": 30})
    files = {"files": ("big.csv", padded.to_csv(index=False))}
    written, watching = [], [True]

    def watch(event, arguments):
        if watching and event in ("tempfile.mkstemp", "tempfile.mkdtemp", "open"):
            writes = event != "open" or arguments[2] & 3  # O_WRONLY or O_RDWR
            written.extend([arguments[0]] if writes and "__pycache__" not in str(arguments) else [])

    sys.addaudithook(watch)  # It cannot be removed, only silenced.
    try:
        assert client.post("/api/table?format=xlsx", files=files).status_code == 200
        assert written == []
        tempfile.TemporaryFile().close()
        assert written  # Control: spooling would have been seen.
    finally:
        watching.clear()


def test_a_failure_logs_its_place_but_no_value(client, monkeypatch, capsys, caplog):
    def fail(self, patient):
        raise ValueError(f"cannot use {patient.values}")

    monkeypatch.setattr(Calculator, "predict", fail)
    answer = predict(client, 分期="private")
    printed = capsys.readouterr().err + caplog.text
    assert refused(answer, 500).messages[0].code == "serve.failed"
    assert re.search(r"A request failed with ValueError:.*test_api.py:\d+ fail", printed, re.S)
    assert "private" not in printed + answer.text


def test_three_classes_and_1300_inputs_without_a_card():
    model, weights = wide_model()
    row = np.random.default_rng(1).normal(size=1300)
    client = TestClient(app_for(model), base_url="http://localhost")
    assert client.get("/api/model").json()["development"] is None
    values = dict(zip(model.columns, row, strict=True))
    answer = client.post("/api/predict", json={"values": values}).json()
    assert list(answer["risks"].values()) == pytest.approx(softmax(row @ weights))
    assert {(part["input"], part["n_inputs"]) for part in answer["contributions"]} == {
        (None, 1299),
        ("age", 1),
    }


def test_the_docs_cover_the_api_and_their_example_works(client):
    page, document = client.get("/docs").text, client.get("/openapi.json").json()
    assert set(document["paths"]) == {"/api/model", "/api/predict", "/api/table", "/api/values"}
    assert all(name in page for name in [*document["paths"], *document["components"]["schemas"]])
    assert MARKUP not in page
    assert not re.search(r"""(src|href)=["']?(\w+:)?//""", page)
    example = json.loads(html.unescape(re.search(r'id="example">(.*?)</pre>', page, re.S)[1]))
    assert client.post("/api/predict", json=example).json()["out_of_range"] == []


def test_no_risk_is_given_for_no_values_or_an_impossible_one(client, tables):
    assert (
        refused(predict(client, **dict.fromkeys(PATIENT))).messages[0].code == "caution.no_values"
    )
    assert refused(predict(client, age=-3)).inputs == ["age"]
    CLINICAL.assign(age=[70, -3, 50]).to_csv(tables[0], index=False)
    answer = client.post("/api/table", files=uploads(tables)).json()
    assert answer["risks"]["是"][1] is None
    assert answer["caution"]["en"][1] == "No risk, because of an impossible value: age = -3."


def test_a_typed_value_in_another_coding_is_cured_by_the_refusals_fix(client):
    (said,) = refused(predict(client, 分期="3")).messages
    assert (said.found, said.fixes[0]) == (["3"], {"setting": "recode", "value": ["分期:3=III"]})
    body = {"values": PATIENT | {"分期": "3"}, "recode": said.fixes[0]["value"]}
    assert client.post("/api/predict", json=body).json()["risks"]["是"] == pytest.approx(RISKS[0])


def test_a_stand_in_comes_with_the_tables_own_text(client, tables):
    answer = client.post("/api/values?row=1", files=uploads(tables)).json()
    assert (answer["values"]["分期"], answer["written"]) == ("III", {"分期": "IV"})
    cautions = predict(client, **answer["values"] | answer["written"]).json()["cautions"]
    assert cautions[0]["code"] == "caution.nearest"


@pytest.mark.parametrize("address", ["predict", "table", "values"])
def test_a_request_for_another_model_is_refused_before_it_is_read(client, address):
    model = relapse_model()
    prepare, linear = model.root.parts
    refitted = chain(prepare, linear.model_copy(update={"intercept": np.zeros(1)}))
    other = client_for(model.model_copy(update={"root": refitted})).get("/api/model").json()
    answer = client.post(f"/api/{address}", json={}, headers={"Prognofuse-Model": other["id"]})
    assert refused(answer, 409).messages[0].code == "calculator.other_model"
