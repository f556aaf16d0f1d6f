"""Misleading studies are stopped, and sound ones are not."""

import re

import numpy as np
import pandas as pd
import pytest

from prognofuse.cohort import check_cohort
from prognofuse.cohort.findings import FINDINGS
from prognofuse.cohort.findings import stops as stop_messages
from prognofuse.errors import InputError, refuse_any
from prognofuse.messages.catalogue import find_entry
from tests.cohort.patients import findings, load, patients, stops

N = 300
CLEAN = patients(N)
Y = CLEAN["outcome"].to_numpy()
NOISE = np.random.default_rng(1).normal(size=N)
SITES = np.where(np.arange(N) < 160, "north", "south")


def test_a_sound_study_has_only_its_size_remarked():
    assert set(findings(CLEAN.assign(site=SITES), site="site")) == {"small_sample"}
    assert not findings(patients(1500))


@pytest.mark.parametrize(
    "leak",
    [
        Y ^ (np.arange(N) % 50 == 0),
        -5 * Y + NOISE,
        np.where(Y, 2, np.where(NOISE > 0, 1, 3)),
        np.where(Y, "mortuary", np.where(NOISE > 0, "home", "ward")),
        np.where(Y, NOISE, np.nan),
        np.where(Y, "sepsis", None),
    ],
    ids=["noisy copy", "number", "code", "category", "filled for events", "one word"],
)
def test_a_column_that_gives_the_outcome_away(leak):
    frame = CLEAN.assign(x=leak)
    assert stops(frame) == {"predicts_outcome"}
    assert stops(frame, exclude=["x"]) == stops(frame, keep=["x"]) == set()
    assert "kept_suspect" in findings(frame, keep=["x"])


def test_a_column_that_gives_one_of_three_classes_away():
    frame = CLEAN.assign(outcome=np.arange(N) % 3, x=np.arange(N) % 3 == 1)
    assert stops(frame) == {"predicts_outcome"}


def test_the_stop_names_cause_and_cure():
    with pytest.raises(InputError) as caught:
        refuse_any(stop_messages(check_cohort(load(CLEAN.assign(**{"ICU days": Y * 3})))))
    assert str(caught.value) == (
        "[follow_up_column] By its name and its tie to the outcome (AUC up to 1.00), follow-up "
        'time or status is among the predictors: "ICU days". It is not known when the prediction '
        'is made.\nAdd --exclude "ICU days". If it is the follow-up time of this outcome, name it '
        "with --time instead. If it is known at the start, add "
        '--keep "ICU days".'
    )


def test_the_fixes_of_a_stop_cure_every_column_though_few_are_printed():
    frame = CLEAN.assign(**{f"x{j}": Y * (j + 2) for j in range(60)})
    found = findings(frame)["predicts_outcome"]
    assert found.details.keys() == {"columns", "n_columns", "auc"}
    stop = found.message
    assert str(stop).count("--exclude") == 5
    assert "and so on (a * in a name stands for any text)" in str(stop)
    assert [stops(frame, **{fix.setting: fix.value}) for fix in stop.fixes] == [set(), set()]


@pytest.mark.parametrize(("code", "severity"), FINDINGS.items())
def test_only_a_stop_begins_with_its_code(code, severity):
    expected = f"[{code}] " if severity == "stop" else ""
    for template in find_entry(f"finding.{code}"):
        assert re.match(r"(\[\w+\] )?", template)[0] == expected


def test_perfect_columns_by_chance_do_not_stop_a_small_wide_table():
    y = np.arange(12) % 2
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 1500))).add_prefix("x")
    assert (frame[y == 1].min() > frame[y == 0].max()).any()  # Control: some do separate.
    assert stops(frame.assign(outcome=y)) == set()


@pytest.mark.parametrize(
    "name", ["FollowUpTime", "OS_MONTHS", "survival (d)", "time", "随访时间(月)", "生存状态", "PFS"]
)
def test_follow_up_is_known_by_name_and_effect_size(name):
    assert stops(CLEAN.assign(**{name: NOISE - Y})) == {"follow_up_column"}
    loose = findings(CLEAN.assign(**{name: NOISE}))
    assert [found.severity for found in loose.values()] == ["warning"] * 2


