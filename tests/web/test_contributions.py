from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse.web.calculator.contributions import contributions
from tests.web.models import formula, relapse_model, wide_model


def test_few_inputs_get_the_mean_gain_over_every_order():
    patient = {"age": 80, "stage": "III", "marker": 4, "volume": 30}
    orders, expected = list(permutations(patient)), dict.fromkeys(patient, 0.0)
    for order in orders:
        for i, name in enumerate(order):
            before = {known: patient[known] for known in order[:i]}
            gain = formula(**before, **{name: patient[name]}) - formula(**before)
            expected[name] += gain / len(orders)

    found = contributions(relapse_model(), np.array([80, 2, 4, 30, np.nan]))
    assert (found.exact, found.players) == (True, [[0], [1], [2], [3]])
    np.testing.assert_allclose(found.changes[:, 1], list(expected.values()))


def test_sampled_orders_come_near_the_exact_values(monkeypatch):
    model, _ = wide_model(12)
    row = np.random.default_rng(2).normal(size=12)
    sampled = contributions(model, row)
    monkeypatch.setattr("prognofuse.web.calculator.contributions._MOST_ROWS", 2**12)
    exact = contributions(model, row)
    assert (sampled.exact, exact.exact) == (False, True)
    assert np.abs(sampled.changes - exact.changes).max() < 0.05 * np.abs(exact.changes).max()


@given(n=st.integers(1, 150), share=st.floats(0, 1), seed=st.integers(0, 99))
def test_changes_lead_from_the_typical_patient_to_this_one(n, share, seed):
    rng, (model, _) = np.random.default_rng(seed), wide_model(n)
    row = np.where(rng.random(n) < share, rng.normal(size=n), np.nan)
    found = contributions(model, row)
    assert sorted(j for player in found.players for j in player) == list(np.flatnonzero(row == row))
    assert found.changes.sum(axis=0) + 1 / 3 == pytest.approx(model.predict_encoded(row[None])[0])


def test_a_wide_view_is_one_player_unless_detail_is_asked_for():
    model, weights = wide_model(300)
    row = np.zeros(300)
    row[[0, 200]] = 1, 20 * np.sign(weights[200, 0] - weights[200].mean())
    assert list(map(len, contributions(model, row).players)) == [299, 1]
    detail = contributions(model, row, each_input=True)
    assert detail.players[np.argmax(detail.changes[:, 0])] == [200]
