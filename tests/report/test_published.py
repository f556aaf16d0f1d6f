"""The tables and figures that follow the published methods' own."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from prognofuse.drawing.picture import render
from prognofuse.learn.network.screening import ImportanceSweep
from prognofuse.measure.intervals import holm
from prognofuse.report.contents import compose
from tests.recipes.quick import QUICK
from tests.report.reading import table
from tests.study.studies import patients, quick


def compared(name, data, **settings):
    how = {"models": [name], "compare": True, "parameters": {name: QUICK[name]}}
    return quick(data, **how, **settings).results


def wide(n=120):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(n, 55))).add_prefix("texture_")
    return patients(n).assign(relapse=(noise["texture_7"] > 0.3).astype(int)).join(noise)


@pytest.fixture(scope="module")
def swarm():
    return compared("pso-rf", patients(150), folds=2)


def test_holms_adjustment_matches_statsmodels():
    p = np.array([0.04, np.nan, 0.001, 0.5, 0.011, 0.04, 0.9])
    known = ~np.isnan(p)
    assert holm(p)[known] == pytest.approx(multipletests(p[known], method="holm")[1])
    assert np.isnan(holm(p)[1])


def test_pso_rf_has_its_papers_measures_and_tests_that_agree_with_the_intervals(swarm):
    document = compose(swarm, "en")
    listing = next(each for each in document.tables if each.key == "comparison")
    assert {"Precision (PPV)", "F1 score"} <= set(listing.header)
    assert "F1 score" in table(document, "comparison_tests")
    *rivals, itself = swarm.comparisons[0].variants
    assert (len(rivals), itself.p_values) == (4, {})
    for variant in rivals:
        assert {"auc", "accuracy", "precision", "sensitivity", "f1"} <= set(variant.p_values)
        for name, p in variant.p_values.items():
            gap = variant.difference[name]
            assert (p < 0.05) == (not gap.low <= 0 <= gap.high)
            assert variant.holm[name] >= p


def test_the_swarms_trace_ends_at_the_settings_chosen(swarm):
    found = swarm.diagnostics["pso-rf"]
    assert len(found.traces) == 4
    for setting, trace in found.traces.items():
        assert len(trace.mean) == QUICK["pso-rf"]["n_rounds"]
        assert trace.mean[-1] == np.mean([fold.values[setting] for fold in found.settings])
    [figure] = (each for each in compose(swarm, "zh").figures if each.key == "pso-rf-trace")
    assert render(figure.draw(), ["svg"]).files["svg"]


def test_the_sweep_records_the_thresholds_that_were_chosen():
    data = wide()
    X, y = data.filter(like="texture").to_numpy(), data["relapse"]
    fitted = ImportanceSweep(random_state=0).fit(X, y)
    best = max(fitted.sweep_, key=lambda point: point.auc)
    assert len(fitted.sweep_) == 12
    assert 0.9 < best.auc <= 1
    assert (best.n_kept, best.importance_floor) == (fitted.support_.sum(), fitted.importance_floor_)
    assert next(iter(fitted.importance_)) == 7
    assert ImportanceSweep(0.0, 0.02, random_state=0).fit(X, y).sweep_ == []


def test_iabc_del_draws_its_papers_figures():
    pytest.importorskip("jax")
    views = {"clinical": ["dose", "volume"], "image": ["texture_*"]}
    results = compared(
        "iabc-del", wide(), views=views, keep=["texture_7"], folds=None, repeats=None, holdout=0.3
    )
    [screening] = results.diagnostics["iabc-del"].screenings.values()
    assert next(iter(screening.importance)) == "texture_7"
    figures = compose(results, "en").figures
    assert sum(each.key == "iabc-del-variants" for each in figures) == 5
    screened = [each for each in figures if each.key in ("iabc-del-sweep", "iabc-del-ranking")]
    assert len([render(each.draw(), ["svg"]) for each in screened]) == 2
