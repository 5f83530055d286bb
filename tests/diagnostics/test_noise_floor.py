import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from reportgen import compare
from tests.tasks import draw_logits, draw_truth, with_accuracy


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(truth, first, second, **options):
    return compare(truth, {"a": first, "b": second}, sections=["noise_floor"], **options).noise_floor


@pytest.mark.parametrize(
    ("rows", "accuracy", "verdict", "winner", "under_margin"),
    [
        (3000, 0.8, "different", "b", False),
        (3000, 0.6, "different", "a", False),
        (80_000, 0.712, "different", "b", True),
        (40_000, 0.7, "equivalent", None, False),
        (400, 0.7, "inconclusive", None, False),
        (15, 0.7, "not_testable", None, False),
    ],
)
def test_verdicts(rng, rows, accuracy, verdict, winner, under_margin):
    truth = draw_truth(rows, 4, rng)
    gap = noise(truth, with_accuracy(truth, 4, 0.7, rng), with_accuracy(truth, 4, accuracy, rng))
    assert (gap.verdict, gap.winner, gap.under_margin) == (verdict, winner, under_margin)
    assert ((gap.rows_needed or 0) > rows) == (verdict == "inconclusive")


def test_unseen_classes_keep_identical_predictions_from_being_equivalent(rng):
    truth = draw_truth(5000, 20, rng)
    answers = with_accuracy(truth, 20, 0.7, rng)
    assert noise(truth, answers, answers).verdict == "equivalent"
    gap = noise(truth, answers, answers, labels=range(22))
    assert (gap.verdict, gap.unseen_classes, gap.unseen_share) == ("inconclusive", 2, pytest.approx(2 / 22))


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("auc", lambda truth, logits: sk.roc_auc_score(truth == 0, logits[:, 0] - logits[:, 1])),
        ("precision", lambda truth, logits: sk.precision_score(truth, logits.argmax(1), pos_label=0)),
        ("recall", lambda truth, logits: sk.recall_score(truth, logits.argmax(1), pos_label=0)),
        ("balanced_accuracy", lambda truth, logits: sk.balanced_accuracy_score(truth, logits.argmax(1))),
        ("accuracy", lambda truth, logits: sk.accuracy_score(truth, logits.argmax(1))),
    ],
)
def test_the_users_metric_decides(rng, metric, peer):
    truth = draw_truth(1500, 2, rng, zipf=1)
    first, second = draw_logits(truth, 2, rng, 1.0), draw_logits(truth, 2, rng, 2.0)
    gap = noise(truth, first, second, labels=["spam", "ham"], decision={"metric": metric, "positive": "spam"})
    assert (gap.gap, gap.winner) == (pytest.approx(peer(truth, second) - peer(truth, first)), "b")
    assert gap.ci == pytest.approx(gap.bootstrap.ci, abs=0.012)


def test_auc_without_scores_is_not_testable(rng):
    truth = draw_truth(200, 2, rng)
    gap = noise(truth, with_accuracy(truth, 2, 0.8, rng), draw_logits(truth, 2, rng), decision={"metric": "auc"})
    assert (gap.verdict, gap.reason, gap.gap) == ("not_testable", "no_scores", None)


def test_the_expected_mix_can_reverse_the_winner(rng):
    truth, phone = draw_truth(6000, 3, rng), rng.random(6000) < 0.2
    first, second = with_accuracy(truth, 3, 0.7, rng), with_accuracy(truth, 3, np.where(phone, 0.5, 0.85), rng)
    gap = noise(
        truth,
        first,
        second,
        frame=pd.DataFrame({"channel": np.where(phone, "phone", "web")}),
        slices=[{"name": "channel", "column": "channel"}],
        decision={"metric": "accuracy", "mix": {"axis": "channel", "shares": {"phone": 80, "web": 20}}},
    )
    lead = (second == truth).astype(float) - (first == truth)
    assert gap.gap == pytest.approx(0.8 * lead[phone].mean() + 0.2 * lead[~phone].mean())
    assert (gap.winner, gap.unweighted.winner) == ("a", "b")
    assert gap.half_width > 1.4 * gap.unweighted.half_width


@pytest.mark.parametrize(
    ("first", "second", "verdict", "steadier"),
    [
        ((0.60, 0.61, 0.59), (0.72, 0.73, 0.71), "different", None),
        ((0.60, 0.61, 0.59), (0.75, 0.50, 0.62), "inconclusive", "a"),
        ((0.60,), (0.72, 0.73), "not_testable", None),
    ],
)
def test_recipes_get_their_own_verdict(project, rng, first, second, verdict, steadier):
    project.task(rows=8000)
    models = {}
    for name, accuracies in (("a", first), ("b", second)):
        for index, accuracy in enumerate(accuracies):
            np.save(project.folder / f"{name}{index}.npy", with_accuracy(project.truth, 4, accuracy, rng))
        models[name] = {"predictions": [f"{name}{index}.npy" for index in range(len(accuracies))]}
    gap = project.write(models=models, sections=["noise_floor"]).build().noise_floor
    assert (gap.winner, gap.recipes.verdict, gap.recipes.steadier) == ("b", verdict, steadier)
    assert gap.recipes.models["b"].scores == pytest.approx(second, abs=0.02)


def test_blank_predictions_are_errors_and_not_guesses_at_a_rare_class(rng):
    truth = draw_truth(2000, 5, rng)
    first, second = (with_accuracy(truth, 5, 0.7, rng).astype(str) for _ in "ab")
    gap = noise(truth, first, np.where(rng.random(2000) < 0.05, "", second))
    assert gap.guesses_rare_classes is None
    assert gap.ci == pytest.approx(gap.bootstrap.ci, abs=0.005)
