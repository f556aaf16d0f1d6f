from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import t as student
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from benchmarks.intervals import simulate
from prognofuse.measure import auc, contrasts
from prognofuse.measure.metric import QUESTION_METRICS as METRICS
from prognofuse.measure.risks import calibration
from prognofuse.measure.risks.discrimination import roc_curve
from prognofuse.measure.sample_size import riley
from prognofuse.measure.survival.censoring import censoring_weights
from prognofuse.measure.survival.curves import cumulative_incidence
from tests.measure.predictions import in_folds, one_test_set


def sample(n=300, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    risks = rng.dirichlet(np.full(n_classes, 2.0), n)
    y = (rng.random((n, 1)) > risks.cumsum(axis=1)).sum(axis=1)
    return one_test_set(y, risks, np.full(n_classes, 1 / n_classes))


def weighted(held, weights):
    return replace(held, repeats=[replace(each, weights=weights) for each in held.repeats])


def estimates(held):
    return {name: each.estimate for name, each in held.measure(METRICS).items()}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_weighted_measures_match_scikit_learn(n_classes):
    weights = np.random.default_rng(1).uniform(0.5, 3, 300)
    held = weighted(sample(n_classes=n_classes), weights)
    y, risks, given = held.outcome.codes, held.repeats[0].values, {"sample_weight": weights}
    called, how = risks.argmax(axis=1), "binary" if n_classes == 2 else "macro"
    want = {
        "auc": metrics.roc_auc_score(np.eye(n_classes)[y], risks, **given),
        "brier": metrics.brier_score_loss(y, risks, scale_by_half=False, **given) / n_classes,
        "log_loss": metrics.log_loss(y, risks, **given),
        "accuracy": metrics.accuracy_score(y, called, **given),
        "sensitivity": metrics.recall_score(y, called, average=how, **given),
        "precision": metrics.precision_score(y, called, average=how, **given),
        "f1": metrics.f1_score(y, called, average=how, **given),
        "kappa": metrics.cohen_kappa_score(y, called, **given),
    }
    got = estimates(held)
    assert {name: got[name] for name in want} == pytest.approx(want)
    assert auc(y, risks, weights) == pytest.approx(want["auc"])


@given(seed=st.integers(0, 1000), n_classes=st.integers(2, 3))
def test_whole_weights_equal_repeated_rows(seed, n_classes):
    held = sample(90, n_classes, seed)
    times = np.random.default_rng(seed).integers(1, 4, 90)
    repeated = estimates(held.take(np.repeat(np.arange(90), times)))
    assert estimates(weighted(held, times * 1.0)) == pytest.approx(repeated, abs=1e-6)


def test_intervals_match_statsmodels():
    held = sample()
    got, y, risk = held.measure(METRICS), held.outcome.codes, held.repeats[0].values[:, 1]
    wilson = proportion_confint(np.sum(risk[y == 1] > 0.5), y.sum(), method="wilson")
    assert got["sensitivity"][1:] == pytest.approx(wilson)
    kappa = cohens_kappa(metrics.confusion_matrix(y, risk > 0.5))
    assert got["kappa"][1:] == pytest.approx((kappa.kappa_low, kappa.kappa_upp))
    family = sm.families.Binomial()
    slope = sm.GLM(y, sm.add_constant(logit(risk)), family).fit(cov_type="HC0")
    limits = student.interval(0.95, np.bincount(y).min() - 1, slope.params[1], slope.bse[1])
    assert got["calibration_slope"][1:] == pytest.approx(limits, abs=1e-6)
    shift = sm.GLM(y, np.ones(len(y)), family, offset=logit(risk)).fit(cov_type="HC0")
    assert got["calibration_intercept"][1:] == pytest.approx(shift.conf_int()[0], abs=1e-6)


def test_smooth_curve_matches_lowess():
    held = sample()
    event, risk = held.outcome.codes == 1, held.repeats[0].values[:, 1]
    want = sm.nonparametric.lowess(event, risk, it=0, return_sorted=False)
    assert calibration.smooth_rate(event, risk, held.repeats[0].weights, risk) == pytest.approx(
        want
    )


def test_copies_of_a_patient_do_not_narrow_intervals():
    held, rows = sample(), np.repeat(np.arange(300), 4)
    single, copies = held.measure(METRICS), held.take(rows)
    grouped, ungrouped = replace(copies, groups=rows).measure(METRICS), copies.measure(METRICS)
    for name in METRICS:
        width = single[name].high - single[name].low
        assert grouped[name].high - grouped[name].low == pytest.approx(width, rel=0.02)
        assert ungrouped[name].high - ungrouped[name].low < 0.6 * width  # Control.


def test_repeats_of_the_same_folds_do_not_narrow_intervals():
    # With as many groups as folds, say, every repeat divides the patients in the same way.
    groups = np.arange(300) % 30
    once = in_folds(sample(), [groups % 5], 5, groups)
    thrice = in_folds(sample(), groups % 5 + 5 * np.c_[:3], 5, groups)
    for name, limits in thrice.measure(METRICS).items():
        assert limits == pytest.approx(once.measure([name])[name])


def test_the_likeness_of_repeats_is_the_adjusted_rand_index_of_their_groups():
    rng, groups = np.random.default_rng(0), np.arange(300) % 30
    first = rng.integers(5, size=30)
    second = np.where(rng.random(30) < 0.3, rng.integers(5, size=30), first)
    held = in_folds(sample(), [first[groups], second[groups]], 5, groups)
    assert held.sampling.likeness == pytest.approx(metrics.adjusted_rand_score(first, second))


def test_auc_never_compares_patients_across_folds():
    y, folds = np.array([0, 1, 1, 0, 0, 1]), np.array([[0, 0, 0, 1, 1, 1]])
    risk = np.repeat([1 / 3, 2 / 3], 3)  # Each fold gets the other's event rate.
    held = one_test_set(y, np.column_stack([1 - risk, risk]), [0.5, 0.5])
    assert auc(y, risk) == pytest.approx(1 / 3)
    assert estimates(in_folds(held, folds, 2))["auc"] == 0.5


def test_roc_curve_encloses_the_auc():
    held, grid = sample(), np.linspace(0, 1, 2001)
    risk = held.repeats[0].values[:, 1].round(1)
    curve = roc_curve(
        held.outcome.codes == 1, risk, held.repeats[0].weights, held.repeats[0].folds, grid
    )
    assert np.trapezoid(curve, grid) == pytest.approx(
        metrics.roc_auc_score(held.outcome.codes, risk), abs=1e-3
    )


def test_perfect_and_constant_predictions():
    y = np.repeat([0, 1], [15, 5])
    perfect = one_test_set(y, np.eye(2)[y], [0.75, 0.25]).measure(METRICS)
    assert perfect["auc"] == pytest.approx((1, 5 / (5 + 1.959964**2), 1))
    assert np.isnan(perfect["calibration_slope"].estimate)
    constant = one_test_set(y, np.full((20, 2), 0.5), [0.75, 0.25]).measure(METRICS)
    assert constant["auc"] == (0.5, 0.5, 0.5)
    assert constant["calibration_intercept"].estimate == pytest.approx(logit(0.25))
    assert np.isnan(constant["calibration_slope"].estimate)


@pytest.mark.filterwarnings("error")
@given(data=st.data(), n=st.integers(1, 12), n_folds=st.integers(1, 4), grouped=st.booleans())
def test_tiny_samples_give_ordered_limits_within_range(data, n, n_folds, grouped):
    def column(values):
        return np.array(data.draw(st.lists(st.sampled_from(values), min_size=n, max_size=n)))

    risk = column([0, 0.01, 0.3, 0.5, 1.0])
    held = one_test_set(column([0, 1]), np.column_stack([1 - risk, risk]), [0.7, 0.3])
    folds = column(range(n_folds))
    groups = column(range(3)) if grouped else None
    held = in_folds(held, [folds], n_folds, groups)
    for name, (value, low, high) in held.measure(METRICS).items():
        if not np.isnan(low):
            assert low <= value <= high
            if name in ("auc", "brier", "accuracy", "sensitivity", "precision", "npv", "f1"):
                assert low >= 0
                assert high <= 1


def test_cross_validation_intervals_cover_where_the_standard_error_over_folds_does_not():
    coverage, *_ = simulate(n=100, signal=0, rate=0.3, cohorts=80, repeats=5)
    assert coverage[3].min() >= 0.9
    assert coverage[0].max() < 0.7


def test_the_auc_of_one_test_set_has_delongs_error_on_the_logit_scale():
    held = sample(30)
    (area,), limits = held.statistics("auc"), held.measure(["auc"])["auc"][1:]
    quantile = student.ppf(0.975, 2 * np.bincount(held.outcome.codes).min() - 2)
    reach = quantile * np.linalg.norm(area.influence) / (area.value * (1 - area.value))
    assert logit(limits) == pytest.approx(logit(area.value) + np.array([-reach, reach]))


@pytest.mark.parametrize(("events", "known"), [(5, False), (9, False), (10, True), (91, False)])
def test_a_slope_or_the_limits_of_a_difference_need_ten_of_each_outcome(events, known):
    y, risk = np.arange(100) < events, np.random.default_rng(0).random((2, 100))
    first, second = (one_test_set(y, np.c_[1 - each, each], [0.5, 0.5]) for each in risk)
    assert np.isfinite(first.measure(METRICS)["calibration_slope"]).tolist() == [known] * 3
    for name in ("auc", "brier"):
        change = first.difference(name, first.statistics(name), second.statistics(name))
        assert np.isfinite(change).tolist() == [True, known, known]


def test_copies_of_three_events_are_still_three_events():
    y, risk = np.arange(40) < 3, np.random.default_rng(0).random((2, 40))
    rows = np.repeat(np.arange(40), 4)
    first, second = (
        replace(one_test_set(y, np.c_[1 - each, each], [0.5, 0.5]).take(rows), groups=rows)
        for each in risk
    )
    areas = first.statistics("auc"), second.statistics("auc")
    assert np.isnan(first.measure(METRICS)["calibration_slope"].estimate)
    assert np.isnan(first.difference("auc", *areas, "1").low)
    assert np.isnan(first.sampling.z_test(areas[0][0] - areas[1][0])).all()


def test_a_rare_class_leaves_the_other_classes_their_slopes():
    held = sample(n_classes=3)
    y = held.outcome.codes
    held = held.take(np.append(np.flatnonzero(y < 2), np.flatnonzero(y == 2)[:6]))
    slopes = [held.measure(["calibration_slope"], label)["calibration_slope"] for label in "012"]
    assert np.isfinite(slopes).all(axis=1).tolist() == [True, True, False]


def test_the_slopes_limits_allow_for_a_fold_whose_model_was_shrunk():
    rng, folds = np.random.default_rng(0), np.arange(2000) % 5
    score = rng.normal(size=2000)
    y = rng.random(2000) < expit(score)

    def slope(shrinkage):
        risk = expit(score * np.where(folds == 0, shrinkage, 1))
        held = in_folds(one_test_set(y, np.c_[1 - risk, risk], [0.5, 0.5]), [folds], 5)
        return held.measure(["calibration_slope"])["calibration_slope"]

    assert slope(1).low < 1 < slope(1).high < 1.25
    assert slope(0.2).low < 1 < 5 < slope(0.2).high  # That fold's model has a slope of 5.


def test_riley_reproduces_the_published_example_and_scales_pairs_of_classes():
    assert riley(24, [0.826, 0.174], cox_snell=0.288).required == 662
    assert riley(10, [100, 100, 100]).required == pytest.approx(
        1.5 * riley(10, [100, 100]).required, abs=2
    )


def test_kaplan_meier_by_hand():
    got = cumulative_incidence([1, 2, 2, 3, 4], [1, 1, 0, 1, 0], [0, 2, 3])
    assert got.incidence == pytest.approx([0, 0.4, 0.7])
    assert got.at_risk.tolist() == [5, 4, 2]
    assert (got.low[0], got.high[0]) == (0, 0)


def test_weights_undo_the_bias_of_dropping_censored_patients():
    rng = np.random.default_rng(0)
    rate = expit(rng.normal(size=20_000))
    onset, lost = rng.exponential(1 / rate), rng.exponential(2, 20_000)
    weights = censoring_weights(np.minimum(onset, lost), onset <= lost, 1)
    risk, known = 1 - np.exp(-rate), weights > 0
    held = one_test_set(onset <= 1, np.column_stack([1 - risk, risk]), [0.5, 0.5], weights)
    held = held.take(known)
    assert estimates(held)["calibration_intercept"] == pytest.approx(0, abs=0.05)
    assert estimates(weighted(held, np.ones(known.sum())))["calibration_intercept"] > 0.2


def test_standardised_difference_of_counts_follows_yang_and_dalton():
    a, b = np.array([0.5, 0.3]), np.array([0.2, 0.4])
    covariance = sum(np.diag(p) - np.outer(p, p) for p in (a, b)) / 2
    want = np.sqrt((a - b) @ np.linalg.inv(covariance) @ (a - b))
    assert contrasts.smd_of_counts([5, 3, 2, 0], [4, 8, 8, 0]) == pytest.approx(want)
    assert contrasts.smd_of_counts([5, 0], [0, 3]) == np.inf


def test_contrasts_choose_a_test_that_suits_the_data():
    # Fisher's tea-tasting table: 17 of the 70 arrangements are as extreme in each direction.
    assert contrasts.compare_counts(np.array([[3, 1], [1, 3]])) == (
        "fisher",
        pytest.approx(34 / 70),
    )
    assert contrasts.compare_counts(np.array([[30, 10], [10, 30]]))[0] == "chi_square"
    assert contrasts.compare_counts(np.array([[3, 1], [0, 0]]))[0] is None
    assert contrasts.compare_numbers([np.ones(3), np.ones(4)], ranks=False)[0] is None
