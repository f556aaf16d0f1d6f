"""Studies that harmonise: what they gain, what they cannot leak, and their new patients."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from prognofuse import InputError, load_model, run_study
from prognofuse.cohort import read_new_patients
from prognofuse.learn.steps.combat import ComBat
from prognofuse.predictor.harmonising import split_harmonising
from prognofuse.results.model_card import ModelCard
from prognofuse.results.schema import Results
from prognofuse.scoring.predict import score
from prognofuse.study.audit.trials import audit
from prognofuse.study.review import Request, review
from prognofuse.study.running.execute import Workers
from prognofuse.tables import Upload
from prognofuse.web.calculator import schema
from prognofuse.web.calculator.answers import Calculator
from tests.harmonise.scanners import FEATURES, patients, tables, write_tables
from tests.recipes.quick import as_kind, quick
from tests.study.studies import QUICK, skip_drawing
from tests.support import run_command

HARMONISED = QUICK | {"harmonise": "ct", "batch": "scanner"}


def study(data, **changes):
    return run_study(data, jobs=1, progress=False, **HARMONISED | changes)


def unharmonised(data, **changes):
    return run_study(data, jobs=1, progress=False, **QUICK | changes)


def auc(done):
    return done.results.models["logistic"]["auc"].estimate


def card_of(model):
    return ModelCard.model_validate(model.info)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A study of files, with three patients of a rare scanner and one of none."""
    folder, table = tmp_path_factory.mktemp("harmonised"), patients()
    table.loc[:3, "scanner"] = [*["Rare model"] * 3, None]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prognofuse.study.run.write_report", skip_drawing)
        return study(write_tables(folder / "data", table), out=folder / "study")


def test_with_real_signal_harmonising_raises_the_auc(saved):
    assert auc(saved) > auc(unharmonised(tables(patients()))) + 0.04


def test_on_noise_it_scores_chance_even_where_the_scanners_event_rates_differ():
    table = patients(600, signal=0, rates=-1.5)
    done = study(tables(table, "scanner"))
    assert auc(done) == pytest.approx(0.5, abs=0.07)
    assert auc(unharmonised(tables(table))) > 0.6  # Control: the offsets give the scanner away.
    assert "batch_predicts_outcome" in [each.code for each in done.results.cohort.findings]


def test_the_batch_effect_is_shown_before_and_after(saved):
    found = Results.load(saved.folder / "results.json").harmonisation["ct"]
    assert (found.batches, found.development.n_unadjusted) == (["Alpha", "Beta", "Gamma"], 4)
    assert (found.n_harmonised, found.n_logged) == (12, 3)
    assert found.after.median < 0.03 < 0.7 < found.before.median
    assert found.after.auc < 0.62 < 0.95 < found.before.auc


def test_a_difference_that_combat_cannot_remove_is_still_seen():
    table = patients(300, scanners=("Alpha", "Beta"))
    together = np.outer(np.random.default_rng(1).normal(size=150), np.ones(9))
    table.loc[table.scanner == "Beta", FEATURES[3:]] += 5 * together  # Another correlation.
    after = study(tables(table, "scanner")).results.harmonisation["ct"].after
    assert after.median < 0.03 < 0.8 < after.auc


def test_the_batch_is_no_predictor_and_a_rare_one_is_not_named(saved):
    results, model = saved.results, saved.model
    assert [view.n_numbers + view.n_categories for view in results.cohort.views] == [1, 12]
    assert model.predictors == ["age", *FEATURES]
    assert {each.name for each in results.explanation.features} == set(model.predictors)
    leading = results.explanation.shap["1"].features[:4]
    assert {each.column for each in leading} >= {"texture_0", "texture_1"}
    stored = zipfile.ZipFile(saved.folder / "model.prognofuse").read("model.json").decode()
    for text in stored, (saved.folder / "results.json").read_text(encoding="utf-8"):
        assert "Alpha" in text
        assert "Rare" not in text


def test_check_names_the_batches(saved):
    printed = run_command("check", saved.folder / "study.toml")[1]
    assert 'ct, by scanner: "Alpha", "Beta", "Gamma"' in printed


def test_study_toml_repeats_the_study(saved):
    again = run_study(saved.folder / "study.toml", jobs=1, progress=False)
    assert again.results.harmonisation == saved.results.harmonisation


