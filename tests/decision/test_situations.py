"""Ordinary tasks on which a usual method gives a false or empty verdict. Rates are in benchmarks/verdicts/."""

import json

import numpy as np
import pytest

from reportgen import InputError, compare
from tests.tasks import draw_logits, draw_truth, with_accuracy


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def said(memo, kind):
    return [claim for claim in memo.claims if claim.kind == kind]


def wrong_on(truth, rows, classes=2):
    predictions = truth.copy()
    predictions[rows] = (truth[rows] + 1) % classes
    return predictions


def test_a_lead_in_every_one_of_few_groups_is_found(rng):
    truth, groups = draw_truth(6000, 4, rng), np.arange(6000) // 200
    level = rng.uniform(0.5, 0.85, 30)[groups]
    predictions = {name: with_accuracy(truth, 4, level + lead, rng) for name, lead in (("old", 0), ("new", 0.08))}
    memo = compare(truth, predictions, groups=groups)
    assert (memo.recommendation.model, memo.recommendation.basis) == ("new", "proven")
    assert said(memo, "few_groups")[0]["groups"] == 30


def test_an_open_gap_over_groups_asks_for_groups(rng):
    truth, groups = draw_truth(3000, 4, rng), np.arange(3000) // 100
    swing = np.tile([0.1, -0.1], 15)[groups]
    predictions = {"a": with_accuracy(truth, 4, 0.7, rng), "b": with_accuracy(truth, 4, 0.7 + swing, rng)}
    (advice,) = said(compare(truth, predictions, groups=groups), "label_more")
    assert advice.verdict == "groups" and advice["groups"] > 30


def test_three_times_the_errors_does_not_pass_unless_the_margin_says_so():
    truth = np.arange(2000) % 2
    predictions = {"old": wrong_on(truth, slice(10)), "new": wrong_on(truth, slice(30))}
    memo = compare(truth, predictions, check={"candidate": "new"})
    assert (memo.check.passed, memo.decision.margin, memo.decision.margin_declared) == (False, 0.002, False)
    assert compare(truth, predictions, check={"candidate": "new"}, decision={"margin": 0.02}).check.passed


def test_a_copy_passes_however_strong_the_model():
    truth = np.arange(500) % 2
    assert compare(truth, {"old": truth, "new": truth}, check={"candidate": "new"}).check.passed


def test_a_rare_class_is_counted_in_misses_and_false_alarms(rng):
    truth = (np.arange(3000) < 80).astype(int)
    predictions = {"eager": wrong_on(truth, np.r_[:4, 100:132]), "shy": wrong_on(truth, np.r_[:35, 100:106])}
    memo = compare(truth, predictions, check={"candidate": "shy"})
    counts = [(model.detection.misses, model.detection.false_alarms) for model in memo.models.values()]
    assert (counts, memo.check.passed) == ([(4, 32), (35, 6)], False)
    assert memo.noise_floor.verdict != "equivalent"


def test_a_target_that_needs_no_threshold_is_no_finding(rng):
    truth = draw_truth(2000, 3, rng)
    memo = compare(truth, {name: draw_logits(truth, 3, rng, 3.5) for name in "ab"})
    assert said(memo, "target_trivial")[0].names == ["a", "b"] and not said(memo, "gate")


def test_recall_that_is_bought_with_precision_is_held():
    truth = (np.arange(3000) < 80).astype(int)
    predictions = {"careful": wrong_on(truth, np.r_[:25, 100:110]), "flags": wrong_on(truth, np.r_[100:1100])}
    recommendation = compare(truth, predictions, decision={"metric": "recall", "positive": "1"}).recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold) == (
        "flags",
        "provisional",
        ["counterpart_collapses"],
    )


@pytest.fixture
def balanced_rows(rng, tmp_path):
    """Traffic is skewed. One model knows that, and the other wins on these rows."""
    truth, prior = np.arange(3000) % 10, 1 / np.arange(1, 11) ** 2
    (tmp_path / "counts.json").write_text(
        json.dumps({str(index): round(5000 * share) for index, share in enumerate(prior)})
    )
    logits = draw_logits(truth, 10, rng, 1.5)
    predictions = {"plain": logits + np.log(prior), "adjusted": logits}

    def memo(**decision):
        data = {"train_counts": str(tmp_path / "counts.json")}
        return compare(truth, predictions, data=data, decision={"metric": "accuracy", **decision})

    return memo


def test_a_lead_on_balanced_rows_alone_is_not_proven(balanced_rows):
    recommendation = balanced_rows().recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold) == (
        "adjusted",
        "provisional",
        ["worse_on_training_mix"],
    )


@pytest.mark.parametrize(
    ("classes", "winner"),
    [
        ("evaluation", "adjusted"),
        ("training", "plain"),
        ({str(index): 1 + 50 * (index == 0) for index in range(10)}, "plain"),
    ],
)
def test_a_declared_mix_of_classes_decides(balanced_rows, classes, winner):
    recommendation = balanced_rows(mix={"classes": classes}).recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold) == (winner, "proven", [])


def test_a_mix_that_leaves_out_a_class_is_refused(balanced_rows):
    with pytest.raises(InputError, match="every class needs a share"):
        balanced_rows(mix={"classes": {"0": 1}})


def test_calibrated_models_are_not_ruled_out_by_the_noise_in_their_ece(rng):
    truth = draw_truth(300, 10, rng)
    predictions = {name: draw_logits(truth, 10, rng) for name in "ab"}
    memo = compare(truth, predictions, decision={"requirements": {"max_ece": 0.04}})
    assert min(model.ece for model in memo.calibration.models.values()) > 0.04
    assert memo.recommendation.model and memo.recommendation.hold == ["requirement_unsure"]


