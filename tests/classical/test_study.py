"""`classical` through the commands: its options, tables, equation and nomogram."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import make_interp_spline
from scipy.special import logit

from prognofuse import InputError, load_model, run_study
from prognofuse.drawing.picture import render
from prognofuse.report.contents import compose
from prognofuse.report.document import Paragraph
from prognofuse.report.language import Language
from prognofuse.report.sections import regression
from prognofuse.report.sections.context import Context
from prognofuse.results.schema import Results
from prognofuse.study.set_option import with_parameters_set
from tests.classical.cohorts import log_ratios, simulate
from tests.support import run_command

FRAME, Y, FOLLOW_UP = simulate()
PATIENTS = FRAME.assign(patient_id=[f"P{i}" for i in range(len(Y))])


def study_of(table, **settings):
    settings = {"models": ["classical"], "folds": 3, "repeats": 1, "jobs": 1} | settings
    return run_study({"patients": table}, **settings)


def table_of(document, key):
    return next(table for table in document.tables if table.key == key)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("classical")
    table = PATIENTS.assign(relapse=Y, marker=FRAME["marker"] - 2)  # So that a knot is negative.
    table.to_csv(home / "patients.csv", index=False)
    chosen = ("selection=backward", "splines=marker", "forced=age", "reference.stage=II")
    options = [word for each in chosen for word in ("--set", f"classical.{each}")]
    options += ["--outcome", "relapse", "--models", "classical", "--repeats", "1", "--jobs", "1"]
    status, _, errors = run_command("run", home / "patients.csv", *options, "--out", home / "study")
    assert not status, errors
    return home


@pytest.fixture(scope="module")
def results(folder):
    return Results.load(folder / "study/results.json")


@pytest.fixture(scope="module")
def log_odds(folder):
    """Some patients, a few of them far outside the knots, with the saved model's log odds."""
    patients = FRAME[:40].assign(marker=np.linspace(-3, 12, 40))
    risks = load_model(folder / "study/model.prognofuse").predict_proba(patients)
    return patients, logit(risks[:, 1])


def test_the_printed_equation_gives_the_saved_models_risks(results, log_odds):
    blocks = (block for section in compose(results, "en").sections for block in section.blocks)
    text = next(b.text for b in blocks if isinstance(b, Paragraph) and b.kind == "formula")
    text = re.sub(r"\[stage = (\w+)\]", r"(stage == '\1')", text)
    text = re.sub(r"(\([^()]*\))₊³", r"np.maximum(\1, 0) ** 3", text)
    python = text.translate(
        str.maketrans({"−": "-", "×": "*", "′": "_", "²": "**2", "[": "(", "]": ")"})
    )
    names = {"np": np, **log_odds[0].to_dict("series")}
    for line in reversed(python.split("\n")[:3]):
        exec(line, names)

    assert_allclose(names["z"], log_odds[1], atol=0.005)
    assert "stage == 'II'" not in python
    assert not results.logistic.penalised


def test_the_nomograms_ticks_give_the_saved_models_risks(results, log_odds):
    chart, total = results.logistic.equations[0].nomogram, 0
    for axis in chart.axes:
        values, points = log_odds[0][axis.name], [tick.points for tick in axis.ticks]
        if axis.kind == "category":
            total += values.map({tick.label: tick.points for tick in axis.ticks})
        else:
            total += make_interp_spline([tick.value for tick in axis.ticks], points, k=1)(values)

    assert_allclose(chart.logit_at_zero + chart.logit_per_point * total, log_odds[1], atol=0.002)


def test_selection_is_repeated_in_the_folds_and_its_cost_is_told(results, folder):
    found, document = results.regression["classical"], compose(results, "en")

    assert (found.n_folds, found.selected_shares["age"]) == (5, 1)
    assert found.dropped
    kept = set(FRAME) - set(found.dropped)
    assert set(load_model(folder / "study/model.prognofuse").columns) == kept
    assert "P values are too small" in table_of(document, "regression").note
    assert ["II", "1 (reference)"] in [
        row.cells[:3:2] for row in table_of(document, "regression").rows
    ]
    assert 'selection = "backward"' in (folder / "study/study.toml").read_text(encoding="utf-8")
    assert not re.search("[Rr]idge", (folder / "study/report.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_competing_events_and_separation_are_tabled_drawn_and_worded(language):
    spared = (FOLLOW_UP["status"] == 0) & (FRAME.index % 5 == 0)
    table = PATIENTS.join(FOLLOW_UP).assign(
        spared=np.where(spared, "yes", "no"), twice=2 * FRAME["age"]
    )
    results = study_of(table, outcome="status", time="time", competing="2", horizon=24).results
    document = compose(results, language)
    context, main = Context(results, document.language), table_of(document, "regression")

    assert {"fine_gray", "competing_regression"} < {each.key for each in document.tables}
    assert "SHR" in main.header[-2]
    assert "spared†" in [row.cells[0] for row in main.rows]
    assert "firth1993" in regression.methods(context)
    stage = results.regression["classical"].tables[0].terms[2].contrasts[-1].multivariable
    assert f"{stage.estimate:.2f}" in regression.findings(context, lambda *keys: "")
    assert render(next(f for f in document.figures if f.key == "forest").draw(), ["svg"]).files


def test_each_of_several_classes_has_its_band_of_the_table():
    grade = np.where(Y, "severe", np.where(FRAME.index % 2, "mild", "absent"))
    results = study_of(PATIENTS.assign(grade=grade), outcome="grade").results
    rows = table_of(compose(results, "en"), "regression").rows
    assert len([row for row in rows if row.kind == "band"]) == 2


def test_a_study_is_refused_before_any_fit_or_else_every_fold_fits():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 11))).add_prefix("x")
    table = wide.assign(patient_id=PATIENTS["patient_id"], relapse=np.arange(80) % 4 == 0)

    with pytest.raises(InputError, match=r"11 parameters.*\nUse --models signature"):
        study_of(table, outcome="relapse")
    assert not study_of(table.drop(columns="x0"), outcome="relapse", folds=2).results.failures


