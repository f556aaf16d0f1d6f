"""Simulated patients under awkward names, and the studies of them that the tests draw."""

from pathlib import Path

import numpy as np
import pandas as pd

from prognofuse import run_study
from tests.support import simulate_patients

# A study of `tables()` by h-mcf, logistic and pso-rf, with sites, follow-up and comparisons.
STORED = Path(__file__).with_name("results-format-1.json")
MARKUP = "<script>alert(1)</script> & $x^2$"
FORMULA = "=SUM(A1:A9)"
LONG = "wavelet-LLH_glszm_LargeAreaHighGrayLevelEmphasis_in_the_primary_tumour"
NAMES = {
    "age": "年龄",
    "sex": "性别",
    "stage": "临床分期",
    "dose_0": "白蛋白[g/dL]",
    "dose_1": MARKUP,
    "dose_2": FORMULA,
    "dose_3": LONG,
}


def tables(n=240, n_classes=2, seed=0):
    frame, y, views = simulate_patients(n, seed, n_classes)
    rng = np.random.default_rng(seed + 1)
    ids = pd.DataFrame({"patient_id": [f"PT{70000 + i}" for i in range(n)]})
    labels = np.array(["无", "有"] if n_classes == 2 else ["轻", "中", "重"])
    outcome = ids.assign(
        复发=labels[y],
        医院=rng.choice(["甲医院", "乙医院", "丙医院"], n),
        随访月数=np.where(y > 0, rng.uniform(1, 24, n), rng.uniform(10, 90, n)).round(1),
        家庭=np.arange(n) // 2,
    )
    clinical = ids.join(frame[views["clinical"]]).assign(手术日期="2020-03-15")
    return {
        "临床": clinical.rename(columns=NAMES),
        "剂量": ids.join(frame[views["dose"]]).rename(columns=NAMES),
        "结局": outcome,
    }


def study(frames, **settings):
    spare = {"医院", "随访月数", "家庭"} - {v for v in settings.values() if isinstance(v, str)}
    frames = frames | {"结局": frames["结局"].drop(columns=list(spare))}
    return run_study(frames, outcome="复发", jobs=1, progress=False, **settings)
