"""The manual's way from a hospital's folder to a paper and to new patients' risks."""

import re
import shlex
import shutil
from contextlib import chdir
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from prognofuse.drawing.picture import render
from prognofuse.report.figures.rows import Entry, bars
from prognofuse.results.schema import Results
from tests.extract.hospital import write_export
from tests.report import reading
from tests.support import run_command, run_doc_examples

VIEWS = {f"radiomics_{image}{ring}" for image in ("T1", "T2") for ring in ("", "_ring3mm")}


def shorten(line):
    return line + " --folds 2 --repeats 1" if line.startswith("prognofuse run") else line


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """The folder, and what was printed. One picture stands in for every figure, to save time."""
    folder = tmp_path_factory.mktemp("walk")
    clinical = write_export(folder / "export", n=32, second_reader=16)
    # The generated images give the outcome away, as no real ones do.
    odd = np.arange(len(clinical)) % 7 == 3
    clinical.loc[odd, "recurrence"] = np.where(clinical["recurrence"][odd] == "yes", "no", "yes")
    clinical.to_csv(folder / "clinical.csv", index=False)
    new = write_export(folder / "new_export", n=4, second_reader=0, seed=1)
    new.drop(columns="recurrence").to_csv(folder / "new_clinical.csv", index=False)
    picture = render(bars([Entry("x", 1.0)], "x"))
    with mock.patch("prognofuse.report.render", return_value=picture):
        return folder, run_doc_examples("docs/walk-through.md", folder, shorten)


def test_the_study_filters_harmonises_and_scores_each_image_and_region(walked):
    results = Results.load(walked[0] / "study/results.json")
    assert {view.name for view in results.cohort.views} == {"clinical", *VIEWS}
    assert set(results.agreement) == set(results.harmonisation) == VIEWS
    assert {score.view for score in results.signature.scores} == VIEWS
    assert results.signature.kept


def test_the_paper_tells_what_was_done_and_names_nobody(walked):
    study = walked[0] / "study"
    text = reading.word_text(study)
    assert "based on MRI radiomics" in text.splitlines()[0]
    for phrase in (
        *("428 radiomic features from MRI", "MRI (T1, T2)", "within 3 mm", "bin width of 10."),
        *("multiplied by 100", "107 features were extracted", "second reader", "ComBat"),
        *("Siemens Skyra 3 T (n = 16)", "features of the 4 groups", "with scanner as the batch"),
    ):
        assert phrase in text
    rows = [row for table in reading.word_tables(study) for row in table]
    assert [row[1] for row in rows if row[0] == "Echo time (ms)"] == ["10", "100"]
    states = {row[1]: row[2] for row in rows if len(row) == 5}
    assert states["Features that are not reproducible were removed"] == "Supplied"
    assert states["Redundant features were removed"] == "Supplied"
    assert states["Confounders were looked for and dealt with"] == "In part"
    assert states["It was tested at another institution"] == "Not here"
    shared = text + str(rows) + (study / "results.json").read_text("utf-8")
    assert re.findall(r"Secret|P0\d\d|20240301", shared) == []


def test_new_patients_get_the_same_risks_from_the_model_files_own_settings(walked):
    folder, printed = walked
    risks = pd.read_csv(folder / "risks.csv")
    assert risks["p_yes"][1::2].mean() > risks["p_yes"][::2].mean()  # Every other one recurs.
    assert "settings" not in "".join(risks["caution"].dropna())

    commands = re.findall(r"prognofuse (extract radiomics manifest\.csv .*)", printed)
    with chdir(folder):
        for command in commands:
            command = command.replace("manifest", "new_inventory.radiomics")
            assert run_command(*shlex.split(command.replace("new/", "again/")), "--jobs", 1)[0] == 0
        files = "study/model.prognofuse", "new_clinical.csv", "again/*"
        assert run_command("predict", *files, "--out", "again.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv(folder / "again.csv"), risks)


@pytest.mark.parametrize(
    ("swap", "setting"),
    [({"T1": "T2", "T2": "T1"}, "image_name"), ({"_ring3mm": "", "": "_ring3mm"}, "ring")],
)
def test_tables_under_each_others_names_are_refused(walked, tmp_path, swap, setting):
    for view in VIEWS:
        old = next(part for part in swap if part in view)
        other = view.replace(old, swap[old]) if old else view + swap[old]
        for ending in (".csv", ".settings.json", ".acquisition.csv"):
            shutil.copyfile(walked[0] / f"new/{view}{ending}", tmp_path / f"{other}{ending}")
    files = walked[0] / "study/model.prognofuse", walked[0] / "new_clinical.csv", tmp_path / "*"
    status, _, errors = run_command("predict", *files, "--out", tmp_path / "risks.csv")
    assert (status, f"({setting}): " in errors) == (2, True)
