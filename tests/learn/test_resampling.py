from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE

from prognofuse.learn.resampling import Method, Resampler


def patients(counts, seed=0):
    y = np.repeat(np.arange(len(counts)), counts)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + y[:, None] / 2, y


@pytest.mark.parametrize(
    ("method", "peer"),
    [
        ("smote", SMOTE),
        ("borderline-smote", BorderlineSMOTE),
        ("adasyn", ADASYN),
        ("smote-tomek", SMOTETomek),
    ],
)
def test_numbers_are_resampled_as_imbalanced_learn_does(method, peer):
    X, y = patients([80, 20])
    ours = Resampler(method, random_state=0).fit_resample(X, y)
    theirs = peer(random_state=0).fit_resample(X, y)
    assert all(map(np.array_equal, ours, theirs))


@pytest.mark.parametrize("method", get_args(Method))
@given(counts=st.lists(st.integers(1, 14), min_size=2, max_size=3), seed=st.integers(0, 99))
def test_any_class_sizes_work_and_categories_stay_valid(method, counts, seed):
    numbers, y = patients(counts, seed)
    stage = np.eye(3)[np.random.default_rng(seed).integers(3, size=len(y))]
    X = np.column_stack([(stage - 0.25) * 4, numbers])
    rows, labels = Resampler(method, random_state=seed).fit_resample(X, y)
    assert set(labels) == set(y)
    assert np.array_equal(np.sort(rows[:, :3], axis=1), np.tile([-1, -1, 3], (len(rows), 1)))
    if method not in ("none", "adasyn", "smote-tomek"):
        size = min(counts) if method == "random-under" else max(counts)
        assert np.bincount(labels).tolist() == [size] * len(counts)


@pytest.mark.parametrize("method", ["borderline-smote", "adasyn"])
def test_a_class_with_no_border_is_still_filled(method):
    X, y = patients([40, 15])
    sampler = Resampler(method, random_state=0).fit(X + 100 * y[:, None], y)
    assert sampler.class_counts_.tolist() == [40, 40]


def test_oversampling_stops_at_the_row_limit():
    assert Resampler(max_rows=100).fit(*patients([60, 8, 12])).class_counts_.tolist() == [
        60,
        20,
        20,
    ]
    assert Resampler(max_rows=10).fit(*patients([60, 8])).class_counts_.tolist() == [60, 8]


def test_an_unknown_method_is_named():
    with pytest.raises(ValueError, match=r"one of none, .*; got 'SMOTE'"):
        Resampler("SMOTE").fit(*patients([9, 5]))
