import numpy as np
import pandas as pd
import pytest

from reportgen import compare
from tests.tasks import WORDS, draw_logits, draw_truth

RNG = np.random.default_rng(0)
K = 24
NAMES = list(RNG.permutation(WORDS[:K]))
TRUTH = RNG.permutation(K)[draw_truth(3000, K, RNG, zipf=0.6)]
SOUND = draw_logits(TRUTH, K, RNG, 2.6)
ACCURACY = np.mean(SOUND.argmax(1) == TRUTH)
SAME = np.arange(K)


def memo(faulty, **options):
    return compare(TRUTH, {"sound": SOUND, "faulty": faulty}, labels=NAMES, **options)


@pytest.mark.parametrize(
    ("order", "signature", "cause"),
    [
        (np.roll(SAME, 17), "shifted", "shift"),
        (np.argsort(NAMES), "permuted", "sorted_by_name"),
        (sorted(SAME, key=str), "permuted", "numbers_sorted_as_text"),
        (np.argsort(-np.bincount(TRUTH), kind="stable"), "permuted", "sorted_by_frequency"),
        (pd.unique(TRUTH), "permuted", "first_appearance"),
        (np.random.default_rng(1).permutation(K), "permuted", "unknown"),
        (np.r_[0:3, 9, 4:9, 3, 10:K], "partial", "swap"),
        (np.r_[0:17, 18:K, 17], "partial", "slide"),
    ],
)
def test_a_wrong_class_order_is_named_and_its_labels_restore_the_accuracy(order, signature, cause):
    built = memo(SOUND[:, order], sections=[])
    health = built.health["faulty"]
    assert (health.signature, health.cause, built.health["sound"].signature) == (signature, cause, "healthy")
    assert health.shift == (17 if signature == "shifted" else None)
    assert health.recovered_accuracy == pytest.approx(ACCURACY, abs=0.03)
    assert built.models["faulty"].accuracy < ACCURACY - 0.02
    repaired = memo(SOUND[:, order], sections=[], models={"faulty": {"labels": health.labels}})
    assert (repaired.models["faulty"].accuracy, repaired.health["faulty"].signature) == (ACCURACY, "healthy")


def test_predictions_in_words_are_repaired_by_aliases():
    predictions = np.array(NAMES)[(SOUND.argmax(1) + 5) % K]
    aliases = memo(predictions, sections=[]).health["faulty"].aliases
    assert memo(predictions, sections=[], models={"faulty": {"aliases": aliases}}).models["faulty"].accuracy == ACCURACY


@pytest.mark.parametrize(
    ("faulty", "signature", "symptom"),
    [
        (SOUND + 100 * (SAME == 7), "collapsed", None),
        (SOUND + 100 * (SAME < 2), "collapsed", None),
        (0.05 * RNG.standard_normal(SOUND.shape), "uninformative", "flat"),
        (RNG.permutation(SOUND), "uninformative", "like_the_labels"),
        (6 * RNG.standard_normal(SOUND.shape) + 6 * (SAME % 2), "uninformative", "confident"),
        (np.roll(SOUND, 2, axis=0), "uninformative", "row_offset"),
        (RNG.permutation(SOUND.argmax(1)), "uninformative", "no_confidence"),
    ],
)
def test_faults_that_no_relabelling_repairs(faulty, signature, symptom):
    health = memo(faulty, sections=[]).health["faulty"]
    assert (health.signature, health.symptom, health.labels) == (signature, symptom, None)
    assert health.row_offset == (2 if symptom == "row_offset" else None)
    if signature == "collapsed":
        assert set(health.collapsed_to) == {NAMES[index] for index in faulty.argmax(1)}


def test_a_flipped_model_on_imbalanced_classes_is_caught():
    rng = np.random.default_rng(2)
    truth = (rng.random(3000) < 0.08).astype(int)
    logits = draw_logits(truth, 2, rng, 1.2) + np.log([0.92, 0.08])
    health = compare(truth, {"a": logits, "b": logits[:, ::-1]}, sections=[]).health
    assert (health["a"].signature, health["b"].signature) == ("healthy", "shifted")


def test_nothing_is_ranked_beside_a_broken_model():
    built = memo(np.roll(SOUND, 17, axis=1), decision={"prior": "faulty"}, check={"candidate": "faulty"})
    for comparison in (
        built.noise_floor,
        built.noise_floor.accuracy,
        built.calibration.before,
        built.calibration.after,
    ):
        assert (comparison.verdict, comparison.winner) == ("not_testable", None)
    assert (built.recommendation.model, built.recommendation.confidence_change, built.check.passed) == (
        "sound",
        "down",
        False,
    )


def test_the_scores_find_a_swap_of_two_classes_with_few_rows():
    rng, truth = np.random.default_rng(0), np.arange(320) % 80
    order = np.arange(80)
    order[[3, 50]] = 50, 3
    logits = draw_logits(truth, 80, rng, 3.0)
    health = compare(truth, {"sound": logits, "swapped": logits[:, order]}, sections=[]).health
    assert (health["sound"].signature, health["swapped"].signature) == ("healthy", "partial")
    assert health["swapped"].found_by_scores and {move.says for move in health["swapped"].moved} == {"3", "50"}
