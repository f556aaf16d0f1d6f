"""Tables are joined by id, and everyone who is left out is counted."""

import numpy as np
import pandas as pd
import pytest

from tests.cohort.patients import assert_holds, findings, load, patients, refusal, save, stops
from tests.cohort.test_forms import save_sheets

CLEAN = patients()
FIRST = CLEAN[["patient_id", "age", "sex", "outcome"]]
SECOND = CLEAN.drop(columns=["age", "sex", "outcome"])
NUMBERS = np.arange(60) * 3 + 7


def exclusions(cohort):
    assert cohort.flow.read == len(cohort.outcome.codes) + sum(
        each.count for each in cohort.flow.exclusions
    )
    return {each.code: each.count for each in cohort.flow.exclusions}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("{:05d}", "{:05d}", "{:05d}"),
        ("{}", "{}.0", "{}"),
        ("{}", "{:05d}", "{:05d}"),
        ("P{}", "p {}", "p {}"),
        ("110101199003070{:03d}", "110101199003070{:03d}", "110101199003070{:03d}"),
    ],
)
def test_ids_are_text(tmp_path, first, second, expected):
    a = save(tmp_path / "a.csv", FIRST.assign(patient_id=list(map(first.format, NUMBERS))))
    b = save(tmp_path / "b.csv", SECOND.assign(patient_id=list(map(second.format, NUMBERS)))[::-1])
    assert_holds(load(a, b), CLEAN.assign(patient_id=list(map(expected.format, NUMBERS))))


def test_007_and_7_stay_two_patients_where_a_table_has_both():
    ids = ["007", "7", *CLEAN["patient_id"][2:]]
    cohort = load(FIRST.assign(patient_id=ids), SECOND.assign(patient_id=ids)[1:])
    assert cohort.ids[:2].tolist() == ["007", "7"]
    np.testing.assert_equal(cohort.frame["volume"][:2].tolist(), [np.nan, CLEAN["volume"][1]])


@pytest.mark.parametrize("form", ["workbook", "exponent", "zeros"])
def test_rounded_ids_are_refused(tmp_path, form):
    ids = 110101199003070000.0 + NUMBERS * 1e9
    if form == "workbook":
        path = save_sheets(tmp_path / "t.xlsx", {"a": CLEAN.assign(patient_id=ids)})
    else:
        texts = [f"{i:.5E}" if form == "exponent" else f"{int(i) // 1000}000" for i in ids]
        path = save(tmp_path / "t.csv", CLEAN.assign(patient_id=texts))
    message = refusal(path)
    assert 'row 2, column "patient_id"' in message
    assert "a spreadsheet keeps at most 15 digits" in message


def test_a_patient_without_a_view_stays_and_all_others_are_counted():
    outcome = CLEAN[["patient_id", "outcome"]][:-2].astype(object)
    outcome.loc[0, "outcome"] = "NA"
    outcome.loc[len(CLEAN)] = [None, 1]
    a, b = FIRST.drop(columns="outcome").drop(index=1), SECOND.drop(index=[1, 2])
    cohort = load(a, b, outcome)
    assert exclusions(cohort) == {
        "no_id": 1,
        "not_in_outcome_table": 2,
        "no_outcome": 1,
        "no_predictors": 1,
    }
    assert cohort.ids.tolist() == CLEAN["patient_id"][2:-2].tolist()
    assert cohort.frame.loc[0, cohort.views["b"]].isna().all()
    assert cohort.frame.loc[0, "age"] == CLEAN["age"][2]
    assert [found.details["n_patients"] for found in cohort.findings if "view" in found.code] == [1]


def test_a_mistyped_id_is_a_warning_that_names_nobody():
    found = findings(FIRST, SECOND.replace({"P007": "P0O7"}))["unmatched_ids"]
    assert found.details == {"source": 'DataFrame "b"', "n_extra": 1, "n_absent": 1}


def test_ids_that_do_not_match(tmp_path):
    a = save(tmp_path / "a.csv", FIRST.sort_values("patient_id"))
    b = save(tmp_path / "b.csv", SECOND.assign(patient_id=NUMBERS))
    assert refusal(a, b) == (
        "The ids of a.csv and b.csv do not match: only 0 are in both.\n"
        'a.csv, column "patient_id", has "P000", "P001", "P002" and 57 more.\n'
        'b.csv, column "patient_id", has "7", "10", "13" and 57 more.\n'
        "Write the ids alike in all tables, or name another id column with --id."
    )
    assert "one below the other" in refusal(CLEAN[:30], CLEAN[30:])


def test_repeated_ids_in_a_view(tmp_path):
    b = save(tmp_path / "b.csv", pd.concat([SECOND, SECOND[:1]]))
    assert refusal(FIRST, b) == (
        'Cannot join b.csv: ids in its column "patient_id" repeat (1 of them), such as '
        f'"{CLEAN["patient_id"][0]}" in rows 2, 62.\nRemove the extra rows.\nIf a patient rightly '
        "has several, give each row an id of its own in every table (--id), and name the "
        "patient's column with --group."
    )


def test_several_rows_a_patient_need_a_group():
    eyes = pd.concat([FIRST, FIRST.assign(age=FIRST["age"] + 0.5)])
    assert stops(eyes, SECOND) == {"repeated_patients"}
    assert stops(eyes, SECOND, group="patient_id") == set()
    cohort = load(eyes, SECOND, group="patient_id")
    assert cohort.groups.tolist() == eyes["patient_id"].tolist()
    np.testing.assert_equal(cohort.frame["volume"].to_numpy(), np.tile(CLEAN["volume"], 2))


