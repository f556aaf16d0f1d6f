"""The agreement filter within a study: what it keeps, and whose readings decide that."""

import numpy as np
import pandas as pd
import pytest

from prognofuse import load_model
from prognofuse.intraclass import intervals_hold, two_way
from prognofuse.learn.steps.retest import AgreementFilter
from prognofuse.recipes.base import Recipe
from prognofuse.report.contents import compose, context_of
from prognofuse.report.sections.model import agreement as section
from prognofuse.results.schema import Results
from prognofuse.study import run
from prognofuse.study.audit.trials import audit
from prognofuse.study.running.execute import Workers
from tests.agreement.readers import (
    FEATURES,
    STABLE,
    UNSTABLE,
    agreement,
    kept,
    read_again,
    reviewed,
    tables,
)
from tests.study.studies import quick, skip_drawing
from tests.support import run_command


def risks(study, **where):
    table = study.predictions
    for column, value in where.items():
        table = table[table[column] == value]
    return table.filter(regex="^p_|^risk_|^score").to_numpy()


def spoilt(readings, ids):
    """These patients' second readings no longer resemble their first."""
    changed, rows = readings.copy(), readings["patient_id"].isin(ids)
    changed.loc[rows, "stable_0"] = np.random.default_rng(5).normal(0, 10, rows.sum())
    return changed


@pytest.mark.parametrize("timed", [False, True])
def test_the_study_is_that_of_the_reproducible_features(timed):
    frames, how = tables(), {}
    if timed:
        frames["clinical"]["months"] = np.random.default_rng(2).uniform(1, 60, 90).round(1)
        how = {"time": "months", "horizon": 24, "models": ["cox"], "parameters": {}}
    study = quick(frames, retest={"ct": read_again(frames["ct"][:30])}, **how)
    assert kept(study.results.agreement["ct"]) == STABLE
    np.testing.assert_allclose(
        risks(study), risks(quick(frames, exclude=UNSTABLE, **how)), atol=1e-9
    )
    assert not np.allclose(risks(study), risks(quick(frames, **how)), atol=0.01)


def test_held_out_patients_readings_change_nothing(monkeypatch):
    frames = tables()
    readings = read_again(frames["ct"])
    before = quick(frames, retest={"ct": readings})
    first = before.predictions["fold"].min()
    held_out = before.predictions.query("fold == @first")["patient_id"]
    after = quick(frames, retest={"ct": spoilt(readings, held_out)})
    np.testing.assert_array_equal(risks(after, fold=first), risks(before, fold=first))
    assert not np.allclose(
        risks(after, fold=first + 1), risks(before, fold=first + 1)
    )  # They train.
    assert after.results.agreement["ct"].kept_in_validation == (2, 3)

    # Control: a filter that saw everyone's readings would be caught.
    monkeypatch.setattr(AgreementFilter, "usable", lambda step, rows: step.readings)
    leaky = quick(frames, retest={"ct": spoilt(readings, held_out)})
    assert not np.allclose(risks(leaky, fold=first), risks(before, fold=first))


@pytest.mark.parametrize("design", ["split", "holdout", "external"])
def test_a_test_cohorts_readings_reach_only_a_refitted_model(design):
    frames = tables(120)
    readings, how = read_again(frames["ct"]), {"folds": None, "repeats": None, "holdout": 0.3}
    if design == "split":
        frames["clinical"]["set"] = np.resize(["test", "train", "train"], 120)
        how = {"split": "set"}
    elif design == "external":
        how = {"external": {"B": {name: frame[80:] for name, frame in frames.items()}}}
        frames = {name: frame[:80] for name, frame in frames.items()}
    before = quick(frames, retest={"ct": readings}, **how)
    changed = spoilt(readings, before.predictions["patient_id"])
    after = quick(frames, retest={"ct": changed}, **how)
    assert after.results.agreement == before.results.agreement
    np.testing.assert_array_equal(risks(after), risks(before))

    refitted = quick(frames, retest={"ct": changed}, refit=True, **how)
    np.testing.assert_array_equal(risks(refitted), risks(before))
    assert kept(refitted.results.agreement["ct"]) == STABLE[1:]  # Control: they can matter.
    new = frames["clinical"].merge(frames["ct"])
    for study, reads_it in ((after, True), (refitted, False)):
        moved = study.model.predict_proba(new.assign(stable_0=0.0)) - study.model.predict_proba(new)
        assert moved.any() == reads_it


def test_the_iccs_are_those_of_the_readings_and_the_threshold_is_a_setting():
    frames = tables()
    second, third = read_again(frames["ct"][:30]), read_again(frames["ct"][20:45], seed=2)
    found = agreement(frames, second, third)
    stacked = [each.reindex(range(45))[FEATURES] for each in (frames["ct"], second, third)]
    readings = np.stack(stacked, axis=1)
    hold = intervals_hold(readings, frames["ct"][FEATURES].to_numpy())
    expected = two_way(readings).agreement().with_limits_where(hold)
    assert hold.any()
    own = [(f.icc[0].estimate, f.icc[0].low, f.icc[0].high) for f in found.features]
    np.testing.assert_allclose(np.array(own, dtype=float).T, expected)
    assert (found.comparisons[0].n_patients, found.comparisons[0].n_readings) == (45, 2)
    middle = float(np.median(expected.estimate[:3]))
    assert agreement(frames, second, third, min_icc=middle).n_kept == 1  # Above, and not at it.


def test_a_skewed_feature_has_an_icc_but_no_interval():
    frames = tables()
    frames["ct"]["stable_1"] = np.exp(frames["ct"]["stable_1"]).round(6)
    (icc,) = agreement(frames, read_again(frames["ct"][:30])).features[1].icc
    assert (icc.estimate > 0.9, icc.low, icc.high) == (True, None, None)


