"""How cells become numbers and categories."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from prognofuse.errors import InputError
from prognofuse.tables import ColumnRule, encode, infer_rules
from prognofuse.tables.values.numeric.numbers import parse_number

NAN = np.nan


def read(cells):
    frame = pd.DataFrame({"x": cells})
    rules = infer_rules(frame)
    return rules["x"], encode(frame, rules).values[:, 0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<0.5", ">1000", "≥90", "12%", "1,234.5"], [0.5, 1000, 90, 12, 1234.5]),
        (["−2.5", "１２．５", "1e3", ".5", "inf"], [-2.5, 12.5, 1000, 0.5, NAN]),
        (["1,234", "2,5", "1.234,5", "1.234"], [1.234, 2.5, 1234.5, 1234]),
        (["1,234", "2.5", "1.234"], [1234, 2.5, 1.234]),
        (["0.3", "0.25", "<5%"], [0.3, 0.25, 0.05]),
        (["5.6×10^9/L", "7×10^9/L"], [5.6, 7]),
        (["1.5", "None", "无", "2.5", "-"], [1.5, NAN, NAN, 2.5, NAN]),
        (["0", "1", "2", "≥3"], [0, 1, 2, 3]),
        ([1.5, "2", None], [1.5, 2, NAN]),
        ([None, None], [NAN, NAN]),
    ],
)
def test_numbers(cells, expected):
    rule, values = read(cells)
    assert rule.kind == "number"
    np.testing.assert_allclose(values, expected)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["None", "mild", "NA"], ("None", "mild")),
        (["无", "有", "不详"], ("无", "有")),
        (["-", "+", "±"], ("-", "±", "+")),
        (["-", "阳性", "/"], ("-", "阳性")),
        (["-", "left", "right"], ("left", "right")),
        (["0"] * 9 + ["1+", "2+"], ("0", "1+", "2+")),
        (["1", "2", "3"] * 5 + ["4a"], ("1", "2", "3", "4a")),
        (["<60", "≥60"], ("<60", "≥60")),
        (["1", "2", ">2"], ("1", "2", ">2")),
        (["1", "2", "3", "1,3"], ("1", "1,3", "2", "3")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["Caf\u00e9", "Cafe\u0301", "CAFÉ", "T10", "T2"], ("Café", "T2", "T10")),
        ([True, False], ("FALSE", "TRUE")),
        (pd.Categorical([3, 1], categories=[3, 2, 1]), ("1", "3")),
        (pd.Categorical(["-", "-"], categories=["-", "+"]), ("-",)),
        (["2020-01-31", "1 Feb 2020"], ()),
    ],
)
def test_categories(cells, levels):
    rule, values = read(cells)
    assert (rule.kind, rule.levels) == ("category", levels)
    assert set(values[~np.isnan(values)]) == set(range(len(levels)))


@pytest.mark.parametrize(
    ("cells", "culprit"),
    [
        (["0", "1"] * 9 + ["yes"], 'row 19, column "x": "yes" is not a number'),
        ([*map(str, range(12)), *["haemolysed"] * 30], '"haemolysed" is not a number'),
        (["65岁", "70岁", "3月"], '"3月" is not a number'),
        (["1.5", "2.5", "3,5"], '"3,5" is not a number'),
        (["1,234", "850"], '"1,234" could mean 1.234 or 1234'),
        ([">30%", "<5%", "0.3"], '"0.3" stands among percentages'),
        ([f"c{i}" for i in range(1001)] * 30, "has 1,001 categories; the limit is 1,000"),
    ],
)
def test_doubt_is_a_message(cells, culprit):
    with pytest.raises(InputError, match=culprit):
        read(cells)


@given(st.floats(-1e9, 1e9), st.sampled_from([0, 1, 2, 3, 5]))
def test_formatted_numbers_parse_back_under_their_own_mark(value, digits):
    text, expected = f"{value:,.{digits}f}", float(f"{value:.{digits}f}")
    assert parse_number(text).point == expected
    assert parse_number(text.translate(str.maketrans(",.", ".,"))).comma == expected


@given(st.lists(st.text(max_size=6) | st.text("0123.,<%-+e ", max_size=6), min_size=1, max_size=12))
def test_a_row_alone_reads_as_it_did_in_its_column(cells):
    try:
        rule, values = read(cells)
    except InputError:
        return
    for cell, value in zip(cells, values, strict=True):
        if rule.decimal != "," or "." not in cell:  # Alone, 1.234 has a decimal point.
            np.testing.assert_equal(encode(pd.DataFrame({"x": [cell]}), {"x": rule}).values, value)


def test_encode_follows_the_rules_order_and_reports_the_unseen():
    rules = {
        "Stage": ColumnRule(kind="category", levels=("1", "2a")),
        "age": ColumnRule(kind="number", missing=("999",)),
    }
    encoded = encode(pd.DataFrame({"age": [999, 50], "stage ": [1.0, 3.0], "other": "?"}), rules)
    np.testing.assert_equal(encoded.values, [[0, NAN], [1, 50]])  # The nearest stage stands in.
    assert encoded.unseen == {"Stage": ["3"]}
    with pytest.raises(InputError, match='lacks: "Stage"'):
        encode(pd.DataFrame({"age": [50]}), rules)


def test_rules_survive_json_and_bad_ones_are_refused():
    rule, _ = read(["1,5 kg", "2,5 kg"])
    assert ColumnRule.model_validate_json(rule.model_dump_json()) == rule
    for bad in ({"kind": "number", "levels": ["a"]}, {"kind": "category", "levels": ["a", "a"]}):
        with pytest.raises(ValidationError):
            ColumnRule.model_validate(bad)
