"""Real plans against their planning systems, and published analytical answers."""

from benchmarks.dose_references import breast_errors, nelms_errors, rectum_errors


def test_the_rectum_matches_eclipse_and_rtdsm(shared):
    errors = rectum_errors(shared / "imaging")
    assert errors["D0.1cc to D2cc (Gy)"] < 0.2
    assert errors["whole curve (% of volume)"] < 2
    assert errors["map, mean (Gy)"] < 0.25


def test_the_breast_plan_matches_its_planning_system(shared):
    errors = breast_errors(shared / "imaging")
    # Below 1 cc, on two to six slices, the answer depends on how the ends are closed.
    large = errors[errors["volume_cc"] > 1]
    assert len(large) == 6
    assert (large.filter(like="D").abs() < 0.05).all(axis=None)
    # Its body is 6% smaller than the contours enclose, by dicompyler-core's count as well.
    assert (large["volume_percent"].drop("BODY").abs() < 3).all()


def test_few_nelms_values_are_more_than_three_per_cent_off(shared):
    errors = nelms_errors(shared / "imaging")
    assert errors.shape == (90, 7)
    assert (errors.abs() <= 3).mean(axis=None) >= 0.95
