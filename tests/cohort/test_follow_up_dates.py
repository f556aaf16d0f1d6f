"""Follow-up from the dates of the start, the event and the last contact."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from prognofuse.messages import Fix
from prognofuse.study.inspect import inspect
from prognofuse.tables import Table
from tests.cohort.followed import DATES, MONTH, as_dates, history, problem
from tests.cohort.patients import load, save

TRUTH = history(120)
TABLE = as_dates(TRUTH)
COLUMNS = ["surgery", "relapsed", "last_seen"]
EVENT, FREE = (int(np.argmax(TRUTH["status"] == status)) for status in (1, 0))
NO_STATUS = {key: value for key, value in DATES.items() if key != "outcome"}


def written(form="%Y-%m-%d", blank=""):
    return TABLE.assign(**{name: TABLE[name].dt.strftime(form).fillna(blank) for name in COLUMNS})


def changed(row, **cells):
    frame = written().astype(object)
    frame.loc[row, list(cells)] = list(cells.values())
    return frame


def assert_true(cohort):
    np.testing.assert_allclose(cohort.outcome.time, TRUTH["months"])
    assert cohort.outcome.status.tolist() == TRUTH["status"].tolist()
    assert (list(cohort.frame), cohort.outcome.target.unit) == (["marker"], "months")


@pytest.mark.parametrize(
    ("form", "blank"),
    [
        ("%Y年%m月%d日", "无"),
        ("%d/%m/%Y", "—"),
        ("%m/%d/%Y %H:%M", "NA"),
        ("%Y%m%d", "0"),
        ("%Y.%m.%d", "未复发"),
    ],
)
def test_written_dates(tmp_path, form, blank):
    assert_true(load(save(tmp_path / "t.csv", written(form, blank)), **DATES))


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta", "parquet"])
def test_stored_dates(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    if suffix == "xlsx":
        TABLE.to_excel(path, index=False)
    elif suffix == "parquet":
        TABLE.to_parquet(path)
    else:
        getattr(pyreadstat, f"write_{suffix}")(TABLE, str(path))
    assert_true(load(path, **DATES))


def test_counts_of_days_need_the_same_zero_unless_they_are_excels():
    def counted(zero, names):
        return TABLE.assign(**{name: (TABLE[name] - pd.Timestamp(zero)).dt.days for name in names})

    assert_true(load(counted("1899-12-30", ["surgery"]), **DATES))
    assert_true(load(counted("1960-01-01", COLUMNS), **DATES))
    assert problem(counted("1960-01-01", ["surgery"]), **DATES).code == "dates.unknown_zero"


def test_dates_in_different_tables_and_their_copies():
    first, second = TABLE[["patient_id", "marker", "surgery"]], TABLE.drop(columns="marker")
    assert_true(load(second.drop(columns="surgery"), first[::-1], **DATES))
    assert_true(
        load(second.assign(surgery=TABLE["surgery"].where(TABLE.index > 9)), first, **DATES)
    )
    later = first.assign(surgery=TABLE["surgery"] + pd.Timedelta(days=1))
    assert problem(second, later, **DATES).code == "cohort.copies_differ"


@pytest.mark.parametrize(("unit", "days"), [("days", 1), ("years", 365.25)])
def test_other_units(unit, days):
    outcome = load(TABLE, **DATES, unit=unit).outcome
    np.testing.assert_allclose(outcome.time, TRUTH["months"] * MONTH / days)


def test_three_dates_need_no_status():
    bare = written(blank="无").drop(columns="status")
    assert_true(load(bare, outcome=None, **NO_STATUS))
    assert_true(load(bare, outcome="relapsed", start="surgery", time="last_seen"))
    relapses = bare.loc[TRUTH["status"] == 1, ["patient_id", "relapsed"]]
    apart = load(bare.drop(columns="relapsed"), relapses, outcome=None, **NO_STATUS)
    assert dict(zip(apart.ids, apart.outcome.status, strict=True)) == dict(
        zip(TRUTH["patient_id"], TRUTH["status"], strict=True)
    )
    for not_known in ("不详", "无法确定", "Not stated"):
        bare.loc[FREE, "relapsed"] = not_known
        (left_out,) = load(bare, outcome=None, **NO_STATUS).flow.exclusions
        assert (left_out.code, left_out.count) == ("no_outcome", 1)


@pytest.mark.parametrize(
    ("row", "cells", "code"),
    [
        (FREE, {"last_seen": "2009-01-01"}, "timing.before_start"),
        (EVENT, {"relapsed": "2009-01-01"}, "timing.before_start"),
        (EVENT, {"relapsed": "2021-01-01"}, "timing.after_last_contact"),
        (EVENT, {"relapsed": ""}, "timing.event_without_date"),
        (EVENT, {"status": 0}, "timing.date_without_event"),
        (EVENT, {"status": "lost"}, "timing.date_without_event"),
        (FREE, {"last_seen": "2218-12-31"}, "dates.future"),
        (FREE, {"relapsed": "1900-01-01"}, "dates.unreadable"),
        (FREE, {"relapsed": "9999"}, "dates.unreadable"),
    ],
)
def test_dates_that_cannot_be_right_are_named_by_row(tmp_path, row, cells, code):
    said = problem(save(tmp_path / "t.csv", changed(row, **cells)), **DATES)
    assert (said.code, said.places[0].rows) == (code, (row + 2,))
    assert f"row {row + 2}," in str(said)


def test_a_death_may_be_learnt_of_after_the_last_contact():
    frame = changed(EVENT, last_seen=f"{TABLE['surgery'][EVENT]:%Y-%m-%d}")
    frame = frame.rename(columns={"relapsed": "死亡日期"})
    assert_true(load(frame, **DATES | {"event_date": "死亡日期"}))


def test_a_competing_event_may_be_dated_too_but_not_an_earlier_relapse():
    died = changed(FREE, status=2, relapsed=written()["last_seen"][FREE])
    assert load(died, **DATES, competing=2).outcome.status[FREE] == 2
    assert (
        problem(changed(EVENT, status=2), **DATES, competing=2).code == "timing.date_without_event"
    )


def test_a_month_without_a_day_is_never_before_a_start_within_it():
    cohort = load(changed(EVENT, surgery="2012-03-25", relapsed="2012年3月"), **DATES, horizon=36)
    assert cohort.outcome.time[EVENT] == 0
    assert [(each.code, each.details["n_patients"]) for each in cohort.findings] == [
        ("dates_without_day", 1)
    ]


def test_dates_that_were_all_shifted_into_the_future():
    assert_true(
        load(TABLE.assign(**{n: TABLE[n] + pd.Timedelta(days=50_000) for n in COLUMNS}), **DATES)
    )


def test_a_forgotten_event_date_is_offered():
    options = {key: value for key, value in DATES.items() if key != "event_date"}
    fixes = problem(written(blank="无"), **options).fixes
    assert fixes == (Fix("event_date", "relapsed"), Fix("exclude", ["relapsed"]))
    some = TABLE.assign(relapsed=TABLE["relapsed"].where(TABLE.index % 4 > 0))
    assert problem(some, **options).fixes == fixes
    assert_true(
        load(TABLE.assign(last_seen=TABLE["relapsed"].fillna(TABLE["last_seen"])), **options)
    )


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d", "%Y%m"])
def test_dates_are_never_taken_for_times(form):
    assert problem(written(form), outcome="status", time="last_seen").fixes == (Fix("start"),)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"time": "months"}, "timing.time_is_no_date"),
        ({"start": "marker"}, "timing.no_dates"),
        ({"start": "last_seen"}, "timing.same_dates"),
        ({"start": None}, "timing.no_start"),
    ],
)
def test_the_wrong_column_for_a_role(options, code):
    assert problem(TRUTH, **DATES | options).code == code


def test_the_roles_of_dates_are_proposed():
    names = {"surgery": "手术日期", "relapsed": "复发日期", "last_seen": "末次随访日期"}
    found = inspect([Table.from_frame("t", written().rename(columns=names))])
    assert [found.likely(role) for role in ("start", "event_date", "time")] == [
        [name] for name in names.values()
    ]
