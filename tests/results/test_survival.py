"""The parts of the results that only a study of time to event has."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, binomtest, chi2_contingency, logrank

from prognofuse import make_model, run_study
from prognofuse.measure.contrasts import compare_hazards
from prognofuse.measure.survival.proportional_hazards import TimeTrends
from prognofuse.results.survival.follow_up import rate_by
from prognofuse.results.survival.risk_groups import even_cut_offs, group_codes
from prognofuse.study.running.store import FinalFit, Store


def patients(n, seed=0, effect=1.0, competing=0.0):
    """The event's hazard is 0.02 x exp(effect x (marker + late stage)); age drives the other."""
    rng = np.random.default_rng(seed)
    marker, age, stage = rng.normal(size=n), rng.normal(65, 8, n), rng.choice(["I", "II", "III"], n)
    event = rng.exponential(50 * np.exp(-effect * (marker + (stage == "III"))))
    other = rng.exponential(np.exp((65 - age) / 8) / max(competing, 1e-12))
    ends = np.array([rng.uniform(20, 120, n), event, other])
    table = {"marker": marker, "age": age, "stage": stage}
    return pd.DataFrame(table | {"months": ends.min(axis=0), "status": ends.argmin(axis=0)})


def study(table, **changes):
    settings = {"outcome": "status", "time": "months", "horizon": [36, 12], "models": ["cox"]}
    if table.status.max() == 2:
        settings["competing"] = ["2"]
    return run_study(table, jobs=1, progress=False, **settings | {"repeats": 1} | changes)


def groups_of(found):
    return found.results.validations[found.results.main].risk_groups


@pytest.fixture(scope="module")
def single():
    return patients(900), study(patients(900))


@pytest.fixture(scope="module")
def competing():
    return patients(900, competing=0.01), study(patients(900, competing=0.01))


def test_everyone_is_counted_and_follow_up_is_the_censoring_times_median(single):
    table, found = single
    cohort = found.results.cohort
    assert cohort.n_patients == cohort.flow.included == cohort.follow_up.at_risk[0] == 900
    assert cohort.follow_up.median.low < 70 < cohort.follow_up.median.high  # Uniform, 20 to 120.
    main = cohort.follow_up.horizons[0]
    assert main.n_events == np.sum((table.status == 1) & (table.months <= 36))
    assert main.n_events + main.n_censored_early + main.at_risk == 900
    assert [cohort.follow_up.times[tick] for tick in cohort.follow_up.ticks][:3] == [0, 24, 48]


def test_risk_groups_are_thirds_whose_observed_risk_is_the_predicted(single):
    found = groups_of(single[1])
    assert [group.name for group in found.groups] == ["low", "intermediate", "high"]
    assert (found.test, found.df) == ("log_rank", 2)
    assert found.p < 1e-10
    for group in found.groups:
        assert group.n == group.at_risk[0] == pytest.approx(300, abs=25)
        assert group.observed["36"].estimate == pytest.approx(group.predicted["36"], abs=0.07)
    low, middle, high = (group.hazard_ratio.estimate for group in found.groups)
    assert low is None
    assert 1.5 < middle < high


def test_competing_events_get_grays_test_and_their_own_curve(competing):
    found = competing[1]
    assert groups_of(found).test == "gray"
    follow_up = found.results.cohort.follow_up
    assert follow_up.n_competing == np.sum(competing[0].status == 2)
    at_12 = follow_up.times.index(12)  # Nobody is censored yet.
    share = np.mean((competing[0].status == 2) & (competing[0].months <= 12))
    assert follow_up.competing_rates[at_12].estimate == pytest.approx(share)


def test_the_tested_patients_have_no_say_in_the_cut_offs():
    table = patients(300).assign(part=np.resize(["train", "train", "test"], 300))
    changed = table.assign(marker=table.marker + 1.0 * (table.part == "test"))
    first, second = (groups_of(study(t, split="part", repeats=None)) for t in (table, changed))
    assert first.cut_offs == second.cut_offs
    assert second.groups[-1].n > first.groups[-1].n + 20
    assert not first.cross_validated


def test_rows_entered_twice_make_the_groups_no_more_certain():
    table = patients(200, effect=0.5).assign(person=range(200))
    table["part"] = np.resize(["train", "test"], 200)
    twice = pd.concat([table, table], ignore_index=True)
    settings = {"split": "part", "group": "person", "repeats": None, "exclude": ["age", "stage"]}
    studies = [study(each, **settings) for each in (table, twice)]
    once, doubled = map(groups_of, studies)
    assert once.chi_square > 5
    assert doubled.chi_square == pytest.approx(once.chi_square, rel=0.25)
    first, second = (each.results.cohort.follow_up for each in studies)
    for a, b in (
        (first.rate, second.rate),
        (first.median, second.median),
        (first.median_time, second.median_time),
        (once.groups[-1].observed["36"], doubled.groups[-1].observed["36"]),
    ):
        assert b.high - b.low == pytest.approx(a.high - a.low, rel=0.1)


