"""A file that is read in blocks gives what it gives when held whole, however small the blocks."""

import csv
import errno
import gc
import io
import sys
import tempfile
from functools import cache

import numpy as np
import pandas as pd
import pytest

from prognofuse import make_model
from prognofuse.cohort import read_new_patients
from prognofuse.cohort.reading.known import inputs, new_patients
from prognofuse.errors import InputError
from prognofuse.predictor import model as model_module
from prognofuse.scoring.predict import score_files
from prognofuse.scoring.summary import describe_cautions
from prognofuse.settings import CohortSpec
from prognofuse.tables import Upload, read_tables
from prognofuse.tables.formats import delimited, limits
from prognofuse.tables.streaming import read, spool, survey
from prognofuse.tables.values.numeric import numbers
from tests.scoring.hospitals import ward
from tests.support import run_command

N_PATIENTS, MARKED_ROWS = 130, 55
NUMBERS = ["creatinine", "AFP", "marker", "smoker", "nodes", "weight change"]


@cache
def model():
    table = ward()
    return make_model("logistic").fit(table.iloc[:, 1:-1], table.died).to_model()


def late(random):
    return int(random.integers(MARKED_ROWS, N_PATIENTS))


def with_odd_cells(table, random):
    """Most change one risk or caution, and some have the file refused."""
    cells = [
        *[
            (random.choice(NUMBERS), text)
            for text in ("", "NA", "未测", "999", "<0.5", "see notes")
        ],
        *[("marker", text) for text in ("1,5", "1.5", "1.234", "1e3", " 0.7", "12%", "-3", "inf")],
        *[("nodes", "无"), ("age", "430"), ("smoker", "2"), ("stage", "Ⅰ期"), ("sex", "other")],
        *[("patient_id", table.patient_id[3])] * 3,
        *[("note", text) for text in ('first\r\nsecond, "third"', "a;b", '5" tall')],
    ]
    for i in random.choice(len(cells), random.integers(6)):
        table.loc[late(random), cells[i][0]] = cells[i][1]
    match random.integers(14):
        case 0:  # Another hospital's patients follow, in its own unit or coding.
            table.loc[80:, "creatinine"] = "1"
        case 1:
            table.loc[80:, "smoker"] = "2"
        case 2:
            table.loc[late(random), "patient_id"] = ""
        case 3:
            table.loc[late(random), table.columns[1:]] = ""
    return table


def with_odd_rows(rows, random):
    header, width = rows[0], len(rows[0])
    for hazard in random.choice(16, random.integers(4), replace=False):
        place = min(late(random), len(rows) - 1)
        match hazard:
            case 0 | 1:
                rows[:0] = [["随访名单 2024"], []]
            case 2 | 3:
                rows += [[], ["合计", *["12.5"] * (width - 1)], *[[""] * width] * 40]
            case 4:
                rows.insert(place, list(header))
            case 5 | 6:
                rows[place:place] = [[" "] * width] * 30
            case 7 | 8:
                rows[place] = rows[place][:-2]
            case 9:
                rows[place] = [*rows[place], "slid"]
            case 10:
                rows[:] = [[*row, *row[-2:-1]] for row in rows]
                rows[place][-1:] = [random.choice(["7", *rows[place][-1:]])]
    return rows


def random_files(folder, seed):
    """One table, or two whose rows differ in number and order; and the settings to read them."""
    random = np.random.default_rng(seed)
    table = ward(N_PATIENTS, seed + 1).drop(columns="died").astype(str).astype(object)
    table.insert(4, "note", "")
    separator = random.choice([",", ",", ";", "\t"])
    if commas := separator != "," and random.random() < 0.6:
        table[NUMBERS] = table[NUMBERS].map(lambda text: text.replace(".", ","))
    table = with_odd_cells(table, random)
    parts = [table]
    if random.random() < 0.3:
        second = table.drop(columns=["creatinine", "AFP", "stage", "smoker"])
        first = table.drop(columns=second.columns[1:])
        parts = [first, second.sample(frac=0.95, random_state=seed)]
    encoding = random.choice(["utf-8", "utf-8-sig", "gbk", "utf-16"])
    files = [folder / f"table_{i}.csv" for i in range(len(parts))]
    for part, path in zip(parts, files, strict=True):
        text, ending = io.StringIO(), random.choice(["\r\n", "\n"])
        rows = with_odd_rows([list(part.columns), *part.to_numpy().tolist()], random)
        csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
        path.write_bytes(text.getvalue().encode(encoding))
    settings = {"encoding": "gbk"} if encoding == "gbk" else {}
    settings |= {"missing": ["999", "see notes"]} if random.random() < 0.5 else {}
    settings |= {"decimal": ","} if commas and random.random() < 0.3 else {}
    return files, CohortSpec(outcome="", **settings)


