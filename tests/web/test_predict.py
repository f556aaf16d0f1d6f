import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import softmax

from prognofuse import make_model
from prognofuse.tables import read_tables
from tests.chinese import english_in
from tests.support import simulate_patients
from tests.web.models import (
    CLINICAL,
    MARKUP,
    RISKS,
    UNCLEAR_DECIMAL,
    formula,
    relapse_model,
    wide_model,
)

PREDICT = ("predict", "model.prognofuse", "clinical.csv", "dose.csv")


@pytest.mark.parametrize("out", ["risks.csv", "new/风险.XLSX"])
def test_writes_ids_risks_and_cautions(tables, cli, out):
    assert cli(*PREDICT, "--out", out)[0] == 0
    (written,) = read_tables(out)
    assert written.columns == ["patient_id", "p_no", "p_是", "caution"]
    assert [text.lstrip("'") for text in written.text("patient_id")] == ["007", "=1+1", "王五"]
    np.testing.assert_allclose(np.array(written.text("p_是"), float), RISKS, atol=1e-12)


def test_says_what_the_event_is_and_what_calls_for_care(tables, cli):
    assert cli(*PREDICT, "--out", "risks.csv")[1] == (
        "Wrote the risks of 3 patients to risks.csv\n"
        'The event is relapse = "是" by months = 24. Its risk is in "p_是".\n'
        'Read the column "caution": it has an entry for 3 patients.\n\n'
        "Warning: This model was fitted without the patients censored before its horizon, which "
        "can bias its risks. Run its study again to refit it.\n\n"
        "Warning: grades unseen in training, read as the nearest one:\n"
        '  分期: "IV" as "III"\n\n'
        "Warning: values outside the training range:\n"
        '  age: 1 patient outside 30 to 85; the furthest is 95 ("=1+1")\n\n'
        "Note: empty inputs, handled as in training:\n"
        "  age: 1 patient\n"
    )


def test_says_the_same_in_chinese(tables, cli):
    printed = cli(*PREDICT, "--out", "risks.csv", "--language", "zh")[1]
    assert not english_in(printed)
    assert printed == (
        "已将3例患者的预测风险写入 risks.csv\n"
        "预测的事件为 relapse = “是”，预测时点为 months = 24，其风险见“p_是”列。\n"
        "请查看“caution”列：其中有3例患者附有提示。\n\n"
        "警告：该模型建模时未纳入预测时点前删失的患者，预测风险可能有偏。请重新运行原研究，重新建模。\n\n"
        "警告：以下等级未在训练集中出现，已按最接近的等级计算：\n"
        "  分期：“IV”按“III”计算\n\n"
        "警告：以下变量有取值超出训练集的范围：\n"
        "  age：1例不在 30 至 85 之间，偏离最远的为 95（患者“=1+1”）\n\n"
        "说明：以下变量有缺失值，已按建模时的方法处理：\n"
        "  age：1例\n"
    )


def test_a_long_list_of_inputs_is_cut_short(tables, cli):
    model, _ = wide_model(13)
    model.save("three.prognofuse")
    pd.DataFrame([[1] * 13, [1] + [None] * 12], columns=[*model.columns]).to_csv(
        "new.csv", index=False
    )
    words = ("predict", "three.prognofuse", "new.csv", "--out", "risks.csv")
    printed = cli(*words)[1]
    assert "\n\nNote: No id column was found" in printed
    assert printed.endswith("  texture_10: 1 patient\n  and 2 more\n")
    status, chinese, _ = cli(*words, "--language", "zh")
    assert (status, english_in(chinese)) == (0, [])


@pytest.mark.parametrize(
    "content",
    [
        CLINICAL.to_csv(index=False).encode("gbk"),
        CLINICAL.drop(columns="age").to_csv(index=False).encode(),
        CLINICAL.assign(age="old").to_csv(index=False).encode(),
        UNCLEAR_DECIMAL,
        CLINICAL.assign(patient_id=["a", "b", "c"]).to_csv(index=False).encode(),
        b"",
    ],
    ids=["encoding", "column", "number", "decimal", "ids", "empty"],
)
def test_bad_tables_are_refused_in_chinese(tables, cli, content):
    Path("clinical.csv").write_bytes(content)
    status, _, error = cli(*PREDICT, "--out", "risks.csv", "--language", "zh")
    assert (status, english_in(error)) == (2, [])
    assert error.endswith("。\n")


def test_names_patients_with_no_values_or_several_rows(tables, cli):
    header = f"patient_id,age,分期,{MARKUP},clinical:volume,dose:volume\n"
    Path("all.csv").write_text(f"{header}P1,70,I,1,9,9\nP1,70,I,2,9,9\nP2,,,,,\n", encoding="utf-8")
    status, out, _ = cli("predict", "model.prognofuse", "all.csv", "--out", "risks.csv")
    assert status == 0
    assert 'ids with several rows, each scored: "P1".' in out
    assert 'no risk is given for "P2": no input has a value.' in out
    chinese = cli("predict", "model.prognofuse", "all.csv", "--out", "r.csv", "--language", "zh")[1]
    assert ("患者“P2”" in chinese, english_in(chinese)) == (True, [])


def test_reading_options_settle_what_the_file_does_not(tables, cli):
    text = f"代号;age;分期;{MARKUP};clinical:volume;dose:volume\n甲;70;III;1,250;12;30\n"
    Path("all.csv").write_bytes(text.encode("gbk"))
    words = ["predict", "model.prognofuse", "all.csv", "--out", "risks.csv", "--id", "代号"]
    for cure in (["--encoding", "gbk"], ["--decimal", ","]):
        status, _, error = cli(*words)
        assert (status, cure[0] in error) == (2, True)
        words += cure
    assert cli(*words)[0] == 0
    assert pd.read_csv("risks.csv").iloc[0, [0, 2]].tolist() == [
        "甲",
        pytest.approx(formula(70, "III", 1.25, 12, 30)),
    ]


