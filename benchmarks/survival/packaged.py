"""Copy cohorts that ship with scikit-survival and with R's survival into the cache.

This runs in the peers' environment: `python -m benchmarks.survival.packaged RSCRIPT`.
"""

import io
import subprocess
import sys

import pandas as pd
from sksurv import datasets

from benchmarks.survival.cohorts import PACKAGED, PACKAGED_FOLDER

# Each cohort of R's: its rows, time, status and predictors.
FROM_R = {
    "colon": (
        "subset(colon, etype == 1)",
        "time",
        "status",
        "rx sex age obstruct perfor adhere nodes differ extent surg",
    ),
    "rotterdam": ("rotterdam", "dtime", "death", "age meno size grade nodes pgr er hormon chemo"),
    "nwtco": ("nwtco", "edrel", "rel", "instit histol stage age"),
    "ncctg_lung": (
        "transform(lung, status = status - 1)",
        "time",
        "status",
        "age sex ph.ecog ph.karno pat.karno meal.cal wt.loss",
    ),
}
LOADERS = {
    "whas500": datasets.load_whas500,
    "gbsg2": datasets.load_gbsg2,
    "actg320": datasets.load_aids,
    "gse7390": datasets.load_breast_cancer,
}


def read(name: str, rscript: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    if name in LOADERS:
        predictors, y = LOADERS[name]()
        status, time = (y[field] for field in y.dtype.names)
        return predictors, pd.DataFrame({"time": time, "status": status.astype(int)})
    rows, time, status, columns = FROM_R[name]
    command = [rscript, "-e", f"library(survival); write.csv({rows})"]
    table = pd.read_csv(io.BytesIO(subprocess.check_output(command)))
    return table[columns.split()], pd.DataFrame({"time": table[time], "status": table[status]})


if __name__ == "__main__":
    for name in PACKAGED:
        predictors, outcome = read(name, sys.argv[1])
        genes = predictors.filter(regex=r"^X\d")
        tables = {
            "clinical": predictors.drop(columns=list(genes)),
            "genes": genes,
            "outcome": outcome,
        }
        (PACKAGED_FOLDER / name).mkdir(parents=True, exist_ok=True)
        for view, table in tables.items():
            if not table.empty:
                table.to_csv(PACKAGED_FOLDER / name / f"{view}.csv", index_label="patient_id")
