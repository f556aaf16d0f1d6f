"""`predict`, `evaluate` and recalibration with follow-up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prognofuse import load_model, make_model, report
from prognofuse.errors import InputError
from prognofuse.results.model_card import read_card
from prognofuse.scoring.evaluate import evaluate
from tests.chinese import english_in
from tests.scoring.hospitals import followed, timed_model
from tests.support import run_command

NEW, _ = followed(400, seed=1)
DAYS = 365.25 / 12


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("prognofuse.scoring.recalibrate.REPEATS", 1)


@pytest.fixture
def score(monkeypatch):
    """Evaluate on a table, each time into a new folder, without drawing the report."""
    monkeypatch.setattr(report, "write_report", lambda *_: None)

    def run(model, table=NEW, recalibration=None, **settings):
        model.save("model.prognofuse")
        table.to_csv("new.csv", index=False)
        data = {"files": [Path("new.csv")], "outcome": "status", "time": "months", **settings}
        run.out = Path(f"out{len(list(Path().glob('out*')))}")
        return evaluate(Path("model.prognofuse"), data, run.out, recalibration)

    return run


def old_model():
    """As versions 1 and 2 saved it: two classes, with a horizon on the card."""
    table, new = followed(900, speed=0.5)[0], timed_model()
    known = table[(table.months >= 36) | (table.status == "relapse")]
    y = np.where((known.status == "relapse") & (known.months <= 36), "relapse", "censored")
    model = make_model("logistic", penalty=1.0).fit(known[["a", "b", "drug"]], y).to_model()
    info = {
        k: v
        for k, v in new.info.items()
        if k not in ("group_cut_offs", "sketch", "dropped_censored")
    }
    return model.model_copy(update={"info": info | {"class_shares": [0.75, 0.25]}})


def predict(model, *words):
    model.save("model.prognofuse")
    NEW.to_csv("new.csv", index=False)
    return run_command("predict", "model.prognofuse", "new.csv", "--out", "risks.csv", *words)


def test_predict_gives_each_horizon_and_the_group():
    model = timed_model()
    assert predict(model)[0] == 0
    assert predict(model, "--horizon", "60,12")[::2] == (0, "")
    risks = pd.read_csv("risks.csv")
    assert list(risks) == [
        *("patient_id", "p_censored", "p_relapse", "score"),
        *("risk_36", "risk_12", "risk_60", "risk_group", "caution"),
    ]
    columns = ["p_relapse", "risk_36", "risk_12", "risk_60"]
    np.testing.assert_allclose(risks[columns], model.predict_risk(NEW, [36, 36, 12, 60]))
    edges = [0, *model.info["group_cut_offs"], 1]
    groups = pd.cut(risks.risk_36, edges, labels=["low", "intermediate", "high"])
    assert risks.risk_group.tolist() == groups.tolist()
    status, _, error = predict(model, "--horizon", "120")
    assert (status, "knows nothing of the time 120" in error) == (2, True)


def test_an_old_model_predicts_as_it_did_with_a_caution():
    model = old_model()
    assert "Run its study again" in predict(model)[1]
    risks = pd.read_csv("risks.csv")
    np.testing.assert_array_equal(risks.iloc[:, 1:3], model.predict_proba(NEW))
    assert risks.caution.str.contains("fitted without the patients censored").all()
    assert predict(model, "--horizon", "12")[0] == 2


def test_evaluate_takes_the_models_horizons_statuses_and_cut_offs(score):
    model, (table, _) = timed_model(competing=True), followed(400, seed=1, competing=True)
    results = score(model, table)
    follow_up, written = results.cohort.follow_up, pd.read_csv(score.out / "predictions.csv")
    assert [each.time for each in follow_up.horizons] == [36, 12]
    assert follow_up.n_competing == np.sum(table.status == "death")
    assert results.cohort.target.grid[0] == pytest.approx(table.months.quantile(0.25))
    assert results.validations["external"].risk_groups.cut_offs == model.info["group_cut_offs"]
    np.testing.assert_allclose(written[["risk_36", "risk_12"]], model.predict_risk(table, [36, 12]))
    assert 0 < results.models["cox"]["integrated_brier"].estimate < 0.25

    score(model, table, horizon="24")
    moved = pd.read_csv(score.out / "predictions.csv")
    np.testing.assert_allclose(moved.p_relapse, model.predict_risk(table, [24])[:, 0])
    assert np.mean(moved.risk_group == written.risk_group) > 0.9


@pytest.mark.parametrize(
    ("name", "factor", "settings"),
    [
        ("随访天数", DAYS, {}),
        ("os_years", 1 / 12, {}),
        ("time", DAYS, {"unit": "days"}),
        ("time", DAYS, {"horizon": "1095.75,365.25"}),
    ],
)
def test_times_in_another_unit_are_converted(score, name, factor, settings):
    expected = score(timed_model()).models["cox"]
    table = NEW.drop(columns="months").assign(**{name: factor * NEW.months})
    results = score(timed_model(), table, time=name, **settings)
    assert results.cohort.target.horizons == (36, 12)
    assert results.evaluation.time_factor == pytest.approx(1 / factor)
    for metric in ("auc", "brier", "integrated_brier"):
        assert results.models["cox"][metric].estimate == pytest.approx(expected[metric].estimate)


def test_a_model_saved_from_python_knows_its_competing_status(score):
    old, new = (followed(300, seed, competing=True)[0] for seed in (0, 1))
    codes = {"censored": 0, "relapse": 1, "death": 2}
    y = pd.DataFrame({"time": old.months, "status": old.status.map(codes)})
    model = make_model("cox", kind="time-to-event", horizon=24).fit(old[["a", "b"]], y).to_model()
    follow_up = score(model, new.assign(status=new.status.map(codes))).cohort.follow_up
    assert (follow_up.horizon, follow_up.n_competing) == (24, np.sum(new.status == "death"))


def test_unclear_times_are_refused(score):
    model, days = timed_model(), NEW.assign(months=DAYS * NEW.months)
    with pytest.raises(InputError, match=r"reach \d{4}, and the model's horizon is 36"):
        score(model, days)
    with pytest.raises(InputError, match="Convert the times to the unit of development"):
        score(model, NEW.assign(months=NEW.months / 12), horizon="3")
    with pytest.raises(InputError, match="add --competing death"):
        score(model, followed(400, seed=1, competing=True)[0])
    with pytest.raises(InputError, match="Add --unit months if the units are the same"):
        score(model, NEW.rename(columns={"months": "time"}), time="time")
    with pytest.raises(InputError, match=r"by months = 36, but .* does not say when"):
        score(model, time=None)
    with pytest.raises(InputError, match="knows nothing of the time 120"):
        score(model, NEW.assign(months=3 * NEW.months), horizon="120")


@pytest.mark.parametrize(("factor", "end"), [(4.35, 90), (DAYS, 13)], ids=["weeks", "few days"])
def test_a_shorter_unit_shows_in_the_pace_of_events(score, factor, end):
    table = followed(1500, seed=1, speed=0.4)[0]
    table = table.assign(status=table.status.where(table.months <= end, "censored"))
    with pytest.raises(InputError, match="seems to be in another unit"):
        score(timed_model(), table.assign(months=factor * table.months.clip(upper=end)))


def test_follow_up_of_another_length_passes_if_events_keep_their_pace(score):
    table = followed(3000, seed=1, speed=0.5)[0]
    status = table.status.where(table.months <= 9, "censored")
    short = table.assign(status=status, months=table.months.clip(upper=9))
    with pytest.raises(InputError, match="Choose an earlier horizon"):
        score(timed_model(), short)
    assert score(timed_model(), short, horizon="6").cohort.n_patients == 3000
    long = NEW.assign(months=NEW.months.where(NEW.months < 50, 8 * NEW.months))
    assert score(old_model(), long).cohort.n_patients == 400


def test_an_earlier_horizon_is_offered_in_the_tables_own_unit(score):
    status = NEW.status.where(NEW.months <= 24, "censored")
    short = NEW.assign(status=status, days=DAYS * NEW.months.clip(upper=24))
    with pytest.raises(InputError, match="Choose an earlier horizon") as caught:
        score(timed_model(), short, time="days")
    offered = caught.value.messages[0].fixes[0].value
    assert score(timed_model(), short, time="days", horizon=offered).cohort.follow_up.horizon >= 12


@pytest.mark.parametrize("timing", [{}, {"time": None}])
def test_a_death_is_not_taken_for_the_models_relapse(score, timing):
    table = NEW.assign(vital=NEW.status.map({"relapse": "Dead", "censored": "Alive"}))
    with pytest.raises(InputError, match='predicts "relapse", but the event in "vital" is "Dead"'):
        score(timed_model(), table, outcome="vital", **timing)
    assert score(timed_model(), table, outcome="vital", positive="Dead", **timing).evaluation


def test_competing_events_that_seem_censored_are_warned_of(score):
    model, table = timed_model(competing=True), followed(400, seed=1, competing=True)[0]
    for status, warned in (
        (table.status, False),
        (table.status.replace("death", "censored"), True),
    ):
        findings = score(model, table.assign(status=status)).cohort.findings
        assert any(each.code == "no_competing_events" for each in findings) == warned


def test_an_outcome_by_the_horizon_needs_no_times(score):
    table = NEW.assign(early=1 * (NEW.a + np.sin(NEW.index) > 0.5))
    score(timed_model(), table, "intercept", outcome="early", time=None)
    written = pd.read_csv(score.out / "predictions.csv")
    np.testing.assert_allclose(written.p_relapse, timed_model().predict_proba(table)[:, 1])
    copy = load_model(score.out / "recalibrated.prognofuse")
    assert copy.predict_proba(table)[:, 1].mean() == pytest.approx(table.early.mean(), abs=1e-4)
    assert not read_card(copy, "copy").dropped_censored


def test_two_classes_are_scored_on_every_patient_at_one_horizon(score):
    model = old_model()
    results = score(model)
    assert (results.cohort.n_patients, results.evaluation.dropped_censored) == (400, True)
    assert results.models["logistic"]["integrated_brier"].estimate is None
    written = pd.read_csv(score.out / "predictions.csv")
    np.testing.assert_allclose(written.risk_36, model.predict_proba(NEW)[:, 1])
    in_days = score(model, NEW.assign(fu=30 * NEW.months), time="fu", horizon=1080)
    assert in_days.models["logistic"]["auc"] == results.models["logistic"]["auc"]

    plain = model.model_copy(update={"info": {}})
    for horizon in (None, "36,12"):
        with pytest.raises(InputError, match="the one time by which"):
            score(plain, horizon=horizon)
    assert score(plain, horizon=36).models["logistic"]["auc"] == results.models["logistic"]["auc"]


@pytest.mark.parametrize(
    ("develop", "competing", "method"),
    [
        (timed_model, False, "intercept"),
        (lambda: timed_model(competing=True), True, "slope"),
        (timed_model, True, "slope"),
        (lambda: timed_model("logistic", competing=True), True, "intercept"),
        (old_model, True, "slope"),
    ],
    ids=["cox", "competing", "one cause", "adapter", "two classes"],
)
def test_recalibration_restores_the_true_risks(score, develop, competing, method):
    truth = {"speed": 1.2, "strength": 0.5 if method == "slope" else 1, "competing": competing}
    model, (table, _), (later, risk) = (
        develop(),
        followed(3000, 2, **truth),
        followed(3000, 3, **truth),
    )
    settings = {"competing": ["death"]} if competing else {}
    results = score(model, table, method, **settings)
    gain, [measures] = results.evaluation.recalibration, results.models.values()
    assert gain.before == {name: measures[name] for name in gain.before}
    copy = load_model(score.out / gain.file)
    before = model.predict_proba(later)[:, 1]
    errors = pd.DataFrame({"before": before, "after": copy.predict_proba(later)[:, 1]})
    by_third = errors.sub(risk(36), axis=0).groupby(pd.qcut(before, 3, labels=False)).mean().abs()
    assert by_third.after.max() < 0.04 < 0.1 < by_third.before.max()
    assert copy.predict_risk(later, [18]).mean() == pytest.approx(risk(18).mean(), abs=0.02)
    assert gain.change["brier"].high < 0
    assert read_card(copy, "copy").dropped_censored == (develop is old_model)


def test_the_command_reports_in_chinese():
    old_model().save("model.prognofuse")
    NEW.assign(days=DAYS * NEW.months).to_csv("new.csv", index=False)
    words = "--outcome status --time days --recalibrate slope --language zh --out out"
    status, printed, _ = run_command("evaluate", "model.prognofuse", "new.csv", *words.split())
    assert (status, english_in(printed)) == (0, [])
    assert "C 指数" in printed
    assert Path("out/report.html").exists()


@pytest.mark.parametrize(("horizon", "compared"), [("36", True), ("24", False)])
def test_the_developed_auc_is_printed_only_for_its_own_horizon(monkeypatch, horizon, compared):
    monkeypatch.setattr(report, "write_report", lambda *_: None)
    timed_model().save("model.prognofuse")
    NEW.to_csv("new.csv", index=False)
    words = f"--outcome status --time months --horizon {horizon} --out out"
    _, printed, _ = run_command("evaluate", "model.prognofuse", "new.csv", *words.split())
    assert "C-index when developed" in printed
    assert ("AUC when developed" in printed) == compared
