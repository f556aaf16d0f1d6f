"""Codes and encodings in SPSS, Stata and SAS files, alone and beside text files."""

import struct

import numpy as np
import pyreadstat
import pytest

from tests.cohort.patients import assert_holds, findings, load, patients, refusal, save

CLEAN = patients().rename(columns={"白蛋白[g/dL]": "albumin"})
CHINESE = CLEAN.assign(sex=CLEAN["sex"].map({"female": "女性", "male": "男性"}))
WRITERS = {".sav": pyreadstat.write_sav, ".dta": pyreadstat.write_dta}


def write(path, frame, **options):
    WRITERS[path.suffix](frame, str(path), **options)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    ("code", "label", "expected"),
    [
        (77, "Refused", np.nan),
        (8, "Don't know", np.nan),
        (98, "keine Angabe", np.nan),
        (-9, "lost in the post", np.nan),
        (88, "None", 0),
        (99, "99 or more", 99),
        (0, "never", 0),
        (21, "a pack and more", 21),
    ],
)
def test_a_labelled_code_among_measurements(tmp_path, suffix, code, label, expected):
    amounts = np.resize(np.arange(1.0, 8), 60) + 13 * (np.arange(60) % 2)
    frame = CLEAN.assign(smoked=np.r_[code, amounts[1:]])
    path = write(tmp_path / f"t{suffix}", frame, variable_value_labels={"smoked": {code: label}})
    np.testing.assert_equal(load(path).frame["smoked"].to_numpy(), np.r_[expected, amounts[1:]])
    assert ("labelled_codes" in findings(path)) == (expected != code)


def test_a_count_with_few_values_and_many_codes_stays_a_count(tmp_path):
    labels = {"births": {7: "Refused", 8: "Not asked", 9: "Don't know"}}
    frame = CLEAN.assign(births=[0, 1, 7, 8, 9] * 12)
    cohort = load(write(tmp_path / "t.sav", frame, variable_value_labels=labels))
    np.testing.assert_equal(cohort.frame["births"].to_numpy()[:5], [0, 1, np.nan, np.nan, np.nan])


def test_extended_missing_values_are_empty_whatever_their_label(tmp_path):
    frame = CLEAN.assign(code=np.resize([1.0, 2, np.nan], 60))
    labels = {"code": {1: "left", 2: "right", 2_147_483_622: "moved away"}}  # Stata's .a
    frame.to_stata(tmp_path / "t.dta", write_index=False, version=118, value_labels=labels)
    plain, tagged = (struct.pack("<Q", 0x7FE0_0000_0000_0000 + (n << 40)) for n in (0, 1))
    data = (tmp_path / "t.dta").read_bytes()
    assert plain in data
    (tmp_path / "t.dta").write_bytes(data.replace(plain, tagged))
    expected = CLEAN.assign(code=["left", "right", None] * 20)
    assert_holds(load(tmp_path / "t.dta"), expected)


def test_special_missing_values_of_sas_are_empty(tmp_path):
    pyreadstat.write_xport(CLEAN, str(tmp_path / "t.xpt"))
    data = (tmp_path / "t.xpt").read_bytes()
    assert b"." + bytes(7) in data
    (tmp_path / "t.xpt").write_bytes(data.replace(b"." + bytes(7), b"R" + bytes(7)))
    assert_holds(load(tmp_path / "t.xpt"), CLEAN)


@pytest.mark.parametrize("own", ["t.sav", "t.dta", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("other", ["gbk", "utf-16-le", "utf-16"])
def test_a_file_that_declares_its_encoding_keeps_it(tmp_path, own, other):
    first = CHINESE.drop(columns="stage")
    if own.startswith("t."):
        path = write(tmp_path / own, first)
    else:
        path = save(tmp_path / "t.csv", first, encoding=own)
    stages = CHINESE[["patient_id", "stage"]].rename(columns={"stage": "分期"})
    cohort = load(path, save(tmp_path / "b.csv", stages, encoding=other), encoding=other)
    assert_holds(cohort, CHINESE.rename(columns={"stage": "分期"}))


@pytest.mark.parametrize("suffix", WRITERS)
def test_an_old_file_that_declares_none_is_never_garbled(tmp_path, suffix):
    frame = CLEAN.assign(sex=CLEAN["sex"].map({"female": "FEMA", "male": "MALE"}), side=[1, 2] * 30)
    options = {"variable_value_labels": {"side": {1: "Lq", 2: "right"}}}
    path = write(
        tmp_path / f"t{suffix}", frame, **options, **({"version": 13} if suffix == ".dta" else {})
    )
    data = path.read_bytes().replace(struct.pack("<i", 65001), struct.pack("<i", 2))
    for mark, text in ("FEMA", "女性"), ("MALE", "男性"), ("Lq", "左"):
        data = data.replace(mark.encode(), text.encode("gbk"))
    path.write_bytes(data)
    assert_holds(load(path, encoding="gbk"), CHINESE.assign(side=["左", "right"] * 30))
    for encoding in None, "utf-16":
        assert "does not say how its text is encoded" in refusal(path, encoding=encoding)
    assert "There is no encoding" in refusal(path, encoding="chinese windows")


def test_an_old_file_of_plain_letters_needs_no_encoding(tmp_path):
    assert_holds(load(write(tmp_path / "t.dta", CLEAN, version=13), encoding="utf-16"), CLEAN)
