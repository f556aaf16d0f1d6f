"""Single patients: who gets no risk, and what their cautions say."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prognofuse import make_model
from prognofuse.cohort import load_cohort
from prognofuse.errors import InputError
from prognofuse.messages import Language
from prognofuse.scoring.predict import score
from prognofuse.scoring.typed import read_typed
from prognofuse.settings import CohortSpec
from tests.chinese import english_in
from tests.scoring.hospitals import scores_of, ward, ward_model
from tests.support import run_command

NEW = ward(12, seed=1)


def with_cells(*cells):
    """The first patients, with one value changed in each."""
    table = NEW.astype(object)
    for row, (column, value) in enumerate(cells):
        table.loc[row, column] = value
    return table


@pytest.mark.parametrize("card", [True, False])
@pytest.mark.parametrize(
    "cell", [("age", -3), ("age", 250), ("creatinine", 0), ("AFP", -1), ("nodes", -99)]
)
def test_an_impossible_value_costs_only_that_patient_their_risk(cell, card):
    scores = scores_of(with_cells(cell), card=card)
    assert np.isnan(scores.risks[0]).all()
    assert scores.caution_texts()[0] == "No risk, because of an impossible value: {} = {}.".format(
        *cell
    )
    np.testing.assert_allclose(scores.risks[1:], scores_of(NEW).risks[1:])


def test_vouching_never_makes_a_negative_age_possible():
    table = with_cells(("age", -3), ("nodes", -1), ("weight change", -30), ("age", 101))
    assert scores_of(table, keep=["*"]).scored[:4].tolist() == [False, True, True, True]


def test_a_patient_with_no_values_gets_no_risk():
    table = NEW.astype(object)
    table.iloc[:2, 1:] = None
    table.loc[1, "sex"] = "X"
    scores = scores_of(table)
    assert scores.scored.tolist() == [False] * 2 + [True] * 10
    assert scores.caution_texts()[0] == "No risk: no input has a value."


def test_each_doubt_is_a_caution_in_either_language():
    cells = [
        ("age", 90),
        ("marker", None),
        ("stage", "Ⅰ期"),
        ("sex", "X"),
        ("nodes", "无"),
        ("smoker", 2),
    ]
    scores = scores_of(with_cells(*cells))
    expected = [
        "Outside the training range: age (25 to 70).",
        "Empty, so a typical value was used: marker.",
        'Unseen in training, and read as the nearest grade: stage = "Ⅰ期" as "Ⅱ期".',
        'Unseen in training, and read as empty: sex = "X".',
        'Read as 0: nodes = "无".',
        "Neither of the two codes of training, so check the coding: smoker (0 to 1).",
    ]
    assert scores.caution_texts()[:7].tolist() == [*expected, ""]
    assert english_in(" ".join(scores.caution_texts(Language("zh")))) == []


def test_an_unseen_grade_and_none_are_read_alike_everywhere():
    model, card = ward_model()
    odd = with_cells(("stage", "Ⅰ期"), ("nodes", "none"))
    expected = model.predict_proba(with_cells(("stage", "Ⅱ期"), ("nodes", 0)))
    assert (
        np.abs(expected - model.predict_proba(with_cells(("stage", None), ("nodes", None))))[
            :2
        ].min()
        > 0.05
    )
    np.testing.assert_allclose(model.predict_proba(odd), expected)
    table = scores_of(odd)
    np.testing.assert_allclose(table.risks, expected)
    for row in (0, 1):
        typed = score(model, card, read_typed(model, odd.loc[row].to_dict()))
        assert typed.risks[0] == pytest.approx(expected[row])
        assert typed.cautions(0) == table.cautions(row)


def test_a_fitted_recipe_reads_them_so_too():
    old = ward().drop(columns="patient_id")
    fitted = make_model("logistic", penalty=1.0).fit(old.drop(columns="died"), old.died)
    odd, plain = (
        with_cells(("stage", "Ⅰ期"), ("nodes", "无")),
        with_cells(("stage", "Ⅱ期"), ("nodes", 0)),
    )
    np.testing.assert_allclose(*(fitted.predict_proba(t[old.columns[:-1]]) for t in (odd, plain)))


def test_none_in_a_count_is_zero_in_training_too():
    def read(*cells, **settings):
        table = ward(40).assign(nodes=[*cells, *[2, 3, 5, 8] * 9, 7])
        cohort = load_cohort(CohortSpec(outcome="died", **settings), {"all": table})
        return cohort.frame.nodes[:3].tolist(), [each.code for each in cohort.findings]

    assert read("无", "0", "4") == ([0, 0, 4], ["none_as_zero"])
    assert read("none", "1", "4")[0] == [0, 1, 4]
    with pytest.raises(InputError, match="add --missing nodes=None"):
        read("None", "0", "4")
    assert np.isnan(read("None", "0", "4", missing=["nodes=None"])[0][0])


@pytest.mark.parametrize(
    "header",
    [
        "pack-years",
        "RT dose (Gy)",
        "输血量(ml)",
        "吸烟指数",
        "Smoking index",
        "Blood loss (mL)",
        "术中出血",
    ],
)
def test_none_among_amounts_is_never_the_median_in_training(header):
    def read(name, **settings):
        table = ward(40).assign(**{name: ["无", "无", *[20, 35, 42, 27, 58] * 7, 31, 44, 50]})
        return load_cohort(CohortSpec(outcome="died", **settings), {"all": table}).frame[name]

    with pytest.raises(InputError, match="stands among amounts") as caught:
        read(header)
    (fix,) = caught.value.messages[0].fixes
    assert read(header, **{fix.setting: fix.value}).isna().sum() == 2
    assert read("albumin").isna().sum() == 2  # Nobody has none of that.


def test_none_is_asked_about_where_nobody_had_zero():
    assert np.isnan(scores_of(with_cells(("creatinine", "无"))).patients.frame.iloc[0, 2])
    table = with_cells(("marker", "None"))
    with pytest.raises(InputError, match="If it means 0") as caught:
        scores_of(table)
    zero, empty = (scores_of(table, **{f.setting: f.value}) for f in caught.value.messages[0].fixes)
    assert (zero.patients.frame.iloc[0, 4], np.isnan(empty.patients.frame.iloc[0, 4])) == (0, True)


@pytest.mark.parametrize("out", ["risks.csv", "risks.xlsx"])
def test_other_patients_risks_are_not_replaced(tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    ward_model()[0].save("model.prognofuse")

    def predict(table, *more):
        table.to_csv("new.csv", index=False)
        return run_command("predict", "model.prognofuse", "new.csv", "--out", out, *more)

    assert predict(with_cells(("age", -3))[:6], "--language", "zh")[0] == 0
    written = (pd.read_csv if out.endswith("csv") else pd.read_excel)(out)
    assert (written.p_1.isna().sum(), written.caution[0][:5]) == (1, "未计算风险")
    assert predict(NEW)[0] == 0  # A correction, and more patients.
    before = Path(out).read_bytes()
    status, _, error = predict(NEW[1:])
    assert (status, 'other patients, such as "W1-0"' in error) == (2, True)
    assert Path(out).read_bytes() == before

    Path(out).unlink()
    nameless = NEW.drop(columns="patient_id")
    assert [predict(table)[0] for table in (nameless, nameless, nameless[::-1])] == [0, 0, 2]

    Path(out).unlink()  # Each batch is numbered from 1: a correction passes, other patients do not.
    batches = (NEW, with_cells(("age", 30)), ward(12, seed=2))
    assert [predict(each.assign(patient_id=range(1, 13)))[0] for each in batches] == [0, 0, 2]
