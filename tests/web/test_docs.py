from pathlib import Path

from tests.support import ROOT, run_doc_examples
from tests.web.models import formula, relapse_model, running


def test_predict_prints_what_its_page_shows(tables):
    Path("study").mkdir()
    Path("model.prognofuse").rename("study/model.prognofuse")
    printed = run_doc_examples("docs/predict.md", Path())
    assert f"```text\n{printed}```" in (ROOT / "docs/predict.md").read_text(encoding="utf-8")


def test_the_api_example_runs(tmp_path, capsys):
    text = (ROOT / "docs/serve.md").read_text(encoding="utf-8")
    with running(relapse_model()) as address:
        page = tmp_path / "serve.md"
        page.write_text(text.replace("http://127.0.0.1:8000", address), encoding="utf-8")
        run_doc_examples(page, tmp_path)
    assert f"'是': {str(formula(age=70))[:10]}" in capsys.readouterr().out
