"""Dates in any usual spelling are read alike, and doubtful ones are never guessed."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.tables import Table
from prognofuse.tables.values.numeric.dates import read_dates

DAY = dt.date(2020, 3, 5)


def read(values, order=None, missing=()):
    cells = Table.from_frame("t", pd.DataFrame({"d": values})).cells("d")
    middles = read_dates(cells, missing, order).middle
    return [None if np.isnan(day) else dt.date.fromordinal(int(day)) for day in middles]


def refusal(values, **options):
    with pytest.raises(InputError) as caught:
        read(values, **options)
    return caught.value.messages[0]


@pytest.mark.parametrize(
    "cell",
    [
        *("2020-03-05", "2020/3/5", "2020.3.5", "2020. 3. 5.", "20200305", "20200305143000"),
        *(
            "2020年3月5日",
            "2020年03月05号",
            "20年3月5日",
            "２０２０－０３－０５",
            "2020 年 3 月 5 日",
        ),
        *("05-Mar-2020", "5-Mar-20", "05MAR2020", "March 5, 2020", "5th March 2020", "Mar 5 2020"),
        *("Thursday, March 5, 2020", "2020-Mar-05", "05MAR2020:14:30:00", "2020/3/5 2:30 PM"),
        *("2020-03-05T23:30:00+08:00", "2020-03-05 00:00:00.000", "2020年3月5日 下午2:30"),
        *("2020年3月5日14时30分", "2020年3月5日 星期四", " '2020-03-05", "43895", "43895.6"),
        *(43895, 43895.99, 20200305, 20200305.0, 13802745600, DAY, dt.datetime(2020, 3, 5, 14)),
        pd.Timestamp("2020-03-05 23:00", tz="Asia/Shanghai"),
    ],
    ids=str,
)
def test_one_day_in_many_spellings(cell):
    assert read([cell, None]) == [DAY, None]
    assert read([str(cell), "2019/12/31", "无", "—"]) == [DAY, dt.date(2019, 12, 31), None, None]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.dates(dt.date(1990, 1, 1), dt.date(2024, 12, 31)), max_size=6),
    st.sampled_from(
        [
            *("%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%m-%d-%y", "%y/%m/%d"),
            *("%y%m%d", "%d%m%Y", "%d %b %y", "%B %d, %Y"),
        ]
    ),
)
def test_a_written_column_is_read_back(days, form):
    days = [*days, dt.date(1999, 3, 25)]  # It shows the order.
    assert read([day.strftime(form) for day in days]) == days


@pytest.mark.parametrize(
    "cell",
    ["2020-03", "2020.3", "2020年3月", "03/2020", "Mar-20", "March 2020", 202003, "2020-03-UN"],
)
def test_a_month_stands_for_its_middle(cell):
    assert read([cell]) == [dt.date(2020, 3, 16)]


def test_a_spreadsheet_may_have_cut_the_zero_off_october():
    assert read([2020.1, 2020.03])[0].month == 10
    assert read(["2020.1", "2020.10"])[0].month == 1
    assert refusal([2020.1, 2020.3]).code == "dates.unreadable"


def test_day_and_month_are_asked_about_unless_a_cell_shows_their_order():
    said = refusal(["01/01/2020", "05/03/2020"])
    assert said.fixes == (Fix("date_order", "dmy"), Fix("date_order", "mdy"))
    assert 'row 2, column "d": "05/03/2020" is ambiguous' in str(said)
    assert "--date-order mdy, if it is 2020-05-03" in str(said)
    assert read(["05/03/2020"], "dmy") == read(["03/05/2020"], "mdy") == [DAY]
    assert read(["05/03/2020", "25/03/2020"])[0] == read(["03/05/2020", "03/25/2020"])[0] == DAY
    assert [fix.value for fix in refusal(["20/03/05"]).fixes] == ["dmy", "ymd"]


def test_both_orders_in_one_column():
    assert refusal(["25/03/2020", "03/25/2020", "05/03/2020"]).code == "dates.two_orders"
    assert read(["05.03.2020", "03/05/2020", "25.03.2020", "03/25/2020"])[:2] == [DAY, DAY]


def test_a_column_that_a_spreadsheet_swapped_in_part():
    days = [DAY + dt.timedelta(11 * k) for k in range(40)]
    cells = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    assert refusal(cells).code == "dates.half_converted"
    assert read([f"{d:%Y-%m-%d}" if k % 2 else f"{d:%d/%m/%Y}" for k, d in enumerate(days)]) == days


@pytest.mark.parametrize(
    "cell",
    [
        *("1900-01-01", "1899-12-30", "1970-01-01", "9999", "9999-12-31", "99999999", "0"),
        *("0000-00-00", "00:00:00", "2020-02-30", "31/02/2020", "2020", "March 5", "see notes"),
    ],
)
def test_what_is_no_date_is_named_and_can_be_declared(cell):
    said = refusal(["2020-03-05", cell, "2020-03-05"])
    assert (said.code, said.places[0].rows) == ("dates.unreadable", (2,))
    assert said.fixes == (Fix("missing", [f"d={cell}"]),)
    assert read(["2020-03-05", cell], missing=(cell,)) == [DAY, None]
