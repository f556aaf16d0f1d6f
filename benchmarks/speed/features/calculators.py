"""The calculator's server, and the offline calculator in Chromium."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import httpx
import pandas as pd
from playwright.sync_api import expect, sync_playwright

from benchmarks.speed.features.inputs import STUDIES, Case, Inputs
from benchmarks.speed.timing import PROGNOFUSE, Cost, cost_below
from benchmarks.support import chromium

_N_TYPED = 20
_TYPE_ALL = """(controls, patient) => controls.forEach((control) => {
    control.value = patient[control.dataset.column];
    control.dispatchEvent(new Event("input", {bubbles: true}));
})"""


@contextmanager
def _serving(study: str, inputs: Inputs) -> Iterator[httpx.Client]:
    model = inputs.finished(STUDIES[study]) / "model.prognofuse"
    command = [*PROGNOFUSE, "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                client.get("").raise_for_status()
                yield client
        finally:
            server.terminate()


def _patients(inputs: Inputs) -> list[dict]:
    table = pd.read_csv(inputs.new_patients, nrows=10 * _N_TYPED, dtype=str).dropna()
    return table.head(_N_TYPED).to_dict("records")


def _start(inputs: Inputs) -> Cost:
    inputs.finished(STUDIES["classes"])
    spent = cost_below(lambda: inputs.running(partial(_serving, "classes")))
    inputs.stop()
    return spent


def _one_by_one(study: str, inputs: Inputs) -> Cost:
    with _serving(study, inputs) as client:
        columns = [(each["key"], each["name"]) for each in client.get("api/model").json()["inputs"]]
        forms = [{key: each[name] for key, name in columns} for each in _patients(inputs)]

        def use() -> None:
            for values in forms:
                client.post("api/predict", json={"values": values}).raise_for_status()

        return cost_below(use)


def _upload(inputs: Inputs) -> Cost:
    with _serving("classes", inputs) as client, inputs.new_patients.open("rb") as file:
        send = partial(client.post, "api/table?format=csv", files={"files": file})
        return cost_below(lambda: send().raise_for_status())


def _offline(inputs: Inputs) -> Cost:
    """Opening the file, and entering every value of each patient."""
    path = inputs.finished(STUDIES["cox, competing risks"]) / "calculator.html"
    patients = _patients(inputs)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium()).new_page()

        def use() -> None:
            page.goto(path.as_uri())
            for patient in patients:
                page.locator("[data-column]").evaluate_all(_TYPE_ALL, patient)
                expect(page.locator("[data-risk]").first).to_contain_text("%")

        return cost_below(use)


CALCULATOR: dict[str, Case] = {
    "start": _start,
    f"{_N_TYPED} patients": partial(_one_by_one, "classes"),
    f"{_N_TYPED} patients, competing risks": partial(_one_by_one, "competing risks"),
    "predict": _upload,
}
OFFLINE: dict[str, Case] = {f"{_N_TYPED} patients, competing risks": _offline}
