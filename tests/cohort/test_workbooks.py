"""A workbook is read as it shows itself, and says what it hides."""

import struct
import zipfile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableColumn, TableRow
from odf.text import P

from prognofuse.cohort.reading.known.new_patients import read_new_patients
from prognofuse.errors import InputError
from prognofuse.tables import Column, ColumnRule, read_tables
from prognofuse.tables.formats.sheets.markup import cell_name, column_index
from tests.cohort.patients import findings, load, refusal

EMPTY_TEXT = bytes.fromhex("030000000000ffff")  # As the result of a formula in an .xls file.
SUFFIXES = [".xlsx", ".xls", ".ods"]
HEADER = ["patient_id", "outcome", "x", "y"]


class Percent(float):
    """A stored number in a cell with the percent format."""


def table(x, y=None):
    y = y or [1.5 + i for i in range(len(x))]
    return [HEADER, *([f"P{i}", i % 2, *pair] for i, pair in enumerate(zip(x, y, strict=True)))]


def save_book(path, rows, hidden_row=None, hidden_column=None):
    if path.suffix == ".ods":
        return save_ods(path, rows, hidden_row, hidden_column)
    if path.suffix == ".xls":
        book, percent = xlwt.Workbook(), xlwt.easyxf(num_format_str="0.0%")
        sheet = book.add_sheet("数据")
        for i, row in enumerate(rows):
            sheet.row(i).hidden = i == hidden_row
            for j, cell in enumerate(row):
                sheet.col(j).hidden = j == hidden_column
                sheet.write(i, j, *((cell, percent) if isinstance(cell, Percent) else (cell,)))
    else:
        book = openpyxl.Workbook()
        for i, row in enumerate(rows):
            book.active.row_dimensions[i + 1].hidden = i == hidden_row
            for j, cell in enumerate(row):
                book.active.column_dimensions["ABCD"[j]].hidden = j == hidden_column
                shown = ("0%", "0.0%")[i % 2] if isinstance(cell, Percent) else '0.0"%"'
                book.active.cell(i + 1, j + 1, cell).number_format = shown
    book.save(path)
    return path


def save_ods(path, rows, hidden_row=None, hidden_column=None):
    book, sheet = OpenDocumentSpreadsheet(), Table(name="data")
    for j in range(len(rows[0])):
        sheet.addElement(TableColumn(visibility="collapse" if j == hidden_column else "visible"))
    for i, row in enumerate(rows):
        sheet.addElement(line := TableRow(visibility="filter" if i == hidden_row else "visible"))
        for cell in row:
            if isinstance(cell, str):
                text, cell = P(text=cell), TableCell(valuetype="string")
                cell.addElement(text)
            elif isinstance(cell, int | float):
                kind = "percentage" if isinstance(cell, Percent) else "float"
                cell = TableCell(valuetype=kind, value=float(cell))
            line.addElement(cell)
    book.spreadsheet.addElement(sheet)
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_formatted_and_typed_percentages_agree(tmp_path, suffix):
    cells = [Percent(0.07), 20, Percent(1.15), "35%", 104, Percent(0.5)]
    rows = table(cells, [Percent(0.25), Percent(0.29), Percent(1.5)] * 2)
    frame = load(save_book(tmp_path / f"t{suffix}", rows)).frame
    assert frame["x"].tolist() == [7, 20, 115, 35, 104, 50]
    assert frame["y"].tolist() == [25, 29, 150] * 2


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([Percent(1.5), Percent(0.95), 1.2, 0.8], '"1.2" stands among percentages'),
        ([Percent(20), Percent(35), 30, 45], '"30" stands among percentages'),
        ([Percent(0.006), 0.5, 0.8, 0.3], '"0.5" stands among percentages'),
        ([Percent(0.2), Percent(30), Percent(0.6), Percent(5)], '"3000%" stands among'),
    ],
)
def test_percentages_that_may_be_on_two_scales_are_refused(tmp_path, cells, expected):
    assert expected in refusal(save_book(tmp_path / "t.xlsx", table(cells)))


def test_a_model_reads_formatted_percentages_on_its_own_scale(tmp_path):
    def read(cells, **rule):
        columns = {"x": Column(view="t", name="x", rule=ColumnRule(kind="number", **rule))}
        return read_new_patients([save_book(tmp_path / "t.xlsx", table(cells))], columns).frame["x"]

    assert read([Percent(0.2), 30], unit="%").tolist() == [20, 30]
    assert read([Percent(0.2), 0.3], fraction=True).tolist() == [0.2, 0.3]
    for cells, rule in (
        ([Percent(0.2), 0.3], {"unit": "%"}),
        ([Percent(0.2), 30], {"fraction": True}),
    ):
        with pytest.raises(InputError, match="stands among percentages"):
            read(cells, **rule)


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_stored_number_is_never_in_doubt(tmp_path, decimal):
    rows = table([2.083, 1.533, 3.125, 2.0], ["1,5", 2.125, 3.5, "4,25"])
    frame = load(save_book(tmp_path / "t.xlsx", rows), decimal=decimal).frame
    assert frame["x"].tolist() == [2.083, 1.533, 3.125, 2]
    assert frame["y"].tolist() == [1.5, 2.125, 3.5, 4.25]
    typed = table(["2.083", "1.533", 3, 2], ["1,5", 2.125, 3.5, "4,25"])
    assert "could mean 2.083 or 2083" in refusal(save_book(tmp_path / "t.xlsx", typed))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_hidden_rows_and_columns_are_read_with_a_note(tmp_path, suffix):
    rows = table([5, 3, 8, 1, 9, 2])
    assert not {"hidden_rows", "hidden_columns"} & set(
        findings(save_book(tmp_path / f"a{suffix}", rows))
    )
    path = save_book(tmp_path / f"t{suffix}", rows, hidden_row=3, hidden_column=2)
    found = findings(path)
    assert found["hidden_rows"].details["rows"] == [4]
    assert found["hidden_columns"].details["columns"] == ["x"]
    assert load(path).frame["x"].tolist() == [5, 3, 8, 1, 9, 2]