@pytest.mark.parametrize(
    "name", ["ECOG Performance Status", "凝血酶原时间", "osmolality", "marker"]
)
def test_strong_baseline_predictors_pass(name):
    assert stops(CLEAN.assign(**{name: NOISE + 1.3 * Y})) == set()


def test_a_significant_but_weak_tie_passes():
    frame = patients(5000)
    frame["TIME_B_S"] = np.random.default_rng(1).normal(size=5000) + 0.4 * frame["outcome"]
    assert stops(frame) == set()


def test_a_patient_under_two_ids():
    frame = pd.concat([CLEAN, CLEAN[:1].assign(patient_id="Q1")])
    frame["dose"] = np.r_[NOISE, NOISE[0]]
    found = findings(frame)["duplicated_patients"]
    assert found.details == {"n_rows": 1, "ids": [CLEAN["patient_id"][0], "Q1"]}
    assert stops(frame.assign(person=[*range(N), 0]), group="person") == set()


def test_a_coarse_table_pasted_twice():
    rng = np.random.default_rng(0)
    frame = CLEAN[["age", "sex", "stage", "outcome"]].assign(
        pulse=rng.integers(50, 110, N), weight=rng.integers(50, 100, N)
    )
    assert stops(frame) == set()
    assert stops(pd.concat([frame, frame])) == {"duplicated_patients"}


@pytest.mark.parametrize("n_columns", [6, 15, 25, 60])
@pytest.mark.parametrize("healthy_share", [0, 0.1])
def test_yes_no_tables_have_innocent_twins(n_columns, healthy_share):
    rng = np.random.default_rng(n_columns)
    frailty = rng.normal(-1, 1.5, (2000, 1)) - 9 * (rng.random((2000, 1)) < healthy_share)
    frame = pd.DataFrame(rng.logistic(frailty, size=(2000, n_columns)) > 0).add_prefix("x")
    assert frame.duplicated().any()
    assert stops(frame.assign(outcome=rng.integers(0, 2, 2000))) == set()


def test_derived_columns_and_absent_views_are_no_evidence_of_twins():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kg": rng.integers(45, 100, 2000), "cm": rng.integers(150, 195, 2000)})
    frame = frame.assign(bmi=frame.kg / frame.cm**2, bsa=np.sqrt(frame.kg * frame.cm / 3600))
    for j in range(8):
        frame[f"scan{j}"] = np.where(np.arange(2000) % 2, rng.normal(size=2000), np.nan)
    assert frame.duplicated().any()
    assert stops(frame.assign(outcome=rng.integers(0, 2, 2000))) == set()


def test_empty_cells_that_predict_the_outcome():
    frame = CLEAN.assign(x=np.where((Y == 1) & (np.arange(N) % 2 == 0), np.nan, NOISE))
    found = findings(frame.assign(z=np.where(np.arange(N) % 2, np.nan, NOISE)))
    assert found["informative_missing"].details["columns"] == ["x"]


def test_a_site_that_predicts_the_outcome():
    frame = CLEAN.assign(site=SITES, outcome=np.arange(N) % np.where(SITES == "north", 2, 10) == 0)
    details = findings(frame, site="site")["site_predicts_outcome"].details
    assert details == {"outcome": "TRUE", "lowest": 0.1, "highest": 0.5}


@pytest.mark.parametrize(
    ("north", "south", "flagged"),
    [
        (NOISE > 0, (NOISE > 0) * 240.0, True),
        (NOISE > 0, (NOISE > 0) + 1, True),
        (1 + NOISE / 5, 88.4 * (1 + NOISE / 5), True),
        (np.where(NOISE > 0, "M", "F"), np.where(NOISE > 0, "男", "女"), True),
        (60 + 10 * NOISE, 75 + 10 * NOISE, False),
        (NOISE > 0, NOISE.round().clip(0, 2), False),
    ],
)
def test_a_column_coded_differently_between_sites(north, south, flagged):
    frame = CLEAN.assign(site=SITES, x=np.where(SITES == "north", north, south))
    assert ("site_coding" in findings(frame, site="site")) == flagged