def test_a_feature_must_pass_between_readers_and_under_perturbation():
    frames = tables()
    reader = spoilt(read_again(frames["ct"][:30]), frames["ct"]["patient_id"])
    perturbed = [
        read_again(frames["ct"], k).assign(reading=f"perturbation {k}", dice=0.9, perturbation_mm=1)
        for k in range(1, 4)
    ]
    found = agreement(frames, pd.concat([reader.assign(reading="reader 2", dice=0.8), *perturbed]))
    assert kept(found) == STABLE[1:]
    summaries = [(c.kind, c.n_patients, c.n_above, c.dice.median) for c in found.comparisons]
    assert summaries == [("reader", 30, 2, 0.8), ("perturbation", 90, 3, pytest.approx(0.9))]


def test_groups_count_as_patients():
    frames = tables(120)
    frames["clinical"]["person"] = [f"G{i // 2}" for i in range(120)]
    study = quick(
        frames, retest={"ct": read_again(frames["ct"][:44])}, group="person", compare=True
    )
    assert kept(study.results.agreement["ct"]) == STABLE
    assert study.results.agreement["ct"].comparisons[0].n_patients == 22


def test_an_audit_filters_each_trial_by_its_own_patients_readings(monkeypatch):
    frames = tables(60)
    how = {"holdout": 0.3, "folds": None, "repeats": None}
    plan = reviewed(frames, read_again(frames["ct"]), **how).require_plan()
    offered, learn = set(), Recipe._learn

    def recording(recipe, *arguments, **more):
        training = learn(recipe, *arguments, **more)
        offered.update(training.layout.names)
        return training

    monkeypatch.setattr(Recipe, "_learn", recording)
    assert audit(plan, 1, None, Workers(1)).shortcuts
    assert offered >= set(STABLE)
    assert offered.isdisjoint(UNSTABLE)


def test_a_folder_notices_changed_readings_and_new_patients_need_none(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "write_report", skip_drawing)
    monkeypatch.chdir(tmp_path)
    frames = tables()
    readings = read_again(frames["ct"][:30])
    for name, frame in (frames | {"second": readings}).items():
        frame.to_csv(f"{name}.csv", index=False)
    options = "--outcome relapse --models logistic --folds 3 --repeats 1 --retest CT=second.csv"
    _, out, err = run_command("run", "*.csv", *options.split(), "--jobs", 1, "--out", "study")
    assert 'keeps 3 of 6 features of "ct"' in out + err
    results = Results.load(tmp_path / "study/results.json")
    assert [view.name for view in results.cohort.views] == ["clinical", "ct"]
    assert (results.settings["retest"], results.settings["min_icc"]) == (
        {"CT": ["second.csv"]},
        0.75,
    )
    model = load_model("study/model.prognofuse")
    assert list(model.columns) == ["age", *STABLE]
    assert model.predict_proba(frames["clinical"].merge(frames["ct"])).shape == (90, 2)

    spoilt(readings, readings["patient_id"]).to_csv("second.csv", index=False)
    assert run_command("run", "study/study.toml", "--jobs", 1)[0] == 2  # It holds other results.
    assert run_command("run", "study/study.toml", "--jobs", 1, "--out", "new")[0] == 0
    assert Results.load(tmp_path / "new/results.json").agreement["ct"].n_kept == 2


def test_a_stored_fit_is_named_by_the_readings_and_the_threshold():
    frames = tables()
    readings = read_again(frames["ct"][:30])

    def key(readings, **changes):
        return reviewed(frames, readings, **changes).require_plan().fits[0].key("")

    assert key(readings) == key(readings[::-1])
    assert len({key(readings), key(readings, min_icc=0.8), key(spoilt(readings, ["007"]))}) == 3


@pytest.mark.parametrize(
    ("language", "phrases"),
    [
        (
            "en",
            [
                "An ICC above 0.75 kept 3 of 6 features",
                "Dice coefficient was 0.85",
                "[@mcgraw1996]",
            ],
        ),
        ("zh", ["6个特征中，3个的 ICC 大于", "Dice 系数的中位数为", "第二位勾画者"]),
    ],
)
def test_the_manuscript_tells_what_was_kept(language, phrases):
    frames = tables()
    readings = read_again(frames["ct"][:30]).assign(reading="reader 2", dice=0.85)
    document = compose(quick(frames, retest={"ct": readings}).results, language)
    blocks = [block for section in document.manuscript.sections for block in section.blocks]
    text = " ".join(getattr(block, "text", "") for block in blocks)
    assert [phrase for phrase in phrases if phrase not in text] == []
    table, figure = document.find("feature-icc", "icc")
    assert {row.cells[0] for row in table.rows[:3]} == set(UNSTABLE)
    above, below = (mark.y for mark in figure.draw().plots[0].marks if mark.marker)
    assert min(above) > 0.9 > 0.5 > max(below)


def test_several_views_share_one_paragraph():
    frames = tables()
    frames["mr"] = tables(seed=4)["ct"]
    told = {"reading": "reader 2", "dice": 0.85}
    retest = {view: read_again(frames[view][:30]).assign(**told) for view in ("ct", "mr")}
    results = quick(frames, retest=retest).results
    for language, phrase in (
        ("en", "3 of 6 features of CT and 3 of 6"),
        ("zh", "3个特征（共6个）"),
    ):
        context = context_of(results, language)
        paragraph, *_, table = section.blocks(context)
        assert phrase in paragraph.text
        assert paragraph.text.count("0.85") == 1
        assert {row.cells[0] for row in table.rows} == set(FEATURES)
