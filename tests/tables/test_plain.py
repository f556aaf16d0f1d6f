"""Plain numbers are those that Python's `float` reads, however the array holds its cells."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from prognofuse.tables.values.numeric.plain import read_joined

MARKS = [None, "", " ", "NA", "N/A", "#N/A", "NULL", ".", "-", "/", "?"]
NUMBERS = ["0", "7", "-1", "5.", ".5", "0.25", "1e3", "-12345.678901", "2.5e-7"]
cells = st.lists(st.sampled_from(MARKS + NUMBERS), min_size=1, max_size=20)


def floats(texts):
    return [np.nan if text in MARKS else float(text) for text in texts]


@settings(max_examples=100)
@given(cells, cells, st.sampled_from([pa.string(), pa.large_string()]), st.sampled_from(".,"))
def test_marks_are_empty_in_a_slice_of_any_text_with_either_decimal_mark(before, own, kind, mark):
    written = [text if text in MARKS else text.replace(".", mark) for text in own]
    array = pa.array([*before, *written, "word"], kind).slice(len(before), len(own))
    values, is_plain = read_joined(array, 1, "decimal" if mark == "." else "thousands")
    assert is_plain.tolist() == [True]
    assert_array_equal(values[:, 0], floats(own))


@given(cells, cells, st.sampled_from([pa.float64(), pa.float32()]))
def test_a_slice_of_stored_numbers_keeps_its_gaps(before, own, kind):
    array = pa.array(floats(before + own), kind, from_pandas=True).slice(len(before))
    expected = np.array(floats(own), dtype=kind.to_pandas_dtype())
    assert_array_equal(read_joined(array, 1, "decimal").values[:, 0], expected)


@pytest.mark.parametrize("word", ["N", "NB", "--", "T1", "男"])
def test_a_short_word_is_no_mark(word):
    values, is_plain = read_joined(pa.array(["1", "NA", "2", word]), 2, "decimal")
    assert is_plain.tolist() == [True, False]
    assert_array_equal(values[:, 0], [1, np.nan])
