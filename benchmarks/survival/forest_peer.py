"""Print the seconds of scikit-survival's forest, then its scores. For the peers' environment."""

import sys
import time

import pandas as pd
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

if __name__ == "__main__":
    known, new = map(pd.read_csv, sys.argv[1:3])
    X, y = known.iloc[:, 2:].to_numpy(), Surv.from_arrays(known["status"] == 1, known["time"])
    model = RandomSurvivalForest(
        int(sys.argv[3]), min_samples_leaf=10, low_memory=True, random_state=0
    )
    start = time.process_time()
    model.fit(X, y)
    print(time.process_time() - start, *model.predict(new.iloc[:, 2:].to_numpy()))
