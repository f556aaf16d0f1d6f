"""Throwaway view steps work in every recipe, and in its saved model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from prognofuse import InputError, load_model
from prognofuse.learn.steps.base import ViewStep
from prognofuse.predictor.nodes import Linear, Link, Prepare, Select, chain
from tests.recipes.quick import CLASSIFIERS, as_kind, quick
from tests.support import simulate_patients


def filling(rows):
    """The node that puts 0 in empty cells."""
    zeros = np.zeros(rows.shape[1])
    source = np.arange(len(zeros))
    return Prepare(
        source=source, level=[-1] * len(zeros), fill=zeros, centre=zeros, scale=zeros + 1
    )


class Squash(ViewStep):
    def fit(self, rows, n_levels):
        return Link(link="tanh")


class Drop(ViewStep):
    def __init__(self, *names):
        self.names = names

    def fit(self, rows, n_levels):
        return Select(columns=np.flatnonzero(~rows.columns.isin(self.names)))


class RemoveOffset(ViewStep):
    """Subtracts the second scanner's offset."""

    reads = ("scanner",)

    def fit(self, rows, n_levels):
        self.seen_, self.n_levels_ = rows, n_levels
        self.offset_ = rows.groupby("scanner").mean().diff().iloc[1]
        weights = np.vstack([np.eye(len(self.offset_)), -self.offset_])
        return chain(filling(rows), Linear(weights=weights, intercept=np.zeros(len(self.offset_))))


def scanned_patients():
    frame, y, views = simulate_patients(120, strength=2)
    frame["scanner"] = np.resize(["A", "B"], 120)
    frame.loc[frame["scanner"] == "B", views["dose"]] += 3
    return frame.rename(index="P{}".format), y, views


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "classes") for name in CLASSIFIERS),
        ("cox", "time-to-event"),
        ("etdtb-s", "time-to-event"),
    ],
)
def test_steps_act_as_if_the_table_had_been_changed_beforehand(name, kind, tmp_path):
    frame, y, views = scanned_patients()
    train, new = frame[:80], frame[80:]
    outcome = {"y": as_kind(y[:80], kind)}
    steps = {"clinical": [Drop("stage")], "dose": [Drop("dose_2"), RemoveOffset(), Squash()]}
    recipe = quick(name, views, kind, view_steps=steps)
    variants = recipe.compare(new, train, **outcome)

    kept = {view: [c for c in views[view] if c not in ("stage", "dose_2")] for view in views}
    offset = train.groupby("scanner")[kept["dose"]].mean().diff().iloc[1]
    changed = frame.copy()
    offsets = np.outer(frame["scanner"] == "B", offset)
    changed[kept["dose"]] = np.tanh(frame[kept["dose"]].fillna(0) - offsets)
    plain = quick(name, kept, kind)
    expected = plain.compare(changed[80:], changed[:80], **outcome)

    risks = recipe.predict_proba(new)
    np.testing.assert_allclose(risks, plain.predict_proba(changed[80:]), atol=1e-6)
    for variant, same in zip(variants, expected, strict=True):
        np.testing.assert_allclose(variant.risks, same.risks, atol=1e-6, err_msg=variant.row)
    assert recipe.diagnostics().selected == plain.diagnostics().selected
    without = quick(name, views, kind).fit(train, **outcome).predict_proba(new)
    assert not np.allclose(without, risks, atol=0.01)  # Control: the steps do matter.

    recipe.save(tmp_path / "model.prognofuse")
    saved = load_model(tmp_path / "model.prognofuse")
    np.testing.assert_allclose(saved.predict_proba(new), risks, atol=1e-6)
    assert saved.columns["scanner"].view == ""


def test_a_copy_of_the_step_sees_its_views_training_rows_and_nothing_else():
    frame, y, views = scanned_patients()
    copies = []

    class Recorded(RemoveOffset):
        def fit(self, rows, n_levels):
            copies.append(self)
            return super().fit(rows, n_levels)

    step = Recorded()
    recipe = quick("logistic", views, view_steps={"dose": [step]})
    recipe.fit(frame[40:], y[40:]).predict_proba(frame[:40])

    (fitted,) = copies
    expected = frame[40:][views["dose"]].assign(scanner=np.resize([0.0, 1.0], 80))
    pd.testing.assert_frame_equal(fitted.seen_, expected)
    assert fitted.n_levels_.tolist() == [0] * 6 + [2]
    assert vars(step) == vars(clone(recipe).view_steps["dose"][0]) == {}


def test_a_column_in_two_views_changes_only_in_the_view_that_has_the_step():
    frame, y, _ = simulate_patients(40)
    recipe = quick("logistic", {"a": ["age"], "b": ["age"]}, view_steps={"b": [Squash()]})
    assert recipe.fit(frame, y).view_steps_.transform(np.array([[60.0]])).tolist() == [[60, 1]]


def test_without_steps_nothing_is_added_or_copied():
    frame, y, views = simulate_patients(40)
    recipe, X = quick("logistic", views, view_steps={"dose": []}).fit(frame, y), np.eye(9)
    assert recipe.view_steps_.transform(X) is X
    assert [part.kind for part in recipe.to_model().root.parts] == ["prepare", "linear"]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"doze": [Squash()]}, 'the view "doze", but there is no such view'),
        ({"dose": [RemoveOffset()]}, 'A step needs the column "scanner"'),
        ({"clinical": [Drop("age", "stage", "sex")]}, 'No column of the view "clinical" passed'),
    ],
)
def test_mistakes_are_named(steps, message):
    frame, y, views = simulate_patients(40)
    with pytest.raises(InputError, match=message):
        quick("logistic", views, view_steps=steps).fit(frame, y)


def test_a_step_may_not_hand_on_a_column_that_it_only_reads():
    class Leaky(Squash):
        reads = ("age",)

    frame, y, views = simulate_patients(40)
    with pytest.raises(ValueError, match="must give one column for each"):
        quick("logistic", views, view_steps={"dose": [Leaky()]}).fit(frame, y)
