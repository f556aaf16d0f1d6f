"""Manifests as people type them."""

import pandas as pd
import pytest

from prognofuse.errors import InputError
from prognofuse.extract.manifest import Entry, Patient, read_manifest


def read(path, text, encoding=None, **options):
    path.write_text(text, encoding=encoding or "utf-8")
    return read_manifest(path, ["image", "mask"], encoding=encoding, **options).patients


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("patient_id,image,mask\n007,影像/a b.nii,m.nii\n", None),
        ("\ufeffPatient ID;Image ;MASK;remark\r\n007; 影像\\a b.nii ;m.nii;x\r\n;;;\r\n", None),
        ('mask,patient_id,image\n./m.nii,007,"""影像\\a b.nii"""\n', "gbk"),
    ],
)
def test_paths_are_relative_to_the_manifest_however_typed(tmp_path, text, encoding):
    paths = {"image": tmp_path / "影像" / "a b.nii", "mask": tmp_path / "m.nii"}
    assert read(tmp_path / "list.csv", text, encoding) == (Patient("007", (Entry(paths),)),)


def test_a_workbook_with_numeric_ids_and_other_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "list.xlsx") as book:
        pd.DataFrame({"patient_id": [17], "age": [60]}).to_excel(book, sheet_name="a", index=False)
        rows = {"patient_id": [17, 18, 17], "dose": ["a", "b", "c"], "fractions": [25, None, 4]}
        pd.DataFrame(rows).to_excel(book, sheet_name="plans", index=False)
    manifest = read_manifest(tmp_path / "list.xlsx", ["dose"], optional=["fractions"], repeats=True)
    assert [(one.id, [entry.values for entry in one.entries]) for one in manifest.patients] == [
        ("17", [{"fractions": "25"}, {"fractions": "4"}]),
        ("18", [{}]),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("patient_id,image\nP1,a\n", 'has no column "mask".\nThe header row of a manifest must'),
        ("patient_id,image,mask\nP1,a,b\nP1,c,d\n", 'row 3, lists patient "P1" again.\nKeep one'),
        ("patient_id,image,mask\nP1,a,b\n,c,d\n", "row 3, has no patient_id.\nGive every row"),
        ("patient_id,image,mask\nP1,a,b\np1,c,d\n", 'has the ids "P1" and "p1", which differ only'),
        ("patient_id,image,mask,mask\nP1,a,b,c\n", 'has two columns named "mask".\nKeep one.'),
    ],
)
def test_an_unclear_manifest_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError) as refusal:
        read(tmp_path / "list.csv", rows)
    assert message in str(refusal.value)
