from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.search.functions import ackley, rastrigin, rosenbrock, sphere
from prognofuse.learn.search import (
    Colony,
    Grid,
    ImprovedColony,
    Integers,
    Layers,
    RandomSearch,
    Reals,
    Space,
    Swarm,
    Trials,
)

PLANE = Space({"x": Reals(-5, 5), "y": Reals(-5, 5)})
MIXED = Space(
    {
        "count": Integers(1, 4),
        "rate": Reals(1e-4, 1, log=True),
        "layers": Layers(Integers(1, 3), Integers(4, 6)),
        "listed": [None, "a", [1, 2]],
    }
)


def off_centre(function):
    """The function on the plane, with its origin moved to (1, -2)."""
    return lambda x, y: function(np.array([x - 1, y + 2]))


def minimise(function, optimiser, space=PLANE, seed=0):
    return Trials(space, lambda batch: [-function(**each) for each in batch]).run(optimiser, seed)


@pytest.mark.parametrize("function", [sphere, rastrigin, ackley])
@pytest.mark.parametrize(
    "optimiser", [Swarm(20, 100), Colony(20, 60, limit=60), ImprovedColony(20, 60, limit=60)]
)
def test_optimisers_find_the_optima_of_standard_functions(function, optimiser):
    trials = minimise(off_centre(function), optimiser)
    assert trials.best == pytest.approx({"x": 1, "y": -2}, abs=0.005)
    # Control: the budget alone does not get this close.
    blind = minimise(off_centre(function), RandomSearch(trials.n_proposed))
    assert blind.best != pytest.approx({"x": 1, "y": -2}, abs=0.005)


def test_the_swarm_follows_rosenbrocks_valley():
    trials = minimise(lambda x, y: rosenbrock(np.array([x, y])), Swarm())
    assert trials.best == pytest.approx({"x": 1, "y": 1}, abs=0.01)
    assert (trials.n_proposed, len(trials.progress)) == (7500, 150)


@given(
    st.sampled_from([Swarm(5, 6), Colony(3, 4, 2), ImprovedColony(3, 4, 2), RandomSearch(25)]),
    st.integers(0, 1000),
)
def test_candidates_stay_in_bounds_and_none_is_scored_twice(optimiser, seed):
    seen = []

    def cost(**settings):
        seen.append(repr(settings))
        assert settings["count"] in (1, 2, 3, 4)
        assert 1e-4 <= settings["rate"] <= 1
        assert 1 <= len(settings["layers"]) <= 3
        assert set(settings["layers"]) <= {4, 5, 6}
        return sum(settings["layers"]) - settings["count"] - settings["rate"]

    trials = minimise(cost, optimiser, MIXED, seed)
    assert len(set(seen)) == len(seen) == len(trials.scored) <= trials.n_proposed
    assert trials.progress == sorted(trials.progress)
    assert trials.progress[-1] == max(score for _, score in trials.scored)
    assert trials.scored == minimise(cost, optimiser, MIXED, seed).scored


def test_repeats_count_as_proposed():
    trials = minimise(lambda n: abs(n - 2), Swarm(10, 10), Space({"n": Integers(1, 3)}))
    assert (trials.n_proposed, len(trials.scored), trials.best) == (100, 3, {"n": 2})


def test_a_grid_crosses_lists_with_even_steps():
    space = Space({"rate": Reals(0.01, 1, log=True), "kind": ["a", "b"]})
    trials = minimise(lambda rate, kind: 0, Grid(3), space)
    tried = [(round(each["rate"], 9), each["kind"]) for each, _ in trials.scored]
    assert tried == [(rate, kind) for rate in (0.01, 0.1, 1) for kind in "ab"]
    assert trials.best == trials.scored[0][0]
    assert len(minimise(lambda **_: 0, Grid(2), MIXED).scored) == 2 * 2 * 4 * 3


def test_the_ends_of_a_range_are_as_likely_as_its_middle():
    space = Space({"n": Integers(1, 3)})
    drawn = [each["n"] for each in space.read(space.draw(3000, np.random.default_rng(0)))]
    assert_allclose(np.bincount(drawn)[1:], 1000, rtol=0.1)


def test_no_particle_moves_faster_than_the_clamp():
    trials = minimise(off_centre(sphere), Swarm(1, 30, max_speed=0.01))
    path = [each["x"] for each, _ in trials.scored]
    assert 0 < np.abs(np.diff(path)).max() <= 0.1 + 1e-12


def test_the_improved_colony_starts_on_an_orbit_of_the_icmic_map():
    orbit = ImprovedColony(6).start(PLANE, np.random.default_rng(0)) / 5
    for z, following in pairwise(orbit):
        assert_allclose(following, np.sin(10 / z), atol=1e-9)


@pytest.mark.parametrize(
    ("round_", "spreads", "expected"),
    [
        (0, (1, 1), 0.9 - 0.5 / (1 + np.exp(5))),
        (50, (1, 1), 0.65),
        (100, (0, 0), 0.9 - 0.5 / (1 + np.exp(-5))),
        (100, (9, 1), 0.65),  # The pace stops at 2 ...
        (25, (1, 9), 0.65),  # ... and at 0.5.
    ],
)
def test_the_improved_colonys_step_weight(round_, spreads, expected):
    assert ImprovedColony(n_rounds=100).step_weight(round_, *spreads) == pytest.approx(expected)


def test_sources_that_gain_too_little_are_redrawn():
    def faint(x, y):
        return 1e-6 * off_centre(sphere)(x, y)

    assert minimise(faint, ImprovedColony(4, 5, limit=1)).n_proposed == 4 * (1 + 3 * 5)
    assert minimise(faint, ImprovedColony(4, 5, limit=99)).n_proposed == 4 * (1 + 2 * 5)
    assert minimise(faint, Colony(4, 5, limit=1)).n_proposed < 4 * (1 + 3 * 5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Swarm(0), "n_particles == 0"),
        (lambda: Colony(1), "at least 2 sources"),
        (lambda: Integers(3, 2), "from low to high"),
        (lambda: Space({}), "is empty"),
        (lambda: Space({"kind": "abc"}), "kind needs a range or a list"),
        (lambda: minimise(lambda x, y: np.nan, Grid()), "has a fitness of nan"),
    ],
)
def test_bad_searches_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
