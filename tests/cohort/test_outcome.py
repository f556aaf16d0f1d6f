"""Classes, and the event by a horizon."""

import pandas as pd
import pytest

from prognofuse import InputError
from prognofuse.settings import CohortSpec
from tests.cohort.patients import load, patients, refusal, save

CLEAN = patients()
TIMED = pd.DataFrame(
    {
        "patient_id": list("ABCDEFGH"),
        "age": [50, 61, 72, 43, 54, 65, 76, 47],
        "months": [5, 24, 30, 10, 24, 40, None, 3],
        "outcome": [1, 1, 1, 0, 0, 0, 1, 0],
        "site": list("xxyyxxyz"),
    }
)


def test_event_by_the_horizon():
    cohort = load(TIMED, time="months", horizon=24, site="site")
    assert dict(zip(cohort.ids, cohort.outcome.codes, strict=True)) == {
        "A": 1,
        "B": 1,
        "C": 0,
        "E": 0,
        "F": 0,
    }
    assert list(cohort.frame) == ["age"]
    assert [(each.code, each.count) for each in cohort.flow.exclusions] == [
        ("no_time", 1),
        ("censored_early", 2),
    ]
    follow_up = cohort.outcome.follow_up()
    assert follow_up.time.tolist() == [5, 24, 30, 24, 40, 10, 3]
    assert follow_up.status.tolist() == [1, 1, 1, 0, 0, 0, 0]
    assert (follow_up.roles["site"][-2:].tolist(), follow_up.n_censored) == (["y", "z"], 2)


@pytest.mark.parametrize(
    ("changes", "horizon", "expected"),
    [
        ({}, 730, "no patient is followed that long without the event. Follow-up times run from 3"),
        ({}, 2, "no patient has the event by then"),
        (
            {"months": [5, -1, 3, 4, 5, 6, 7, 8]},
            5,
            'row 2, column "months": a follow-up time cannot',
        ),
        ({"months": "2020-01-31"}, 24, "holds dates"),
        ({"outcome": [0, 1, 2, 0, 1, 2, 0, 1]}, 24, "--time needs an outcome with two values"),
    ],
)
def test_follow_up_that_cannot_be_used(changes, horizon, expected):
    assert expected in refusal(TIMED.assign(**changes), time="months", horizon=horizon)


def test_one_in_a_column_of_censoring_is_not_evidently_the_event():
    frame = TIMED.rename(columns={"outcome": "censored"})
    assert "--positive" in refusal(frame, outcome="censored", time="months", horizon=24)


@pytest.mark.parametrize("half", [{"time": "months"}, {"horizon": 24}])
def test_time_and_horizon_come_together(half):
    with pytest.raises(InputError, match="needs"):
        CohortSpec.parse({"outcome": "outcome", **half})


def test_several_classes_are_in_natural_order():
    cohort = load(CLEAN.assign(outcome=["G10", "G2", "g1"] * 20))
    assert (cohort.outcome.classes, cohort.outcome.codes[:3].tolist()) == (
        ("g1", "G2", "G10"),
        [2, 1, 0],
    )


def test_one_class():
    assert refusal(CLEAN.assign(outcome=[1, None] * 30)) == (
        'The outcome "outcome" is "1" for every patient, so there is nothing to predict.\n'
        "A study needs patients with each outcome. An empty cell counts as not known: where it "
        'means "no event", write 0.'
    )


def test_a_typing_mistake_is_not_a_third_class(tmp_path):
    path = save(tmp_path / "t.csv", CLEAN.assign(outcome=["yes", "no"] * 29 + ["ys", "no"]))
    assert refusal(path) == (
        't.csv, row 60, column "outcome": only this patient has the outcome "ys". The others are '
        '"no", "yes".\nCorrect or empty the cell, or merge it with another class.'
    )


def test_a_measurement_is_not_an_outcome():
    assert "--time volume --horizon T" in refusal(CLEAN, outcome="volume")


def test_positive_must_occur():
    assert 'No patient has the outcome "dead" (--positive)' in refusal(CLEAN, positive="dead")


def test_a_time_that_only_patients_with_the_event_have():
    frame = CLEAN.assign(t=CLEAN["age"].where(CLEAN["outcome"] == 1))
    assert refusal(frame, time="t", horizon=60) == (
        '"t" (--time) is empty for 40 of the 40 patients with outcome = "0". Leaving them out '
        "would distort every risk.\nGive each patient a time: to the event or, without one, to the "
        "last contact."
    )


def test_a_code_for_not_known_is_not_a_third_class():
    frame = CLEAN.assign(outcome=[0, 1, 99] * 20)
    assert refusal(frame) == (
        'DataFrame "a", row 3, column "outcome": the outcome 99 looks like a '
        'code for "not known".\n'
        "If it is, add --missing outcome=99. If it is a class, give it a name."
    )
    assert load(frame, missing=["outcome=99"]).outcome.classes == ("0", "1")
