"""New files are read by the rules that were learnt."""

import numpy as np
import pandas as pd
import pytest

from prognofuse.cohort import load_cohort, read_new_patients
from prognofuse.errors import InputError
from prognofuse.outcomes.target import Target
from prognofuse.settings import CohortSpec
from tests.cohort.patients import as_rows, load, patients, save
from tests.cohort.test_forms import FORMS

CLEAN = patients()
TRAINED = load(CLEAN)


def read(columns, **frames):
    return read_new_patients([], columns, frames=frames)


@pytest.mark.parametrize("form", ["title", "units row", "totals row", "thousands points", "case"])
def test_forms_give_the_training_values(tmp_path, form):
    new = read_new_patients([save(tmp_path / "new.csv", FORMS[form], ";")], TRAINED.columns)
    pd.testing.assert_frame_equal(new.frame, TRAINED.frame)
    assert new.ids.tolist() == TRAINED.ids.tolist()


@pytest.mark.parametrize("n_rows", [1, 2, 3])
@pytest.mark.parametrize("first_column", [0, 1])
def test_every_small_file_reads_as_its_rows_did_in_training(tmp_path, n_rows, first_column):
    for start in range(0, 57, 3):
        part = slice(start, start + n_rows)
        path = save(tmp_path / "new.csv", CLEAN.iloc[part, first_column:-1])
        new = read_new_patients([path], TRAINED.columns)
        pd.testing.assert_frame_equal(new.frame, TRAINED.frame[part].reset_index(drop=True))


def test_one_row_of_dashes_and_gaps(tmp_path):
    columns = load(CLEAN.assign(protein=["-", "+", "±"] * 20, grade=["1", "2a", "2b"] * 20)).columns
    rows = [["ID", *columns], ["007", "-", "-", "", "52.5", "", "-", "1.0"]]
    new = read_new_patients([save(tmp_path / "new.csv", rows)], columns)
    assert as_rows(new.frame)[1] == ["", "", "", "52.5", "", "-", "1"]
    assert (new.ids.tolist(), new.unseen) == (["007"], {})


def test_unseen_categories_are_reported():
    new = read(TRAINED.columns, x=CLEAN[:2].assign(stage=["IV", "ii"]))
    assert new.unseen == {"stage": ["IV"]}
    assert as_rows(new.frame[["stage"]])[1:] == [["III"], ["II"]]


def test_a_word_does_not_retype_a_number():
    with pytest.raises(InputError, match='row 1, column "age": "old" is not a number'):
        read(TRAINED.columns, x=CLEAN[:1].assign(age="old"))


def test_an_absent_column_is_named():
    with pytest.raises(InputError) as caught:
        read(TRAINED.columns, x=CLEAN.rename(columns={"volume": "volumes"}))
    assert str(caught.value) == (
        'The model needs columns that the tables lack: "volume".\nDid you mean "volumes"? Add them '
        "under these headers. Cells may be empty where a value is not known."
    )


def test_a_shared_header_goes_by_view_or_by_its_neighbours():
    a = CLEAN[["patient_id", "age", "outcome"]].assign(mean=np.arange(60) / 7)
    b = CLEAN[["patient_id", "volume"]].assign(mean=np.arange(60) / -7)
    cohort = load(a, b)
    for frames in ({"b": b, "a": a}, {"june 1": b, "june 2": a}):
        pd.testing.assert_frame_equal(read(cohort.columns, **frames).frame, cohort.frame)
    with pytest.raises(InputError, match='lack: "a:mean", "b:mean"'):
        read(cohort.columns, both=a.assign(volume=1))


def test_everyone_in_any_table_gets_a_row():
    new = read(TRAINED.columns, x=CLEAN.iloc[:9, :3], y=CLEAN.drop(columns=["age", "sex"])[2:10])
    assert new.ids.tolist() == CLEAN["patient_id"][:10].tolist()
    assert new.frame["age"].isna().tolist() == [False] * 9 + [True]


def test_a_row_without_an_id_is_not_dropped_silently():
    with pytest.raises(InputError, match='row 4, column "patient_id" is empty'):
        read(TRAINED.columns, x=CLEAN.assign(patient_id=CLEAN["patient_id"].drop(3)))


def test_percentages_keep_the_scale_of_training():
    shares = load(CLEAN.assign(ki67=[0.1, 0.35] * 30)).columns
    assert read(shares, x=CLEAN[:1].assign(ki67="12%")).frame["ki67"][0] == 0.12
    points = load(CLEAN.assign(ki67=["10%", "35%"] * 30)).columns
    assert read(points, x=CLEAN[:1].assign(ki67="12%")).frame["ki67"][0] == 12
    with pytest.raises(InputError, match=r"could mean 0\.12% or 12%"):
        read(points, x=CLEAN[:1].assign(ki67=0.12))


def test_evaluation_uses_the_models_classes_and_rules():
    def evaluate(classes, labels):
        frame = CLEAN.assign(outcome=CLEAN["outcome"].map(labels), stage="IV", extra="?!")
        spec = CohortSpec(outcome="outcome")
        return load_cohort(
            spec, {"x": frame}, columns=TRAINED.columns, target=Target.of_classes(classes)
        )

    cohort = evaluate(("0", "1"), {0: "no", 1: "yes"})
    assert (cohort.outcome.classes, cohort.unseen) == (("0", "1"), {"stage": ["IV"]})
    assert (
        cohort.outcome.codes.tolist()
        == evaluate(("2", "1"), {0: 2, 1: 1}).outcome.codes.tolist()
        == TRAINED.outcome.codes.tolist()
    )
    with pytest.raises(InputError, match="--positive"):
        evaluate(("1", "0"), {0: "no", 1: "yes"})
