"""With several cohorts, each claim says whose it is, and each thing has one name."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prognofuse.messages import Language
from prognofuse.report.contents import compose, context_of
from prognofuse.report.figures.patients.flow import flow
from prognofuse.report.sections import verdict
from prognofuse.report.sections.manuscript import conclusion
from prognofuse.report.sections.survival.follow_up import stated_median
from prognofuse.results.assessment import assess
from prognofuse.results.model_card import read_card
from prognofuse.results.schema import Estimate
from prognofuse.study.display.summaries import event_phrase
from prognofuse.web.calculator.cautions import study_cautions
from tests.report import reading
from tests.study import hospitals

INTERNAL, EXTERNAL = hospitals.NAMES[1:]
CHANCE, MODERATE = (0.58, 0.48, 0.67), (0.75, 0.71, 0.79)
CALIBRATED = {"calibration_intercept": (0, -0.4, 0.4), "calibration_slope": (1, 0.6, 1.4)}


@pytest.fixture(scope="module")
def found():
    tables = {
        name: table.rename(columns={"age": "年龄(岁)", "creatinine": "肌酐(mg/dL)"})
        for name, table in hospitals.three().items()
    }
    return hospitals.study(tables, models=["classical"], against=["肌酐(mg/dL)"])


def scoring(results, internal, external):
    own = results.model_copy(deep=True)
    for name, measures in ((INTERNAL, internal), (EXTERNAL, external)):
        for metric, (estimate, low, high) in (CALIBRATED | measures).items():
            value = Estimate(estimate=estimate, low=low, high=high)
            own.validations[name].models[own.primary][metric] = value
    return own


def concluded(results):
    return " ".join(conclusion.sentences(context_of(results, "en"), []))


@pytest.mark.parametrize(
    ("first", "second", "claimed", "unclaimed"),
    [
        (
            CHANCE,
            MODERATE,
            "in the external validation cohort, but was not shown to beat chance in the internal",
            "do not support",
        ),
        (MODERATE, CHANCE, "It needs further validation", "do not support"),
        (CHANCE, CHANCE, "In each test cohort, the model was not shown to predict", "further"),
        (MODERATE, MODERATE, "In each test cohort, the model showed moderate", "compatible"),
        (MODERATE, (0.75, 0.62, 0.85), "also compatible with weak", "chance"),
    ],
)
def test_the_conclusion_is_true_of_every_test_cohort(found, first, second, claimed, unclaimed):
    text = concluded(scoring(found.results, {"auc": first}, {"auc": second}))
    assert claimed in text
    assert unclaimed not in text


def test_a_lead_over_a_score_in_one_cohort_is_not_claimed_for_the_other(found):
    own = scoring(found.results, {"auc": MODERATE}, {"auc": MODERATE})
    for name, low in ((INTERNAL, 0.01), (EXTERNAL, -0.01)):
        (against,) = own.validations[name].against.values()
        against.gain["auc"] = Estimate(estimate=0.06, low=low, high=0.12)
    assert "internal validation cohort, but this was not shown in the external" in concluded(own)


def test_no_one_span_of_the_brier_score_is_claimed_for_several_cohorts():
    results = hospitals.study(hospitals.three(), kind="time").results
    text = reading.all_text(compose(results, "en"))
    assert "the middle half of that cohort's follow-up" in text
    assert "integrated over times from" not in text


def test_a_fault_of_calibration_is_laid_at_its_own_cohort(found):
    sound, extreme = {"auc": MODERATE}, {"auc": MODERATE, "calibration_slope": (0.5, 0.2, 0.8)}
    assert "too extreme in the internal validation cohort." in concluded(
        scoring(found.results, extreme, sound)
    )
    assert "too extreme in the external validation cohort." in concluded(
        scoring(found.results, sound, extreme)
    )


def test_the_page_and_the_calculator_say_that_another_cohort_did_better(found):
    results = scoring(found.results, {"auc": CHANCE}, {"auc": MODERATE})
    answer = verdict.separation(context_of(results, "en"))
    assert (answer.state, answer.tone) == ("mixed", "poor")
    assert answer.reason.startswith("In the internal validation cohort, the AUC is 0.58")
    assert "In the external validation cohort the measure is 0.75" in answer.reason
    told = {"performance": results.models[results.primary], "assessment": assess(results)}
    card = read_card(found.model, "m").model_copy(update=told)
    first, second = map(str, study_cautions(found.model, card)[:2])
    assert first.startswith("First of 2 test cohorts: The study did not show")
    assert second == "In another test cohort, the model did beat chance."


def test_the_supplement_gives_each_cohorts_measures_in_one_order(found):
    document, order = compose(found.results, "en"), ["Training", "Internal", "External"]
    (measures,) = document.find("measures")
    assert [name.split()[0] for name in measures.header[1:]] == order
    (row,) = (row for row in measures.rows if row.cells[0] == "Sensitivity")
    for cell, name in zip(row.cells[1:], ("cross_validation", INTERNAL, EXTERNAL), strict=True):
        own = found.results.validations[name].models["classical"]["sensitivity"]
        assert cell.startswith(f"{own.estimate:.3f}")
    for table in document.find("cut-offs", "confusion", "against"):
        bands = " ".join(row.cells[0] for row in table.rows if row.kind == "band")
        assert re.findall("(?i)training|internal|external", bands.title()) == order


@pytest.mark.parametrize(
    ("name", "language", "used", "unused"),
    [
        ("训练集", "zh", "在训练集（160例）中", "训练队列|验证队列|测试集"),
        ("建模组", "zh", "在建模组（160例）中", "训练队列|验证队列"),
        ("Derivation cohort", "en", "in the derivation cohort (n = 160)", "(?i)training cohort"),
        ("Ward {7}", "en", "in the training cohort (n = 160)", "Ward"),
    ],
)
def test_the_training_cohort_has_the_users_name_throughout(found, name, language, used, unused):
    results = found.results.model_copy(update={"training_cohort": name})
    text = str(reading.all_text(compose(results, language)))
    assert used in text
    assert re.findall(unused, text) == []


def test_a_headers_unit_leaves_its_name_and_joins_its_ratio(found):
    document = compose(found.results, "zh")
    text = str(reading.section_text(document, "results"))
    assert re.search("年龄（每增加[15]0?岁，OR|肌酐（每增加[\\d.]+ mg/dL，OR", text)
    assert "(mg/dL)" not in text
    assert "(岁)" not in text
    assert "肌酐，每增加1 mg/dL" in [row.cells[0] for row in document.find("regression")[0].rows]


def test_a_unit_stays_where_it_tells_two_columns_apart(found):
    results = found.results.model_copy(deep=True)
    results.cohort.views[0].columns.append("肌酐(mmol/L)")
    assert context_of(results, "zh").in_prose("肌酐(mg/dL)") == "肌酐(mg/dL)"


@settings(max_examples=30, deadline=None)
@given(st.lists(st.integers(1, 20_000), min_size=3, max_size=3))
def test_a_median_and_its_limits_have_the_same_decimals(found, hundredths):
    low, estimate, high = sorted(each / 100 for each in hundredths)
    median = Estimate(estimate=estimate, low=low, high=high)
    value, limits = stated_median(context_of(found.results, "en"), median)
    assert len({len(text.partition(".")[2]) for text in (value, *limits.split("–"))}) == 1
    assert float(value) == pytest.approx(estimate, rel=0.006)


def test_no_box_of_the_flow_chart_has_a_blank_line():
    figure = flow("a", [], ["b"], [["Internal validation cohort of the study (n = 140)"]] * 3)
    assert all(all(label.text.split("\n")) for label in figure.plots[0].labels)


def test_the_terminal_calls_an_event_given_by_dates_a_date():
    outcome, say = {"column": "复发日期", "event": "1"}, Language("zh")
    assert say.render(event_phrase(outcome, "复发日期")) == "“复发日期”填有日期"
    assert say.render(event_phrase(outcome, "死亡日期")) == "“复发日期”为“1”"
