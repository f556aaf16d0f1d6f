"""What a front end uses while a study is set up."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.cohort.reading.predictors import Choices
from prognofuse.errors import InputError
from prognofuse.labels.draft import as_csv
from prognofuse.labels.editing import with_rows
from prognofuse.labels.stored import Name
from prognofuse.labels.table import Entry, are_labels, read_labels
from prognofuse.messages import Fix, Language
from prognofuse.settings import Settings
from prognofuse.study.inspect import inspect_column
from prognofuse.study.preparing import edits
from prognofuse.study.preparing.inspector import Inspector
from prognofuse.study.preparing.preview import preview
from prognofuse.study.preparing.proposals import propose_event, propose_roles
from prognofuse.study.review import Request, review
from prognofuse.tables import Table, TableCache, cache, read_tables
from prognofuse.tables.encodings import as_marked_utf8, preview_encodings

N = 80
RANDOM = np.random.default_rng(0)
IDS = [f"P{i:03}" for i in range(N)]
CLINICAL = pd.DataFrame(
    {
        "patient_id": IDS,
        "age": RANDOM.integers(30, 85, N),
        "OS_months": RANDOM.uniform(1, 60, N).round(1),
        "PFS_months": RANDOM.uniform(1, 60, N).round(1),
        "OS_status": RANDOM.integers(0, 2, N),
        "PFS_status": RANDOM.integers(0, 2, N),
        "cohort": ["train", "train", "test", "train"] * 20,
    }
)
FEATURES = ["shape_a", "shape_b", "glcm_a", "glcm_b"]
SCAN = pd.DataFrame(RANDOM.normal(size=(N, 4)), columns=FEATURES).assign(patient_id=IDS)
TABLES = [
    Table.from_frame(*pair) for pair in {"clinical": CLINICAL, "t1": SCAN, "t2": SCAN}.items()
]


def column(values, **options):
    table = Table.from_frame("t", pd.DataFrame({"x": values}))
    return inspect_column(table, "x", Choices(Settings(outcome="", **options), [table], []))


def test_a_review_reads_a_file_again_only_once_it_has_changed(tmp_path, monkeypatch):
    path, read = tmp_path / "a.csv", []
    monkeypatch.setattr(cache, "read_tables", lambda p, **how: read.append(p) or read_tables(p))
    CLINICAL[["age", "OS_status", "PFS_status"]].to_csv(path, index=False)
    reader = TableCache().read

    def patients(outcome):
        found = review(Request({"files": [path], "outcome": outcome}, read=reader))
        return found.cohort.outcome.name, len(found.cohort.ids)

    assert [patients("OS_status"), patients("PFS_status")] == [("OS_status", N), ("PFS_status", N)]
    assert read == [path]
    CLINICAL[["age", "OS_status"]][:60].to_csv(path, index=False)
    assert (patients("OS_status"), len(read)) == (("OS_status", 60), 2)


def test_the_cache_forgets_the_oldest_file_when_it_is_full(tmp_path):
    paths, reader = [tmp_path / "a.csv", tmp_path / "b.csv"], TableCache(most_bytes=1).read
    for path in paths:
        CLINICAL.to_csv(path, index=False)
    first = reader(paths[0])
    assert reader(paths[0]) is first
    reader(paths[1])
    assert reader(paths[0]) is not first


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 90).map(lambda x: round(x, 2)), min_size=2, unique=True))
def test_a_distribution_counts_each_value_once_and_gives_the_quartiles(values):
    found = column([*values, np.nan], keep=["x"])
    assert (sum(found.distribution.counts), found.n_missing) == (len(values), 1)
    assert found.distribution.five_numbers == pytest.approx(np.quantile(values, np.arange(5) / 4))


def test_whole_numbers_fall_into_bins_of_one_width():
    assert set(column([*range(30, 60)] * 2, keep=["x"]).distribution.counts) == {4}


def test_a_column_is_inspected_as_the_user_has_declared_it():
    cells = ["1", "2", "2", "hazy"] * 5 + ["3"] * 70
    assert column(cells).problems[0].code == "tables.strays_in_training"
    found = column(cells, missing=["x=hazy"], types={"x": "category"})
    spread = found.distribution
    assert (found.n_missing, spread.levels, spread.counts) == (5, ("1", "2", "3"), [5, 10, 70])


def test_a_preview_numbers_its_rows_as_the_file_does(tmp_path):
    (path := tmp_path / "a.csv").write_text("Our patients,\n,\nid,age\nP1,50\nP2,\nP3,7.50\n")
    (table,) = read_tables(path)
    assert preview(table, ["id", "age"], 1, 5) == [(5, ["P2", ""]), (6, ["P3", "7.50"])]


def test_the_time_that_is_proposed_belongs_to_the_outcome():
    likely = Inspector(TABLES).likely
    roles = {"split": "cohort"}
    assert propose_roles(likely, {}) == roles | {"outcome": "OS_status", "time": "OS_months"}
    assert propose_roles(likely, {"outcome": "PFS_status"}) == roles | {"time": "PFS_months"}


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("是否复发 生存状态 OS(月) DFS(月)", "是否复发 DFS(月)"),
        ("是否复发 生存状态 OS(月)", "生存状态 OS(月)"),
        ("是否复发 生存时间 无瘤生存期", "是否复发 无瘤生存期"),
        ("生存状态 无病生存时间 随访时间", "生存状态 随访时间"),
        ("death pfs_months OSmonths", "death OSmonths"),
        ("relapse os_months", "relapse"),
        ("relapse survival_time", "relapse survival_time"),
        ("是否复发 手术日期 末次随访日期 死亡日期", "是否复发 末次随访日期 手术日期"),
        (
            "是否复发 随访时间 手术日期 末次随访日期 死亡日期 复发日期",
            "是否复发 末次随访日期 手术日期 复发日期",
        ),
    ],
)
def test_no_time_of_another_endpoint_is_proposed(headers, expected):
    def cells(header):
        if "日期" in header:
            return pd.date_range("2020-01-01", periods=N).strftime("%Y-%m-%d")
        is_status = header in ("是否复发", "生存状态", "death", "relapse")
        return CLINICAL["OS_status" if is_status else "OS_months"]

    table = Table.from_frame("t", pd.DataFrame({each: cells(each) for each in headers.split()}))
    roles = dict(zip(("outcome", "time", "start", "event_date"), expected.split(), strict=False))
    assert propose_roles(Inspector([table]).likely, {}) == roles


@pytest.mark.parametrize(
    ("sites", "proposed"),
    [(["Leeds", "York"], {"site": "site"}), (["Oropharynx", "Other"], {}), (["左", "右"], {})],
)
def test_the_site_of_a_tumour_is_not_proposed_as_the_hospital(sites, proposed):
    table = Table.from_frame("t", pd.DataFrame({"site": sites * 40}))
    assert propose_roles(Inspector([table]).likely, {}) == proposed


def test_a_date_is_proposed_as_the_time_only_with_a_start():
    days = pd.date_range("2020-01-01", periods=N).strftime("%Y-%m-%d")
    frame = pd.DataFrame({"是否复发": [0, 1] * 40, "末次随访日期": days})

    def proposed(frame):
        return propose_roles(Inspector([Table.from_frame("t", frame)]).likely, {})

    assert proposed(frame) == {"outcome": "是否复发"}
    assert proposed(frame.assign(手术日期=days, 死亡日期=days, 复发日期=days)) == {
        "outcome": "是否复发",
        "time": "末次随访日期",
        "start": "手术日期",
        "event_date": "复发日期",
    }


@pytest.mark.parametrize(
    ("labels", "timed", "event"),
    [
        (["否", "是"], False, "是"),
        (["A", "B"], False, None),
        (["1", "2"], True, None),
        (["0", "1", "2"], True, "1"),
        (["0", "1", "2"], False, None),
        (["alive", "dead", "lost"], True, "dead"),
    ],
)
def test_only_an_evident_event_is_proposed(labels, timed, event):
    table = Table.from_frame("t", pd.DataFrame({"y": labels * 5}))
    found = propose_event(table, "y", (), timed=timed)
    assert (found.evident, found.counts) == (event, dict.fromkeys(labels, 5))


@pytest.mark.parametrize(
    ("encoding", "word"), [("gb18030", "性别"), ("cp1252", "Größe"), ("utf-16-le", "性别")]
)
def test_one_preview_shows_the_text_as_it_was_typed(tmp_path, encoding, word):
    (path := tmp_path / "a.csv").write_bytes(f"id,{word}\n1,2\n2,3\n".encode(encoding))
    with pytest.raises(InputError):
        read_tables(path)
    previews = dict(preview_encodings(path))
    assert previews[encoding] == [word]
    assert any(samples != [word] for samples in previews.values())


def test_declared_utf8_survives_the_encoding_of_another_file(tmp_path):
    ours, theirs = tmp_path / "a.csv", tmp_path / "b.csv"
    for path, encoding in ((ours, "utf-8"), (theirs, "gbk")):
        path.write_bytes("id,性别\n1,2\n2,3\n".encode(encoding))
    assert read_tables(ours, encoding="gbk")[0].columns != ["id", "性别"]
    for path in (ours, theirs):
        path.write_bytes(as_marked_utf8(path) or path.read_bytes())
        assert read_tables(path, encoding="gbk")[0].columns == ["id", "性别"]


def test_a_column_that_loses_its_role_does_not_become_a_predictor():
    values = {"outcome": "OS_status", "positive": "1", "exclude": ["PFS_status"]}
    changed = edits.with_role(values, "outcome", "PFS_status", TABLES)
    assert (changed["exclude"], changed.get("positive")) == (["OS_status"], None)
    moved = edits.with_role(changed, "site", "PFS_status", TABLES)
    assert (moved["outcome"], moved["site"], moved["exclude"]) == (
        None,
        "PFS_status",
        ["OS_status"],
    )


def test_a_fix_adds_to_a_list_and_lifts_its_opposite():
    values = edits.with_fix(
        {"keep": ["age"], "exclude": ["cohort"]}, Fix("exclude", ["age"]), TABLES
    )
    assert values == {"keep": [], "exclude": ["cohort", "age"]}


NAMES = st.sampled_from(["t1:*", "*shape*", "t2:glcm_*", "shape_a", "t1:glcm_b", "age"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(NAMES, st.sampled_from(["", "a", "b"]), st.booleans()), max_size=6))
def test_the_last_choice_for_a_column_holds_whatever_patterns_came_before(steps):
    def choices(values):
        return Choices(Settings(outcome="", **values), TABLES, [])

    values, views, kinds, excluded = {}, {}, {}, set()
    for name, view, used in steps:
        kind = {"": None, "a": "number", "b": "category"}[view]
        values = edits.with_view(values, [name], view, TABLES)
        values = edits.with_type(values, [name], kind, TABLES)
        values = edits.with_use(values, [name], used, TABLES)
        places = choices({"exclude": [name]}).excluded
        views, kinds = views | dict.fromkeys(places, view), kinds | dict.fromkeys(places, kind)
        excluded = excluded - places if used else excluded | places
    assert choices(values).views == {place: view for place, view in views.items() if view}
    assert choices(values).kinds == {place: kind for place, kind in kinds.items() if kind}
    assert choices(values).excluded == excluded


def test_an_entry_for_one_test_cohort_is_not_taken_for_a_column_that_is_gone():
    values = {"split": "cohort", "external": {"B": []}, "keep": ["test:age", "B:age", "t9:age"]}
    assert edits.without_absent(values, TABLES)["keep"] == ["test:age", "B:age"]


def test_the_settings_of_a_removed_table_go_with_it():
    values = {"outcome": "OS_status", "exclude": ["t1:*", "age"], "missing": ["9", "age=0"]}
    left = edits.without_absent(values | {"views": {"v": ["age"]}}, TABLES[1:])
    assert {key: value for key, value in left.items() if value} == {
        "exclude": ["t1:*"],
        "missing": ["9"],
    }
    steps = {
        "harmonise": ["ct"],
        "batch": "scanner",
        "retest": {"ct": [], "t*": []},
        "min_icc": 0.8,
    }
    left = edits.without_absent(steps, TABLES[1:])
    assert {key: value for key, value in left.items() if value} == {
        "retest": {"t*": []},
        "min_icc": 0.8,
    }


@pytest.mark.parametrize("language", ["en", "zh"])
def test_edited_labels_are_read_back_as_they_were_set(tmp_path, language):
    age = Entry("column", "age", name=Name(en="=Age, at entry"), unit=Name(zh="岁"))
    stage = Entry("category", "stage", "+", order=2, reference=True)
    entries = with_rows([Entry("column", "Age", name=Name(en="Old")), stage], [age])
    (path := tmp_path / "labels.csv").write_bytes(as_csv(entries, Language(language)))
    assert [replace(entry, source="", row=0) for entry in read_labels(path)] == [age, stage]
    assert with_rows(entries, [Entry("column", "age")]) == [stage]
    assert are_labels(read_tables(path)[0].columns)
    assert not are_labels(["id", "name", "field", "age", "dose", "status"])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_cache_counts_long_text(tmp_path, kind):
    paths, reader = [tmp_path / f"{n}.{kind}" for n in "ab"], TableCache(most_bytes=150_000).read
    for path in paths:
        getattr(pd.DataFrame({"age": range(10), "note": "x" * 10_000}), f"to_{kind}")(path)
    first = reader(paths[0])
    reader(paths[1])
    assert reader(paths[0]) is not first
