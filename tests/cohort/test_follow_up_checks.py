"""With follow-up, leaks are stopped, and short follow-up is neither a leak nor a low risk."""

import numpy as np
import pandas as pd
import pytest

from tests.cohort.followed import MONTH, TIMES, as_times, history
from tests.cohort.patients import findings, load, stops

N = 400
FULL = history(N)
TABLE = as_times(FULL)
STATUS, TIME = FULL["status"].to_numpy(), FULL["months"].to_numpy()
RNG = np.random.default_rng(1)
NOISE = RNG.normal(size=N)
# A later endpoint: death, some time after a relapse.
POTENTIAL = ((FULL["last_seen"] - FULL["surgery"]).dt.days / MONTH).to_numpy()
DEATH = np.where(STATUS, TIME + RNG.exponential(150, N), np.inf)
END = FULL["relapsed"].fillna(FULL["last_seen"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", STATUS),
        ("x", np.where(STATUS ^ (np.arange(N) % 50 == 0), "b", "a")),
        ("x", 4 * STATUS + NOISE),
        ("x", TIME * MONTH),
        ("x", np.log(TIME) + 0.03 * NOISE),
        ("x", np.floor(TIME / 12)),
        ("x", TIME > 24),
        ("x", pd.cut(TIME, [-1, 12, 36, 200], labels=["short", "medium", "long"]).astype(str)),
        ("x", np.where(STATUS, TIME, 0)),
        ("x", END.dt.year),
        ("x", FULL["relapsed"].dt.year),
        ("x", np.where(STATUS & (NOISE > 0), np.where(NOISE > 1, "lung", "liver"), None)),
        ("x", np.minimum(0.8 * TIME + 0.2 * DEATH, POTENTIAL) * MONTH),
        ("x", np.round(TIME / 6 + NOISE).clip(0)),  # The number of visits.
        ("x", STATUS * (NOISE > 0)),  # Salvage treatment.
        ("OS_months", np.minimum(DEATH, POTENTIAL)),
        ("OS_status", DEATH < POTENTIAL),
        ("是否复发", DEATH < POTENTIAL),
        ("末次随访年份", END.dt.year),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_known_only_later_is_stopped(name, values):
    frame = TABLE.assign(**{name: values})
    assert stops(frame, **TIMES) & {"predicts_outcome", "follow_up_column"}
    kept = findings(frame, **TIMES, keep=[name])
    assert "kept_suspect" in kept
    assert all(each.severity != "stop" for each in kept.values())


@pytest.mark.parametrize("name", ["current age", "末次年龄"])
def test_a_second_age_is_stopped_if_the_difference_is_the_time(name):
    age = np.random.default_rng(2).integers(30, 85, N)
    found = findings(TABLE.assign(age=age, **{name: np.floor(age + TIME / 12 + 0.5)}), **TIMES)
    assert found["follow_up_column"].details["columns"] == [name]
    assert not stops(TABLE.assign(age=age, **{name: age + np.abs(NOISE)}), **TIMES)


def test_a_stage_that_nobody_survives_is_no_leak():
    frame = as_times(history(N, effect=1.5, mean=20))
    grave = frame["marker"] > 1
    assert frame["status"][grave].all()
    assert not stops(frame.assign(stage_iv=grave), **TIMES)


def test_the_last_contacts_day_number_is_left_out_or_stopped():
    frame = TABLE.assign(x=(END - pd.Timestamp("1899-12-30")).dt.days)
    assert list(load(frame, **TIMES).frame) == ["marker"]
    assert stops(frame, **TIMES, types={"x": "number"}) == {"predicts_outcome"}


def test_a_copy_of_either_cause_or_of_both():
    frame = TABLE.assign(status=STATUS * np.where(NOISE > 0, 2, 1))
    for copy in (frame["status"], frame["status"] > 0, frame["status"] == 2):
        assert stops(frame.assign(x=copy), **TIMES, competing=2) == {"predicts_outcome"}


def test_a_copy_of_the_status_where_few_are_censored():
    frame = as_times(history(N, mean=4))
    assert (frame["status"] == 0).sum() < 5
    frame.loc[:15, "status"] = 0
    assert stops(frame.assign(x=frame["status"]), **TIMES) == {"predicts_outcome"}


@pytest.mark.parametrize("mean", [70, 6])
def test_what_merely_shortens_follow_up_passes(mean):
    full = history(1000, effect=0.3, mean=mean, accrual=160, closed=161)
    days = (full["surgery"] - full["surgery"].min()).dt.days
    frame = as_times(full).assign(
        year_of_surgery=full["surgery"].dt.year,
        v1=full["surgery"].dt.year,
        入组时间序=days / 7,
        potential=(full["last_seen"] - full["surgery"]).dt.days / 7,
        new_drug=days > days.quantile(0.9),
        new_test=np.where(days > days.median(), full["marker"].abs(), np.nan),
        old_test=np.where(days < days.median(), full["marker"].abs(), np.nan),
        centre=np.where(days > days.quantile(0.8), "new", "old"),
    )
    assert frame.groupby("centre")["status"].mean().diff().iloc[1] > 0.1  # Control.
    found = findings(frame, **TIMES, site="centre", horizon=12)
    assert set(found) <= {"small_sample", "site_coding", "follow_up_differs", "follow_up_by_site"}


@pytest.mark.parametrize(("effect", "accrual"), [(2, 84), (3.5, 84), (3.5, 1)])
def test_a_truly_strong_predictor_passes(effect, accrual):
    frame = as_times(history(N, effect=effect, accrual=accrual))
    frame["born"] = (1950 - 10 * frame["marker"]).round()
    frame["TTR"] = 0.3 * frame["marker"] + NOISE  # A blood test, named like a time to relapse.
    frame["high"] = frame["marker"] > 1
    assert stops(frame, **TIMES) == set()


@pytest.mark.parametrize(("name", "effect"), [("OSM", 0.55), ("OSM_rnaseq", 1.5)])
def test_a_prognostic_gene_that_is_named_like_an_endpoint_passes(name, effect):
    frame = as_times(history(2000, effect=effect))
    assert stops(frame.rename(columns={"marker": name}), **TIMES) == set()


def test_risks_that_do_differ_are_found():
    high = FULL["marker"] + NOISE > 0
    frame = TABLE.assign(centre=np.where(high, "a", "b"), test=np.where(high, NOISE, np.nan))
    found = findings(frame, **TIMES, site="centre", horizon=24)
    assert found["informative_missing"].details["columns"] == ["test"]
    # Nobody is censored within 24 months, so the risks are plain shares.
    shares = (
        ((STATUS == 1) & (TIME <= 24))[high].mean(),
        ((STATUS == 1) & (TIME <= 24))[~high].mean(),
    )
    details = found["site_predicts_outcome"].details
    assert (details["highest"], details["lowest"]) == pytest.approx(shares, abs=0.001)


@pytest.mark.parametrize(
    "name",
    [
        *("biliary", "breast_mutations", "gammopathy", "glioma_omics", "kidney_omics"),
        *("light_chain", "lung_radiomics", "lung_veterans", "ovarian_genes", "vascular"),
    ],
)
def test_real_cohorts_are_not_stopped(shared, name):
    folder = shared / "survival" / name
    competing = ["2"] if (pd.read_csv(folder / "outcome.csv")["status"] == 2).any() else []
    files = sorted(folder.glob("*.csv"))
    assert stops(*files, outcome="status", time="time", competing=competing) == set()
