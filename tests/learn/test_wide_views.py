from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import sqrtm
from sklearn.metrics import log_loss, roc_auc_score

from prognofuse import run_study
from prognofuse.learn.bayes import Blend
from prognofuse.learn.bayes.wide_views import Shares, fit_flattened_ridge, flattened_ridge
from prognofuse.learn.bayes.wide_views.shares import shares_by_name
from prognofuse.learn.core.data import Layout
from prognofuse.report.contents import compose
from prognofuse.report.document import Paragraph

TEXTURES = [f"wavelet-LLH_glcm_F{j}" for j in range(300)]
SHAPES = [f"original_shape_F{j}" for j in range(6)]


def correlated(rng, n_rows, n_columns):
    factors = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_columns))
    return factors + rng.normal(size=(n_rows, n_columns))


def layout(names):
    return Layout(tuple(names), {"all": np.arange(len(names))}, np.zeros(len(names), dtype=int))


def test_sources_share_equally_and_so_do_their_families():
    names = {
        "CT_original_shape_Volume": 1 / 8,
        "CT_original_shape_Sphericity": 1 / 8,
        "CT_original_firstorder_Mean": 1 / 8,
        "CT_original_glcm_Idm": 1 / 16,
        "CT_original_glcm_Id": 1 / 16,
        "CT_wavelet.LLH_GLCM_Id": 1 / 8,
        "CT_log-sigma-2_glcm_Id": 1 / 8,
        "年龄": 1 / 4,
    }
    assert shares_by_name(list(names)) == pytest.approx(list(names.values()))


def test_one_radiomic_word_among_other_names_changes_nothing():
    assert shares_by_name(["tumour_shape", "TP53", "EGFR", "KRAS"]) == pytest.approx(1 / 4)


def test_columns_are_drawn_in_proportion_to_share_and_strength():
    views, of_columns = [np.array([4]), np.array([0, 2])], [np.ones(1), np.array([0.25, 0.75])]
    shares = Shares(views, of_columns, is_wide=[False, False])
    drawn = shares.draw(300, z_scores=np.array([2.0, 9, 0, 9, 0]))
    assert np.bincount(drawn).tolist() == [125, 0, 75, 0, 100]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_ridge_matches_refitting_in_the_space_of_coefficients(monkeypatch, n_classes):
    monkeypatch.setattr(flattened_ridge, "_PENALTIES", (3,))
    rng = np.random.default_rng(0)
    X, new = correlated(rng, 80, 64), rng.normal(size=(5, 64))
    y, units, counts = np.arange(80) % n_classes, rng.integers(30, size=80), rng.uniform(0.4, 1, 80)
    narrow, wide, shares = np.arange(4), np.arange(4, 64), rng.dirichlet(np.full(60, 5))

    # Each view's prior explains a mean square of 1/2. The wide one's is half whitened.
    roots = np.sqrt(shares)
    whitening = np.linalg.inv(sqrtm((X[:, wide] * roots).T @ (X[:, wide] * roots)))
    prior = np.diag(np.append(np.zeros(64), 100))
    for view, own in ((narrow, np.eye(4)), (wide, np.outer(roots, roots) * whitening)):
        prior[np.ix_(view, view)] = own * 80 / 2 / np.trace(X[:, view] @ own @ X[:, view].T)
    targets = np.eye(n_classes)[y] * counts.sum() / np.bincount(y, counts) - 1

    def fitted(rows, to):
        design = np.column_stack([X, np.ones(80)])[rows]
        weighted = design.T * counts[rows] / 3
        mean = np.linalg.solve(weighted @ design + np.linalg.inv(prior), weighted @ targets[rows])
        return to @ mean[:-1] + mean[-1]

    given = Shares([narrow, wide], [np.full(4, 0.25), shares], is_wide=[False, True])
    node, held_out = fit_flattened_ridge(X, given, y, units, counts)

    np.testing.assert_allclose(node(new), fitted(slice(None), new), atol=1e-7)
    for unit in set(units):
        own = units == unit
        np.testing.assert_allclose(held_out[own], fitted(~own, X[own]), atol=1e-7)


