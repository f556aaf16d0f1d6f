"""Headers that differ only in their digits share answers, which must be those of each alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.cohort.checks.suspect_names import suspicion
from prognofuse.cohort.reading.screening import is_neutral_header
from prognofuse.tables.values import feature_headers
from prognofuse.tables.values.names import names_record

PARTS = ["id", "Unnamed: ", "icd", "date", "D", "V", "Gy", "cg", "编号", "_", " ", ".", "%", "０"]
headers = st.lists(st.sampled_from([*PARTS, *"0123456789"]), max_size=5).map("".join)


@pytest.mark.parametrize(
    "ask", [names_record, is_neutral_header, feature_headers._is_dose, feature_headers._ends]
)
@settings(max_examples=200)
@given(header=headers)
def test_a_series_answers_as_each_of_its_headers_would(ask, header):
    assert ask(header) == ask.__wrapped__(header)


def test_a_digit_that_is_a_word_still_counts():
    assert [suspicion(f"years{n}failure") for n in (3, 2, 5)] == [None, "plain", None]
    assert [suspicion(f"p{n} status") for n in (17, 16)] == ["vague", None]
