"""A finished study's report and files, and its calculator."""

import html
import json
import re
import shutil
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote
from zipfile import ZipFile

import pytest

from prognofuse.web.workbench.screens.run import run_study
from tests.chinese import english_in
from tests.study.studies import skip_drawing
from tests.workbench.conftest import SPAWN

SWAPS = {"HX-Request": "true"}


def text_of(answer):
    main = re.search("<main.*</main>", answer.text, re.S)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", main[0] if main else answer.text)).split())


def links_of(answer):
    """By its key, each download's address and whether it is said to hold patients' rows."""
    found = re.findall(r'id="download-(\w+)">\s*<a href="(.*?)"(.*?)</li>', answer.text, re.S)
    return {key: (html.unescape(address), "badge" in rest) for key, address, rest in found}


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr("prognofuse.study.finished.redraw.write_report", skip_drawing)


def test_a_study_without_results_points_to_the_run(client, draft, monkeypatch):
    for parts in ([], ["report"], ["all", "validation"]):
        assert "No results yet" in text_of(client.get(draft.url("results", *parts)))
    assert "no saved model" in text_of(client.get(draft.url("results", "calculator", "")))
    draft.change(outcome="absent")
    draft.job("run").start(run_study)
    assert "The study failed" in text_of(client.get(draft.url("results")))
    monkeypatch.setattr(SPAWN, lambda home: None)
    draft.job("run").resume()
    assert "The study is running" in text_of(client.get(draft.url("results")))


def test_the_overview_gives_the_reports_own_verdict_in_either_language(client, finished):
    page = text_of(client.get(finished.url("results")))
    auc = json.loads(finished.file("results.json").read_text("utf-8"))["models"]["logistic"]["auc"]
    answers = re.findall("<strong>(.*?)</strong>", finished.file("report.html").read_text("utf-8"))
    assert f"AUC {auc['estimate']:.2f}" in page
    assert len(answers) >= 3
    assert [each for each in answers[:3] if html.unescape(each) not in page] == []
    chinese = text_of(client.get(finished.url("results"), headers={"Accept-Language": "zh"}))
    assert english_in(chinese.replace(str(finished.path), "").replace("English", "")) == []


def test_a_file_is_marked_if_and_only_if_it_holds_a_patient(client, finished):
    def holds_id(content):
        if not content.startswith(b"PK"):
            return bool(re.search(rb"\bP0007\b[^+/]", content))
        with ZipFile(BytesIO(content)) as archive:
            return any(holds_id(archive.read(name)) for name in archive.namelist())

    links = links_of(client.get(finished.url("results")))
    assert {"manuscript", "supplement", "figures", "tables", "calculator", "model"} < links.keys()
    answers = {key: client.get(address) for key, (address, _) in links.items()}
    marked = [key for key, (_, is_marked) in links.items() if is_marked]
    assert marked == [key for key in links if holds_id(answers[key].content)] == ["predictions"]
    assert answers["manuscript"].content == finished.file("manuscript.docx").read_bytes()
    assert "Finished - manuscript.docx" in unquote(
        answers["manuscript"].headers["content-disposition"]
    )
    figures = {each.name for each in finished.file("figures").iterdir()}
    assert set(ZipFile(BytesIO(answers["figures"].content)).namelist()) == figures

    path = finished.file("results.json")
    stored = json.loads(path.read_text("utf-8"))
    stored["model_file"]["holds_patient_rows"] = True
    path.write_text(json.dumps(stored), "utf-8")
    assert links_of(client.get(finished.url("results")))["model"][1]
    assert (
        client.get(finished.url("results", "files", "study.toml", language="en")).status_code == 404
    )


def test_the_other_language_leaves_an_edited_manuscript_alone(client, finished, undrawn):
    def shown(language=None):
        if language:
            client.post(finished.url("results", "language"), data={"language": language})
        return client.get(links_of(client.get(finished.url("results")))["report"][0]).text

    finished.file("manuscript.docx").write_bytes(b"a week's work")
    assert shown("zh") == "zh prognofuse-results"
    assert finished.file("manuscript.docx").read_bytes() == b"a week's work"
    assert '<html lang="en"' in shown("en")

    # Once the results differ, as after new labels, the other language is written anew.
    drawn = finished.file("report-zh/report.html").stat().st_ino
    shown("zh")
    assert finished.file("report-zh/report.html").stat().st_ino == drawn
    path = finished.file("results.json")
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"seed": 7}), "utf-8")
    assert '<html lang="en"' in shown()
    assert client.get(finished.url("results", "files", "report", language="zh")).status_code == 404
    assert shown("zh") == "zh prognofuse-results"
    assert finished.file("report-zh/report.html").stat().st_ino != drawn


def test_a_report_that_is_gone_can_be_written_again(client, finished, undrawn):
    finished.file("report.html").unlink()
    assert "Write the report" in text_of(client.get(finished.url("results", "report")))
    client.post(finished.url("results", "language"), data={"language": "en"})
    assert "<iframe" in client.get(finished.url("results", "report")).text


def test_a_locked_file_is_named_before_its_download_begins(client, finished, monkeypatch):
    def locked(path, *arguments, plain=Path.open, **options):
        if path.name == "tables.xlsx":
            raise PermissionError(13, "Permission denied", str(path))
        return plain(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", locked)
    answer = client.get(finished.url("results", "files", "tables", language="en"))
    assert re.search("tables.xlsx.*open in Excel or Word", text_of(answer))
    assert "content-disposition" not in answer.headers


def test_a_second_study_of_the_same_patients_is_told(client, workspace, finished):
    assert "inflate" not in text_of(client.get(finished.url("results")))
    shutil.copytree(finished.path, workspace.path / "Second try")
    for parts in ([], ["report"]):
        assert "Second try" in text_of(client.get(finished.url("results", *parts)))


def test_the_calculator_is_behind_the_guard_and_writes_nothing(client, finished):
    def address(*parts):
        return finished.url("results", "calculator", *parts)

    assert '<span class="of">Finished</span>' in client.get(address("")).text
    before = {path: path.stat().st_mtime_ns for path in finished.path.rglob("*")}
    assert [x["key"] for x in client.get(address("api", "model")).json()["inputs"]] == [
        "dose",
        "volume",
    ]
    typed = client.post(address("api", "predict"), json={"values": {"dose": 1, "volume": 0}})
    uploaded = client.post(
        address("api", "table"), files={"files": ("a.csv", b"id,dose,volume\nA,1,0")}
    )
    assert uploaded.json()["risks"]["1"] == pytest.approx([typed.json()["risks"]["1"]])
    assert client.post(address("api", "predict"), json={"values": {}}).status_code == 422
    assert {path: path.stat().st_mtime_ns for path in finished.path.rglob("*")} == before

    elsewhere = {"Origin": "http://127.0.0.1:1"}
    assert client.post(address("api", "predict"), json={}, headers=elsewhere).status_code == 403
    client.cookies.clear()
    assert client.get(address("api", "model")).status_code == 401
