"""How long the workbench keeps a user waiting, beside `prognofuse check` on the same workbook.

    python -m benchmarks.workbench            # a 5 MB workbook, and a table of 20,000 columns
    python -m benchmarks.workbench --tries 1

It drives Chromium, which is already open, and starts a new server for each try. The first page is
timed from starting `prognofuse app`. The preview is timed from choosing the workbook until its
columns are on the screen. Times are the best of the tries, by the clock and as the CPU seconds of
the server and browser together. Exits 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.speed.timing import cpu_seconds_below
from benchmarks.support import chromium
from tests.workbench.servers import COMMAND, Server

MOST_TIMES_CHECK = 1.5
TARGETS = ("first page", "preview")
PATIENCE_MS = 900_000

Times = dict[str, list[tuple[float, float]]]


def cohort(n_rows: int, n_features: int) -> pd.DataFrame:
    """Clinical columns as a hospital types them, and then features."""
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(n_rows, n_features)).round(4)
    clinical = {
        "patient_id": [f"P{i:06d}" for i in range(n_rows)],
        "age": rng.integers(30, 90, n_rows),
        "sex": rng.choice(["male", "female"], n_rows),
        "stage": rng.choice(["I", "II", "III", "IV", "unknown"], n_rows),
        "toxicity": rng.integers(0, 2, n_rows),
        "relapse": (np.log(values[:, 0]) + rng.logistic(size=n_rows) > 1).astype(int),
    }
    features = pd.DataFrame(values).add_prefix("feature_")
    return pd.concat([pd.DataFrame(clinical), features], axis=1)


@contextmanager
def timed(times: Times, name: str) -> Iterator[None]:
    cpu, start = cpu_seconds_below(), time.perf_counter()
    yield
    times[name].append((time.perf_counter() - start, cpu_seconds_below() - cpu))


def check(file: Path, times: Times) -> None:
    with timed(times, "check"):
        command = [*COMMAND[:-1], "check", str(file), "--outcome", "relapse"]
        subprocess.run(command, check=True, capture_output=True)


def use_workbench(page: Page, file: Path, times: Times) -> None:
    with tempfile.TemporaryDirectory() as home:
        server = Server(Path(home, "studies"), Path(home))
        try:
            with timed(times, "first page"):
                server.start()
                page.goto(server.address)
                expect(page.get_by_role("heading", level=1)).to_be_visible()
            with timed(times, "empty Data screen"):
                page.goto(server.url(server.workspace.create("Study"), "data"))
            set_up_study(page, file, times)
        finally:
            page.goto("about:blank")
            server.stop()


def set_up_study(page: Page, file: Path, times: Times) -> None:
    rows, status = page.locator(".columns tbody tr"), page.locator("#status")
    with timed(times, "preview"):
        page.set_input_files("[name=files]", file)
        expect(rows.first).to_be_visible()
    with timed(times, "next page"):
        page.click("#page-next")
        expect(rows.first).to_contain_text("feature_44")
    with timed(times, "search"):
        page.fill("[name=search]", "relapse")
        expect(rows).to_have_count(1)
    with timed(times, "change of role"):
        page.select_option("#setting-outcome", "relapse")
        expect(page.locator("tr.has-role")).to_be_visible()
    with timed(times, "its review"):
        expect(status).to_have_attribute("aria-busy", "false")


def measure(page: Page, file: Path, tries: int) -> dict[str, float]:
    """Prints the times, and gives each step's ratio to `check` by the clock."""
    times: Times = defaultdict(list)
    for _ in range(tries):
        check(file, times)
        use_workbench(page, file, times)
    best = {name: np.min(each, axis=0) for name, each in times.items()}
    print(f"\n{file.name}, {file.stat().st_size / 1e6:.1f} MB")
    print(f"{'':20}{'seconds':>8}{'× check':>9}{'CPU s':>8}{'× check':>9}")
    for name, (clock, cpu) in best.items():
        ratios = best[name] / best["check"]
        print(f"{name:20}{clock:8.2f}{ratios[0]:9.2f}{cpu:8.2f}{ratios[1]:9.2f}", flush=True)
    return {name: each[0] / best["check"][0] for name, each in best.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tries", type=int, default=3)
    tries = parser.parse_args().tries
    expect.set_options(timeout=PATIENCE_MS)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        workbook, wide = Path(folder, "cohort.xlsx"), Path(folder, "wide.csv")
        cohort(7_400, 110).to_excel(workbook, index=False, engine="xlsxwriter")
        cohort(200, 20_000).to_csv(wide, index=False)
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(locale="en", viewport={"width": 1366, "height": 768})
        page.set_default_timeout(PATIENCE_MS)
        ratios = measure(page, workbook, tries)
        measure(page, wide, 1)
    if missed := [name for name in TARGETS if ratios[name] > MOST_TIMES_CHECK]:
        sys.exit(f"Over {MOST_TIMES_CHECK} times as long as check: {', '.join(missed)}")


if __name__ == "__main__":
    main()
