"""Awkward machines, damaged files and interruptions end in a result or a message."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import psutil
import pytest
import typer

import prognofuse as package
from tests.study.cluster import wait_for
from tests.support import ROOT, run_command

KERNEL = "from numba import njit\n\n@njit(cache=True)\ndef double(x):\n    return 2 * x\n"


@pytest.mark.parametrize("first", ["", "import numba;"], ids=["plain", "numba first"])
def test_a_read_only_install_and_home(tmp_path, first):
    # A file in place of a folder stops even an administrator from writing there.
    installed, temporary = tmp_path / "prognofuse", tmp_path / "temporary"
    installed.mkdir()
    temporary.mkdir()
    for name in ("__init__.py", "kernel_cache.py"):
        shutil.copy(Path(package.__file__).with_name(name), installed)
    (installed / "kernel.py").write_text(KERNEL)
    (blocked := installed / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "USERPROFILE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    places = homes | {"PYTHONPATH": tmp_path, "TMPDIR": temporary}
    done = subprocess.run(
        [sys.executable, "-c", first + "from prognofuse.kernel import double; print(double(21))"],
        env=os.environ | {name: str(path) for name, path in places.items()},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("42\n", "")
    assert not list(temporary.iterdir())


INTERRUPTED_IMPORT = """
import signal, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise {error}

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
from prognofuse.cli.main import main
main()
"""


@pytest.mark.parametrize("module", ["typer", "prognofuse.messages", "numpy"])
@pytest.mark.parametrize("error", ["KeyboardInterrupt", "ImportError"])
def test_ctrl_c_during_start_up(module, error):
    program = INTERRUPTED_IMPORT.format(module=module, error=error)
    command = [sys.executable, "-c", program, "check", "absent.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")


def test_workers_end_with_a_killed_parent():
    program = (
        "from prognofuse.parallel import run_tasks; from tests.study.tasks import count_arrivals\n"
        "for _, (pid, _) in run_tasks(count_arrivals, None, range(9999), jobs=2):\n"
        "    print(pid, flush=True)"
    )
    command = [sys.executable, "-c", program]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        worker = psutil.Process(int(run.stdout.readline()))
        run.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended, seconds=30)


def test_patterns_mean_columns_in_options_and_files_in_arguments(table):
    Path("volume notes.txt").touch()
    arguments = ["check", "*.csv", "--outcome", "relapse", "--exclude", "vol*", "--json"]
    windows = mock.Mock(wraps=os)
    windows.name = "nt"
    with mock.patch.object(typer.core, "os", windows):
        status, printed, _ = run_command(*arguments)
    assert status == 0
    assert [each["name"] for each in json.loads(printed)["left_out"]] == ["volume"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (r'files = ["patients\u0000.csv"]', '"files" holds a NUL character'),
        (r'written_in = "C:\u0000"', '"written_in" holds a NUL character'),
        (r'files = "patients.csv"' + "\n" + r'site = "a\u0000"', "There is no column"),
        (r'encoding = "gbk\u0000"', '"encoding" holds a NUL character'),
        ("seed = 1\0", "Cannot read study.toml, at row 2"),
        ("keep = " + "[" * 2000 + "]" * 2000, "study.toml is damaged"),
        ('files = ["~nobody-at-all/t.csv"]', "t.csv"),
    ],
    ids=["file", "folder", "column", "encoding", "raw", "nested", "no such home"],
)
def test_a_damaged_study_file(table, line, expected):
    Path("study.toml").write_text(f'outcome = "relapse"\n{line}\n')
    status, printed, errors = run_command("check", "study.toml")
    assert status == 2
    assert expected in printed + errors


def without_models(results):
    for part in (results, *results["validations"].values()):
        part["models"] = {}


@pytest.mark.parametrize(
    "edit",
    [
        without_models,
        lambda results: results["validations"].clear(),
        lambda results: results.update(primary="another"),
    ],
    ids=["no models", "no validations", "unknown primary"],
)
def test_inconsistent_results_are_refused(tmp_path, edit):
    with zipfile.ZipFile(ROOT / "tests/stored/format-2.zip") as archive:
        results = json.loads(archive.read("study/results.json"))
    edit(results)
    (tmp_path / "results.json").write_text(json.dumps(results))
    status, _, errors = run_command("report", tmp_path)
    assert status == 2
    assert "results.json do not fit together" in errors or "results.json is damaged" in errors
    assert not (tmp_path / "report.html").exists()
