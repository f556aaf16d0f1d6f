"""Columns that are read and checked in blocks come out as they do one at a time."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from prognofuse.cohort.checks.association import tie_to_classes
from prognofuse.cohort.checks.follow_up_leaks import FollowUpJudge
from prognofuse.cohort.checks.leak_screen import may_follow_outcome, may_tell_classes
from prognofuse.cohort.checks.sites import coded_differently, site_coding
from prognofuse.cohort.reading.adjustments import Adjustments
from prognofuse.cohort.reading.known.column import read_column
from prognofuse.cohort.reading.known.new_patients import read_plain_columns
from prognofuse.cohort.reading.load import load_cohort
from prognofuse.cohort.reading.predictors import Choices, Placement
from prognofuse.results.model_card import cohort_card
from prognofuse.results.patients import shift
from prognofuse.results.patients.columns import Moments
from prognofuse.results.withheld import Shareable
from prognofuse.settings import CohortSpec
from prognofuse.study.cohorts.stand_in import stand_in
from prognofuse.tables import Column, Table
from prognofuse.tables.blocks import dense_ranks, tally
from prognofuse.tables.values.cells import Origin
from prognofuse.tables.values.rules import NUMBER

HEADERS = ("g", "original_glcm_Idm", "visit_id", "admission time", "icd", "volume", "体积", "date")
ODD_CELLS = (None, "NA", " ", ".", "inf", "nan", "<0.1", "12%", "1,5", "1.234", "未查", "999", " 7")
ALLOWED = math.log(0.01)


def numbers(rng, n):
    """Measurements, counts, codes, running numbers and dates."""
    kinds = (
        rng.normal(size=n).round(rng.integers(5)),
        rng.random(n).round(2),
        rng.poisson(rng.choice([0.1, 3, 40]), n),
        np.where(rng.random(n) < 0.1, rng.choice([-1, 999]), rng.integers(20, 80, n)),
        rng.permutation(n) + rng.choice([1, 5000]),
        np.arange(n) % 35 + 1,
        rng.integers(0, 900, n) + rng.choice([40_000, 13_800_000_000]),
        20_190_101 + rng.integers(28, size=n),
        np.full(n, 3),
    )
    return kinds[rng.integers(len(kinds))]


def messy_table(rng, point, n_rows=70):
    arrays = {}
    for j in range(120):
        values = numbers(rng, n_rows)
        cells = [str(v).replace(".", "," if point == "thousands" else ".") for v in values.tolist()]
        for row in rng.integers(n_rows, size=rng.choice([0, 0, 1, 3])):
            cells[row] = ODD_CELLS[rng.integers(len(ODD_CELLS))]
        header = f"{j} {HEADERS[rng.integers(len(HEADERS))]}" if j % 3 == 0 else f"x{j}"
        arrays[header] = pa.array(values if rng.random() < 0.1 else cells)
    return Table("t", Origin("t", np.arange(n_rows) + 2, point=point), arrays)


@pytest.mark.parametrize("missing", [[], ["999"]])
@pytest.mark.parametrize("point", ["decimal", "thousands", "doubtful"])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_are_typed_and_read_again_as_single_columns_are(seed, point, missing):
    rng = np.random.default_rng([seed, len(point), len(missing)])
    whole = messy_table(rng, point)
    for table in (whole, whole.take(rng.random(len(whole.rows)) < 0.8)):
        placement = Placement(table, rng.permutation(np.arange(-2, len(table.rows) - 3).clip(-1)))
        choices = Choices(CohortSpec(files=[], outcome="y", missing=missing), [table], [])
        together = choices.measurements(placement, table.columns)
        assert 5 < len(together) < len(table.columns)
        for header, typed in together.items():
            alone = choices.typed(placement.cells(header), len(table.rows), ("t", header))
            assert typed._replace(values=None) == alone._replace(values=None)
            np.testing.assert_array_equal(typed.values, placement.spread(alone.values))

        rule = NUMBER.model_copy(update={"missing": tuple(missing)})
        columns = {header: Column(view="t", name=header, rule=rule) for header in table.columns}
        adjustments = Adjustments.parse(
            columns, missing=missing, convert=["x1=2"], recode=["x2:3=4"]
        )
        places = {header: ("t", header) for header in columns}
        again = read_plain_columns({"t": placement}, columns, places, adjustments)
        assert len(again) > 20
        for header, values in again.items():
            alone = read_column(header, placement, header, rule, adjustments)
            assert (alone.unseen, alone.written) == ([], None)
            np.testing.assert_array_equal(values, alone.values)


def with_gaps(rng, columns):
    X = np.column_stack(columns).astype(float)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.1, 0.6], X.shape[1])] = np.nan
    return X


def test_ranks_and_moments_of_a_block_are_those_of_scipy():
    rng = np.random.default_rng(0)
    X, weights = with_gaps(rng, [numbers(rng, 60) for _ in range(80)]), rng.integers(3, size=60)
    ranks = dense_ranks(X)
    sums = tally(ranks, weights)
    for j, moments in enumerate(Moments.of_columns(X)):
        filled = ~np.isnan(X[:, j])
        own = X[filled, j]
        assert ranks[filled, j].tolist() == stats.rankdata(own, "dense").tolist()
        assert not ranks[~filled, j].any()
        assert sums[:, j].tolist() == np.bincount(ranks[:, j], weights, len(sums)).tolist()
        assert moments[:3] == pytest.approx((len(own), own.mean(), own.std(ddof=1)))
        assert list(moments[3:6]) == np.quantile(own, [0.25, 0.5, 0.75]).tolist()
        assert moments.skewed == (np.ptp(own) > 0 and abs(stats.skew(own)) > 1)


def blurred(rng, leaks):
    """Each leak with more and more noise, and more or less coarse."""
    noises = np.geomspace(0.01, 3, 25)
    noisy = [x + noise * np.nanstd(x) * rng.normal(size=len(x)) for x in leaks for noise in noises]
    return [x.round(rng.choice([0, 3])) for x in noisy]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_screen_for_classes_passes_no_column_with_a_sure_tie(n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=120)
    unordered = np.where(y == 1, 2, rng.choice([0, 4], len(y)))
    only_filled = np.where(y == 1, rng.normal(size=len(y)), np.nan)
    X = with_gaps(rng, blurred(rng, [y, -y, unordered, only_filled]))
    sure = np.array([tie_to_classes(x, y, True, ALLOWED).sure_auc > 0.5 for x in X.T])
    doubtful = may_tell_classes(y, X)
    assert sure.sum() > 30
    assert doubtful[sure].all()
    assert doubtful[~sure].mean() < 0.1


@pytest.mark.parametrize("seed", range(2))
def test_the_screen_for_follow_up_passes_no_column_with_a_verdict(seed):
    rng = np.random.default_rng(seed)
    until_event, until_loss = rng.exponential(30, 200), rng.uniform(1, 60, 200)
    time, event = np.minimum(until_event, until_loss), until_event < until_loss
    frame = pd.DataFrame({"x": rng.normal(size=200), "months": time, "y": event * 1})
    outcome = load_cohort(CohortSpec(files=[], outcome="y", time="months"), {"t": frame}).outcome
    judge = FollowUpJudge(outcome, ALLOWED)
    either = rng.random(200) < 0.5
    leaks = [time, -np.log(time), event, event & either, np.where(event, either, np.nan)]
    leaks += [np.where(either, time, time * rng.random(200)), 2005 + time / 12]
    X = with_gaps(rng, blurred(rng, leaks))
    column = Column(view="t", name="x", rule=NUMBER)
    found = np.array([judge.judge(column, x)[0] is not None for x in X.T])
    assert found.sum() > 60
    assert may_follow_outcome(judge, X)[found].all()
    assert may_follow_outcome(judge, rng.normal(5, size=(200, 300))).mean() < 0.02


def test_no_shift_is_found_in_the_columns_that_seem_alike():
    rng = np.random.default_rng(0)

    def cohort(scales, offsets, gaps):
        X = (rng.lognormal(0, np.linspace(0.1, 2, 300), (80, 300)) * scales + offsets).round(1)
        frame = pd.DataFrame(np.where(rng.random(X.shape) < gaps, np.nan, X)).add_prefix("x")
        frame["y"] = np.arange(80) % 2
        return Shareable.of(load_cohort(CohortSpec(files=[], outcome="y"), {"t": frame}))

    training = cohort(1, 0, 0)
    new = cohort(*(rng.choice(each, 300) for each in ([1, 1, 1, 4], [0, 0, 0.3], [0, 0, 0, 0.3])))
    card = cohort_card(training, stand_in(training))
    keys = shift.may_have_shifted(new, card)
    found = shift.shifts(new, shift.pair_columns(new, card), ())
    assert {each.code for each in found} >= {"missing", "scale", "shifted"}
    assert len(keys) < 200
    assert shift.shifts(new, shift.pair_columns(new, card, keys), ()) == found


def test_the_screen_for_sites_passes_no_column_that_is_coded_differently():
    rng = np.random.default_rng(0)
    X = with_gaps(rng, [np.r_[numbers(rng, 40), numbers(rng, 40)] for _ in range(70)])
    frame = pd.DataFrame(X).add_prefix("x").assign(y=np.arange(80) % 2, site=[*"a" * 40, *"b" * 40])
    cohort = load_cohort(CohortSpec(files=[], outcome="y", site="site"), {"t": frame})
    X = cohort.values()
    differ = [coded_differently(x[:40], x[40:], "number") for x in X.T]
    (found,) = site_coding(cohort, X)
    assert 20 < sum(differ) < len(differ) - 20
    assert list(found.message.values["columns"]) == cohort.frame.columns[differ].tolist()
