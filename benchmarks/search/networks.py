"""All trainings of one `iabc-del` fit on 300 x 20 against Keras, of which a sample is timed.

Our time includes compiling, with an empty cache. `--references` rewrites the tests' Keras values.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.search.common import corner
from benchmarks.support import ONE_THREAD, ROOT, peer_python
from prognofuse.recipes import make_model

SAMPLE = 3  # Trainings timed for each kind of cell.


def keras(command: str, path: Path) -> str:
    python = peer_python("keras", "tensorflow-cpu>=2.19,<3")
    line = [python, Path(__file__).with_name("keras_peer.py"), command, path]
    environment = os.environ | ONE_THREAD | {"TF_CPP_MIN_LOG_LEVEL": "3"}
    return subprocess.run(
        line, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def time_trainings(X: np.ndarray, y: np.ndarray) -> tuple[float, list]:
    from prognofuse.learn.network import training

    seconds, seen, train = [], [], training.train

    def timed(tasks):
        start = time.process_time()
        nodes = train(tasks)
        seconds.append(time.process_time() - start)
        seen.extend(tasks)
        return nodes

    with patch.object(training, "train", timed):
        make_model("iabc-del", random_state=0, alpha=1.0).fit(X, y)  # Keep all 20 columns.
    return sum(seconds), seen


def main(scratch: Path) -> None:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(scratch / "cache")
    X, y = corner(300, 20)
    (cold, tasks), (warm, _) = time_trainings(X, y), time_trainings(X, y)

    rng, sample, counts = np.random.default_rng(0), [], []
    for cell in ("dense", "lstm", "gru"):
        alike = [task for task in tasks if task.network.cell == cell]
        sample += [alike[i] for i in rng.choice(len(alike), SAMPLE, replace=False)]
        counts.append(len(alike))
    listed = [
        {"network": t.network._asdict(), "batch_size": t.batch_size, "n_updates": len(t.rates)}
        for t in sample
    ]
    (scratch / "tasks.json").write_text(json.dumps(listed), encoding="utf-8")
    each = np.reshape(json.loads(keras("time", scratch / "tasks.json")), (3, SAMPLE)).mean(axis=1)
    theirs = each @ counts
    print(f"{len(tasks)} trainings. Keras: {theirs:.0f} s, from a sample of {len(sample)}.")
    print(f"Ours, compiling included: {cold:.1f} s, ratio {theirs / cold:.0f}.")
    print(f"Ours, again in the same process: {warm:.1f} s, ratio {theirs / warm:.0f}.")


if __name__ == "__main__":
    if "--references" in sys.argv:
        keras("references", ROOT / "tests" / "learn" / "keras_networks.json")
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
