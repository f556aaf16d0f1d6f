"""Whole columns in another unit or coding are refused, and other case mixes are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse import make_model, run_study
from prognofuse.applicability.checks.coding import judge_codes
from prognofuse.applicability.checks.patients import Doubts
from prognofuse.applicability.checks.reference import Reference
from prognofuse.applicability.checks.units import judge_scale
from prognofuse.errors import InputError
from prognofuse.messages import Language
from prognofuse.results.model_card import read_card
from prognofuse.tables import Column, ColumnRule
from prognofuse.tables.values.numeric.quantities import quantity_named
from tests.scoring.hospitals import scores_of, ward
from tests.support import run_command

NEW = ward(60, seed=1)


def refusal(table, **options):
    with pytest.raises(InputError) as caught:
        scores_of(table, **options)
    (said,) = caught.value.messages
    return said, {fix.setting: fix.value for fix in said.fixes}


@pytest.mark.parametrize("card", [True, False])
@pytest.mark.parametrize("n", [5, 60])
@pytest.mark.parametrize(
    ("column", "factor"),
    [("creatinine", 1 / 88.4), ("AFP", 1000), ("AFP", 0.001), ("age", 12), ("marker", 100)],
)
def test_another_unit_is_refused_and_the_offered_factor_cures_it(column, factor, n, card):
    table = NEW[:n].assign(**{column: factor * NEW[column][:n]})
    said, fixes = refusal(table, card=card)
    assert (said.places[0].column, fixes["keep"]) == (column, [column])
    assert fixes["convert"] or column == "AFP"  # Few such values leave the factor open.
    cured = scores_of(table, card=card, convert=fixes["convert"] or [f"AFP={1 / factor}"])
    np.testing.assert_allclose(cured.risks, scores_of(NEW[:n]).risks)
    assert scores_of(table, card=card, keep=[column]).scored.all()


def test_under_five_patients_get_a_caution_instead():
    scores = scores_of(NEW[:4].assign(creatinine=1.1))
    assert scores.scored.all()
    assert all("check the unit: creatinine" in text for text in scores.caution_texts())


@pytest.mark.parametrize("card", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        {"age": 80 + NEW.age // 5},
        {"creatinine": 9 * NEW.creatinine},  # On dialysis.
        {"AFP": 15 * NEW.AFP, "marker": 3 * NEW.marker, "nodes": NEW.nodes + 4},
        {"creatinine": np.where(NEW.index == 0, 2500, NEW.creatinine)},
        {"nodes": 1 * (NEW.index < 8)},
        {"sex": "F", "smoker": 1, "stage": "Ⅰ期"},
    ],
)
def test_another_case_mix_passes(change, card):
    assert scores_of(NEW.assign(**change), card=card).scored.all()


def test_a_large_shift_of_the_whole_table_is_a_caution_for_everyone():
    texts = scores_of(NEW.assign(marker=3 * NEW.marker)).caution_texts()
    assert all("differ much from the training patients in marker" in text for text in texts)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"creatinine": NEW.creatinine / np.where(NEW.index < 15, 88.4, 1)}, "mixed_units"),
        ({"marker": np.where(NEW.index < 15, 999, NEW.marker)}, "missing_code"),
        ({"age": (NEW.age - 48) / 13}, "unit_open"),
        ({"weight change": 1000 * NEW["weight change"]}, "unit_open"),
        ({"marker": np.log(NEW.marker) + 0.4}, "unit_open"),
        ({"age": np.where(NEW.index < 15, 0, NEW.age)}, "missing_code"),
        ({"marker": 1 * (NEW.marker > 1)}, "dichotomised"),
        ({"AFP": 1 + (NEW.AFP > 20)}, "dichotomised"),
        ({"nodes": 1 * (NEW.nodes > 2)}, "dichotomised"),
        ({"sex": np.where(NEW.index < 5, "男", NEW.sex)}, "coding_likely"),
        ({"smoker": NEW.smoker + 1}, "coding_open"),
        ({"smoker": NEW.smoker * NEW.age}, "coding_open"),
        ({"sex": NEW.sex.map({"F": 2, "M": 1})}, "coding_open"),
        ({"sex": NEW.sex.map({"F": "F", "M": "H"})}, "coding_open"),
    ],
)
def test_other_kinds_of_miscoding(change, code):
    said, fixes = refusal(NEW.assign(**change))
    assert (said.code, fixes["keep"]) == (f"doubt.{code}", list(change))


@pytest.mark.parametrize("n", [1, 60])
@pytest.mark.parametrize(
    ("column", "labels"),
    [("stage", {"Ⅱ期": 2, "Ⅲ期": 3, "Ⅳ期": 4}), ("sex", {"F": "女", "M": "男"})],
)
def test_another_coding_is_refused_and_the_offered_recoding_cures_it(column, labels, n):
    table = NEW.assign(**{column: NEW[column].map(labels)})[:n]
    cured = scores_of(table, recode=refusal(table)[1]["recode"])
    np.testing.assert_array_equal(cured.risks, scores_of(NEW[:n]).risks)


def test_recodings_swap_and_read_words_and_units():
    clean = scores_of(NEW).risks
    table = NEW.assign(
        smoker=NEW.smoker.map({0: "never", 1: "0"}),
        creatinine=[f"{value / 88.4:.9f} mg/dL" for value in NEW.creatinine],
        age=(NEW.age - 3) / 2,
    )
    with pytest.raises(InputError, match=r'(?s)"creatinine=\?".*--recode "smoker:never=\?"'):
        scores_of(table)
    settings = {"recode": ["Smoker：0=1", "smoker:never=0"], "convert": ["creat*=88.4", "age=2+3"]}
    np.testing.assert_allclose(scores_of(table, **settings).risks, clean, rtol=1e-6)


@pytest.mark.parametrize(
    ("setting", "text", "code"),
    [
        ("convert", "creatinine", "convert_form"),
        ("convert", "creatinine=0", "convert_form"),
        ("convert", "creatinine=1/0", "convert_form"),
        ("convert", "creatinine=?", "convert_form"),
        ("recode", "sex:1=?", "no_level"),
        ("recode", "smoker:never=?", "not_a_number"),
        ("convert", "sex=2", "no_number"),
        ("convert", "creatine=2", "no_column"),
        ("recode", "stage=3", "recode_form"),
        ("recode", "stage:3=V", "no_level"),
        ("recode", "age:3=old", "not_a_number"),
        ("keep", "weight", "no_column"),
    ],
)
def test_mistyped_settings_are_named(setting, text, code):
    said, _ = refusal(NEW, **{setting: [text]})
    assert (said.code, said.places[0].setting) == (f"adjust.{code}", setting)


@pytest.mark.parametrize(
    "header", ["age_change", "log creatinine", "stage", "percentage", "SH3TC2", "Z年龄差值"]
)
def test_headers_that_only_look_like_a_quantity(header):
    assert quantity_named(header) is None


def test_another_scanner_may_move_some_features_of_a_wide_view_but_not_all():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.lognormal(size=(n, 60))).add_prefix("glcm_") for n in (80, 20))
    old["Serum marker"], new["Serum marker"] = old.glcm_0, new.glcm_0
    model = make_model("logistic", penalty=1.0).fit(old, np.arange(80) % 2).to_model()

    def judged(columns):
        values = model.encode(new.assign(**new[columns] * 1e4)).values
        return Doubts.of(model, None, values, {})

    assert judged(["glcm_1", "glcm_2"]).general[0].values["columns"] == ["glcm_1", "glcm_2"]
    doubts = judged([])
    doubts.values[0, :3], doubts.values[1, 1:4], doubts.values[2, :2] = np.nan, np.nan, np.nan
    doubts = Doubts.of(model, None, doubts.values, {})
    texts = doubts.texts(say := Language("en"))
    assert "a typical value was used: 3 features of all." in texts[0]
    assert texts.tolist() == [
        say.sentences(*map(say.render, doubts.of_patient(i))) for i in range(20)
    ]
    for columns in (["Serum marker"], new.columns[:40]):
        with pytest.raises(InputError, match="seems to be in another unit"):
            judged(columns)


def test_circled_numbers_are_categories():
    old = ward().assign(kind=np.tile([*"①②③"], 100))
    plan = {"models": ["logistic"], "folds": 2, "repeats": 1, "jobs": 1, "progress": False}
    model = run_study(old, outcome="died", **plan).model
    assert Doubts.of(model, read_card(model, "m"), model.encode(old).values, {}).scored.all()


def reference_to(values, name="x"):
    column = Column(view="all", name=name, rule=ColumnRule(kind="number"))
    quartiles = tuple(np.quantile(values, [0.25, 0.5, 0.75]))
    return Reference(name, column, min(values), max(values), len(values), quartiles, values.mean())


def test_pounds_under_a_meaningless_header_are_refused_and_an_older_cohort_is_not():
    rng = np.random.default_rng(0)
    weight, age = reference_to(rng.normal(68, 11, 300)), reference_to(rng.normal(38, 6, 300))
    assert judge_scale(weight, 2.2046 * rng.normal(68, 11, 60)).verdict == "other"
    assert judge_scale(age, rng.normal(78, 6, 60)).verdict == "doubtful"


@pytest.mark.parametrize(
    ("old", "new", "renumbered"),
    [("123", "234", False), ("123", "4", False), ("012", "23", False), ("012", "123", True)],
)
def test_later_stages_are_no_renumbering(old, new, renumbered):
    column = Column(view="all", name="stage", rule=ColumnRule(kind="number"))
    reference = Reference(
        "stage", column, int(old[0]), int(old[-1]), shares=dict.fromkeys(old, 0.3)
    )
    assert bool(judge_codes(reference, np.tile([*new], 20).astype(float))) == renumbered


AMOUNTS = st.sampled_from([0.0, 1.0]) | st.floats(-1e9, 1e9, width=32)


@given(st.lists(AMOUNTS, min_size=5, max_size=30), st.booleans(), st.sampled_from(["x", "age"]))
def test_the_development_values_themselves_are_never_another_unit(values, has_card, name):
    column = Column(view="all", name=name, rule=ColumnRule(kind="number"))
    summary = (len(values), tuple(np.quantile(values, [0.25, 0.5, 0.75])), np.mean(values))
    reference = Reference(name, column, min(values), max(values), *(summary if has_card else ()))
    found = judge_scale(reference, np.array(values))
    assert found is None or (not has_card and found.verdict == "doubtful")


def test_the_shared_cases(shared, tmp_path):
    cases, model = shared / "cases/studies", tmp_path / "model.prognofuse"
    plan = {"models": ["logistic"], "folds": 2, "repeats": 1, "jobs": 1, "progress": False}
    run_study(cases / "development.csv", outcome="y", **plan).model.save(model)
    for name, status in {"right": 0, "other_unit": 2, "other_coding": 2, "empty": 0}.items():
        out = tmp_path / f"{name}.csv"
        assert run_command("predict", model, cases / f"new_{name}.csv", "--out", out)[0] == status
    assert pd.read_csv(tmp_path / "empty.csv").p_1.isna().all()
