import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from prognofuse.learn.resampling import Resampler
from prognofuse.messages import Language
from prognofuse.outcomes.classes import Classes
from prognofuse.report import render_html
from prognofuse.study.audit.shortcuts import Table, shuffle_outcomes
from prognofuse.study.audit.summary import describe_audit
from prognofuse.study.audit.trials import audit
from prognofuse.study.review import Request, review
from prognofuse.study.running.execute import Workers
from tests.study.studies import QUICK, patients, quick


def audited(table, shuffles=1, **changes):
    plan = review(Request(QUICK | changes, {"data": table})).require_plan()
    return audit(plan, shuffles, None, Workers(1))


def noise(n, width):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, width))).add_prefix("x")


def test_shortcuts_find_signal_in_imbalanced_noise_and_the_proper_run_does_not():
    # One shuffle's AUC is too noisy to judge, so average over eight.
    found = audited(noise(200, 150).assign(relapse=np.arange(200) % 8 == 0), shuffles=8)
    assert found.proper.auc.low < 0.5 < found.proper.auc.high
    assert found.proper.shuffled_auc == pytest.approx(0.5, abs=0.08)
    resampled = found.shortcuts["resample_first"]
    assert min(resampled.auc, *resampled.shuffled_aucs) >= 0.9
    assert found.n_synthetic == 175 - 25
    assert found.shortcuts["select_first"].shuffled_auc > 0.75
    assert found.shortcuts["tune_on_test"].shuffled_inflation > 0.03
    assert found.skipped == {"ignore_groups": "no_groups"}


def test_deep_trees_show_the_leak_where_features_are_too_few_for_a_regression():
    found = audited(noise(500, 10).assign(relapse=np.arange(500) < 60))
    assert found.proper.auc.low < 0.5 < found.proper.auc.high
    assert found.shortcuts["resample_first"].auc < 0.75
    trees = found.shortcuts["resample_first_trees"]
    assert min(trees.auc, trees.shuffled_auc) > 0.95


def test_each_shuffle_is_resampled_once_to_plan_its_folds_and_once_to_fit_them():
    spy = {"autospec": True, "side_effect": Resampler.fit_resample}
    with mock.patch.object(Resampler, "fit_resample", **spy) as resampling:
        audited(noise(60, 3).assign(relapse=np.arange(60) < 20))
    assert resampling.call_count == 4  # The real outcomes and one shuffle.


def test_ignoring_groups_rewards_recognising_the_patient():
    # With more features than people, a regression can remember any outcomes. With four rows a
    # person in three folds, all but 1 test row in 27 has a near copy among the training rows.
    people = noise(100, 200).assign(person=range(100), relapse=np.arange(100) % 2)
    rows = people.loc[people.index.repeat(4)].reset_index(drop=True)
    rows.iloc[:, :200] += 0.1 * np.random.default_rng(1).normal(size=(400, 200))
    found = audited(rows, shuffles=4, group="person")
    assert found.proper.shuffled_auc == pytest.approx(0.5, abs=0.12)
    ignored = found.shortcuts["ignore_groups"]
    assert min(ignored.auc, ignored.shuffled_auc) > 0.9
    resamplings = ["resample_first", "resample_first_trees"]
    assert found.skipped == dict.fromkeys(resamplings, "balanced_classes")


def test_shuffling_keeps_a_groups_outcomes_alike():
    groups = np.repeat(np.arange(30), np.arange(30) % 4 + 1)
    y = (groups < 12).astype(int)
    shuffled = shuffle_outcomes(
        Table(pd.DataFrame(index=groups), {}, Classes("y", ("0", "1"), y), groups), 0
    ).outcome.codes
    assert len(set(zip(groups, shuffled, strict=True))) == 30
    assert len(set(groups[shuffled == 1])) == 12
    assert not np.array_equal(shuffled, y)


def test_a_users_split_lends_its_shape():
    table = patients(part=np.resize(["train", "train", "test"], 90))
    found = audited(table, split="part", folds=None, repeats=None)
    assert (found.folds, found.repeats, found.n_features) == (1, 1, 2)


def test_the_command_labels_shortcuts_invalid_and_writes_no_model(table, prognofuse, undrawn):
    words = "--outcome relapse --models logistic --folds 3 --shuffles 1 --jobs 1 --out audit"
    status, printed, _ = prognofuse("audit", table, *words.split())
    assert status == 0
    assert printed.count("INVALID") == 4
    assert {path.name for path in Path("audit").glob("[!.]*")} == {"results.json", "report.html"}
    assert not list(Path("audit").rglob("*?.prognofuse"))
    proper = json.loads(Path("audit/results.json").read_bytes())["proper"]["auc"]
    study = quick(table, parameters={})
    assert proper == study.results.models["logistic"]["auc"].model_dump()
    prognofuse("report", "audit", "--language", "zh")
    assert Path("audit/report.html").read_text() == "zh prognofuse-audit"


def test_with_follow_up_the_best_cut_off_finds_a_difference_in_noise():
    rng = np.random.default_rng(0)
    table = noise(200, 100).assign(months=rng.exponential(30, 200), relapse=np.arange(200) % 4 == 0)
    timed = {"time": "months", "horizon": 24, "models": ["cox"]}
    found = audited(table, shuffles=4, parameters={"cox": {"penalty": 20.0}}, **timed)
    assert (found.n_patients, found.horizon, found.n_synthetic) == (200, 24, 100)
    assert found.proper.shuffled_auc == pytest.approx(0.5, abs=0.1)
    assert found.shortcuts["select_first"].shuffled_inflation > 0.1
    assert found.shortcuts["resample_first_trees"].shuffled_inflation > 0.1
    # Altman and others found about 40% for cut-offs between the 10th and 90th percentiles.
    best = found.best_cut_off
    assert best.proper.false_findings == pytest.approx(0.05, abs=0.03)
    assert best.shortcut.false_findings == pytest.approx(0.4, abs=0.1)
    assert best.shortcut.p < best.proper.p
    for language, words in (("en", "best log-rank p"), ("zh", "最小 P 值")):
        assert words in render_html(found, language)
        assert words in describe_audit(Language(language), found)
