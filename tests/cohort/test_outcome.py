"""Classes, and which of two is the event."""

from tests.cohort.patients import load, patients, refusal, save

CLEAN = patients()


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
    assert "--time volume" in refusal(CLEAN, outcome="volume")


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
