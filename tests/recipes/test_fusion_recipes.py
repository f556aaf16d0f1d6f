"""What h-mcf, mvmkl and etdtb-s promise beyond the contract of every recipe."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.models.cohorts import load
from prognofuse import InputError, load_model, make_model
from prognofuse.learn.resampling import Resampler
from prognofuse.measure import auc
from prognofuse.recipes.published.mvmkl import MAX_RESAMPLED_ROWS
from tests.recipes.quick import QUICK
from tests.support import run_doc_examples, simulate_patients

NAMES = ["h-mcf", "mvmkl", "etdtb-s"]
every_recipe = pytest.mark.parametrize("name", NAMES)


def quick(name, views, **parameters):
    return make_model(name, views, 0, **QUICK[name] | parameters)


def compare(name, n_classes=2, **parameters):
    """The fitted recipe, its variants' risks, and a function that fits another from scratch."""
    frame, y, views = simulate_patients(300, n_classes=n_classes, strength=2)
    model = quick(name, views, **parameters)
    found = model.compare(frame[150:], frame[:150], y[:150])
    risks = {(c.table, c.row, c.column): c.risks for c in found}
    assert len(risks) == len(found)
    for key, values in risks.items():
        assert values.sum(axis=1) == pytest.approx(1)
        assert auc(y[150:], values) > 0.55, key

    def alone(*chosen, **changes):
        subset = {view: views[view] for view in chosen or views}
        other = quick(name, subset, **parameters | changes).fit(frame[:150], y[:150])
        return pytest.approx(other.predict_proba(frame[150:]), abs=1e-6)

    return model, risks, alone


def rows_of(risks, table):
    return list(dict.fromkeys(row for title, row, _ in risks if title == table))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_h_mcf_variants_equal_separate_fits(n_classes):
    model, risks, alone = compare("h-mcf", n_classes)
    assert rows_of(risks, "Feature selectors") == ["LASSO", "FCBF", "Trace ratio", "ReliefF"]
    assert rows_of(risks, "Weighting rules") == ["H-MCF", "WF1", "WF2", "WF3"]
    assert rows_of(risks, "Fusion strategies") == [
        *("S1: Random forest", "S1: XGBoost"),
        *("S2: Plurality vote", "S2: Weighted average", "S2: Stacking", "H-MCF"),
    ]
    assert len(risks) == 4 + 4 + 6 + (2 * 6 + 1)
    assert risks["Feature selectors", "LASSO", ""] == alone()
    assert risks["Feature selectors", "ReliefF", ""] == alone(selector="relieff")
    assert risks["Weighting rules", "WF3", ""] == alone(weighting="wf3")
    assert risks["Single views and classifiers", "Decision fusion", "dose"] == alone("dose")

    found = model.diagnostics()
    assert [sum(weights.values()) for weights in found.weights.values()] == pytest.approx([1] * 3)
    assert "age" in found.selected["clinical"]
    assert "dose_0" in found.selected["dose (FCBF)"]
    assert next(iter(found.lasso_paths["dose"].coefficients)) == "dose_0"


def test_mvmkl_variants_equal_separate_fits():
    model, risks, alone = compare("mvmkl", gammas=[1.0, 0.1])
    assert rows_of(risks, "Kernels") == ["Single-kernel SVM", "Multi-kernel SVM", "MVMKL"]
    baselines = ["Logistic regression", "Decision tree", "Neural network"]
    assert rows_of(risks, "Classifiers") == [*baselines, "MVMKL"]
    assert risks["Resampling", "MVMKL", ""] == alone()
    assert risks["Resampling", "Without resampling", ""] == alone(resampling="none")
    assert risks["Resampling", "Without resampling", ""] != alone()
    assert risks["Each view left out", "Without clinical", ""] == alone("dose", gammas=[0.1])

    found = model.diagnostics()
    assert sum(found.weights["Kernel weights"].values()) == pytest.approx(1)
    assert found.settings["Gamma of dose"] == 0.1
    assert {"age", "dose_0"} <= set(found.selected["Recursive elimination"])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_etdtb_s_compares_nine_different_models(n_classes):
    model, risks, alone = compare("etdtb-s", n_classes)
    ways = ["", "-Bagging", "-Boosting", "-Stacking"]
    expected = [base + way for way in ways for base in ("ET", "DTB")]
    assert rows_of(risks, "Ensembles") == [*expected, "EtDtb-S"]
    assert len({values.tobytes() for values in risks.values()}) == 9
    assert risks["Ensembles", "EtDtb-S", ""] == alone()

    # The first forest's coefficient is the swing in log odds as its verdict moves between classes.
    verdicts = np.hstack([np.eye(n_classes), np.zeros((n_classes, n_classes))])
    scores = model.model_.final_estimator_.predict_log_proba(verdicts)
    odds = np.diag(scores)[:, None] - scores
    swing = (odds + odds.T).sum() / (n_classes * (n_classes - 1))
    assert model.diagnostics().weights["Stacking coefficients"]["ET"] == pytest.approx(swing)


