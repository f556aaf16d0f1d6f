import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on the PATH")
def test_the_page_opens_offline_without_errors_and_fits_a_phone(written):
    address, requests, problems = (written / "report.html").as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "requestfailed", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto(address)

        assert page.locator("h2").first.inner_text() == "结论"
        assert page.evaluate(
            "[...document.images].filter(image => image.naturalWidth).length"
        ) == len(list(written.glob("figures/*.svg")))
        loaded = (
            "document.fonts.load('1em \"Prognofuse Sans\"', '校准').then(fonts => fonts.length)"
        )
        assert page.evaluate(loaded) == 2  # Common and rare characters.
        page.click("nav >> text=模型性能")
        assert abs(page.locator("#performance").bounding_box()["y"]) < 60

        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
