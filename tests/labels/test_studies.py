"""Labels in a study: what they reach, and what they leave alone."""

from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from prognofuse import load_model
from prognofuse.report.contents import compose
from prognofuse.results.model_card import read_card
from prognofuse.results.schema import Results
from prognofuse.results.schema.audit import Audit
from prognofuse.web.calculator.description import describe
from tests.labels.studies import CODES, NAMES, REMARK, patients, study, write_labels, write_patients
from tests.report import reading
from tests.study.studies import skip_drawing, stored_fits
from tests.support import run_command


@pytest.fixture(autouse=True, scope="module")
def undrawn():
    with (
        mock.patch("prognofuse.study.run.write_report", skip_drawing),
        mock.patch("prognofuse.study.finished.redraw.write_report", skip_drawing),
        mock.patch("prognofuse.report.write_report", skip_drawing),
    ):
        yield


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """One study without labels, and with them."""
    folder = tmp_path_factory.mktemp("labels")
    data, both = write_patients(folder), {"models": ["classical", "cox"], "subgroups": ["分期"]}
    return study(data, **both), study(data, **both, labels=write_labels(folder, NAMES))


def log_hazards(equation, table):
    total = np.full(len(table), equation.intercept)
    for term in equation.terms:
        values = table[term.column]
        total += term.coefficient * (values if term.level is None else values == term.level)
    return total


def test_labels_change_no_risk(pair):
    plain, labelled = pair
    pd.testing.assert_frame_equal(plain.predictions, labelled.predictions, atol=1e-7)
    before, after = (each.results.cox.equations[0] for each in pair)
    assert [(t.level, t.reference) for t in after.terms if t.column == "分期"] == [
        ("III", "II"),
        ("I", "II"),
    ]
    table = patients()[1:]
    np.testing.assert_allclose(log_hazards(after, table), log_hazards(before, table), atol=1e-6)


def test_the_order_and_reference_reach_tables_and_the_nomogram(pair):
    results, order = pair[1].results, ["III", "II", "I"]
    row = next(row for row in results.baseline[0].rows if row.column == "分期")
    assert (row.levels, row.overall.counts) == (
        order,
        patients()["分期"].value_counts()[order].tolist(),
    )
    axis = next(a for a in results.cox.equations[0].nomogram.axes if a.name == "分期")
    assert [tick.label for tick in axis.ticks] == order
    assert [stratum.label for stratum in results.subgroups[0].strata] == order
    regression = results.regression["classical"]
    term = next(term for term in regression.tables[0].terms if term.column == "分期")
    assert ([c.level for c in term.contrasts], regression.references()["分期"]) == (order, "II")


def test_the_report_uses_the_names_in_both_languages(pair):
    english, chinese = (reading.all_text(compose(pair[1].results, code)) for code in ("en", "zh"))
    for text in (
        "local recurrence within 24 weeks",
        "Age (years)",
        "predictors: age, ",
        " per year, ",
        "advanced",
        "Competing event: death",
    ):
        assert text in english
    assert "分期" not in english.replace('reference = {"分期": "II"}', "")  # As in study.toml.
    assert all(text in chinese for text in ("24周内局部复发", "年龄（岁）", "晚期"))
    assert REMARK not in pair[1].results.model_dump_json() + str(pair[1].model.info)


def test_the_summary_quotes_a_competing_status_as_the_data_spell_it(pair):
    assert '"2" competes' in repr(pair[0])


def test_the_calculator_uses_the_names(pair):
    model = pair[1].model
    form = describe(model, read_card(model, Path()), 1)
    assert (form.predicts.zh, form.follow_up.competing.en) == ("24周内局部复发", "death")
    stage = next(each for each in form.inputs if each.key == "分期")
    assert (stage.label.en, stage.choices) == ("Stage", ["III", "II", "I"])
    assert stage.level_labels["III"].zh == "晚期"


def test_names_can_be_edited_afterwards_without_a_fit(tmp_path):
    data, out = write_patients(tmp_path), tmp_path / "study"
    first = study(data, out=out, labels=write_labels(tmp_path, CODES))
    fits = {path: path.stat().st_mtime_ns for path in stored_fits(out)}

    write_labels(tmp_path, CODES + NAMES)  # study.toml points at it.
    assert run_command("run", out / "study.toml", "--jobs", "1")[0] == 0
    assert {path: path.stat().st_mtime_ns for path in stored_fits(out)} == fits
    rerun = Results.load(out / "results.json")
    assert rerun.names.column("分期").name.en == "Stage"

    labels = write_labels(tmp_path, [*CODES, *NAMES, ["view", data.stem, "", "routine"]])
    assert run_command("report", out, "--labels", labels)[0] == 0
    relabelled, model = Results.load(out / "results.json"), load_model(out / "model.prognofuse")
    assert relabelled.names.views[data.stem].en == "routine"
    assert relabelled.names.columns == rerun.names.columns
    np.testing.assert_array_equal(model.predict(patients()), first.model.predict(patients()))

    new = write_patients(tmp_path, patients(seed=1), "new.csv")
    assert (
        run_command(
            "evaluate",
            out / "model.prognofuse",
            new,
            "--outcome",
            "状态",
            "--time",
            "随访",
            "--out",
            tmp_path / "new",
        )[0]
        == 0
    )
    text = reading.all_text(compose(Results.load(tmp_path / "new" / "results.json"), "en"))
    assert all(word in text for word in ("local recurrence within 24 weeks", "female", "Stage"))


def test_relabelling_says_what_needs_a_run_and_a_mistake_loses_nothing(tmp_path):
    out = tmp_path / "study"
    study(write_patients(tmp_path), out=out, models=["classical"])
    before = (out / "results.json").read_bytes()
    status, _, told = run_command(
        "report", out, "--labels", write_labels(tmp_path, [["", "分斯", "", "x"]])
    )
    assert (status, (out / "results.json").read_bytes()) == (2, before)
    assert 'row 2: the data have no column "分斯"' in told
    status, told, _ = run_command("report", out, "--labels", write_labels(tmp_path, CODES + NAMES))
    assert status == 0
    assert '"性别", "分期" would be fitted' in " ".join(told.split())


def test_relabelling_knows_the_columns_of_a_wide_view(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(160, 51))).add_prefix("glcm_")
    data, out = write_patients(tmp_path, patients().join(noise)), tmp_path / "study"
    study(data, out=out, models=["signature"], views={"ct": ["glcm_*"]}, repeats=1)

    def relabelled(column):
        labels = write_labels(tmp_path, [["", column, "", "Contrast"]])
        return run_command("report", out, "--labels", labels)

    assert relabelled("glcm_50")[0] == 0
    assert 'the data have no column "分斯"' in relabelled("分斯")[2]


def test_an_audit_names_the_event_and_its_time(tmp_path):
    flags = ["--outcome", "状态", "--time", "随访", "--competing", "2", "--horizon", "24"]
    flags += ["--models", "cox", "--folds", "2", "--shuffles", "1", "--jobs", "1"]
    data, out = write_patients(tmp_path), tmp_path / "audit"

    def text():
        audit = Audit.model_validate_json((out / "results.json").read_bytes())
        return reading.all_text(compose(audit, "en"))

    with mock.patch("prognofuse.study.audit.trials.write_report", skip_drawing):
        assert run_command("audit", data, *flags, "--out", out)[0] == 0
    assert "the event within 24 time units" in text()
    assert run_command("report", out, "--labels", write_labels(tmp_path, NAMES))[0] == 0
    assert "local recurrence within 24 weeks" in text()
