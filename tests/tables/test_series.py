"""Grades are put in order, and a grade that a column lacks still has a place among them."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.tables import ColumnRule, encode, infer_rules, ordered_series
from prognofuse.tables.values.series import in_order

SERIES = [
    "Ⅰ期|Ⅱ期|Ⅲ期|Ⅳ期",
    "0期|ⅠA期|ⅠB期|Ⅱ期|Ⅲa期|ⅢC1期|ⅢC2期|Ⅳ期",
    "一级|二级|三级|四级",
    "I|II|III|IV|V",
    "Stage 0|Stage I|Stage IIA|Stage IIB|Stage IIIC|Stage IV|Stage X",
    "T0|Ta|Tis|T1mi|T1a|T1b|T2|T4b|TX",
    "ypN0|ypN1|ypN2a|ypN3",
    "T1-2|T3-T4",
    "Ⅰ-Ⅱ期|Ⅲ~Ⅳ期",
    "1|2a|2b|3",
    "BCLC 0|BCLC A|BCLC B|BCLC C",
    "高分化|高-中分化|中分化|中低分化|低分化|未分化",
    "高分化腺癌|中分化腺癌|低分化腺癌|印戒细胞癌",
    "Well differentiated|Moderately differentiated|Poorly differentiated|Undifferentiated",
    "Well differentiated; Grade I|Poorly differentiated; Grade III"
    "|Undifferentiated; anaplastic; Grade IV",
    "well|moderate|poor",
    "无|轻度|轻-中度|中度|重度|极重度",
    "轻|中|重",
    "低危|中危|高危|极高危",
    "早期|中期|晚期",
    "none|mild|mild to moderate|moderate|severe",
    "Low|Medium|High",
    "very low risk|low risk|intermediate risk|high-risk",
    "low|normal|high",
    "good|fair|poor",
    "-|±|+|++|+++",
    "阴性|弱阳性|阳性|强阳性",
    "0|1+|2+|3+",
    "<50|50-59|60-69|≥70",
    "60岁以下|60-74岁|75岁及以上",
    "0|1-3|≥4",
    "CR|PR|SD|PD",
    "Ⅰ期(早期)|Ⅱ期|Ⅲ期(局部晚期)",
    "G1: well differentiated|G2: moderately differentiated|G3: poorly differentiated",
    "1-mild|2-moderate|3-severe",
    "3+3|3+4|4+3|4+4=8|4+5",
    "low|intermediate-1|intermediate-2|high",
    "In situ|Localized|Regional|Distant",
    "never smoker|former smoker|current smoker",
]


@pytest.mark.parametrize("series", SERIES)
def test_grades_are_learnt_in_their_order(series):
    levels = series.split("|")
    frame = pd.DataFrame({"x": pd.Categorical(levels[::-1] * 3)})
    assert infer_rules(frame)["x"].levels == tuple(levels)
    assert ordered_series(levels)


@pytest.mark.parametrize(
    "levels",
    [
        "male|female",
        "no|yes",
        "A|B|AB|O",
        "A|B|C",
        "0|1|2",
        "Site 1|Site 2|Site 3",
        "高|王|李|钟",
        "高明|中村|小林",
        "GI|GU|lung",
        "low, call 555 0100|high, call 555 0101",
        "T1|N2|M0",
        "I (Mr Lowe)|II (lowe)",
        "Ⅰ型|Ⅱ型|Ⅲ型",
        "Lowe|Highsmith|Middleton",
        "13800-13900|13700-13800",
    ],
)
def test_names_and_codes_are_no_series(levels):
    assert ordered_series(levels.split("|")) is None


def test_roman_numerals_count_upwards_also_where_they_are_no_grades():
    types = ("Borrmann Ⅰ型", "Borrmann Ⅱ型", "Borrmann Ⅲ型", "Borrmann Ⅳ型")
    assert in_order(types[::-1]) == types
    assert in_order(["via", "oral", "iv", "im", "anal"]) == ("anal", "im", "iv", "oral", "via")


def test_the_header_settles_what_the_labels_leave_open():
    assert ordered_series("ABC", "Child-Pugh").nearest("D") == "C"
    assert ordered_series("123", "病理分级").nearest("4") == "3"
    assert in_order("高中低", "分化程度") == ("高", "中", "低")
    assert in_order("高中低", "收入") == ("低", "中", "高")


@pytest.mark.parametrize(
    ("levels", "label", "nearest"),
    [
        ("Ⅱ级|Ⅲ级", "Ⅰ级", "Ⅱ级"),
        ("Ⅱ级|Ⅲ级", "IV", "Ⅲ级"),
        ("I|III", "II", "III"),
        ("II|III|IV", "IIIC", "III"),
        ("II|III|IV", "Stage I", "II"),
        ("T1|T2|T3|Tx", "pT4a", "T3"),
        ("高分化|中分化", "未分化", "中分化"),
        ("moderate|severe", "mild", "moderate"),
        ("50-59|60-69", "≥80", "60-69"),
        ("I|II|III", "3", None),
        ("T1|T2|T3", "3", None),
        ("T1|T2|T3", "N1", None),
        ("T1|T2|T3", "Tx", None),
        ("Ⅰ期|Ⅱ期", "Ⅲ级", None),
        ("low|high", "highway", None),
    ],
)
def test_a_grade_that_is_no_level_has_a_nearest_one(levels, label, nearest):
    assert ordered_series(levels.split("|")).nearest(label) == nearest


def test_a_stored_rule_keeps_its_own_order():
    rule = ColumnRule(kind="category", levels=("Ⅲ期", "Ⅱ期", "Ⅰ期"))
    values = encode(pd.DataFrame({"x": ["Ⅰ期", "Ⅲ期"]}), {"x": rule}).values
    assert values[:, 0].tolist() == [2, 0]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sets(st.sampled_from("|".join(SERIES).split("|")) | st.text(max_size=6), max_size=8))
def test_ordering_loses_no_level_and_agrees_with_the_ranks(levels):
    assert sorted(in_order(levels)) == sorted(levels)
    if series := ordered_series(levels):
        ranks = [series.rank(level) for level in in_order(levels)[: len(series.ranks)]]
        assert ranks == sorted(series.ranks.values())


def test_a_phone_number_among_bands_is_no_grade():
    series = ordered_series(["<60", "60-70", ">70", "13800001111"])
    assert list(series.ranks) == ["<60", "60-70", ">70"]
