import pytest

from tests.support import run_command
from tests.web.models import relapse_model, write_tables


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """Two tables and model.prognofuse, in the working folder."""
    monkeypatch.chdir(tmp_path)
    relapse_model().save("model.prognofuse")
    return write_tables(tmp_path)


@pytest.fixture
def cli():
    return run_command
