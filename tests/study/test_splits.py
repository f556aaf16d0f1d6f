import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from prognofuse import InputError
from prognofuse.outcomes.classes import Classes
from prognofuse.study.design.dealing import deal_folds
from prognofuse.study.design.own_split import read_split
from prognofuse.study.design.sites import pool_sites
from prognofuse.study.design.splits import own_folds, random_folds, site_folds
from prognofuse.study.review import Request, review
from tests.study.studies import QUICK, settings
from tests.study.studies import patients as table_of


def outcomes(y, groups=None):
    return Classes("relapse", ("no", "yes"), np.asarray(y)), groups


def refusal(function, *arguments):
    with pytest.raises(InputError) as error:
        function(*arguments)
    return str(error.value)


@pytest.mark.parametrize("splitter", [StratifiedKFold, StratifiedGroupKFold])
def test_repeat_r_has_scikit_learns_folds_for_100_seeds_plus_r(splitter):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=80)
    groups = rng.integers(40, size=80).astype(str) if splitter is StratifiedGroupKFold else None
    folds = random_folds(*outcomes(y, groups), settings(seed=7))
    expected = [
        (repeat, test.tolist())
        for repeat in range(5)
        for _, test in splitter(5, shuffle=True, random_state=700 + repeat).split(y, y, groups)
    ]
    assert [(fold.repeat, fold.test.tolist()) for fold in folds] == expected


def test_another_seed_shares_no_fold():
    patients = outcomes(np.arange(80) % 2)
    first, second, last = (
        {tuple(fold.test) for fold in random_folds(*patients, settings(seed=seed))}
        for seed in (0, 1, 2**31 - 1)
    )
    assert len(first | second | last) == 75


@pytest.mark.parametrize(("n", "repeats"), [(44, 5), (2499, 5), (2500, 4), (7679, 2), (19285, 1)])
def test_large_cohorts_get_fewer_repeats_unless_told(n, repeats):
    assert settings().for_cohort_of(n).repeats == repeats
    assert settings(repeats=9).for_cohort_of(n).repeats == 9


def test_a_holdout_keeps_the_event_rate():
    y = np.repeat([0, 1], [80, 20])
    (fold,) = random_folds(*outcomes(y), settings(holdout=0.3))
    assert np.bincount(y[fold.test]).tolist() == [24, 6]
    assert sorted([*fold.train, *fold.test]) == list(range(100))


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_no_group_straddles_any_split(seed, n_sites):
    rng = np.random.default_rng(seed)
    y, groups = rng.integers(2, size=240), rng.integers(120, size=240)
    sites = np.where(rng.random(240) < 0.1, rng.integers(n_sites, size=240), groups % n_sites)
    patients = outcomes(y, groups.astype(str))
    for folds in (
        random_folds(*patients, settings(folds=3, repeats=1, seed=seed)),
        random_folds(*patients, settings(holdout=0.25, seed=seed)),
        site_folds(*patients, sites.astype(str)),
    ):
        assert folds
        for fold in folds:
            assert not set(groups[fold.train]) & set(groups[fold.test])


@given(st.lists(st.integers(1, 80), min_size=1, max_size=60), st.integers(0, 100))
def test_pools_are_few_hold_whole_sites_and_can_be_scored(sizes, seed):
    sites = np.repeat(np.arange(len(sizes)), sizes)
    y = (np.random.default_rng(seed).random(len(sites)) < 0.3).astype(int)
    pools = pool_sites(sites.astype(str), y)
    assert pools.max() < 10
    assert len(set(zip(sites, pools, strict=True))) == len(sizes)
    if pools.max() > 0:
        assert np.bincount(pools).min() >= 20
        assert np.bincount(pools, y).min() >= 3


def test_large_sites_stand_alone_and_small_ones_are_pooled():
    sites = np.repeat(list("ABCDE"), [50, 40, 8, 8, 8])
    folds = site_folds(*outcomes(np.arange(114) % 2), sites)
    assert ["".join(sorted(set(sites[fold.test]))) for fold in folds] == ["A", "B", "CDE"]


