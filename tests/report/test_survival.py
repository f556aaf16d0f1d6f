"""The report of a time to event says what the model and the patients' follow-up say."""

import re

import numpy as np
import pandas as pd
import pytest

from prognofuse import run_study
from prognofuse.messages.catalogue import all_entries
from prognofuse.report import render_html
from prognofuse.report.contents import compose
from prognofuse.results.model_card import read_card
from prognofuse.results.schema import Estimate, Evaluation, Results
from prognofuse.web.calculator.cautions import study_cautions
from tests.drawing.looking import misplaced
from tests.report import reading
from tests.report.test_nomogram import drawn_scales, ruler


def patients(*, competing=False, n=400):
    """Age and stage act throughout; the marker acts in the first year alone."""
    rng = np.random.default_rng(3)
    age, stage, marker = rng.normal(60, 10, n), rng.choice(["I", "II"], n), rng.normal(size=n)
    rate = 0.02 * np.exp(0.06 * (age - 60) + 0.7 * (stage == "II"))
    early = rng.exponential(1 / (rate * np.exp(1.3 * marker)))
    event = np.where(early < 12, early, 12 + rng.exponential(1 / rate))
    death = rng.exponential(70 * np.exp(-0.08 * (age - 60))) if competing else np.full(n, np.inf)
    times = np.array([rng.uniform(5, 90, n), event, death])
    columns = {"年龄": age, "分期": stage, "标志物": marker}
    outcome = {"随访": times.min(axis=0), "复发": times.argmin(axis=0)}
    return pd.DataFrame({"patient_id": [f"P{i}" for i in range(n)], **columns, **outcome})


def study(frame, **settings):
    usual = {"outcome": "复发", "time": "随访", "horizon": [24, 12], "folds": 3, "repeats": 1}
    return run_study({"临床": frame}, jobs=1, progress=False, **usual, **settings)


@pytest.fixture(scope="module")
def plain():
    return study(patients(), models=["logistic", "cox"], unit="months")


@pytest.fixture(scope="module")
def cox():
    return study(patients(), models=["cox"], unit="months")


@pytest.fixture(scope="module")
def competing():
    return study(patients(competing=True), models=["cox"], competing=["2"])


def number(text):
    return float(text.replace("−", "-"))


def drawn(results, key):
    return next(f for f in compose(results, "en").figures if f.key == key).draw()


def total_points(scales, axes, frame):
    (_, points), *drawn_axes = scales[: 1 + len(axes)]
    total = 0
    for (_, places), axis in zip(drawn_axes, axes, strict=True):
        values = frame[axis.name]
        x = values.map(places) if axis.kind == "category" else ruler(places)(values.to_numpy())
        total += np.asarray(x, dtype=float) / ruler(points).coef[1]
    return total


def risk_below(x, places):
    """Between the labelled risks, as by eye. NaN beyond them."""
    marks = sorted((place, float(label[:-1]) / 100) for label, place in places.items())
    return np.interp(x, *zip(*marks, strict=True), left=np.nan, right=np.nan)


def test_the_printed_equation_and_baseline_give_the_models_risks(cox):
    document, frame = compose(cox.results, "en"), patients()
    formula = reading.section_text(document, "cox").split("z = ")[1].split("\n")[0]
    intercept, *terms = re.split(r" (?=[+−] [\d.e−]+ ×)", formula)
    z = number(intercept)
    for coefficient, name in (term.split(" × ") for term in terms):
        values = frame["分期"] == "II" if name == "[分期 = II]" else frame[name]
        z = z + number(coefficient.replace(" ", "")) * values.to_numpy()
    baseline = reading.table(document, "cox-baseline")
    for horizon in (12, 24):
        risks = 1 - np.exp(-number(baseline[f"Within {horizon} months"][0]) * np.exp(z))
        assert risks == pytest.approx(cox.model.predict_risk(frame, [horizon])[:, 0], abs=1e-3)


