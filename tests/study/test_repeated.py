"""Which studies count as attempts on the same patients and outcome."""

import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse.results.schema import Results
from prognofuse.study.finished import repeated
from prognofuse.study.finished.headline import headline
from tests.study.studies import patients, quick, skip_drawing
from tests.support import ROOT


def cohort(seed, n=300, share=0.3):
    return (np.random.default_rng(seed).random(n) < share).astype(int)


def of(events, rows=None, outcome="relapse", labels=("0", "1")):
    """Patients are numbered, as in a table with no ids."""
    rows = range(len(events)) if rows is None else rows
    truths = {str(row): labels[events[row]] for row in rows}
    return repeated.Tested(outcome, np.bincount(events).tolist(), truths)


@given(st.integers(0, 10_000), st.sampled_from([0.04, 0.3, 0.5]))
def test_shared_numbers_do_not_make_two_cohorts_one(seed, share):
    events = cohort(seed, share=share)
    assert not of(events).repeats(of(cohort(seed + 1, 320, share)))
    assert of(events).repeats(of(events, labels=("yes", "no")))


def test_small_changes_do_not_hide_an_attempt():
    events = cohort(0)
    corrected = np.r_[1 - events[:5], events[5:]]
    assert of(events).repeats(of(corrected))
    assert of(events).repeats(of(events[:120]))
    assert of(events).repeats(of(events, outcome="复发"))
    assert of(events, range(30)).repeats(of(events, range(30, 60)))  # Two hold-outs.
    assert not of(events).repeats(of(corrected, outcome="death"))  # Alike, but another outcome.


def test_real_folders_are_grouped_by_patients_and_outcome(tmp_path, monkeypatch):
    monkeypatch.setattr("prognofuse.study.run.write_report", skip_drawing)
    table = patients(months=np.random.default_rng(1).uniform(1, 60, 90).round(1))
    quick(table.drop(columns="months"), out=tmp_path / "classes")
    quick(patients(seed=5), out=tmp_path / "others")
    quick(table.iloc[::-1], out=tmp_path / "timed", time="months", models=["cox"], parameters={})
    folders = [tmp_path / name for name in ("classes", "others", "absent", "timed")]
    assert repeated.repeated_studies(folders) == [[folders[0], folders[3]]]
    assert [headline(folders[i]).metric for i in (0, 3)] == ["auc", "c_index"]


@pytest.mark.parametrize("name", ["format-1", "format-2", "horizon-1"])
def test_stored_results_have_a_headline(name, tmp_path):
    with zipfile.ZipFile(ROOT / "tests" / "stored" / f"{name}.zip") as stored:
        stored.extractall(tmp_path)
    folders = [each.parent for each in tmp_path.rglob("results.json")]
    studies = [each for each in folders if (each / "study.toml").exists()]
    assert studies
    for folder in studies:
        results, found = Results.load(folder / "results.json"), headline(folder)
        assert found.score.estimate == results.models[results.primary][found.metric].estimate
        assert "{" not in f"{found.model} {found.validation}"
