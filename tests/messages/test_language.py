import json
import pickle
import shlex
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from typer.main import get_command

from prognofuse import InputError
from prognofuse.cli.application import app
from prognofuse.messages import Fix, Language, Message, Place, label, message
from tests.chinese import english_in
from tests.support import run_command

NAMES = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1)


def lone_class(name="x"):
    place = Place("a.csv", "grade", (np.int64(1204),))
    return message("outcome.lone_class", place=place, label=name, others=np.array(list("abcdefg")))


def test_one_message_is_worded_in_both_languages():
    assert str(lone_class()).startswith(
        'a.csv, row 1204, column "grade": only this patient has the outcome "x". '
        'The others are "a", "b", "c", "d", "e" and 2 more.'
    )
    assert Language("zh").render(lone_class()).startswith("a.csv，第1204行，“grade”列：只有这一例")
    assert lone_class().places == [Place("a.csv", "grade", (1204,))]


@given(NAMES)
def test_a_message_survives_json_and_pickling(name):
    said = message("study.failed", fix=Fix("keep", [name]), recipe=name, causes=[lone_class(name)])
    adapter = TypeAdapter(Message)
    assert adapter.validate_python(json.loads(adapter.dump_json(said))) == said
    assert pickle.loads(pickle.dumps(InputError([said]))).messages == [said]


@given(NAMES)
def test_a_fix_is_read_back_as_it_was_meant(name):
    words = shlex.split(Fix("subgroups", [name]).as_flags())
    assert words in (["--subgroup", name], [f"--subgroup={name}"])
    for fix in (Fix("exclude", [name]), Fix("types", {name: "category"}), Fix("folds", 3)):
        assert tomllib.loads(fix.as_toml()) == {fix.setting: fix.value}


def test_users_text_is_neither_a_template_nor_a_terminal_control():
    assert '"{fix} [2J"' in str(lone_class("{fix}\x1b[2J"))


def test_a_label_is_its_english_and_remembers_its_message():
    text = pickle.loads(pickle.dumps(label("layout.table", n=3)))
    assert (text, Language("zh").render(text.message)) == ("Table 3", "表3")


def test_an_input_error_takes_plain_text_like_any_value_error():
    assert str(InputError("Not {this} one.")) == "Not {this} one."
    assert str(InputError()) == ""


def commands(group, path=()):
    yield path
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*path, name))


@pytest.mark.parametrize("path", list(commands(get_command(app))), ids=" ".join)
def test_every_command_speaks_chinese(path):
    status, printed, _ = run_command(*path, "--help", "--language", "zh")
    assert (status, english_in(printed)) == (0, [])
    assert "--language" in printed
    assert english_in(run_command(*path, "--help")[1])
    status, printed, errors = run_command(*path, "--language", "zh", "--no-such-option")
    assert (status, english_in(printed + errors)) == (2, [])


@pytest.mark.parametrize(
    "line",
    [
        "run",
        "rum a.csv",
        "run a.csv --folds",
        "run a.csv --compare=yes",
        "run absent.csv --outcome y --out absent",
        "run absent.toml",
        "report absent one-too-many",
        "report absent",
        "serve a --port 70000",
        "audit a.csv --outcome y",
        "evaluate a b --recalibrate fully --out c",
        "evaluate absent b.csv --out c",
        "extract dose a.csv",
    ],
)
def test_a_wrong_command_line_is_refused_in_either_language(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language in ("en", "zh"):
        status, printed, errors = run_command(*line.split(), "--language", language)
        assert (status, bool(english_in(printed + errors))) == (2, language == "en")


def test_an_unknown_language_is_refused():
    assert run_command("demo", "--language", "fr") == (
        2,
        "",
        'There is no language "fr". Use --language en or zh.\n',
    )
