import hashlib
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prognofuse import InputError, load_model
from prognofuse.predictor import archive

FORMAT_1 = Path(__file__).parent / "format_1"
FILES = sorted(FORMAT_1.glob("*.prognofuse"))
PATIENTS = pd.read_csv(FORMAT_1 / "patients.csv")
every_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def unpack(path):
    with zipfile.ZipFile(path) as file:
        return json.loads(file.read("model.json")), bytearray(file.read("arrays.bin"))


def repack(path, document, blob, checksum=None):
    """Write a file as a stranger could, by default with a checksum to match."""
    text = json.dumps(document).encode()
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("model.json", text)
        file.writestr("arrays.bin", blob)
        file.writestr("sha256", checksum or hashlib.sha256(text + blob).hexdigest())
    return path


def risks_or_refusal(path):
    try:
        return load_model(path).predict_proba(PATIENTS)
    except InputError:
        return None


@every_file
def test_files_of_format_1_give_the_risks_that_they_gave_when_saved(path):
    expected = pd.read_csv(FORMAT_1 / "risks.csv")[path.stem]

    np.testing.assert_allclose(load_model(path).predict_proba(PATIENTS)[:, 1], expected, atol=1e-6)


def test_predicting_needs_no_learning_library():
    program = (
        "import sys, pandas, prognofuse\n"
        "for path in sys.argv[2:]:\n"
        "    prognofuse.load_model(path).predict_proba(pandas.read_csv(sys.argv[1]))\n"
        "assert not {'sklearn', 'xgboost', 'jax', 'numba'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program, FORMAT_1 / "patients.csv", *FILES], check=True)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match='lacks: "age"'):
        load_model(FILES[0]).predict_proba(PATIENTS.drop(columns="age"))


@every_file
def test_cut_or_flipped_bytes_are_refused_or_harmless(path, tmp_path):
    rng, original, copy = np.random.default_rng(0), path.read_bytes(), tmp_path / "copy"
    expected = risks_or_refusal(path)
    for length in rng.integers(len(original), size=10):
        copy.write_bytes(original[:length])
        assert risks_or_refusal(copy) is None
    # The zip's own records are at the two ends.
    for position in [*rng.integers(len(original), size=20), *rng.integers(-220, 50, size=40)]:
        changed = bytearray(original)
        changed[position] ^= 1 << rng.integers(8)
        copy.write_bytes(changed)
        risks = risks_or_refusal(copy)
        assert risks is None or np.array_equal(risks, expected)


def slots(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@every_file
def test_forged_files_are_refused_or_give_valid_risks(path, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    odd = [None, -1, 0, 10**30, 1e308, "", "linear", "vote", [], {}, [[]], True, {"array": "f"}]
    for attempt in range(90):
        document, blob = unpack(path)
        if attempt % 3:
            found = list(slots(document["root"] if attempt % 3 == 1 else document))
            container, key = found[rng.integers(len(found))]
            container[key] = odd[rng.integers(len(odd))]
        else:
            cells = np.frombuffer(blob, "<i8")
            cells[rng.integers(len(cells), size=3)] = rng.choice([-2, 0, 1, 999, 2**62, 2**63 - 1])
        risks = risks_or_refusal(repack(tmp_path / "forged", document, blob))
        refused += risks is None
        assert risks is None or np.allclose(risks.sum(axis=1), 1, atol=1e-5)
    assert refused > 30


def test_an_edited_file_is_refused(tmp_path):
    document, blob = unpack(FILES[0])
    checksum = zipfile.Path(FILES[0], "sha256").read_bytes()
    document["classes"].reverse()

    with pytest.raises(InputError, match="it was changed after it was saved"):
        load_model(repack(tmp_path / "edited", document, blob, checksum))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    document, blob = unpack(FILES[0])

    with pytest.raises(InputError, match=r"format version 3, but .* up to 2\.\nUpdate"):
        load_model(repack(tmp_path / "newer", document | {"format_version": 3}, blob))


def test_an_oversized_file_is_refused(monkeypatch):
    monkeypatch.setitem(archive.MAX_BYTES, "model.json", 100)

    with pytest.raises(InputError, match="too large for a model file"):
        load_model(FILES[0])


def test_a_pickle_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model").write_bytes(pickle.dumps(Touch()))

    with pytest.raises(InputError, match="not a Prognofuse model file"):
        load_model(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(*arguments, **options):
        raise OSError("No space left on device")

    model, path = load_model(FILES[0]), tmp_path / "model.prognofuse"
    path.write_bytes(b"old")
    monkeypatch.setattr(zipfile.ZipFile, "writestr", full_disk)

    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
