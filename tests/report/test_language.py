import re
from string import Formatter
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse import InputError
from prognofuse.cohort.findings import FINDINGS, finding
from prognofuse.measure.metric import QUESTION_METRICS
from prognofuse.messages import Message, label
from prognofuse.messages.catalogue import all_entries
from prognofuse.report import numbers
from prognofuse.report.language import Language
from prognofuse.results.schema import Estimate, Scheme, Shift
from prognofuse.results.schema.audit import Shortcut, SkipReason

CHINESE = re.compile("[\u4e00-\u9fff]")


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def test_a_users_own_name_is_never_translated():
    without = label("label.without_view", view="Random forest")
    say = Language("zh", {without: without.message, "Newer": Message("label.from_a_newer_release")})
    assert say.term(without) == "去除 Random forest"
    assert (say.term("Random forest"), say.term("Newer")) == ("Random forest", "Newer")


def test_a_method_that_has_since_changed_keeps_its_stored_description():
    say = Language("zh")
    assert say.about("logistic", "title", "Ridge logistic regression") == "岭 Logistic 回归"
    assert say.about("logistic", "title", "An earlier method") == "An earlier method"


def test_braces_in_a_name_are_not_a_template():
    assert Language("en")("layout.quote", text="{0.__class__}") == "“{0.__class__}”"


def test_counts_take_the_right_noun():
    say = Language("en")
    assert say("methods.sites", n=1) == "Patients came from 1 site."
    assert say("methods.sites", n=1464) == "Patients came from 1,464 sites."


def test_long_lists_are_cut():
    assert Language("en").listing("abc") == "a, b and c"
    assert Language("zh").listing("abcde", most=2) == "a、b 及其他3项"


def test_chinese_is_spaced_to_suit_the_names_in_it():
    say = Language("zh")
    assert say("methods.outcome", target="复发") == "预测结局为复发。"
    assert say("methods.outcome", target="death") == "预测结局为 death。"
    assert say.listing(["方差分析", "χ² 检验"]) == "方差分析和 χ² 检验"
    assert say.quoted(["年龄 分组", "age组"]) == "“年龄 分组”和“age组”"


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError) as refusal:
        Language("fr")
    assert str(refusal.value) == 'There is no language "fr". Use --language en or zh.'


def test_intervals_never_run_a_dash_into_a_minus_sign():
    assert numbers.interval(Estimate(estimate=0.7, low=0.6, high=0.8), 2) == "0.70 (0.60–0.80)"
    assert numbers.interval(Estimate(estimate=-1e-4, low=-0.2, high=0.1), 2) == "0.00 (−0.20, 0.10)"
    assert numbers.interval(Estimate(estimate=0.5)) == "0.500"
    assert numbers.interval(Estimate(estimate=2, low=0.5, high=431), 1) == "2.0 (0.5, >100)"
    assert numbers.interval(Estimate()) == "–"
    assert numbers.p_value(0.0004) == "<0.001"


@given(st.floats(-1e30, 1e30, allow_subnormal=False), st.integers(2, 6))
def test_significant_figures_keep_the_value_at_any_scale(value, figures):
    printed = float(numbers.significant(value, figures).replace("−", "-"))
    assert printed == pytest.approx(value, rel=5.01 * 10**-figures, abs=0)


def test_every_code_of_the_checks_has_words():
    needed = [f"finding.{code}" for code in FINDINGS]
    excluded = "no_id not_in_outcome_table no_outcome no_time no_predictors censored_early"
    left_out = "excluded date name free_text record_number diagnostics no_header empty constant"
    needed += [f"excluded.{code}" for code in excluded.split()]
    needed += [f"left_out.reason.{code}" for code in left_out.split()]
    needed += [f"metric.{name}" for name in QUESTION_METRICS]
    needed += [f"shifts.kind.{code}" for code in get_args(Shift.model_fields["code"].annotation)]
    needed += [f"methods.scheme.{code}" for code in get_args(Scheme)]
    needed += [
        f"audit.{part}.{code}" for code in get_args(Shortcut) for part in ("shortcut", "how")
    ]
    needed += [f"audit.why.{code}" for code in get_args(SkipReason)]
    assert set(needed) - dict(all_entries()).keys() == set()


def test_a_finding_is_worded_from_its_details():
    found = finding("informative_missing", auc=0.712, columns=[f"x{n}" for n in range(70)])
    assert '"x4" and 65 more' in str(found.message)
    chinese = Language("zh").render(found.message)
    assert chinese.startswith("“x0”、“x1”、")
    assert "“x4”及其他65项是否缺失本身即可预测结局（AUC 最高 0.71）" in chinese
    typed = finding("possible_missing_code", value=9999, columns=["x"])
    assert "--missing=9999" in Language("zh").render(typed.message)
