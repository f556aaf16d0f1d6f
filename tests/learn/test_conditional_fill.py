import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from prognofuse import load_model, make_model
from prognofuse.learn.core.data import Layout
from prognofuse.learn.preparation import Preparation
from prognofuse.predictor.fills import fills_conditionally, typical_inputs
from prognofuse.predictor.nodes import Linear
from prognofuse.predictor.nodes.conditional import Factors
from prognofuse.web.calculator.contributions import contributions

NAN = np.nan


def related(n, n_columns, rng):
    """Standard normal columns, each pair with a correlation of 0.64."""
    return 0.8 * rng.normal(size=(n, 1)) + 0.6 * rng.normal(size=(n, n_columns))


def emptied(X, chances, rng):
    return np.where(rng.random(X.shape) < chances, NAN, X)


def fitted(X, n_levels=None, n_clinical=None):
    columns = np.arange(X.shape[1])
    views = {"clinical": columns[:n_clinical]} | (
        {"scan": columns[n_clinical:]} if n_clinical else {}
    )
    levels = np.zeros_like(columns) if n_levels is None else np.array(n_levels)
    layout = Layout(tuple(map(str, columns)), views, levels)
    return Preparation(layout, scaling="none", fill="conditional").fit(X)


def test_an_empty_cell_gets_its_conditional_mean_when_only_the_ill_were_tested():
    rng = np.random.default_rng(0)
    X = related(20_000, 3, rng)
    X[rng.random(len(X)) > expit(2 * X[:, 0]), 2] = NAN

    filled = fitted(X).transform([[-1, NAN, NAN], [-1, 0.5, NAN], [NAN, NAN, NAN]])

    assert filled[:, 2] == pytest.approx([-0.64, -0.5 * 0.64 / 1.64, 0], abs=0.06)
    assert np.nanmedian(X[:, 2]) > 0.3  # Control: the median is that of the ill.


def test_an_empty_category_gets_each_levels_chance():
    rng = np.random.default_rng(0)
    X = related(2000, 2, rng)
    X[:, 1] = np.digitize(X[:, 1], [-0.5, 0.5])

    chances = fitted(X, [0, 3]).transform([[-1, NAN], [0, NAN], [1, NAN], [9, NAN]])[:, 1:]

    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances >= 0).all()
    # The true chances follow normal curves, which a linear fill approximates.
    expected = [[0.57, 0.36, 0.07], [0.26, 0.48, 0.26], [0.07, 0.36, 0.57]]
    assert chances[:3] == pytest.approx(np.array(expected), abs=0.12)


def test_a_wide_view_and_the_clinical_columns_fill_each_other():
    rng = np.random.default_rng(0)
    X = related(700, 2003, rng)
    training, new = emptied(X[:300], 0.05, rng), X[300:]
    training[:80, 3:] = NAN
    preparation = fitted(training, n_clinical=3)

    def error(columns):
        gappy = new.copy()
        gappy[:, columns] = NAN
        return np.mean((preparation.transform(gappy) - new)[:, columns] ** 2)

    # The median's error is 1. The least possible is 0.36, or 0.46 from three columns alone.
    assert error(slice(0, 3)) < 0.42
    assert error(slice(3, 1900)) < 0.42
    assert error(slice(3, None)) < 0.53
    assert preparation.node_.conditional.wide[0].loadings.shape == (2000, 1)


def test_unrelated_columns_add_little_noise():
    rng = np.random.default_rng(0)
    preparation, new = (
        fitted(rng.normal(size=(300, 1010)), n_clinical=10),
        rng.normal(size=(300, 1010)),
    )
    new[:, 0] = NAN

    assert not preparation.node_.conditional.wide
    assert preparation.transform(new)[:, 0].var() < 0.08


def test_one_odd_patient_is_no_factor_of_a_wide_view():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3003))
    one, ten, oddness = X.copy(), X.copy(), 5 * rng.choice([-1, 1], 3003)
    one[0], ten[:10] = oddness, oddness + X[:10]

    assert not fitted(one, n_clinical=3).node_.conditional.wide
    assert fitted(ten, n_clinical=3).node_.conditional.wide