def test_a_new_patients_risk_depends_on_their_own_row_alone(saved, tmp_path):
    new, path = patients(30, 1, scanners=("Beta", "Delta", "Rare model")), tmp_path / "risks.csv"
    new.loc[3, "scanner"], new.loc[6, ["age", *FEATURES]] = None, np.nan
    model = saved.folder / "model.prognofuse"
    status, printed, _ = run_command("predict", model, *write_tables(tmp_path, new), "--out", path)
    risks = pd.read_csv(path).fillna({"caution": ""})
    assert status == 0
    assert 'scanner: 21 patients, with "Delta", "Rare model"' in printed
    alone = [saved.model.predict_proba(new[i : i + 1])[0, 1] for i in range(5)]
    np.testing.assert_allclose(risks.p_1[:5], alone)
    unknown = saved.model.predict_proba(new.assign(scanner=None))[:5, 1]
    assert np.isclose(unknown, alone).tolist() == [False, True, True, True, True]
    assert risks.caution.str.contains("Not harmonised")[:5].tolist() == [False, *[True] * 4]
    assert "this is empty: scanner" in risks.caution[3]
    assert risks.caution[6].startswith("No risk")  # A scanner alone is no value.


def test_without_the_batch_column_it_asks_for_it(saved, tmp_path, monkeypatch):
    monkeypatch.setattr("prognofuse.report.write_report", skip_drawing)
    new, model = patients(60, 1, scanners=("Beta",)), saved.folder / "model.prognofuse"
    files = write_tables(tmp_path, new)
    (tmp_path / "ct.acquisition.csv").unlink()
    status, _, said = run_command("predict", model, *files, "--out", tmp_path / "a.csv")
    assert (status, "--one-batch" in said) == (2, True)

    options = ["--outcome", "relapse", "--one-batch"]
    assert run_command("evaluate", model, *files, *options, "beta", "--out", tmp_path / "b")[0] == 0
    risks = pd.read_csv(tmp_path / "b/predictions.csv").p_1
    np.testing.assert_allclose(risks, saved.model.predict_proba(new)[:, 1])
    printed = run_command("evaluate", model, *files, *options, "New", "--out", tmp_path / "c")[1]
    assert "For 60 of 60 patients" in printed


def test_a_known_scanners_offset_is_no_other_unit_but_another_unit_is():
    def scanned(n, seed, scanners):
        table = patients(n, seed, scanners=scanners)
        table.loc[table.scanner == "Beta", FEATURES] *= 200
        return table

    training, new = scanned(200, 0, ["Alpha"] * 9 + ["Beta"]), scanned(40, 1, ["Beta"])
    data, external = tables(training, "scanner"), {"B": tables(new, "scanner")}
    done = study(data, external=external)
    model, shifts = done.model, done.results.validations["B"].details.shifts
    assert {each.code for each in shifts} == {"shifted"}  # None is called a miscoding.

    def scored(table):
        read = read_new_patients([], model.inputs, frames=tables(table, "scanner"))
        return score(model, card_of(model), read)

    assert scored(new).general == []
    with pytest.raises(InputError, match="unit"):
        scored(new.assign(**{name: 1000 * new[name] for name in FEATURES}))
    with pytest.raises(InputError, match="unit"):  # Control.
        unharmonised(tables(training), external={"B": tables(new)})


def test_test_patients_teach_nothing_unless_the_study_refits():
    data, new = tables(patients(), "scanner"), patients(60, 1, scanners=("Delta",))
    settings = {"batch": None, "site": "scanner"}
    tested = study(data, external={"Delta": tables(new)}, **settings)
    alone = study(data, **settings)
    assert tested.model.predict_proba(new).tolist() == alone.model.predict_proba(new).tolist()
    assert tested.results.harmonisation["ct"].tests["Delta"].n_unadjusted == 60
    assert "by_site" in alone.results.validations

    refitted = study(data, external={"Delta": tables(new)}, refit=True, **settings)
    assert auc(refitted) == auc(tested)
    assert "Delta" in refitted.results.harmonisation["ct"].batches
    errors = [
        abs(each.model.predict_proba(new)[:, 1].mean() - new.relapse.mean())
        for each in (refitted, tested)
    ]
    assert errors[0] < 0.1 < errors[1]
    assert refitted.results.harmonisation["ct"].tests["Delta"].n_unadjusted == 60


def test_a_batch_counts_patients_and_not_rows():
    table = patients(120).assign(person=np.arange(120))
    table.loc[:7, "scanner"], table.loc[:7, "person"] = "Rare model", np.arange(8) // 2
    done = study(tables(table, "scanner", "person"), group="person")
    assert "Rare" not in done.results.model_dump_json() + str(done.model.model_dump())


