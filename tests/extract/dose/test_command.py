"""`prognofuse extract dose`, and the manual's way from plans to a report."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from prognofuse.predictor import load_model
from tests.extract.plans import (
    FRAME,
    NAME,
    NUMBER,
    circle,
    stack,
    write_dose,
    write_plan,
    write_structures,
)
from tests.support import run_command, run_doc_examples

COARSE = {"spacing": (10.0, 10.0), "frames": range(-30, 31, 10)}


@pytest.fixture
def extract(tmp_path):
    """Runs the command on rows of a manifest whose files lie in a folder named after a patient."""
    folder = tmp_path / NAME
    write_dose(folder / f"RD.{FRAME}.dcm", lambda x, y, z: 45, **COARSE)
    write_dose(folder / "boost", lambda x, y, z: 28, plan="1.2.3", **COARSE)
    write_dose(folder / "relative", lambda x, y, z: 1, DoseUnits="RELATIVE", **COARSE)
    write_structures(folder / "RS", {"RECTUM": stack()})
    write_structures(folder / "odd", {"[red]\x1b[2JBody": stack()})

    def run(rows, *options):
        text = "patient_id,dose,structures,fractions\n" + "\n".join(rows).replace("@", f"{NAME}/")
        (tmp_path / "plans.csv").write_text(text.replace("RD", f"RD.{FRAME}.dcm"))
        files = [str(tmp_path / "plans.csv"), "--out", str(tmp_path / "out" / "dose.csv")]
        return run_command("extract", "dose", *files, "--structure=rectum", *options)

    return run


def test_a_batch_with_bad_patients_keeps_the_good_and_names_nobody(tmp_path, extract):
    rows = ["001,@RD,@RS,25", "002,@relative,@RS,25", "003,@RD,@odd,25", "001,@boost,,4"]
    rows += ["004,@RD,@RS,many", "005,@absent,@RS,", "006,@RD,@RS,", "006,@boost,@odd,"]
    status, printed, errors = extract(rows, "--eqd2", "3", "--jobs", "1")
    assert status == 2
    out = tmp_path / "out"
    table = pd.read_csv(out / "dose.csv", dtype={"patient_id": str})
    assert table[["patient_id", "D2.0cc"]].to_numpy().tolist() == [["001", 99.2]]
    failures = pd.read_csv(out / "dose.details" / "_failures.csv")["reason"]
    starts = ["The dose file is in relative", "No structure is named", 'Column "fractions" must']
    starts += ['The path in column "dose"', "The patient's rows name different structure files"]
    for reason, start in zip(failures, starts, strict=True):
        assert reason.startswith(start)
        assert start in errors
    assert "[red] [2JBody" in errors

    assert np.std(Image.open(out / "dose.details" / "001.png")) > 0.1 * 255
    curve = pd.read_csv(out / "dose.details" / "001.dvh.csv", index_col="dose_gy")
    assert curve["volume_cc"][[0, 99.2, 99.3]].tolist() == [8, 8, 0]
    assert json.loads((out / "dose.settings.json").read_text())["settings"]["alpha_beta"] == 3
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for identifier in (NAME, NUMBER, FRAME):
        assert identifier.encode() not in written + (printed + errors).encode()


def test_parallel_jobs_give_the_same_table_and_a_rerun_skips(tmp_path, extract):
    rows, table = ["A,@RD,@RS,", "B,@boost,@RS,"], tmp_path / "out" / "dose.csv"
    assert extract(rows, "--jobs=2", "--no-pictures")[0] == 0
    parallel = table.read_bytes()
    _, again, _ = extract(rows, "--jobs=1", "--no-pictures")
    assert "2 patients (2 already done, skipped), 1,171 features" in again
    assert "skipped" not in extract(rows, "--jobs=1", "--no-pictures", "--fractions=5")[1]
    assert table.read_bytes() == parallel


QUICK = ("--jobs=1", "--no-pictures", "--no-map")


def test_each_row_says_what_was_measured(tmp_path, extract):
    write_structures(tmp_path / NAME / "other", {"Bladder": stack()})
    rows = ["A,@RD,@RS,25", "A,@boost,,4", "B,@RD,@other,"]
    for _ in ("first", "resumed"):
        assert extract(rows, "--structure=bladder", "--geud", "-10", *QUICK)[0] == 0
        table = pd.read_csv(tmp_path / "out" / "dose.csv", keep_default_na=False)
        said = table.filter(like="diagnostics_").to_numpy().tolist()
        assert said == [["RECTUM", "25 + 4"], ["Bladder", ""]]
    assert table["gEUD_a_minus10"].tolist() == [73, 45]


def test_a_plan_that_is_exported_later_redoes_its_patient(tmp_path, extract):
    def means():
        _, printed, _ = extract(
            ["A,@RD,@RS,", "B,@boost,@RS,"], "--eqd2=3", "--fractions=25", *QUICK
        )
        return pd.read_csv(tmp_path / "out" / "dose.csv")["Dmean"].tolist(), printed

    assert means()[0] == [43.2, 23.072]
    write_plan(tmp_path / NAME / "RP", 4, plan="1.2.3")
    again, printed = means()
    assert again == [43.2, 56]
    assert "1 already done" in printed


def test_a_dose_of_another_patient_is_noted_without_naming_either(tmp_path, extract):
    other = {"PatientID": "MRN1111", "PatientName": "Li^Hidden"}
    write_dose(tmp_path / NAME / "other", lambda x, y, z: 45, **other, **COARSE)
    _, printed, errors = extract(["A,@RD,@RS,", "B,@other,@RS,"], *QUICK)
    notes = pd.read_csv(tmp_path / "out" / "dose.details" / "_notes.csv")
    assert notes["patient_id"].tolist() == ["B"]
    assert "patient id" in notes["note"].item().lower()
    for identifier in (NAME, NUMBER, *other.values()):
        assert identifier not in printed + errors + notes["note"].item()


def test_a_table_does_not_mix_physical_and_effective_doses(tmp_path, extract):
    write_dose(tmp_path / NAME / "eqd2", lambda x, y, z: 43, DoseType="EFFECTIVE", **COARSE)
    rows = ["A,@RD,@RS,", "B,@eqd2,@RS,", "C,@boost,@RS,"]
    assert extract(rows, *QUICK)[0] == 2
    assert pd.read_csv(tmp_path / "out" / "dose.csv")["patient_id"].tolist() == ["A", "C"]
    assert extract(rows, "--as-listed", *QUICK)[0] == 0


def test_the_bounds_of_a_sliver_are_saved(tmp_path, extract):
    write_structures(tmp_path / NAME / "edge", {"Rectum": stack(x=(15.2, 35.2))})
    assert extract(["A,@RD,@edge,"], *QUICK)[0] == 0
    bounds = pd.read_csv(tmp_path / "out" / "dose.details" / "A.bounds.csv", index_col="measure")
    assert bounds.loc["Dmean"].tolist() == pytest.approx([45, 0.99 * 45, 45], abs=0.02)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        (None, "does not hold the settings of a dose table"),
        ({"alpha_beta": -3}, "above 0"),
        ({"contour_rule": "union"}, "contour_rule"),
        ({"alpha_betta": 3}, "alpha_betta"),
    ],
)
def test_a_wrong_settings_file_is_refused(tmp_path, extract, settings, problem):
    record = {"format": 1, "command": "extract dose"}
    record["settings"] = {"structure": ["Rectum"]} | (settings or {})
    (tmp_path / "old.json").write_text(json.dumps(record) if settings else "patient_id,D2cc")
    status, _, errors = extract(["A,@RD,@RS,"], "--params", str(tmp_path / "old.json"))
    assert status == 2
    assert problem in errors


def test_no_table_is_written_if_everyone_fails(tmp_path, extract):
    status, _, errors = extract(["A,@RS,@RS,"])
    assert status == 2
    assert "1 of 1 failed and no table was written" in errors
    assert not (tmp_path / "out" / "dose.csv").exists()
    extract(["A,@RD,@RS,"], "--jobs=1", "--no-pictures")
    assert "dose.csv is unchanged: it is from an earlier run." in extract(["A,@RS,@RS,"])[2]


def test_the_manual_goes_from_plans_to_an_h_mcf_report(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Starting workers costs more than it saves.
    rng = np.random.default_rng(0)
    # Of the 16 with toxicity, 14 had a hot plan, and two had the same plans as the 16 without.
    # So no column passes an AUC of 15/16, short of a leak, and ranking hot plans first gives 14/16.
    ids, toxic = [f"P{number:02}" for number in range(1, 33)], np.repeat([1, 0], 16)
    peaks = np.concatenate([rng.uniform(68, 76, 14), np.full(18, 55)])
    radii = np.tile([10, 13], 16)
    for patient, peak, radius in zip(ids, peaks, radii, strict=True):
        folder = tmp_path / "plans" / patient
        write_dose(folder / "RD.dcm", lambda x, y, z, peak=peak: peak - y - z**2 / 30, **COARSE)
        rectum = stack(circle, range(-18, 19, 6), radius=radius, points=24)
        write_structures(folder / "RS.dcm", {"直肠" if patient == "P03" else "RECTUM": rectum})
    files = {"dose": "RD.dcm", "structures": "RS.dcm"}
    plans = {column: [f"plans/{one}/{name}" for one in ids] for column, name in files.items()}
    pd.DataFrame({"patient_id": ids} | plans).to_csv(tmp_path / "plans.csv", index=False)
    clinical = {"patient_id": ids, "age": 50 + rng.permutation(32), "toxicity": toxic}
    clinical["diabetes"] = rng.choice(["yes", "no"], 32)
    pd.DataFrame(clinical).to_csv(tmp_path / "clinical.csv", index=False)

    few_trees = "--models h-mcf --set h-mcf.n_trees=20"
    run_doc_examples(
        "docs/dose.md", tmp_path, lambda line: line.replace("--models h-mcf", few_trees)
    )

    assert len(list(tmp_path.glob("dose.details/*.png"))) == 32
    assert (tmp_path / "rectum" / "report.html").stat().st_size > 10_000
    hottest = pd.read_csv(tmp_path / "dose.csv")["Dmax"].to_numpy()
    assert hottest == pytest.approx(peaks + radii, abs=0.05)
    risks = pd.read_csv(tmp_path / "rectum" / "predictions.csv")
    assert (sorted(risks["patient_id"]), set(risks["model"])) == (ids, {"h-mcf"})
    model = load_model(tmp_path / "rectum" / "model.prognofuse")
    assert "dose" in {column.view for column in model.columns.values()}
    assert not [name for name in model.columns if "diagnostics" in name]
    results = json.loads((tmp_path / "rectum" / "results.json").read_bytes())
    assert results["models"]["h-mcf"]["auc"]["estimate"] > 0.8  # Only the dose tells.
