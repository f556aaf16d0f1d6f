"""A study with a Chinese name, while Excel or Word has one of its files open."""

import html
from io import BytesIO

import pytest

from prognofuse.web.workbench.workspace.attachments import Attachments
from tests.excel import contents, open_in_excel
from tests.study.studies import patients, skip_drawing
from tests.workbench.studies import add_draft

TABLE = "data/临床.csv"
OTHER = patients(seed=1).to_csv(index=False).encode()


@pytest.fixture
def study(workspace):
    study = workspace.create("肺癌 研究（一）")
    content = patients().to_csv(index=False).encode()
    study.change(files=[study.store("临床.csv", BytesIO(content))], outcome="relapse")
    return study


def assert_asks_to_close(client, study, held, address, **sent):
    """It changes nothing, and succeeds once the file is closed."""
    before = contents(study.workspace.path)
    with open_in_excel(study.file(held)):
        told = html.unescape(client.post(address, **sent).text)
    assert "open in Excel" in told
    assert study.file(held).name in told
    assert "~$" not in told
    assert contents(study.workspace.path) == before
    assert client.post(address, **sent).status_code == 200
    assert contents(study.workspace.path) != before


@pytest.mark.parametrize("name", ["临床.csv", "临床 新.csv"])
def test_replacing(client, study, name):
    sent = {"data": {"file": TABLE}, "files": {"new": (name, OTHER)}}
    assert_asks_to_close(client, study, TABLE, study.url("data", "files", "replace"), **sent)
    assert study.draft["files"] == [f"data/{name}"]
    assert contents(study.file("data")) == {name: OTHER}


def test_removing(client, study):
    address = study.url("data", "files", "remove")
    assert_asks_to_close(client, study, TABLE, address, data={"file": TABLE})
    assert contents(study.file("data")) == {}


def test_choosing_an_encoding(client, study):
    study.file(TABLE).write_bytes(patients(性别="女").to_csv(index=False).encode("gbk"))
    address = study.url("data", "encoding")
    assert_asks_to_close(client, study, TABLE, address, data={"encoding": "gb18030"})
    assert "性别" in study.tables()[0].columns


def test_removing_a_cohort(study):
    (attached := Attachments(study)).add_to_cohort("", [("乙院.csv", BytesIO(OTHER))])
    before, (file,) = contents(study.path), study.draft["external"]["乙院"]
    with open_in_excel(study.file(file)), pytest.raises(PermissionError):
        attached.remove_from_cohort("乙院")
    assert contents(study.path) == before


@pytest.mark.parametrize("action", ["rename", "delete"])
def test_renaming_and_deleting(client, study, action):
    assert_asks_to_close(client, study, TABLE, study.url(action), data={"title": "食管癌"})
    assert not study.path.exists()


def test_a_copy_has_the_table_and_not_its_lock_file(client, workspace, study):
    with open_in_excel(study.file(TABLE)):
        assert client.post(study.url("copy")).status_code == 200
    copy = workspace.study(f"{study.name} (2)")
    assert list(copy.file("data").iterdir()) == [copy.file(TABLE)]
    assert copy.file(TABLE).read_bytes() == study.file(TABLE).read_bytes()


def test_a_lock_file_that_is_dropped_in_with_the_rest_is_passed_over(client, study):
    files = [("files", each) for each in [("~$剂量.xlsx", b"\x05admin"), ("剂量.csv", OTHER)]]
    client.post(study.url("data", "files"), files=files)
    assert study.draft["files"] == [TABLE, "data/剂量.csv"]


def test_a_study_runs_while_its_table_is_open(client, workspace, monkeypatch):
    monkeypatch.setattr("prognofuse.study.run.write_report", skip_drawing)
    study = add_draft(workspace, "肺癌")
    with open_in_excel(study.file("data/clinical.csv")):
        client.post(study.url("run"))
    assert (study.state, study.edited_since_run()) == ("done", [])


def test_the_other_language_is_written_while_the_manuscript_is_open(
    client, workspace, finished, monkeypatch
):
    monkeypatch.setattr("prognofuse.study.finished.redraw.write_report", skip_drawing)
    study = workspace.rename(finished, "肺癌")
    with open_in_excel(manuscript := study.file("manuscript.docx")):
        client.post(study.url("results", "language"), data={"language": "zh"})
        downloaded = client.get(study.url("results", "files", "manuscript", language="en"))
    assert study.file("report-zh/report.html").read_text() == "zh prognofuse-results"
    assert downloaded.content == manuscript.read_bytes()
