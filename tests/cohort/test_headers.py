"""What headers, as hospitals write them, say about the outcome and the predictors."""

import numpy as np
import pyreadstat
import pytest

from tests.cohort.patients import as_rows, load, patients, refusal, save, stops

N = 200
CLEAN = patients(N)
Y = CLEAN["outcome"].to_numpy()
RNG = np.random.default_rng(2)
TIED = RNG.normal(size=N) + 1.3 * Y  # An AUC of about 0.8.
MONTHS = RNG.exponential(30, N).round(1) + 0.1
TIMED = {"time": "t", "horizon": 24}


def with_outcome(header, event, other):
    return CLEAN.drop(columns="outcome").assign(t=MONTHS, **{header: np.where(Y, event, other)})


@pytest.mark.parametrize(
    ("header", "event", "other"),
    [
        ("复发(0=是,1=否)", "0", "1"),
        ("复发（1是2否）", "1", "2"),
        ("status (1=alive, 2=dead)", "2", "1"),
        ("status (dead=0, alive=1)", "0", "1"),
        ("生存状态(0死亡 1存活)", "0", "1"),
        ("5年生存状态", "1", "0"),
        ("event (1: relapse; 2: no relapse)", "1", "2"),
        ("DFS_STATUS", "1:Recurred/Progressed", "0:DiseaseFree"),
        ("结局", "有转移", "没有转移"),
    ],
)
@pytest.mark.parametrize("options", [{}, TIMED], ids=["plain", "timed"])
def test_the_header_or_the_labels_say_which_is_the_event(header, event, other, options):
    cohort = load(with_outcome(header, event, other), outcome=header, **options)
    assert cohort.outcome.target.classes == (other, event)


def test_a_legend_of_other_words_leaves_it_to_the_labels():
    header = "grade (0=low, 1=high)"
    assert load(with_outcome(header, 1, 0), outcome=header).outcome.classes == ("0", "1")


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("Survival", "yes", "no"),
        ("生存", "是", "否"),
        ("disease_free", 1, 0),
        ("local control", 1, 0),
        ("alive (0=no, 1=yes)", 1, 0),
        ("结局", "存活", "未存活"),
    ],
)
def test_a_yes_that_may_mean_no_event_is_asked_about(header, yes, no):
    assert "--positive" in refusal(with_outcome(header, yes, no), outcome=header, **TIMED)


def test_a_lost_patient_is_no_third_class():
    frame = with_outcome("结局", "死亡", "存活")
    frame.loc[:4, "结局"] = "失访"
    cohort = load(frame, outcome="结局")
    assert cohort.outcome.classes == ("存活", "死亡")
    assert [(each.code, each.count) for each in cohort.flow.exclusions] == [("no_outcome", 5)]
    assert load(frame, outcome="结局", **TIMED).outcome.status[:5].tolist() == [0] * 5


@pytest.mark.parametrize(
    "name",
    [
        "3年OS率",
        "PFS2",
        "OSm",
        "5yDFS",
        "time2event",
        "days_to_death",
        "rfstime",
        "fustat",
        "in-hospital mortality",
        "nodal recurrence",
        "淋巴结复发",
        "relapsed",
        "months since surgery",
        "Überlebenszeit",
        "追蹤時間",
    ],
)
def test_follow_up_and_second_outcomes_are_stopped(name):
    assert stops(CLEAN.assign(**{name: TIED})) == {"follow_up_column"}


@pytest.mark.parametrize(
    "name",
    [
        "HER2状态",
        "ECOG状态",
        "TP53 status",
        "体外循环时间",
        "cross-clamp time",
        "time to peak",
        "dead space",
        "prior recurrence",
        "复发史",
        "census tract income",
        "surgery time",
        "osteocalcin",
    ],
)
def test_strong_baseline_predictors_are_not(name):
    assert stops(CLEAN.assign(**{name: TIED})) == set()


def test_a_stricter_grade_of_the_outcome():
    frame = CLEAN.rename(columns={"outcome": "RP_G2"})
    severe = Y & (np.arange(N) % 3 == 0)
    assert stops(frame.assign(RP_G3=severe), outcome="RP_G2") == {"follow_up_column"}
    assert stops(frame.assign(RP_on_CT=TIED > 0.6, fibrosis=severe), outcome="RP_G2") == set()


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("eTIV", 1_200_000 + RNG.choice(600_000, N, replace=False), None),
        ("lesion number", RNG.geometric(0.2, N), None),
        ("vaccines up to date", RNG.choice(["yes", "no"], N), None),
        ("ANA", RNG.choice(["1:20", "1:40", "1:80"], N), None),
        ("drug", RNG.choice(["Decadron 10", "Marcaine 25"], N), None),
        ("床号", RNG.integers(1, 40, N), "record_number"),
        ("Fallnummer", 100_000 + RNG.choice(90_000, N, replace=False), "record_number"),
        ("Aufnahmedatum", RNG.integers(43_000, 44_000, N), "date"),
        ("手术时间", [f"2019.{month}" for month in RNG.integers(1, 13, N)], "date"),
        ("seen", RNG.choice(["3 September 2020", "Feb-21", "February 3, 2020"], N), "date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_dates_and_record_numbers_are_left_out_as_such(name, values, code):
    left_out = {each.name: each.code for each in load(CLEAN.assign(**{name: values})).left_out}
    assert left_out.get(name) == code


def test_a_running_number_is_known_although_patients_without_a_time_leave_gaps():
    cohort = load(
        CLEAN.assign(t=np.where(np.arange(N) % 4, MONTHS, np.nan), 编码=np.arange(N)), **TIMED
    )
    assert [(each.name, each.code) for each in cohort.left_out] == [("编码", "record_number")]


def test_a_yes_no_column_is_not_the_id():
    assert "PID" in load(CLEAN[:60].drop(columns="patient_id").assign(PID=[0, 1] * 30)).frame


@pytest.mark.parametrize("levels", [{"-", "+(50%)", "+(90%)"}, {"sup", "inf", "lat"}])
def test_answers_that_look_like_missing_marks(levels):
    assert set(load(CLEAN.assign(x=np.resize(sorted(levels), N))).frame["x"]) == levels


@pytest.mark.parametrize("label", ["N=200", "均值±标准差", "共200例"])
def test_summary_rows_are_no_patients(tmp_path, label):
    path = tmp_path / "t.csv"
    path.write_text(f"{CLEAN.to_csv(index=False)}{label},57,,4.1,900,,67\n", encoding="utf-8")
    assert load(path).flow.read == N


def test_a_legend_below_the_header_or_in_a_label(tmp_path):
    frame, legend = CLEAN[["patient_id", "age", "outcome"]], "0=死亡 1=存活"
    header, *body = as_rows(frame)
    text = save(tmp_path / "t.csv", [header, ["", "岁", legend], *body])
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), column_labels={"outcome": legend})
    assert load(text).outcome.classes == load(tmp_path / "t.sav").outcome.classes == ("1", "0")