@pytest.mark.parametrize("recipe", ["logistic", "auto"])
def test_nor_is_one_patient_with_many_rows(recipe):
    rng = np.random.default_rng(0)
    groups = np.r_[np.zeros(9, dtype=int), np.arange(60)]
    X = rng.normal(size=(60, 400))[groups] + 0.2 * rng.normal(size=(69, 400))
    X[-6:, 0] = NAN

    model = make_model(recipe, random_state=0).fit(X, groups % 2, groups=groups).to_model()

    assert not fills_conditionally(model.root)
    (loadings,) = fitted(X).node_.conditional.wide[0].loadings.T  # Control: without the groups.
    assert abs(np.corrcoef(loadings, X[0])[0, 1]) > 0.9


@pytest.mark.parametrize(("n_patients", "stored"), [(1, False), (10, True)])
def test_nor_does_autos_forest_store_one_patient_as_a_component(n_patients, stored):
    rng = np.random.default_rng(0)
    X, oddness = rng.normal(size=(80, 400)), 3 * rng.choice([-1, 1], 400)
    X[:10] += oddness
    groups = np.r_[np.arange(10) % n_patients, 10:80]

    model = make_model("auto", random_state=0).fit(X, groups % 2, groups=groups).to_model()

    def likeness(node):
        if isinstance(node, Linear) and len(node.weights) == len(oddness):
            return np.abs(np.corrcoef(oddness, node.weights.T)[0, 1:]).max()
        return max(map(likeness, getattr(node, "parts", ())), default=0)

    for_the_forest = model.root.parts[2].parts[1]
    assert (likeness(for_the_forest) > 0.8) == stored


def test_loadings_that_would_make_a_row_unsolvable_are_refused():
    with pytest.raises(ValueError, match="too large"):
        Factors(columns=[0, 1], loadings=[[1e10], [0]], noise=[1, 1]).output_width(2)


def test_a_mistyped_value_neither_shapes_the_fill_nor_passes_through_it():
    X = related(300, 3, np.random.default_rng(0))
    X[0] = X[1:].max(axis=0) + 1
    mistyped, new = X.copy(), [[1e6, NAN, NAN], [0.3, NAN, 1]]
    mistyped[0] *= 1000

    filled = fitted(mistyped).transform(new)

    assert np.array_equal(filled, fitted(X).transform(new))
    assert filled[0, 1] < np.sort(X[:, 1])[-5]


def test_the_fill_tells_nothing_of_a_few_patients():
    rng = np.random.default_rng(0)
    X = related(200, 4, rng)
    X[:, 2], X[:, 3] = np.arange(200) < 3, np.arange(200) >= 194  # Findings of three and of six.
    X[[100, 194], 1] = -0.93, 0.97
    X[195:, 1] = NAN  # Of the six, only one has this value.

    fill = fitted(X).node_.conditional

    stored = np.concatenate([fill.mean, fill.spread, fill.low, fill.high, fill.precision.ravel()])
    assert not np.isin(X[:, :2], stored).any()
    assert fill.joint.tolist() == [0, 1, 3]
    changed = X.copy()
    changed[[100, 194], 1] = X[[194, 100], 1]
    covariance, other = (
        np.linalg.inv(f.precision) for f in (fill, fitted(changed).node_.conditional)
    )
    assert other[1, 2] == pytest.approx(covariance[1, 2], abs=0.02)  # Else it moves by 0.2.


@settings(max_examples=40, deadline=None)
@given(st.integers(2, 150), st.integers(1, 130), st.floats(0, 0.9), st.integers(0, 999))
def test_fills_are_in_range_and_the_same_alone_or_in_a_batch(n, n_scan, share, seed):
    rng = np.random.default_rng(seed)
    X = related(n + 8, 4 + n_scan, rng)
    X[:, 0], X[:, 1], X[:, 2] = np.digitize(X[:, 0], [0, 2]), X[:, 1] > 1, np.exp(3 * X[:, 2])
    X = emptied(X, share * rng.random(X.shape[1]), rng)
    training, new, n_levels = X[:n], X[n:], [3, 2] + [0] * (2 + n_scan)
    new[0], new[1, 4:], new[2, 3] = NAN, NAN, 1e12
    preparation = fitted(training, n_levels, 4)
    median = Preparation(preparation.layout, scaling="none").fit(training)

    filled, known = preparation.transform(new), median.transform(training)

    preparation.node_.output_width(X.shape[1])
    empty = np.isnan(new)[:, preparation.source_]
    assert np.array_equal(filled[~empty], median.transform(new)[~empty])
    assert ((known.min(axis=0) - 1e-9 <= filled) & (filled <= known.max(axis=0) + 1e-9))[
        empty
    ].all()
    assert np.vstack([preparation.transform(row[None]) for row in new]) == pytest.approx(filled)