def test_a_risk_of_two_values_still_makes_two_groups():
    risks = np.repeat([0.2, 0.6], [10, 90])
    assert np.bincount(group_codes(risks, even_cut_offs(risks, 3))).tolist() == [10, 0, 90]


def test_tied_risks_go_to_the_side_that_evens_the_groups():
    risks = np.repeat([0.1, 0.2, 0.3, 0.4], [30, 35, 34, 1])
    assert np.bincount(group_codes(risks, even_cut_offs(risks, 3))).tolist() == [30, 35, 35]


def test_one_predictor_of_two_values_makes_those_two_groups_in_every_fold():
    table = patients(600)
    table = table[["months", "status"]].assign(positive=(table.marker > 0).astype(int))
    sizes = [group.n for group in groups_of(study(table)).groups]
    assert sizes == np.bincount(table.positive).tolist()


def test_a_model_that_knows_its_training_rows_by_heart_still_fills_three_groups():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(2600, 10))).add_prefix("x")
    event = rng.exponential(80 * np.exp(-0.4 * X.sum(axis=1)))
    everyone = X.assign(months=np.minimum(event, 60), status=(event < 60).astype(int))
    table, new = everyone[:600], everyone[600:]
    table = table.assign(part=np.resize(["train", "test"], 600))
    settings = {"models": ["etdtb-s"], "split": "part", "repeats": None, "horizon": [12]}
    found = study(table, parameters={"etdtb-s": {"n_splits": 5}}, **settings)
    assert [group.n > 50 for group in groups_of(found).groups] == [True] * 3  # Of 300 tested.

    def shares(cut_offs):
        risks = found.model.predict_risk(new, [12])[:, 0]
        return np.bincount(group_codes(risks, cut_offs)) / len(new)

    assert shares(found.model.info["group_cut_offs"]).min() > 0.2
    fitted = even_cut_offs(found.model.predict_risk(table, [12])[:, 0], 3)
    assert shares(fitted).min() < 0.15  # Control: its own fitted risks will not do.


@pytest.mark.parametrize("name", ["auto", "cox"])
def test_held_out_training_risks_spread_as_new_patients_do(name):
    table = patients(1200)
    X = np.column_stack([table.marker, np.random.default_rng(1).normal(size=(1200, 150))])
    model = make_model(name, kind="time-to-event", horizon=36).set_params(random_state=0)
    model.fit(X[:200], table[["months", "status"]][:200])
    fitted, new = np.split(model.predict_risk(X, [36])[:, 0], [200])
    assert abs(model.held_out_risks().std() - new.std()) < abs(fitted.std() - new.std())


def log_ratio(equation, table):
    values = [table[t.column] == t.level if t.level else table[t.column] for t in equation.terms]
    return equation.intercept + np.dot([term.coefficient for term in equation.terms], values)


def total_points(nomogram, table):
    total = np.zeros(len(table))
    for axis in nomogram.axes:
        if axis.kind == "category":
            total += table[axis.name].map({tick.label: tick.points for tick in axis.ticks})
        else:
            line = np.polyfit(
                *zip(*((tick.value, tick.points) for tick in axis.ticks), strict=True), 1
            )
            total += np.polyval(line, table[axis.name])
    return np.array(total)


def test_the_printed_equation_gives_the_saved_models_risks(single):
    table, found = single
    [equation] = found.results.cox.equations
    for label, hazard in equation.cumulative_hazards.items():
        by_hand = 1 - np.exp(-hazard * np.exp(log_ratio(equation, table)))
        assert by_hand == pytest.approx(found.model.predict_risk(table, [float(label)])[:, 0])
    marker = next(term for term in equation.terms if term.column == "marker")
    assert marker.hazard_ratio == pytest.approx(np.e, rel=0.12)


def test_the_nomogram_gives_the_saved_models_risks_on_each_axis(single):
    table, found = single
    nomogram = found.results.cox.equations[0].nomogram
    assert [axis.horizon for axis in nomogram.risk_axes] == [12, 36]
    totals = total_points(nomogram, table)
    for axis in nomogram.risk_axes:
        risks = found.model.predict_risk(table, [axis.horizon])[:, 0]
        assert len(axis.ticks) > 5
        for tick in axis.ticks:
            assert np.array_equal(totals > tick.points, risks > tick.risk)


