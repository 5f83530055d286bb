import numpy as np
import pytest

from reportgen import compare
from tests.tasks import draw_truth, with_accuracy

SIZES = [400, 300, 100, 90, 80, 30, 25, 20, 10, 4]
TRUTH = np.repeat(np.arange(10), SIZES)
NAMES = [
    "Billing",
    "Login",
    "Late delivery",
    "Refund",
    "Privacy",
    "Billing question",
    "Lost delivery",
    "Warranty",
    "Gifts",
    "Pets",
]


def confusion(predictions, **options):
    return compare(TRUTH, {"a": predictions, "b": TRUTH}, labels=NAMES, sections=["confusion"], **options).confusion


@pytest.mark.parametrize(("destinations", "mostly"), [([0], "head"), ([2, 3], "mid"), ([9], "tail"), ([0, 2, 9], None)])
def test_where_tail_errors_land(destinations, mostly):
    predictions = TRUTH.copy()
    wrong = np.flatnonzero((TRUTH >= 5) & (TRUTH < 9))[::3]
    predictions[wrong] = np.resize(destinations, len(wrong))
    result = confusion(predictions, tiers={"head": 2, "mid": 3})
    assert (result.models["a"].tail_landing.mostly, sum(result.models["a"].tail_errors.values())) == (
        mostly,
        len(wrong),
    )
    assert [tier.rows for tier in result.tiers.values()] == [700, 270, 89]
    assert result.models["b"].tail_landing is None


def test_worst_classes_larger_first_with_each_kind_of_link():
    predictions = TRUTH.copy()
    predictions[TRUTH == 5] = [0] * 20 + [1] * 7 + [8] * 3
    predictions[TRUTH == 6], predictions[TRUTH == 7], predictions[TRUTH == 9] = 2, 0, 0
    result = confusion(predictions).models["a"]
    assert [worst.name for worst in result.worst] == ["Billing question", "Lost delivery", "Warranty"]
    assert [
        (confuser.name, confuser.rows, confuser.link, confuser.pipeline) for confuser in result.worst[0].confusers
    ] == [
        ("Billing", 20, "near_duplicate", "unmerged_labels"),
        ("Login", 7, "absorbed", None),
        ("Gifts", 3, "none", None),
    ]
    assert (result.worst[1].confusers[0].link, result.classes_at_zero) == ("related_wording", 4)


@pytest.mark.parametrize(("classes", "sizes"), [(113, [20, 40, 53]), (6, [1, 2, 3]), (5, None)])
def test_default_tiers(classes, sizes):
    truth = np.repeat(np.arange(classes), 1 + 400 // np.arange(1, classes + 1) ** 2)
    result = compare(truth, {"a": truth, "b": truth}, sections=["confusion"]).confusion
    assert (result.tiers and [tier.classes for tier in result.tiers.values()]) == sizes


def test_a_community_is_found_with_its_gain_and_none_where_errors_are_random():
    rng = np.random.default_rng(0)
    truth = draw_truth(6000, 12, rng)
    plain = {name: with_accuracy(truth, 12, 0.7, rng) for name in "ab"}
    assert compare(truth, plain, sections=[]).communities == []
    muddled = {
        name: np.where((truth < 3) & (rng.random(6000) < 0.6), rng.integers(3, size=6000), predicted)
        for name, predicted in plain.items()
    }
    (community,) = compare(truth, muddled, sections=[]).communities
    mended = np.mean((truth < 3) & (muddled["a"] < 3) & (muddled["a"] != truth))
    assert (community.classes, community.gain["a"].accuracy) == (["0", "1", "2"], pytest.approx(mended, abs=0.01))
    assert 0 < community.gain["a"].by_chance < community.gain["a"].beyond_chance
