"""The recipe `classical`: its tables describe its model, whatever the columns are like."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from prognofuse import InputError, load_model, make_model
from prognofuse.learn.classical.tables import round_unit
from prognofuse.predictor.nodes.basis import Splines, cubic_terms, knots_by_term
from tests.classical.cohorts import errors, fit, log_ratios, simulate, tables, term


def outcome_of(kind, y, follow_up):
    three = np.where(y == 0, np.arange(len(y)) % 2 * 2, 1)
    alone = follow_up.assign(status=follow_up["status"] % 2)
    return {"binary": y, "three": three, "cox": alone}[kind]


@pytest.mark.parametrize("kind", ["binary", "three", "cox"])
def test_every_ratio_in_the_table_is_one_that_the_saved_model_gives(kind, tmp_path):
    frame, y, follow_up = simulate()
    frame.loc[::9, "age"] = frame.loc[::11, "stage"] = None
    settings = {"splines": ["marker"], "reference": {"stage": "II", "sex": "male"}}
    model = fit(
        frame.assign(noise=frame["noise"] * 1e4), outcome_of(kind, y, follow_up), **settings
    )
    model.save(tmp_path / "model.prognofuse")
    saved, found = load_model(tmp_path / "model.prognofuse"), tables(model)

    def score(table, column, value):
        patient = frame.iloc[[1]].assign(**{column: value})
        if kind == "cox":
            return saved.predict(patient)[0]
        risks = saved.predict_proba(patient)[0]
        return np.log(risks[table.outcome] / risks[0])

    assert found.n_imputations > 1
    assert found.references() == settings["reference"]
    assert term(found.tables[0], "noise").unit in (1e3, 1e4)
    for table in found.tables:
        for each in table.terms:
            values = [contrast.level or contrast.value or each.unit for contrast in each.contrasts]
            pairs = list(zip(values, each.contrasts, strict=True))
            base = score(table, each.column, next((v for v, c in pairs if c.is_reference), 0))
            for value, contrast in (pair for pair in pairs if not pair[1].is_reference):
                ratio = np.exp(score(table, each.column, value) - base)
                assert contrast.multivariable.estimate == pytest.approx(ratio)


def test_a_univariable_odds_ratio_is_woolfs():
    frame, y, _ = simulate()
    cells = pd.crosstab(frame["sex"], y).to_numpy()
    female, male = term(tables(fit(frame, y)).tables[0], "sex").contrasts

    log_ratio = np.log(cells[0, 0] * cells[1, 1] / cells[0, 1] / cells[1, 0])
    margin = 1.959964 * np.sqrt(np.sum(1 / cells))
    assert male.univariable.low == pytest.approx(np.exp(log_ratio - margin))
    assert (female.n_events, female.n, female.is_reference) == (cells[0, 1], cells[0].sum(), True)


def test_constant_and_aliased_columns_are_named_and_change_nothing():
    frame, y, _ = simulate()
    extra = frame.assign(same=1.0, months=12 * frame["age"], late=frame["stage"] == "III")
    found = tables(fit(extra, y))

    reasons = {each.column: each.reason for each in found.unused}
    assert reasons == {"same": "constant", "months": "aliased", "late": "aliased"}
    assert_allclose(log_ratios(found.tables[0]), log_ratios(tables(fit(frame, y)).tables[0]))


def test_a_level_that_another_column_determines_has_no_adjusted_ratio():
    frame, y, _ = simulate()
    surgery = np.where(frame["stage"] == "III", "withheld", np.where(frame.index % 2, "a", "b"))
    found = term(tables(fit(frame.assign(surgery=surgery), y)).tables[0], "surgery")

    assert [each.multivariable is not None for each in found.contrasts] == [False, True, False]
    assert (found.univariable.df, found.multivariable.df) == (2, 1)


def test_a_spline_finds_a_bend_where_there_is_one():
    frame, _, follow_up = simulate(600)
    table = tables(fit(frame, follow_up, splines={"marker": 5, "age": 3})).tables[0]
    marker = term(table, "marker")

    assert (
        marker.multivariable.nonlinear_p
        < 1e-4
        < 0.05
        < term(table, "age").multivariable.nonlinear_p
    )
    truth = 2 * (np.log(marker.curve.values) - 1) ** 2
    assert_allclose(np.log([each.estimate for each in marker.curve.ratios]), truth, atol=0.6)


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=7, unique=True), st.floats(-200, 200))
def test_the_cubic_terms_are_harrells(knots, x):
    *inner, before, last = knots = np.sort(knots) * 1.0
    own, (cube_before, cube_last) = np.array(inner), np.maximum(x - knots[-2:], 0) ** 3
    tails = (cube_last * (before - own) - cube_before * (last - own)) / (last - before)
    expected = (np.maximum(x - own, 0) ** 3 + tails) / np.ptp(knots) ** 2
    assert_allclose(cubic_terms(np.array([[x]]), knots_by_term(knots))[0], expected, atol=1e-6)


def test_a_model_file_with_crossed_knots_is_refused():
    with pytest.raises(ValueError, match="out of order"):
        Splines(source=[0], knots=[[0, 0, 2, 2]]).output_width(1)


@pytest.mark.parametrize("selection", ["univariable", "backward"])
def test_selection_drops_noise_whole_and_keeps_what_is_forced(selection):
    frame, y, _ = simulate(150)
    # Each patient recurs with every ward and noise, which so tell exactly nothing.
    copies = [frame.assign(ward=ward, noise=noise) for ward in "abc" for noise in (0.5, 1.5)]
    frame, y = pd.concat(copies, ignore_index=True), np.tile(y, 6)
    model = fit(frame, y, selection=selection, forced="sex", splines="marker")

    assert set(tables(model).dropped) == {"noise", "ward"}
    kept = fit(frame.drop(columns=["noise", "ward"]), y, splines="marker")
    assert_allclose(model.predict_proba(frame), kept.predict_proba(frame))


def test_if_nothing_is_selected_everyone_gets_the_cohorts_risk():
    frame, y, _ = simulate()
    model = fit(frame[["noise"]], y, selection="univariable", screen_p=1e-6)
    assert_allclose(model.predict_proba(frame)[:, 1], y.mean())


@pytest.mark.parametrize("kind", ["binary", "three"])
def test_copying_each_patients_row_narrows_no_interval(kind):
    frame, y, follow_up = simulate()
    frame, y, rows = (
        frame.drop(columns="marker"),
        outcome_of(kind, y, follow_up),
        np.arange(900) // 3,
    )
    once = errors(tables(fit(frame, y)).tables[0])

    assert_allclose(errors(tables(fit(frame.iloc[rows], y[rows], rows)).tables[0]), once, rtol=0.1)
    assert_allclose(errors(tables(fit(frame.iloc[rows], y[rows])).tables[0]), once / np.sqrt(3))


def test_imputation_with_the_outcome_keeps_the_ratio_and_widens_its_interval():
    rng, slopes = np.random.default_rng(0), []
    for _ in range(6):  # One cohort's estimate is too noisy to judge.
        frame = pd.DataFrame(rng.normal(size=(800, 2)), columns=["marker", "age"])
        y = (rng.random(800) < expit(frame["marker"] + frame["age"])).astype(int)
        gaps = frame.assign(marker=frame["marker"].mask(rng.random(800) < np.where(y, 0.2, 0.7)))
        versions = frame, gaps, gaps.fillna(gaps.median())
        whole, imputed, _ = found = [tables(fit(each, y)).tables[0] for each in versions]
        slopes.append([log_ratios(table)[0, 0] for table in found])
        assert errors(imputed)[0] > 1.1 * errors(whole)[0]
        assert term(imputed, "marker").n_empty == gaps["marker"].isna().sum()

    complete, pooled, by_median = np.mean(slopes, axis=0)
    assert pooled == pytest.approx(complete, abs=0.15)
    assert by_median < complete - 0.15  # Control: these gaps do bias a careless fill.


def test_parameters_may_spell_columns_and_levels_as_the_workbook_does():
    frame, y, _ = simulate()
    frame = frame.rename(columns={"age": "年龄(岁)", "noise": "Ki_67"})
    typed = {"splines": ["年龄（岁）"], "forced": ["ki 67"], "reference": {"Stage": "Ⅱ"}}
    found = tables(fit(frame, y, selection="backward", **typed))

    assert term(found.tables[0], "年龄(岁)").kind == "spline"
    assert (found.forced, found.references()["stage"]) == (["Ki_67"], "II")


@pytest.mark.parametrize("knots", [2, [40, 60], [40, 40, 60], [40, "nan", 60]])
def test_knots_that_make_no_spline_are_refused(knots):
    with pytest.raises(InputError, match="knots from 3 to 7, or that many different values"):
        fit(*simulate()[:2], splines={"age": knots})


def test_a_few_competing_events_get_one_hazard_for_everyone():
    frame, _, follow_up = simulate()
    follow_up.loc[follow_up.index[follow_up["status"] == 2][3:], "status"] = 0
    found = tables(fit(frame, follow_up))

    assert found.too_few_competing
    assert [table.ratio for table in found.tables] == ["cause_specific", "subdistribution"]


def test_a_rare_levels_counts_are_withheld():
    frame, y, _ = simulate()
    found = tables(fit(frame.assign(rare=(frame.index < 3) * 1.0), y)).tables[0]
    assert [each.n for each in term(found, "rare").contrasts] == [297, None]


def test_a_rare_level_is_no_default_reference():
    frame, y, _ = simulate()
    found = tables(fit(frame.assign(usual=(frame.index > 2) * 1.0), y))
    assert found.references()["usual"] == "1"


@pytest.mark.parametrize("kind", ["binary", "cox"])
def test_a_few_pooled_patients_count_as_the_commonest_level_and_force_no_correction(kind):
    frame, y, follow_up = simulate()
    outcome, commonest = outcome_of(kind, y, follow_up), frame["stage"].mode()[0]
    rare = frame.index[(frame["stage"] == commonest) & (y == 0) & (follow_up["status"] == 0)][:2]
    noted = frame.assign(remark="none")
    noted.loc[rare, ["stage", "remark"]] = "see the notes"
    reference = {"stage": min({"I", "II"} - {commonest})}
    model, clean = (fit(each, outcome, reference=reference) for each in (noted, frame))
    found, risks = tables(model), "predict" if kind == "cox" else "predict_proba"
    stage = term(found.tables[0], "stage")

    assert not found.tables[0].firth
    assert [each.column for each in found.unused] == ["remark"]
    assert [each.level for each in stage.contrasts if each.includes_rare] == [commonest]
    assert sum(each.n for each in stage.contrasts) == len(frame)
    assert_allclose(log_ratios(found.tables[0]), log_ratios(tables(clean).tables[0]))
    assert_allclose(getattr(model, risks)(noted), getattr(clean, risks)(frame))


def test_one_patients_many_rows_are_still_a_rare_level():
    frame, y, _ = simulate()
    found = tables(fit(frame.assign(rare=(frame.index < 6) * 1.0), y, np.arange(300) // 6))
    assert [each.n for each in term(found.tables[0], "rare").contrasts] == [294, None]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_under_separation_the_mean_risk_is_the_share_of_events(n_classes):
    frame, _, _ = simulate()
    y = np.where(frame.index < 12 * (n_classes - 1), frame.index % (n_classes - 1) + 1, 0)
    frame["spared"] = (frame.index >= 270) * 1.0
    model, shares = fit(frame, y), np.bincount(y) / len(y)
    fitted = model.model_.models_[0].fit
    firths = fitted.copies[0].problem.risks_and_loss(fitted.coefficients.reshape(n_classes - 1, -1))

    assert_allclose(model.predict_proba(frame).mean(axis=0), shares)
    assert (firths[0].mean(axis=1) > 1.15 * shares[1:]).all()  # Control: Firth's own are too high.


@pytest.mark.parametrize(("sd", "unit"), [(0.004, 0.01), (0.3, 1), (12, 1), (70, 10), (4e6, 1e6)])
def test_a_ratio_is_per_a_round_unit(sd, unit):
    assert round_unit(np.random.default_rng(0).normal(0, sd, 500)) == pytest.approx(unit)


@pytest.mark.parametrize(
    ("parameters", "counts", "message"),
    [
        ({}, [288, 11], "need 6 parameters.* at most 5.\nUse --models signature"),
        ({"splines": {"age": 5}}, [283, 17], "need 9 parameters"),
        ({}, [200, 80, 20], "need 12 parameters"),
        ({"splines": ["agee"]}, [150, 150], 'names "agee", which is not.*Did you mean "age"'),
        ({"splines": ["stage"]}, [150, 150], '"stage" is a category'),
        ({"reference": {"stage": "IV"}}, [150, 150], 'no level "IV"'),
        ({"splines": {"age": [400, 550, 700]}}, [150, 150], 'No value of "age" lies between'),
    ],
)
def test_a_study_that_cannot_be_fitted_is_refused_with_its_cause(parameters, counts, message):
    frame = simulate()[0]
    make_model("classical").check_study(frame, [288, 12])
    with pytest.raises(InputError, match=message):
        make_model("classical", **parameters).check_study(frame, counts)
