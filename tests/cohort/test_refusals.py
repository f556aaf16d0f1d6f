"""A refusal tells every problem at once, with its place and the settings that would cure it."""

import pandas as pd
import pytest

from prognofuse.cohort import read_new_patients
from prognofuse.cohort.model import Exclusion
from prognofuse.errors import InputError
from prognofuse.messages import LANGUAGES, Fix, Language, Place
from tests.cohort.patients import load, patients, refusal, save
from tests.cohort.test_forms import save_sheets

CLEAN = patients()
FIRST = CLEAN[["patient_id", "age", "sex", "outcome"]]
SECOND = CLEAN[["patient_id", "volume"]]
ROUNDED = [f"1.101{i:02d}E+17" for i in range(60)]


def problems(*tables, read=load, **options):
    with pytest.raises(InputError) as caught:
        read(*tables, **options)
    return caught.value.messages


def new_problems(columns, **frames):
    return problems([], columns, read=read_new_patients, frames=frames)


def with_word(frame, *headers):
    frame = frame.astype(dict.fromkeys(headers, object))
    frame.loc[2, list(headers)] = "pending"
    return frame


def test_every_unreadable_file_is_named(tmp_path):
    (tmp_path / "c.xlsx").write_text("<html>")
    files = [save(tmp_path / "a.csv", CLEAN, encoding="gbk"), save(tmp_path / "b.csv", CLEAN)]
    found = problems(*files, tmp_path / "c.xlsx", CLEAN[:0])
    assert [(each.code, each.places) for each in found] == [
        ("tables.wrong_encoding", [Place("a.csv")]),
        ("tables.bad_workbook", [Place("c.xlsx")]),
        ("tables.no_rows", [Place('DataFrame "a"')]),
    ]


def test_every_column_of_a_role_is_checked():
    found = problems(CLEAN, site="centre", group="*age", split="outcome", time="days", horizon=5)
    assert [(each.code, each.places[0].setting) for each in found] == [
        ("cohort.no_column", "time"),
        ("cohort.ambiguous_role", "group"),
        ("cohort.no_column", "site"),
        ("cohort.two_roles", "split"),
    ]


def test_every_unknown_column_of_the_options_is_named():
    options = {"types": {"x4": "number"}, "views": {"v": ["x5"]}, "missing": ["x6=9"]}
    found = problems(CLEAN, exclude=["x1,age,x2"], keep=["x3"], **options)
    assert [str(each).partition(" in ")[0] for each in found] == [
        f'There is no column "x{i}" (--{option})'
        for i, option in enumerate(["exclude", "exclude", "keep", "type", "view", "missing"], 1)
    ]


def test_a_comma_alone_names_no_column():
    assert refusal(CLEAN, outcome=",").startswith('There is no column "," (--outcome)')


def assert_only_the_last_line_names_flags(refused):
    """The calculator's page puts a pointer to its own control in that line's place."""
    for code in LANGUAGES:
        *kept, last = Language(code).render(refused).split("\n")
        assert kept
        assert "--" not in "".join(kept)
        assert f"--{refused.fixes[0].setting}" in last


def test_every_table_that_cannot_join_is_named(tmp_path):
    views = {
        "b": SECOND.drop(columns="patient_id"),
        "c": pd.concat([SECOND, SECOND[:1]]),
        "d": SECOND,
        "e": SECOND.assign(patient_id=range(60)),
        "f": SECOND.assign(patient_id=ROUNDED),
    }
    found = problems(FIRST, *(save(tmp_path / f"{name}.csv", t) for name, t in views.items()))
    assert {each.places[0].source: each.code for each in found} == {
        "b.csv": "cohort.lacks_id",
        "c.csv": "cohort.repeated_ids",
        "e.csv": "cohort.unmatched.ids",
        "f.csv": "tables.rounded_id",
    }
    for each in found:
        assert Fix("id") in each.fixes
        assert_only_the_last_line_names_flags(each)


def test_other_problems_that_a_reading_option_cures_end_with_its_flag(tmp_path):
    old = tmp_path / "t.dta"
    pd.DataFrame({"sex": ["männlich"]}).to_stata(old, version=117)
    numbered = [table.assign(record_id=range(60)) for table in (FIRST, SECOND)]
    numbered[1]["record_id"] = range(59, -1, -1)
    found = [
        *problems(old),
        *problems(FIRST.drop(columns="patient_id"), SECOND),
        *problems(*numbered),
        *new_problems(load(CLEAN).columns, x=CLEAN.assign(patient_id=CLEAN["patient_id"][1:])),
    ]
    assert [each.code for each in found] == [
        "tables.undeclared_encoding",
        "cohort.no_id",
        "cohort.ids_disagree",
        "cohort.row_without_id",
    ]
    for each in found:
        assert_only_the_last_line_names_flags(each)


