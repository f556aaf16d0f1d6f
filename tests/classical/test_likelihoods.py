"""Likelihoods and their maxima, against definitions and linear programming."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, linprog, minimize
from scipy.special import expit, log_expit, ndtr
from scipy.stats import chi2

from prognofuse.learn.classical.estimator import ClassicalRegression
from prognofuse.learn.survival.follow_up import as_follow_up
from prognofuse.measure.regression.collinearity import aliased_where_known, dependencies
from prognofuse.measure.regression.fine_gray import FineGrayLikelihood, SubdistributionRiskSets
from prognofuse.measure.regression.inference import Fit
from prognofuse.measure.regression.likelihoods import CoxLikelihood, LogisticLikelihood
from prognofuse.measure.regression.maximum import maximise, maximise_firth
from prognofuse.measure.regression.profile import Profile, likelihood_ratio
from prognofuse.measure.survival.cox import RiskSets, sandwich

seeds = st.integers(0, 2**32 - 1)


def tied_follow_up(rng, n):
    status = rng.integers(0, 3, n)
    status[:3] = 0, 1, 2
    return rng.integers(1, 8, n).astype(float), status


def make_likelihood(kind, rng, n=40):
    X, (time, status) = rng.normal(size=(n, 3)), tied_follow_up(rng, n)
    if kind == "fine_gray":
        return FineGrayLikelihood(X, SubdistributionRiskSets(time, status))
    if kind == "cox":
        return CoxLikelihood(X, RiskSets(time, status == 1))
    return LogisticLikelihood(X, status if kind == "multinomial" else status % 2)


@pytest.mark.parametrize("kind", ["binary", "multinomial", "cox", "fine_gray"])
@settings(max_examples=5)
@given(seed=seeds)
def test_scores_are_the_gradients_of_the_likelihood_and_of_firths_penalty(kind, seed):
    rng = np.random.default_rng(seed)
    likelihood = make_likelihood(kind, rng)
    at = rng.normal(0, 0.5, likelihood.size)
    score, information = likelihood.derivatives(at)

    def penalty(coefficients):
        return np.linalg.slogdet(likelihood.derivatives(coefficients)[1])[1] / 2

    assert_allclose(score, approx_fprime(at, likelihood.value, 1e-7), atol=1e-4)
    assert_allclose(likelihood.row_scores(at).sum(axis=0), score, atol=1e-9)
    if kind in ("binary", "multinomial"):
        roots = likelihood.information_roots(at).reshape(-1, likelihood.size)
        assert_allclose(roots.T @ roots, information)
    firth = likelihood.firth_score(at, np.linalg.inv(information))
    assert_allclose(firth, approx_fprime(at, penalty, 1e-7), atol=1e-4)


@given(seed=seeds)
def test_fine_and_grays_running_sums_equal_the_papers_weights(seed):
    rng = np.random.default_rng(seed)
    (time, status), x = tied_follow_up(rng, 25), rng.normal(size=25)

    def uncensored_before(t):
        steps = [u for u in np.unique(time) if u < t]
        return np.prod([1 - np.sum(status[time == u] == 0) / np.sum(time >= u) for u in steps])

    own, expected = np.array([uncensored_before(t) for t in time]), 0.0
    for i in np.flatnonzero(status == 1):
        weights = np.where(time >= time[i], 1, (status == 2) * own[i] / own)
        expected += x[i] - np.log(weights @ np.exp(x))

    likelihood = FineGrayLikelihood(x[:, None], SubdistributionRiskSets(time, status))
    assert likelihood.value(np.ones(1)) == pytest.approx(expected)


def test_fine_and_gray_within_strata_of_censoring_match_crr():
    """The values are from `crr(time, status, x, cengroup = strata)` of R's cmprsk 2.2-12."""
    i = np.arange(60)
    time, status, strata = 1.0 + 7 * i % 23, (i * i + i // 4) % 3, 1 * (i % 4 == 0) + (i % 5 == 0)
    sets = SubdistributionRiskSets(time, status, strata)
    likelihood, estimate = FineGrayLikelihood(np.sin(i)[:, None], sets), np.array([-0.235268276682])

    score, information = likelihood.derivatives(estimate)

    assert score[0] == pytest.approx(0, abs=1e-8)
    error = np.linalg.norm(likelihood.row_scores(estimate)) / information[0, 0]
    assert error == pytest.approx(0.364925229603, rel=1e-3)


def test_a_useless_drug_that_came_into_use_late_gets_no_subdistribution_ratio():
    rng, n = np.random.default_rng(0), 20_000
    drug, cause, end = rng.random(n) < 0.5, rng.integers(1, 3, n), rng.exponential(size=n)
    followed = rng.uniform(0, np.where(drug, 1, 5))
    y = as_follow_up({"time": np.minimum(end, followed), "status": cause * (end < followed)})
    X = drug[:, None].astype(float)

    found = ClassicalRegression().fit(X, y).tables()

    assert found["n_censoring_strata"] == 2
    ratio = found["tables"][1]["terms"][0]["contrasts"][-1]["multivariable"]
    assert ratio["low"] < 1 < ratio["high"] < 1.1
    # Control: with one distribution of censoring, the drug seems to prevent the event.
    pooled = FineGrayLikelihood(X, SubdistributionRiskSets(y["time"], y["status"]))
    score, information = pooled.derivatives(np.zeros(1))
    assert score[0] / np.sqrt(information[0, 0]) < -3


def rises_for_ever(differences):
    """Whether some direction lowers none of these contrasts and raises one (Konis, 2007)."""
    zeros = np.zeros(len(differences))
    return -linprog(-differences.sum(axis=0), -differences, zeros, bounds=(-1, 1)).fun > 1e-7


@pytest.mark.parametrize("kind", ["logistic", "cox"])
def test_separation_is_found_exactly_where_linear_programming_finds_it(kind):
    rng, verdicts = np.random.default_rng(0), []
    while len(verdicts) < 120:
        X = np.column_stack([rng.normal(size=(16, 2)), rng.random(16) < 0.3])
        time = rng.exponential(np.exp(-X @ [1.5, 0, 1]))
        event = time < np.quantile(time, 0.5 if kind == "logistic" else 0.25)
        if dependencies(X):
            continue
        if kind == "logistic":
            likelihood = LogisticLikelihood(X, event.astype(int))
            differences = np.where(event, 1, -1)[:, None] * likelihood.design.T
        else:
            likelihood = CoxLikelihood(X, RiskSets(time, event))
            differences = np.vstack([X[i] - X[time > time[i]] for i in np.flatnonzero(event)])
        verdicts.append(rises_for_ever(differences))
        assert (maximise(likelihood) is None) == verdicts[-1]
    assert 20 < sum(verdicts) < 100


def test_a_wild_value_with_a_risk_of_one_is_not_separation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = (x + rng.logistic(size=200) > 0).astype(int)
    x[0], y[0] = 5000, 1
    assert not Fit([LogisticLikelihood(x[:, None] / x.std(), y)]).firth


def test_firths_odds_ratio_of_a_table_with_an_empty_cell_adds_a_half_to_each():
    exposed, y = np.repeat([[1, 1], [0, 1], [0, 0]], [9, 4, 12], axis=0).T
    fit = Fit([LogisticLikelihood(exposed[:, None] * 1.0, y)])
    assert np.exp(fit.coefficients[1]) == pytest.approx(9.5 * 12.5 / (0.5 * 4.5))


def test_firths_cox_limits_are_where_the_penalised_likelihood_has_fallen_enough():
    time, treated = np.arange(30.0), np.arange(30) % 3 == 0
    likelihood = CoxLikelihood(treated[:, None] * 1.0, RiskSets(time, ~treated & (time < 20)))
    estimate, low, high, p = Fit([likelihood]).interval(np.ones(1))

    def penalised(value):
        at = np.array([value])
        return likelihood.value(at) + np.log(likelihood.derivatives(at)[1].item()) / 2

    falls = [2 * (penalised(estimate) - penalised(value)) for value in (low, high, 0)]
    assert_allclose(falls, chi2.isf([0.05, 0.05, p], 1), atol=1e-4)
    assert estimate - low > 1.5 * (high - estimate) > 0
    assert_allclose(Fit([likelihood] * 3).interval(np.ones(1)), [estimate, low, high, p], 1e-4)


def test_an_identity_is_found_despite_empty_cells_but_not_made_up_from_them():
    rng = np.random.default_rng(0)
    a, b, tested = rng.normal(size=100), rng.normal(size=100), np.arange(100) < 50
    only_if_tested = np.where(tested, rng.normal(size=100), np.nan)
    X = np.column_stack([a, b, a + 2 * b, tested, only_if_tested, np.full(100, 0.1)])
    X[::7, 0] = X[::5, 2] = np.nan
    assert aliased_where_known(X).tolist() == [False, False, True, False, False, True]


@pytest.mark.parametrize("kind", ["logistic", "cox"])
def test_with_few_groups_the_errors_come_near_those_of_refitting_without_each(kind):
    rng, groups = np.random.default_rng(0), np.arange(120) // 4
    X = rng.normal(size=(30, 2))[groups] + rng.normal(0, 0.3, (120, 2))
    time = rng.exponential(size=30)[groups] * np.exp(rng.normal(0, 0.5, 120) - X[:, 0] / 2)

    def likelihood(rows):
        if kind == "cox":
            return CoxLikelihood(X[rows], RiskSets(time[rows], time[rows] < 1))
        return LogisticLikelihood(X[rows], (time[rows] < 1).astype(int))

    fit = Fit([likelihood(groups >= 0)], groups)
    moves = [maximise(likelihood(groups != g)).coefficients - fit.coefficients for g in range(30)]
    scores = fit.copies[0].row_scores(fit.coefficients)
    plain = sandwich(scores, fit.maxima[0].information, groups)
    own, uncorrected = (np.sqrt(np.diag(each)) for each in (fit.covariances[0], plain))
    refitted = np.linalg.norm(moves, axis=0)
    assert (np.abs(own - refitted) < np.abs(uncorrected - refitted) / 2).all()


@settings(max_examples=5)
@given(seed=seeds)
def test_imputed_copies_limits_leave_a_fortieth_of_their_mean_profile_in_each_tail(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 2))
    y = (X[:, 0] > 0).astype(int)
    copies = [LogisticLikelihood(X + rng.normal(0, 0.1, X.shape), y) for _ in range(3)]
    maxima = list(map(maximise_firth, copies))

    def share_below(value):
        roots = [
            np.sign(value - top.coefficients[1])
            * np.sqrt(likelihood_ratio(copy, top, np.array([1]), value, firth=True))
            for copy, top in zip(copies, maxima, strict=True)
        ]
        return ndtr(roots).mean()

    limits = Profile(copies, maxima, position=1).limits()

    assert_allclose(list(map(share_below, limits)), [0.025, 0.975], atol=1e-5)


def test_a_limit_under_complete_separation_follows_the_highest_ridge():
    X = np.random.default_rng(34).normal(size=(200, 2))
    y = (X[:, 0] > 0).astype(int)
    design = np.column_stack([np.ones(len(X)), X])

    def penalised(coefficients):
        scores = design @ coefficients
        information = design.T * (expit(scores) * expit(-scores)) @ design
        return log_expit(scores * (2 * y - 1)).sum() + np.linalg.slogdet(information)[1] / 2

    def profile(slope):
        starts = np.random.default_rng(0).normal(0, slope / 50, size=(10, 2))
        loss = lambda free: -penalised([free[0], slope, free[1]])  # noqa: E731
        return -min(minimize(loss, start, method="Nelder-Mead").fun for start in starts)

    likelihood = LogisticLikelihood(X, y)
    summit = maximise_firth(likelihood)
    upper = Profile([likelihood], [summit], position=1).limits()[1]

    lost = 2 * (penalised(summit.coefficients) - profile(upper))
    assert lost == pytest.approx(chi2.ppf(0.95, 1), abs=0.02)