def test_a_wide_models_table_gives_its_risks_for_wild_values_too():
    genes = pd.DataFrame(np.random.default_rng(0).lognormal(size=(150, 50))).add_prefix("gene_")
    frame = patients(n=150).join(genes)
    wide = study(frame, models=["cox"], unit="months")
    document, new = compose(wide.results, "en"), frame[:3].assign(年龄=[60, 600, -600], gene_0=1e4)

    rows = reading.table(document, "cox-coefficients")
    stage = next(cells for name, cells in rows.items() if name.startswith("分期"))
    z = number(rows["Intercept"][0]) + number(stage[0]) * (new["分期"] == "II")
    for name in ("年龄", "标志物", *genes):
        coefficient, *_, least, most = rows[name]
        z += number(coefficient) * new[name].clip(number(least), number(most))
        assert number(least) < frame[name].min() < frame[name].max() < number(most)
    hazard = number(reading.table(document, "cox-baseline")["Within 24 months"][0])

    risks = wide.model.predict_risk(new, [24])[:, 0]
    assert (1 - np.exp(-hazard * np.exp(z))).to_numpy() == pytest.approx(risks, abs=1e-3)
    assert "counts as the nearer limit" in reading.all_text(document)


def test_the_nomogram_has_a_true_axis_for_each_horizon(cox):
    frame, scales = patients(), drawn_scales(cox.results, "cox-nomogram")
    total = total_points(scales, cox.results.cox.equations[0].nomogram.axes, frame)
    x = ruler(dict(scales)["Total points"])(total)
    for horizon in (12, 24):
        read = risk_below(x, dict(scales)[f"Risk within {horizon} months"])
        errors = np.abs(read - cox.model.predict_risk(frame, [horizon])[:, 0])
        assert np.isfinite(errors).mean() > 0.9
        assert np.nanmax(errors) < 0.01


def test_two_nomograms_read_as_their_captions_say_give_the_incidence(competing):
    frame, results = patients(competing=True), competing.results
    own, other = (drawn_scales(results, "cox-nomogram", which) for which in (0, 1))
    event, rival = (equation.nomogram.axes for equation in results.cox.equations)
    assert other[-1][0] == "Competing total"
    x = ruler(dict(own)["Total points"])(total_points(own, event, frame))
    axes = {
        float(name.split("= ")[1]): risk_below(x, places)
        for name, places in own
        if name.startswith("Risk within 24 time units, if competing total")
    }
    totals, risks = total_points(other, rival, frame), np.array(list(axes.values()))
    read = np.array([np.interp(totals[i], list(axes), risks[:, i]) for i in range(len(frame))])
    truth = competing.model.predict_risk(frame, [24])[:, 0]
    assert np.nanquantile(np.abs(read - truth), 0.9) < 0.015
    assert np.nanquantile(np.abs(risks[0] - truth), 0.9) > 0.03  # Control: the total matters.


def test_curves_are_of_survival_unless_an_event_competes(cox, competing):
    for found, key, start in ((cox, "kaplan-meier", 1), (competing, "incidence", 0)):
        for figure in (drawn(found.results, key), drawn(found.results, "risk-groups")):
            assert {mark.y[0] for mark in figure.plots[0].marks if mark.pen} == {start}
    assert "log-rank test, χ²" in reading.section_text(compose(cox.results, "en"), "results")
    assert "Gray's test, χ²" in reading.section_text(compose(competing.results, "en"), "results")


def test_the_numbers_at_risk_stand_under_their_times(cox):
    times = patients()["随访"]
    for key in ("kaplan-meier", "risk-groups"):
        plot, table = drawn(cox.results, key).plots
        at_risk = dict.fromkeys(plot.x.ticks, 0)
        for label in (label for label in table.labels if label.text.isdigit()):
            at_risk[label.x] += int(label.text)
        assert plot.x_limits == table.x_limits
        assert at_risk == {time: (times >= time).sum() for time in at_risk}


def test_everyone_is_in_the_flow_chart_and_the_baseline_table(competing):
    censored, events, deaths = np.bincount(patients(competing=True)["复发"])
    boxes = "\n".join(label.text for label in drawn(competing.results, "flow").plots[0].labels)
    for line in ("Analysed (n = 400)", f"recurrence (n = {events})", f"event (n = {deaths})"):
        assert line in boxes
    assert f"Censored (n = {censored})" in boxes
    table = next(t for t in compose(competing.results, "en").tables if t.key == "baseline-outcome")
    assert table.header[2:4] == [
        f"No recurrence\n(n = {censored + deaths})",
        f"Recurrence\n(n = {events})",
    ]


def test_the_verdict_rests_on_c_and_is_against_cox(plain):
    results = plain.results
    (separation, _, baseline) = compose(results, "en").sections[0].blocks[0].answers
    own = results.performance["logistic"].by_horizon
    assert (
        f"Harrell's C is {results.models['logistic']['c_index'].estimate:.2f}" in separation.reason
    )
    for label in ("12", "24"):
        assert f"{own[label]['auc'].estimate:.2f} within {label} months" in separation.reason
    assert baseline.question == "Does it beat plain Cox regression?"
    assert f"has a C of {results.models['cox']['c_index'].estimate:.2f}" in baseline.reason