def test_with_competing_events_each_risk_axis_holds_at_its_competing_points(competing):
    table, found = competing
    event, other = (equation.nomogram for equation in found.results.cox.equations)
    assert len(event.risk_axes) == 6
    assert not other.risk_axes
    # Move a patient's marker and age until both totals are those of a tick.
    probes = table.iloc[[0, 0, 0]].assign(marker=[0.0, 1.0, 0.0], age=[60.0, 60.0, 61.0])
    totals = np.array([total_points(each, probes) for each in (event, other)])
    for axis in event.risk_axes:
        tick = axis.ticks[len(axis.ticks) // 2]
        wanted = np.array([tick.points, axis.competing_points])
        marker, age = np.linalg.solve(totals[:, 1:] - totals[:, :1], wanted - totals[:, 0])
        patient = probes.iloc[:1].assign(marker=marker, age=60 + age)
        assert found.model.predict_risk(patient, [axis.horizon]) == pytest.approx(
            tick.risk, abs=1e-3
        )


def test_the_check_of_proportional_hazards_names_the_column_whose_effect_wears_off(single):
    check = single[1].results.proportional_hazards
    assert check.adjusted
    assert check.overall.df == 4
    assert check.overall.p > 0.01

    table, rng = single[0], np.random.default_rng(1)
    late = (table.months > 10) & (table.status == 1)
    faded = table.copy()
    faded.loc[table.months > 10, "marker"] = rng.permutation(table.marker[table.months > 10])
    assert late.sum() > 200
    check = study(faded).results.proportional_hazards
    by_column = {test.column: test for test in check.columns}
    assert (by_column["marker"].trend, check.score.trend) == ("fades", "fades")
    assert by_column["marker"].p < 1e-6 < 0.01 < by_column["age"].p


def test_the_baseline_table_does_not_take_short_follow_up_for_protection():
    table, rng = patients(800, effect=0.4), np.random.default_rng(1)
    table["year"] = rng.uniform(0, 10, 800)  # Later patients were followed for less time.
    table["drug"] = (table.year > 5).astype(int)
    closed = 100 - 9.5 * table.year
    table["status"] *= table.months <= closed
    table["months"] = np.minimum(table.months, closed)
    assert chi2_contingency(pd.crosstab(table.drug, table.status)).pvalue < 1e-6  # Control.
    rows = {row.column: row for row in study(table, folds=2).results.baseline[0].rows}
    assert (rows["drug"].test, rows["year"].test) == ("log_rank", "cox_score")
    assert min(rows["drug"].p, rows["year"].p) > 0.05
    assert rows["marker"].p < 1e-6
    ends = [CensoredData.right_censored(g.months, g.status == 0) for _, g in table.groupby("drug")]
    assert rows["drug"].p == pytest.approx(logrank(*ends).pvalue)


def test_the_score_test_of_two_values_is_the_log_rank_test():
    table = patients(200, effect=0.2)
    values = np.where(table.age > 80, np.nan, table.marker > 0)
    follow_up = table.months.to_numpy(), table.status.to_numpy() == 1
    by_level, by_number = (
        compare_hazards(values, *follow_up, levels=levels, ranks=False) for levels in (True, False)
    )
    assert by_number == ("cox_score", pytest.approx(by_level[1]))


def test_no_event_by_a_horizon_is_no_proof_of_no_risk():
    time = np.repeat([5.0, 8.0, 20.0], [7, 10, 20])
    rate = rate_by(time, np.repeat([0, 2, 1], [7, 10, 20]), 12)
    assert (rate.estimate, rate.low) == (0, 0)
    assert rate.high == pytest.approx(binomtest(0, 30).proportion_ci().high)


def test_hazards_that_cross_are_said_neither_to_fade_nor_to_grow():
    rng, x = np.random.default_rng(0), np.resize([0.0, 1.0], 600)
    time = np.where(x, rng.weibull(0.7, 600), rng.weibull(2, 600) / 0.75)
    trends = TimeTrends(x[:, None], time, np.ones(600, dtype=bool))
    assert trends.test([0]).p < 1e-6
    assert trends.trend(0) is None


def test_a_stored_final_fit_keeps_its_cut_offs(single, tmp_path):
    store = Store(tmp_path / "fits")
    store.save("final", FinalFit(single[1].model, {}, [0.2, 0.5]))
    assert store.load("final").group_cut_offs == [0.2, 0.5]
