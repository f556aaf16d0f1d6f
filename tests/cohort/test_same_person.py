"""One person never stands on both sides of a split, and different people are not taken for one."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.cohort.checks.copies.near_copies import near_copies
from tests.cohort.patients import findings, load, patients, save, stops
from tests.support import run_command

N, COPIED = 200, 20


def correlated(rng, n_rows, n_columns, correlation):
    common, own = rng.normal(size=(n_rows, 1)), rng.normal(size=(n_rows, n_columns))
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own


def ward(seed=0):
    """Age, sex, stage and ten blood tests."""
    labs = np.exp(correlated(np.random.default_rng(seed), N, 10, 0.3) / 2 + 2).round(2)
    return patients(N, seed).join(pd.DataFrame(labs).add_prefix("lab"))


def entered_again(frame, change, n=COPIED):
    again = change(frame[:n].copy()).assign(patient_id=[f"Q{i}" for i in range(n)])
    return pd.concat([frame, again], ignore_index=True)


def a_year_older(rows):
    return rows.assign(age=rows["age"] + 1)


CHANGES = {
    "a year older": a_year_older,
    "two values": lambda rows: rows.assign(lab0=rows["lab0"] * 2, lab5=rows["lab5"] / 3),
    "an emptied cell": lambda rows: rows.assign(lab3=np.nan),
    "rounded": lambda rows: rows.round(1),
    "half emptied": lambda rows: rows.assign(**{f"lab{j}": np.nan for j in range(5)}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_near_duplicates_are_stopped_and_named(change):
    frame = entered_again(ward(), CHANGES[change])
    pairs = findings(frame)["near_duplicates"].details["pairs"]
    planted = [[frame["patient_id"][i], f"Q{i}"] for i in range(COPIED)]
    assert sum(pair in planted for pair in pairs) >= max(COPIED / 2, len(pairs) - 1)
    assert stops(ward()) == set()


@pytest.mark.parametrize("role", ["split", "site"])
def test_ids_that_start_again_in_each_cohort_are_different_people(role):
    frame = ward().assign(
        patient_id=np.r_[1:141, 1:61], part=np.repeat(["train", "test"], [140, 60])
    )
    assert not stops(frame, **{role: "part"})
    assert load(frame, **{role: "part"}).ids[[0, 140]].tolist() == ["train:1", "test:1"]
    frame.loc[140:, "age"] = frame["age"][:60].to_numpy() + 5  # The same people, years later.
    assert stops(frame, **{role: "part"}) == {"repeated_patients"}
    assert stops(frame.drop(columns="age"), **{role: "part"}) == {"repeated_patients"}


def test_near_duplicates_can_be_grouped_or_vouched_for(tmp_path):
    frame = entered_again(ward(), a_year_older)
    assert stops(frame.assign(person=[*range(N), *range(COPIED)]), group="person") == set()
    assert stops(frame, group="patient_id") == {"near_duplicates"}
    vouched = findings(frame, keep=["patient_id"])
    assert "near_duplicates" not in vouched
    assert vouched["similar_patients"].details == {"n_rows": COPIED}
    assert "patient_id" not in load(frame, keep=["patient_id"]).frame

    table = save(tmp_path / "t.csv", frame)
    status, printed, _ = run_command("check", table, "--outcome", "outcome", "--json")
    (stop,) = json.loads(printed)["problems"]
    assert status == 2
    assert stop["message"].endswith("If they really are different people, add --keep patient_id.")


@pytest.mark.parametrize("digits", [12, 3])
@pytest.mark.parametrize("n_copied", [1, 8])
def test_copies_in_a_wide_and_strongly_correlated_view(digits, n_copied):
    features = np.exp(correlated(np.random.default_rng(0), N, 150, 0.99))
    frame = patients(N).join(pd.DataFrame(features).add_prefix("glcm_"))

    def change(rows):
        shortened = rows.filter(like="glcm_").map(lambda value: float(f"{value:.{digits}g}"))
        return a_year_older(rows.assign(**shortened))

    found = findings(entered_again(frame, change, n_copied))["near_duplicates"]
    assert found.details["n_rows"] == n_copied


def test_patients_who_stand_four_times():
    X = np.random.default_rng(0).normal(size=(80, 15)).round(2).repeat(4, axis=0)
    X[:, 0] = np.random.default_rng(1).normal(size=320)
    pairs = near_copies(X, np.arange(320))
    assert len(pairs) == 80
    assert (pairs[:, 0] // 4 == pairs[:, 1] // 4).all()
    assert not len(near_copies(X, np.arange(320) // 4))


def test_a_few_copies_among_many_patients():
    X = np.random.default_rng(0).normal(size=(20_000, 20)).round(2)
    X[-5:, 2:] = X[:5, 2:]
    assert sorted(near_copies(X, np.arange(len(X)))[:, 0]) == [0, 1, 2, 3, 4]


def body_sizes(rng, n):
    kg, cm = rng.normal(70, 12, n).round(), rng.normal(168, 8, n).round()
    formulas = [100 * kg ** rng.uniform(0.3, 1) * cm ** rng.uniform(-2, 1) for _ in range(10)]
    return np.column_stack([kg, cm, *formulas, rng.integers(30, 80, n)])


def dose_curves(rng, n):
    middle, width = rng.normal(25, 8, (n, 1)), rng.uniform(2, 6, (n, 1))
    return (100 / (1 + np.exp((np.arange(50) - middle) / width))).round(1)


def villages(rng, n):
    census = rng.normal(size=(n // 4, 8)).round(2)[rng.integers(0, n // 4, n)]
    return np.column_stack([census, rng.normal(size=(n, 6)).round(1)])


def filled_gaps(rng, n):
    X = rng.normal(3, 1, (n, 40))
    X[:4, 4:], X[4:6, 4:] = X[6:, 4:].mean(axis=0), 0
    return X


INNOCENT = {
    "coarse": lambda rng, n: np.c_[rng.integers(30, 85, n), rng.integers(0, 3, (n, 4))],
    "rare diagnoses": lambda rng, n: correlated(rng, n, 60, 0.7) > 2,
    "a questionnaire": lambda rng, n: correlated(rng, n, 20, 0.8).round().clip(-2, 2),
    "nearly one column": lambda rng, n: np.exp(correlated(rng, n, 60, 0.9999)).round(2),
    "formulas": body_sizes,
    "dose curves": dose_curves,
    "villages": villages,
    "filled gaps": filled_gaps,
}


@pytest.mark.parametrize("kind", INNOCENT)
def test_different_patients_who_are_alike(kind):
    for seed, n in enumerate([300, 300, 1000]):
        X = INNOCENT[kind](np.random.default_rng(seed), n).astype(float)
        assert not len(near_copies(X, np.arange(n)))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 60), st.integers(1, 12), st.integers(1, 60), st.sampled_from([0, 0.5, 1]))
def test_pairs_are_of_different_units_whatever_the_table(n_rows, n_columns, n_units, empty):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, n_columns))[rng.integers(0, n_rows, n_rows)]
    X[rng.random(X.shape) < empty] = np.nan
    units = np.arange(n_rows) % n_units
    pairs = near_copies(X, units)
    assert (units[pairs[:, 0]] != units[pairs[:, 1]]).all()
    assert len(np.unique(pairs)) == pairs.size


def treatments(header, ids):
    """Three rows for each of 30 people, under an id of the row's own."""
    people = patients(30)[["age", "sex", "outcome"]].assign(**{header: ids})
    rows = people.loc[people.index.repeat(3)].reset_index(drop=True)
    dose = np.random.default_rng(0).normal(50, 9, 90).round(1)
    return rows.assign(treatment_id=[f"T{i}" for i in range(90)], dose=dose)


