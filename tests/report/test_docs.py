from tests.report import reading
from tests.support import run_doc_examples


def test_stored_results_are_redrawn_as_the_manual_says(graded, tmp_path):
    (tmp_path / "study").mkdir()
    brief = graded.results.model_copy(update={"explanation": None, "logistic": None})
    brief.save(tmp_path / "study/results.json")
    run_doc_examples("docs/report.md", tmp_path)
    assert reading.page(tmp_path / "study-zh").get("lang") == "zh-CN"
