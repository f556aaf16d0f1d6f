"""The three commands, and the manual's walk-through."""

import gzip
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from PIL import Image, ImageColor

from prognofuse.extract.images.files import read_image
from prognofuse.extract.radiomics import RadiomicsSettings, radiomics_features
from tests.extract.plans import FRAME, NAME, NUMBER, stack, write_structures
from tests.extract.scans import ORIGIN, tumour, write_image, write_series
from tests.support import run_command, run_doc_examples

IMAGE, MASK = tumour()
BOX = stack(heights=[14, 16, 18], x=(-2.25, 1.25), y=(-4.5, 2.5))
RADIOMICS = "radiomics m.csv --jobs 1 --out "


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_series(Path("scan"), IMAGE)
    write_structures(Path("rs.dcm"), {"GTV": BOX, "Node": BOX[:2]})
    write_image("mask.nii.gz", MASK)
    Path("m.csv").write_text("patient_id,image,mask\nP1,scan,mask.nii.gz\n")


def extract(line, status=0):
    """All that the command printed."""
    found, printed, errors = run_command("extract", *shlex.split(line))
    assert found == status, errors
    return printed + errors


def refusal(line):
    return extract(line, status=2)


def holds_identifier(path):
    content = path.read_bytes()
    content = gzip.decompress(content) if path.suffix == ".gz" else content
    return any(secret.encode() in content for secret in (NAME[:5], NUMBER, FRAME))


def test_a_mixed_batch_keeps_the_good_rows_and_no_identifier():
    write_image("two.nrrd", MASK * np.where(IMAGE > 500, 2, 1))
    write_series(Path("Zhang"), IMAGE, series=5)
    write_series(Path("Zhang"), IMAGE + 1, series=6)
    Path("m.csv").write_text(
        "patient_id,image,mask,Label,structure,series\n"
        "007,scan,mask.nii.gz,,,\nB,scan,two.nrrd,1+2,,\nC,Zhang,rs.dcm,,gtv,6\n"
        "D,scan,two.nrrd,,,\nE,Zhang,mask.nii.gz,,,\nF,scan,two.nrrd,core,,\n"
    )

    printed = extract(RADIOMICS + "out/r.csv", status=2)

    table = pd.read_csv("out/r.csv", dtype={"patient_id": str}, index_col="patient_id")
    assert (list(table.index), table.shape[1]) == (["007", "B", "C"], 1781)
    assert table.loc["007"].tolist() == table.loc["B"].tolist()
    expected = [IMAGE[MASK].mean()] * 2 + [IMAGE[2:5, 4:11, 6:13].mean() + 1]
    assert table["original_firstorder_Mean"].tolist() == pytest.approx(expected)
    for reason in ("D: The mask has 2 labels", "E: The image folder mixes", 'holds "core"'):
        assert reason in printed
    assert not any(holds_identifier(path) for path in Path("out").rglob("*") if path.is_file())
    assert "3 already done" in extract(RADIOMICS + "out/r.csv", status=2)


def test_options_are_recorded_and_the_record_repeats_the_extraction():
    extract(
        RADIOMICS + "a.csv --image-types log，original --feature-classes GLCM,shape --sigmas 2 "
        "--bin-count 16 --normalize-scale 100 --resample 1.5 --interpolator linear "
        "--resegment -3,3 --resegment-mode sigma --force-2d"
    )
    extract(RADIOMICS + "b.csv --params a.settings.json")

    settings = RadiomicsSettings(
        image_types=["Original", "LoG"],
        features={"shape": [], "glcm": []},
        sigmas=[2.0],
        bin_count=16,
        normalize=True,
        normalize_scale=100,
        resample=[1.5] * 3,
        interpolator="sitkLinear",
        resegment_range=[-3, 3],
        resegment_mode="sigma",
        force_2d=True,
    )
    recorded = json.loads(Path("a.settings.json").read_bytes())["settings"]
    assert recorded == settings.model_dump(mode="json")
    row = pd.read_csv("a.csv", index_col=0).iloc[0].to_dict()
    assert row == pytest.approx(radiomics_features("scan", "mask.nii.gz", settings).features)
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_an_option_overrules_the_parameter_file():
    Path("p.yaml").write_text("imageType: {Original: {binCount: 4}}\nsetting: {binCount: 8}")

    extract(RADIOMICS + "a.csv --params p.yaml --bin-width 10")

    settings = RadiomicsSettings(**json.loads(Path("a.settings.json").read_bytes())["settings"])
    assert (settings.binning("Original"), settings.image_types) == ((10, None), ("Original",))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bin-width 5 --bin-count 5", "--bin-width and --bin-count exclude each other."),
        ("--bin-width 0", "--bin-width cannot be 0.0: it should be greater than 0."),
        ("--resample 1mm", '--resample takes numbers, but got "1mm".'),
        ("--feature-classes glmc", 'The feature class "glmc" is not implemented.\nChoose from'),
        ("--resegment 1,2,3", "--resegment cannot be [1.0, 2.0, 3.0]: it should have at most 2"),
        ("--sigmas 2 --image-types original", "--sigmas has no effect without LoG among the"),
        ("--interpolator linear", "--interpolator has no effect without --resample."),
    ],
)
def test_bad_options_are_refused_before_any_work(options, message):
    assert refusal(f"{RADIOMICS}a.csv {options}").startswith(message)
    assert not Path("a.details").exists()


