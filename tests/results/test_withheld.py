"""Results are made from a cohort that no longer holds one patient's text."""

from dataclasses import replace

import numpy as np
import pytest

from prognofuse.results.model_card import model_card
from prognofuse.results.summary import summarise
from prognofuse.results.withheld import Shareable
from tests.results.studies import cohort_of, cross_validate, patient_table
from tests.study.studies import patients, quick


def remarks(*texts, n=90):
    return [*texts, *(["none", "review"] * n)[: n - len(texts)]]


def test_nothing_that_a_new_section_could_read_holds_the_text():
    cohort = cohort_of(patient_table(90).assign(remark=remarks("Mrs Okafor's twin")))
    shareable, model = Shareable.of(cohort), cross_validate(cohort, repeats=1).model
    marked = shareable.marked(model)

    def everything(cohort, model):
        return f"{cohort!r} {cohort.frame.to_csv()} {cohort.frame.dtypes.tolist()} {model.columns}"

    assert "Okafor" in everything(cohort, model)  # Control.
    assert "Okafor" not in everything(shareable, marked)
    assert marked.predict_proba(shareable.frame) == pytest.approx(model.predict_proba(cohort.frame))


@pytest.mark.parametrize(
    "make",
    [lambda c: summarise(c, [], schemes={}, settings={}, seed=0), lambda c: model_card(c, None)],
)
def test_results_refuse_a_cohort_that_was_not_withheld(make):
    with pytest.raises(TypeError, match="Shareable"):
        make(cohort_of(patient_table(90)))


def test_a_text_is_withheld_in_each_column_where_one_patient_has_it():
    table = patients(first=remarks("HIV infection"), second=remarks("x", *["HIV infection"] * 2))
    levels = {row.column: row.levels for row in quick(table).results.baseline[0].rows}
    assert ("HIV infection" in levels["first"], "HIV infection" in levels["second"]) == (
        False,
        True,
    )


def test_a_remark_that_equals_one_of_our_own_words_changes_nothing_else():
    table = patients(note=remarks("training", "holdout", "months"), months=30)
    table.loc[table.relapse == 1, "months"] = 10
    study = quick(table, time="months", horizon=24, holdout=0.3, folds=None, repeats=None)
    assert (study.results.main, study.model.info["time"]) == ("holdout", "months")
    assert study.results.baseline[1].groups == ["training", "test"]
    assert study.model.columns["note"].rule.levels.count("•••3") == 1


def test_patients_are_counted_rather_than_rows_or_empty_cells():
    table = patient_table(90).assign(remark=remarks(*["zoster twice"] * 2, *["asthma"] * 2, None))
    groups = np.array(["first", "first", *map(str, range(88))])
    cohort = replace(cohort_of(table), groups=groups)
    shareable = Shareable.of(cohort)
    assert set(shareable.columns["remark"].rule.levels) == {"asthma", "none", "review", "•••1"}
    assert shareable.frame["remark"].tolist()[:3] == ["•••1", "•••1", "asthma"]
    assert cohort.frame["remark"].iloc[0] == "zoster twice"
