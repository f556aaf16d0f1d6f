"""Stacking, voting, boosting and calibration, and what their inner folds may see."""

import numpy as np
import pytest
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from prognofuse.learn.boosting import Boosted
from prognofuse.learn.calibrated import Calibrated
from prognofuse.learn.core.splits import inner_splits
from prognofuse.learn.forest import Forest
from prognofuse.learn.neighbours import NearestNeighbours
from prognofuse.learn.resampling import Resampler
from prognofuse.learn.selection import LassoSelector, TraceRatio
from prognofuse.learn.stacking import Stacker
from prognofuse.learn.voting import Plurality, Voter
from prognofuse.measure import auc

MEMBERS = [
    ("linear", LogisticRegression()),
    ("stump", Forest(mode="tree", max_depth=1, random_state=0)),
    ("tree", Forest(mode="tree", max_depth=3, random_state=0)),
]


def patients(n=150, cuts=(0, 1)):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    return X, np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=n), cuts)


def inner_auc(member, X, y, groups=None, steps=()):
    panel = Stacker([("only", member)], steps=steps, random_state=0).fit(X, y, groups).panel_
    return auc(panel.y, panel.held_out[0])


def test_stacking_matches_scikit_learn_on_the_same_splits():
    X, y = patients()
    ours = Stacker(MEMBERS, random_state=0).fit(X, y)
    peer = StackingClassifier(MEMBERS, cv=inner_splits(y, None, 5, 0)).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(peer.predict_proba(X))
    assert ours.to_node()(X) == pytest.approx(peer.predict_proba(X))


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_voting_matches_scikit_learn(voting):
    X, y = patients()
    ours = Voter(MEMBERS, voting=voting).fit(X, y)
    assert np.array_equal(
        ours.predict(X), VotingClassifier(MEMBERS, voting=voting).fit(X, y).predict(X)
    )
    assert ours.to_node()(X) == pytest.approx(ours.predict_proba(X))


def test_a_plurality_survives_a_cut_off_at_the_prevalence():
    X, y = patients(cuts=[1.8])
    panel = Voter(MEMBERS).fit(X, y).panel_
    votes = np.sum(panel.risks(X)[:, :, 1] > y.mean(), axis=0)
    assert set(votes) == {0, 1, 2, 3}
    called = Plurality(panel, panel.shares).predict_proba(X)[:, 1] > y.mean()
    assert np.array_equal(called, votes >= 2)


def test_a_patient_never_straddles_an_inner_split():
    groups = np.repeat(np.arange(150), 3)
    X, y = np.random.default_rng(0).normal(size=(150, 5))[groups], groups % 2
    assert inner_auc(NearestNeighbours(1), X, y, groups) == pytest.approx(0.5, abs=0.1)
    assert inner_auc(NearestNeighbours(1), X, y) > 0.9


def test_groups_reach_the_splits_of_a_step():
    groups = np.repeat(np.arange(40), 6)
    X, y = np.random.default_rng(0).normal(size=(40, 50))[groups], groups % 2
    stacker = Stacker(MEMBERS[:1], steps=[LassoSelector(n_splits=3)], n_splits=2, random_state=0)

    def least_errors(groups):
        folds = stacker.fit(X, y, groups).folds_
        return [fold.steps.transformers[0].errors_.mean(axis=0).min() for fold in folds.inner]

    assert min(least_errors(groups)) > 0.15 > max(least_errors(None))


def test_selection_and_resampling_happen_inside_the_inner_folds():
    # One cohort's AUC is too noisy to judge, so average over six.
    y, select, resample = (np.arange(200) % 4 == 0) * 1, TraceRatio(20), Resampler(random_state=0)
    areas = [
        (
            inner_auc(LogisticRegression(), X, y, steps=[select]),
            inner_auc(NearestNeighbours(1), X[:, :5], y, steps=[resample]),
            inner_auc(LogisticRegression(), select.fit_transform(X, y), y),
            inner_auc(NearestNeighbours(1), *resample.fit_resample(X[:, :5], y)),
        )
        for X in np.random.default_rng(0).normal(size=(6, 200, 500))
    ]
    honest, leaked = np.split(np.mean(areas, axis=0), 2)
    assert honest == pytest.approx(0.5, abs=0.07)
    assert leaked.min() > 0.72


@pytest.mark.parametrize(
    "model",
    [
        Stacker(MEMBERS, steps=[Resampler()], random_state=0),
        Calibrated(LogisticRegression(), steps=[Resampler()], random_state=0),
    ],
    ids=["stacked", "calibrated"],
)
def test_the_shift_from_resampling_is_undone(model):
    X, y = patients(600, cuts=[2])
    shifted = Voter(MEMBERS, steps=[Resampler()], random_state=0).fit(X, y)
    assert shifted.predict_proba(X)[:, 1].mean() > y.mean() + 0.1
    assert model.fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert model.to_node()(X) == pytest.approx(model.predict_proba(X))
    assert not model.to_node().holds_rows


def test_folds_are_skipped_only_once_every_class_has_been_held_out_enough():
    X, y = patients(200)[0], np.repeat([0, 1], [160, 40])
    for enough, n_folds in [(12, 3), (41, 10), (None, 10)]:
        model = Stacker(MEMBERS[:1], n_splits=10, enough_events=enough).fit(X, y)
        assert len(model.folds_.inner) == n_folds
        assert model.panel_.held_out.shape == (1, 20 * n_folds, 2)


def test_a_class_of_one_patient_is_still_predicted():
    X, y = patients(30, cuts=[0])
    y[0] = 2
    assert Stacker(MEMBERS, steps=[Resampler()]).fit(X, y).predict_proba(X).shape == (30, 3)


def test_boosted_stumps_learn_what_one_cannot():
    X = patients(600)[0]
    y = X.sum(axis=1) > 0
    stump = DecisionTreeClassifier(max_depth=1)
    boosted = Boosted(stump, n_rounds=30, random_state=0).fit(X[:300], y[:300])
    assert (
        boosted.score(X[300:], y[300:]) > stump.fit(X[:300], y[:300]).score(X[300:], y[300:]) + 0.1
    )


def test_boosting_goes_on_with_fully_grown_trees():
    model = Boosted(DecisionTreeClassifier(), n_rounds=4, random_state=0).fit(*patients())
    assert len(model.estimators_) == 4


def test_each_round_of_boosting_has_its_own_seed():
    seeded = DecisionTreeClassifier(max_depth=2, random_state=7)
    model = Boosted(seeded, n_rounds=3, random_state=0).fit(*patients())
    assert len({tree.random_state for tree in model.estimators_}) == 3


def test_neighbours_match_scikit_learn():
    X, y = patients(144)
    peer = KNeighborsClassifier(12).fit(X, y).predict_proba(X + 0.1)
    assert NearestNeighbours().fit(X, y).predict_proba(X + 0.1) == pytest.approx(peer)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Voter(MEMBERS, steps=[Resampler(), TraceRatio()]), "Samplers must come last"),
        (Voter(MEMBERS * 2), "no name twice"),
        (Voter(MEMBERS, voting="secret"), "soft or hard"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*patients())