@pytest.mark.parametrize(
    ("n_categories", "n_sites", "renamed", "flagged"),
    [
        (900, 200, False, False),
        (100, 200, False, False),
        (300, 2, True, True),
        (8, 200, True, True),
    ],
)
def test_sites_that_share_few_of_many_categories_by_chance(n_categories, n_sites, renamed, flagged):
    rng = np.random.default_rng(0)
    site, diagnosis = rng.integers(n_sites, size=6000), rng.integers(n_categories, size=6000)
    prefix = np.where(renamed & (site % 2 == 1), "ICD", "D")
    frame = pd.DataFrame({"outcome": rng.integers(2, size=6000), "x": rng.normal(size=6000)})
    frame = frame.assign(site=site, diagnosis=prefix + diagnosis.astype(str))
    assert ("site_coding" in findings(frame, site="site")) == flagged


def coded(code, values):
    return CLEAN.assign(lab=np.where(np.arange(N) < 5, code, values))


@pytest.mark.parametrize(
    ("code", "values"), [(999, 70 + NOISE), (-1, np.exp(NOISE)), (-99, 70 + NOISE)]
)
def test_a_code_that_no_measurement_could_reach_is_empty(code, values):
    cohort = load(coded(code, values))
    assert cohort.frame.lab.to_numpy() == pytest.approx(coded(np.nan, values).lab, nan_ok=True)
    assert cohort.columns["lab"].rule.missing == (str(code),)
    assert "missing_code" in findings(coded(code, values))
    assert "missing_code" not in findings(coded(code, values), keep=["lab"])


@pytest.mark.parametrize(("code", "values"), [(999, np.exp(1 + 1.3 * NOISE)), (9, NOISE > 0)])
def test_a_code_that_may_be_a_real_value_is_asked_about(code, values):
    asked = findings(coded(code, values))["missing_code_unclear"]
    assert (asked.severity, asked.details["value"]) == ("stop", code)
    for fix in asked.message.fixes:
        assert "missing_code_unclear" not in findings(
            coded(code, values), **{fix.setting: fix.value}
        )


def test_categories_count_as_several_parameters():
    assert findings(CLEAN)["small_sample"].details["n_parameters"] == 6


SHARED_COHORTS = {
    "dlbcl": {"missing_code"},
    "fracture": set(),
    "head_neck": set(),
    "heart_attack": {"informative_missing"},
    "hypothyroidism": {"site_coding"},
    "light_chain": set(),
    "lung": {"site_predicts_outcome"},
    "rectal_toxicity": set(),
    "retinopathy": set(),
    "stroke": set(),
}


@pytest.mark.parametrize("name", SHARED_COHORTS)
def test_real_cohorts_read_as_pandas_reads_them_and_are_not_stopped(shared, name):
    files = sorted((shared / "cohorts" / name).glob("*.csv"))
    outcome = pd.read_csv(files[0].with_name("outcome.csv"))
    roles = {role: role for role in ("site", "group") if role in outcome}
    cohort = load(*files, exclude=[c for c in ("country", "physician") if c in outcome], **roles)
    found = {each.code: each for each in check_cohort(cohort)}
    assert [code for code in found if found[code].severity == "stop"] == []
    assert SHARED_COHORTS[name] <= set(found)
    assert {column.code for column in cohort.left_out} <= {"excluded", "constant"}
    for view, keys in cohort.views.items():
        table = pd.read_csv(files[0].with_name(f"{view}.csv"), index_col=0).loc[cohort.ids, keys]
        # The source of dlbcl writes -1 for an unknown ratio.
        numbers = table.select_dtypes("number").replace({"LDH Ratio": {-1: np.nan}})
        np.testing.assert_allclose(cohort.frame[numbers.columns], numbers, rtol=1e-9)
    if name == "hypothyroidism":
        assert found["site_coding"].details["columns"] == ["Induction", "Concurrent"]
    if name == "retinopathy":
        assert stops(*files) == {"repeated_patients"}


def test_two_eyes_are_known_by_name_but_namesakes_are_not():
    names = [f"张{chr(20000 + i % 150)}" for i in range(N)]
    namesakes = CLEAN.assign(姓名=names)
    eyes = namesakes.assign(age=np.tile(CLEAN["age"][:150], 2))
    assert stops(eyes) == {"repeated_patients"}
    assert stops(eyes, group="姓名") == stops(namesakes) == set()
