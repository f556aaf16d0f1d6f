"""What the report says depends on what was run."""

import re

import numpy as np
import pytest
from scipy.special import expit

from prognofuse.report import render_html
from prognofuse.report.contents import compose
from prognofuse.results.schema import Estimate, RecipeInfo
from prognofuse.results.schema.audit import Audit, ProperRun, ShortcutRun
from prognofuse.scoring.evaluate import evaluate
from tests.drawing.looking import misplaced
from tests.report import reading
from tests.report.studies import LONG, tables


@pytest.fixture(scope="module")
def patient():
    frames = tables()
    return frames["临床"].merge(frames["剂量"]).dropna().head(1)


def number(text):
    return float(text.replace("−", "-"))


def test_the_printed_equation_gives_the_models_risk(held_out, patient):
    formula = reading.section_text(compose(held_out.results, "en"), "logistic").split("z = ")[1]
    intercept, *terms = re.split(r" (?=[+−] [\d.e−]+ ×)", formula.split("\n")[0])
    score = number(intercept)
    for term in terms:
        coefficient, name = term.split(" × ")
        level = re.fullmatch(r"\[(.+) = (.+)\]", name)
        value = patient[level[1]].item() == level[2] if level else patient[name].item()
        score += number(coefficient.replace(" ", "")) * value
    assert len(terms) == 10
    assert expit(score) == pytest.approx(held_out.model.predict_proba(patient)[0, 1], abs=1e-3)


def test_the_nomograms_points_give_the_models_risk(held_out, patient):
    document, total = compose(held_out.results, "en"), 0
    for name, (ticks,) in reading.table(document, "points").items():
        points, value = dict(tick.split(" → ") for tick in ticks.split("; ")), patient[name].item()
        if isinstance(value, str):
            total += number(points[value])
        else:
            total += np.interp(value, [*map(number, points)], [*map(number, points.values())])
    scale = held_out.results.logistic.equations[0].nomogram.risk_ticks
    risk = np.interp(total, [tick.points for tick in scale], [tick.risk for tick in scale])
    assert risk == pytest.approx(held_out.model.predict_proba(patient)[0, 1], abs=0.015)


def test_methods_describe_only_what_ran(stored, graded, held_out):
    runs = {"stored": stored, "graded": graded.results, "held_out": held_out.results}
    methods = {name: reading.section_text(compose(r, "en"), "methods") for name, r in runs.items()}
    expected = {
        "3-fold cross-validation": {"stored"},
        "split once at random": {"graded", "held_out"},
        "remaining uncensored": {"stored"},
        "left out in turn": {"stored"},
        "stayed together in every split": {"graded"},
        "averaged (macro)": {"graded"},
        "DeLong's test": {"held_out"},
        "particle swarm": {"stored"},
        "random seed was 0": set(runs),
    }
    assert {p: {name for name in runs if p in methods[name]} for p in expected} == expected
    assert f"prognofuse {stored.versions['prognofuse']}" in methods["stored"]


def test_the_checklist_ticks_only_what_was_done(stored, held_out):
    with_sites, without = (
        reading.table(compose(r, "en"), "checklist") for r in (stored, held_out.results)
    )
    assert sum(key[0].isdigit() for key in with_sites) == 52
    assert (with_sites["23b"][1], without["23b"][1]) == ("Supplied", "Open")
    assert (with_sites["20c"][1], without["20c"][1]) == ("Open", "Supplied")
    for authors_own in ("3a", "5b", "8c", "14", "17", "18a", "25"):
        assert with_sites[authors_own][1] == "Open"
    assert with_sites["17"][2] == "Methods: Study design and patients"
    assert (with_sites["13"][1], without["13"][1]) == ("Open", "In part")
    assert with_sites["24"][1] == "Not applicable"
    document = compose(stored, "en")
    titles = {document.label(block): block.title for block in document.tables}
    assert titles[with_sites["10"][2].split("; ")[1]] == "Sample size against Riley's criteria"


