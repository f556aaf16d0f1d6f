import glob
import shlex
from pathlib import Path

import pytest

from tests import support


@pytest.mark.parametrize(
    ("page", "folders"),
    [("studies", {"prognofuse-demo", "study", "study-zh", "plan-results"}), ("audit", {"audit"})],
)
def test_the_examples_run(page, folders, table, prognofuse, undrawn, monkeypatch):
    def run_here(line):
        # In this process, and with a short demo, the page takes seconds.
        line = line.replace("prognofuse demo", "prognofuse demo --models logistic --repeats 1")
        words = [found for word in shlex.split(line) for found in glob.glob(word) or [word]]
        status, printed, errors = prognofuse(*words[1:])
        assert status == 0, errors
        return printed

    monkeypatch.setattr(support, "_run_line", run_here)
    monkeypatch.setattr("prognofuse.parallel.cpu_count", lambda: 1)
    support.run_doc_examples(f"docs/{page}.md", table.parent)
    assert {path.parent.name for path in Path().glob("*/report.html")} == folders