def outcome(files, spec):
    """The table of risks and all that is said, or no table and the refusal."""
    try:
        scores = score_files(model(), None, files, spec)
    except InputError as error:
        return pd.DataFrame(), str(error)
    return scores.table(), list(map(str, describe_cautions(scores)))


@pytest.fixture(autouse=True)
def short_head(monkeypatch):
    for module in (numbers, survey, delimited):
        monkeypatch.setattr(module, "MARKED_ROWS", MARKED_ROWS)


def use_blocks(monkeypatch, size, n_rows=17):
    """Blocks of `size` bytes, runs of `n_rows` patients, and everything on disk."""
    monkeypatch.setattr(delimited, "_LARGEST_BLOCK", size)
    monkeypatch.setattr(model_module, "_CELLS_AT_ONCE", 64 * n_rows)
    monkeypatch.setattr(inputs, "_CELLS_AT_ONCE", 9 * n_rows)
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(spool, "_BYTES_WORTH_A_CALL", 100)


def compare(folder, monkeypatch, seed):
    """Whether the files were scored, once both ways have agreed."""
    files, spec = random_files(folder, seed)
    with monkeypatch.context() as patch:
        patch.setattr(
            new_patients,
            "stream_tables",
            lambda f, encoding, **_: read_tables(f, encoding=encoding),
        )
        table, said = outcome(files, spec)
    random = np.random.default_rng(seed)
    with monkeypatch.context() as patch:
        use_blocks(patch, int(random.integers(100, 1200)), int(random.integers(10, 60)))
        streamed, said_too = outcome(files, spec)
    assert said_too == said, seed
    pd.testing.assert_frame_equal(streamed, table, rtol=1e-12, obj=f"seed {seed}")
    return not table.empty


def test_risks_cautions_and_refusals_do_not_depend_on_the_size_of_blocks(tmp_path, monkeypatch):
    n_scored = sum(compare(tmp_path, monkeypatch, seed) for seed in range(30))
    assert 10 < n_scored < 27


@pytest.fixture
def long_file(tmp_path, monkeypatch):
    use_blocks(monkeypatch, 500)
    ward(N_PATIENTS).to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "new.csv"


def test_the_risks_are_those_of_the_same_values_in_a_data_frame(long_file):
    scores = score_files(model(), None, [long_file], CohortSpec(outcome=""))
    assert scores.risks == pytest.approx(model().predict_proba(ward(N_PATIENTS)), rel=1e-12)


def test_a_tidy_file_is_read_once_and_may_pass_the_limit_on_cells(long_file, monkeypatch):
    passes, blocks = [], delimited.DelimitedFile.blocks
    monkeypatch.setattr(
        delimited.DelimitedFile,
        "blocks",
        lambda file, **how: passes.append(1) or blocks(file, **how),
    )
    monkeypatch.setattr(limits, "MAX_CELLS", 500)
    assert read_new_patients([long_file], model().inputs).frame.shape == (N_PATIENTS, 9)
    assert len(passes) == 1
    with pytest.raises(InputError, match="spans 1,441 cells"):
        read_tables(long_file)


def test_text_in_a_late_row_is_placed_and_leaves_earlier_risks_as_they_were(long_file):
    folder = long_file.parent
    model().save(folder / "model.prognofuse")
    command = ["predict", folder / "model.prognofuse", long_file, "--out", folder / "risks.csv"]
    assert run_command(*command)[0] == 0
    table = ward(N_PATIENTS).astype(object)
    table.loc[100, "marker"] = "see notes"
    table.to_csv(long_file, index=False)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, *said = run_command(*command)
    assert status == 2
    assert 'row 102, column "marker": "see notes"' in "".join(said)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_file_that_changes_between_two_readings_is_refused(long_file):
    [table] = read.stream_tables(long_file, numbers=["marker"])
    ward(N_PATIENTS + 1).to_csv(long_file, index=False)
    with pytest.raises(InputError, match="changed while it was being read"):
        table.cells("marker")


def test_an_upload_stays_off_the_disk_and_a_file_says_when_there_is_no_room(long_file, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(long_file.parent / "absent"))
    upload = Upload("new.csv", long_file.read_bytes())
    assert score_files(model(), None, [upload], CohortSpec(outcome="")).scored.all()
    with pytest.raises(InputError, match=r"Cannot keep a temporary file in .*absent"):
        read_new_patients([long_file], model().inputs)


def test_a_full_disk_is_told_once_and_not_again_when_the_file_is_closed(monkeypatch):
    class FullDisk(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    file, unraised = io.BufferedRandom(FullDisk()), []
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 1)
    monkeypatch.setattr(sys, "unraisablehook", unraised.append)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: file)
    with pytest.raises(InputError, match="Cannot keep a temporary file"):
        spool.Spool(np.float64, on_disk=True).append(np.zeros(3))
    gc.collect()
    assert file.closed
    assert not unraised