def test_comparisons_follow_the_papers(stored, held_out):
    def listing(results, topic):
        return [t for t in compose(results, "en").tables if topic in t.title][-1]

    assert listing(stored, "Feature selectors").header[3:] == [
        "Accuracy",
        "Specificity",
        "Sensitivity",
    ]
    assert listing(stored, "swarm: Classifiers").header[-1] == "Training time (s)"
    assert len(listing(held_out.results, "Ensembles").rows) == 9
    bands = [row.cells[0] for row in listing(stored, "Single views").rows if row.kind == "band"]
    assert bands[:2] == ["clinical", "dose"]


def test_chinese_reports_hold_no_english_sentences(stored, graded, held_out):
    for results in (stored, graded.results, held_out.results):
        english = re.compile(r"\b[A-Za-z]+ [a-z]{3,}\b(?![\w-])(?! \d)")
        assert english.findall(reading.all_text(compose(results, "zh"))) == []
        assert english.search(reading.all_text(compose(results, "en")))


@pytest.mark.filterwarnings("error")
def test_long_labels_stay_inside_their_figures(graded):
    content = graded.results.model_dump_json()
    for name in ("重", "III", "年龄", "复发"):
        content = content.replace(f'"{name}"', f'"{LONG}_{"很长的名称" * 12}{name}"')
    for block in compose(type(graded.results).model_validate_json(content), "en").figures:
        assert misplaced(block.draw()) == [], block.key


def test_an_external_evaluation_flags_a_recoded_column(held_out, tmp_path):
    held_out.model.save(tmp_path / "model.prognofuse")
    frames = tables(n=120, seed=5)
    frames["临床"]["年龄"] = (frames["临床"]["年龄"] > 60) * 1
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    data = {"files": sorted(tmp_path.glob("*.csv")), "outcome": "复发", "keep": ["年龄"]}
    results = evaluate(
        tmp_path / "model.prognofuse", data, tmp_path / "out", recalibration="intercept"
    )

    english, chinese = compose(results, "en"), compose(results, "zh")
    # The user vouched for the column. Stored results may flag one that nobody vouched for.
    caution = "from the development cohort: “年龄”"
    assert caution not in reading.page(tmp_path / "out").text_content()
    unvouched = {"evaluation": results.evaluation.model_copy(update={"vouched": []})}
    assert caution in reading.all_text(compose(results.model_copy(update=unvouched), "en"))
    assert reading.table(chinese, "shifts")["年龄"][0].startswith("编码不同")
    checklist = reading.table(english, "checklist")
    assert [checklist[item][1] for item in ("24", "12c")] == ["Supplied", "Not applicable"]
    assert "without refitting" in reading.section_text(english, "methods")


def test_an_audit_labels_every_shortcut_invalid():
    leak = ShortcutRun(
        auc=0.97,
        inflation=0.35,
        shuffled_auc=0.95,
        shuffled_aucs=[0.94, 0.96],
        shuffled_inflation=0.46,
    )
    proper = ProperRun(
        auc=Estimate(estimate=0.62, low=0.5, high=0.73),
        shuffled_auc=0.49,
        shuffled_aucs=[0.45, 0.53],
    )
    audit = Audit(
        settings={}, seed=0, versions={}, recipe="logistic", outcome="复发", classes=["无", "有"],
        info=RecipeInfo(title="Ridge logistic regression"), class_counts=[180, 20], n_patients=200,
        n_groups=None, n_features=30, folds=5, repeats=1, shuffles=2, n_synthetic=160,
        n_selected=10, tuned_sizes=[1, 5, 30], proper=proper, shortcuts={"resample_first": leak},
        skipped={"ignore_groups": "no_groups"},
    )  # fmt: skip
    document = compose(audit, "en")
    assert reading.table(document, "audit") == {
        "Proper validation": ["0.620 (0.500–0.730)", "", "0.490", ""],
        "INVALID: Resampling before the split": ["0.970", "+0.350", "0.950", "+0.460"],
    }
    assert "Ignoring groups was not tried" in reading.section_text(document, "methods")
    page = render_html(audit, "zh")
    assert page.count("<figure") == 1
    assert "无效：先重采样再划分数据" in page


def test_a_column_too_sparse_for_shap_bands_is_not_drawn(stored):
    raw = stored.model_dump()
    for feature in raw["explanation"]["shap"]["有"]["features"]:
        feature["bands"] = []
    assert compose(stored, "en").cite("shap")
    assert not compose(type(stored).model_validate(raw), "en").cite("shap")
