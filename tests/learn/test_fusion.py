import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score

from prognofuse.learn.forest import Forest
from prognofuse.learn.fusion import HierarchicalFusion, WeightedFusion, weigh
from prognofuse.learn.fusion.weighting import criteria, topsis_weights

RULES = ["topsis", "strict-topsis", "additive", "wf1", "wf2", "wf3"]
MEMBERS = [("linear", LogisticRegression()), ("tree", Forest(mode="tree", random_state=0))]


def test_weights_match_pymcdm(shared):
    expected = json.loads((shared / "reference/expected.json").read_text(encoding="utf-8"))
    for case, table in pd.read_csv(shared / "reference/topsis.csv").groupby("case"):
        scores = table.iloc[:, 2:].to_numpy()
        for reference in expected["topsis"][case].values():
            criterion_weights = reference["criterion_weights"]
            strict, additive = reference["weights"], reference["additive_weights"]
            assert topsis_weights(scores, criterion_weights) == pytest.approx(strict, abs=1e-8)
            summed = weigh(np.array(scores), "additive", criterion_weights)
            assert summed == pytest.approx(additive, abs=1e-8)


def test_each_rule_on_scores_that_can_be_weighed_by_hand():
    scores = np.outer([0.5, 0.6, 0.9], np.ones(4))
    assert weigh(scores, "topsis") == pytest.approx([0, 1 / 5, 4 / 5])
    assert weigh(scores, "wf1") == pytest.approx([0.25, 0.3, 0.45])
    assert weigh(scores, "wf2") == pytest.approx([0, 1 / 5, 4 / 5])
    assert weigh(scores, "wf3") == pytest.approx([0, 1 / 17, 16 / 17])
    assert weigh(scores[:2], "topsis") == pytest.approx([5 / 11, 6 / 11])
    assert weigh(scores[:2], "strict-topsis") == pytest.approx([0, 1])


@given(
    scores=arrays(float, (4, 4), elements=st.integers(0, 100).map(lambda n: n / 100)),
    rule=st.sampled_from(RULES),
)
def test_weights_are_shares_that_respect_dominance_and_ties(scores, rule):
    scores = np.vstack([scores, scores[0], scores.max(axis=0)])
    weights = weigh(scores, rule)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert weights[0] == weights[4]
    assert weights[5] == pytest.approx(weights.max())
    assert weigh(np.column_stack([scores, np.zeros(6)]), rule) == pytest.approx(weights)
    assert weigh(scores[[0, 0, 0]], rule) == pytest.approx([1 / 3] * 3)


def test_criteria_put_the_cut_off_at_the_prevalence():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0, 0.4, 200)
    y, called = (rng.random(200) < risk).astype(int), risk > 0.2
    expected = [
        accuracy_score(y, called),
        roc_auc_score(y, risk),
        recall_score(y, called, pos_label=0),
        recall_score(y, called),
    ]
    risks = np.column_stack([1 - risk, risk])
    assert criteria(y, risks, np.array([0.8, 0.2])) == pytest.approx(expected)


def test_criteria_are_macro_averages_for_three_classes():
    y, called = np.array([0, 0, 1, 2]), np.array([0, 1, 1, 1])
    accuracy, _, specificity, sensitivity = criteria(y, np.eye(3)[called], np.full(3, 1 / 3))
    assert (accuracy, specificity, sensitivity) == pytest.approx((1 / 2, 7 / 9, 1 / 2))


def test_the_hierarchy_is_a_weighted_sum_of_weighted_sums():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = X[:, 0] + rng.normal(size=300) > 0
    views = {"signal": [0, 1], "noise": [2, 3]}
    model = HierarchicalFusion(MEMBERS, views, random_state=0).fit(X, y)

    total = 0
    for view, columns in views.items():
        weights = WeightedFusion(MEMBERS, random_state=0).fit(X[:, columns], y).weights_
        assert model.classifier_weights_[view] == pytest.approx(weights)
        for name, member in MEMBERS:
            risks = member.fit(X[:, columns], y).predict_proba(X[:, columns] + 0.1)
            total += model.view_weights_[view] * weights[name] * risks
    assert model.predict_proba(X + 0.1) == pytest.approx(total)
    assert model.to_node()(X + 0.1) == pytest.approx(total)
    assert model.view_weights_["signal"] > 0.55
    # The tree is perfect on its training rows; only held-out scores rank it second.
    assert model.classifier_weights_["signal"]["tree"] < 0.5


def test_bad_rules_are_named():
    with pytest.raises(ValueError, match="got 'vote'"):
        weigh(np.ones((3, 4)), "vote")
    with pytest.raises(ValueError, match="must be 4 numbers"):
        topsis_weights(np.ones((3, 4)), [1, 1])
