"""The nomogram, read off the drawing as with a ruler, gives the model's risks."""

import numpy as np
import pytest
from scipy.special import expit, logit

from prognofuse.drawing.marks import START
from prognofuse.report.contents import compose
from prognofuse.report.figures.model.nomogram import Scale, nomogram
from prognofuse.report.language import Language
from tests.drawing.looking import misplaced
from tests.report.studies import tables


def drawn_scales(results, key="nomogram", which=0):
    """For each line of a nomogram: its name, and the place of each label."""
    block = [f for f in compose(results, "en").figures if f.key == key][which]
    (plot,) = block.draw().plots
    scales = []
    for name in (label for label in plot.labels if label.x == START):
        labels = [t for t in plot.labels if t.x != START and abs(t.y - name.y) < 0.15]
        scales.append((name.text.replace("\n", " "), {label.text: label.x for label in labels}))
    return scales


def ruler(places, value=lambda label: float(label.replace("−", "-"))):
    """The straight line from a scale's values to places, which all its labels must lie on."""
    values, x = list(map(value, places)), list(places.values())
    line = np.polynomial.Polynomial.fit(values, x, 1).convert()
    assert line(np.array(values)) == pytest.approx(x, abs=1e-6)
    return line


def read_off(study, patients):
    (_, points), *axes, (_, totals), (_, risks) = drawn_scales(study.results)
    total = 0
    for (_, places), axis in zip(
        axes, study.results.logistic.equations[0].nomogram.axes, strict=True
    ):
        values = patients[axis.name]
        x = values.map(places) if axis.kind == "category" else ruler(places)(values.to_numpy())
        total += np.asarray(x, dtype=float) / ruler(points).coef[1]
    start, step = ruler(risks, lambda label: logit(float(label[:-1]) / 100)).coef
    return expit((ruler(totals)(total) - start) / step)


def complete_patients(**options):
    frames = tables(**options)
    return frames["临床"].merge(frames["剂量"]).dropna()


def test_two_classes(held_out):
    patients = complete_patients()
    risks = held_out.model.predict_proba(patients)[:, 1]
    assert read_off(held_out, patients) == pytest.approx(risks, abs=1e-6)


def test_with_three_classes_the_axis_says_that_its_risk_is_conditional(graded):
    patients = complete_patients(n_classes=3)
    first, second, _ = graded.model.predict_proba(patients).T
    assert read_off(graded, patients) == pytest.approx(second / (first + second), abs=1e-6)
    assert (
        drawn_scales(graded.results)[-1][0]
        == "Chance of “recurrence (中)” among it and “recurrence (轻)”"
    )


def test_a_category_close_to_two_others_keeps_its_name():
    ticks = [(0, "II"), (2, "I"), (6, "III, advanced"), (30, "IV")]
    sheet = nomogram(Language("en"), [Scale("Stage", ticks, continuous=False)], 100, [])
    assert set(ticks) <= {(label.x, label.text) for label in sheet.plots[0].labels}
    assert misplaced(sheet) == []
