"""Lengths of time are numbers, in a unit that is stated."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.cohort.reading.known.new_patients import read_new_patients
from prognofuse.tables.values.numeric.durations import parse_duration
from prognofuse.tables.values.text import cell_text
from tests.cohort.patients import findings, load, patients, refusal, save

CLEAN = patients()[["patient_id", "age", "outcome"]]
HOURS = np.resize([1.5, 5.25, 30.5, 0.75, 12, 24], 60)
STAYS = pd.to_timedelta(HOURS, unit="h")


def spelt(pattern):
    return [pattern.format(int(hours), int(hours % 1 * 60)) for hours in HOURS]


def in_workbook(path, number_format):
    book = openpyxl.Workbook()
    book.active.append([*CLEAN, "icu"])
    for row, hours in zip(CLEAN.to_numpy().tolist(), HOURS, strict=True):
        book.active.append([*row, hours / 24])
        book.active.cell(book.active.max_row, 4).number_format = number_format
    book.save(path)
    return path


def assert_hours(source, column="icu", **options):
    cohort = load(source, **options)
    np.testing.assert_allclose(cohort.frame[column], HOURS)
    note = str(findings(source, **options)["durations"].message)
    assert f'Lengths of time in "{column}" were read as hours.' in note


def test_stored_durations(tmp_path):
    CLEAN.assign(icu=STAYS).to_parquet(tmp_path / "t.parquet")
    CLEAN.assign(icu=STAYS).to_csv(tmp_path / "t.csv", index=False)
    seconds = CLEAN.assign(icu=HOURS * 3600)
    pyreadstat.write_sav(seconds, str(tmp_path / "t.sav"), variable_format={"icu": "TIME8"})
    in_workbook(tmp_path / "t.xlsx", "[h]:mm")
    for source in CLEAN.assign(icu=STAYS), *tmp_path.iterdir():
        assert_hours(source)


@pytest.mark.parametrize("pattern", ["{}:{:02d}:00", "{}h {}min", "{}小时{}分", "PT{}H{}M"])
def test_typed_durations(pattern):
    assert_hours(CLEAN.assign(icu=spelt(pattern)))


def test_a_clock_is_a_length_of_time_only_if_the_header_or_the_user_says_so(tmp_path):
    clocks = spelt("{}:{:02d}")
    assert_hours(CLEAN.assign(手术时长=clocks), "手术时长")
    assert [(c.name, c.code) for c in load(CLEAN.assign(time_of_day=clocks)).left_out] == [
        ("time_of_day", "date")
    ]
    assert_hours(in_workbook(tmp_path / "t.xlsx", "h:mm"), types={"icu": "number"})


def test_the_headers_unit_holds_and_settles_bare_numbers():
    cells = [90, *spelt("{}h {}min")[1:]]
    np.testing.assert_allclose(load(CLEAN.assign(icu_min=cells)).frame["icu_min"], HOURS * 60)
    assert '"90" stands among lengths of time' in refusal(CLEAN.assign(icu=cells))


def test_new_patients_are_read_in_the_models_unit(tmp_path):
    columns = load(CLEAN.assign(icu=STAYS)).columns
    new = save(
        tmp_path / "new.csv", CLEAN[:4].assign(icu=["5 days 0:00:00", "2:30", "90 min", "7"])
    )
    assert read_new_patients([new], columns).frame["icu"].tolist() == [120, 2.5, 1.5, 7]


@pytest.mark.parametrize(
    ("header", "option", "unit", "in_days"),
    [
        ("followed", None, "days", 1),
        ("followed", "months", "months", 365.25 / 12),
        ("years_followed", None, "years", 365.25),
        ("followed (h)", None, "hours", 1 / 24),
    ],
)
def test_a_duration_is_the_follow_up_time(header, option, unit, in_days):
    days = np.arange(1, 61) * 30.5
    frame = CLEAN.assign(**{header: pd.to_timedelta(days, unit="D")})
    cohort = load(frame, time=header, unit=option, horizon=900 / in_days)
    np.testing.assert_allclose(cohort.outcome.time, days / in_days)
    (note,) = (found for found in cohort.findings if found.code == "durations")
    assert str(note.message).endswith(f"were read as {unit}.")


@settings(max_examples=100, derandomize=True)
@given(st.timedeltas(dt.timedelta(days=-400), dt.timedelta(days=40_000)))
def test_any_stored_duration_keeps_its_length(duration):
    assert parse_duration(cell_text(duration)) == (
        pytest.approx(duration.total_seconds(), abs=1e-6),
        True,
    )