def test_a_row_id_does_not_hide_repeated_patients():
    frame = CLEAN.assign(lesion_id=NUMBERS, patient_id=np.arange(60) // 2)
    assert stops(frame) == stops(frame, id="lesion_id", exclude=["patient_id"])
    assert stops(frame) == {"repeated_patients"}
    assert load(frame, group="patient_id").ids.tolist() == NUMBERS.astype(str).tolist()


@pytest.mark.parametrize(
    ("first", "second"), [("住院号", "住院号"), ("ID", "PatientID"), ("k", "k")]
)
def test_the_id_is_found(first, second):
    tables = (
        FIRST.rename(columns={"patient_id": first}),
        SECOND.rename(columns={"patient_id": second}),
    )
    assert_holds(load(tables[0], tables[1][::-1]), CLEAN)


def test_running_numbers_never_join_unasked():
    a, b = (t.reset_index(drop=True).reset_index(names="序号") for t in (FIRST, SECOND[::-1]))
    assert_holds(load(a, b), CLEAN)
    assert 'Joined by "序号"' in refusal(a, b, id="序号")
    assert "no evident id column" in refusal(a.drop(columns="patient_id"), b)


def test_a_single_table_needs_no_id():
    cohort = load(CLEAN.drop(columns="patient_id"))
    assert_holds(cohort, CLEAN.assign(patient_id=[str(i + 1) for i in range(60)]))
    assert [found.code for found in cohort.findings] == ["no_id_column"]


@pytest.mark.parametrize("labels", [{0: 0, 1: 1}, {0: "no", 1: "yes"}])
def test_the_outcome_in_two_tables_is_a_predictor_in_neither(labels):
    assert_holds(load(FIRST, SECOND.assign(Outcome=CLEAN["outcome"].map(labels))), CLEAN)


@pytest.mark.parametrize("wrong", [CLEAN.index == 4, CLEAN.index >= 0])
def test_copies_of_the_outcome_must_agree(wrong):
    second = SECOND.assign(outcome=CLEAN["outcome"] ^ wrong.astype(int))
    assert f"(rows that differ: {wrong.sum()})" in refusal(FIRST, second)
    assert_holds(load(FIRST, second, outcome="a:outcome"), CLEAN)


def test_a_tumour_site_is_not_the_hospital():
    a, b = (
        FIRST.assign(site=["north", "south"] * 30),
        SECOND.assign(site=["lip", "gum", "jaw"] * 20),
    )
    assert "choose one table's column" in refusal(a, b, site="site")
    assert load(a, b, site="a:site").columns["site"].view == "b"


def test_views_may_share_a_header():
    cohort = load(FIRST, SECOND.assign(age=CLEAN["volume"]))
    assert cohort.views["a"] == ["a:age", "sex"]
    assert cohort.find("B:Age") == "b:age"
    assert "age" in load(FIRST, SECOND.assign(age=1.5), exclude=["b:age"]).frame


def test_view_patterns_split_a_table_and_brackets_are_literal():
    cohort = load(CLEAN, views={"tests": ["*[g/dL]", "vol*"], "rest": ["s*"]})
    assert cohort.views == {"a": ["age"], "rest": ["sex", "stage"], "tests": list(CLEAN)[3:5]}


def test_an_excluded_table_need_not_join():
    stranger = pd.DataFrame({"year": [2019, 2020], "admissions": [31, 29]})
    assert '--exclude "b:*"' in refusal(CLEAN, stranger)
    assert_holds(load(CLEAN, stranger, exclude=["b:*"]), CLEAN)


def test_file_patterns_and_lock_files(tmp_path):
    save(tmp_path / "a.csv", FIRST), save(tmp_path / "b.csv", SECOND)
    (tmp_path / "~$a.csv").write_bytes(b"\x05admin\xff")
    assert_holds(load(tmp_path / "*.csv", tmp_path / "a.csv"), CLEAN)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("outcome", "stge"),
        ("id", "stge"),
        ("site", "stge"),
        ("exclude", ["stge"]),
        ("keep", ["stge"]),
        ("missing", ["stge=9"]),
    ],
)
def test_a_misspelt_column_is_never_ignored(tmp_path, option, value):
    assert refusal(save(tmp_path / "t.csv", CLEAN), **{option: value}) == (
        f'There is no column "stge" (--{option}) in t.csv.\nDid you mean "stage"?'
    )


@pytest.mark.parametrize("option", ["id", "site", "group"])
def test_an_empty_column_cannot_take_a_role(option):
    assert "is empty.\nFill it in" in refusal(CLEAN.assign(x=None), **{option: "x"})


@pytest.mark.parametrize("header", ["Case", "ID", "住院号"])
def test_repeated_numbers_under_an_ids_header(header):
    frame = CLEAN.assign(patient_id=np.arange(60) // 2).rename(columns={"patient_id": header})
    assert stops(frame) == {"repeated_patients"}


def test_roles_are_never_predictors():
    frame = CLEAN.assign(centre=["North", "north ", "South", None] * 15, fold=[1, 2.0] * 30)
    cohort = load(
        frame.assign(family=["F1", "f1", None] * 20), site="centre", split="fold", group="family"
    )
    assert_holds(cohort, CLEAN)
    assert cohort.sites[:4].tolist() == ["North", "North", "South", ""]
    assert cohort.split[:2].tolist() == ["1", "2"]
    assert len(set(cohort.groups)) == 21


def test_declared_types_and_missing_codes():
    frame = CLEAN.assign(grade=[1, 2, 3, 9] * 15, weight=[999, 9, 70.5, 80] * 15)
    cohort = load(frame, types={"grade": "category"}, missing=["999", "grade=9"])
    assert cohort.columns["grade"].rule.levels == ("1", "2", "3")
    np.testing.assert_equal(cohort.frame["weight"][:4].tolist(), [np.nan, 9, 70.5, 80])