@pytest.mark.parametrize("name", ["h-mcf", "mvmkl"])
def test_complementary_views_together_beat_the_best_one(name):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1300, 12))).add_prefix("x")
    y = 1.5 * (frame["x0"] + frame["x4"] + frame["x8"]) + rng.logistic(size=1300) > 1
    views = {f"view {k}": list(frame.columns[4 * k : 4 * k + 4]) for k in range(3)}

    def area(views):
        model = quick(name, views).fit(frame[:300], y[:300])
        return auc(y[300:], model.predict_proba(frame[300:]))

    assert area(views) > max(area({view: views[view]}) for view in views) + 0.02


@every_recipe
def test_44_patients_with_1138_features_fit_and_save(name, tmp_path):
    y = np.arange(244) % 44 < 27
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(244, 1138))).add_prefix("x")
    frame.iloc[:, [0, *range(18, 28)]] += 1.5 * y[:, None]
    views = {"clinical": list(frame.columns[:18]), "dose": list(frame.columns[18:])}
    model = make_model(name, views, 0).fit(frame[:44], y[:44])
    model.save(tmp_path / "model.prognofuse")
    risks = load_model(tmp_path / "model.prognofuse").predict_proba(frame[44:])
    assert risks == pytest.approx(model.predict_proba(frame[44:]), abs=1e-6)
    assert auc(y[44:], risks) > 0.85


@every_recipe
def test_mean_risk_matches_the_event_rate_on_light_chain(name, shared):
    data = load("light_chain")
    model = make_model(name, data.views, 0).fit(data.frame[:2000], data.y[:2000])
    risks = model.predict_proba(data.frame[2000:])[:, 1]
    assert risks.mean() == pytest.approx(data.y[2000:].mean(), abs=0.03)
    assert auc(data.y[2000:], risks) > 0.72


@pytest.mark.parametrize(
    ("name", "parameters", "note"),
    [
        ("h-mcf", {"penalty": 9.0}, "Nothing was selected in dose, so the best few were kept."),
        ("etdtb-s", {"floor": 0.6}, "Nothing was selected, so the best few were kept."),
    ],
)
def test_the_report_is_told_when_a_selector_kept_nothing(name, parameters, note):
    frame, y, views = simulate_patients(100)
    assert note in quick(name, views, **parameters).fit(frame, y).diagnostics().notes
    assert note not in quick(name, views).fit(frame, y).diagnostics().notes


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("h-mcf", {"selector": "relieff", "n_features": np.int64(2)}),
        ("mvmkl", {"k_neighbors": np.int64(3)}),
    ],
)
def test_numpy_integers_from_a_grid_act_as_plain_ones(name, parameters):
    frame, y, views = simulate_patients(60)
    plain = {key: np.array(value).item() for key, value in parameters.items()}
    first, second = (quick(name, views, **p).fit(frame, y) for p in (parameters, plain))
    assert np.array_equal(first.predict_proba(frame), second.predict_proba(frame))


def test_criterion_weights_that_are_all_zero_are_refused():
    frame, y, views = simulate_patients(60)
    with pytest.raises(InputError, match="at least one weight must be above 0"):
        quick("h-mcf", views, criterion_weights=[0, 0, 0, 0]).fit(frame, y)


def test_mvmkl_refuses_too_many_patients_before_any_work():
    frame, y = pd.DataFrame({"age": np.arange(12_000.0)}), np.arange(12_000) % 4 == 0
    with pytest.raises(InputError) as refusal:
        make_model("mvmkl").fit(frame, y)
    assert str(refusal.value) == (
        "mvmkl takes at most 10,000 patients, and there are 12,000.\n"
        "It compares every patient with every other, which would need about 1.3 GB of memory "
        "for each fit.\n"
        "Leave mvmkl out of --models, or use a random sample of the patients."
    )


def test_mvmkl_admits_10000_patients_however_unequal_the_classes():
    counts = [9700, 100, 100, 100]
    make_model("mvmkl").check_size(10_000, 50, counts)
    y = np.repeat(np.arange(4), counts)
    sampler = Resampler(max_rows=MAX_RESAMPLED_ROWS).fit(np.arange(10_000.0)[:, None], y)
    assert 19_990 < sampler.class_counts_.sum() <= 20_000


def test_mvmkl_needs_a_gamma_for_each_view():
    frame, y, views = simulate_patients(40)
    with pytest.raises(InputError) as refusal:
        make_model("mvmkl", views, gammas=[1, 0.1, 0.01]).fit(frame, y)
    assert str(refusal.value) == (
        "mvmkl needs one gamma for each view: 2, not 3.\n"
        "List them in the order of the views, or leave gammas out to have them searched."
    )


@pytest.mark.parametrize("page", [*NAMES, "parts"])
def test_the_examples_of_the_manual_run(page, tmp_path):
    run_doc_examples(f"docs/methods/{page}.md", tmp_path)
