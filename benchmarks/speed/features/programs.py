"""The cases of the command and of Python. Each is a new process, so imports are included."""

import json
import shutil
import sys
from functools import partial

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
}
PYTHON: dict[str, Case] = {
    **{name: partial(_run_study, study) for name, study in STUDIES.items()},
    "one fit": _fit,
    "predict": _predict_proba,
}
