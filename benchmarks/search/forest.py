"""One forest of 100 trees against scikit-learn's: CPU time on one thread, and AUC."""

import numpy as np
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier

from benchmarks.search.common import corner, cpu_seconds, prepared_folds, whole_cohort
from benchmarks.support import SHARED
from prognofuse.learn.forest import Forest
from prognofuse.measure import auc

PEERS = {
    "random-forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "bagging": BaggingClassifier,
}


def speed() -> None:
    small = corner(805, 12)
    Forest(1).fit(*small)  # Compiled once per installation.
    works = [("805 x 12", small, mode, 7) for mode in PEERS]
    for name in ("stroke", "lung"):
        works += [(name, whole_cohort(name), mode, 3) for mode in ("random-forest", "extra-trees")]
    print("| Data | Mode | Ours (s) | scikit-learn (s) | Ratio |\n|---|---|---|---|---|")
    for name, (X, y), mode, repeats in works:
        models = Forest(100, mode=mode), PEERS[mode](n_estimators=100)
        times = [[cpu_seconds(model.fit, X, y) for model in models] for _ in range(repeats)]
        ours, theirs = np.median(times, axis=0)
        print(f"| {name} | {mode} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} |", flush=True)


def accuracy() -> None:
    print("\n| Cohort | Our AUC | scikit-learn's |\n|---|---|---|")
    means = []
    for name in sorted(path.name for path in (SHARED / "cohorts").iterdir() if path.is_dir()):
        areas = [
            [
                auc(new_y, kind(100, random_state=seed).fit(X, y).predict_proba(new))
                for kind in (Forest, RandomForestClassifier)
            ]
            for X, y, _, new, new_y in prepared_folds(name)
            for seed in range(1 if len(y) > 1000 else 4)  # Small cohorts are noisier, and quick.
        ]
        means.append(np.mean(areas, axis=0))
        print("| {} | {:.4f} | {:.4f} |".format(name, *means[-1]), flush=True)
    print("| Mean | {:.4f} | {:.4f} |".format(*np.mean(means, axis=0)))


if __name__ == "__main__":
    speed()
    accuracy()
