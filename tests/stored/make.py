"""Store a study, an evaluation and an audit as the installed release writes them.

Run `python -m tests.stored.make format-N.zip` once for each new format, and never again.
"""

import sys
import zipfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.support import run_command, simulate_patients

PLAN = """\
files = ["patients.csv"]
outcome = "复发"
site = "centre"
split = "part"
models = ["logistic", "mvmkl", "etdtb-s"]
compare = true
views = { dose = ["dose_*"] }
parameters.logistic = { penalty = 2.0 }
parameters.mvmkl = { n_features = 4, C = 1.0, n_splits = 2, resampling = "none" }
parameters.etdtb-s = { n_trees = 3, n_splits = 2 }
"""
COMMANDS = [
    "run plan.toml --out study",
    "predict study/model.prognofuse new.csv --out risks.csv",
    "evaluate study/model.prognofuse new.csv --outcome 复发 --recalibrate slope --out external",
    "audit patients.csv --outcome 复发 --exclude centre,part --models logistic --out audit",
]
KEPT = ["*.csv", "*/results.json", "*/*.prognofuse", "study/study.toml", "study/predictions.csv"]


def patients(seed):
    frame, y, _ = simulate_patients(120, seed, strength=2)
    frame.insert(0, "patient_id", [f"P{seed}-{i}" for i in range(120)])
    frame = frame.round(3).assign(centre=np.repeat(["甲", "乙"], 60), part=np.arange(120) % 2)
    return frame.assign(复发=np.array(["无", "有"])[y])


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder, chdir(folder):
        Path("plan.toml").write_text(PLAN, encoding="utf-8")
        patients(0).to_csv("patients.csv", index=False)
        patients(1).assign(age=lambda new: 12 * new.age).to_csv("new.csv", index=False)
        for command in COMMANDS:
            status, *printed = run_command(*command.split())
            assert status == 0, printed
        toml = Path("study/study.toml")
        toml.write_text(toml.read_text("utf-8").replace(Path.cwd().as_posix(), ""), "utf-8")
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as kept:
            for path in sorted(p for pattern in KEPT for p in Path().glob(pattern) if p.is_file()):
                kept.write(path)
