from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.outcomes.target import CLASSES, TIME_TO_EVENT
from prognofuse.predictor.nodes import Curves
from prognofuse.predictor.what_if import WhatIf
from tests.recipes.quick import as_kind, quick
from tests.support import simulate_patients


@cache
def known(kind, gaps, recipe="auto"):
    """A model of categories, measurements and a wide view, with 30 rows that it did not see."""
    frame, y, views = simulate_patients(230, strength=2)
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(y[:, None] + rng.normal(size=(230, 1)) + rng.normal(size=(230, 60)))
    frame = frame.join(wide := wide.add_prefix("texture_"))
    fitted = quick(recipe, views | {"ct": list(wide)}, kind).fit(
        frame[:200], as_kind(y, kind)[:200]
    )
    model = fitted.to_model()
    return WhatIf(model, model.encode(frame[200:] if gaps else frame[200:].dropna()).values)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("kind", "recipe"), [(CLASSES, "auto"), (TIME_TO_EVENT, "auto"), (CLASSES, "h-mcf")]
)
@settings(max_examples=25, deadline=None)
@given(seed=st.integers(0, 999), n_columns=st.sampled_from([0, 1, 1, 2, 5, 40, 69]))
def test_swapped_values_give_what_predicting_afresh_gives(kind, recipe, gaps, seed, n_columns):
    what_if, rng = known(kind, gaps, recipe), np.random.default_rng(seed)
    rows, donors = rng.integers(len(what_if.X), size=(2, 50))
    columns = rng.permutation(max(9, n_columns))[:n_columns]
    mixed = what_if.X[rows]
    mixed[:, columns] = what_if.X[donors][:, columns]
    afresh = what_if.model.predict_encoded(mixed)
    np.testing.assert_allclose(what_if.swapped(rows, donors, columns), afresh, atol=1e-9)


def test_an_emptied_cell_is_filled_from_the_rows_other_cells():
    what_if = known(CLASSES, False)
    rows, column = np.arange(10), list(what_if.model.columns).index("texture_0")
    emptied = what_if.X[rows]
    emptied[:, column] = np.nan
    found = what_if.changed(rows, [column], emptied[:, [column]])
    np.testing.assert_allclose(found, what_if.model.predict_encoded(emptied), atol=1e-9)


def test_replacing_a_wild_value_leaves_no_trace_of_it():
    what_if = known(CLASSES, False, "logistic")
    model, X, rows = what_if.model, what_if.X, np.arange(len(what_if.X))
    column, mistyped = list(model.columns).index("texture_0"), X.copy()
    mistyped[0, column] = 110101199003071234  # An identity number, in the wrong cell.
    mended = WhatIf(model, mistyped).changed(rows, [column], X[:, [column]])
    np.testing.assert_allclose(mended, model.predict_encoded(X), atol=1e-9)


def test_patients_who_come_to_have_the_same_values_tie():
    model, X = known(CLASSES, False).model, known(CLASSES, False).X.copy()
    X[:, 1:] = X[0, 1:]
    risks = WhatIf(model, X).changed(np.arange(len(X)), [0], np.full((len(X), 1), X[0, 0]))
    assert len(np.unique(X[:, 0])) > 1
    assert len(np.unique(risks[:, 1])) == 1


@given(seed=st.integers(0, 999), n_knots=st.sampled_from([2, 3, 17, 300]))
def test_curves_interpolate_between_knots_some_of_which_are_equal(seed, n_knots):
    rng = np.random.default_rng(seed)
    knots = np.sort(rng.integers(10, size=(n_knots, 3)), axis=0).astype(float)
    values, X = np.sin(knots), rng.integers(-4, 24, size=(20, 3)) / 2
    expected = [np.interp(*each) for each in zip(X.T, knots.T, values.T, strict=True)]
    np.testing.assert_allclose(Curves(knots=knots, values=values)(X).T, expected, atol=1e-12)
