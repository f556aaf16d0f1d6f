"""Remake the README's picture of the demo's report. Needs Chromium on the PATH.

prognofuse demo --out prognofuse-demo
python scripts/screenshot.py prognofuse-demo/report.html
"""

import shutil
import sys
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

TARGET = Path(__file__).parents[1] / "docs/images/report.png"
WIDTH, HEIGHT, SIDEBAR = 1200, 1240, 240


def main(report: str) -> None:
    """The page's opening, and beside it the performance plots."""
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(Path(report).resolve().as_uri())
        opening = Image.open(BytesIO(page.screenshot()))
        page.evaluate("document.querySelector('#performance figure').scrollIntoView()")
        page.evaluate("scrollBy(0, -16)")
        plots = Image.open(BytesIO(page.screenshot())).crop((SIDEBAR, 0, WIDTH, HEIGHT))
    picture = Image.new("RGB", (WIDTH + 1 + plots.width, HEIGHT), "#dbe1e7")
    picture.paste(opening)
    picture.paste(plots, (WIDTH + 1, 0))
    picture.quantize(255, dither=Image.Dither.NONE).save(TARGET, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1])
