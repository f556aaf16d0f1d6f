"""A recipe's parameters are checked and converted alike, however they are given."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from prognofuse import InputError, make_model
from prognofuse.recipes import recipe_class
from prognofuse.recipes.logistic import Logistic
from prognofuse.recipes.parameters import with_parameters
from tests.recipes.quick import quick
from tests.support import simulate_patients


def test_a_number_given_as_text_is_converted_by_make_model_and_by_fit():
    frame, y, views = simulate_patients(60)
    made = quick("etdtb-s", views, n_trees="5").fit(frame, y)
    changed = quick("etdtb-s", views).set_params(n_trees="5").fit(frame, y)

    assert len(made.model_.panel_.models["ET"].trees_.root) == 5
    assert np.array_equal(changed.predict_proba(frame), made.predict_proba(frame))
    assert (made.n_trees, changed.n_trees) == (5, "5")  # Fitting changes no parameter.
    with pytest.raises(InputError, match='"n_trees" cannot be 0'):
        changed.set_params(n_trees=0).fit(frame, y)


def test_all_mistakes_are_told_at_once():
    with pytest.raises(InputError) as refusal:
        make_model("pso-rf", n_rounds="many", trees=(40, 20), n_particle=3)
    assert str(refusal.value).split("\n\n") == [
        f"Check the parameters of pso-rf. {problem}"
        for problem in (
            '"n_rounds" cannot be "many": it should be a whole number.',
            '"trees" cannot be [40, 20]: the lower bound must come first.',
            'There is no setting "n_particle". Did you mean "n_particles"?',
        )
    ]


def test_a_study_refuses_none_unless_it_is_the_default():
    @with_parameters
    class Limited(Logistic):
        limit: int | None = 3

    assert Limited.checked({"limit": None}).limit is None
    assert Limited.checked({"penalty": None}, storable=True).own_parameters() == {"limit": 3}
    with pytest.raises(InputError, match=r'"limit" cannot be None, which study\.toml cannot hold'):
        Limited.checked({"limit": None}, storable=True)
    with pytest.raises(InputError, match='There is no setting "random_state"'):
        Limited.checked({"random_state": 1}, storable=True)


def test_parameters_are_cloned_shown_and_stored():
    recipe = clone(make_model("pso-rf", {"a": ["age"]}, 1, trees=[20, 40]))
    assert repr(recipe) == "PsoRf(random_state=1, trees=(20, 40), views={'a': ['age']})"
    assert recipe.own_parameters()["trees"] == [20, 40]
    assert make_model("auto", {"a": ["age"]}, 1).own_parameters() == {"effort": 1.0}
    assert make_model("logistic").own_parameters() == {}


@pytest.mark.parametrize(
    ("name", "departing", "harmless"),
    [
        ("logistic", {"penalty": 2.0}, {}),
        ("mvmkl", {"resampling": "none"}, {"resampling": "adasyn"}),
        ("etdtb-s", {"resampling": "none"}, {"n_trees": 3}),
        ("iabc-del", {"colony": "plain", "ensemble": "soft-vote", "resampling": "none"}, {}),
    ],
)
def test_departures_are_the_parameters_that_change_the_method(name, departing, harmless):
    assert recipe_class(name).checked(harmless).departures() == {}
    assert recipe_class(name).checked(harmless | departing).departures() == departing


@pytest.mark.parametrize("name", ["logistic", "cox"])
def test_a_penalty_that_is_lost_in_rounding_is_refused_with_its_cure(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 40))  # Three columns determine the rest.
    y = X[:, 0] > 0
    if name == "cox":  # It drops repeats, but the patients censored first tell it nothing.
        X = rng.normal(size=(80, 100))
        y = pd.DataFrame({"time": np.exp(-X[:, 0]), "status": (X[:, 0] < 0).astype(int)})

    with pytest.raises(InputError, match=r"penalty of 1e-20 is too weak(.|\n)*such as 0.1"):
        make_model(name, penalty=1e-20, random_state=0).fit(X, y)
    make_model(name, penalty=0.1, random_state=0).fit(X, y)
