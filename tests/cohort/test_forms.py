"""Files as hospitals produce them give the cohort of the clean file."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt

from tests.cohort.patients import as_rows, assert_holds, load, patients, refusal, save

CLEAN = patients()
HEADER, *BODY = as_rows(CLEAN)
UNITS = ["", "years", "", "g/dL", "mL", "", ""]
TOTAL = ["合计", "3391", "", "240.1", "99000.5", "", "20"]
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def respell(columns, change, rows=slice(None)):
    """The clean rows, with some filled cells rewritten."""
    body = [list(row) for row in BODY]
    for row in body[rows]:
        for j in map(HEADER.index, columns):
            row[j] = row[j] and change(row[j])
    return [HEADER, *body]


def with_gaps(mark):
    return [HEADER, *([cell or mark for cell in row] for row in BODY)]


def european(text):
    return f"{float(text):,.2f}".translate(str.maketrans(",.", ".,"))


NUMBERS = ["白蛋白[g/dL]", "volume"]
MARKS = [
    "NA",
    "N/A",
    ".",
    "-",
    "/",
    "?",
    "#N/A",
    "#DIV/0!",
    "未知",
    "不详",
    "未查",
    "—",
    " ",
    "null",
]
FORMS = {
    "clean": [HEADER, *BODY],
    "title": [["Rectal study, 2019-2023"], [], HEADER, *BODY],
    "title without a gap": [["2023年随访名单"], HEADER, *BODY],
    "export rows": [["Exported:", "2024-01-31"], ["User", "admin"], ["Rows", "60"], HEADER, *BODY],
    "comment rows": [["# Source: ward 3, bed list"], ["# Version 2"], HEADER, *BODY],
    "not at A1": [[], [], *(["", "", *row] for row in [HEADER, *BODY])],
    "empty rows": [HEADER, [], *BODY[:7], [""] * 7, [" "], *BODY[7:], [""] * 7],
    "empty columns": [[*row[:2], "", *row[2:], ""] for row in [HEADER, *BODY]],
    "units row": [HEADER, UNITS, *BODY],
    "units row with a label": [HEADER, ["单位", "岁", "-", "g/dL", "mL", "-", "0/1"], *BODY],
    "labels row": [HEADER, ["编号", "年龄", "性别", "白蛋白", "体积", "分期", "结局"], *BODY],
    "group headings": [["", "Clinical", "", "Tests", "", "", "Result"], HEADER, *BODY],
    "split header": [
        ["patient_id", "Clinical", "", "Tests", "", "stage", "outcome"],
        ["", *HEADER[1:5], "", ""],
        *BODY,
    ],
    "headings and units": [["", "Clinical", "", "Tests", "", "", ""], HEADER, UNITS, *BODY],
    "totals row": [HEADER, *BODY, TOTAL],
    "summary rows": [HEADER, *BODY, [], ["Mean", "56.5"], ["SD", "9.1"], ["Total (n=60)", "1"]],
    "subtotals": [HEADER, *BODY[:30], ["小计", *TOTAL[1:]], *BODY[30:], TOTAL],
    "footnote": [HEADER, *BODY, ["Note: albumin at admission"], ["制表人:", "王"]],
    "header on each page": [HEADER, *BODY[:25], HEADER, *BODY[25:50], HEADER, *BODY[50:]],
    "spaces": [[f" {cell}\u3000" for cell in row] for row in [HEADER, *BODY]],
    "full width": [[cell.translate(FULL_WIDTH) for cell in row] for row in [HEADER, *BODY]],
    "invisible characters": respell(["patient_id", "age", "sex"], "\u200b{}\ufeff".format),
    "ids kept off Excel": respell(["patient_id"], '="{}"'.format),
    "case": respell(["sex"], str.upper, slice(8)),
    "inner spaces": respell(["sex"], " ".join, slice(8)),
    "full stop": respell(["stage"], "{}.".format, slice(4)),
    "Roman numerals": respell(["stage"], {"I": "Ⅰ", "II": "Ⅱ", "III": "Ⅲ"}.get, slice(8)),
    "bounds": respell(NUMBERS, "<{}".format, slice(3)),
    "more bounds": respell(NUMBERS, "≥ {}".format, slice(0, None, 2)),
    "per cent": respell(["age"], "{}%".format),
    "units in cells": respell(["age"], "{}岁".format),
    "the header's unit": respell(["白蛋白[g/dL]"], "{} g/dL".format, slice(2)),
    "laboratory arrows": respell(NUMBERS, "{}↑".format, slice(9)),
    "thousands": respell(["volume"], lambda text: f"{float(text):,}"),
    "thousands spaces": respell(["volume"], lambda text: f"{float(text):,}".replace(",", "\xa0")),
    "decimal commas": respell(NUMBERS, lambda text: text.replace(".", ",")),
    "thousands points": respell(NUMBERS, european),
    "whole numbers with a point": respell(["age", "outcome"], "{}.0".format),
    "exponents": respell([*NUMBERS, "outcome"], lambda text: f"{float(text):E}"),
} | {f"missing as {mark!r}": with_gaps(mark) for mark in MARKS}


def save_xlsx(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def typed(cell):
    """As Excel stores what is typed into it."""
    plain = cell.isascii() and cell.replace(".", "", 1).isdigit()
    return float(cell) if plain else cell or None


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_form_in_a_text_file(tmp_path, form, separator):
    assert_holds(load(save(tmp_path / "t.csv", FORMS[form], separator)), CLEAN)


@pytest.mark.parametrize("form", [form for form in FORMS if form != "ids kept off Excel"])
def test_form_in_a_workbook(tmp_path, form):
    rows = [list(map(typed, row)) for row in FORMS[form]]
    assert_holds(load(save_xlsx(tmp_path / "t.xlsx", rows)), CLEAN)


@pytest.mark.parametrize(
    "style",
    [
        {"separator": "|"},
        {"separator": "，"},
        {"line_end": "\r\n"},
        {"line_end": "\r"},
        {"before": "\ufeff"},
        {"before": "sep=;\r\n", "separator": ";"},
        {"before": "\ufeffsep=^\n", "separator": "^"},
        {"quoting": csv.QUOTE_ALL},
    ],
    ids=repr,
)
def test_text_file_styles(tmp_path, style):
    folder = tmp_path / "数据 [新] (2)"
    folder.mkdir()
    cohort = load(save(folder / "临床 [1].CSV", CLEAN, **style))
    assert_holds(cohort, CLEAN)
    assert list(cohort.views) == ["临床 [1]"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le"])
def test_other_encodings_are_named_and_never_guessed(tmp_path, encoding):
    path = save(tmp_path / "t.csv", CLEAN, encoding=encoding)
    assert_holds(load(path, encoding=encoding), CLEAN)
    assert refusal(path) == (
        "t.csv is not UTF-8 text.\nName its encoding: --encoding gbk for a CSV from Chinese Excel, "
        'cp1252 for Western European Excel, utf-16 for "Unicode text". Or give the workbook '
        "(.xlsx) itself."
    )


def save_sheets(path, sheets):
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        for name, frame in sheets.items():
            sheet = book.add_sheet(name)
            for i, row in enumerate(as_rows(frame)):
                for j, cell in enumerate(row):
                    sheet.write(i, j, typed(cell))
        book.save(path)
    else:
        with pd.ExcelWriter(path, engine="odf" if path.suffix == ".ods" else "xlsxwriter") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_each_sheet_is_a_view(tmp_path, suffix):
    sheets = {
        "Cover": pd.DataFrame({"Rectal study": ["Version 2"]}),
        "临床": CLEAN[["patient_id", "age", "sex", "outcome"]],
        "tests": CLEAN[["patient_id", *NUMBERS, "stage"]][::-1],
        "Codes": pd.DataFrame({"Variable": ["age", "sex"], "Meaning": ["at entry", "as stated"]}),
    }
    cohort = load(save_sheets(tmp_path / f"study{suffix}", sheets))
    assert_holds(cohort, CLEAN)
    assert cohort.views == {"临床": ["age", "sex"], "tests": [*NUMBERS, "stage"]}
    assert [found.code for found in cohort.findings] == ["sheet_skipped"]


def test_a_workbook_under_the_old_suffix(tmp_path):
    path = save_sheets(tmp_path / "t.xlsx", {"Sheet1": CLEAN}).rename(tmp_path / "t.xls")
    assert_holds(load(path), CLEAN)


def test_merged_cells_and_hidden_sheets(tmp_path):
    frame = CLEAN.sort_values("sex", ignore_index=True)
    book = openpyxl.Workbook()
    for row in [["Study"], *FORMS["split header"][:2], *as_rows(frame)[1:]]:
        book.active.append(list(map(typed, row)))
    women = (frame["sex"] == "female").sum()
    for cells in ("A1:G1", "A2:A3", "B2:C2", "D2:E2", "F2:F3", "G2:G3", f"C4:C{3 + women}"):
        book.active.merge_cells(cells)
    old = book.copy_worksheet(book.active)
    old.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert_holds(load(tmp_path / "t.xlsx"), frame)


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_value_labels_and_missing_codes(tmp_path, suffix):
    clean = CLEAN.rename(columns={"白蛋白[g/dL]": "albumin"})
    coded = clean.assign(
        sex=clean["sex"].map({"female": 1, "male": 2}),
        stage=clean["stage"].map({"I": 1, "II": 2, "III": 3}).fillna(9),
    )
    labels = {"sex": {1: "female", 2: "male"}, "stage": {1: "I", 2: "II", 3: "III", 9: "未知"}}
    labels["age"] = {84: "84 or older"}
    options = {"variable_value_labels": labels, "column_labels": {"outcome": "Toxicity"}}
    path = tmp_path / f"t{suffix}"
    if suffix == ".sav":
        coded["volume"] = coded["volume"].fillna(-99)
        pyreadstat.write_sav(coded, path, missing_ranges={"volume": [-99]}, **options)
    else:
        coded["volume"] = coded["volume"].astype(object).fillna("a")
        pyreadstat.write_dta(coded, path, missing_user_values={"volume": ["a"]}, **options)
    assert_holds(load(path, outcome="Toxicity"), clean)


def test_sas_transport_file(tmp_path):
    clean = CLEAN.rename(columns={"白蛋白[g/dL]": "albumin"})
    pyreadstat.write_xport(clean, tmp_path / "t.xpt")
    assert_holds(load(tmp_path / "t.xpt"), clean)


def test_parquet(tmp_path):
    stored = CLEAN.astype({"白蛋白[g/dL]": np.float32, "age": "Int64", "sex": "category"})
    stored.set_index("patient_id").to_parquet(tmp_path / "t.parquet")
    assert_holds(load(tmp_path / "t.parquet"), CLEAN)


def test_data_frames():
    assert_holds(load(CLEAN.set_index("patient_id")), CLEAN)
    assert_holds(load(CLEAN.convert_dtypes()), CLEAN)
    assert_holds(load(CLEAN.astype(object)), CLEAN)


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("no", "yes"),
        ("否", "是"),
        ("无", "有"),
        ("FALSE", "TRUE"),
        ("Alive", "Dead"),
        ("-", "+"),
        ("未复发", "复发"),
        ("no toxicity", "toxicity"),
    ],
)
def test_evident_outcomes(tmp_path, no, yes):
    cohort = load(save(tmp_path / "t.csv", respell(["outcome"], {"0": no, "1": yes}.get)))
    assert_holds(cohort, CLEAN)
    assert cohort.outcome.classes == (no, yes)


def test_outcome_of_one_and_two_needs_positive(tmp_path):
    path = save(tmp_path / "t.csv", respell(["outcome"], {"0": "2", "1": "1"}.get))
    assert refusal(path) == (
        'The outcome "outcome" holds "1", "2", and it is not evident which is the event.\n'
        "Add --positive 1 or --positive 2."
    )
    cohort = load(path, positive="1.0")
    assert_holds(cohort, CLEAN)
    assert cohort.outcome.classes == ("2", "1")


def test_the_decimal_option_settles_a_doubtful_file(tmp_path):
    path = save(tmp_path / "t.csv", [["x", "outcome"], ["1.234", 0], ["850", 1]], ";")
    assert "--decimal" in refusal(path)
    assert [load(path, decimal=mark).frame["x"][0] for mark in ".,"] == [1.234, 1234]


def test_outcome_typed_by_several_hands(tmp_path):
    rows = respell(["outcome"], {"0": "N", "1": "是"}.get, slice(12))
    assert_holds(load(save(tmp_path / "t.csv", rows)), CLEAN)


def test_columns_that_are_not_predictors_are_listed(tmp_path):
    n = len(CLEAN)
    days = pd.date_range("2019-01-01", periods=n, freq="11D")
    words = [f"{a}{b}" for a in "张王李赵陈刘" for b in "伟芳娜敏静丽强磊军洋"]
    extra = {
        "seen": (days.strftime("%d/%m/%Y"), "date"),
        "operated": (days.strftime("%Y%m%d"), "date"),
        "入院日期": (np.arange(n) * 11 + 43466, "date"),
        "scanned": (np.arange(n) // 2 * 23 + 41000, "date"),
        "姓名": (words, "name"),
        "remarks": ([f"seen by {word}" for word in words], "free_text"),
        "序号": (np.arange(n), "record_number"),
        "住院号": ([f"{i * 37}{'X' * (i == 4)}" for i in range(n)], "record_number"),
        "chart": (np.arange(n) * 7919 + 20_000_001, "record_number"),
        "diagnostics_Image-original_Mean": (np.linspace(0, 1, n), "diagnostics"),
        "diagnostics_Mask-original_Size": ("(512, 512, 75)", "diagnostics"),
        "": (np.linspace(1, 2, n), "no_header"),
        "blank": (None, "empty"),
        "ward": ("A", "constant"),
    }
    frame = CLEAN.assign(**{name: values for name, (values, _) in extra.items()})
    cohort = load(save(tmp_path / "t.csv", frame))
    assert_holds(cohort, CLEAN)
    assert [column.code for column in cohort.left_out] == [code for _, code in extra.values()]


def test_predictors_that_only_resemble_ids_stay():
    rng = np.random.default_rng(0)
    frame = CLEAN.assign(
        original_glcm_Id=rng.random(60).round(),
        NO=rng.integers(5, 40, 60),
        platelets=rng.choice(900, 60, replace=False) * 1000 + 1_000_000,
    )
    assert_holds(load(frame), frame)
