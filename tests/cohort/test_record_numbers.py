"""Numbers that were handed out are no predictors, and numbers that were measured stay."""

import numpy as np
import pytest

from prognofuse.cohort.reading.identity.record_numbers import are_record_numbers
from tests.cohort.patients import load, patients

N = 300
RNG = np.random.default_rng(0)


def restarting(*sizes):
    return np.concatenate([np.arange(1, size + 1) for size in sizes])


def drawn(n, low, high):
    return low + RNG.choice(high - low, n, replace=False)


RECORDS = {
    "two cohorts": ("n", restarting(210, 90)),
    "falling": ("n", restarting(210, 90)[::-1]),
    "shuffled": ("n", RNG.permutation(restarting(150, 100, 50))),
    "twenty sites": ("n", restarting(*[15] * 20)),
    "small sites": ("No.", restarting(*[5] * 48, *[12] * 5)),
    "restarts and gaps": ("n", np.r_[np.sort(drawn(200, 1, 400)), np.sort(drawn(100, 1, 250))]),
    "by its header": ("序号", RNG.integers(1, 200, N)),
    "a block for each site": ("n", RNG.permutation(np.r_[1001:1101, 2001:2101, 3001:3101])),
    "gaps": ("respondent", drawn(N, 1, 1200)),
    "wide gaps, in order": ("respondent", np.sort(drawn(N, 1, 90_000))),
    "wide gaps, shuffled": ("respondent", drawn(N, 73_557, 83_731)),
}


@pytest.mark.parametrize("kind", RECORDS)
def test_record_numbers_are_left_out_unless_vouched_for(kind):
    header, values = RECORDS[kind]
    frame = patients(N).assign(**{header: values})
    assert [(each.name, each.code) for each in load(frame).left_out] == [(header, "record_number")]
    assert header in load(frame, keep=[header]).frame


MEASURED = {
    "age": lambda rng, n: rng.normal(60, 12, n),
    "even ages": lambda rng, n: rng.integers(18, 90, n),
    "nodes": lambda rng, n: rng.negative_binomial(1, 0.1, n),
    "year": lambda rng, n: rng.integers(1990, 2024, n),
    "platelets per nL": lambda rng, n: rng.normal(250, 70, n),
    "platelets per µL": lambda rng, n: rng.normal(250_000, 70_000, n),
    "grams": lambda rng, n: rng.normal(3300, 500, n),
    "voxels": lambda rng, n: rng.lognormal(8, 1, n),
}


@pytest.mark.parametrize("kind", MEASURED)
def test_measurements_stay_in_any_order_under_any_header(kind):
    rng = np.random.default_rng(1)
    for n in [25, 60, 300, 3000] * 10:
        values = np.round(MEASURED[kind](rng, n)).astype(float)
        within_sites = np.concatenate([np.sort(part) for part in np.array_split(values, 3)])
        for order in (values, np.sort(values), np.sort(values)[::-1], within_sites):
            assert not are_record_numbers("x", order, 1)


def test_a_count_that_rises_along_each_patients_rows_stays():
    starts = np.random.default_rng(0).integers(1, 40, 100)
    assert not are_record_numbers("x", (starts[:, None] + np.arange(3.0)).ravel(), 1)


PHONES = drawn(N, 13_000_000_000, 13_900_000_000)


@pytest.mark.parametrize(
    "values",
    [
        np.r_[PHONES[1], PHONES[1:]],
        np.where(np.arange(N) % 10, PHONES, PHONES % 10**8),
        np.where(np.arange(N) < 8, PHONES, np.nan),
        np.where(np.arange(N) < 30, PHONES, 0),
    ],
    ids=["two share one", "some landlines", "few", "among zeros"],
)
def test_phone_numbers_are_no_predictors_under_any_header(values):
    cohort = load(patients(N).assign(备注=values))
    assert [(each.name, each.code) for each in cohort.left_out] == [("备注", "record_number")]


def test_large_amounts_are_no_phone_numbers():
    large = {"hbv": np.round(10 ** RNG.uniform(5, 10, N)), "cells": RNG.integers(100, 999, N) * 1e7}
    assert set(large) <= set(load(patients(N).assign(**large)).frame)
