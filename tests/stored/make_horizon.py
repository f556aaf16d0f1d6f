"""Store a study of the event by one horizon, as commit 83c0de7 wrote it: two classes.

`horizon-1.zip` came from `python tests/stored/make_horizon.py horizon-1.zip` with that commit's
`src` on PYTHONPATH. No later release writes this kind.
"""

import subprocess
import sys
import zipfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

MAIN = "from prognofuse.cli.main import main; main()"
COMMANDS = [
    "run patients.csv --outcome 复发 --time 随访月数 --horizon 36 --models logistic"
    " --folds 2 --repeats 1 --jobs 1 --out study",
    "predict study/model.prognofuse new.csv --out risks.csv",
]
KEPT = ["*.csv", "study/results.json", "study/model.prognofuse", "study/study.toml"]


def patients(seed, n=150):
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(60, 9, n).round(), rng.lognormal(0, 0.5, n).round(2)
    stage = rng.integers(0, 3, n)
    hazard = 0.008 * np.exp(0.04 * (age - 60) + 0.5 * stage) * marker
    relapse, last_seen = rng.exponential(1 / hazard), rng.uniform(12, 80, n)
    return pd.DataFrame(
        {
            "patient_id": [f"P{seed}-{i}" for i in range(n)],
            "age": age,
            "marker": np.where(rng.random(n) < 0.05, np.nan, marker),
            "分期": np.array(["I", "II", "III"])[stage],
            "随访月数": np.minimum(relapse, last_seen).round(1) + 0.5,
            "复发": np.where(relapse <= last_seen, "有", "无"),
        }
    )


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder, chdir(folder):
        patients(0).to_csv("patients.csv", index=False)
        patients(1).to_csv("new.csv", index=False)
        for command in COMMANDS:
            subprocess.run([sys.executable, "-c", MAIN, *command.split()], check=True)
        toml = Path("study/study.toml")
        toml.write_text(toml.read_text("utf-8").replace(Path.cwd().as_posix(), ""), "utf-8")
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as kept:
            for path in sorted(p for pattern in KEPT for p in Path().glob(pattern)):
                kept.write(path)
