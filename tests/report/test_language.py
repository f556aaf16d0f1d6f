import re
from pathlib import Path
from string import Formatter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse import InputError, report
from prognofuse.report import numbers
from prognofuse.report.language import Language, catalogue, glossary
from prognofuse.results.schema import Estimate

CHINESE = re.compile("[\u4e00-\u9fff]")


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def test_both_languages_of_an_entry_use_the_same_values():
    assert [k for k, e in catalogue().items() if fields(e["en"]) != fields(e["zh"])] == []


def test_no_entry_is_left_in_the_wrong_language():
    wordy = {k: e for k, e in catalogue().items() if re.search(r"(?<![{\w])[a-z]{4,}", e["en"])}
    assert len(wordy) > 400
    assert [key for key, entry in wordy.items() if not CHINESE.search(entry["zh"])] == []
    assert [key for key, entry in catalogue().items() if CHINESE.search(entry["en"])] == []


def test_every_key_in_the_source_is_in_the_catalogue():
    source = "".join(p.read_text("utf-8") for p in Path(report.__file__).parent.rglob("*.py"))
    topics = {key.split(".")[0] for key in catalogue()}
    named = re.findall(r'"(([a-z_]+)\.[a-z_.]*[a-z])"', source)
    keys = {key for key, topic in named if topic in topics and not key.endswith(".toml")}
    for topic, names in re.findall(r'\.each\(\s*"([\w.]+)",([^)]*)\)', source):
        keys = keys - {topic} | {f"{topic}.{name}" for name in re.findall(r'"([\w.]+)"', names)}
    assert len(keys) > 300
    assert keys - catalogue().keys() == set()


def test_glossary_templates_keep_every_name():
    for english, chinese in glossary().items():
        values = [f"<{n}>" for n in range(english.count("{}"))]
        assert all(value in chinese.format(*values) for value in values), english


def test_a_users_own_name_is_never_translated():
    assert Language("zh").term("Without Random forest") == "去除随机森林"
    assert Language("zh", ["Random forest"]).term("Without Random forest") == "去除Random forest"
    assert Language("zh").term("A label from a newer release") == "A label from a newer release"


def test_braces_in_a_name_are_not_a_template():
    assert Language("en")("layout.quote", text="{0.__class__}") == "“{0.__class__}”"


def test_counts_take_the_right_noun():
    say = Language("en")
    assert say("methods.sites", n=1) == "Patients came from 1 site."
    assert say("methods.sites", n=1464) == "Patients came from 1,464 sites."


def test_long_lists_are_cut():
    assert Language("en").listing("abc") == "a, b and c"
    assert Language("zh").listing("abcde", most=2) == "a、b及其他3项"


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError) as refusal:
        Language("fr")
    assert str(refusal.value) == 'There is no report language "fr". Use --language en or zh.'


def test_intervals_never_run_a_dash_into_a_minus_sign():
    assert numbers.interval(Estimate(estimate=0.7, low=0.6, high=0.8), 2) == "0.70 (0.60–0.80)"
    assert numbers.interval(Estimate(estimate=-1e-4, low=-0.2, high=0.1), 2) == "0.00 (−0.20, 0.10)"
    assert numbers.interval(Estimate(estimate=0.5)) == "0.500"
    assert numbers.interval(Estimate()) == "–"
    assert numbers.p_value(0.0004) == "<0.001"


@given(st.floats(-1e30, 1e30, allow_subnormal=False), st.integers(2, 6))
def test_significant_figures_keep_the_value_at_any_scale(value, figures):
    printed = float(numbers.significant(value, figures).replace("−", "-"))
    assert printed == pytest.approx(value, rel=5.01 * 10**-figures, abs=0)
