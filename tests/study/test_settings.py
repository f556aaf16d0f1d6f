import shutil
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse import InputError
from prognofuse.recipes import RECIPES, make_model
from prognofuse.settings import Settings
from prognofuse.study.review import Request, review
from prognofuse.study.settings_file import read_values, to_toml
from tests.study.studies import patients, settings

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.toml"


def make_recipe(name, parameters):
    return make_model(name, **parameters)


def completed(values):
    table = patients(t=range(1, 91)) if "time" in values else patients()
    return review(Request(values | {"files": []}, {"data": table})).require_plan().settings


def read_settings(path, changes=None):
    return Settings.parse(read_values(path, changes))


def test_format_1_is_read_in_full():
    read = read_settings(FORMAT_1)
    written = tomllib.loads(FORMAT_1.read_text(encoding="utf-8"))
    tables = Path(__file__).resolve().parent / "tables"
    assert read.files == [tables / "临床.xlsx", tables / "dose.csv"]
    for key in written.keys() - {"format_version", "written_in", "files", "horizon"}:
        assert getattr(read, key) == written[key]
    assert read.horizon == [written["horizon"]]
    assert make_recipe("logistic", read.parameters["logistic"]).penalty == 2.5


@given(st.text(), st.lists(st.text(), max_size=3), st.integers(0, 2**31 - 1))
def test_any_names_survive_the_file(tmp_path_factory, name, patterns, seed):
    folder = tmp_path_factory.mktemp("settings")
    written = settings(outcome=name, views={name: patterns}, exclude=patterns, seed=seed)
    (folder / "study.toml").write_text(to_toml(written, folder), encoding="utf-8")
    assert read_settings(folder / "study.toml") == written


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipes_parameters_survive_the_file(name, tmp_path):
    values = {"outcome": "relapse", "models": name} | ({"time": "t"} if name == "cox" else {})
    (tmp_path / "s.toml").write_text(to_toml(completed(values), tmp_path))
    stored = read_settings(tmp_path / "s.toml").parameters.get(name, {})
    defaults = make_model(name).get_params()
    assert stored.keys() >= {k for k, v in defaults.items() if v is not None} - {"n_jobs"}
    assert make_recipe(name, stored).get_params() == defaults


def test_tables_are_found_after_moving_the_project_or_copying_the_file(tmp_path, monkeypatch):
    project, moved = tmp_path / "project", tmp_path / "moved"
    (project / "study").mkdir(parents=True)
    (project / "a.csv").touch()
    monkeypatch.chdir(project)
    Path("study/study.toml").write_text(to_toml(settings(files=["a.csv"]), Path("study")))
    monkeypatch.chdir(tmp_path)
    shutil.copy(project / "study/study.toml", "copy.toml")
    assert read_settings(Path("copy.toml")).files == [project / "a.csv"]
    shutil.copytree(project, moved)
    assert read_settings(Path("moved/study/study.toml")).files == [moved / "a.csv"]


def test_options_replace_the_files_way_of_splitting(tmp_path):
    path = tmp_path / "s.toml"
    path.write_text('files = "a.csv"\noutcome = "y"\nsplit = "set"')
    changed = read_settings(path, {"holdout": 0.3})
    assert (changed.split, changed.holdout, changed.exclude) == (None, 0.3, ["set"])


def test_options_add_to_what_the_file_says_of_columns(tmp_path):
    path = tmp_path / "s.toml"
    first = settings(files=["a.csv"], exclude="died", missing=999, types={"stage": "category"})
    path.write_text(to_toml(first, tmp_path))
    changed = read_settings(path, {"exclude": "age", "missing": ["-1"], "types": {"n": "number"}})
    assert (changed.exclude, changed.missing) == (["died", "age"], ["999", "-1"])
    assert changed.types == {"stage": "category", "n": "number"}
    restored = read_settings(path, {"keep": ["died"]})
    assert (restored.exclude, restored.keep) == ([], ["died"])


def test_a_column_that_loses_its_role_does_not_become_a_predictor(tmp_path):
    path = tmp_path / "s.toml"
    first = settings(positive="0", time="months", horizon=24, site="hospital", split="set")
    path.write_text(to_toml(first, tmp_path))
    changed = read_settings(path, {"outcome": "died", "time": "lived", "folds": 3, "exclude": "a"})
    assert changed.exclude == ["a", "relapse", "months", "set"]
    assert changed.positive is None
    assert read_settings(path, {"site": "Hospital"}).exclude == []
    renamed = read_settings(path, {"files": ["b.csv"], "outcome": "recurrence"})
    assert (renamed.exclude, renamed.positive) == ([], "0")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("repeat = 3", 'There is no setting "repeat". Did you mean "repeats"?'),
        ('models = ["hmcf"]', 'There is no recipe "hmcf". Did you mean "h-mcf"?'),
        ('folds = "five"', '"folds" cannot be "five": it should be a whole number.'),
        ("folds = 1", '"folds" cannot be 1: it should be at least 2.'),
        ("holdout = 30", "Give a number between 0 and 1, such as 0.3 for 30%."),
        ("holdout = 0.3\nfolds = 5", "--folds and --holdout ask for different ways to split"),
        ("format_version = 3", "but this Prognofuse reads up to 2.\nUpdate Prognofuse."),
        ("site = “hospital”", "(at line 3, column 8).\nPut text"),
        ("[parameters.logistic]\npenality = 1", 'no setting "penality". Did you mean "penalty"?'),
        ('[parameters.logistic]\npenalty = "x"', '"penalty" cannot be "x": it should be a number'),
        ("[parameters.logistik]", 'There is no recipe "logistik". Did you mean "logistic"?'),
    ],
)
def test_mistakes_are_named(tmp_path, line, message):
    path = tmp_path / "s.toml"
    path.write_text(f'files = ["a.csv"]\noutcome = "relapse"\n{line}', encoding="utf-8-sig")
    with pytest.raises(InputError) as error:
        completed(read_values(path))
    assert message in str(error.value)
