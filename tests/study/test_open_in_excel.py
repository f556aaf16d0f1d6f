"""Commands under Chinese paths, while Excel or Word has one of their files open."""

import re
from pathlib import Path

import pandas as pd
import pytest

from tests.excel import contents, open_in_excel
from tests.study.studies import patients, skip_drawing
from tests.support import run_command

TABLE, OUT = Path("数据/临床资料.xlsx"), Path("结果 一")
RUN = ["run", "数据/*.xlsx", "--outcome", "relapse", "--models", "logistic", "--out", OUT]
RUN += ["--folds", 3, "--repeats", 1, "--jobs", 1, "--set", "logistic.penalty=1"]


def draw(results, folder, language):
    skip_drawing(results, folder, language)
    for name in ("manuscript.docx", "tables.xlsx"):
        (folder / name).write_text(language)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "肺癌 研究（一）").mkdir()
    monkeypatch.chdir(folder)
    for module in ("run", "finished.redraw"):
        monkeypatch.setattr(f"prognofuse.study.{module}.write_report", draw)
    TABLE.parent.mkdir()
    patients().to_excel(TABLE, index=False)


def succeed(*words):
    status, _, errors = run_command(*words)
    assert status == 0, errors


def assert_asks_to_close(path, *words):
    """It changes nothing, and succeeds once the file is closed."""
    before = contents(Path())
    with open_in_excel(path):
        status, _, errors = run_command(*words)
    assert status != 0
    assert path.name in errors
    assert re.search("Excel (or|或) Word", errors)
    assert contents(Path()) == before
    assert list(Path().rglob(".partial-*")) == []
    succeed(*words)
    assert path.read_bytes() != before[path.as_posix()]


def test_a_study_runs_while_its_table_is_open_and_again_while_its_results_are():
    with open_in_excel(TABLE):
        succeed(*RUN)
    first = contents(OUT)
    assert "../数据/" in first["study.toml"].decode()
    assert len(pd.read_csv(OUT / "predictions.csv")) == 90

    (OUT / "report.html").unlink()
    with open_in_excel(OUT / "predictions.csv"), open_in_excel(OUT / "manuscript.docx"):
        succeed("run", OUT / "study.toml", "--jobs", 1)
    again = contents(OUT)
    assert again.keys() == first.keys()
    assert again["predictions.csv"] == first["predictions.csv"]


@pytest.mark.parametrize("name", ["manuscript.docx", "tables.xlsx"])
def test_a_report_is_never_left_in_two_languages(name):
    succeed(*RUN)
    assert_asks_to_close(OUT / name, "report", OUT, "--language", "zh")


@pytest.mark.parametrize("name", ["风险.csv", "风险.xlsx"])
def test_risks_that_are_open_stay_as_they_are(name):
    succeed(*RUN)
    predict = ["predict", OUT / "model.prognofuse", "新患者.csv", "--out", name]
    patients(20, seed=1).to_csv("新患者.csv", index=False)
    with open_in_excel("新患者.csv"):
        succeed(*predict)
    patients(20, seed=2).to_csv("新患者.csv", index=False)
    assert_asks_to_close(Path(name), *predict)


def test_a_lock_file_that_excel_left_behind_does_not_make_a_folder_taken():
    OUT.mkdir()
    (OUT / "~$tables.xlsx").write_bytes(b"\x05admin")
    succeed(*RUN)
    assert (OUT / "predictions.csv").exists()
