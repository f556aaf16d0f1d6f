"""Models of time to event, with constant hazards whose risks have a closed form."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from prognofuse import load_model
from tests.chinese import english_in
from tests.support import ROOT
from tests.web.models import (
    MARKUP,
    PATIENT,
    client_for,
    hazard_ratio,
    running,
    timed_model,
    with_card,
)

RATIO = hazard_ratio(age=70, stage="III", marker=2.5, volume=12, dose=30)


def alone(months, ratio=RATIO):
    return 1 - np.exp(-0.01 * ratio * np.floor(months))


def with_rival(months, hazard=0.01 * RATIO):
    """The causes share those who have had either, by the size of their hazards."""
    total = 0.01 * RATIO + 0.005
    return hazard / total * (1 - (1 - total) ** np.floor(months))


def predict(model):
    return client_for(model).post("/api/predict", json={"values": PATIENT}).json()


def test_a_patient_gets_each_horizon_a_curve_and_a_group():
    answer = predict(timed_model())
    assert answer["risks"] == pytest.approx({"no": 1 - alone(24), "是": alone(24)})
    assert list(answer["risks_by_horizon"]) == ["24", "12", "60"]
    assert list(answer["risks_by_horizon"].values()) == pytest.approx(alone(np.array([24, 12, 60])))
    times = np.array(answer["curve"]["times"])
    assert (times[0], times[-1]) == (0, 72)
    assert answer["curve"]["risks"] == pytest.approx(alone(times))
    assert (answer["risk_group"], answer["competing_curve"]) == ("high", None)
    moved = sum(part["change"]["是"] for part in answer["contributions"])
    assert (answer["typical_risks"]["是"], moved) == pytest.approx(
        (alone(24, 1), alone(24) - alone(24, 1))
    )


def test_a_competing_event_has_its_own_curve():
    answer = predict(timed_model(competing=True))
    times = np.array(answer["curve"]["times"])
    assert answer["curve"]["risks"] == pytest.approx(with_rival(times))
    assert answer["competing_curve"]["risks"] == pytest.approx(with_rival(times, 0.005))
    assert answer["competing_by_horizon"]["60"] == pytest.approx(with_rival(60, 0.005))


def test_without_a_card_the_curve_ends_with_the_models_follow_up():
    model = timed_model().model_copy(update={"info": {}})
    answer, follow_up = predict(model), client_for(model).get("/api/model").json()["follow_up"]
    assert (answer["curve"]["times"][-1], answer["risk_group"]) == (80, None)
    assert (follow_up["cohort_curve"], follow_up["ticks"][-1]) == (None, 72)


def test_uploads_and_downloads_have_each_horizon_and_the_cautions(tables):
    client, files = client_for(timed_model()), [("files", (t.name, t.read_bytes())) for t in tables]
    answer = client.post("/api/table", files=files).json()
    content = client.post("/api/table?format=csv&language=zh", files=files).content
    saved = pd.read_csv(io.BytesIO(content), keep_default_na=False)
    assert (saved.risk_60[0], answer["risks"]["是"][0]) == pytest.approx((alone(60), alone(24)))
    assert answer["risks_by_horizon"]["12"] == pytest.approx(saved.risk_12.tolist())
    assert answer["risk_groups"] == saved.risk_group.tolist() == ["high", "high", "low"]
    assert answer["caution"]["zh"] == saved.caution.tolist()
    assert answer["caution"]["en"][2] == "Empty, so a typical value was used: age."


@pytest.mark.parametrize("archive", sorted((ROOT / "tests/stored").glob("format-*.zip")))
def test_models_of_earlier_releases_are_served(archive, tmp_path):
    with zipfile.ZipFile(archive) as stored:
        stored.extractall(tmp_path)
    client = client_for(load_model(tmp_path / "study/model.prognofuse"))
    files = {"files": ("new.csv", (tmp_path / "new.csv").read_bytes())}
    then = pd.read_csv(tmp_path / "risks.csv")
    assert client.post("/api/values", files=files).status_code == 422  # The ages are in months.
    risks = client.post("/api/table?keep=age", files=files).json()["risks"]
    assert risks["有"] == pytest.approx(then.p_有)
    values = client.post("/api/values?keep=age", files=files).json()["values"]
    answer = client.post("/api/predict", json={"values": values, "keep": ["age"]}).json()
    assert (answer["risks"]["有"], answer["curve"]) == (pytest.approx(then.p_有[0]), None)


def test_the_page_shows_horizons_curves_group_and_cautions(page):
    unseen = {"c_index": {"estimate": 0.52, "low": 0.45, "high": 0.6}}
    model = timed_model(competing=True)
    assessment = model.info["assessment"] | {"at_unseen_sites": unseen}
    with running(with_card(model, outcome="复发", assessment=assessment)) as address:
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(address)
        page.get_by_label("age").fill("60")
        page.keyboard.press("Enter")
        risks = [f"{2 / 3 * (1 - 0.985**months):.1%}" for months in (24, 12, 60)]
        expect(page.locator(".horizons .risk")).to_have_text(risks)
    expect(page.locator(".figure")).to_have_text(risks[0])
    expect(page.locator("#risk")).to_contain_text(
        re.compile("intermediate risk 15.0% to 35.0%.*not shown to beat chance", re.S)
    )
    expect(page.locator("#about")).to_contain_text(re.compile("C0.745.*12 months.0.777", re.S))
    expect(page.locator(".curve polyline")).to_have_count(3)
    page.get_by_role("button", name="中文").click()
    expect(page.locator(".figure + p")).to_have_text("24个月内复发的风险")
    assert not english_in(page.locator("main").inner_text().replace(MARKUP, ""))
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_page_says_that_risks_hardly_vary_in_place_of_a_huge_slope(page):
    model, slope = timed_model(), {"estimate": -1700, "low": -5000, "high": 1600}
    performance = model.info["performance"] | {"calibration_slope": slope}
    with running(with_card(model, performance=performance)) as address:
        page.goto(address)
        expect(page.locator("#about")).to_contain_text("risks hardly vary")
    expect(page.locator("#about")).not_to_contain_text(re.compile("1700|5000"))
