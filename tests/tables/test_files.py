"""Files that are damaged, ambiguous or too large, and the files that we write."""

import csv
import zipfile

import openpyxl
import pandas as pd
import pytest

from prognofuse.errors import InputError
from prognofuse.tables import read, read_ids, read_tables, write_csv
from prognofuse.tables.formats import limits
from prognofuse.tables.values.infer import infer_column
from prognofuse.tables.write import workbook_bytes

ROWS = "".join(f"P{i},{40 + i},{'ab'[i % 2]}\n" for i in range(2, 12))


@pytest.fixture
def table(tmp_path):
    def from_text(text, name="t.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        (found,) = read_tables(tmp_path / name)
        return found

    return from_text


def test_a_stray_word_is_placed_as_a_spreadsheet_shows_it(table):
    cells = table(f"Title\n\nid,age,arm\nP1,about 50,a\n{ROWS}").cells("age")
    with pytest.raises(InputError) as caught:
        infer_column(cells)
    assert str(caught.value) == (
        't.csv, row 4, column "age": "about 50" is not a number like the rest.\nCorrect or empty '
        'the cell. You can also declare it as "no value" (--missing "age=about 50"), declare the '
        "column as categories (--type age=category), or leave it out (--exclude age)."
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('id,x\nP1,"1,234"\nP2,850', 1234),
        ("id,x\nP1,1.234\nP2,850", 1.234),
        ("id;x;y\nP1;1.234;0,5\nP2;850;2", 1234),
        ("id;x;y\nP1;1,234;0,5\nP2;850;2", 1.234),
        ("id;x;y\nP1;1.234;0.5\nP2;850;2", 1.234),
        ("id\tx\ty\nP1\t1,234\t0.5\nP2\t850\t2", 1234),
        ("id;x\nP1;1.234\nP2;850", None),
        ("id;x\nP1;1,234\nP2;850", None),
        ('id,x,y\nP1,1.234,"0,5"\nP2,850,2', None),
    ],
)
def test_three_digits_after_a_mark_need_evidence(table, text, expected):
    cells = table(text).cells("x")
    if expected:
        assert infer_column(cells).values[0] == expected
    else:
        with pytest.raises(InputError, match=r"row 2.*could mean 1\.234 or 1234"):
            infer_column(cells)


@pytest.mark.parametrize(
    ("text", "columns", "n_rows"),
    [
        (f"id,age,arm\nP1,pending,unclear\n{ROWS}", ["id", "age", "arm"], 11),
        (f"id,age,arm\nP1,,\n{ROWS}P99,,", ["id", "age", "arm"], 12),
        ("patient_id,0.5,1\nP1,9.5,3\nP2,8.5,2", ["patient_id", "0.5", "1"], 2),
        ("resection,age\nPartial,50\nTotal,61\nPartial,44\nTotal,70", ["resection", "age"], 4),
        (f",age,arm\n{ROWS}", ["Unnamed: 1", "age", "arm"], 10),
        (f'id,"age\n(years)",arm\n{ROWS}', ["id", "age (years)", "arm"], 10),
        (f"id,x,x\n{ROWS}", ["id", "x", "x (2)"], 10),
        ("id,CT,,PET,\n,mean,max,mean,max\nP1,1,2,3,4\nP2,5,6,7,8", ["id", "CT mean", "CT max"], 2),
        ("sex,stage\nmale,II", ["sex", "stage"], 1),
        ("id,age\nT1,50\nT2,61\nSD3,44", ["id", "age"], 3),
        ("age\n50\n61", ["age"], 2),
    ],
)
def test_patients_and_headers_are_not_mistaken_for_each_other(table, text, columns, n_rows):
    found = table(text)
    assert (found.columns[:3], len(found.rows)) == (columns, n_rows)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ROWS, 'seems to have no header: it begins with "P2", "42", "a"'),
        (f"{ROWS}P50,33,c\n{ROWS}", "seems to have no header"),
        (f"id,age,arm\n{ROWS}P1,1,5,a\n", "row 12 has 4 cells, but the header has 3"),
        (f"id,age,arm\nP0,50,\n{ROWS}P1,1,5,\n", "row 13 has 4 cells"),
        (f'id,age,arm\nP1,50,"a\n{ROWS}', "row 2: a quotation mark"),
        (f'id,age,arm\nP1,50,"a\n{ROWS}P0,50,"b\n', "row 2: a quotation mark"),
        ("id,age\n", "has no rows of data"),
        ("", "has no rows of data"),
    ],
)
def test_broken_text_files(table, text, expected):
    with pytest.raises(InputError, match=expected):
        table(text)


def test_a_file_that_stops_short_is_noticed(table):
    assert table(f"id,age,arm\n{ROWS}P1,5").short_rows == 1


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "sav", "dta", "parquet", "pdf"])
def test_a_file_that_is_not_what_its_name_says(table, suffix):
    with pytest.raises(InputError, match=rf"Cannot (open|read) t\.{suffix}"):
        table("<html><table></table></html>", f"t.{suffix}")


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_tables(tmp_path)
    with pytest.raises(InputError, match="Check the path"):
        read_tables(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("module", "limit"),
    [(limits, "MAX_ROWS"), (limits, "MAX_COLUMNS"), (limits, "MAX_CELLS"), (read, "MAX_BYTES")],
)
def test_limits(table, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="the limit is 2"):
        table(f"id,age,arm\n{ROWS}")


def test_the_limits_admit_a_million_patients_or_fifty_thousand_columns():
    assert limits.require_size("tall", 1_000_000, 100) is None
    assert limits.require_size("wide", 2_000, 50_000) is None


def test_workbooks_that_unpack_to_something_huge(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="spans 17,179,869,184 cells"):
        read_tables(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(51_000_000))
    with pytest.raises(InputError, match="unpacks to 51 MB"):
        read_tables(tmp_path / "packed.xlsx")


AWKWARD = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "a;=1+1", "007", "110101199003071234", "张三", "-5"]


def test_written_csv_has_no_formulas_and_ids_join_back(tmp_path):
    write_csv(pd.DataFrame({"patient_id": AWKWARD, "=p": -0.25}), tmp_path / "t.csv")
    text = (tmp_path / "t.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeff")
    cells = [cell for row in csv.reader(text[1:].splitlines()) for cell in row]
    assert {cell for cell in cells if cell[0] in "=+-@"} == {"-5", "-0.25"}
    (found,) = read_tables(tmp_path / "t.csv")
    assert (found.columns, read_ids(found.cells("patient_id")).tolist()) == (
        ["patient_id", "=p"],
        AWKWARD,
    )


def test_written_workbook_stores_text_as_text(tmp_path):
    frame = pd.DataFrame({"=id": AWKWARD, "p": [0.5, None, *range(7)]})
    (tmp_path / "t.xlsx").write_bytes(workbook_bytes(frame, "Risks"))
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx")["Risks"]
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=id", *AWKWARD]]
    assert [cell.value for cell in sheet["B"]][:4] == ["p", 0.5, None, 0]