def test_a_problem_that_two_tables_run_into_is_told_once():
    (found,) = problems(FIRST.assign(patient_id=ROUNDED), SECOND.add_prefix("lab_"))
    assert found.code == "tables.rounded_id"


@pytest.mark.parametrize("cell", ["pending", -1, -1234567])
def test_a_bad_time_is_offered_only_the_fix_that_cures_it(cell):
    frame = CLEAN.assign(months=[cell, *range(1, 60)], change=[-1, 0, 1] * 20)
    options = {"time": "months", "horizon": 30}
    (found,) = problems(frame, **options)
    assert found.fixes == (Fix("missing", [f"months={cell}"]),)
    cured = load(frame, missing=found.fixes[0].value, **options)
    assert cured.flow.exclusions[0] == Exclusion("no_time", 1)
    assert cured.frame["change"].min() == -1


def test_the_missing_codes_on_offer_cover_each_cell_that_is_shown():
    frame = CLEAN.assign(age=["pending", "待向病房核实" * 12, *range(30, 88)])
    (found,) = problems(frame)
    assert load(frame, missing=found.fixes[0].value).frame["age"].isna().sum() == 2


def test_bad_ids_in_the_leading_table_do_not_hide_those_in_others():
    found = problems(FIRST.assign(patient_id=ROUNDED), SECOND.assign(patient_id=ROUNDED))
    assert [each.places[0].source for each in found] == ['DataFrame "a"', 'DataFrame "b"']


def test_every_unreadable_column_has_its_place_and_fixes(tmp_path):
    path = save_sheets(tmp_path / "t.xlsx", {"blood": with_word(CLEAN, "age", "volume")})
    age, volume = problems(path)
    assert age.places + volume.places == [
        Place("t.xlsx [blood]", header, (4,)) for header in ("age", "volume")
    ]
    assert age.fixes == (
        Fix("missing", ["age=pending"]),
        Fix("types", {"age": "category"}),
        Fix("exclude", ["age"]),
    )
    for fix in age.fixes:
        assert problems(path, **{fix.setting: fix.value}) == [volume]


def test_every_unreadable_column_of_new_patients_is_named():
    found = new_problems(load(CLEAN).columns, x=with_word(CLEAN, "age", "volume"))
    assert [each.places[0].column for each in found] == ["age", "volume"]
    # A saved model's rules cannot be changed, so only the cells can be read otherwise.
    assert {fix.setting for each in found for fix in each.fixes} == {"recode", "missing"}


def test_absent_and_ambiguous_columns_of_new_patients_are_told_together():
    x, y = CLEAN.drop(columns="sex"), CLEAN.drop(columns="sex").assign(age=50)
    found = new_problems(load(CLEAN).columns, x=x, y=y)
    assert [each.code for each in found] == ["cohort.absent_columns", "cohort.in_two_tables"]


def test_long_lists_of_problems_are_cut(tmp_path):
    copies = {f"x{j}": CLEAN["age"] for j in range(13)}
    *shown, rest = problems(with_word(CLEAN.assign(**copies), *copies))
    assert (len(shown), str(rest)) == (10, "3 more columns cannot be read.")
    *shown, rest = problems(*(tmp_path / f"{j}.csv" for j in range(11)))
    assert (len(shown), str(rest)) == (10, "1 more table cannot be used.")


@pytest.mark.parametrize(
    ("text", "options", "setting"),
    [
        ("年龄,outcome\n50,1\n61,0".encode("gbk"), {}, "encoding"),
        ("age,outcome\n50,1\n61,0".encode("utf-16-le"), {}, "encoding"),
        (b"age,outcome\n50,1\n61,0", {"encoding": "chinese excel"}, "encoding"),
        (b"age;outcome\n1,234;1\n61;0", {}, "decimal"),
        (b"age,outcome\n50,1\n61,0", {"id": "key"}, "id"),
        (b"key,age,outcome\n,50,1\n,61,0", {"id": "key"}, "id"),
        (b"patient_id,patient_id,outcome\nP1,P3,1\nP2,P4,0", {}, "id"),
    ],
)
def test_a_reading_option_that_cures_is_offered(tmp_path, text, options, setting):
    (tmp_path / "t.csv").write_bytes(text)
    (found,) = problems(tmp_path / "t.csv", **options)
    assert {fix.setting for fix in found.fixes} == {setting}
    if found.places[:1] != [Place("t.csv", setting=setting)]:
        assert_only_the_last_line_names_flags(found)


def test_with_no_predictors_left_each_column_has_its_reason():
    assert refusal(FIRST.assign(age=50), exclude=["sex"]).startswith(
        'No predictors are left. These columns were left out: "age" ('
    )
    assert refusal(FIRST[["patient_id", "outcome"]]).startswith("No predictors are left.\nAdd")