def test_each_horizon_has_a_table_and_its_curves(plain):
    document = compose(plain.results, "en")
    tables = [table for table in document.tables if table.key == "at_horizon"]
    for table, label in zip(tables, ("24", "12"), strict=True):
        own = plain.results.performance["cox"]
        auc = next(row.cells for row in table.rows if row.cells[0] == "AUC")
        assert table.title.endswith(f"within {label} months")
        assert auc[2].startswith(f"{own.by_horizon[label]['auc'].estimate:.3f}")
        difference = own.difference_by_horizon[label]["auc"].estimate
        assert number(auc[3].split()[0]) == pytest.approx(difference, abs=5e-4)
    keys = [figure.key for figure in document.figures]
    assert len(keys) == len(set(keys))
    assert document.find("roc-calibration-decision")[0].title.endswith("within 24 months")
    sheet = drawn(plain.results, "further-curves")
    assert (sheet.headings, len(sheet.plots)) == (["Within 12 months"], 3)


def test_an_effect_that_fades_is_named_in_plain_words(cox):
    text = reading.section_text(compose(cox.results, "en"), "hazards")
    assert "the effect of “标志物” faded with time." in text


def test_the_words_are_true_for_this_kind(plain, competing):
    texts = {
        "plain": reading.all_text(compose(plain.results, "en")),
        "competing": reading.all_text(compose(competing.results, "en")),
    }
    expected = {
        "reverse Kaplan–Meier": {"plain", "competing"},
        "For a model of time to event [": {"plain", "competing"},
        "Rise in Brier score": {"plain", "competing"},
        "within 24 months": {"plain"},
        "within 24 time units": {"competing"},
        "It learns this horizon alone": {"plain"},
        "Aalen–Johansen": {"competing"},
        "cause-specific": {"competing"},
        "Rise in log loss": set(),
        "no known outcome": set(),
        "Run this study again": set(),
        "confusion matrix": set(),
    }
    assert {p: {name for name in texts if p in texts[name]} for p in expected} == expected


def test_the_checklist_points_to_the_primary_models_own_equation(plain, cox):
    for found, key, other in ((plain, "coefficients", "cox-baseline"), (cox, "cox-baseline", "x")):
        document = compose(found.results, "en")
        evidence = reading.table(document, "checklist")["22"][2].split("; ")
        assert document.cite(key)[0] in evidence
        assert not set(document.cite(other)) & set(evidence)


@pytest.mark.filterwarnings("error")
def test_the_chinese_is_whole_and_its_figures_fit(plain, competing):
    english = re.compile(r"\b[A-Za-z]+ [a-z]{3,}\b(?![\w-])(?! \d)")
    for results in (plain.results, competing.results):
        text = reading.all_text(compose(results, "zh")).replace("prognofuse predict", "")
        assert english.findall(text) == []
    assert "24个月内" in compose(plain.results, "zh").subtitle
    for block in compose(competing.results, "zh").figures:
        assert misplaced(block.draw()) == [], block.key


def test_a_horizon_that_follow_up_does_not_reach_is_not_judged(cox):
    raw = cox.results.model_dump(exclude={"explanation", "cox"}) | {"diagnostics": {}}
    own = raw["validations"]["cross_validation"]["performance"]["cox"]
    own["by_horizon"]["12"] = {name: {} for name in own["by_horizon"]["12"]}
    own["cut_offs"]["12"] = []
    for curve in own["curves"]["12"].values():
        curve |= {name: [] if isinstance(value, list) else None for name, value in curve.items()}
    page = render_html(Results.model_validate(raw))
    assert "Follow-up is too short to judge the risks within 12 months." in page


def test_an_evaluation_compares_only_like_with_like(cox):
    then = {name: Estimate(estimate=0.5, low=0.4, high=0.6) for name in ("c_index", "auc")}

    def compared(**found):
        evaluation = Evaluation(
            model_file="m",
            development_patients=100,
            development_class_counts=[50, 50],
            shifts=[],
            n_shifted=0,
            recalibration=None,
            **{"development_measures": then, "development_horizon": 24} | found,
        )
        document = compose(cox.results.model_copy(update={"evaluation": evaluation}), "en")
        return reading.table(document, "transfer"), reading.all_text(document)

    assert "AUC" in compared()[0]
    rows, text = compared(development_horizon=60)
    assert ("AUC" in rows, "Harrell's C" in rows) == (False, True)
    assert "is judged here at time" not in text
    _, text = compared(one_horizon=True, dropped_censored=True, overlap=True)
    for said in ("In development the AUC was 0.50", "study again", "helped to build the model"):
        assert said in text