def test_an_open_requirement_holds_a_clear_winner():
    truth = np.arange(2000) % 2
    predictions = {"a": wrong_on(truth, slice(400)), "b": wrong_on(truth, slice(115))}
    recommendation = compare(truth, predictions, decision={"requirements": {"min_accuracy": 0.94}}).recommendation
    assert (recommendation.model, recommendation.basis, recommendation.hold) == (
        "b",
        "provisional",
        ["requirement_unsure"],
    )


def test_out_of_scope_rows_take_part_in_the_temperature_scaling(rng):
    truth, outside = draw_truth(4000, 10, rng), np.arange(4000) < 800
    logits = np.where(outside[:, None], 3 * rng.standard_normal((4000, 10)), draw_logits(truth, 10, rng, 3))
    labels = np.where(outside, "oos", truth.astype(str))
    figures = compare(labels, {"a": logits, "b": logits}, labels=list(map(str, range(10)))).calibration.models["a"]
    assert (figures.unscored_rows, figures.leaning) == (800, "overconfident") and figures.worth_rescaling


def test_classes_of_equal_size_have_no_tail(rng):
    truth = np.arange(2000) % 50
    memo = compare(truth, {name: draw_logits(truth, 50, rng) for name in "ab"})
    links = {
        confuser.link
        for errors in memo.confusion.models.values()
        for worst in errors.worst
        for confuser in worst.confusers
    }
    assert (memo.confusion.tiers, memo.confusion.reason, links) == (None, "no_tail", {"none"})


def test_only_a_class_that_is_shown_to_fail_is_said_to(rng):
    truth = np.r_[np.arange(2000) % 1000, np.zeros(30, int)]
    predictions = np.where(truth == 0, 1, with_accuracy(truth, 1000, 0.7, rng))
    errors = compare(truth, {"a": predictions, "b": predictions}, sections=["confusion"]).confusion.models["a"]
    assert errors.classes_at_zero > 50 and errors.failing == ["0"]


@pytest.mark.parametrize(("noise", "verdict"), [(0, "explained"), (0.05, "too_many")])
def test_label_errors_are_those_that_confidence_does_not_explain(rng, noise, verdict):
    truth = draw_truth(4000, 10, rng)
    logits = draw_logits(truth, 10, rng, 4)
    labels = with_accuracy(truth, 10, 1 - noise, rng)
    # Neither model's own confidence reaches 0.9.
    assert said(compare(labels, {"a": logits / 12, "b": logits / 15}), "label_errors")[0].verdict == verdict


def test_more_looks_widen_the_interval(rng):
    truth = draw_truth(1000, 4, rng)
    predictions = {name: with_accuracy(truth, 4, 0.7, rng) for name in "ab"}
    once, often = (compare(truth, predictions, decision={"looks": looks}).noise_floor.half_width for looks in (1, 5))
    assert often / once == pytest.approx(2.576 / 1.96, rel=0.06)


def test_a_small_protected_class_says_how_many_rows_would_do():
    truth = np.arange(400) % 10
    predictions = wrong_on(truth, slice(80), 10)

    def check(repeats):
        rows = np.tile(np.arange(400), repeats)
        return compare(
            truth[rows], dict.fromkeys("ab", predictions[rows]), check={"candidate": "b", "protect": ["3"]}
        ).check

    worst = check(1).worst
    assert (worst.name, worst.rows) == ("3", 40) and check(-(-worst.rows_needed // 40)).passed


def test_the_check_names_the_class_on_which_the_candidate_trails():
    truth = np.arange(400) % 10
    old, new = wrong_on(truth, [1, 11], 10), wrong_on(truth, [2, 12, 22], 10)
    check = compare(truth, {"old": old, "new": new}, check={"candidate": "new", "protect": ["1", "2"]}).check
    assert check.worst.name == "2"


def test_the_model_that_fails_less_on_the_tail_is_named(rng):
    truth = draw_truth(5000, 30, rng, zipf=1.3)
    predictions = {
        name: with_accuracy(truth, 30, np.where(truth > 12, tail, 0.8), rng) for name, tail in (("a", 0.2), ("b", 0.4))
    }
    assert said(compare(truth, predictions), "tail_gap")[0].model == "b"


def test_two_perfect_models_are_not_ranked_by_calibration():
    truth = np.arange(1000) % 2
    calibration = compare(truth, {"old": 9 * np.eye(2)[truth] - 1, "new": 3 * np.eye(2)[truth] - 1}).calibration
    assert (calibration.before.winner, calibration.before.reason) == (None, "no_errors")


def test_rows_of_one_class_do_not_say_that_either_could_be_better():
    truth = np.zeros(1000, int)
    memo = compare(truth, {"a": wrong_on(truth, slice(350)), "b": wrong_on(truth, slice(180))}, labels=["0", "1"])
    assert (memo.recommendation.model, said(memo, "certainty")[0].verdict) == ("b", "accuracy_only")


def test_calibration_before_temperature_scaling_is_ranked_on_all_rows(rng):
    truth = draw_truth(1000, 10, rng)
    predictions = {"a": draw_logits(truth, 10, rng), "b": 1.6 * draw_logits(truth, 10, rng)}
    one, other = (compare(truth, predictions, seed=seed).calibration for seed in (1, 2))
    assert (one.before.gap, one.before.winner, one.held_out_rows) == (other.before.gap, "a", 1000)
    assert one.models["a"].gate.target == other.models["a"].gate.target
