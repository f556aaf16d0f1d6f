"""Text is split as Python's `csv` splits it, wherever its pieces end."""

import csv
import io
from itertools import compress

import numpy as np
import pytest

from prognofuse.errors import InputError
from prognofuse.tables import Table, read_tables
from prognofuse.tables.formats import delimited, joining
from prognofuse.tables.formats.joining import BlockColumns
from prognofuse.tables.formats.splitting import split_blocks

TIDY = ["", "1.5", "男", " a", "  ", '""', '"a,b"', '"a;\r\nb"', '"x\ny\r"', '"5"""', '""""', '" "']
UNTIDY = ['5"', ' "a,b"', '"a" ', '"open', 'a"b"']


def random_text(random, cells, separator):
    rows = [random.choice(cells, random.integers(5)) for _ in range(random.integers(1, 12))]
    return "".join(separator.join(row) + random.choice(["\n", "\r\n", "\r"]) for row in rows)


def split(text, separator, size):
    """The rows, or else the refusal."""
    data = text.encode()
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    try:
        blocks = list(split_blocks("t.csv", pieces, separator))
    except InputError as error:
        return str(error)
    widths = [width for block in blocks for width in block.widths]
    cells = [column.to_pylist() for column in BlockColumns(blocks, max(widths, default=0))]
    rows = [[column[i] or "" for column in cells[:width]] for i, width in enumerate(widths)]
    return [row or [""] for row in rows]


@pytest.mark.parametrize("separator", [",", ";", "\t", "，"])
def test_tidy_text_is_split_as_the_standard_library_splits_it(separator, monkeypatch):
    monkeypatch.setattr(joining, "_CELLS_WORTH_A_CALL", 3)  # Columns are joined in several runs.
    random = np.random.default_rng(0)
    for _ in range(100):
        text = random_text(random, TIDY, separator)
        lines = io.StringIO(text.rstrip("\r\n"), newline="")
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        expected = [row or [""] for row in rows]
        for size in (int(random.integers(1, 30)), 10_000):
            assert split(text, separator, size) == expected, (text, size)


def test_rows_and_refusals_do_not_depend_on_where_pieces_end():
    random, n_refused = np.random.default_rng(1), 0
    for _ in range(300):
        text = random_text(random, TIDY * 3 + UNTIDY, ",")
        whole = split(text, ",", 10_000)
        n_refused += isinstance(whole, str)
        assert split(text, ",", int(random.integers(1, 30))) == whole, text
    assert 20 < n_refused < 200


@pytest.mark.parametrize("size", [1000, 10**6])
@pytest.mark.parametrize("quote", ["", '"'])
def test_an_endless_cell_is_refused(size, quote):
    text = f"a,b\n1,{quote}" + ("x" * 99 + "\n" * len(quote)) * 1400
    assert "row 2: a quotation mark" in split(text, ",", size)


@pytest.mark.parametrize("size", [7, 1000])
def test_stray_marks_may_not_swallow_cells_or_make_a_row_of_a_note(size):
    start = "id,size,note,age\nP1,4,,50\n"
    assert split(start + 'P2,5,"big" one,60', ",", size)[2] == ["P2", "5", "big one", "60"]
    for row in ('P2,"5,"first line\nsecond line",60', 'P2,"5,"big,60'):
        assert "row 3: a quotation mark" in split(start + row, ",", size)


def test_too_many_columns_are_refused_before_the_rest_is_split(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_LARGEST_BLOCK", 2**18)
    (tmp_path / "t.csv").write_text(("1," * 100_000 + "1\n") * 4 + '"open')
    with pytest.raises(InputError, match="spans 100,001 columns"):
        read_tables(tmp_path / "t.csv")


@pytest.mark.parametrize("separator", [",", ";"])
def test_numbers_read_where_they_stand_are_those_of_the_columns(separator, tmp_path, monkeypatch):
    random, n_plain, n_others = np.random.default_rng(2), 0, 0
    for _ in range(60):
        monkeypatch.setattr(delimited, "_LARGEST_BLOCK", int(random.integers(30, 600)))
        cells = random.normal(size=(40, 5)).round(2).astype(str).astype(object)
        for odd in random.choice(["", "NA", "inf", "1e3", " 7", "<0.5", "男"], random.integers(5)):
            cells[random.integers(40), random.integers(5)] = odd
        rows = [["id", *"abcde"], *([f"P{i}", *row] for i, row in enumerate(cells))]
        rows.insert(int(random.integers(2, 40)), [""] * int(random.choice([1, 6])))
        (tmp_path / "t.csv").write_text("\n".join(map(separator.join, rows)), encoding="utf-8")
        [table] = read_tables(tmp_path / "t.csv")
        gathered = Table(table.name, table.origin, dict(table.arrays))
        headers = random.permutation(list("abcde"))[: random.integers(1, 6)].tolist()

        values, is_plain = table.numbers(headers)

        for n in (3, 9):  # It is read in place only if the table is much longer.
            top = table.take(np.arange(40) > 1).first_cells("c", n).array.to_pylist()
            assert top[:n] == [text.lstrip() or None for text in cells[2 : 2 + n, 2]]
        assert is_plain.tolist() == gathered.numbers(headers).is_plain.tolist()
        for header, found in compress(zip(headers, values.T, strict=True), is_plain):
            texts = cells[:, "abcde".index(header)]
            written = [np.nan if text in ("", "NA", "inf") else float(text) for text in texts]
            np.testing.assert_array_equal(found, written)
        n_plain, n_others = n_plain + is_plain.sum(), n_others + (~is_plain).sum()
    assert n_plain > 100
    assert n_others > 10