def test_results_that_dropped_the_early_censored_ask_to_be_run_again(stored, held_out):
    first = compose(stored, "en").sections[1].blocks[0]
    assert first.serious
    assert f"dropped the {stored.cohort.follow_up.n_censored_early} patients censored" in first.text
    assert "Run this study again" not in reading.all_text(compose(held_out.results, "en"))


def test_no_answer_stands_that_another_test_cohort_contradicts():
    rng, n = np.random.default_rng(0), 4500
    cohort = np.repeat(["训练集", "内部验证集", "外部验证集"], [1500, 2500, 500])
    x = rng.normal(size=n)
    event = rng.exponential(30 * np.exp(np.where(cohort == "外部验证集", -0.7, -1.2 * x)))
    frame = pd.DataFrame(
        {"x": x, "随访": np.minimum(event, 60), "复发": event < 60, "队列": cohort}
    )
    settings = {
        "outcome": "复发",
        "time": "随访",
        "horizon": 24,
        "split": "队列",
        "models": ["cox"],
    }
    found = run_study(frame, jobs=1, progress=False, **settings)
    results = found.results

    def answers(results):
        return compose(results, "en").sections[0].blocks[0].answers[:2]

    first = {results.main: results.validations[results.main]}
    separation, trust = answers(results.model_copy(update={"validations": first}))
    assert (separation.tone, trust.answer) == ("good", "Yes, in patients like these")
    separation, trust = answers(results)
    assert separation.answer.endswith("but not borne out in every test cohort")
    assert (separation.tone, trust.answer) == ("fair", "No, not in every test cohort")
    assert "external validation cohort" in trust.reason
    assert "for recurrence within 24 time units, the risks run too low" in trust.reason
    cautions = [each.code for each in study_cautions(found.model, read_card(found.model, "m"))]
    assert {"calculator.study.test_cohort", "calculator.study.weaker_cohort"} <= set(cautions)

    document = compose(results, "en")
    tables = [table for table in document.tables if table.key == "risk-groups"]
    names = {"内部验证集": "Internal validation cohort", "外部验证集": "External validation cohort"}
    for table, name in zip(tables[1:], names, strict=True):
        assert table.title.endswith(f"({names[name]})")
        assert sum(int(n.replace(",", "")) for n in table.rows[0].cells[1:]) == np.sum(
            cohort == name
        )
    headings = [plot.key.title for plot in drawn(results, "risk-groups").plots if plot.key]
    assert [heading.strip().split("\n")[0] for heading in headings[1:]] == [
        "B  Internal validation cohort",
        "C  External validation cohort",
    ]


def test_methods_name_the_dates_that_time_was_counted_from(cox):
    settings = cox.results.settings | {"start": "手术", "event_date": "复发日"}
    document = compose(cox.results.model_copy(update={"settings": settings}), "en")
    assert "from 手术 to 复发日 or, for patients without the event, to 随访" in (
        reading.section_text(document, "methods")
    )


def test_a_small_difference_is_not_printed_as_exactly_none(plain):
    results = plain.results.model_copy(deep=True)
    own = results.validations[results.main].performance["cox"]
    own.difference["integrated_brier"] = Estimate(estimate=1e-4, low=-2e-4, high=4e-4)
    row = reading.table(compose(results, "en"), "measures")["Integrated Brier score"]
    assert row[2] == "0.0001 (−0.0002, 0.0004)"


def test_no_models_calibration_curve_leaves_its_panel(plain):
    results = plain.results.model_copy(deep=True)
    curves = results.validations[results.main].performance["cox"].curves
    curves["12"].calibration.smooth_observed[-1] = 0.99
    assert drawn(results, "further-curves").plots[1].y_limits[1] >= 0.99


def test_every_word_for_time_to_event_stands_in_for_another():
    keys = dict(all_entries()).keys()
    timed = {key.removeprefix("timed.") for key in keys if key.startswith("timed.")}
    assert len(timed) > 50
    assert timed - keys == set()