def test_merged_cells_of_an_open_document_fill_their_rows(tmp_path):
    cells = []
    for value in (7, 9):
        merged = TableCell(valuetype="float", value=value, numberrowsspanned=3)
        cells += [merged, CoveredTableCell(), CoveredTableCell()]
    assert load(save_ods(tmp_path / "t.ods", table(cells))).frame["x"].tolist() == [7] * 3 + [9] * 3


def save_formulas(path, rows, results):
    with xlsxwriter.Workbook(path) as book:
        sheet, results = book.add_worksheet(), iter(results)
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                extra = (None, next(results)) if str(cell).startswith("=") else ()
                sheet.write(i, j, cell, *extra)
    return path


def test_formulas_without_results_are_refused(tmp_path):
    rows = table([1, 2, "=D4*2", "=D5*2"])
    paths = [
        save_book(tmp_path / "none.xlsx", rows),
        save_formulas(tmp_path / "0.xlsx", rows, [0, 0]),
    ]
    formulas = [TableCell(formula="of:=[.D4]*2") for _ in range(2)]
    for path in *paths, save_ods(tmp_path / "t.ods", table([1, 2, *formulas])):
        assert "has 2 formulas with no stored result, the first in cell C4" in refusal(path)
    linked = save_book(tmp_path / "linked.xlsx", [["=Other!A1"] * 3] * 6)
    assert "has 18 formulas with no stored result" in refusal(linked)


def save_old_formulas(path, result, engine=None):
    """An .xls file whose two formulas hold this result. `engine` is the build that found it."""
    save_book(path, table([1, 2, xlwt.Formula("D4*2"), xlwt.Formula("D5*2")]))
    content = path.read_bytes().replace(EMPTY_TEXT, result)
    if engine is not None:  # RecalcId takes the place of a record of its size, the window's.
        start = content.index(struct.pack("<HH", 0x3D, 18))
        record = struct.pack("<HHII10x", 0x1C1, 18, 0x1C1, engine)
        content = content[:start] + record + content[start + len(record) :]
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("engine", [None, 0])
@pytest.mark.parametrize("result", [EMPTY_TEXT, bytes(8)])
def test_placeholders_in_an_old_workbook_are_refused(tmp_path, result, engine):
    path = save_old_formulas(tmp_path / "t.xls", result, engine)
    assert "has 2 formulas with no stored result, the first in cell C4" in refusal(path)


@pytest.mark.parametrize(
    ("result", "engine", "value"),
    [(struct.pack("<d", 9), None, 9), (bytes(8), 191_029, 0), (EMPTY_TEXT, 191_029, np.nan)],
)
def test_results_in_an_old_workbook_are_read(tmp_path, result, engine, value):
    path = save_old_formulas(tmp_path / "t.xls", result, engine)
    np.testing.assert_equal(load(path).frame["x"].to_numpy(), [1, 2, value, value])


def test_formulas_with_results_or_in_totals_are_read(tmp_path):
    rows = [*table([1, 2, "=D4*0", "=D5*2"]), ["Total", "", "", "=SUM(D2:D5)"]]
    path = save_formulas(tmp_path / "t.xlsx", rows, [0, 9, 0])
    assert load(path).frame["x"].tolist() == [1, 2, 0, 9]

    # As Excel saves it: calculated, with a true 0 and an empty text among the results.
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            part = old.read(name).replace(b' fullCalcOnLoad="1"', b"")
            new.writestr(name, part.replace(b"><f>D5*2</f><v>9</v>", b' t="str"><f>""</f><v></v>'))
    np.testing.assert_equal(load(tmp_path / "saved.xlsx").frame["x"].to_numpy(), [1, 2, 0, np.nan])


@pytest.mark.parametrize("length", [20, 600, 2000])
def test_a_workbook_that_was_cut_short_is_refused(tmp_path, length):
    path = save_book(tmp_path / "t.xls", table([1, 2]))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"Cannot open t\.xls"):
        read_tables(path)


@settings(max_examples=50, derandomize=True)
@given(st.integers(0, 16_383))
def test_cells_are_named_as_excel_names_them(column):
    letters = openpyxl.utils.get_column_letter(column + 1)
    assert (cell_name((6, column)), column_index(letters)) == (f"{letters}7", column)
