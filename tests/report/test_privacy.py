"""A remark typed for one patient reaches neither results.json, the report nor the model file."""

import numpy as np
import pytest

from prognofuse.report.contents import compose
from prognofuse.scoring.evaluate import evaluate
from tests.report import reading
from tests.report.studies import study, tables

REMARKS = ["0412 床转入", "张三之妻", "电话13800000000", "Mrs Okafor's twin"]


def with_remarks(remarks):
    frames = tables(n=120)
    # Tied to the outcome, so that the column is among those that get a risk curve.
    column = np.where(frames["结局"]["复发"] == "有", "复查", "随诊").astype(object)
    column[::3] = "随诊"
    column[: len(remarks)] = remarks
    frames["临床"]["备注"] = column
    return frames


@pytest.fixture(scope="module")
def remarked():
    frames = with_remarks([REMARKS[0], *REMARKS])  # The first two rows are one family's.
    return study(frames, models=["logistic"], holdout=0.3, group="家庭")


def test_a_study_withholds_them(remarked):
    kept = remarked.model.model_dump_json(exclude={"root"})
    assert "复查" in kept
    assert [remark for remark in REMARKS if remark in kept] == []
    stored, shown = remarked.results.model_dump_json(), compose(remarked.results, "zh")
    assert [remark for remark in REMARKS if remark in stored] == []
    assert "备注" in [curve.column for curve in remarked.results.explanation.risk_curves]
    assert {"复查", "•••"} <= reading.table(shown, "baseline-outcome").keys()
    assert "已合并为“•••”" in reading.section_text(shown, "cautions")


def test_an_evaluation_withholds_them_too(remarked, tmp_path):
    remarked.model.save(tmp_path / "model.prognofuse")
    for name, frame in with_remarks(["李四的邻居"]).items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    data = {"files": sorted(tmp_path.glob("*.csv")), "outcome": "复发"}
    results = evaluate(tmp_path / "model.prognofuse", data, tmp_path / "out", allow_overlap=True)
    assert "new_levels" in [shift.code for shift in results.evaluation.shifts]
    shown = reading.page(tmp_path / "out").text_content()
    assert "复查" in shown
    assert "shift.new_or_rare_levels" in [shift.wording.code for shift in results.evaluation.shifts]
    shown += results.model_dump_json()
    assert [remark for remark in [*REMARKS, "李四的邻居"] if remark in shown] == []


def test_other_reports_do_not_mention_it(stored):
    assert "•••" not in reading.all_text(compose(stored, "en"))
