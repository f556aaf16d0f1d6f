import pytest

from prognofuse.report import write_report
from prognofuse.results.schema import Results
from tests.report.studies import STORED, study, tables


@pytest.fixture(scope="session")
def stored():
    """Three recipes with their comparisons, sites, follow-up and awkward names, in format 1."""
    return Results.load(STORED)


@pytest.fixture(scope="session")
def written(stored, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_report(stored, folder, "zh")
    return folder


@pytest.fixture(scope="session")
def held_out():
    """Two classes, a single test set, and comparisons."""
    quick = {"etdtb-s": {"n_trees": 5, "n_splits": 2}}
    return study(
        tables(), models=["logistic", "etdtb-s"], holdout=0.3, compare=True, parameters=quick
    )


@pytest.fixture(scope="session")
def graded():
    """Three classes, grouped rows and a single test set."""
    return study(tables(n_classes=3), models=["logistic"], holdout=0.3, group="家庭")
