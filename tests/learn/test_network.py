import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from prognofuse import errors
from prognofuse.learn.network import Network, compiled, training
from prognofuse.learn.network.weights import GATES, initial_weights
from prognofuse.learn.search import Tuner
from prognofuse.recipes import make_model

# Written by Keras: python -m benchmarks.search.networks --references
KERAS = json.loads(Path(__file__).with_name("keras_networks.json").read_text(encoding="utf-8"))


def crossed(n, seed=0):
    """No linear model can learn this, and the two columns that matter are read steps apart."""
    X = np.random.default_rng(seed).normal(size=(n, 7))
    return X, X[:, 0] * X[:, 5] > 0


def kerass_weights(network, shape, rng):
    """Keras's list of arrays, in our padded layout."""
    weights = initial_weights(network, shape, rng)
    given, gates = map(np.array, KERAS[network.cell]["weights"]), GATES[network.cell]
    for layer, (n_inputs, width) in enumerate(network.sizes()):
        ours = {
            name: array[layer].reshape(-1, gates, shape.units)
            for name, array in weights.hidden.items()
        }
        ours["input"][:n_inputs, :, :width] = next(given).reshape(-1, gates, width)
        if network.cell != "dense":
            ours["state"][:width, :, :width] = next(given).reshape(-1, gates, width)
        for name, bias in zip(
            ("input_bias", "state_bias"), np.atleast_2d(next(given)), strict=False
        ):
            ours[name][0, :, :width] = bias.reshape(gates, width)
    weights.head["input"][:2, :3], weights.head["bias"][:3] = given
    return weights


@pytest.mark.parametrize("cell", GATES)
@pytest.mark.parametrize(("when", "rate"), [("before", 1e-30), ("after", 0.01)])
def test_outputs_match_keras_before_and_after_ten_updates(monkeypatch, cell, when, rate):
    monkeypatch.setattr(training, "initial_weights", kerass_weights)
    network = Network(cell, (3, 2), learning_rate=rate, anneal=False, epochs=10)
    risks = network.fit(KERAS["X"], KERAS["y"]).predict_proba(KERAS["X"])
    # Keras adds Adam's epsilon before its bias correction, and optax after.
    assert_allclose(risks, KERAS[cell][when], atol=1e-6 if when == "before" else 3e-4)
    assert np.abs(np.subtract(KERAS[cell]["after"], KERAS[cell]["before"])).max() > 0.03


@pytest.mark.parametrize("cell", GATES)
def test_networks_learn_an_interaction(cell):
    network = Network(cell, (32,), learning_rate=0.03, epochs=12, random_state=0)
    assert network.fit(*crossed(600)).score(*crossed(500, seed=1)) > 0.85
    assert network.to_node().output_width(7) == 2


def test_networks_trained_together_equal_those_trained_alone():
    datasets = [crossed(30 + 11 * seed, seed) for seed in range(8)]  # More than one call holds.
    network, new = Network(epochs=3, random_state=0), crossed(20)[0]
    for together, dataset in zip(network.fit_many(datasets), datasets, strict=True):
        assert_array_equal(together.predict_proba(new), network.fit(*dataset).predict_proba(new))


def test_batched_candidates_score_as_single_fits_do_on_the_cpu_and_gpu_paths(monkeypatch):
    space = {"layers": [(5,), (9, 4, 7)], "epochs": [1, 4]}
    tuner = Tuner(Network(), space, scoring="log_loss", n_splits=2, random_state=0)

    def scores():
        return [score for _, score in tuner.fit(*crossed(90)).scored_]

    in_turn = scores()
    with monkeypatch.context() as patch:
        patch.setattr(training, "start_jax", lambda: True)
        assert_allclose(scores(), in_turn, rtol=1e-4)
    monkeypatch.delattr(Network, "candidate_predictor")
    assert scores() == in_turn
    assert len(set(in_turn)) == 4


def test_a_long_training_carries_on_across_calls(monkeypatch):
    X, y = crossed(100)
    network = Network(epochs=70, random_state=0)  # 280 updates, of which a call holds 256.
    expected = network.fit(X, y).predict_proba(X)
    fill = training._blank_chunk
    monkeypatch.setattr(training, "_chunk_length", lambda shape: 33)
    monkeypatch.setattr(training, "_blank_chunk", lambda shape, _, done: fill(shape, 256, done))
    assert_array_equal(network.fit(X, y).predict_proba(X), expected)


def test_one_program_serves_all_depths_widths_rows_columns_and_classes():
    rng = np.random.default_rng(0)
    Network(epochs=1).fit(*crossed(10))
    programs = compiled.run_updates._cache_size()
    for layers, n_rows, n_columns, n_classes in [((64,) * 5, 70, 64, 8), ((4, 9), 6, 1, 2)]:
        X, y = rng.normal(size=(n_rows, n_columns)), np.arange(n_rows) % n_classes
        assert Network(layers=layers, epochs=2).fit(X, y).predict_proba(X).shape[1] == n_classes
    assert compiled.run_updates._cache_size() == programs


@pytest.mark.parametrize(("steps", "expected"), [(1, (1, 7)), (4, (4, 2)), (999, (7, 1))])
def test_a_row_is_read_in_equal_pieces(steps, expected):
    X, y = crossed(10)
    network = Network("gru", steps=steps)._task(X, y.astype(int)).network
    assert (network.steps, network.piece) == expected


def test_a_row_may_be_wider_than_the_layers():
    X = np.random.default_rng(0).normal(size=(200, 70))
    network = Network(layers=(8, 8), epochs=30, random_state=0).fit(X, X[:, 69] > 0)
    assert network.score(X, X[:, 69] > 0) > 0.95


def test_a_saved_network_predicts_with_numpy_alone(tmp_path):
    X, y = crossed(60)
    recipe = make_model("iabc-del", random_state=0, colony="none", epochs=1, n_splits=2).fit(X, y)
    recipe.save(tmp_path / "model.prognofuse")
    np.save(tmp_path / "rows.npy", X)
    program = """
import sys
sys.modules.update(dict.fromkeys(["jax", "optax", "numba", "sklearn"]))
import numpy, pandas, prognofuse
model = prognofuse.load_model("model.prognofuse")
rows = pandas.DataFrame(numpy.load("rows.npy"), columns=list(model.columns))
numpy.save("risks.npy", model.predict_proba(rows))
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert_allclose(np.load(tmp_path / "risks.npy"), recipe.predict_proba(X))


@pytest.mark.parametrize(
    "settings", [{"cell": "rnn"}, {"layers": ()}, {"layers": (4, 0)}, {"epochs": 0}, {"steps": 0}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Network(**settings).fit(*crossed(10))


def test_a_missing_extra_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(errors.InputError, match=r"pip install .*\[deep\]"):
        Network().fit(*crossed(10))


def test_scikit_learns_estimator_checks():
    check_estimator(Network(), on_skip=None)
