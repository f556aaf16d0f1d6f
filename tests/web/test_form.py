"""The form in a browser: whose values it holds, and which model answers."""

import re

import pandas as pd
from playwright.sync_api import expect

from prognofuse.tables import Column, ColumnRule
from tests.web.models import CLINICAL, DOSE, formula, relapse_model, running, timed_model


def fill_view(page, position, table, name="table.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()}
    page.locator(".view [type=file]").nth(position).set_input_files(file)


def calculate(page, risk=None):
    page.get_by_role("button", name="Calculate risk").click()
    if risk is not None:
        expect(page.locator(".figure")).to_have_text(f"{risk:.1%}")


def test_typed_values_never_stay_under_another_patients_id(page, address):
    page.goto(address)
    age, patient = page.get_by_label("age"), page.get_by_label("Patient, from")
    age.fill("80")
    fill_view(page, 1, DOSE)
    expect(page.locator(".view").last).to_contain_text("Choose the patient whose values")
    calculate(page)
    expect(page.locator("#patient-problem")).to_contain_text("Choose the patient in dose first")
    patient.select_option(label="007")
    calculate(page, formula(80, dose=30))

    patient.select_option(label="王五")
    expect(age).to_have_value("")
    expect(page.locator("#cleared")).to_contain_text("were cleared: age")
    calculate(page, formula(dose=10))
    page.get_by_role("button", name="They belong to patient 王五").click()
    calculate(page, formula(80, dose=10))

    # Files of one patient each, and without ids: both call their patient 1.
    for volume in (25, 35):
        age.fill("75")
        fill_view(page, 1, pd.DataFrame({"volume": [volume], "other": 1}))
        expect(page.get_by_label("volume").last).to_have_value(str(volume))
        expect(age).to_have_value("")


def test_a_view_whose_table_lacks_the_patient_is_emptied(page, address):
    page.goto(address)
    fill_view(page, 0, CLINICAL)
    expect(page.get_by_label("age")).to_have_value("70")
    fill_view(page, 1, DOSE[1:])
    expect(page.get_by_label("volume").last).to_have_value("30")
    page.get_by_label("Patient, from").first.select_option(label="王五")
    expect(page.locator(".view").last).to_contain_text("Patient 王五 is not in this table")
    calculate(page, formula(stage="I", volume=8))


def test_a_reading_option_keeps_hand_edits_and_says_so(page, address):
    page.goto(address)
    fill_view(page, 0, CLINICAL)
    expect(page.get_by_label("age")).to_have_value("70")
    page.get_by_label("age").fill("50")
    page.get_by_text("Options for reading tables").click()
    page.get_by_label("Numbers are written").select_option(".")
    expect(page.locator(".view").first).to_contain_text("Your own changes were kept: age")
    calculate(page, formula(50, "III", 2.5, 12))


def test_every_patient_of_a_long_table_can_be_reached(page, address):
    page.goto(address)
    fill_view(page, 1, pd.DataFrame({"id": [f"P{i}" for i in range(2100)], "volume": range(2100)}))
    expect(page.locator(".picker")).to_contain_text("The list holds 2,000 of 2,100 patients")
    page.locator(".picker").get_by_label("Find a patient").fill("p2099")
    page.keyboard.press("Enter")
    expect(page.get_by_label("volume").last).to_have_value("2099")


def test_a_tab_outlives_a_restart_but_not_another_model(page):
    with running(relapse_model()) as address:
        page.goto(address)
        page.get_by_label("age").fill("70")
    port = int(address.rpartition(":")[2])
    page.route("**/api/*", lambda route: route.abort())
    fill_view(page, 1, DOSE)
    calculate(page)
    expect(page.get_by_text("does not answer")).to_have_count(2)
    page.unroute("**/api/*")
    with running(relapse_model(), port=port):
        calculate(page, formula(70))
        expect(page.get_by_text("does not answer")).to_have_count(0)
    with running(timed_model(), port=port):
        calculate(page)
        expect(page.locator("#replaced")).to_contain_text("Another model is now served")
        expect(page.locator(".figure")).to_be_hidden()
        page.get_by_role("button", name="Reload").click()
        expect(page.locator("#about")).to_contain_text("Harrell's C")


def test_an_impossible_value_gets_no_risk_and_rare_categories_are_named(page):
    model = relapse_model()
    rule = ColumnRule(kind="category", levels=("I", "II", "•••"))
    stage = Column(view="clinical", name="分期", rule=rule)
    changes = {
        "columns": model.columns | {"分期": stage},
        "ranges": model.ranges | {"dose:volume": (20.5, 60)},
    }
    with running(model.model_copy(update=changes)) as address:
        page.goto(address)
        page.get_by_label("分期").select_option(label="other (rare)")
        page.get_by_label("age").fill("-3")
        calculate(page)
        expect(page.locator("#patient-problem")).to_contain_text("impossible value: age = -3")
        expect(page.get_by_label("age")).to_have_attribute("aria-invalid", "true")
        page.get_by_label("age").fill("")
        page.get_by_label("volume").last.fill("none")
        calculate(page)
        page.get_by_role("button", name="Read “none” as not known").click()
        expect(page.locator(".figure")).to_have_text(f"{formula(stage='III'):.1%}")
    page.get_by_role("button", name="中文").click()
    expect(page.locator(".changes")).to_contain_text("其他（少见）")
    assert "•••" not in page.locator("main").inner_text()


def test_another_unit_or_coding_is_refused_with_controls_that_cure_it(page, address):
    ages = [40, 50, 55, 60, 70, 80]
    table = CLINICAL.loc[[0] * 6].assign(patient_id=[*"abcdef"], 分期=3, age=ages)
    table["age"] *= 365
    page.goto(address)
    fill_view(page, 0, table)
    problem = page.locator(".view .problem").first
    expect(problem).to_contain_text(re.compile("another coding.*another unit", re.S))
    assert "--" not in problem.inner_text()
    expect(problem.get_by_label("“3” means")).to_have_value("III")
    problem.get_by_role("button", name="Recode").click()
    expect(problem).not_to_contain_text("another coding")
    problem.get_by_label("Multiply age by").fill("1/365")
    page.keyboard.press("Enter")
    expect(page.locator(".applied")).to_have_count(2)
    expect(problem).to_be_empty()
    calculate(page, formula(40, "III", 2.5, 12))
    page.get_by_role("button", name="Undo").last.click()
    expect(problem).to_contain_text("another unit")
    expect(page.get_by_label("age", exact=True)).to_have_value("")

    page.get_by_role("tab", name="Many patients").click()  # Nothing carries over to other files.
    table = table.assign(age=ages, 分期="I", **{"dose:volume": 20, "clinical:volume": 900})
    content = table.drop(columns="volume").to_csv(index=False).encode()
    file = {"name": "all.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("Choose or drop").set_input_files(file)
    page.get_by_role("button", name="The values are right as they are").click()
    expect(page.locator("td.risk")).to_have_count(6)
    expect(page.locator(".risks tbody tr").first).to_contain_text("Far outside the training range")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#table-problem")).to_contain_text("another unit")
    expect(page.locator("td.risk")).to_have_count(0)
