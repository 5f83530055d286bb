import numpy as np
import pytest
from sklearn.metrics import f1_score

from reportgen.stats.counts import ACCURACY, MACRO_F1
from reportgen.stats.resampling import coin_flips, split_halves
from reportgen.stats.tally import Tally
from tests.tasks import draw_truth, with_accuracy

F1 = MACRO_F1["true"]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    truth = draw_truth(150, 8, rng, zipf=1.5)
    groups = np.sort(rng.integers(60, size=150))
    return (
        truth,
        with_accuracy(truth, 8, 0.6, rng),
        with_accuracy(truth, 8, 0.7, rng),
        np.unique(groups, return_inverse=True)[1],
    )


def tally_of(truth, first, second, groups):
    return Tally.of(truth, first, second, groups=groups, classes=8)


def gap(truth, first, second):
    one, other = (f1_score(truth, predicted, labels=np.unique(truth), average="macro") for predicted in (first, second))
    return other - one


def test_a_resample_of_kinds_is_that_resample_of_whole_groups(rows):
    tally, groups = tally_of(*rows), rows[3]
    drawn = np.random.default_rng(1).integers(tally.n_groups, size=tally.n_groups)
    picked = np.concatenate([np.flatnonzero(groups == group) for group in drawn])
    repeats = np.bincount(tally.pattern_of_group[drawn], minlength=len(tally.repeats))
    assert np.diff(tally.resampled_scores(F1, [repeats[None]]), axis=0).item() == pytest.approx(
        gap(*(column[picked] for column in rows[:3]))
    )


def test_jackknife_is_leaving_each_group_out(rows):
    groups = rows[3]
    gaps = np.array([gap(*(column[groups != group] for column in rows[:3])) for group in np.unique(groups)])
    assert tally_of(*rows).jackknife_variance(F1) == pytest.approx((len(gaps) - 1) * gaps.var())


def test_the_null_spreads_as_permuting_whole_groups_does(rows):
    truth, first, second, groups = rows
    rng = np.random.default_rng(2)
    swaps = [(rng.random(groups.max() + 1) < 0.5)[groups] for _ in range(600)]
    plain = [gap(truth, np.where(swap, second, first), np.where(swap, first, second)) for swap in swaps]
    assert tally_of(*rows).permutation_null(F1, 5000, rng).std() == pytest.approx(np.std(plain), rel=0.08)


def test_coin_flips_are_binomial_on_both_sides_of_one_word_of_bits():
    repeats = np.array([1, 7, 64, 65, 900])
    heads = coin_flips(repeats, 20_000, np.random.default_rng(3))
    assert heads.mean(axis=1) == pytest.approx(repeats / 2, rel=0.02)
    assert heads.var(axis=1) == pytest.approx(repeats / 4, rel=0.05)


def test_halves_never_split_a_group(rows):
    groups = rows[3]
    one, other = split_halves(groups, np.random.default_rng(4))
    assert not set(groups[one]) & set(groups[other])
    assert len(one) + len(other) == len(groups)
    assert abs(len(one) - len(other)) <= np.bincount(groups).max()


@pytest.mark.parametrize("size", [300, 30_000])
def test_the_bootstrap_has_the_right_spread_whether_it_draws_groups_or_kinds(size):
    rng = np.random.default_rng(5)
    truth = draw_truth(size, 8, rng)
    predictions = [with_accuracy(truth, 8, 0.6, rng) for _ in range(2)]
    gaps = np.diff(tally_of(truth, *predictions, np.arange(size)).bootstrap(ACCURACY, 3000, rng), axis=0)
    lead = (predictions[1] == truth).astype(float) - (predictions[0] == truth)
    assert gaps.std() == pytest.approx(lead.std() / size**0.5, rel=0.05)
