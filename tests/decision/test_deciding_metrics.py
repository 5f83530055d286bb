"""Every metric decides the ranking, the check, the sealed test and the policy, or is refused there by name."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics as sk
from sklearn.svm import LinearSVC

import reportgen
from benchmarks.verdicts.metrics import BY_SCIKIT_LEARN
from reportgen import InputError, compare
from reportgen.render.page import Page
from reportgen.stats.metrics import CUSTOM, METRICS
from tests.render.pages import soup, words
from tests.tasks import draw_logits, draw_truth, run

ANY_TASK = [name for name, metric in METRICS.items() if not metric.requires and name != CUSTOM]
QUICK = {"discover": False, "slices": []}


@pytest.fixture(scope="module")
def task():
    rng = np.random.default_rng(0)
    truth = draw_truth(900, 4, rng, zipf=1)
    return truth, {name: draw_logits(truth, 4, rng, skill) for name, skill in (("a", 1.0), ("b", 2.0))}


@pytest.mark.parametrize("metric", ANY_TASK)
def test_it_ranks_three_models_checks_one_and_is_confirmed_on_the_sealed_test(project, metric):
    rng, models = np.random.default_rng(1), {}
    truth = {split: draw_truth(700, 4, rng, zipf=1) for split in ("rows", "test")}
    for split, labels in truth.items():
        pd.DataFrame({"label": labels}).to_csv(project.folder / f"{split}.csv", index=False)
        for name, skill in (("a", 1.0), ("b", 2.2), ("c", 1.4)):
            np.save(project.folder / f"{name}-{split}.npy", draw_logits(labels, 4, rng, skill))
            models[name] = {"predictions": f"{name}-rows.npy", "test_predictions": f"{name}-test.npy"}
    project.write(
        data={"test": "test.csv"}, models=models, decision={"metric": metric}, check={"candidate": "c"}, **QUICK
    )
    memo = project.build(["json", "md", "policy"], final=True)

    def expected(name, split):
        shares = special.softmax(np.load(project.folder / f"{name}-{split}.npy").astype(float), axis=1)
        return pytest.approx(BY_SCIKIT_LEARN[metric](truth[split], shares, None))

    assert [(ranked.model, ranked.score) for ranked in memo.ranking] == [
        (name, expected(name, "rows")) for name in "bca"
    ]
    assert (memo.chosen, memo.recommendation.basis, memo.test.final.outcome) == ("b", "proven", "confirmed")
    assert memo.test.final.gap.scores == {name: expected(name, "test") for name in "bc"}
    assert not memo.check.passed and memo.check.clauses[0].lead == pytest.approx(memo.noise_floor.lead("c"))
    if METRICS[metric].formula:
        assert (memo.remedies.metric, memo.remedies.tried[0].score) == (metric, expected("b", "rows"))
    else:
        assert f"cannot optimise the {METRICS[metric].plain_label}" in words(soup(memo))
    assert reportgen.Memo.load(project.out / "memo.json").noise_floor == memo.noise_floor


def test_mcc_and_accuracy_can_choose_different_models():
    truth = np.repeat([0, 1], [1800, 200])
    cautious, keen = truth * (np.arange(2000) < 1840), np.where(np.arange(2000) < 240, 1, truth)
    chosen = [
        compare(truth, {"cautious": cautious, "keen": keen}, metric=name, **QUICK).chosen
        for name in ("accuracy", "mcc")
    ]
    assert chosen == ["cautious", "keen"]


def test_log_loss_prefers_the_calibrated_copy_and_page_one_shows_it_as_a_loss(task):
    truth, logits = task
    memo = compare(truth, {"sharp": 3 * logits["b"], "calibrated": logits["b"]}, metric="log_loss", **QUICK)
    loss = sk.log_loss(truth, special.softmax(logits["b"].astype(float), axis=1))
    assert (memo.chosen, memo.recommendation.basis, memo.noise_floor.accuracy.gap) == ("calibrated", "proven", 0)
    assert f"{loss:.3f}" in words(soup(memo).select_one(".scorecard"))
    assert "points" not in words(soup(memo).select_one(".verdict")) and Page.of(memo).html()


def test_a_negative_mcc_keeps_its_sign_on_page_one():
    truth = np.arange(60) % 2
    wrong = np.where(np.arange(60) < 36, 1 - truth, truth)
    assert "−20.0" in words(
        soup(compare(truth, {"a": truth, "b": wrong}, metric="mcc", **QUICK)).select_one(".scorecard")
    )


@pytest.mark.parametrize("metric", ["log_loss", "brier"])
def test_a_loss_is_refused_for_a_model_without_probabilities(task, metric):
    truth, logits = task
    with pytest.raises(InputError, match=f"{metric} needs a probability for every class, and 'b' gives none"):
        compare(truth, {"a": logits["a"], "b": logits["b"].argmax(axis=1)}, metric=metric)


@pytest.mark.parametrize("metric", ["mcc", "log_loss"])
def test_settle_refuses_what_it_cannot_estimate(project, metric):
    project.task(decision={"metric": metric})
    files = [f"--predictions={name}={project.folder / name}.npy" for name in "ab"]
    result = run(
        "settle", project.spec, "--rows", project.folder / "rows.csv", *files, "--budget", 50, "--out", project.out
    )
    assert result.exit_code == 2 and f"cannot estimate {metric}" in result.output


@pytest.mark.parametrize("name", ["matthews", CUSTOM])
def test_an_unknown_name_is_refused(project, name):
    assert "decision.metric" in project.task(decision={"metric": name}).refusal()


@pytest.mark.parametrize(
    "labels", [np.arange(4), np.array([10, 20, 5, 7]), np.array(["ham", "spam", "news", "ads"])], ids=str
)
def test_a_function_sees_the_callers_own_labels_and_decides(task, labels):
    def caught(y_true, y_pred):
        return 3 * np.mean((y_true == labels[1]) & (y_pred == labels[1]))

    truth, predicted = labels[task[0]], {name: labels[logits.argmax(axis=1)] for name, logits in task[1].items()}
    memo = compare(truth, predicted, metric=caught, check={"candidate": "a"}, **QUICK)
    assert memo.noise_floor.scores == pytest.approx({name: caught(truth, values) for name, values in predicted.items()})
    assert (memo.decision.metric, memo.decision.function, memo.chosen, memo.check.passed) == (
        CUSTOM,
        "caught",
        "b",
        False,
    )
    assert "cannot optimise the “caught” score" in words(soup(memo)).replace("“ caught ”", "“caught”")


def test_a_function_gets_the_weights_with_or_without_a_parameter_for_them(task):
    def without_weights(y_true, y_pred):
        return np.mean(y_true == y_pred)

    def with_weights(y_true, y_pred, sample_weight=None):
        return np.average(y_true == y_pred, weights=sample_weight)

    truth, logits = task
    weights = 1 + 9.0 * (logits["a"].argmax(axis=1) != truth)
    expected = sk.accuracy_score(truth, logits["a"].argmax(axis=1), sample_weight=weights)
    for function, tolerance in ((with_weights, 1e-9), (without_weights, 3e-3)):
        memo = compare(truth, logits, metric=function, weights=weights, sections=["noise_floor"])
        assert memo.noise_floor.scores["a"] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (sk.zero_one_loss, "zero_one_loss scores perfect predictions lower"),
        (lambda y_true, y_pred: np.arange(900.0) @ (y_true == y_pred), "same rows in another order"),
        (sk.roc_auc_score, "takes `y_score`, and a function is given predicted labels"),
        (sk.log_loss, "log_loss"),
        (sk.confusion_matrix, "confusion_matrix failed.*return one number"),
        (sk.make_scorer(sk.accuracy_score), "failed.*two arrays of labels"),
    ],
)
def test_a_function_that_would_be_misread_is_refused(task, function, message):
    with pytest.raises(InputError, match=message):
        compare(*task, metric=function)


def test_a_total_gets_the_weights_at_the_callers_own_scale(task):
    truth, logits = task
    weights = np.random.default_rng(0).uniform(10, 30, len(truth))
    total = partial(sk.accuracy_score, normalize=False)
    memo = compare(truth, logits, metric=total, weights=weights, sections=["noise_floor"])
    assert memo.noise_floor.scores["a"] == pytest.approx(weights @ (logits["a"].argmax(axis=1) == truth))


def test_of_two_classes_a_blank_prediction_is_the_wrong_one_and_booleans_stay_booleans():
    truth = np.arange(200) % 2 == 1
    blanks = [None if index < 20 else bool(value) for index, value in enumerate(truth)]
    memo = compare(truth, {"a": blanks, "b": truth}, metric=lambda y, p: p[y].mean(), sections=["noise_floor"])
    assert memo.noise_floor.scores == pytest.approx({"a": 0.9, "b": 1.0})


def test_a_loss_is_refused_for_the_margins_of_an_estimator(task):
    truth, logits = task
    with pytest.raises(InputError, match="'svm' gives none"):
        compare(truth, {"svm": LinearSVC().fit(logits["b"], truth)}, features=logits["b"], metric="log_loss")


@pytest.mark.parametrize("metric", ["log_loss", "brier"])
def test_one_model_must_beat_the_class_shares_on_the_loss_that_decides(metric):
    rng = np.random.default_rng(0)
    truth = draw_truth(2000, 2, rng)
    logits = draw_logits(truth, 2, rng, 0.8)
    sound, overconfident = (compare(truth, {"m": scale * logits}, metric=metric, **QUICK) for scale in (1, 20))
    guess = BY_SCIKIT_LEARN[metric](truth, np.tile(np.bincount(truth) / 2000, (2000, 1)), None)
    assert sound.noise_floor.against_guessing.scores["the commonest class"] == pytest.approx(guess)
    assert (sound.recommendation.hold, overconfident.recommendation.hold) == ([], ["no_better_than_guessing"])


def test_probabilities_that_never_reach_one_half_are_no_blocker_where_they_decide():
    rng = np.random.default_rng(0)
    chances = 0.4 * rng.random(6000) ** 12
    truth, models = rng.random(6000) < chances, {"a": (chances + 0.03) / 2, "b": chances}
    held = [compare(truth, models, metric=name, **QUICK).recommendation.hold for name in ("log_loss", "macro_f1")]
    assert held == [[], ["needs_threshold"]]
