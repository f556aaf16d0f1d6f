"""The small and the large input, and the studies that are run on them."""

import json
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tomli_w

from benchmarks.radiomics.scans import write_case
from benchmarks.speed.tables import hospital, table
from benchmarks.speed.timing import PROGNOFUSE, Cost, cost
from benchmarks.support import SHARED
from tests.extract.hospital import write_export
from tests.extract.plans import circle, write_dose, write_structures


class Size(NamedTuple):
    patients: int
    patients_of_published: int  # The published methods cost far more for each.
    features: int
    new_patients: int
    scans: int
    region: str  # One of the sizes in benchmarks.radiomics.scans.
    exported: int  # Patients in a DICOM export.


SIZES = {
    "small": Size(200, 200, 40, 200, 3, "small", 10),
    "large": Size(3000, 1000, 100, 20_000, 20, "medium", 100),
}
# Columns of `hospital` that are predictors only in the studies that name them.
_SPECIAL = ("metastasis", "site", "relapse", "grade", "months", "event", "status")
_CLASSES = {"outcome": "relapse"}
_FOLLOW_UP = {"outcome": "event", "time": "months"}
_COMPETING = {"outcome": "status", "time": "months", "positive": "1", "competing": ["2"]}
PUBLISHED = ("h-mcf", "mvmkl", "etdtb-s", "pso-rf", "iabc-del")


class Study(NamedTuple):
    settings: dict[str, Any]
    has_scan: bool = True
    percent_empty: int = 0


def _recipe(name: str, outcome: dict[str, Any] = _CLASSES, **more: Any) -> dict[str, Any]:
    return outcome | {"models": [name]} | more


STUDIES = {
    "classes": Study(_CLASSES),
    "three classes": Study({"outcome": "grade"}),
    "time to event": Study(_FOLLOW_UP),
    "competing risks": Study(_COMPETING),
    "sites": Study(_CLASSES | {"site": "site"}),
    "--against and --subgroups": Study(_CLASSES | {"against": ["stage"], "subgroups": ["sex"]}),
    "harmonisation": Study(_CLASSES | {"harmonise": ["scan"], "batch": "site"}),
    "conditional fill": Study(_CLASSES, percent_empty=5),
    "multiple imputation": Study(_recipe("classical"), False, 5),
    "imputation, competing risks": Study(_recipe("classical", _COMPETING), False, 5),
    "separation": Study(_recipe("classical", keep=["metastasis"]), False),
    "separation, imputed": Study(_recipe("classical", keep=["metastasis"]), False, 5),
    "classical": Study(_recipe("classical"), False),
    "cox, competing risks": Study(_recipe("cox", _COMPETING)),
    "signature": Study(_recipe("signature")),
    "signature, time to event": Study(_recipe("signature", _FOLLOW_UP)),
    **{name: Study(_recipe(name)) for name in PUBLISHED},
    **{f"{name} --compare": Study(_recipe(name, compare=True)) for name in ("auto", *PUBLISHED)},
}


class Inputs:
    """The files of one size, each made when it is first needed, and whatever has been started."""

    def __init__(self, size: str, seed: int, folder: Path) -> None:
        self.is_large, self.size, self.seed = size == "large", SIZES[size], seed
        self.folder = folder
        folder.mkdir()
        self._started = ExitStack()
        self._running: dict[Callable, Any] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def running(self, start: Callable[["Inputs"], Any]) -> Any:
        """The value of a context manager, such as a server, which lasts until `stop`."""
        if start not in self._running:
            self._running[start] = self._started.enter_context(start(self))
        return self._running[start]

    def stop(self) -> None:
        self._started.close()
        self._running.clear()

    def settings(self, study: Study) -> dict[str, Any]:
        """As study.toml holds them."""
        is_published = study.settings.get("models", [None])[0] in PUBLISHED
        n_rows = self.size.patients_of_published if is_published else self.size.patients
        sizes = n_rows, self.size.features if study.has_scan else 0, study.percent_empty
        named = [*study.settings.values(), *study.settings.get("keep", ())]
        return study.settings | {
            "holdout": 0.3,
            "files": [str(table(hospital, *sizes, seed=self.seed))],
            "exclude": [column for column in _SPECIAL if column not in named],
            "views": {"scan": ["f*"]} if study.has_scan else {},
        }

    def settings_file(self, settings: dict[str, Any]) -> Path:
        path = self.new_folder() / "plan.toml"
        path.write_text(tomli_w.dumps(settings), encoding="utf-8")
        return path

    def run(self, settings: dict[str, Any], out: Path, **environment: str) -> Cost:
        words = ["run", self.settings_file(settings), "--jobs", 1, "--out", out]
        spent = cost([*PROGNOFUSE, *words], environment)
        if failures := json.loads((out / "results.json").read_bytes())["failures"]:
            sys.exit(f"Fits failed: {failures}")
        return spent

    def folder_of(self, study: Study) -> Path:
        return self.folder / f"study-{list(STUDIES.values()).index(study)}"

    def finished(self, study: Study) -> Path:
        """The folder of a study, which is run unless it has been."""
        out = self.folder_of(study)
        if not out.exists():
            self.run(self.settings(study), out)
        return out

    @property
    def new_patients(self) -> Path:
        return table(hospital, self.size.new_patients, self.size.features, 1, seed=self.seed + 1)

    @cached_property
    def scans(self) -> Path:
        """A manifest of NIfTI images and masks."""
        rows = [
            write_case(self.new_folder(), self.size.region, "mixed", 1000 * self.seed + number)[:2]
            for number in range(self.size.scans)
        ]
        return self._manifest(rows, ["image", "mask"])

    @cached_property
    def plans(self) -> Path:
        """A manifest of doses on 2 mm grids of 20 cm, each with a rectum 9 cm long beside it."""
        rng, rows = np.random.default_rng(self.seed), []
        for width, radius in rng.uniform((30, 12), (45, 18), (self.size.scans, 2)):
            folder = self.new_folder()

            def gray(x: np.ndarray, y: np.ndarray, z: np.ndarray, width: float = width) -> Any:
                return 74 * np.exp(-(((x**2 + y**2 + z**2) / width**2) ** 2))

            write_dose(folder / "dose.dcm", gray, frames=range(-60, 61, 2), reach=100)
            rectum = [circle(z, radius, (0, 35)) for z in range(-45, 46, 3)]
            write_structures(folder / "structures.dcm", {"Rectum": rectum})
            rows.append((folder / "dose.dcm", folder / "structures.dcm"))
        return self._manifest(rows, ["dose", "structures"])

    @cached_property
    def export(self) -> Path:
        """DICOM files: for each patient two small MR series and an outline."""
        folder = self.new_folder()
        write_export(folder, self.size.exported, second_reader=0, seed=self.seed)
        return folder

    def _manifest(self, rows: list, columns: list[str]) -> Path:
        path = self.new_folder() / "manifest.csv"
        pd.DataFrame(rows, columns=columns).rename("P{}".format).to_csv(
            path, index_label="patient_id"
        )
        return path


def public_cohort(name: str) -> list[str]:
    return [str(path) for path in sorted((SHARED / "cohorts" / name).glob("*.csv"))]


# Gives None where it has no input of that size.
Case = Callable[[Inputs], Cost | None]
