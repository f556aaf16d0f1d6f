"""Generated tables survive any mix of the forms."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cohort.patients import as_rows, assert_holds, load, save
from tests.cohort.test_forms import FULL_WIDTH, MARKS, save_xlsx, typed

HEADERS = [
    "age",
    "白蛋白[g/dL]",
    "Größe (cm)",
    "V0.5Gy",
    "a, b; c",
    'say "x"',
    "<b>",
    "доза",
    "Ki-67",
]
LEVELS = [
    ["女", "男"],
    ["None", "mild", "severe"],
    ["无", "有"],
    ["-", "+", "++"],
    ["a, b", "c; d"],
]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    n = draw(st.integers(12, 90))
    spelling = draw(st.sampled_from(["P{}", "{:06d}", "1101011990030{:04d}7", "ZY-{}"]))
    frame = pd.DataFrame({"patient_id": [spelling.format(i) for i in rng.permutation(n) * 3 + 1]})
    for header in draw(st.lists(st.sampled_from(HEADERS), min_size=1, max_size=6, unique=True)):
        if levels := draw(st.none() | st.sampled_from(LEVELS)):
            frame[header] = rng.permutation(np.resize(levels, n))
        else:
            digits, scale = draw(st.sampled_from([0, 1, 2, 4])), draw(st.sampled_from([5, 3000]))
            frame[header] = rng.normal(0, scale, n).round(digits) + 0.0
        frame.loc[rng.choice(n, draw(st.integers(0, 3))), header] = None
    return frame.assign(outcome=rng.permutation(np.arange(n) % 2))


@settings(max_examples=80)
@given(frame=tables(), data=st.data())
def test_any_mix_of_forms_gives_the_clean_cohort(tmp_path_factory, frame, data):
    def sometimes(label):
        return data.draw(st.booleans(), label=label)

    header, *rows = as_rows(frame)
    numeric = [dtype.kind == "f" for dtype in frame.dtypes]
    separator = data.draw(st.sampled_from([",", ";", "\t", "|", "xlsx"]))
    mark = data.draw(st.sampled_from(["", *(m for m in MARKS if m not in "-—")]))
    commas, grouped, wide = (sometimes(label) for label in ("commas", "grouped", "wide"))
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            if cell and numeric[j]:
                cell = f"{float(cell):,}" if grouped else cell
                cell = cell.translate(str.maketrans(",.", ".,")) if commas else cell
            row[j] = cell.translate(FULL_WIDTH) if wide and i % 5 == 0 and cell else cell or mark

    above = [["Study export"], ["Date:", "2024-01-31"], []][: data.draw(st.integers(0, 3))]
    units = [["", *("mg/L" if is_number else "" for is_number in numeric[1:])]] * sometimes("units")
    total = [["Total", *("17.5" * is_number for is_number in numeric[1:])]] * sometimes("total")
    rows.insert(data.draw(st.integers(0, len(rows))), [])
    margin = [""] * data.draw(st.integers(0, 2))
    grid = [margin + row for row in [*above, header, *units, *rows, *total]]

    folder = tmp_path_factory.mktemp("forms")
    if separator == "xlsx":
        cells = [[c if j == len(margin) else typed(c) for j, c in enumerate(row)] for row in grid]
        path = save_xlsx(folder / "t.xlsx", cells)
    else:
        line_end = data.draw(st.sampled_from(["\n", "\r\n", "\r"]))
        path = save(folder / "t.csv", grid, separator, line_end, "\ufeff" * sometimes("mark"))
    assert_holds(load(path), frame)