@pytest.mark.parametrize("timed", [False, True])
def test_twenty_columns_each_have_an_axis_of_the_nomogram(timed):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(len(Y), 15))).add_prefix("x")
    table = PATIENTS.join(wide).assign(relapse=Y)
    table.loc[0, "stage"], table["x1"] = "see the notes", table["x0"] + table["x1"] / 10
    if timed:
        table["months"] = FOLLOW_UP["time"]
    results = study_of(table, outcome="relapse", folds=2, time="months" if timed else None).results
    axes = (results.cox or results.logistic).equations[0].nomogram.axes
    document = compose(results, "en")
    main, context = table_of(document, "regression"), Context(results, document.language)

    assert "exceeded 10 for x0 and x1" in regression.findings(context, lambda *keys: "")
    assert [axis.name for axis in axes] == [*FRAME, *wide]
    assert sum(row.cells[0].endswith("§") for row in main.rows) == 1
    assert "§Includes" in main.note


def test_a_study_is_checked_with_its_rare_levels_pooled():
    table = PATIENTS[:80].assign(relapse=np.arange(80) % 4 == 0)
    table.loc[:7, "stage"] = [f"see note {letter}" for letter in "abcdefgh"]
    parameters = {"classical": {"reference": {"stage": "see note a"}}}

    with pytest.raises(InputError, match='no level "see note a" that can be'):
        study_of(table, outcome="relapse", parameters=parameters)
    found = study_of(table, outcome="relapse", folds=2).results.regression["classical"]
    assert found.n_candidates == 7  # Unpooled they would be 14, and 20 events bear only 10.


@pytest.mark.parametrize(
    ("changes", "cited"),
    [({"n_groups": 199}, ["mancl2001"]), ({"n_groups": 200}, []), ({"firth": True}, ["puhr2017"])],
)
def test_the_methods_say_where_the_model_departs_from_the_textbooks(results, changes, cited):
    found = results.regression["classical"]
    table = found.tables[0].model_copy(update={"firth": changes.get("firth", False)})
    found = found.model_copy(update={"n_groups": changes.get("n_groups"), "tables": [table]})
    changed = results.model_copy(update={"regression": {"classical": found}})
    text = regression.methods(Context(changed, Language("en")))
    assert re.findall("mancl2001|puhr2017", text) == cited


def test_a_ridge_equation_points_to_classical():
    results = study_of(PATIENTS.assign(relapse=Y), outcome="relapse", models=["logistic"]).results
    section = next(each for each in compose(results, "en").sections if each.key == "logistic")
    assert "add classical to --models" in section.blocks[0].text


def test_a_studys_table_matches_r(shared):
    home = shared / "reference/followup"
    table = pd.read_csv(home / "patients.csv")[
        ["age", "marker", "stage", "treated", "time", "status"]
    ]
    study = study_of(table, outcome="status", time="time", competing="2", horizon=36)
    expected = json.loads((home / "expected.json").read_text(encoding="utf-8"))
    cox, fine_gray, _ = study.results.regression["classical"].tables

    assert_allclose(log_ratios(cox)[:, 0], expected["cox"]["efron"]["coef"], atol=1e-6)
    assert_allclose(log_ratios(fine_gray)[:, 0], expected["fine_gray"]["time"]["coef"], atol=1e-6)


def test_set_reads_lists_tables_and_headers_with_marks_of_their_own():
    stored = {
        "models": ["classical"],
        "parameters": {"classical": {"screen_p": 0.2, "forced": "x"}},
    }
    texts = [
        "forced=年龄，sex (1=m, 2=f)",
        "forced=bmi",
        "splines.v1.5＝1.5,2,3",
        "reference.age=>=60",
    ]
    found = with_parameters_set(stored, [f"Classical.{text}" for text in texts])

    assert found["parameters"]["classical"] == {
        "screen_p": 0.2,
        "forced": ["年龄", "sex (1=m, 2=f)", "bmi"],
        "splines": {"v1.5": ["1.5", 2, 3]},
        "reference": {"age": ">=60"},
    }


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["selection=backward"], "cannot read"),
        (["logistic.penalty"], "cannot read"),
        (["classical.selection=backward"], "--models .?auto,logistic,classical"),
        (["clasical.selection=backward"], 'Did you mean "classical"'),
        (["auto.a=1", "auto.a.b=2"], "both as a list and column by column"),
    ],
)
def test_a_mistaken_set_is_named(texts, message):
    with pytest.raises(InputError, match=message):
        with_parameters_set({}, texts)
