"""The cases of the command and of Python. Each is a new process, so imports are included."""

import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.speed.features.inputs import (
    STUDIES,
    Case,
    Inputs,
    Study,
    public_cohort,
)
from benchmarks.speed.tables import hospital, table
from benchmarks.speed.timing import PROGNOFUSE, Cost, cost
from benchmarks.support import SHARED

Settings = dict[str, Any]

_BOX = "5:25,5:25,5:25"
_RUN_STUDY = """
import json, sys, prognofuse
settings = json.loads(sys.argv[1])
study = prognofuse.run_study(settings.pop("files"), jobs=1, progress=False, **settings)
assert not study.results.failures
"""
_FIT = """
import sys, pandas, prognofuse
frame = pandas.read_csv(sys.argv[1])
prognofuse.make_model("auto", random_state=0).fit(frame.loc[:, "age":"metastasis"], frame.relapse)
"""
_PREDICT = """
import sys, pandas, prognofuse
prognofuse.load_model(sys.argv[1]).predict_proba(pandas.read_csv(sys.argv[2]))
"""


def _command(*words: object) -> Cost:
    return cost([*PROGNOFUSE, *words])


def _run(study: Study, inputs: Inputs) -> Cost:
    """Its folder then serves the cases that need a finished study."""
    out = inputs.folder_of(study)
    shutil.rmtree(out, ignore_errors=True)
    return inputs.run(inputs.settings(study), out)


def _first_networks(inputs: Inputs) -> Cost | None:
    """On 60 patients, with none of the networks' programs compiled."""
    if inputs.is_large:
        return None
    files = [str(table(hospital, 60, inputs.size.features, 0, seed=inputs.seed))]
    settings = inputs.settings(STUDIES["iabc-del"]) | {"files": files}
    empty = str(inputs.new_folder())
    return inputs.run(settings, inputs.new_folder(), JAX_COMPILATION_CACHE_DIR=empty)


def _heart_attack(inputs: Inputs) -> Cost | None:
    if not inputs.is_large:
        return None
    if not (files := public_cohort("heart_attack")):
        print(f"Skipped: heart_attack is not in {SHARED}.", file=sys.stderr)
        return None
    settings = {"files": files, "outcome": "outcome", "models": ["h-mcf"], "seed": inputs.seed}
    return inputs.run(settings | {"repeats": 1}, inputs.new_folder())


def _classes_with(vary: Callable[[Inputs, pd.DataFrame], Settings], inputs: Inputs) -> Cost:
    """The study of classes, with the settings that `vary` gives for its table. None drops one."""
    settings = inputs.settings(STUDIES["classes"])
    settings |= vary(inputs, pd.read_csv(settings["files"][0]))
    return inputs.run({k: v for k, v in settings.items() if v is not None}, inputs.new_folder())


def _saved(inputs: Inputs, frame: pd.DataFrame, name: str) -> list[str]:
    path = inputs.new_folder() / name
    (frame.to_excel if path.suffix == ".xlsx" else frame.to_csv)(path, index=False)
    return [str(path)]


def _workbook(inputs: Inputs, frame: pd.DataFrame) -> Settings:
    return {"files": _saved(inputs, frame, "patients.xlsx")}


def _groups(inputs: Inputs, frame: pd.DataFrame) -> Settings:
    in_pairs = frame.assign(family=[f"F{row // 2}" for row in range(len(frame))])
    return {"files": _saved(inputs, in_pairs, "patients.csv"), "group": "family"}


def _external(inputs: Inputs, _: pd.DataFrame) -> Settings:
    return {"holdout": None, "external": {"elsewhere": [str(inputs.new_patients)]}}


def _retest(inputs: Inputs, frame: pd.DataFrame) -> Settings:
    features = frame.set_index("patient_id").filter(regex=r"^f\d")
    again = features + np.random.default_rng(inputs.seed).normal(0, 0.3, features.shape)
    return {"retest": {"scan": _saved(inputs, again.reset_index(), "again.csv")}}


def _check(inputs: Inputs) -> Cost:
    return _command("check", inputs.settings_file(inputs.settings(STUDIES["classes"])))


def _audit(inputs: Inputs) -> Cost:
    plan = inputs.settings_file(inputs.settings(STUDIES["classes"]))
    return _command("audit", plan, "--shuffles", 1, "--jobs", 1, "--out", inputs.new_folder())


def _evaluate(study: str, outcome: str, inputs: Inputs) -> Cost:
    model = inputs.finished(STUDIES[study]) / "model.prognofuse"
    words = ["evaluate", model, inputs.new_patients, *outcome.split()]
    return _command(*words, "--out", inputs.new_folder())


def _predict(inputs: Inputs) -> Cost:
    model = inputs.finished(STUDIES["classes"]) / "model.prognofuse"
    return _command("predict", model, inputs.new_patients, "--out", inputs.new_folder() / "new.csv")


def _report(inputs: Inputs) -> Cost:
    study = inputs.finished(STUDIES["classes"])
    return _command("report", study, "--language", "zh", "--out", inputs.new_folder() / "zh")


def _extract(inputs: Inputs, *words: object) -> Cost:
    return _command("extract", *words, "--jobs", 1, "--out", inputs.new_folder() / "table.csv")


def _of_one_image(inputs: Inputs, command: str, *words: object) -> Cost:
    image, out = pd.read_csv(inputs.scans).image[0], inputs.new_folder() / "made.nii.gz"
    return _command("extract", command, image, *words, "--out", out)


def _python(program: str, *arguments: object) -> Cost:
    return cost([sys.executable, "-c", program, *arguments])


def _run_study(study: Study, inputs: Inputs) -> Cost:
    return _python(_RUN_STUDY, json.dumps(inputs.settings(study)))


def _fit(inputs: Inputs) -> Cost:
    return _python(_FIT, *inputs.settings(STUDIES["classes"])["files"])


def _predict_proba(inputs: Inputs) -> Cost:
    model = inputs.finished(STUDIES["classes"]) / "model.prognofuse"
    return _python(_PREDICT, model, inputs.new_patients)


COMMAND: dict[str, Case] = {
    "--help": lambda inputs: None if inputs.is_large else _command("--help"),
    "check": _check,
    **{name: partial(_run, study) for name, study in STUDIES.items()},
    "classes, cross-validated": partial(_classes_with, lambda *_: {"holdout": None}),
    "from a workbook": partial(_classes_with, _workbook),
    "--group": partial(_classes_with, _groups),
    "--external": partial(_classes_with, _external),
    "--retest": partial(_classes_with, _retest),
    "iabc-del, first run": _first_networks,
    "h-mcf on heart_attack": _heart_attack,
    "audit": _audit,
    "evaluate": partial(_evaluate, "classes", "--outcome relapse"),
    "evaluate, competing risks": partial(
        _evaluate, "competing risks", "--outcome status --time months --positive 1 --competing 2"
    ),
    "predict": _predict,
    "report": _report,
    "extract scan": lambda inputs: _extract(inputs, "scan", inputs.export),
    "extract radiomics": lambda inputs: _extract(inputs, "radiomics", inputs.scans),
    "extract dose": lambda inputs: _extract(inputs, "dose", inputs.plans, "--structure", "Rectum"),
    "extract convert": lambda inputs: _of_one_image(inputs, "convert"),
    "extract draft-mask": lambda inputs: _of_one_image(inputs, "draft-mask", "--box", _BOX),
}
PYTHON: dict[str, Case] = {
    **{name: partial(_run_study, study) for name, study in STUDIES.items()},
    "one fit": _fit,
    "predict": _predict_proba,
}