def test_each_view_may_have_scanners_of_its_own(tmp_path):
    table = patients(150)
    files = write_tables(tmp_path, table)
    other = patients(150, 1, scanners=("Alpha", "Delta")).assign(patient_id=table.patient_id)
    for name, own in (
        ("mr", other),
        ("ring", table.assign(**{f: table[f] ** 2 for f in FEATURES})),
    ):
        own[["patient_id", *FEATURES]].to_csv(tmp_path / f"{name}.csv", index=False)
        own[["patient_id", "scanner"]].to_csv(tmp_path / f"{name}.acquisition.csv", index=False)
        files.append(tmp_path / f"{name}.csv")
    done = study(files, harmonise=["ct,mr", "r*"], holdout=0.3, folds=None, repeats=None)
    batches = {view: own.batch for view, own in done.results.harmonisation.items()}
    assert batches == {"ct": "ct:scanner", "mr": "mr:scanner", "ring": "ct:scanner"}
    read = read_new_patients(files, done.model.inputs)
    assert read.frame["mr:scanner"].tolist() == other.scanner.tolist()
    risks = pd.Series(done.model.predict_proba(read.frame)[:, 1], read.ids)
    np.testing.assert_allclose(risks[done.predictions.patient_id], done.predictions.p_1)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"harmonise": "mr"}, 'no view "mr" to harmonise'),
        ({"batch": "scaner"}, 'no batch column "scaner"'),
        ({"batch": "relapse"}, "cannot be the batch"),
        ({"batch": "ward"}, "needs two batches"),
        ({"batch": None}, "needs to know each patient's batch"),
        ({"harmonise": []}, "has no effect"),
        ({"harmonise": [], "batch": None, "mean_only": True}, "mean.only.* has no effect"),
        ({"batch_covariates": "relapse"}, "must be one of the study's predictors"),
        ({"batch_covariates": "scanner"}, "must be one of the study's predictors"),
        ({"batch_covariates": ["age", "vendor"]}, 'cannot estimate the effect of "vendor"'),
        ({"reference_batch": "Delta"}, '"Delta" cannot be the reference'),
        ({"reference_batch": ["alpha", "Beta"]}, "names two batches"),
    ],
)
def test_mistakes_are_named(changes, said):
    table = patients(60).assign(ward=["east"] * 57 + ["west"] * 3)
    table["vendor"] = np.where(table.scanner == "Alpha", "one", "another")
    with pytest.raises(InputError, match=said):
        study(tables(table, "scanner", "ward", "vendor"), **changes)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("auto", "classes"), ("h-mcf", "classes"), ("mvmkl", "classes"), ("pso-rf", "time-to-event")],
)
def test_a_saved_model_without_an_equation_reads_the_batch_only_to_harmonise(name, kind, tmp_path):
    table, views = patients(90), {"clinical": ["age"], "ct": FEATURES[:5]}
    y = as_kind(table.relapse.to_numpy(), kind)
    recipe = quick(name, views, kind, view_steps={"ct": [ComBat("scanner")]}).fit(table, y)
    recipe.save(tmp_path / "model.prognofuse")
    model = load_model(tmp_path / "model.prognofuse")
    risks = model.predict_proba(table)
    np.testing.assert_allclose(risks, recipe.predict_proba(table), atol=1e-6)
    harmonising, _ = split_harmonising(model)
    changed = pd.DataFrame(harmonising(model.encode(table).values), columns=list(model.columns))
    np.testing.assert_allclose(model.predict_proba(changed.assign(scanner=None)), risks)
    assert not np.allclose(model.predict_proba(table.assign(scanner=None)), risks, atol=0.01)


def test_the_served_calculator_asks_for_the_scanner_and_credits_it_with_nothing(saved):
    calculator, new = Calculator(saved.model, card_of(saved.model)), patients(2, 1)
    values = new.loc[1, list(saved.model.columns)].to_dict()
    answer = calculator.predict(schema.Patient(values=values))
    assert answer.risks["1"] == pytest.approx(saved.model.predict_proba(new)[1, 1])
    assert "scanner" not in [each.input for each in answer.contributions]
    change = sum(each.change["1"] for each in answer.contributions)
    assert answer.typical_risks["1"] + change == pytest.approx(answer.risks["1"])
    unknown = calculator.predict(schema.Patient(values=values | {"scanner": None}))
    assert "Not harmonised" in unknown.cautions[0].en

    upload = Upload("ct.csv", tables(new)["ct"].to_csv(index=False).encode())
    read = calculator.table_values([upload], schema.ValuesQuery(view="ct"))
    assert (read.values["scanner"], read.values["texture_0"]) == (None, new.texture_0[0])


def test_the_audit_harmonises_too():
    values = HARMONISED | {"holdout": 0.4, "folds": None, "repeats": None}
    request = Request(values, tables(patients(), "scanner"))
    found = audit(review(request).require_plan(), 1, None, Workers(1))
    proper = study(request.frames, **values)
    assert (found.n_features, found.proper.auc.estimate) == (13, pytest.approx(auc(proper)))
    plain = replace(request, values=values | {"harmonise": [], "batch": None, "exclude": "scanner"})
    without = audit(review(plain).require_plan(), 1, None, Workers(1))
    assert found.shortcuts["select_first"].auc > without.shortcuts["select_first"].auc
