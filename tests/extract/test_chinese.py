"""With --language zh, no `extract` command prints English."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.chinese import english_in
from tests.extract.plans import stack, write_dose, write_structures
from tests.extract.scans import tumour, write_image, write_series
from tests.support import run_command

IMAGE, MASK = tumour()
COARSE = {"spacing": (10.0, 10.0), "frames": range(-30, 31, 10)}
DOSE = "dose plans.csv --structure rectum --out dose.csv --jobs 1 --no-pictures"
RADIOMICS = "radiomics scans.csv --out scan.csv --jobs 1 --feature-classes firstorder"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """One patient for each batch command, who succeeds with a note."""
    monkeypatch.chdir(tmp_path)
    write_dose(Path("beam"), lambda x, y, z: 45, beam=1, **COARSE)
    box = stack(heights=[14, 16, 18], x=(-2.25, 1.25), y=(-4.5, 2.5))
    write_structures(Path("rs"), {"Rectum": stack(), "GTV": box})
    write_series(Path("scan"), IMAGE, LossyImageCompression="01")
    write_image("mask.nii", MASK)
    Path("plans.csv").write_text("patient_id,dose,structures,fractions\nP1,beam,rs,\n")
    Path("scans.csv").write_text("patient_id,image,mask,label\nP1,scan,mask.nii,\n")


def in_chinese(line):
    """The exit status and all that was printed, which must hold no English."""
    status, printed, errors = run_command("extract", *line.split(), "--language", "zh")
    assert not english_in(printed + errors), printed + errors
    return status, printed + errors


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (DOSE, ["提示（患者 P1）：剂量按射野分别导出", "1例患者，1,171个特征"]),
        (RADIOMICS, ["提示（患者 P1）：图像经过有损压缩", "1例患者，342个特征"]),
        ("convert scan --out a.nii --mask rs --structure gtv", ["有损压缩", "矩阵 20 x 16 x 8"]),
        ("draft-mask scan --box 1:18,1:14,1:6 --out a.nii --dark", ["去掉 --dark", "只是初稿"]),
    ],
)
def test_a_good_run(line, expected):
    status, printed = in_chinese(line)
    assert status == 0
    assert [text for text in expected if text not in printed] == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"{DOSE} --eqd2 0", "须大于 0"),
        (f"{DOSE} --fractions 0", "须为 1 至 200 的整数"),
        (f"{DOSE} --metric hottest", "无法识别“hottest”"),
        (f"{DOSE} --levels 1:9000:1", "9,000个剂量水平"),
        (f"{DOSE} --out plans.csv", "清单本身"),
        (f"{DOSE} --out scans.csv", "不是本命令生成的"),
        (DOSE.replace("plans", "scans"), "缺少“dose”、“structures”列"),
        (f"{RADIOMICS} --bin-width 0", "--bin-width 不能为 0.0：应大于 0"),
        (f"{RADIOMICS} --resample 1,1", "请依次给出 x、y、z 三个方向的体素大小"),
        (f"{RADIOMICS} --resample 1mm", "不要带单位"),
        (f"{RADIOMICS} --image-types lbp", "不支持图像类型“lbp”"),
        (f"{RADIOMICS} --params absent.yaml", "文件或文件夹不存在"),
        (f"{RADIOMICS} --params broken.yaml", "第2行不符合 YAML 格式"),
        (f"{RADIOMICS} --params wavelet.yaml", "参数文件“wavelet.yaml”有误：没有名为“coif”的小波"),
        ("convert scan --out mask.nii", "已存在"),
        ("convert scan --out plans.csv/a.nii", "无法写入"),
        ("convert scan --out a.nii --series 9", "没有序列号为 9 的序列"),
        ("convert scan --out a.nii --mask scan", "结构文件夹中没有 RTSTRUCT 文件"),
        ("convert scan --out a.nii --mask rs", "有多个结构符合：“Rectum”、“GTV”"),
        ("draft-mask scan --box 1,9 --out a.nii", "起止列、起止行和起止层面"),
        ("draft-mask scan --box 1:9,1:9,1:8 --out a.nii", "图像的层号只有 0 至 7"),
        ("draft-mask plans.csv --box 1:9,1:9,1:5 --out a.nii", "无法读取这种格式的图像"),
    ],
)
def test_a_bad_request(line, expected):
    Path("broken.yaml").write_text("setting:\n\tbinWidth: 25")
    Path("wavelet.yaml").write_text("setting: {wavelet: coif}")
    status, printed = in_chinese(line)
    assert status == 2
    assert expected in printed


@pytest.mark.parametrize(
    ("line", "reasons"),
    [
        (
            DOSE,
            {
                "A,rs,rs,": "剂量文件应为 RTDOSE 文件",
                "B,short,rs,": "（头侧超出 4 mm）",
                "C,beam,rs,\nC,beam,rs,": "第1个与第2个剂量文件是同一个剂量",
                "D,beam,rs,\nD,absent,rs,": "该患者第2行的“dose”列所填的路径不存在",
                "E,beam,rs,many": "“fractions”列须为",
            },
        ),
        (
            RADIOMICS,
            {
                "A,scan,many.nii,": "标签过多",
                "B,scan,mask.nii,2": "掩膜中没有标签2",
                "C,scan,plans.csv,": "无法读取这种格式的掩膜",
                "D,narrow.nii,mask.nii,": "请改用 --bin-width 0.1 或 --bin-count 32",
                "E,scan,,": "清单的“mask”列为空",
            },
        ),
    ],
)
def test_patients_who_fail(line, reasons):
    write_dose(Path("short"), lambda x, y, z: 45, frames=range(-30, 5, 2))
    write_image("many.nii", IMAGE)
    write_image("narrow.nii", (IMAGE / 100).astype(np.float32))
    _, manifest, *_ = line.split()
    with Path(manifest).open("a") as rows:
        rows.write("\n".join(reasons))

    status, printed = in_chinese(line)

    assert status == 2
    assert "6例患者中有5例提取失败" in printed
    (failures,) = Path().glob("*.details/_failures.csv")
    for written, reason in zip(pd.read_csv(failures)["reason"], reasons.values(), strict=True):
        assert reason in printed
        assert reason in written


def test_a_missing_modality_is_called_unknown_in_chinese():
    (path,) = write_series(Path("scan"), IMAGE[:1], series=2, Modality="")

    assert "序列 2（未知，1个文件）" in in_chinese("convert scan --out a.nii")[1]
    assert "（Modality）为未知" in in_chinese(f"convert scan --out a.nii --mask {path}")[1]


def test_a_resumed_run_speaks_the_present_language_and_writes_english_unless_asked(monkeypatch):
    def written():
        return pd.read_csv("dose.details/_notes.csv")["note"].item()

    english = "The dose comes beam by beam, in 1 file. Check that no beam is missing."
    chinese = "剂量按射野分别导出，共1个文件，请确认没有遗漏射野。"
    assert english in run_command("extract", *DOSE.split())[1]
    kept = {name: Path(name).read_bytes() for name in ("dose.csv", "dose.settings.json")}

    monkeypatch.setenv("LANGUAGE", "zh_CN")
    _, printed, _ = run_command("extract", *DOSE.split())
    assert "其中1例此前已完成" in printed
    assert chinese in printed
    assert written() == english

    in_chinese(DOSE)
    assert written() == chinese
    assert {name: Path(name).read_bytes() for name in kept} == kept