@pytest.mark.parametrize("header", ["cases.submitter_id", "donor_barcode", "登记号", "hospital_no"])
@pytest.mark.parametrize("ids", [[f"AB-{i}" for i in range(30)], np.arange(30) * 37 + 5000])
def test_a_rows_id_is_not_taken_for_the_patients(header, ids):
    frame = treatments(header, ids).sample(frac=1, random_state=0)
    details = findings(frame)["repeated_patients"].details
    assert (details["column"], details["n_patients"]) == (header, 30)
    assert stops(frame, exclude=[header]) == {"repeated_patients"}
    assert stops(frame, group=header) == set()
    assert stops(frame, keep=["treatment_id"], exclude=[header]) == set()


def test_a_person_is_known_a_year_later_and_without_a_sex():
    frame = treatments("case_ref", np.arange(30)).drop(columns="sex")
    frame["age"] += np.arange(90) % 3
    assert stops(frame.rename(columns={"age": "年龄(岁)"})) == {"repeated_patients"}


def test_vouching_does_not_overrule_a_column_headed_as_the_patients():
    frame = treatments("patient_id", np.arange(30))
    assert stops(frame, keep=["treatment_id"]) == {"repeated_patients"}


@pytest.mark.parametrize("header", ["doctor_id", "hospital_id", "site_id", "unit code", "床号"])
@pytest.mark.parametrize("n_values", [8, 45])
def test_doctors_and_hospitals_repeat_innocently(header, n_values):
    rng = np.random.default_rng(0)
    frame, which = patients(N), rng.integers(0, n_values, N)
    frame["sex"] = np.where(which % 2, "male", "female")  # Each sees one sex and one age group.
    frame["age"] = 20 + which % 3 * 20 + rng.integers(0, 20, N)
    frame = frame.assign(surgeon_age=30 + which, mean_age=40 + which)
    frame.insert(0, header, [f"H{i}" for i in which])
    assert stops(frame) == stops(frame.drop(columns="patient_id")) == set()


def test_strata_of_age_and_sex_are_not_people():
    frame = patients(N)
    frame["stratum"] = "S" + (frame["age"] // 3).astype(int).astype(str) + frame["sex"]
    assert stops(frame) == set()
