"""The words and headers of registries, surveys and laboratories."""

import numpy as np
import pandas as pd
import pytest

from prognofuse.cohort.checks.suspect_names import suspicion
from prognofuse.tables import ColumnRule, encode, infer_rules
from tests.cohort.patients import assert_holds, load, patients

CLEAN = patients()
NO_VALUE = [
    *("[Not Available]", "[Not Evaluated]", "[Discrepancy]", "[Unknown]", "'--", "not_reported"),
    *("Not Reported", "Blank(s)", "(blank)", "Unknown/unstaged", "Unknown or not applicable"),
    *("Not Allowed To Collect", "Don’t know/Not sure", "Refused", "Prefer not to answer", "UNK"),
    *(
        "9 = unknown",
        "Not stated (99)",
        "Cannot be assessed",
        "<missing>",
        "Unspecified",
        ".a",
        ".R",
    ),
    *("未记录", "【不详】", "无法评估", "不适用", "未知/未查"),
]


@pytest.mark.parametrize("words", NO_VALUE)
def test_words_for_no_value_are_empty_among_numbers_and_categories(words):
    assert_holds(load(CLEAN.astype(object).fillna(words)), CLEAN)


def test_a_patient_whose_outcome_is_not_reported_is_left_out():
    outcome = CLEAN["outcome"].map({0: "Alive", 1: "Dead"}).mask(CLEAN.index < 2, "Not Recorded")
    cohort = load(CLEAN.assign(outcome=outcome))
    assert (cohort.outcome.classes, len(cohort.ids)) == (("Alive", "Dead"), 58)


@pytest.mark.parametrize(
    ("header", "answers"),
    [
        ("x", ["Detected", "Not detected", "未检出"]),
        ("x", ["Yes", "No/Unknown"]),
        ("x", ["Known site", "Unknown primary", "No response", "Indeterminate", "(-)", "[A]"]),
        ("x", ["Done", "Not done"]),
        ("x", ["已查", "未查"]),
        ("chemotherapy", ["Given", "Refused", "Not performed"]),
    ],
)
def test_answers_that_only_resemble_them_stay(header, answers):
    rule = infer_rules(pd.DataFrame({header: [*answers, "Not Reported"]}))[header]
    assert set(rule.levels) == set(answers)


def test_a_model_that_learnt_such_words_as_a_category_still_reads_them_so():
    rule = ColumnRule(kind="category", levels=("Not Reported", "white"))
    encoded = encode(pd.DataFrame({"x": ["not reported", "[Not Available]"]}), {"x": rule})
    np.testing.assert_equal(encoded.values[:, 0], [0, np.nan])
    assert not encoded.unseen


@pytest.mark.parametrize(
    ("usual", "oldest"),
    [("{} years", "80+ years"), ("{}", "80+"), ("{}", "80 or older"), ("{}岁", "80岁及以上")],
)
def test_an_open_top_age_is_its_bound(usual, oldest):
    ages = [oldest if age >= 80 else usual.format(int(age)) for age in CLEAN["age"]]
    assert oldest in ages
    assert_holds(load(CLEAN.assign(age=ages)), CLEAN.assign(age=CLEAN["age"].clip(upper=80)))


@pytest.mark.parametrize(
    ("other", "event"),
    [
        ("Unchecked", "Checked"),
        ("Alive or dead of other cause", "Dead (attributable to this cancer dx)"),
        ("Alive with disease", "Died of disease"),
        ("带瘤生存", "因肿瘤死亡"),
    ],
)
def test_the_event_is_evident(other, event):
    assert_holds(load(CLEAN.assign(outcome=CLEAN["outcome"].map({0: other, 1: event}))), CLEAN)


def test_codes_of_a_classification_are_no_amounts():
    extra = {"Histology ICD-O-3": [8140, 8480, 8560] * 20, "ICD shocks": [0, 1, 2] * 20}
    columns = load(CLEAN.assign(**extra)).columns
    assert [columns[name].rule.kind for name in extra] == ["category", "number"]


def test_diagnostics_are_left_out_behind_a_prefix():
    diagnostics = ["PET_diagnostics_Image-original_Mean", "T2.general_info_VoxelNum"]
    values = np.linspace(1, 2, 60)
    cohort = load(CLEAN.assign(**dict.fromkeys([*diagnostics, "gene_diagnostics_score"], values)))
    assert [(c.name, c.code) for c in cohort.left_out] == [(n, "diagnostics") for n in diagnostics]


@pytest.mark.parametrize(
    "header",
    ["肿瘤坏死因子α", "程序性死亡配体1", "存活素", "survivin", "programmed death ligand 1", "5-FU"],
)
def test_a_molecule_is_not_follow_up(header):
    assert suspicion(header) is None
    assert suspicion(f"{header} 死因") == "plain"


def test_the_classes_of_a_graded_outcome_are_in_order():
    assert load(CLEAN.assign(outcome=["重度", "轻度", "中度"] * 20)).outcome.classes == (
        "轻度",
        "中度",
        "重度",
    )
