"""The node that turns hazard ratios into curves of risk."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from prognofuse import InputError, load_model
from prognofuse.outcomes.target import Target
from prognofuse.predictor import Model
from prognofuse.predictor.nodes import Incidence, Linear, Link, Prepare, chain
from prognofuse.tables import Column, infer_rules
from tests.predictor.test_model_file import repack, unpack

PATIENTS = pd.DataFrame({"age": [-1.5, 0.25, 2.5]})


def incidence(times, hazards, cuts=(), **changes):
    parts = {"times": times, "hazards": hazards, "cuts": cuts, "score_at": [2], "last_time": 9}
    return Incidence(**parts | changes)


@st.composite
def curves_and_ratios(draw):
    n_steps, n_causes, n_cuts = (draw(st.integers(*ends)) for ends in ((1, 6), (1, 2), (0, 2)))
    times, cuts = (
        np.sort(draw(arrays(int, n, elements=st.integers(0, 9)))) for n in (n_steps, n_cuts)
    )
    hazards = draw(arrays(float, (n_steps, n_causes), elements=st.floats(0, 5)))
    ratios = draw(arrays(float, (3, n_causes * (n_cuts + 1)), elements=st.floats(-800, 800)))
    return incidence(times, hazards, cuts), ratios


@given(curves_and_ratios())
def test_curves_never_fall_and_causes_never_sum_past_one(drawn):
    node, ratios = drawn

    risks = np.array([node.risks(ratios, np.arange(12), cause) for cause in range(node.n_causes)])

    assert (risks >= 0).all()
    assert (np.diff(risks) >= -1e-15).all()
    assert (risks.sum(axis=0) <= 1 + 1e-12).all()
    assert np.isfinite(node(ratios)).all()


@pytest.mark.parametrize("n_causes", [1, 2])
def test_constant_hazards_give_the_known_curves_and_forget_the_past(n_causes):
    node = incidence(np.arange(1, 9001) / 1000, np.full((9000, n_causes), 1e-4))
    rates = np.array([[0.1, 0.3], [0.4, 0.05]])[:, :n_causes]
    ratios, total = np.log(10 * rates), rates.sum(axis=1)

    def true_risk(time):
        return pytest.approx(rates[:, 0] / total * (1 - np.exp(-total * time)), abs=2e-4)

    assert node.risks(ratios, np.array([5]))[:, 0] == true_risk(5)
    assert node.risks_since(ratios, np.array([1, 4]), 7) == true_risk(np.array([6, 3]))


def test_the_cloglog_link_keeps_risks_near_both_ends():
    risks = np.array([1e-18, 1e-6, 0.3, 0.9, 1 - 1e-12])
    node = chain(Link(link="cloglog"), incidence([2], [[1]], at=[2]))

    assert node(np.column_stack([1 - risks, risks]))[:, 1] == pytest.approx(risks, rel=1e-12)


def model_of(**changes):
    prepare = Prepare(source=[0], level=[-1], fill=[0], centre=[0], scale=[1], least=[-2], most=[2])
    curves = incidence([1, 2, 3], np.full((3, 2), 0.1), at=[2])
    column = Column(view="all", name="age", rule=infer_rules(PATIENTS)["age"])
    linear = Linear(weights=[[1, -1]], intercept=[0, 0])
    parts = [
        node.model_copy(update={k: v for k, v in changes.items() if k in type(node).model_fields})
        for node in (prepare, linear, curves)
    ]
    model = Model(
        recipe="cox",
        columns={"age": column},
        target=Target.of_time_to_event([2]),
        ranges={},
        root=chain(prepare, linear, curves),
    )
    return model.model_copy(update={"root": chain(*parts)})


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ({"hazards": -np.ones((3, 2))}, "a hazard is impossible"),
        ({"hazards": np.ones((3, 3))}, "a hazard is impossible"),
        ({"hazards": np.full((3, 2), np.inf)}, "not finite"),
        ({"hazards": np.ones((2, 2))}, "a baseline is uneven"),
        ({"hazards": np.ones((3, 1))}, "hazard ratios have the wrong shape"),
        ({"times": np.array([3.0, 2, 1])}, "out of order"),
        ({"times": np.array([-1.0, 2, 3])}, "negative"),
        ({"cuts": np.arange(500.0)}, "too many times"),
        ({"score_at": np.empty(0)}, "the score has no times"),
        ({"at": np.array([3.0])}, "its times and its target differ"),
        ({"last_time": -1.0}, "the longest follow-up is impossible"),
        ({"least": np.array([3.0])}, "limits are crossed"),
        ({"least": np.empty(0)}, "limits differ in length"),
    ],
)
def test_a_damaged_node_is_refused_on_loading(damage, fault, tmp_path):
    model_of(**damage).save(tmp_path / "model")

    with pytest.raises(InputError, match=fault):
        load_model(tmp_path / "model")


def test_a_model_that_ends_in_no_curves_is_refused(tmp_path):
    model_of().save(tmp_path / "model")
    document, blob = unpack(tmp_path / "model")
    assert load_model(tmp_path / "model").predict_risk(PATIENTS, [2]).shape == (3, 1)
    document["root"]["parts"].append({"kind": "link", "link": "identity"})

    with pytest.raises(InputError, match="it gives no curves of risk"):
        load_model(repack(tmp_path / "model", document, blob))


def test_times_past_follow_up_hold_the_curve_flat_with_a_warning():
    with pytest.warns(UserWarning, match="time 50 is past the longest training follow-up, 9"):
        risks = model_of().predict_risk(PATIENTS, [9, 50])

    assert (risks[:, 0] == risks[:, 1]).all()


@pytest.mark.parametrize("times", [[-1], [np.nan], [1, np.inf], ["12"], None, [[1, 2]], [1, [2]]])
def test_impossible_times_are_refused(times):
    with pytest.raises(InputError, match="Times must be finite numbers, none below 0"):
        model_of().predict_risk(PATIENTS, times)


@pytest.mark.parametrize("cause", [0, 3, "death", np.array([1, 2])])
def test_an_unknown_cause_is_refused(cause):
    with pytest.raises(InputError, match="cause"):
        model_of().predict_risk(PATIENTS, [2], cause)
