"""Test cohorts that must not be misread, and those that must not be refused."""

import numpy as np
import pandas as pd
import pytest

from tests.study.hospitals import EXTERNAL, INTERNAL, NAMES, OUTCOMES, TRAINING, hospital, three
from tests.study.test_cohort_sources import cured, reviewed, sizes


def codes(found):
    return [said.code for said in found.problems]


def counts(found):
    return [cohort.outcome.counts() for cohort in found.require_plan().cohorts.each]


@pytest.mark.parametrize("restart", [False, True])
def test_a_test_sheet_without_the_outcome_is_not_joined_as_a_view(restart):
    cohorts = three(restart)
    del cohorts[INTERNAL]
    cohorts[EXTERNAL] = cohorts[EXTERNAL].rename(columns={"relapse": "是否复发"})
    (said,) = reviewed(cohorts).problems
    assert said.code == "division.no_outcome"
    assert sizes(reviewed(cohorts, exclude=["months", *said.fixes[0].value])) == [160]


@pytest.mark.parametrize("kind", OUTCOMES)
@pytest.mark.parametrize("positive", [None, "1"])
def test_a_number_for_the_event_does_not_carry_over_to_another_coding(kind, positive):
    cohorts = three()
    cohorts[EXTERNAL]["relapse"] += 1
    assert codes(reviewed(cohorts, kind=kind, positive=positive)) == ["division.other_outcome"]


def test_each_cohort_may_have_status_words_of_its_own():
    cohorts = three()
    words = [("A", "局部复发"), ("A", "远处转移"), ("转院", "局部复发")]
    for table, own in zip(cohorts.values(), words, strict=True):
        table["relapse"] = np.array(own)[table.relapse]
    how = {"kind": "time", "positive": "局部复发,远处转移"}
    expected = counts(reviewed(three(), kind="time"))
    assert counts(reviewed(cohorts, censored=["A", "转院"], **how)) == expected
    assert codes(reviewed(cohorts, censored=["A", "出院"], **how)) == ["outcome.no_such_event"]


@pytest.mark.parametrize("source", ["column", "external"])
@pytest.mark.parametrize(
    "scale", [lambda x: (x - x.mean()) / x.std(), lambda x: (x - x.min()) / (x.max() - x.min())]
)
def test_cohorts_that_were_scaled_one_by_one_do_not_overlap(source, scale):
    rng, cohorts = np.random.default_rng(0), {}
    for name, table in three().items():
        features = scale(pd.DataFrame(rng.normal(size=(len(table), 8))).add_prefix("f"))
        cohorts[name] = table[["patient_id", "months", "relapse"]].join(features)
    assert sizes(reviewed(cohorts, source)) == [160, 90, 110]


def test_matched_parts_of_one_table_do_not_overlap():
    rng, cohorts = np.random.default_rng(0), three()
    for name, table in cohorts.items():
        x = pd.DataFrame(rng.normal(size=(len(table), 8))).add_prefix("f")
        matched = 50 + 5 * (x - x.mean()) / x.std()
        cohorts[name] = table[["patient_id", "months", "relapse"]].join(matched)
    assert sizes(reviewed(cohorts, "column")) == [160, 90, 110]


def test_a_group_in_two_sheets_is_refused_unless_numbers_start_again():
    for restart in (False, True):
        cohorts = three(restart)
        for table in cohorts.values():
            table["family"] = table.patient_id // 2
        cohorts[EXTERNAL].loc[:29, "family"] = cohorts[TRAINING].family[:30]
        found = reviewed(cohorts, group="family")
        assert codes(found) == ([] if restart else ["division.same_groups"])


def test_hospital_numbers_show_the_same_patients_without_their_ages():
    def without_ages(ids_of):
        return {
            name: table.drop(columns=["age", "sex"]).assign(patient_id=ids_of(len(table)))
            for name, table in three().items()
        }

    rng = np.random.default_rng(0)
    cohorts = without_ages(lambda n: [f"ZY{x}" for x in rng.integers(10**7, 10**8, n)])
    cohorts[EXTERNAL].loc[:4, "patient_id"] = cohorts[TRAINING].patient_id[:5]
    (said,) = reviewed(cohorts).problems
    assert (said.code, len(said.values["ids"])) == ("division.same_numbers", 5)
    assert sizes(reviewed(cohorts, **cured(said.fixes[0]))) == [160, 90, 110]
    for running in (
        lambda n: 10 * np.arange(n),
        lambda n: 2020000 + 1000 * (np.arange(n) % 4) + np.arange(n) // 4,
        lambda n: rng.choice(3000, n, replace=False),
    ):
        assert sizes(reviewed(without_ages(running))) == [160, 90, 110]


def test_patients_in_two_test_cohorts_are_not_counted_twice():
    cohorts = three()
    cohorts[EXTERNAL] = pd.concat([cohorts[EXTERNAL], cohorts[INTERNAL][:40]], ignore_index=True)
    assert codes(reviewed(cohorts)) == ["finding.duplicated_patients"]


def test_what_falls_to_the_holdout_alone_does_not_refuse_it():
    table = hospital(200, 1).assign(grade=np.resize(["1", "2", "3"], 200))

    def held_out(**changes):
        found = reviewed({NAMES[0]: table}, kind="time", holdout=0.3, **changes)
        return found.require_plan().cohorts.of("holdout")

    before = held_out()
    rows = table.index[table.patient_id.astype(str).isin(before.ids) & (table.relapse == 0)]
    table.loc[rows[0], "grade"] = "2b"
    table.loc[rows[1], "relapse"] = 2
    after = held_out(competing=["2"])
    assert after.ids.tolist() == before.ids.tolist()
    assert (after.frame.grade.isna().sum(), np.sum(after.outcome.status == 2)) == (1, 1)


def test_where_each_cohort_is_a_site_the_training_cohort_is_said_to_have_too_few():
    cohorts = {name: table.assign(centre=name) for name, table in three().items()}
    findings = reviewed(cohorts, site="centre").require_plan().findings
    (found,) = (each for each in findings if each.code == "too_few_sites")
    assert "In the training cohort" in str(found.message)


@pytest.mark.parametrize("group", [None, "ward"])
def test_copies_stop_a_study_with_a_holdout_on_whichever_side_they_fall(group):
    table = three()[TRAINING]
    table = pd.concat([table, table[:2]], ignore_index=True)
    table[table.columns[0]] = [f"P{i}" for i in range(len(table))]
    if group:
        table[group] = [f"W{i // 2}" for i in range(len(table))]
    for seed in range(3):
        found = reviewed({TRAINING: table}, holdout=0.3, seed=seed, group=group)
        assert codes(found) == ["finding.duplicated_patients"]
