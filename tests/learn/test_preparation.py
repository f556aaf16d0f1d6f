import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from prognofuse.learn.core.data import Layout
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.preparation import Preparation

NAN = np.nan
LAYOUT = Layout(
    ("age", "sex", "stage", "same"),
    {"a": np.array([0, 1]), "b": np.array([2, 3])},
    np.array([0, 2, 3, 0]),
)
ROWS = np.array([[10, 0, 0, 7], [20, 1, 2, 7], [60, 1, 2, 7], [NAN, NAN, 1, 7]])


def test_empty_cells_get_the_training_median_or_commonest_level():
    preparation = Preparation(LAYOUT, scaling="none").fit(ROWS)

    assert preparation.transform([[NAN] * 4]).tolist() == [[20, 1, 0, 0, 1]]
    assert preparation.source_.tolist() == [0, 1, 2, 2, 2]


def test_a_view_is_scaled_by_its_training_range():
    preparation = Preparation(LAYOUT, "a", "minmax").fit(ROWS)

    assert preparation.transform([[110, 0, 0, 0]]).tolist() == [[2, 0]]


def test_preparation_passes_the_checks_of_scikit_learn():
    check_estimator(Preparation(), on_skip=None)


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=2, max_size=60),
    st.integers(2, 10),
    st.integers(0, 99),
)
def test_inner_splits_keep_groups_whole_and_every_class_in_training(rows, n_splits, seed):
    y, groups = np.array(rows).T

    splits = inner_splits(y, groups, n_splits, seed)

    held_out = [row for _, test in splits for row in test]
    assert len(held_out) == len(set(held_out))
    for train, test in splits:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert not set(groups[train]) & set(groups[test])
        assert set(y[train]) == set(y)


def test_inner_splits_are_stratified_and_shrink_to_the_smallest_class():
    y = np.repeat([0, 1], [30, 3])

    splits = inner_splits(y, None, 5, 0)

    assert [np.bincount(y[test]).tolist() for _, test in splits] == [[10, 1]] * 3