def test_one_site_is_skipped_with_a_reason():
    found = review(Request(QUICK | {"site": "site"}, {"data": table_of(site="A")}))
    assert list(found.require_plan().validations) == ["cross_validation"]
    assert str(found.findings[-1].message) == (
        "Leave-one-site-out validation is skipped: it needs two sets of sites with 20 patients, "
        "3 of each outcome."
    )


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [
        (["train", "Test", " TRAIN"], [-1, 0, -1]),
        (["训练集", "验证集"], [-1, 0]),
        (["Training set", "external validation"], [-1, 0]),
        (["train", "test 2", "val", "Test 1"], [-1, 0, 1, 2]),
        (["外部验证集A", "训练队列", "内部验证集"], [0, -1, 1]),
        (["fold 1", "fold 2"], [1, 2]),
        (["1", "2.0", "10"], [1, 2, 10]),
        (["fold 1", "Fold_2", "第３折"], [1, 2, 3]),
    ],
)
def test_splits_are_read_as_people_write_them(labels, numbers):
    assert read_split(np.array(labels), settings(split="set")).numbers.tolist() == numbers


@pytest.mark.parametrize(
    ("labels", "first_line"),
    [
        (["train", "", "test"], 'The split column "set" is empty for 1 of the patients.'),
        (
            ["A", "B"],
            'The split column "set" holds "A", "B", which does not show who trains the model.',
        ),
        (
            ["train", "train"],
            'The split column "set" leaves 0 cohorts to test on, and there must be 1 to 20.',
        ),
        (
            ["train", "trian", "test"],
            'The split column "set" holds "train", "trian", "test", which does not show who '
            "trains the model.",
        ),
    ],
)
def test_an_unclear_split_is_refused(labels, first_line):
    assert (
        refusal(read_split, np.array(labels), settings(split="set")).splitlines()[0] == first_line
    )


def test_the_users_split_may_not_divide_a_group():
    patients = outcomes([0, 1] * 4, np.array(list("abcdefga")))
    assert refusal(
        own_folds, *patients, np.repeat(["fold 1", "fold 2"], 4), settings(split="set")
    ) == (
        'The split in "set" divides 1 of the groups: "a".\n'
        "A model would be tested on patients that it has already seen.\n"
        "Give all rows of a group the same value, or leave out --split."
    )


def test_too_few_events_are_refused_with_the_cure():
    y = np.repeat([0, 1], [40, 3])
    assert refusal(random_folds, *outcomes(y), settings()) == (
        'Cannot make 5 folds: only 3 patients have relapse = "yes".\n'
        "Each fold needs at least one patient with each outcome.\n"
        "Use --folds 3, or add patients."
    )
    assert len(random_folds(*outcomes(y), settings(folds=3))) == 15
    assert refusal(random_folds, *outcomes(y), settings(holdout=0.05)).startswith(
        'Cannot hold out 5% of the patients: in the test set, no patient has relapse = "yes".'
    )
    assert refusal(
        own_folds, *outcomes(y), np.repeat(["fold 1", "fold 2"], [9, 34]), settings(split="set")
    ).startswith('Cannot use the split in "set": in fold 1, no patient has relapse = "yes".')


@given(seed=st.integers(0, 2**32 - 1), n_folds=st.integers(2, 10), n_strata=st.integers(2, 4))
def test_any_strata_are_dealt_as_scikit_learn_deals_them(seed, n_folds, n_strata):
    rng = np.random.default_rng(seed)
    strata = rng.permutation(np.repeat(np.arange(n_strata), rng.integers(10, 40, n_strata)))
    numbers = deal_folds(strata, None, n_folds, seed)
    peer = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(strata, strata)
    for number, (_, test) in enumerate(peer):
        assert np.flatnonzero(numbers == number).tolist() == test.tolist()
