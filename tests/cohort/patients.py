"""A small, clean study, and ways to save and compare it."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from prognofuse.cohort import check_cohort, load_cohort
from prognofuse.errors import InputError
from prognofuse.settings import CohortSpec
from prognofuse.tables.values.text import cell_text


def patients(n=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "patient_id": [f"P{i:03d}" for i in rng.permutation(n)],
            "age": rng.integers(30, 85, n).astype(float),
            "sex": rng.choice(["female", "male"], n),
            "白蛋白[g/dL]": rng.normal(4, 0.4, n).round(2),
            "volume": rng.lognormal(7, 1, n).round(1),
            "stage": rng.choice(["I", "II", "III"], n),
            "outcome": rng.permutation(np.arange(n) % 3 == 0).astype(int),
        }
    )
    frame.loc[[3, 9], "volume"] = np.nan
    frame.loc[[5], "stage"] = None
    return frame


def as_rows(frame):
    """The header and the cells, as text."""
    cells = frame.astype(object).where(frame.notna(), None).to_numpy()
    return [list(frame.columns), *([cell_text(cell) for cell in row] for row in cells)]


def save(path, rows, separator=",", line_end="\n", before="", encoding="utf-8", **style):
    if isinstance(rows, pd.DataFrame):
        rows = as_rows(rows)
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end, **style).writerows(rows)
    path.write_bytes((before + text.getvalue()).encode(encoding))
    return path


def load(*tables, outcome="outcome", **options):
    """A cohort from paths, or from data frames, which are named a, b, c."""
    files = [table for table in tables if not isinstance(table, pd.DataFrame)]
    frames = dict(zip("abc", (t for t in tables if isinstance(t, pd.DataFrame)), strict=False))
    return load_cohort(CohortSpec.parse({"files": files, "outcome": outcome, **options}), frames)


def refusal(*tables, **options):
    with pytest.raises(InputError) as caught:
        load(*tables, **options)
    return str(caught.value)


def findings(*tables, **options):
    return {found.code: found for found in check_cohort(load(*tables, **options))}


def stops(*tables, **options):
    return {c for c, found in findings(*tables, **options).items() if found.severity == "stop"}


def assert_holds(cohort, frame):
    """The cohort has exactly the patients and values of a clean frame, and nobody was left out."""
    assert cohort.ids.tolist() == frame["patient_id"].tolist()
    assert cohort.outcome.codes.tolist() == frame["outcome"].tolist()
    assert cohort.flow.exclusions == ()
    expected = frame.drop(columns=["patient_id", "outcome"])
    assert list(cohort.frame) == list(expected)
    for name, column in expected.items():
        if column.dtype.kind in "if":
            np.testing.assert_allclose(cohort.frame[name], column, rtol=1e-12, err_msg=name)
        else:
            assert cohort.frame[name].dtype == "category"
            assert as_rows(cohort.frame[[name]]) == as_rows(expected[[name]])
