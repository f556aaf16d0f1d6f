import pytest

from tests.study.studies import patients, skip_drawing
from tests.support import run_command


@pytest.fixture
def undrawn(monkeypatch):
    for module in ("run", "audit.trials", "finished.redraw"):
        monkeypatch.setattr(f"prognofuse.study.{module}.write_report", skip_drawing)


@pytest.fixture
def table(tmp_path, monkeypatch):
    """A table of patients in the working folder."""
    monkeypatch.chdir(tmp_path)
    patients().to_csv("patients.csv", index=False)
    return tmp_path / "patients.csv"


@pytest.fixture
def prognofuse():
    return run_command