def test_convert_keeps_voxels_and_positions_but_no_identifier():
    printed = extract("convert scan --out new/P1.nii.gz --mask rs.dcm --structure gtv")

    image, mask = sitk.ReadImage("new/P1.nii.gz"), sitk.ReadImage("new/P1_mask.nii.gz")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(image), IMAGE)
    assert image.TransformIndexToPhysicalPoint((2, 3, 4)) == tuple(np.add(ORIGIN, (1, 3, 8)))
    assert sitk.GetArrayFromImage(mask)[2:5, 4:11, 6:13].sum() == 147
    assert sitk.GetArrayFromImage(mask).sum() == 147
    assert "20 x 16 x 8 voxels of 0.5 x 1 x 2 mm" in printed
    assert [holds_identifier(path) for path in Path("new").iterdir()] == [False, False]
    assert holds_identifier(next(Path("scan").iterdir()))


def test_convert_names_the_files_in_full_however_long_their_paths():
    name = Path("a" * 40, "b" * 40, "P1")

    alone = extract(f"convert scan --out '{name}.nii'")
    both = extract(f"convert scan --out '{name}.nii.gz' --mask rs.dcm --structure gtv")

    assert f"Wrote {name}.nii: " in alone
    assert f"Wrote {name}.nii.gz and {name}_mask.nii.gz: " in both


def test_the_draft_is_the_largest_bright_part_in_the_box():
    image = IMAGE.copy()
    image[1, 1, 1] = image[0] = 600
    write_image("bright.nrrd", image)
    write_image("dark.nrrd", -image)

    printed = extract("draft-mask bright.nrrd --box 1:18,1:14,1:6 --out a.nii.gz")
    extract("draft-mask dark.nrrd --box 18-1，1-14，1-6 --out b.nii --dark --all-parts")

    np.testing.assert_array_equal(read_image(Path("a.nii.gz")).array, MASK)
    assert np.argwhere(read_image(Path("b.nii")).array != MASK).tolist() == [[1, 1, 1]]
    assert f"{MASK.sum() / 1000:.2f} cc" in printed
    assert "the largest of 2 parts" in printed
    assert "--dark" not in printed
    assert "with --dark" in extract("draft-mask dark.nrrd --box 1:18,1:14,1:6 --out c.nii")
    from_orange = np.abs(np.array(Image.open("a.png"), int) - ImageColor.getrgb("#ff6a00"))
    assert (from_orange.max(axis=2) < 0.2 * 255).sum() > 500


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("convert scan --out mask.nii.gz", '"mask.nii.gz" already exists.'),
        ("convert scan --out a.png", '"a.png" must end in .nii.gz or .nii.'),
        ("convert nowhere --out a.nii", '"nowhere" does not exist.'),
        ("convert scan --out m.csv/a.nii", "Cannot write"),
        ("convert scan --out a.nii --structure GTV", "--structure needs the file that holds it."),
        ("draft-mask scan --box 1:9,1:9,1:5 --out mask.nii.gz", '"mask.nii.gz" already exists.'),
        ("draft-mask scan --box 1,9,1,9 --out a.nii", "--box takes the first and last column"),
        ("draft-mask scan --box 1:9,1:9,1:8 --out a.nii", "The box ends at slice 8, but the"),
        ("draft-mask mask.nii.gz --box 0:1,0:1,0:1 --out a.nii", "All voxels in the box have"),
    ],
)
def test_bad_requests_change_no_file(line, message):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}

    assert refusal(line).startswith(message)
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_the_manual_leads_from_dicom_to_an_iabc_del_report(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Each worker would import and compile anew.
    # A rough tumour and old age each worsen recovery by a grade, and each scan serves a young
    # and an old patient. So no column passes an AUC of 5/6 for any grade, short of a leak.
    # One view alone can expect a mean AUC of 0.72, and both together tell the grade exactly.
    ids = [f"P{number:03}" for number in range(1, 61)]
    rough, old = np.tile([0, 0, 1, 1], 15), np.tile([0, 1], 30)
    for row, name in enumerate(ids):
        image, mask = tumour(row // 2, roughness=20 + 50 * rough[row])
        write_series(Path("scans", name), image)
        Path("masks").mkdir(exist_ok=True)
        if row:  # The walk-through drafts the first patient's mask.
            write_image(f"masks/{name}.nii.gz", mask)
    paths = {"image": [f"scans/{n}" for n in ids], "mask": [f"masks/{n}.nii.gz" for n in ids]}
    pd.DataFrame({"patient_id": ids, **paths}).to_csv("manifest.csv", index=False)
    age = np.random.default_rng(0).integers(45, 55, len(ids)) + 30 * old
    outcome = np.array(["good", "moderate", "poor"])[rough + old]
    clinical = pd.DataFrame({"patient_id": ids, "age": age, "recovery": outcome})
    clinical.to_csv("clinical.csv", index=False)

    def vouch(line):  # Patients who share a scan are rightly taken for copies of each other.
        return f"{line} --keep patient_id" if "study.toml" in line else line

    run_doc_examples("docs/radiomics.md", tmp_path, vouch)

    assert pd.read_csv("radiomics.csv").shape == (60, 1782)
    assert "improved bee colony" in Path("results/report.html").read_text(encoding="utf-8")
    results = json.loads(Path("results/results.json").read_bytes())
    assert results["models"]["iabc-del"]["auc"]["estimate"] > 0.8
    # Age alone may reach that by luck. Shuffling a view that is used costs about 0.4.
    drops = {view["name"]: view["auc_drop"]["mean"] for view in results["explanation"]["views"]}
    assert drops["radiomics"] > 0.25
