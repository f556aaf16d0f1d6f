"""`check` refuses exactly what `run` refuses, and tells every problem at once."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prognofuse.cohort.reading.sources import open_tables
from prognofuse.messages import Fix, Place
from prognofuse.study.inspect import inspect
from prognofuse.study.review import Request, review
from prognofuse.study.running.folder import lock_folder
from tests.chinese import english_in
from tests.study.studies import QUICK, patients, quick

pytestmark = pytest.mark.usefixtures("undrawn")

USUAL = ("--outcome", "relapse", "--models", "logistic", "--jobs", "1")
RARE = {"relapse": np.arange(90) < 3}
# The table's changed columns, the options, and the codes of the problems.
REFUSED = {
    "few events": (RARE, [], ["split.use_fewer_folds"]),
    "tiny hold-out": (RARE, ["--holdout", "0.05"], ["split.no_holdout"]),
    "two designs": ({}, ["--holdout", "0.3", "--repeats", "2"], ["settings.two_designs"]),
    "leak": ({"died": patients().relapse}, [], ["finding.follow_up_column"]),
    "one class": ({"relapse": 1}, [], ["outcome.constant"]),
    "unknown recipe": ({}, ["--models", "logistik"], ["recipe.unknown"]),
    "no recipe": ({}, ["--models", ","], ["study.no_model"]),
    "folds": ({}, ["--folds", "many"], ["invalid.value"]),
    "jobs": ({}, ["--jobs", "0"], ["workers.no_jobs"]),
    "subgroup": ({}, ["--subgroup", "sex"], ["study.no_predictor"]),
    "huge value": ({"volume": np.r_[1e200, patients().volume[1:]]}, [], ["recipe.too_large"]),
    "horizon alone": ({}, ["--horizon", "24"], ["settings.no_time"]),
    "unknown column": ({}, ["--exclude", "weight"], ["cohort.no_column"]),
    "folder in use": ({}, ["--out", "."], ["folder.other_files"]),
    "folder is a file": ({}, ["--out", "patients.csv"], ["folder.unwritable"]),
    "pair": ({}, ["--view", "dose"], ["usage.no_pair"]),
}


def codes(printed):
    return [problem["code"] for problem in json.loads(printed)["problems"]]


@pytest.mark.parametrize(("columns", "words", "expected"), REFUSED.values(), ids=REFUSED)
def test_check_and_run_refuse_alike_in_both_languages(table, prognofuse, columns, words, expected):
    patients(**columns).to_csv(table, index=False)
    line = [table.name, *USUAL, "--out", "study", *words]
    for language in ("en", "zh"):
        checked, ran = (prognofuse(c, *line, "--language", language) for c in ("check", "run"))
        assert (checked[0], checked[2]) == (ran[0], ran[2])
        assert ran[0] == 2
        assert bool(english_in(checked[1] + checked[2])) == (language == "en")
    assert [path.name for path in Path().iterdir()] == [table.name]
    assert codes(prognofuse("check", *line, "--json")[1]) == expected


def test_what_check_passes_runs_with_as_many_fits(table, prognofuse):
    status, printed, _ = prognofuse("check", table, *USUAL, "--out", "study", "--json")
    assert (status, codes(printed), Path("study").exists()) == (0, [], False)
    assert prognofuse("run", table, *USUAL, "--out", "study")[0] == 0
    assert (
        json.loads(printed)["n_fits"] == len(list(Path("study/.prognofuse/fits").iterdir())) == 26
    )


def test_every_problem_is_told_at_once(table, prognofuse):
    patients(**RARE, died=RARE["relapse"]).to_csv(table, index=False)
    words = ["--models", "logistic,forest", "--subgroup", "sex", "--jobs", "0", "--out", "."]
    status, printed, errors = prognofuse("check", table, "--outcome", "relapse", *words, "--json")
    assert (status, len(codes(printed))) == (2, 6)
    for part in ("--jobs", '"forest"', '"died"', '"sex"', "Cannot make 5 folds", "other files"):
        assert part in errors


def test_a_wrong_plan_does_not_hide_the_problems_of_the_data():
    values = QUICK | {"folds": 1, "seed": -1, "exclude": ["weight"], "site": "hospital"}
    found = review(Request(values, {"data": patients()}))
    settings = [said.places[0].setting for said in found.problems]
    assert sorted(settings) == ["exclude", "folds", "seed", "site"]


def test_a_problem_carries_its_place_and_fixes():
    table = patients(died=patients().relapse)
    (problem,) = review(Request(QUICK, {"data": table})).problems
    assert problem.places == [Place(column="died")]
    assert problem.fixes == (Fix("exclude", ["died"]), Fix("keep", ["died"]))
    for fix in problem.fixes:
        assert not review(Request(QUICK | {fix.setting: fix.value}, {"data": table})).problems


def test_check_takes_a_study_toml_and_names_what_is_wrong_in_it(table, prognofuse):
    plan = Path("plan.toml")
    plan.write_text('files = "patients.csv"\noutcome = "relapse"\nmodels = "logistic"\n')
    assert prognofuse("check", plan)[0] == 0
    patients(**RARE).to_csv(table, index=False)
    status, _, errors = prognofuse("check", plan)
    assert (status, errors) == prognofuse("run", plan)[::2]
    (problem,) = json.loads(prognofuse("check", plan, "--json")[1])["problems"]
    assert [problem["fixes"][0][form] for form in ("flags", "toml")] == ["--folds 3", "folds = 3"]
    plan.write_text(plan.read_text() + "folds = 1")
    errors = prognofuse("check", plan, "--seed", "-1")[2]
    assert '"folds" in plan.toml cannot be 1' in errors
    assert "--seed cannot be -1" in errors


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--models forest --horizon 24", ["settings.no_time", "recipe.unknown"]),
        ("--type dose=text --models forest", ["invalid.value", "recipe.unknown"]),
        ("--seed -1 --folds 90", ["invalid.value", "split.use_fewer_folds"]),
        ("--view x --folds 1", ["usage.no_pair", "invalid.value"]),
        ("--time age --horizon x --holdout 2", ["invalid.value", "settings.no_share"]),
    ],
)
def test_one_wrong_setting_hides_no_other_problem(table, prognofuse, line, expected):
    assert codes(prognofuse("check", table, *USUAL, *line.split(), "--json")[1]) == expected


def test_an_unreadable_file_is_told_before_an_outcome_is_named(table, prognofuse):
    assert "absent.csv" in prognofuse("check", "absent.csv")[2]


def test_a_folder_that_cannot_take_the_files_is_refused_before_any_fit(table, prognofuse):
    quick(table, out="study")
    Path("study/report.html").unlink()
    Path("study/report.html").mkdir()
    assert codes(prognofuse("check", "study/study.toml", "--json")[1]) == ["folder.edited"]


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege on Windows")
def test_a_link_that_leads_nowhere_is_refused_as_a_folder(table, prognofuse):
    Path("link").symlink_to("nowhere")
    printed = prognofuse("check", table, *USUAL, "--out", "link", "--json")[1]
    assert codes(printed) == ["folder.unwritable"]


def test_a_split_with_its_folds_replaces_a_files_cross_validation(table, prognofuse):
    quick(table, out="study")
    patients(part=np.arange(90) % 3).to_csv("parts.csv", index=False)
    words = ["parts.csv", "--split", "part", "--folds", "3", "--out", "parts"]
    assert prognofuse("check", "study/study.toml", *words)[0] == 0


def test_check_knows_what_the_folder_of_a_study_toml_will_refuse(table, prognofuse):
    quick(table, out="study")
    assert prognofuse("check", "study/study.toml")[0] == 0
    assert codes(prognofuse("check", "study/study.toml", "--seed", "1", "--json")[1]) == [
        "folder.other_results"
    ]
    with lock_folder(Path("study")):
        assert codes(prognofuse("check", "study/study.toml", "--json")[1]) == ["folder.busy"]
    Path("study/report.html").write_text("My notes")
    assert codes(prognofuse("check", "study/study.toml", "--json")[1]) == ["folder.edited"]


def test_a_recipe_is_checked_with_the_cohorts_views():
    tables = {"a": patients().drop(columns="volume"), "b": patients()[["patient_id", "volume"]]}

    def problems(gammas):
        values = QUICK | {"models": ["mvmkl"], "parameters": {"mvmkl": {"gammas": gammas}}}
        return review(Request(values, tables)).problems

    assert not problems([1, 0.1])
    assert "one gamma for each view" in str(problems([1])[0])


def test_the_folds_of_a_split_column_are_recorded_and_checked(table):
    patients(part=np.arange(90) % 3).to_csv(table, index=False)
    values = {"outcome": "relapse", "split": "part", "files": [table]}
    assert review(Request(values)).require_plan().settings.folds == 3
    assert not review(Request(values | {"folds": 3})).problems
    assert [p.code for p in review(Request(values | {"folds": 5})).problems] == [
        "split.other_count"
    ]


@pytest.fixture
def export():
    rng, n = np.random.default_rng(0), 60
    return pd.DataFrame(
        {
            "住院号": 20_190_000 + rng.permutation(n) * 37,
            "姓名": [f"某{i}" for i in range(n)],
            "年龄": [None, *rng.integers(30, 80, n - 1)],
            "分期": rng.choice(["I", "II", "III"], n),
            "研究中心": rng.choice(["甲", "乙"], n),
            "数据集": rng.choice(["训练集", "验证集"], n),
            "随访月数": rng.uniform(1, 60, n).round(1),
            "是否复发": rng.choice(["是", "否"], n),
        }
    )


def test_inspect_needs_no_outcome_and_proposes_roles(export):
    found = inspect(open_tables([], {"临床": export}, None, None))
    columns = {column.name: column for column in found.tables[0].columns}
    assert {name: c.role for name, c in columns.items() if c.role} == {
        "住院号": "id",
        "研究中心": "site",
        "数据集": "split",
        "随访月数": "time",
        "是否复发": "outcome",
    }
    assert (columns["姓名"].left_out, columns["分期"].kind) == ("name", "category")
    assert (columns["年龄"].kind, columns["年龄"].n_missing, found.problems) == ("number", 1, [])


def test_inspect_places_what_it_cannot_read(export):
    export["年龄"] = [*range(30, 89), "about 60"]
    (problem,) = inspect(open_tables([], {"临床": export}, None, None)).problems
    assert (problem.places[0].column, problem.places[0].rows) == ("年龄", (60,))


def test_check_without_an_outcome_shows_what_could_be_one(table, prognofuse, export):
    export.to_csv(table, index=False)
    status, printed, errors = prognofuse("check", table)
    assert (status, errors.split(".")[0]) == (2, "--outcome is required")
    assert "Perhaps: --outcome 是否复发" in printed