def test_a_model_saved_from_python_gives_the_fitted_risks(tables, cli):
    frame, y, views = simulate_patients(80)
    fitted = make_model("logistic", views=views).fit(frame, y)
    fitted.save("own.prognofuse")
    frame.iloc[:, ::-1].to_csv("new.csv", index=False)
    _, out, _ = cli("predict", "own.prognofuse", "new.csv", "--out", "risks.csv")
    assert 'The event is the outcome = "1". Its risk is in "p_1".' in out
    risks = pd.read_csv("risks.csv", index_col="patient_id").drop(columns="caution")
    np.testing.assert_allclose(risks, fitted.predict_proba(frame), atol=1e-9)


def test_three_classes_get_a_column_each(tables, cli):
    model, weights = wide_model(20)
    model.save("three.prognofuse")
    new = pd.DataFrame(np.random.default_rng(1).normal(size=(4, 20)), columns=list(model.columns))
    new.to_csv("new.csv", index=False)
    _, out, _ = cli("predict", "three.prognofuse", "new.csv", "--out", "risks.csv")
    assert '"p_轻", "p_<b>中</b>", "p_重"' in out
    np.testing.assert_allclose(
        pd.read_csv("risks.csv").iloc[:, 1:4], softmax(new @ weights, axis=1)
    )


def test_a_card_cannot_steer_the_terminal(tables, cli):
    model = relapse_model()
    info = model.info | {"outcome": "a\x1b[2Jb"}
    model.model_copy(update={"info": info}).save("model.prognofuse")
    assert 'The event is a [2Jb = "是" by' in cli(*PREDICT, "--out", "risks.csv")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "No file is named for the risks.\nAdd --out risks.csv"),
        (["--out", "r.txt"], 'Cannot write risks to "r.txt".\nEnd its name in .csv or .xlsx.'),
        (["--out", "."], '"." is a folder, but the risks go into one file.'),
        (["--out", "dose.csv"], '"dose.csv" is one of the files to read, so it is not overwritten'),
        (["--out", "model.prognofuse"], '"model.prognofuse" is one of the files to read'),
        (
            ["--out", "r.csv", "--decimal", ";"],
            "--decimal cannot be \";\": it should be one of '.', ','.",
        ),
    ],
)
def test_refusals_change_no_file(tables, cli, words, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, error = cli(*PREDICT, *words)
    assert (status, error[: len(message)]) == (2, message)
    status, _, chinese = cli(*PREDICT, *words, "--language", "zh")
    assert (status, english_in(chinese)) == (2, [])
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_absent_column_is_named(tables, cli):
    CLINICAL.drop(columns="age").to_csv("clinical.csv", index=False)
    status, _, error = cli(*PREDICT, "--out", "risks.csv")
    assert status == 2
    assert error.startswith('The model needs columns that the tables lack: "age".')
    assert not Path("risks.csv").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("out.csv", b"patient_id,p_no,p_yes,comment\n1,0.4,0.6,ring back\n"),
        ("out.csv", b"patient_id,p_value,p_adjusted\n1,0.01,0.04\n"),
        ("out.csv", b"patient_id,p_no,p_yes\n1,0.4,0.6\nchecked by me\n"),
        ("out.csv", "笔记".encode("gbk")),
        ("out.xlsx", b"not a workbook"),
    ],
)
def test_someone_elses_file_is_kept(tables, cli, name, content):
    Path(name).write_bytes(content)
    status, _, error = cli(*PREDICT, "--out", name)
    assert (status, Path(name).read_bytes()) == (2, content)
    assert error == (
        f'"{name}" exists and holds something other than risks, so it is not overwritten.\n'
        "Give --out a new name, such as risks.csv.\n"
    )


def test_earlier_risks_are_replaced_until_someone_adds_to_them(tables, cli):
    Path("risks.csv").write_text("patient_id,p_0,p_1\n007,0.25,0.75\n")
    assert cli(*PREDICT, "--out", "risks.csv")[0] == 0
    assert len(pd.read_csv("risks.csv")) == 3
    assert cli("predict", "model.prognofuse", "*.csv", "--out", "risks.csv")[0] == 2

    assert [cli(*PREDICT, "--out", "risks.xlsx")[0] for _ in range(2)] == [0, 0]
    book = openpyxl.load_workbook("risks.xlsx")
    assert book.active["A3"].data_type == "s"  # The id "=1+1" is no formula.
    book.create_sheet("notes")["A1"] = "mine"
    book.save("risks.xlsx")
    assert cli(*PREDICT, "--out", "risks.xlsx")[0] == 2


def test_more_patients_than_a_sheet_holds_are_refused(tables, cli, monkeypatch):
    monkeypatch.setattr("prognofuse.scoring.risks_file._SHEET_ROWS", 2)
    assert cli(*PREDICT, "--out", "risks.xlsx")[::2] == (
        2,
        "A sheet holds 2 patients, and there are 3.\nSave the risks as CSV instead.\n",
    )


def test_no_learning_library_is_imported(tables):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "from prognofuse.cli.main import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *PREDICT, "--out", "risks.csv"],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"},
        check=True,
    )
    loaded = set(done.stderr.split())
    assert "prognofuse.predictor" in loaded
    assert not loaded & {"sklearn", "xgboost", "numba", "jax", "imblearn", "statsmodels", "fastapi"}
    assert not loaded & {"scipy.stats", "scipy.special", "scipy.linalg"}  # They double the start.
