"""Default risks can be taken at their word, however the table spells its values."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from prognofuse import make_model
from tests.recipes.quick import as_kind, quick


def four_views(n, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    return frame, rng.random(n) < expit(1.5 * frame.sum(axis=1) - 1)


@pytest.mark.parametrize(
    ("name", "budget"), [("h-mcf", {"n_splits": 5}), ("pso-rf", {"leaf_size": (40, 60)})]
)
def test_votes_are_recalibrated_and_keep_their_ranking(name, budget):
    known, (new, happened) = four_views(500, 0), four_views(3000, 1)
    model = quick(name, {column: [column] for column in "abcd"}, **budget)

    risks = model.fit(*known).predict_proba(new)[:, 1]
    raw = model.set_params(recalibrate=False).fit(*known).predict_proba(new)[:, 1]

    def slope(risks):
        return LogisticRegression(C=np.inf).fit(logit(risks)[:, None], happened).coef_.item()

    assert slope(risks) == pytest.approx(1, abs=0.25)
    assert slope(raw) > 2
    assert (np.diff(risks[np.argsort(raw)]) >= -1e-12).all()


@pytest.mark.parametrize(
    ("name", "kind"),
    [("logistic", "classes"), ("logistic", "time-to-event"), ("cox", "time-to-event")],
)
@pytest.mark.parametrize("carriers", [20, 60, 200])  # At 200 of 400, neither is the commoner.
def test_a_markers_spelling_changes_no_risk(name, kind, carriers):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(404, 20))).add_prefix("noise_")
    marker = np.append(rng.permutation(400) < carriers, [False] * 4).astype(int)
    y = as_kind((rng.random(404) < expit(np.log(4) * marker - 1)).astype(int), kind)

    def risks(spelling):
        table = frame.assign(marker=pd.Series(np.array(spelling)[marker]).mask(frame.index >= 400))
        return quick(name, kind=kind).fit(table, y).predict_proba(table)

    expected = risks([0, 1])
    for spelling in (["no", "yes"], [1, 2], [2, 1], ["wild type", "mutant"], ["阴性", "阳性"]):
        np.testing.assert_allclose(risks(spelling), expected, atol=1e-6, err_msg=str(spelling))


@pytest.mark.parametrize(("name", "least"), [("logistic", 1.8), ("auto", 3)])
def test_a_marker_of_yes_and_no_among_noise_keeps_its_effect(name, least):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(800, 20))).add_prefix("noise_")
    marker = rng.random(800) < 0.2
    y = rng.random(800) < expit(np.log(4) * marker - 1)

    def odds_ratio(no, yes):
        model = make_model(name, random_state=0).fit(frame.assign(m=np.where(marker, yes, no)), y)
        risks = [model.predict_proba(frame.assign(m=value))[:, 1] for value in (no, yes)]
        return np.exp(np.diff(logit(risks), axis=0).mean())

    assert least < odds_ratio("no", "yes") < 6
    assert odds_ratio("wild type", "mutant") == pytest.approx(odds_ratio(0, 1), rel=0.05)