@pytest.mark.parametrize(("n_empty", "estimated"), [(0, False), (4, False), (5, True)])
def test_stray_empty_cells_need_no_model(n_empty, estimated):
    X = related(100, 3, np.random.default_rng(0))
    X[:n_empty, 0] = X[50 : 50 + n_empty, 1] = NAN

    assert fills_conditionally(Preparation(fill="as_needed").fit(X).node_) == estimated


def cohort(n=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(related(n, 3, rng), columns=["sign", "marker", "finding"])
    frame["finding"] = np.where(frame["finding"] > 0, "yes", "no")
    time = rng.exponential(np.exp(-1.5 * frame["marker"]))
    return frame, time < 0.7, {"time": np.minimum(time, 2), "status": time < 2}


@pytest.mark.parametrize(
    ("recipe", "kind"),
    [
        ("logistic", "classes"),
        ("auto", "classes"),
        ("cox", "time-to-event"),
        ("auto", "time-to-event"),
    ],
)
def test_recipes_estimate_empty_cells_only_if_training_had_some(recipe, kind, tmp_path):
    frame, event, follow_up = cohort()
    y = event if kind == "classes" else pd.DataFrame(follow_up)
    gappy = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.2)

    complete = make_model(recipe, kind=kind, random_state=0).fit(frame, y).to_model()
    model = make_model(recipe, kind=kind, random_state=0).fit(gappy, y)
    model.save(tmp_path / "model")

    saved = load_model(tmp_path / "model")
    assert not fills_conditionally(complete.root)
    assert fills_conditionally(saved.root)
    assert not saved.holds_patient_rows
    assert np.array_equal(saved.predict_target(gappy), model.to_model().predict_target(gappy))
    untested = frame.assign(marker=NAN)
    truth = complete.predict_proba(frame)[:, 1]
    errors = [np.mean((m.predict_proba(untested)[:, 1] - truth) ** 2) for m in (saved, complete)]
    assert errors[0] < 0.75 * errors[1]


def test_a_finding_stays_a_finding_to_auto_when_its_fills_are_fractions():
    frame, event, _ = cohort()
    frame.loc[:120, "finding"] = NAN

    model = make_model("auto", random_state=0).fit(frame, event).to_model()

    prepare, curves, members, _ = model.root.parts
    values = curves(prepare(model.encode(frame).values))
    for_the_forest = members.parts[1].parts[0](values)
    assert np.ptp(curves.values[:, 2]) == pytest.approx(2)
    assert len(np.unique(values[:, 2])) > 50
    assert np.unique(for_the_forest[:, 2]) == pytest.approx(np.unique(values[121:, 2]))
    assert for_the_forest[121:] == pytest.approx(values[121:])


def test_the_calculator_credits_an_input_with_its_own_effect_alone():
    frame, event, _ = cohort()
    frame.loc[:30, "marker"] = NAN
    model = make_model("logistic", random_state=0).fit(frame, event).to_model()
    typical = typical_inputs(model)
    row = np.array([2.0, typical[1], typical[2]])

    found = contributions(model, row)

    assert typical[:2] == pytest.approx(frame[["sign", "marker"]].median().to_numpy())
    assert found.changes[1:] == pytest.approx(0)
    assert found.typical_risks + found.changes.sum(axis=0) == pytest.approx(
        model.predict_encoded(row[None])[0]
    )


@given(st.integers(0, 30), st.sampled_from([0, 0.1, 0.6]), st.integers(0, 99))
def test_factor_scores_are_their_normal_means_given_the_columns_at_hand(n, share, seed):
    """With x = L z + e, that is L' inv(L L' + noise) x, over the columns that a row has."""
    rng = np.random.default_rng(seed)
    loadings, noise = rng.normal(size=(4, 2)), rng.uniform(0.1, 1, 4)
    X, columns = emptied(rng.normal(size=(n, 6)), share, rng), [5, 0, 2, 3]
    covariance, expected = loadings @ loadings.T + np.diag(noise), np.full((n, 2), NAN)
    for row, scores in zip(X[:, columns], expected, strict=True):
        if (has := ~np.isnan(row)).any():
            scores[:] = loadings[has].T @ np.linalg.solve(covariance[np.ix_(has, has)], row[has])
    factors = Factors(columns=columns, loadings=loadings, noise=noise)
    np.testing.assert_allclose(factors(X), expected, atol=1e-12)
