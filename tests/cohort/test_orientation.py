"""Tables with a column for each patient, and tables whose ids have no header."""

import numpy as np
import pandas as pd
import pytest

from prognofuse.cohort import load_cohort
from prognofuse.cohort.reading.known.new_patients import read_new_patients
from prognofuse.settings import CohortSpec
from prognofuse.tables import Upload
from tests.cohort.patients import as_rows, assert_holds, findings, load, patients, refusal, save
from tests.cohort.test_forms import save_sheets

GENES = ["TP53", "EGFR", "MAX"]
CLEAN = patients().assign(**dict(zip(GENES, np.arange(180).reshape(3, 60) % 17 / 4, strict=True)))
CLINICAL = CLEAN.drop(columns=GENES)


def turned(frame, corner="gene"):
    rows = [list(column) for column in zip(*as_rows(frame), strict=True)]
    rows[0][0] = corner
    return rows


@pytest.mark.parametrize(
    ("own", "as_header"),
    [
        ("P{:03d}", "P{:03d}"),
        ("TCGA-A1-{:04d}", "TCGA.A1.{:04d}"),
        ("{}", "{}"),
        ("20{:03d}", "X20{:03d}"),
    ],
)
def test_headers_that_are_another_tables_ids(tmp_path, own, as_header):
    ids, headers = ([pattern.format(i + 1) for i in range(60)] for pattern in (own, as_header))
    genes = CLEAN.assign(patient_id=headers)[["patient_id", *GENES]][::-1]
    paths = (
        save(tmp_path / "a.csv", CLINICAL.assign(patient_id=ids)),
        save(tmp_path / "b.csv", turned(genes)),
    )
    assert_holds(load(*paths), CLEAN.assign(patient_id=ids))
    assert findings(*paths)["patients_in_columns"].details == {"source": "b.csv", "n_patients": 60}


def test_on_a_sheet_or_in_a_frame_with_annotations(tmp_path):
    genes = CLEAN.set_index("patient_id")[GENES].T.rename_axis("symbol")
    genes.insert(0, "Entrez_Gene_Id", [7157, 1956, 4149])
    book = save_sheets(tmp_path / "t.xlsx", {"clinical": CLINICAL, "genes": genes.reset_index()})
    assert_holds(load(book), CLEAN)
    assert_holds(load(CLINICAL, genes), CLEAN)


def test_a_single_table_whose_first_column_lists_the_outcome(tmp_path):
    frame = CLEAN[["patient_id", "sex", *CLEAN.columns.drop(["patient_id", "sex"])]]
    assert_holds(load(save(tmp_path / "t.csv", turned(frame, "patient_id"))), frame)


def test_a_saved_model_reads_them_too(tmp_path):
    trained = load(CLEAN)
    for frame in CLEAN, CLEAN[:1]:
        files = (
            save(tmp_path / "a.csv", frame.drop(columns=GENES)),
            save(tmp_path / "b.csv", turned(frame[["patient_id", *GENES]])),
        )
        new = read_new_patients([Upload(f.name, f.read_bytes()) for f in files], trained.columns)
        pd.testing.assert_frame_equal(new.frame, trained.frame[: len(frame)])
    spec = CohortSpec.parse(
        {"files": [save(tmp_path / "t.csv", turned(CLEAN))], "outcome": "outcome"}
    )
    assert_holds(load_cohort(spec, columns=trained.columns, target=trained.outcome.target), CLEAN)


def test_numbered_headers_of_a_table_with_ids_of_its_own_are_no_patients(tmp_path):
    clinical = save(tmp_path / "a.csv", CLINICAL.assign(patient_id=range(1, 61)))
    doses = pd.DataFrame(np.arange(3600).reshape(60, 60) % 7 / 2, columns=range(1, 61))
    doses.insert(0, "patient_id", range(1, 61))
    assert "patients_in_columns" not in findings(clinical, save(tmp_path / "b.csv", doses))
    other_ids = save(tmp_path / "b.csv", doses.assign(patient_id=CLEAN["patient_id"]))
    assert "do not match" in refusal(clinical, other_ids)


@pytest.mark.parametrize(("separator", "quote"), [("\t", '"'), ("\t", ""), (" ", '"'), (",", '"')])
def test_the_unheaded_first_column_of_r_is_the_id(tmp_path, separator, quote):
    rows = [
        [f"{quote}{c}{quote}" if c[:1].isalpha() else c or "NA" for c in row]
        for row in as_rows(CLEAN)
    ]
    rows[0] = rows[0][1:]
    (tmp_path / "t.txt").write_text("\n".join(map(separator.join, rows)), encoding="utf-8")
    assert_holds(load(tmp_path / "t.txt"), CLEAN)


def test_rows_that_a_decimal_comma_lengthens_are_still_refused(tmp_path):
    rows = "".join(f"P{i},{i % 2},3,{i}\n" for i in range(20))
    (tmp_path / "t.csv").write_text(f"code,outcome,x\n{rows}")
    assert "has 4 cells, but the header has 3" in refusal(tmp_path / "t.csv")