def test_names_keep_a_few_shape_features_from_drowning_among_textures():
    def new_patients_auc(names, seed):
        rng = np.random.default_rng(seed)
        size = rng.normal(size=1080)
        shapes = size[:, None] + rng.normal(size=(1080, 6))
        X, y = np.hstack([correlated(rng, 1080, 300), shapes]), size + rng.logistic(size=1080) > 0
        model = Blend(layout(names), effort=0.3, random_state=0).fit(X[:80], y[:80])
        return roc_auc_score(y[80:], model.predict_proba(X[80:])[:, 1])

    named = [new_patients_auc(TEXTURES + SHAPES, seed) for seed in range(4)]
    unnamed = [new_patients_auc(list(map(str, range(306))), seed) for seed in range(4)]

    assert np.mean(named) > np.mean(unnamed) + 0.03


def test_only_a_small_cohort_with_a_wide_view_of_related_columns_gets_more_members():
    rng = np.random.default_rng(0)

    def n_members(X):
        return len(Blend(effort=0.05, random_state=0).fit(X, np.arange(len(X)) % 3).weights_)

    assert n_members(correlated(rng, 100, 60)) == 4
    assert n_members(correlated(rng, 100, 50)) == 2
    assert n_members(correlated(rng, 1001, 60)) == 2
    assert n_members(rng.normal(size=(100, 300))) == 2
    assert n_members(1.0 * (correlated(rng, 100, 60) > 0)) == 4
    rare_findings, levels = rng.random((300, 60)) < 0.05, np.eye(60)[np.arange(300) % 60]
    for many in (rare_findings, levels):
        assert n_members(np.hstack([rng.normal(size=(300, 8)), many])) == 2


@pytest.mark.parametrize("n_findings", [55, 200])
def test_correlated_noise_does_not_drown_a_wide_view_of_unrelated_findings(n_findings):
    def cost_of_noise(seed):
        rng = np.random.default_rng(seed)
        X = np.hstack([rng.random((1120, n_findings)) < 0.4, correlated(rng, 1120, 100)])
        y = 3.5 * X[:, 0] - 2 + rng.logistic(size=1120) > 0
        views = {"findings": np.arange(n_findings), "scan": n_findings + np.arange(100)}
        both, losses = replace(Layout.of_numbers(X.shape[1]), views=views), []
        for each in (both, both.only("findings")):
            model = Blend(each, effort=0.3, random_state=0).fit(X[:120], y[:120])
            losses.append(log_loss(y[120:], model.predict_proba(X[120:])))
        return losses[0] - losses[1]

    assert np.mean([cost_of_noise(seed) for seed in range(4)]) < 0.015


def test_repeated_rows_of_a_wide_view_count_once_when_groups_are_given():
    rng = np.random.default_rng(0)
    X, groups = correlated(rng, 560, 100), np.repeat(np.arange(60), 5)

    def loss(rows, **arguments):
        model = Blend(effort=0.3, random_state=0).fit(X[rows], rows % 2, **arguments)
        return log_loss(np.arange(500) % 2, model.predict_proba(X[60:]))

    once = loss(np.arange(60))
    assert loss(groups, groups=groups) == pytest.approx(once, abs=0.02)
    assert loss(groups) > once + 0.5


@pytest.mark.parametrize(
    ("n_columns", "most_rows", "has_them"), [(20, 90, False), (60, 90, True), (60, 89, False)]
)
def test_the_paper_names_the_further_members_only_if_the_saved_model_has_them(
    monkeypatch, n_columns, most_rows, has_them
):
    monkeypatch.setattr("prognofuse.learn.bayes.wide_views.shares._MOST_ROWS", most_rows)
    ids = pd.DataFrame({"patient_id": [f"P{row}" for row in range(90)]})
    X = correlated(np.random.default_rng(0), 90, n_columns)
    tables = {
        "scan": ids.join(pd.DataFrame(X, columns=TEXTURES[:n_columns])),
        "outcome": ids.assign(relapse=np.random.default_rng(1).permutation(90) % 2),
    }
    study = run_study(
        tables, outcome="relapse", models=["auto"], folds=2, repeats=1, jobs=1, progress=False
    )

    for language, words in (("en", "trees[@geurts2006]"), ("zh", "极端随机树[@geurts2006]")):
        sections = compose(study.results, language).manuscript.sections
        blocks = [block for section in sections for block in section.blocks]
        text = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
        assert (words in text) == has_them
