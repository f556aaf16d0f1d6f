"""Keras's side of the network benchmark. It runs in its own environment.

`time FILE` times the trainings that a JSON file lists. `references FILE` writes the values that
the tests compare our networks with.
"""

import json
import sys
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf


def build(cell: str, steps: int, piece: int, widths: list[int], n_classes: int) -> keras.Model:
    if cell == "dense":
        hidden = [keras.Input((piece,)), *(keras.layers.Dense(w, "relu") for w in widths)]
    else:
        kind = keras.layers.LSTM if cell == "lstm" else keras.layers.GRU
        hidden = [keras.Input((steps, piece))]
        hidden += [kind(w, return_sequences=i < len(widths)) for i, w in enumerate(widths, 1)]
    model = keras.Sequential([*hidden, keras.layers.Dense(n_classes, "softmax")])
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    return model


def time_training(task: dict) -> float:
    """The same number of updates as ours, as one epoch, which spares Keras its cost per epoch."""
    rng, n_rows = np.random.default_rng(0), task["n_updates"] * task["batch_size"]
    start = time.process_time()
    model = build(**task["network"])
    X = rng.normal(size=(n_rows, *model.input_shape[1:]))
    y = rng.integers(task["network"]["n_classes"], size=n_rows)
    model.fit(X, y, batch_size=task["batch_size"], verbose=0)
    return time.process_time() - start


def references() -> dict:
    """Seven columns in four steps, two layers, three classes; before and after ten updates."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(9, 7)).round(1), np.arange(9) % 3
    found = {"keras": keras.__version__, "X": X.tolist(), "y": y.tolist()}
    for cell in ("dense", "lstm", "gru"):
        rows = X if cell == "dense" else np.pad(X, ((0, 0), (0, 1))).reshape(9, 4, 2)
        model = build(cell, 4, rows.shape[-1], [3, 2], 3)
        weights = [rng.uniform(-0.6, 1, w.shape).round(2) for w in model.get_weights()]
        model.set_weights(weights)
        found[cell] = {"weights": [w.tolist() for w in weights]}
        found[cell]["before"] = model.predict_on_batch(rows).astype(float).round(7).tolist()
        for _ in range(10):
            model.train_on_batch(rows, y)
        found[cell]["after"] = model.predict_on_batch(rows).astype(float).round(7).tolist()
    return found


if __name__ == "__main__":
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    command, path = sys.argv[1], Path(sys.argv[2])
    if command == "references":
        path.write_text(json.dumps(references()) + "\n", encoding="utf-8")
    else:
        tasks = json.loads(path.read_text(encoding="utf-8"))
        time_training(tasks[0])  # Not counted: TensorFlow starts up.
        print(json.dumps([time_training(task) for task in tasks]))
